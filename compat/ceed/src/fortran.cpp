// The Fortran interface: lower-case names with an underscore, every argument by reference, integers
// for handles, and the lengths of strings after the last argument.
#include <algorithm>
#include <array>
#include <mutex>
#include <type_traits>

#include "operator.hpp"

using namespace kiln::ceed;

namespace {

/// As in ceed/fortran.h.
enum StandIn : int {
  no_qfunction = -9,
  no_basis,
  no_restriction,
  no_vector,
  active_vector,
  backend_strides,
  null
};

class Handles {
 public:
  int add(Object* object) {
    const std::scoped_lock lock(mutex_);
    if (free_.empty()) {
      free_.push_back(static_cast<int>(objects_.size()));
      objects_.push_back(nullptr);
    }
    const int handle = free_.back();
    free_.pop_back();
    objects_[handle] = object;
    return handle;
  }

  /// Null unless the handle is alive.
  Object* find(int handle) {
    const std::array<Object*, 5> stand_ins{CEED_QFUNCTION_NONE, CEED_BASIS_NONE,
                                           CEED_ELEMRESTRICTION_NONE, CEED_VECTOR_NONE,
                                           CEED_VECTOR_ACTIVE};
    if (handle >= no_qfunction && handle <= active_vector) return stand_ins[handle - no_qfunction];
    const std::scoped_lock lock(mutex_);
    return handle > 0 && handle < std::ssize(objects_) ? objects_[handle] : nullptr;
  }

  void remove(int handle) {
    const std::scoped_lock lock(mutex_);
    objects_[handle] = nullptr;
    free_.push_back(handle);
  }

 private:
  std::mutex mutex_;
  std::vector<Object*> objects_{nullptr};  // An integer that was never set is often 0.
  std::vector<int> free_;
} handles;

template <class Handle>
constexpr bool is_handle = std::is_pointer_v<Handle>&& std::is_convertible_v<Handle, Object*>;

/// Null if the integer names no object of that type, which the C function then reports.
template <class Handle>
Handle object(const void* handle) {
  return dynamic_cast<Handle>(handles.find(*static_cast<const int*>(handle)));
}

/// Turns a Fortran argument into a C parameter of type T, and passes back any new handle.
template <class T>
class Converted {
 public:
  explicit Converted(void* argument) : argument_(argument) {}
  Converted(const Converted&) = delete;
  Converted& operator=(const Converted&) = delete;
  ~Converted() {
    if constexpr (makes_handle) {
      if (made_ != nullptr) *static_cast<int*>(argument_) = handles.add(made_);
    }
  }

  T get() {
    if constexpr (is_handle<T>) {
      return object<T>(argument_);
    } else if constexpr (makes_handle) {
      return &made_;
    } else if constexpr (std::is_same_v<T, CeedRequest*>) {
      return CEED_REQUEST_IMMEDIATE;
    } else if constexpr (std::is_pointer_v<T>) {
      return static_cast<T>(argument_);
    } else if constexpr (std::is_floating_point_v<T>) {
      return *static_cast<T*>(argument_);
    } else {
      return static_cast<T>(*static_cast<int*>(argument_));
    }
  }

