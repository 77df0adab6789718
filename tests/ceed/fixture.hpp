#pragma once
#include <ceed/backend.h>

#include <cmath>
#include <cstdlib>
#include <vector>

#include "common/devices.hpp"
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wunused-function"
#include "forms.h"
#pragma GCC diagnostic pop

namespace kiln::test {

using Numbers = std::vector<double>;

/// A Ceed whose errors are stored, and which destroys what is made through it.
class Client {
 public:
  explicit Client(const std::string& resource) {
    CeedInit(resource.c_str(), &ceed);
    CeedSetErrorHandler(ceed, CeedErrorStore);
  }
  Client(const Client&) = delete;
  Client& operator=(const Client&) = delete;
  ~Client() {
    EXPECT_EQ(message(), "No error message stored");
    for (CeedObject object : objects_) CeedObjectDestroy(&object);
    CeedDestroy(&ceed);
  }

  template <class Handle>
  Handle keep(Handle handle) {
    objects_.push_back(reinterpret_cast<CeedObject>(handle));
    return handle;
  }

  /// Calls a function whose last argument takes a new object.
  template <class Handle, class Function, class... Arguments>
  Handle make(Function function, Arguments... arguments) {
    Handle handle = nullptr;
    function(ceed, arguments..., &handle);
    return keep(handle);
  }

  [[nodiscard]] bool is_on_host() const {
    CeedMemType where = CEED_MEM_HOST;
    CeedGetPreferredMemType(ceed, &where);
    return where == CEED_MEM_HOST;
  }

  CeedVector blank(CeedSize length) { return make<CeedVector>(CeedVectorCreate, length); }
  CeedVector vector(Numbers values) {
    CeedVector made = blank(std::ssize(values));
    CeedVectorSetArray(made, CEED_MEM_HOST, CEED_COPY_VALUES, values.data());
    return made;
  }

  CeedElemRestriction indexed(const std::vector<CeedInt>& offsets, CeedInt nodes, CeedInt count,
                              CeedInt components = 1) {
    return make<CeedElemRestriction>(CeedElemRestrictionCreate, std::ssize(offsets) / nodes, nodes,
                                     components, count, count * components, CEED_MEM_HOST,
                                     CEED_COPY_VALUES, offsets.data());
  }
  CeedElemRestriction stored(CeedInt elements, CeedInt points, CeedInt components = 1) {
    return make<CeedElemRestriction>(CeedElemRestrictionCreateStrided, elements, points, components,
                                     elements * points * components, CEED_STRIDES_BACKEND);
  }
  CeedBasis lagrange(CeedInt dimension, CeedInt nodes, CeedInt points, CeedInt components = 1) {
    return make<CeedBasis>(CeedBasisCreateTensorH1Lagrange, dimension, components, nodes, points,
                           CEED_GAUSS);
  }
  CeedQFunction gallery(const char* name) {
    return make<CeedQFunction>(CeedQFunctionCreateInteriorByName, name);
  }

  struct Field {
    const char* name;
    CeedElemRestriction restriction;
    CeedBasis basis = CEED_BASIS_NONE;
    CeedVector vector = CEED_VECTOR_ACTIVE;
  };
  CeedOperator with_fields(CeedQFunction function, const std::vector<Field>& fields) {
    auto* op = make<CeedOperator>(CeedOperatorCreate, function, nullptr, nullptr);
    for (const Field& field : fields)
      CeedOperatorSetField(op, field.name, field.restriction, field.basis, field.vector);
    return op;
  }

  CeedOperator on_three_values(CeedQFunction function) {
    CeedElemRestriction each = indexed({0, 1, 2}, 1, 3);
    return with_fields(function, {{"u", each}, {"v", each}});
  }

