// Operators and their matrices.
#include <cstdlib>
#include <numeric>
#include <random>

#include "fixture.hpp"

namespace kiln::test {
namespace {

Numbers dense_matrix(Client& c, CeedOperator op, std::size_t size) {
  CeedSize count = 0;
  CeedInt *rows = nullptr, *columns = nullptr;
  CeedOperatorLinearAssembleSymbolic(op, &count, &rows, &columns);
  CeedVector values = c.blank(count);
  CeedOperatorLinearAssemble(op, values);
  Numbers matrix(size * size);
  int i = 0;
  for (const double value : Client::read(values))
    matrix.at(rows[i] * size + columns[i]) += value, ++i;
  free(rows);
  free(columns);
  return matrix;
}

class CeedOperators : public DeviceTest {};
KILN_ON_EVERY_BACKEND(CeedOperators);

TEST_P(CeedOperators, AContextChangesBetweenApplications) {
  Client c("/kiln/" + GetParam());
  double factor = 2;
  CeedOperator op = c.on_three_values(c.pointwise(by_context, by_context_loc, &factor));
  EXPECT_EQ(c.apply(op, {1, 2, 3}), (Numbers{2, 4, 6}));
  CeedContextFieldLabel label = nullptr;
  double next = -1;
  CeedOperatorGetContextFieldLabel(op, "factor", &label);
  CeedOperatorSetContextDouble(op, label, &next);
  EXPECT_EQ(c.apply(op, {1, 2, 3}), (Numbers{-1, -2, -3}));
}

TEST_P(CeedOperators, AQFunctionMayHaveFieldsOfSizeZero) {
  Client c("/kiln/" + GetParam());
  double factor = 2;
  CeedQFunction function = c.pointwise(by_context, by_context_loc, &factor);
  CeedQFunctionAddInput(function, "saved", 0, CEED_EVAL_NONE);
  CeedQFunctionAddOutput(function, "kept", 0, CEED_EVAL_NONE);
  CeedVector inputs[] = {c.vector({1, 2}), c.blank(0)}, outputs[] = {c.blank(2), c.blank(0)};
  CeedQFunctionApply(function, 2, inputs, outputs);
  EXPECT_EQ(Client::read(outputs[0]), (Numbers{2, 4}));
}

TEST_P(CeedOperators, PassiveVectorsMayMoveAndBeBothReadAndWritten) {
  Client c("/kiln/" + GetParam());
  double factor = 2;
  CeedElemRestriction each = c.indexed({0, 1, 2}, 1, 3);
  CeedVector state = c.vector({1, 2, 3, 9});
  CeedOperator op =
      c.with_fields(c.pointwise(by_context, by_context_loc, &factor),
                    {{"u", each, CEED_BASIS_NONE, state}, {"v", each, CEED_BASIS_NONE, state}});
  CeedOperatorApply(op, CEED_VECTOR_NONE, CEED_VECTOR_NONE, nullptr);
  EXPECT_EQ(Client::read(state), (Numbers{2, 4, 6, 0}));
  Numbers lent{1, 0, -1, 9};
  CeedVectorSetArray(state, CEED_MEM_HOST, CEED_USE_POINTER, lent.data());
  CeedOperatorApplyAdd(op, CEED_VECTOR_NONE, CEED_VECTOR_NONE, nullptr);
  CeedVectorTakeArray(state, CEED_MEM_HOST, nullptr);
  EXPECT_EQ(lent, (Numbers{3, 0, -3, 9}));
}

TEST_P(CeedOperators, ACompositeHasAnyNumberOfPartsAndSomeMayBeEmpty) {
  Client c("/kiln/" + GetParam());
  auto* sum = c.make<CeedOperator>(CeedOperatorCreateComposite);
  for (int i = 0; i < 17; ++i) CeedOperatorCompositeAddSub(sum, line_mass(c, {}, 3));
  CeedOperatorCompositeAddSub(sum, line_mass(c, {0, 1}, 3));
  CeedOperatorCompositeAddSub(sum, line_mass(c, {1, 2}, 3));
  CeedVector x = c.vector({1, 1, 1});
  CeedOperatorLinearAssembleAddDiagonal(sum, x, nullptr);
  EXPECT_TRUE(near(Client::read(x), {2, 3, 2}));
  CeedOperatorApply(sum, x, x, nullptr);
  EXPECT_TRUE(near(Client::read(x), {3.5, 8, 3.5}));
  EXPECT_TRUE(near(dense_matrix(c, sum, 3), {1, 0.5, 0, 0.5, 2, 0.5, 0, 0.5, 1}));
}

TEST_P(CeedOperators, PointBlocksAreZeroOffTheOperatorsElements) {
  Client c("/kiln/" + GetParam());
  CeedOperator op = line_mass(c, {0, 1}, 3, 3);
  CeedVector blocks = c.vector(Numbers(27, 9));
  CeedSize count = 0;
  CeedInt *rows = nullptr, *columns = nullptr;
  CeedOperatorLinearAssemblePointBlockDiagonal(op, blocks, nullptr);
  CeedOperatorLinearAssemblePointBlockDiagonalSymbolic(op, &count, &rows, &columns);
  Numbers expected;
  for (int i = 0; i < count; ++i)
    expected.push_back(rows[i] == columns[i] && rows[i] % 3 < 2 ? 1 : 0);
  EXPECT_TRUE(near(Client::read(blocks), expected));
  free(rows);
  free(columns);
}

TEST_P(CeedOperators, TwoSpacesShareAVector) {
  Client c("/kiln/" + GetParam());
  const CeedInt offsets[] = {0, 1};
  auto* pairs = c.make<CeedElemRestriction>(CeedElemRestrictionCreate, 1, 2, 2, 2, 7, CEED_MEM_HOST,
                                            CEED_COPY_VALUES, offsets);
  CeedElemRestriction singles = c.indexed({4, 5}, 2, 7);
  auto* function =
      c.make<CeedQFunction>(CeedQFunctionCreateInterior, 1, two_fields, two_fields_loc);
  CeedQFunctionAddInput(function, "u", 2, CEED_EVAL_INTERP);
  CeedQFunctionAddInput(function, "p", 1, CEED_EVAL_INTERP);
  CeedQFunctionAddOutput(function, "v", 2, CEED_EVAL_INTERP);
  CeedQFunctionAddOutput(function, "q", 1, CEED_EVAL_INTERP);
  CeedBasis wide = c.lagrange(1, 2, 2, 2), narrow = c.lagrange(1, 2, 2);
  CeedOperator op = c.with_fields(
      function,
      {{"u", pairs, wide}, {"p", singles, narrow}, {"v", pairs, wide}, {"q", singles, narrow}});
  CeedOperatorAssemblyData data = nullptr;
  CeedInt count = 0;
  CeedBasis* bases = nullptr;
  CeedOperatorGetOperatorAssemblyData(op, &data);
  CeedOperatorAssemblyDataGetBases(data, &count, &bases, nullptr, nullptr, nullptr, nullptr);
  EXPECT_EQ(std::vector(bases, bases + count), (std::vector{wide, narrow}));
  EXPECT_TRUE(near(c.apply(op, {1, 1, 2, 2, 3, 3, 9}), {1, 1, 2, 2, 3, 3, 0}));
}

TEST_P(CeedOperators, GalleryDiffusionIsExactOnASkewMesh) {
  Client c("/kiln/" + GetParam());
  // Two parallelograms of area 2 each. The factors are written and read through two restrictions.
  const Numbers x{0, 2, 4, 1, 3, 5}, y{0, 0, 0, 1, 1, 1};
  const std::vector<CeedInt> corners{0, 1, 3, 4, 1, 2, 4, 5};
  Numbers places = x;
  places.insert(places.end(), y.begin(), y.end());
  CeedBasis mesh_basis = c.lagrange(2, 2, 2, 2), basis = c.lagrange(2, 2, 2);
  CeedOperator set_up =
      c.with_fields(c.gallery("Poisson2DBuild"),
                    {{"dx", c.indexed(corners, 4, 6, 2), mesh_basis},
                     {"weights", CEED_ELEMRESTRICTION_NONE, mesh_basis, CEED_VECTOR_NONE},
                     {"qdata", c.stored(2, 4, 3)}});
  CeedElemRestriction restriction = c.indexed(corners, 4, 6);
  CeedOperator op = c.with_fields(
      c.gallery("Poisson2DApply"),
      {{"du", restriction, basis},
       {"qdata", c.stored(2, 4, 3), CEED_BASIS_NONE, c.vector(c.apply(set_up, places))},
       {"dv", restriction, basis}});

  const Numbers matrix = dense_matrix(c, op, 6);
  std::mt19937 random(3);
  for (int round = 0; round < 4; ++round) {
    const double a = static_cast<int>(random() % 9) - 4, b = static_cast<int>(random() % 9) - 4;
    Numbers u(6), product(6);
    for (int i = 0; i < 6; ++i) u[i] = 1 + a * x[i] + b * y[i];
    for (int i = 0; i < 36; ++i) product[i / 6] += matrix[i] * u[i % 6];
    EXPECT_TRUE(near(c.apply(op, u), product));
    EXPECT_NEAR(std::inner_product(u.begin(), u.end(), product.begin(), 0.0), 4 * (a * a + b * b),
                1e-10);
  }
}

TEST(CeedGallery, GeometryOfAShearedBox) {
  Client c("/cpu/self");
  // The tangents are (2, 0, 0), (1, 1, 0) and (0, 1, 3), with cofactors (3, -3, 1), (0, 6, -2), (0,
  // 0, 2).
  CeedVector inputs[] = {c.vector({2, 0, 0, 1, 1, 0, 0, 1, 3}), c.vector({12})},
             factors = c.blank(6), volume = c.blank(1);
  CeedQFunctionApply(c.gallery("Mass3DBuild"), 1, inputs, &volume);
  CeedQFunctionApply(c.gallery("Poisson3DBuild"), 1, inputs, &factors);
  EXPECT_EQ(Client::read(volume), Numbers{72});
  EXPECT_EQ(Client::read(factors), (Numbers{38, 80, 8, -8, 4, -40}));
}

TEST(CeedMultigrid, TransfersInterpolateAndTranspose) {
  Client c("/cpu/self/memcheck");
  CeedElemRestriction fine = c.indexed({0, 1, 2, 2, 3, 4}, 3, 5);
  CeedBasis basis = c.lagrange(1, 3, 3);
  CeedOperator op = c.with_fields(
      c.gallery("MassApply"), {{"u", fine, basis},
                               {"qdata", c.indexed({0, 1, 2, 3, 4, 5}, 3, 6), CEED_BASIS_NONE,
                                c.vector({5 / 6.0, 4 / 3.0, 5 / 6.0, 5 / 6.0, 4 / 3.0, 5 / 6.0})},
                               {"v", fine, basis}});
  CeedOperator coarse = nullptr, up = nullptr, down = nullptr;
  CeedOperatorMultigridLevelCreate(op, c.vector(Numbers(5, 1)), c.indexed({0, 1, 1, 2}, 2, 3),
                                   c.lagrange(1, 2, 3), &coarse, &up, &down);
  EXPECT_TRUE(near(c.apply(c.keep(coarse), {1, 0, 0}), {1, 0.5, 0}));
  EXPECT_TRUE(near(c.apply(c.keep(up), {0, 2, 6}), {0, 1, 2, 4, 6}));
  EXPECT_TRUE(near(c.apply(c.keep(down), {1, 1, 1, 1, 1}), {1.5, 2, 1.5}));
}

}  // namespace
}  // namespace kiln::test