 private:
  static constexpr bool makes_handle = is_handle<std::remove_pointer_t<T>>;
  void* argument_;
  std::conditional_t<makes_handle, std::remove_pointer_t<T>, void*> made_ = nullptr;
};

template <class... Parameters, class... Arguments>
int convey(int (*function)(Parameters...), Arguments*... arguments) {
  return function(Converted<Parameters>(arguments).get()...);
}

/// A string ends at its length or at a zero byte, and has no trailing blanks.
std::string string_of(const char* letters, std::size_t length) {
  const std::string text(letters, std::find(letters, letters + length, '\0'));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

int destroy(int* handle) {
  Object* found = handles.find(*handle);
  if (found == nullptr || found->is_stand_in()) return CEED_ERROR_SUCCESS;
  const int code = CeedObjectDestroy(&found);
  if (code == CEED_ERROR_SUCCESS) handles.remove(std::exchange(*handle, null));
  return code;
}

int view(const int* handle) {
  const int code = CeedObjectView(handles.find(*handle), stdout);
  fflush(stdout);
  return code;
}

/// Fortran gets an array as its distance from one of its own.
template <class Get>
int locate(const double* base, std::int64_t* offset, const Get& get) {
  double* array = nullptr;
  const int code = get(&array);
  *offset = (reinterpret_cast<std::intptr_t>(array) - reinterpret_cast<std::intptr_t>(base)) /
            std::intptr_t{sizeof(double)};
  return code;
}

const double** read_only(double** array) { return const_cast<const double**>(array); }

CeedMemType memory(const int* where) { return static_cast<CeedMemType>(*where); }

void* strides_of(int* strides) {
  return *strides == backend_strides ? const_cast<CeedInt*>(CEED_STRIDES_BACKEND) : strides;
}

template <std::size_t>
using Array = const double*;

/// A Fortran QFunction takes the context, the count, 16 inputs, 16 outputs and an error code.
template <std::size_t... i>
int call_subroutine(void (*subroutine)(), void* context, CeedInt points,
                    const std::array<const double*, sizeof...(i)>& arrays,
                    std::index_sequence<i...>) {
  int code = 0;
  reinterpret_cast<void (*)(void*, CeedInt*, Array<i>..., int*)>(subroutine)(context, &points,
                                                                             arrays[i]..., &code);
  return code;
}

}  // namespace

// Lists of the first n arguments, as parameters if T is `void*`.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define KILN_1(T) T a1
#define KILN_2(T) KILN_1(T), T a2
#define KILN_3(T) KILN_2(T), T a3
#define KILN_4(T) KILN_3(T), T a4
#define KILN_5(T) KILN_4(T), T a5
#define KILN_6(T) KILN_5(T), T a6
#define KILN_7(T) KILN_6(T), T a7
#define KILN_8(T) KILN_7(T), T a8
#define KILN_9(T) KILN_8(T), T a9
#define KILN_10(T) KILN_9(T), T a10
#define KILN_11(T) KILN_10(T), T a11
#define KILN_12(T) KILN_11(T), T a12
#define KILN_16(T, x)                                                                       \
  T x##1, T x##2, T x##3, T x##4, T x##5, T x##6, T x##7, T x##8, T x##9, T x##10, T x##11, \
      T x##12, T x##13, T x##14, T x##15, T x##16

/// A subroutine that has just the `count` arguments of its C function.
#define KILN_SAME(name, function, count) \
  void name##_(KILN_##count(void*), int* error) { *error = convey(function, KILN_##count()); }

#define KILN_OBJECT(name)                                                    \
  void name##destroy_(int* handle, int* error) { *error = destroy(handle); } \
  void name##view_(int* handle, int* error) { *error = view(handle); }       \
  KILN_SAME(name##setnumviewtabs, CeedObjectSetNumViewTabs, 2)

#define KILN_BASIS_ARRAY(name, function)                                     \
  void name##_(int* basis, double* base, std::int64_t* offset, int* error) { \
    *error = locate(base, offset, [&](double** array) {                      \
      return function(object<CeedBasis>(basis), read_only(array));           \
    });                                                                      \
  }

#define KILN_LEND(name, function, Handle, cast)                                           \
  void name##_(int* handle, int* where, double* base, std::int64_t* offset, int* error) { \
    *error = locate(base, offset, [&](double** array) {                                   \
      return function(object<Handle>(handle), memory(where), cast(array));                \
    });                                                                                   \
  }

#define KILN_RESTORE(name, function, Handle)                             \
  void name##_(int* handle, double*, std::int64_t* offset, int* error) { \
    *error = function(object<Handle>(handle), nullptr);                  \
    *offset = 0;                                                         \
  }

/// A subroutine whose second argument is a string.
#define KILN_NAMED(name, function, parameters, ...)                                          \
  void name##_(void* handle, const char* text, parameters, int* error, std::size_t length) { \
    *error = convey(function, handle, string_of(text, length).data(), __VA_ARGS__);          \
  }
// NOLINTEND(bugprone-macro-parentheses)

