// Data with CEED_STRIDES_BACKEND has libCEED's order whenever the caller looks at it.
#include <numeric>
#include <random>

#include "fixture.hpp"

namespace kiln::test {
namespace {

constexpr CeedInt elements = 37, points = 3;

/// Copies between point data and nodes at the points, which lie [component][element][point].
struct Copies {
  Copies(Client& client, CeedInt count) : c(client), components(count) {
    std::vector<CeedInt> offsets(std::size_t{elements} * points);
    std::iota(offsets.begin(), offsets.end(), 0);
    nodal = c.indexed(offsets, points, elements * points, components);
    basis = c.make<CeedBasis>(CeedBasisCreateTensorH1Lagrange, 1, components, points, points,
                              CEED_GAUSS_LOBATTO);
  }

  CeedOperator make(bool writes, CeedVector data) {
    auto* identity = c.make<CeedQFunction>(CeedQFunctionCreateIdentity, components,
                                           writes ? CEED_EVAL_INTERP : CEED_EVAL_NONE,
                                           writes ? CEED_EVAL_NONE : CEED_EVAL_INTERP);
    return c.with_fields(identity,
                         {{writes ? "input" : "output", nodal, basis},
                          {writes ? "output" : "input", c.stored(elements, points, components),
                           CEED_BASIS_NONE, data}});
  }

  /// libCEED's CPUs have [element][component][point], and its GPUs the order of the nodes.
  [[nodiscard]] Numbers as_stored(const Numbers& at_nodes) const {
    Numbers stored = at_nodes;
    for (int i = 0; i < std::ssize(stored) && c.is_on_host(); ++i) {
      const int element = i / points % elements, component = i / points / elements;
      stored[(element * components + component) * points + i % points] = at_nodes[i];
    }
    return stored;
  }

  Client& c;
  CeedInt components;
  CeedElemRestriction nodal = nullptr;
  CeedBasis basis = nullptr;
};

class CeedPointData : public DeviceTest {};
KILN_ON_EVERY_BACKEND(CeedPointData);

TEST_P(CeedPointData, OneComponentThatTheHostLendsIsReadElementByElement) {
  Client c("/kiln/" + GetParam());
  Numbers values(std::size_t{elements} * points);
  std::iota(values.begin(), values.end(), 0);
  CeedVector data = c.blank(std::ssize(values));
  CeedVectorSetArray(data, CEED_MEM_HOST, CEED_USE_POINTER, values.data());
  EXPECT_TRUE(near(c.apply(Copies(c, 1).make(false, data), {}), values));
}

TEST_P(CeedPointData, ItFollowsAModelThroughRandomCalls) {
  Client c("/kiln/" + GetParam());
  Copies copies(c, 2);
  constexpr CeedSize size = CeedSize{2} * elements * points;
  std::mt19937 random(5);
  for (int run = 0; run < 4; ++run) {
    CeedVector data = c.blank(size);
    CeedVectorSetValue(data, 1);
    CeedOperator set_up = copies.make(true, CEED_VECTOR_ACTIVE), writer = copies.make(true, data),
                 reader = copies.make(false, data);
    Numbers model(size, 1), fresh(size), lent;
    for (int step = 0; step < 24; ++step) {
      for (double& value : fresh) value = static_cast<double>(random() % 1000);
      const auto choice = step < 2 ? run % 2 + step : random() % (step > 16 ? 8 : 7);
      if (choice == 0) CeedOperatorApply(set_up, c.vector(fresh), data, nullptr);
      if (choice == 1) CeedOperatorApply(writer, c.vector(fresh), CEED_VECTOR_NONE, nullptr);
      if (choice == 2) {
        CeedOperatorApplyAdd(writer, c.vector(fresh), CEED_VECTOR_NONE, nullptr);
        std::ranges::transform(fresh, model, fresh.begin(), std::plus());
      }
      if (choice == 3) {
        CeedVectorAXPY(data, 1, c.vector(copies.as_stored(fresh)));
        std::ranges::transform(fresh, model, fresh.begin(), std::plus());
      }
      if (choice == 4) CeedVectorSetValue(data, 0), fresh.assign(size, 0);
      if (choice == 5) CeedVectorCopy(c.vector(copies.as_stored(fresh)), data);
      if (choice == 6) {
        fresh = model;
        ASSERT_TRUE(near(Client::read(data), copies.as_stored(model))) << run << ' ' << step;
      }
      if (choice == 7) {
        lent = copies.as_stored(fresh);
        CeedVectorSetArray(data, CEED_MEM_HOST, CEED_USE_POINTER, lent.data());
      }
      model = fresh;
      ASSERT_TRUE(near(c.apply(reader, {}), model)) << run << ' ' << step;
    }
    CeedVectorSyncArray(data, CEED_MEM_HOST);
    EXPECT_TRUE(near(lent.empty() ? Client::read(data) : lent, copies.as_stored(model)));
  }
}

TEST_P(CeedPointData, ItsStridesAndItsMatrixAgreeWithWhatTheCallerSees) {
  Client c("/kiln/" + GetParam());
  Copies copies(c, 2);
  CeedOperator set_up = copies.make(true, CEED_VECTOR_ACTIVE);
  Numbers numbers(std::size_t{2} * elements * points);
  std::iota(numbers.begin(), numbers.end(), 0);
  const Numbers stored = c.apply(set_up, numbers);
  ASSERT_TRUE(near(stored, copies.as_stored(numbers)));

  CeedInt strides[3];
  CeedElemRestrictionGetLLayout(c.stored(elements, points, 2), strides);
  EXPECT_NEAR(stored.at(2 * strides[0] + strides[1] + 5 * strides[2]), (elements + 5) * points + 2,
              1e-10);

  CeedSize count = 0;
  CeedInt *rows = nullptr, *columns = nullptr;
  CeedOperatorLinearAssembleSymbolic(set_up, &count, &rows, &columns);
  CeedVector values = c.blank(count);
  CeedOperatorLinearAssemble(set_up, values);
  Numbers product(numbers.size());
  int i = 0;
  for (const double value : Client::read(values)) product.at(rows[i]) += value * columns[i], ++i;
  EXPECT_TRUE(near(product, stored));
  free(rows);
  free(columns);
}

TEST_P(CeedPointData, AQFunctionsMatricesLieInTheELayoutOfTheirRestriction) {
  Client c("/kiln/" + GetParam());
  CeedVector matrices = nullptr;
  CeedElemRestriction layout = nullptr;
  CeedOperatorLinearAssembleQFunction(Copies(c, 2).make(true, CEED_VECTOR_ACTIVE), &matrices,
                                      &layout, nullptr);
  CeedInt strides[3];
  CeedElemRestrictionGetELayout(c.keep(layout), strides);
  const Numbers values = Client::read(c.keep(matrices));
  for (int i = 0; i < 4 * elements * points; ++i) {
    const int entry = i % 4, point = i / 4 % points, element = i / 4 / points;
    ASSERT_EQ(values.at(point * strides[0] + entry * strides[1] + element * strides[2]),
              entry % 3 == 0 ? 1 : 0);
  }
}

}  // namespace
}  // namespace kiln::test