  /// A QFunction from "u" to "v", with no basis, and with `context` lent to it if that is not null.
  CeedQFunction pointwise(CeedQFunctionUser compiled, const std::string& place,
                          double* context = nullptr) {
    auto* function = make<CeedQFunction>(CeedQFunctionCreateInterior, 1, compiled, place.c_str());
    CeedQFunctionAddInput(function, "u", 1, CEED_EVAL_NONE);
    CeedQFunctionAddOutput(function, "v", 1, CEED_EVAL_NONE);
    if (context == nullptr) return function;
    auto* made = make<CeedQFunctionContext>(CeedQFunctionContextCreate);
    CeedQFunctionContextSetData(made, CEED_MEM_HOST, CEED_USE_POINTER, sizeof(double), context);
    CeedQFunctionContextRegisterDouble(made, "factor", 0, 1, "");
    CeedQFunctionSetContext(function, made);
    return function;
  }

  Numbers apply(CeedOperator op, const Numbers& x) {
    CeedSize size = 0;
    CeedOperatorGetActiveVectorLengths(op, nullptr, &size);
    CeedVector y = blank(size);
    CeedOperatorApply(op, vector(x), y, CEED_REQUEST_IMMEDIATE);
    return read(y);
  }

  static Numbers read(CeedVector vector) {
    CeedSize length = 0;
    const double* array = nullptr;
    CeedVectorGetLength(vector, &length);
    if (CeedVectorGetArrayRead(vector, CEED_MEM_HOST, &array) != 0) return {};
    Numbers values(array, array + length);
    CeedVectorRestoreArrayRead(vector, &array);
    return values;
  }

  /// Succeeds if `code` is `expected` and the stored message, which this clears, holds `words`.
  testing::AssertionResult refused(int code, int expected, const std::string& words) {
    const std::string text = message();
    CeedResetErrorMessage(ceed, nullptr);
    if (code == expected && text.find(words) != std::string::npos)
      return testing::AssertionSuccess();
    return testing::AssertionFailure() << "code " << code << ": " << text;
  }

  Ceed ceed = nullptr;

 private:
  [[nodiscard]] std::string message() const {
    const char* text = nullptr;
    CeedGetErrorMessage(ceed, &text);
    return text;
  }
  std::vector<CeedObject> objects_;
};

/// What a function gives through its last argument.
template <class Result, class Function, class... Arguments>
Result ask(Function function, Arguments... arguments) {
  Result result{};
  EXPECT_EQ(function(arguments..., &result), CEED_ERROR_SUCCESS);
  return result;
}

/// What a function writes to the stream that is its last argument.
template <class Function, class... Arguments>
std::string printed(Function function, Arguments... arguments) {
  char* text = nullptr;
  std::size_t size = 0;
  FILE* stream = open_memstream(&text, &size);
  function(arguments..., stream);
  fclose(stream);
  std::string result = text;
  free(text);
  return result;
}

/// The mass operator on lines of length 3, with the two-point rule.
inline CeedOperator line_mass(Client& c, const std::vector<CeedInt>& offsets, CeedInt nodes,
                              CeedInt components = 1) {
  CeedElemRestriction restriction = c.indexed(offsets, 2, nodes, components);
  CeedBasis basis = c.lagrange(1, 2, 2, components);
  return c.with_fields(c.gallery(components == 1 ? "MassApply" : "Vector3MassApply"),
                       {{"u", restriction, basis},
                        {"qdata", c.stored(std::ssize(offsets) / 2, 2), CEED_BASIS_NONE,
                         c.vector(Numbers(offsets.size(), 1.5))},
                        {"v", restriction, basis}});
}

inline testing::AssertionResult near(const Numbers& found, const Numbers& expected) {
  bool is_near = found.size() == expected.size();
  for (std::size_t i = 0; is_near && i < found.size(); ++i) {
    is_near = std::abs(found[i] - expected[i]) <= 1e-12 * (1 + std::abs(expected[i]));
  }
  if (is_near) return testing::AssertionSuccess();
  return testing::AssertionFailure()
         << testing::PrintToString(found) << " is not " << testing::PrintToString(expected);
}

}  // namespace kiln::test
