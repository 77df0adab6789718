// The library, vectors, contexts, restrictions and bases.
#include <algorithm>
#include <cstdlib>
#include <random>

#include "fixture.hpp"

namespace kiln::test {
namespace {

std::string view_of(void* object) {
  return printed(CeedObjectView, static_cast<CeedObject>(object));
}

TEST(CeedLibrary, ResourcesNameDevices) {
  for (const auto& [given, full, device] :
       {std::array{"/cpu/self", "/cpu/self/gen", "serial"},
        {"/cpu/self/avx", "/cpu/self/avx/blocked", "serial"},
        {"/cpu/self/ref/serial:device_id=3", "/cpu/self/ref/serial", "serial"},
        {"/kiln/cpu", "/kiln/cpu", "cpu"}}) {
    const Client client(given);
    const char* name = nullptr;
    CeedGetResource(client.ceed, &name);
    EXPECT_STREQ(name, full);
    EXPECT_NE(view_of(client.ceed).find(std::string("Kiln device: ") + device), std::string::npos);
  }
}

TEST(CeedLibraryDeathTest, TheDefaultHandlerPrintsAndAborts) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  Ceed ceed = nullptr;
  EXPECT_DEATH(CeedInit("/cpu/other", &ceed), "in CeedInit..: No suitable backend: /cpu/other");
  EXPECT_DEATH(CeedInit("/gpu/cuda:device_id=x", &ceed), "device_id is not a number");
  EXPECT_DEATH(CeedVectorSetValue(nullptr, 0), "is null");
}

TEST(CeedLibrary, ObjectsOutliveTheHandlesOfWhatTheyUse) {
  Ceed ceed = nullptr;
  CeedVector vector = nullptr, copy = nullptr;
  CeedInit("/cpu/self", &ceed);
  CeedVectorCreate(ceed, 2, &vector);
  CeedVectorReferenceCopy(vector, &copy);
  CeedDestroy(&ceed);
  CeedVectorDestroy(&vector);
  EXPECT_EQ(vector, nullptr);
  EXPECT_EQ(CeedVectorDestroy(&vector), 0);
  CeedVectorSetValue(copy, 1.5);
  CeedVectorSetNumViewTabs(copy, 1);
  EXPECT_EQ(view_of(copy), "  CeedVector length 2\n      1.50000000\n      1.50000000\n");
  CeedVectorDestroy(&copy);
}

TEST(CeedLibrary, ACeedIsItsOwnParentAndGivesAReference) {
  Ceed ceed = nullptr, parent = nullptr;
  CeedInit("/cpu/self/ref/serial", &ceed);
  ASSERT_EQ(CeedGetParent(ceed, &parent), 0);
  EXPECT_EQ(parent, ceed);
  CeedDestroy(&ceed);
  EXPECT_NE(view_of(parent).find("/cpu/self/ref/serial"), std::string::npos);
  CeedDestroy(&parent);
}

TEST(CeedLibrary, AnOperatorGoesByItsQFunctionsNameUntilItHasOne) {
  Client c("/cpu/self");
  CeedOperator op = c.with_fields(c.gallery("MassApply"), {});
  EXPECT_TRUE(view_of(op).starts_with("CeedOperator - MassApply\n"));
  CeedOperatorSetName(op, "mine");
  EXPECT_TRUE(view_of(op).starts_with("CeedOperator - mine\n"));
}

TEST(CeedLibrary, MistakesAreNamed) {
  Client c("/cpu/self");
  CeedVector x = c.vector({1, 2}), none = nullptr;
  double* array = nullptr;
  EXPECT_TRUE(c.refused(CeedVectorCreate(c.ceed, -1, &none), CEED_ERROR_DIMENSION, "-1 entries"));
  EXPECT_TRUE(c.refused(CeedVectorScale(c.blank(2), 2), CEED_ERROR_BACKEND, "no valid data"));
  EXPECT_TRUE(
      c.refused(CeedVectorAXPY(x, 1, c.vector({1})), CEED_ERROR_DIMENSION, "2 and 1 entries"));
  EXPECT_TRUE(
      c.refused(CeedVectorSetValueStrided(x, 0, 3, 1, 0), CEED_ERROR_DIMENSION, "vector of 2"));
  EXPECT_TRUE(c.refused(CeedVectorTakeArray(x, CEED_MEM_HOST, &array), CEED_ERROR_BACKEND,
                        "nothing borrowed"));
  EXPECT_TRUE(c.refused(CeedVectorRestoreArray(x, &array), CEED_ERROR_ACCESS, "not granted"));
  CeedVectorGetArray(x, CEED_MEM_HOST, &array);
  EXPECT_TRUE(c.refused(CeedVectorSetValue(x, 0), CEED_ERROR_ACCESS,
                        "in CeedVectorSetValue(): Cannot grant"));
  EXPECT_TRUE(c.refused(CeedVectorDestroy(&x), CEED_ERROR_ACCESS, "Cannot destroy"));
  CeedVectorRestoreArray(x, &array);

  const CeedInt offsets[] = {0, 5};
  CeedElemRestriction restriction = nullptr;
  EXPECT_TRUE(c.refused(CeedElemRestrictionCreate(c.ceed, 1, 2, 1, 1, 5, CEED_MEM_HOST,
                                                  CEED_COPY_VALUES, offsets, &restriction),
                        CEED_ERROR_INCOMPATIBLE, "5"));
  CeedQFunction function = nullptr;
  EXPECT_TRUE(c.refused(CeedQFunctionCreateInteriorByName(c.ceed, "Mass4DBuild", &function),
                        CEED_ERROR_UNSUPPORTED, "'Mass4DBuild'"));
  CeedOperator op =
      c.with_fields(c.gallery("MassApply"), {{"u", c.indexed({0, 1}, 2, 2), c.lagrange(1, 2, 2)}});
  EXPECT_TRUE(c.refused(CeedOperatorSetField(op, "w", c.stored(1, 2), CEED_BASIS_NONE, x),
                        CEED_ERROR_INCOMPLETE, "no field 'w'"));
  EXPECT_TRUE(c.refused(CeedOperatorSetField(op, "qdata", c.stored(1, 1, 2), CEED_BASIS_NONE, x),
                        CEED_ERROR_DIMENSION, "has size 1"));
  EXPECT_TRUE(c.refused(CeedOperatorSetField(op, "qdata", c.stored(2, 1), CEED_BASIS_NONE, x),
                        CEED_ERROR_DIMENSION, "2 elements"));
  EXPECT_TRUE(c.refused(CeedOperatorApply(op, x, x, nullptr), CEED_ERROR_INCOMPLETE,
                        "'qdata' of 'MassApply' was not set"));
}

TEST(CeedLibrary, AContextsDataIsDestroyedOnce) {
  static int destroyed = 0;
  for (const CeedCopyMode mode : {CEED_USE_POINTER, CEED_OWN_POINTER}) {
    Client c("/cpu/self");
    auto* context = c.make<CeedQFunctionContext>(CeedQFunctionContextCreate);
    CeedQFunctionContextSetData(context, CEED_MEM_HOST, mode, 8, calloc(1, 8));
    CeedQFunctionContextSetDataDestroy(context, CEED_MEM_HOST,
                                       [](void* data) { return ++destroyed, free(data), 0; });
  }
  EXPECT_EQ(std::exchange(destroyed, 0), 2);
}

TEST(CeedLibrary, QrFactorsGiveBackTheMatrix) {
  const Client c("/cpu/self");
  const Numbers matrix{3, 1, 0, 2, 4, -2};
  Numbers factors = matrix, tau(2);
  CeedQRFactorization(c.ceed, factors.data(), tau.data(), 3, 2);
  EXPECT_DOUBLE_EQ(std::abs(factors[0]), 5);
  Numbers product{factors[0], factors[1], 0, factors[3], 0, 0};
  CeedHouseholderApplyQ(product.data(), factors.data(), tau.data(), CEED_NOTRANSPOSE, 3, 2, 2, 2,
                        1);
  EXPECT_TRUE(near(product, matrix));
}

class CeedObjects : public DeviceTest {};
KILN_ON_EVERY_BACKEND(CeedObjects);

TEST_P(CeedObjects, VectorsFollowAModelThroughRandomCalls) {
  Client c("/kiln/" + GetParam());
  std::mt19937 random(7);
  for (const int length : {0, 1, 300}) {
    Numbers x(length, 1), y(length, 2), lent(length);
    CeedVector xs = c.vector(x), ys = c.vector(y);
    for (int step = 0; step < 60; ++step) {
      const double a = static_cast<int>(random() % 7) * 0.25 - 0.75;
      double* array = nullptr;
      switch (random() % 7) {
        case 0:
          CeedVectorAXPBY(ys, a, 0.5, xs);
          for (int i = 0; i < length; ++i) y[i] = a * x[i] + 0.5 * y[i];
          break;
        case 1:
          CeedVectorSetValueStrided(ys, 1, -1, 3, a);
          for (int i = 1; i < length; i += 3) y[i] = a;
          break;
        case 2:
          CeedVectorGetArray(ys, CEED_MEM_HOST, &array);
          for (int i = 0; i < length; ++i) y[i] = array[i] += i % 4;
          CeedVectorRestoreArray(ys, &array);
          break;
        case 3:
          CeedVectorSetArray(ys, CEED_MEM_HOST, CEED_USE_POINTER, lent.data());
          CeedVectorCopy(xs, ys);
          CeedVectorTakeArray(ys, CEED_MEM_HOST, nullptr);
          ASSERT_TRUE(near(lent, y = x));
          CeedVectorSetArray(ys, CEED_MEM_HOST, CEED_COPY_VALUES, lent.data());
          break;
        case 4:
          CeedVectorFilter(ys, 0.3);
          CeedVectorReciprocal(ys);
          for (double& value : y) value = std::abs(value) <= 0.3 ? 0 : 1 / value;
          break;
        case 5:
          CeedVectorPointwiseMult(ys, ys, xs);
          for (int i = 0; i < length; ++i) y[i] *= x[i];
          break;
        default:
          std::swap(xs, ys);
          std::swap(x, y);
      }
    }
    Numbers norms(3), expected(3);
    for (const CeedNormType type : {CEED_NORM_1, CEED_NORM_2, CEED_NORM_MAX})
      CeedVectorNorm(ys, type, &norms[type]);
    for (const double value : y)
      expected = {expected[0] + std::abs(value), std::hypot(expected[1], value),
                  std::max(expected[2], std::abs(value))};
    EXPECT_TRUE(near(norms, expected));
    EXPECT_TRUE(near(Client::read(xs), x));
    EXPECT_TRUE(near(Client::read(ys), y));
  }
}

TEST_P(CeedObjects, OneVectorsDeviceArrayCanBeLentToAnother) {
  Client c("/kiln/" + GetParam());
  CeedVector owner = c.vector({1, 2}), borrower = c.blank(2);
  double* array = nullptr;
  CeedVectorGetArray(owner, CEED_MEM_DEVICE, &array);
  CeedVectorSetArray(borrower, CEED_MEM_DEVICE, CEED_USE_POINTER, array);
  CeedVectorScale(borrower, 3);
  CeedVectorTakeArray(borrower, CEED_MEM_DEVICE, nullptr);
  CeedVectorRestoreArray(owner, &array);
  EXPECT_EQ(Client::read(owner), (Numbers{3, 6}));
}

TEST_P(CeedObjects, RestrictionsGatherInTheLayoutThatTheyReport) {
  Client c("/kiln/" + GetParam());
  const CeedInt offsets[] = {0, 1, 1, 2, 2, 0};
  const bool flips[] = {false, false, true, false, false, false};
  for (const int block : {1, 2}) {
    auto* restriction =
        c.make<CeedElemRestriction>(CeedElemRestrictionCreateBlockedOriented, 3, 2, block, 2, 3, 6,
                                    CEED_MEM_HOST, CEED_COPY_VALUES, offsets, flips);
    CeedVector x = c.vector({1, 2, 3, 10, 20, 30}), by_element = c.blank(block == 1 ? 12 : 16);
    CeedElemRestrictionApply(restriction, CEED_NOTRANSPOSE, x, by_element, nullptr);
    CeedInt strides[3];
    CeedElemRestrictionGetELayout(restriction, strides);
    const bool is_by_component = block == 1 && !c.is_on_host();
    EXPECT_EQ(std::vector(strides, strides + 3),
              (is_by_component ? std::vector{1, 6, 2} : std::vector{1, 2, 4}));
    const Numbers values = Client::read(by_element);
    for (int i = 0; i < 12; ++i) {
      const int node = i % 2, element = i / 2 % 3, component = i / 6;
      const int place =
          block * (node * strides[0] + component * strides[1] + element / block * strides[2]) +
          element % block;
      EXPECT_EQ(values.at(place),
                (flips[i % 6] ? -1 : 1) * (offsets[i % 6] + 1) * (component == 0 ? 1 : 10));
    }
    CeedElemRestrictionApply(restriction, CEED_TRANSPOSE, by_element, x, nullptr);
    EXPECT_EQ(Client::read(x), (Numbers{3, 6, 9, 30, 60, 90}));
  }
}

TEST_P(CeedObjects, RestrictionsGiveTheirOrientationsBack) {
  Client c("/kiln/" + GetParam());
  const CeedInt offsets[] = {0, 1};
  const bool flips[] = {false, true}, *lent_flips = nullptr;
  const CeedInt8 factors[] = {0, 1, -1, 1, 0, 0}, *lent_factors = nullptr;
  auto* flipped = c.make<CeedElemRestriction>(CeedElemRestrictionCreateOriented, 1, 2, 1, 1, 2,
                                              CEED_MEM_HOST, CEED_COPY_VALUES, offsets, flips);
  auto* mixed = c.make<CeedElemRestriction>(CeedElemRestrictionCreateCurlOriented, 1, 2, 1, 1, 2,
                                            CEED_MEM_HOST, CEED_COPY_VALUES, offsets, factors);
  ASSERT_EQ(CeedElemRestrictionGetOrientations(flipped, CEED_MEM_HOST, &lent_flips), 0);
  ASSERT_EQ(CeedElemRestrictionGetCurlOrientations(mixed, CEED_MEM_HOST, &lent_factors), 0);
  EXPECT_TRUE(std::equal(flips, flips + 2, lent_flips));
  EXPECT_TRUE(std::equal(factors, factors + 6, lent_factors));
  CeedElemRestrictionRestoreOrientations(flipped, &lent_flips);
  CeedElemRestrictionRestoreCurlOrientations(mixed, &lent_factors);
  EXPECT_EQ(lent_flips, nullptr);
  EXPECT_TRUE(c.refused(CeedElemRestrictionGetOrientations(mixed, CEED_MEM_HOST, &lent_flips),
                        CEED_ERROR_INCOMPATIBLE, "not oriented"));
}

TEST_P(CeedObjects, ABasisHasItsElementsFastestOnACpu) {
  Client c("/kiln/" + GetParam());
  auto* basis = c.make<CeedBasis>(CeedBasisCreateTensorH1Lagrange, 1, 1, 2, 3, CEED_GAUSS_LOBATTO);
  const auto ordered = [&](Numbers by_element) {
    const Numbers given = by_element;
    for (std::size_t i = 0; i < given.size() && c.is_on_host(); ++i)
      by_element[i] = given[i % 2 * given.size() / 2 + i / 2];
    return by_element;
  };
  CeedVector nodes = c.vector(ordered({1, 3, 10, 30})), points = c.blank(6);
  CeedBasisApply(basis, 2, CEED_NOTRANSPOSE, CEED_EVAL_INTERP, nodes, points);
  EXPECT_TRUE(near(Client::read(points), ordered({1, 2, 3, 10, 20, 30})));
  CeedBasisApplyAdd(basis, 2, CEED_TRANSPOSE, CEED_EVAL_INTERP, points, nodes);
  EXPECT_TRUE(near(Client::read(nodes), ordered({3, 7, 30, 70})));
  CeedBasisApply(basis, 2, CEED_NOTRANSPOSE, CEED_EVAL_WEIGHT, CEED_VECTOR_NONE, points);
  EXPECT_TRUE(
      near(Client::read(points), ordered({1 / 3., 4 / 3., 1 / 3., 1 / 3., 4 / 3., 1 / 3.})));
}

TEST_P(CeedObjects, ABasisEvaluatesAtAnyPoints) {
  Client c("/kiln/" + GetParam());
  const CeedInt counts[] = {2, 1};
  // x y on one element, and x on the other.
  CeedVector nodes = c.vector({1, -1, -1, 1, -1, 1, -1, 1}), values = c.blank(3);
  CeedBasisApplyAtPoints(c.lagrange(2, 2, 2), 2, counts, CEED_NOTRANSPOSE, CEED_EVAL_INTERP,
                         c.vector({0.5, -1, 0.25, 0.5, 0.75, 0}), nodes, values);
  EXPECT_TRUE(near(Client::read(values), {0.25, -0.75, 0.25}));
}

}  // namespace
}  // namespace kiln::test
