// The tables of bases and restrictions, and the small dense algebra.
#include "fixture.hpp"

namespace kiln::test {
namespace {

using Counts = std::vector<CeedInt>;
using Table = int (*)(CeedBasis, const double**);

Numbers table(Table getter, CeedBasis basis, int size) {
  const auto* first = ask<const double*>(getter, basis);
  return first == nullptr ? Numbers{} : Numbers(first, first + size);
}

template <class Handle>
Counts counts_of(Handle object, std::initializer_list<int (*)(Handle, CeedInt*)> getters) {
  Counts counts;
  for (const auto getter : getters) counts.push_back(ask<CeedInt>(getter, object));
  return counts;
}

Numbers evaluated(Client& c, CeedBasis basis, CeedEvalMode mode, const Numbers& nodes) {
  CeedVector result = c.blank(CeedSize{ask<CeedInt>(CeedBasisGetNumQuadraturePoints, basis)} *
                              ask<CeedInt>(CeedBasisGetNumQuadratureComponents, basis, mode));
  CeedBasisApply(basis, 1, CEED_NOTRANSPOSE, mode, c.vector(nodes), result);
  return Client::read(result);
}

Numbers gathered(Client& c, CeedElemRestriction restriction, const Numbers& whole) {
  CeedVector by_element =
      c.keep(ask<CeedVector>(CeedElemRestrictionCreateVector, restriction, nullptr));
  CeedElemRestrictionApply(restriction, CEED_NOTRANSPOSE, c.vector(whole), by_element,
                           CEED_REQUEST_IMMEDIATE);
  return Client::read(by_element);
}

TEST(CeedBases, RulesHaveTheirClosedForms) {
  Numbers points(3), weights(3);
  CeedGaussQuadrature(3, points.data(), weights.data());
  EXPECT_TRUE(near(points, {-std::sqrt(0.6), 0, std::sqrt(0.6)}));
  EXPECT_TRUE(near(weights, {5 / 9., 8 / 9., 5 / 9.}));
  CeedLobattoQuadrature(3, points.data(), weights.data());
  EXPECT_TRUE(near(points, {-1, 0, 1}));
  EXPECT_TRUE(near(weights, {1 / 3., 4 / 3., 1 / 3.}));
}

TEST(CeedBases, ATensorBasisGivesItsLineAndItsProducts) {
  Client c("/cpu/self");
  const Numbers values{0.75, 0.25}, derivatives{-0.5, 0.5}, places{-0.5}, weights{2};
  auto* basis = c.make<CeedBasis>(CeedBasisCreateTensorH1, 2, 3, 2, 1, values.data(),
                                  derivatives.data(), places.data(), weights.data());
  EXPECT_EQ(counts_of(basis, {CeedBasisGetDimension, CeedBasisGetNumComponents,
                              CeedBasisGetNumNodes, CeedBasisGetNumNodes1D,
                              CeedBasisGetNumQuadraturePoints, CeedBasisGetNumQuadraturePoints1D}),
            (Counts{2, 3, 4, 2, 1, 1}));
  EXPECT_EQ(ask<CeedElemTopology>(CeedBasisGetTopology, basis), CEED_TOPOLOGY_QUAD);
  EXPECT_EQ(ask<CeedInt>(CeedBasisGetTopologyDimension, CEED_TOPOLOGY_PRISM), 3);
  EXPECT_TRUE(ask<bool>(CeedBasisIsTensor, basis));
  EXPECT_FALSE(ask<bool>(CeedBasisIsCollocated, basis));
  EXPECT_EQ(table(CeedBasisGetInterp1D, basis, 2), values);
  EXPECT_EQ(table(CeedBasisGetGrad1D, basis, 2), derivatives);
  EXPECT_EQ(table(CeedBasisGetQRef, basis, 1), places);
  EXPECT_EQ(table(CeedBasisGetQWeights, basis, 1), weights);
  EXPECT_EQ(table(CeedBasisGetInterp, basis, 4), (Numbers{9 / 16., 3 / 16., 3 / 16., 1 / 16.}));
  EXPECT_EQ(table(CeedBasisGetGrad, basis, 8),
            (Numbers{-0.375, 0.375, -0.125, 0.125, -0.375, -0.125, 0.375, 0.125}));
}

TEST(CeedBases, DerivativesAndProjectionsAreExactForPolynomials) {
  Client c("/cpu/self");
  auto* simpson =
      c.make<CeedBasis>(CeedBasisCreateTensorH1Lagrange, 1, 1, 3, 3, CEED_GAUSS_LOBATTO);
  EXPECT_TRUE(ask<bool>(CeedBasisIsCollocated, simpson));
  Numbers matrix(4);
  // The slope between the two Gauss points, which are 2 / sqrt(3) apart.
  CeedBasisGetCollocatedGrad(c.lagrange(1, 2, 2), matrix.data());
  const double s = std::sqrt(3.0) / 2;
  EXPECT_TRUE(near(matrix, {-s, s, -s, s}));

  CeedBasis projection =
      c.keep(ask<CeedBasis>(CeedBasisCreateProjection, c.lagrange(1, 2, 3), c.lagrange(1, 3, 3)));
  EXPECT_TRUE(near(table(CeedBasisGetInterp1D, projection, 6), {1, 0, 0.5, 0.5, 0, 1}));

  const CeedInt count = 1;
  CeedVector nodes = c.vector({10, 20});
  CeedBasisApplyAddAtPoints(c.lagrange(1, 2, 2), 1, &count, CEED_TRANSPOSE, CEED_EVAL_INTERP,
                            c.vector({0.5}), c.vector({4}), nodes);
  EXPECT_TRUE(near(Client::read(nodes), {11, 23}));
}

/// The lowest elements on the unit triangle, at its point (1/4, 1/2).
TEST(CeedBases, TablesOnATriangleAreAppliedAsGiven) {
  Client c("/cpu/self");
  const auto make = [&](auto create, CeedFESpace space, const Numbers& values,
                        const Numbers& derivatives) {
    const double place[] = {0.25, 0.5}, weight = 0.5;
    auto* basis = c.make<CeedBasis>(create, CEED_TOPOLOGY_TRIANGLE, 1, 3, 1, values.data(),
                                    derivatives.data(), place, &weight);
    EXPECT_EQ(ask<CeedFESpace>(CeedBasisGetFESpace, basis), space);
    EXPECT_TRUE(c.refused(CeedBasisGetNumNodes1D(basis, nullptr), CEED_ERROR_MINOR, "no tensor"));
    return basis;
  };
  CeedBasis h1 = make(CeedBasisCreateH1, CEED_FE_SPACE_H1, {0.25, 0.25, 0.5}, {-1, 1, 0, -1, 0, 1});
  EXPECT_TRUE(near(evaluated(c, h1, CEED_EVAL_GRAD, {1, 3, 6}), {2, 5}));

  // (x, y), (x - 1, y) and (x, y - 1), then the same turned by a right angle.
  CeedBasis hdiv =
      make(CeedBasisCreateHdiv, CEED_FE_SPACE_HDIV, {0.25, -0.75, 0.25, 0.5, 0.5, -0.5}, {2, 2, 2});
  EXPECT_TRUE(near(evaluated(c, hdiv, CEED_EVAL_INTERP, {1, 2, 4}), {-0.25, -0.5}));
  EXPECT_EQ(table(CeedBasisGetDiv, hdiv, 3), (Numbers{2, 2, 2}));
  CeedBasis hcurl = make(CeedBasisCreateHcurl, CEED_FE_SPACE_HCURL,
                         {-0.5, -0.5, 0.5, 0.25, -0.75, 0.25}, {2, 2, 2});
  EXPECT_TRUE(near(evaluated(c, hcurl, CEED_EVAL_CURL, {1, 2, 4}), {14}));
  EXPECT_EQ(table(CeedBasisGetCurl, hcurl, 3), (Numbers{2, 2, 2}));
  EXPECT_EQ(table(CeedBasisGetCurl, hdiv, 3), Numbers{});
}

TEST(CeedRestrictions, TellTheirShape) {
  Client c("/cpu/self");
  const auto shape = [](CeedElemRestriction r) {
    return counts_of(r, {CeedElemRestrictionGetNumElements, CeedElemRestrictionGetElementSize,
                         CeedElemRestrictionGetNumComponents, CeedElemRestrictionGetNumBlocks,
                         CeedElemRestrictionGetBlockSize});
  };
  CeedElemRestriction indexed = c.indexed({0, 1, 1, 2, 1, 3}, 2, 4, 2);
  EXPECT_EQ(shape(indexed), (Counts{3, 2, 2, 3, 1}));
  EXPECT_EQ(ask<CeedInt>(CeedElemRestrictionGetCompStride, indexed), 4);
  EXPECT_EQ(ask<CeedSize>(CeedElemRestrictionGetLVectorSize, indexed), 8);
  EXPECT_EQ(ask<CeedSize>(CeedElemRestrictionGetEVectorSize, indexed), 12);
  EXPECT_FALSE(ask<bool>(CeedElemRestrictionIsStrided, indexed));
  const auto* offsets = ask<const CeedInt*>(CeedElemRestrictionGetOffsets, indexed, CEED_MEM_HOST);
  EXPECT_EQ(Counts(offsets, offsets + 6), (Counts{0, 1, 1, 2, 1, 3}));
  CeedElemRestrictionRestoreOffsets(indexed, &offsets);
  CeedVector sharers = c.blank(8);
  CeedElemRestrictionGetMultiplicity(indexed, sharers);
  EXPECT_EQ(Client::read(sharers), (Numbers{1, 3, 1, 1, 1, 3, 1, 1}));

  const Counts strides{1, 2, 2};
  auto* blocked = c.make<CeedElemRestriction>(CeedElemRestrictionCreateBlockedStrided, 4, 2, 2, 1,
                                              8, strides.data());
  EXPECT_EQ(shape(blocked), (Counts{4, 2, 1, 2, 2}));
  EXPECT_EQ(ask<CeedRestrictionType>(CeedElemRestrictionGetType, blocked),
            CEED_RESTRICTION_STRIDED);
  EXPECT_FALSE(ask<bool>(CeedElemRestrictionHasBackendStrides, blocked));
  EXPECT_TRUE(ask<bool>(CeedElemRestrictionHasBackendStrides, c.stored(1, 1)));
  Counts found(3);
  CeedElemRestrictionGetStrides(blocked, found.data());
  EXPECT_EQ(found, strides);
  // In a block, the element runs fastest.
  EXPECT_EQ(gathered(c, blocked, {0, 1, 2, 3, 4, 5, 6, 7}), (Numbers{0, 2, 1, 3, 4, 6, 5, 7}));
}

TEST(CeedRestrictions, CopiesDropTheSignsOrTheWholeOrientation) {
  Client c("/cpu/self");
  const CeedInt offsets[] = {0, 1};
  const CeedInt8 factors[] = {0, 0, -1, 1, -1, 0};
  auto* turned =
      c.make<CeedElemRestriction>(CeedElemRestrictionCreateBlockedCurlOriented, 1, 2, 1, 1, 1, 2,
                                  CEED_MEM_HOST, CEED_COPY_VALUES, offsets, factors);
  const auto through = [&](auto copy) {
    return gathered(c, c.keep(ask<CeedElemRestriction>(copy, turned)), {1, 10});
  };
  EXPECT_EQ(gathered(c, turned, {1, 10}), (Numbers{-10, -9}));
  EXPECT_EQ(through(CeedElemRestrictionCreateUnsignedCopy), (Numbers{10, 11}));
  EXPECT_EQ(through(CeedElemRestrictionCreateUnorientedCopy), (Numbers{1, 10}));
}

TEST(CeedRestrictions, ElementsMayHaveListsOfPoints) {
  Client c("/cpu/self");
  const CeedInt offsets[] = {3, 4, 7, /* the points: */ 2, 3, 0, 1};
  auto* lists = c.make<CeedElemRestriction>(CeedElemRestrictionCreateAtPoints, 2, 4, 1, 4,
                                            CEED_MEM_HOST, CEED_COPY_VALUES, offsets);
  EXPECT_TRUE(ask<bool>(CeedElemRestrictionIsAtPoints, lists));
  EXPECT_EQ(
      counts_of(lists, {CeedElemRestrictionGetNumPoints, CeedElemRestrictionGetMinPointsInElement,
                        CeedElemRestrictionGetMaxPointsInElement}),
      (Counts{4, 1, 3}));
  EXPECT_EQ(ask<CeedInt>(CeedElemRestrictionGetMinMaxPointsInElement, lists, nullptr), 3);
  EXPECT_EQ(ask<CeedInt>(CeedElemRestrictionGetNumPointsInElement, lists, 0), 1);
  EXPECT_EQ(ask<CeedSize>(CeedElemRestrictionGetAtPointsElementOffset, lists, 1), 1);
  CeedVector second = c.blank(3);
  CeedElemRestrictionApplyAtPointsInElement(lists, 1, CEED_NOTRANSPOSE, c.vector({10, 11, 12, 13}),
                                            second, CEED_REQUEST_IMMEDIATE);
  EXPECT_EQ(Client::read(second), (Numbers{13, 10, 11}));
}

TEST(CeedAlgebra, InvertsAndDiagonalises) {
  Client c("/cpu/self");
  const Numbers tall{1, 0, 1, 1, 1, 2};
  Numbers inverse(6), values(2), vectors(4);
  CeedMatrixPseudoinverse(c.ceed, tall.data(), 3, 2, inverse.data());
  EXPECT_TRUE(near(inverse, {5 / 6., 1 / 3., -1 / 6., -0.5, 0, 0.5}));

  // The sign of a vector is free, so compare the products of each column's two entries.
  Numbers matrix{2, 1, 1, 2};
  CeedSymmetricSchurDecomposition(c.ceed, matrix.data(), values.data(), 2);
  EXPECT_TRUE(near(values, {1, 3}));
  EXPECT_TRUE(near({matrix[0] * matrix[2], matrix[1] * matrix[3]}, {-0.5, 0.5}));
  Numbers stiffness{1, -1, -1, 1}, mass{2, 1, 1, 2};
  CeedSimultaneousDiagonalization(c.ceed, stiffness.data(), mass.data(), vectors.data(),
                                  values.data(), 2);
  EXPECT_TRUE(near(values, {0, 2}));
  EXPECT_TRUE(near({vectors[0] * vectors[2], vectors[1] * vectors[3]}, {1 / 6., -0.5}));
}

}  // namespace
}  // namespace kiln::test