extern "C" {

KILN_OBJECT(ceed)
KILN_OBJECT(ceedvector)
KILN_OBJECT(ceedelemrestriction)
KILN_OBJECT(ceedbasis)
KILN_OBJECT(ceedqfunction)
KILN_OBJECT(ceedqfunctioncontext)
KILN_OBJECT(ceedoperator)

void ceedinit_(const char* resource, int* ceed, int* error, std::size_t length) {
  *error = convey(CeedInit, string_of(resource, length).data(), ceed);
}

void ceedisdeterministic_(int* ceed, int* answer, int* error) {
  bool is_deterministic = false;
  *error = convey(CeedIsDeterministic, ceed, &is_deterministic);
  *answer = is_deterministic ? 1 : 0;
}

KILN_SAME(ceedgetpreferredmemtype, CeedGetPreferredMemType, 2)
KILN_SAME(ceedrequestwait, CeedRequestWait, 1)

KILN_SAME(ceedvectorcreate, CeedVectorCreate, 3)
KILN_SAME(ceedvectorsyncarray, CeedVectorSyncArray, 2)
KILN_SAME(ceedvectorsetvalue, CeedVectorSetValue, 2)
KILN_SAME(ceedvectornorm, CeedVectorNorm, 3)
KILN_SAME(ceedvectorreciprocal, CeedVectorReciprocal, 1)
KILN_LEND(ceedvectorgetarray, CeedVectorGetArray, CeedVector, )
KILN_LEND(ceedvectorgetarraywrite, CeedVectorGetArrayWrite, CeedVector, )
KILN_LEND(ceedvectorgetarrayread, CeedVectorGetArrayRead, CeedVector, read_only)
KILN_LEND(ceedvectortakearray, CeedVectorTakeArray, CeedVector, )
KILN_RESTORE(ceedvectorrestorearray, CeedVectorRestoreArray, CeedVector)
KILN_RESTORE(ceedvectorrestorearrayread, CeedVectorRestoreArrayRead, CeedVector)

void ceedvectorsetarray_(KILN_3(void*), double* base, const std::int64_t* offset, int* error) {
  *error = convey(CeedVectorSetArray, KILN_3(), base + *offset);
}

KILN_SAME(ceedelemrestrictioncreate, CeedElemRestrictionCreate, 10)
KILN_SAME(ceedelemrestrictioncreateoriented, CeedElemRestrictionCreateOriented, 11)
KILN_SAME(ceedelemrestrictioncreatecurloriented, CeedElemRestrictionCreateCurlOriented, 11)
KILN_SAME(ceedelemrestrictioncreateblocked, CeedElemRestrictionCreateBlocked, 11)
KILN_SAME(ceedelemrestrictioncreateblockedoriented, CeedElemRestrictionCreateBlockedOriented, 12)
KILN_SAME(ceedelemrestrictioncreateblockedcurloriented,
          CeedElemRestrictionCreateBlockedCurlOriented, 12)
KILN_SAME(ceedelemrestrictionapply, CeedElemRestrictionApply, 5)
KILN_SAME(ceedelemrestrictionapplyblock, CeedElemRestrictionApplyBlock, 6)
KILN_SAME(ceedelemrestrictiongetmultiplicity, CeedElemRestrictionGetMultiplicity, 2)
KILN_SAME(ceedelemrestrictiongetelayout, CeedElemRestrictionGetELayout, 2)

void ceedelemrestrictioncreatestrided_(KILN_5(void*), int* strides, int* restriction, int* error) {
  *error = convey(CeedElemRestrictionCreateStrided, KILN_5(), strides_of(strides), restriction);
}

void ceedelemrestrictioncreateblockedstrided_(KILN_6(void*), int* strides, int* restriction,
                                              int* error) {
  *error =
      convey(CeedElemRestrictionCreateBlockedStrided, KILN_6(), strides_of(strides), restriction);
}

KILN_SAME(ceedbasiscreatetensorh1lagrange, CeedBasisCreateTensorH1Lagrange, 7)
KILN_SAME(ceedbasiscreatetensorh1, CeedBasisCreateTensorH1, 10)
KILN_SAME(ceedbasiscreateh1, CeedBasisCreateH1, 10)
KILN_SAME(ceedbasiscreatehdiv, CeedBasisCreateHdiv, 10)
KILN_SAME(ceedbasiscreatehcurl, CeedBasisCreateHcurl, 10)
KILN_SAME(ceedbasisapply, CeedBasisApply, 6)
KILN_SAME(ceedbasisgetcollocatedgrad, CeedBasisGetCollocatedGrad, 2)
KILN_SAME(ceedbasisgetnumnodes, CeedBasisGetNumNodes, 2)
KILN_SAME(ceedbasisgetnumquadraturepoints, CeedBasisGetNumQuadraturePoints, 2)
KILN_SAME(ceedgaussquadrature, CeedGaussQuadrature, 3)
KILN_SAME(ceedlobattoquadrature, CeedLobattoQuadrature, 3)
KILN_BASIS_ARRAY(ceedbasisgetinterp1d, CeedBasisGetInterp1D)
KILN_BASIS_ARRAY(ceedbasisgetgrad1d, CeedBasisGetGrad1D)
KILN_BASIS_ARRAY(ceedbasisgetqref, CeedBasisGetQRef)

KILN_SAME(ceedqfunctioncontextcreate, CeedQFunctionContextCreate, 2)
KILN_LEND(ceedqfunctioncontextgetdata, CeedQFunctionContextGetData, CeedQFunctionContext, )
KILN_RESTORE(ceedqfunctioncontextrestoredata, CeedQFunctionContextRestoreData, CeedQFunctionContext)

/// Fortran counts a context in doubles.
void ceedqfunctioncontextsetdata_(int* context, int* where, const int* mode, const int* count,
                                  double* base, const std::int64_t* offset, int* error) {
  *error = CeedQFunctionContextSetData(object<CeedQFunctionContext>(context), memory(where),
                                       static_cast<CeedCopyMode>(*mode),
                                       sizeof(double) * std::max(*count, 0), base + *offset);
}

KILN_SAME(ceedqfunctioncreateidentity, CeedQFunctionCreateIdentity, 5)
KILN_SAME(ceedqfunctionsetcontext, CeedQFunctionSetContext, 2)
KILN_NAMED(ceedqfunctioncreateinteriorbyname, CeedQFunctionCreateInteriorByName, KILN_1(void*),
           KILN_1())
KILN_NAMED(ceedqfunctionaddinput, CeedQFunctionAddInput, KILN_2(void*), KILN_2())
KILN_NAMED(ceedqfunctionaddoutput, CeedQFunctionAddOutput, KILN_2(void*), KILN_2())

void ceedqfunctioncreateinterior_(int* ceed, const int* vector_length, void (*subroutine)(),
                                  const char* place, int* handle, int* error, std::size_t length) {
  CeedQFunction made = nullptr;
  *error = CeedQFunctionCreateInterior(object<Ceed>(ceed), *vector_length, nullptr,
                                       string_of(place, length).c_str(), &made);
  if (made == nullptr) return;
  made->function = [=](void* context, CeedInt points, const double* const* in, double* const* out) {
    std::array<const double*, 2 * CEED_FIELD_MAX> arrays{};
    std::copy_n(in, made->inputs.size(), arrays.begin());
    std::copy_n(out, made->outputs.size(), arrays.begin() + CEED_FIELD_MAX);
    return call_subroutine(subroutine, context, points, arrays,
                           std::make_index_sequence<2 * CEED_FIELD_MAX>());
  };
  *handle = handles.add(made);
}

void ceedqfunctionapply_(int* function, const int* points, KILN_16(int*, u), KILN_16(int*, v),
                         int* error) {
  std::vector<CeedVector> vectors;
  for (const int* handle : {KILN_16(, u), KILN_16(, v)})
    vectors.push_back(object<CeedVector>(handle));
  *error = CeedQFunctionApply(object<CeedQFunction>(function), *points, vectors.data(),
                              &vectors[CEED_FIELD_MAX]);
}

KILN_SAME(ceedoperatorcreate, CeedOperatorCreate, 5)
KILN_SAME(ceedoperatorcreatecomposite, CeedOperatorCreateComposite, 2)
KILN_SAME(ceedoperatorcompositeaddsub, CeedOperatorCompositeAddSub, 2)
KILN_SAME(ceedcompositeoperatorcreate, CeedOperatorCreateComposite, 2)
KILN_SAME(ceedcompositeoperatoraddsub, CeedOperatorCompositeAddSub, 2)
KILN_SAME(ceedoperatorapply, CeedOperatorApply, 4)
KILN_SAME(ceedoperatorapplyadd, CeedOperatorApplyAdd, 4)
KILN_SAME(ceedoperatorlinearassembleqfunction, CeedOperatorLinearAssembleQFunction, 4)
KILN_SAME(ceedoperatorlinearassemblediagonal, CeedOperatorLinearAssembleDiagonal, 3)
KILN_SAME(ceedoperatormultigridlevelcreate, CeedOperatorMultigridLevelCreate, 7)
KILN_SAME(ceedoperatormultigridlevelcreatetensorh1, CeedOperatorMultigridLevelCreateTensorH1, 8)
KILN_SAME(ceedoperatormultigridlevelcreateh1, CeedOperatorMultigridLevelCreateH1, 8)
KILN_SAME(ceedoperatorcreatefdmelementinverse, CeedOperatorCreateFDMElementInverse, 3)
KILN_NAMED(ceedoperatorsetfield, CeedOperatorSetField, KILN_3(void*), KILN_3())

void ceedoperatorsetname_(int* op, const char* name, int* error, std::size_t length) {
  *error = convey(CeedOperatorSetName, op, string_of(name, length).data());
}

}  // extern "C"
