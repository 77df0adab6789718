// What every kind of object has, and what the library says of itself.
#include <algorithm>

#include "fixture.hpp"

namespace kiln::test {
namespace {

/// Through two more references, which must keep the object alive after the first is given up.
#define EXPECT_COUNTED(Type, object)                        \
  do {                                                      \
    Type first = (object), copy = nullptr;                  \
    Type##Reference(first);                                 \
    Type##ReferenceCopy(first, &copy);                      \
    EXPECT_EQ(copy, first);                                 \
    Type##SetNumViewTabs(first, 3);                         \
    Type##Destroy(&first);                                  \
    EXPECT_EQ(first, nullptr);                              \
    EXPECT_EQ(ask<CeedInt>(Type##GetNumViewTabs, copy), 3); \
    Type##Destroy(&copy);                                   \
  } while (false)

#define EXPECT_OWNED(Type, object)                              \
  do {                                                          \
    Type owned = (object);                                      \
    EXPECT_COUNTED(Type, owned);                                \
    EXPECT_EQ(c.keep(ask<Ceed>(Type##GetCeed, owned)), c.ceed); \
    EXPECT_EQ(Type##ReturnCeed(owned), c.ceed);                 \
  } while (false)

TEST(CeedHandles, AreCountedAndKnowTheirCeed) {
  Client c("/cpu/self");
  EXPECT_COUNTED(Ceed, c.ceed);
  EXPECT_OWNED(CeedVector, c.blank(1));
  EXPECT_OWNED(CeedElemRestriction, c.stored(1, 1));
  EXPECT_OWNED(CeedBasis, c.lagrange(1, 2, 2));
  EXPECT_OWNED(CeedQFunction, c.gallery("MassApply"));
  EXPECT_OWNED(CeedQFunctionContext, c.make<CeedQFunctionContext>(CeedQFunctionContextCreate));
  EXPECT_OWNED(CeedOperator, c.make<CeedOperator>(CeedOperatorCreateComposite));

  auto* any = reinterpret_cast<CeedObject>(c.blank(1));
  CeedObjectSetNumViewTabs(any, 2);
  EXPECT_TRUE(c.refused(CeedObjectSetNumViewTabs(any, -1), CEED_ERROR_MINOR, "tabs"));
  EXPECT_EQ(ask<CeedInt>(CeedObjectGetNumViewTabs, any), 2);
  EXPECT_EQ(c.keep(ask<Ceed>(CeedObjectGetCeed, any)), c.ceed);
  EXPECT_EQ(CeedObjectReturnCeed(any), c.ceed);
}

TEST(CeedHandles, HaveViews) {
  Client c("/cpu/self");
  CeedVector vector = c.vector({1, 2.5, 4});
  EXPECT_EQ(printed(CeedVectorView, vector, "%g"), "CeedVector length 3\n  1\n  2.5\n  4\n");
  CeedVectorSetNumViewTabs(vector, 1);
  EXPECT_EQ(printed(CeedVectorViewRange, vector, 2, -1, -2, "%.1f"),
            "  CeedVector length 3 start: 2 stop: -1 step: -2\n    4.0\n    1.0\n");
  EXPECT_EQ(printed(CeedElemRestrictionView, c.indexed({0, 1, 1, 2}, 2, 3)),
            "CeedElemRestriction from (3, 1) to 2 elements with 2 nodes each and component "
            "stride 3\n");

  CeedOperator mass = line_mass(c, {0, 1, 1, 2}, 3);
  CeedOperatorSetName(mass, "mass");
  EXPECT_EQ(printed(CeedOperatorViewTerse, mass), "CeedOperator - mass\n");
  for (const auto& [view, part] : std::vector<std::array<std::string, 2>>{
           {printed(CeedView, c.ceed), "Preferred MemType: host"},
           {printed(CeedBasisView, c.lagrange(1, 2, 1)), "[0]\t  0.50000000\t  0.50000000\n"},
           {printed(CeedQFunctionView, c.gallery("MassApply")), "Name: \"qdata\""},
           {printed(CeedOperatorView, mass), "2 elements with 2 quadrature points each"}}) {
    EXPECT_NE(view.find(part), std::string::npos) << view;
  }
}

TEST(CeedLibrary, AgreesWithItsHeaders) {
  Client c("/cpu/self");
  int major = -1, minor = -1, patch = -1;
  EXPECT_EQ(ask<bool>(CeedGetVersion, &major, &minor, &patch), CEED_VERSION_RELEASE);
  EXPECT_EQ((std::array{major, minor, patch}),
            (std::array{CEED_VERSION_MAJOR, CEED_VERSION_MINOR, CEED_VERSION_PATCH}));
  EXPECT_EQ(ask<CeedScalarType>(CeedGetScalarType), CEED_SCALAR_FP64);
  EXPECT_TRUE(std::string(ask<const char*>(CeedGetGitVersion)).starts_with("kiln-"));
  EXPECT_TRUE(std::string(ask<const char*>(CeedGetBuildConfiguration)).starts_with("Kiln "));
  EXPECT_TRUE(ask<bool>(CeedIsDeterministic, c.ceed));
  CeedSetIsClang(c.ceed, true);
  EXPECT_TRUE(ask<bool>(CeedGetIsClang, c.ceed));
  EXPECT_EQ(CeedIntMin(2, -3) + CeedIntMax(20, -30) + CeedIntPow(10, 2), 117);

  // Clients make these calls, which have nothing to do on a CPU, and stop if one fails.
  for (const int code :
       {CeedRegisterAll(), CeedQFunctionRegisterAll(), CeedRequestWait(CEED_REQUEST_ORDERED),
        CeedSetStream(c.ceed, nullptr), CeedAddRustSourceRoot(c.ceed, ".")}) {
    EXPECT_EQ(code, CEED_ERROR_SUCCESS);
  }
}

TEST(CeedLibrary, OpensEachCpuResourceThatItLists) {
  std::size_t count = 0;
  char** names = nullptr;
  free(ask<CeedInt*>(CeedRegistryGetList, &count, &names));
  int opened = 0;
  for (const std::string name : std::span(names, count)) {
    if (!name.starts_with("/cpu/self")) continue;
    EXPECT_EQ(ask<const char*>(CeedGetResource, Client(name).ceed), name);
    ++opened;
  }
  free(names);
  EXPECT_GT(opened, 0);
}

int need_positive(Ceed ceed, int number) {
  CeedCheck(number > 0, ceed, CEED_ERROR_DIMENSION, "%d is not positive", number);
  return CEED_ERROR_SUCCESS;
}

TEST(CeedLibraryDeathTest, AClientsErrorGoesToTheChosenHandler) {
  Client c("/cpu/self");
  EXPECT_EQ(need_positive(c.ceed, 1), CEED_ERROR_SUCCESS);
  EXPECT_TRUE(c.refused(need_positive(c.ceed, -4), CEED_ERROR_DIMENSION,
                        "in need_positive(): -4 is not positive"));
  CeedSetErrorHandler(c.ceed, CeedErrorReturn);
  EXPECT_EQ(need_positive(c.ceed, -4), CEED_ERROR_DIMENSION);
  CeedSetErrorHandler(c.ceed, CeedErrorAbort);
  EXPECT_EXIT(need_positive(c.ceed, -5), testing::KilledBySignal(SIGABRT), "-5 is not");
  CeedSetErrorHandler(c.ceed, CeedErrorExit);
  EXPECT_EXIT(need_positive(c.ceed, -6), testing::ExitedWithCode(CEED_ERROR_DIMENSION),
              "-6 is not");
}

TEST(CeedLibrary, LendsWorkVectorsAgain) {
  Client c("/cpu/self");
  const auto megabytes = [&] { return ask<double>(CeedGetWorkVectorMemoryUsage, c.ceed); };
  auto* large = ask<CeedVector>(CeedGetWorkVector, c.ceed, 1000);
  auto* small = ask<CeedVector>(CeedGetWorkVector, c.ceed, 125);
  EXPECT_DOUBLE_EQ(megabytes(), 0.009);
  const CeedVector first = large;
  CeedRestoreWorkVector(c.ceed, &large);
  CeedRestoreWorkVector(c.ceed, &small);
  EXPECT_TRUE(c.refused(CeedRestoreWorkVector(c.ceed, &small), CEED_ERROR_ACCESS, "not on loan"));
  CeedClearWorkVectors(c.ceed, 500);
  EXPECT_DOUBLE_EQ(megabytes(), 0.008);
  EXPECT_EQ(ask<CeedVector>(CeedGetWorkVector, c.ceed, 10), first);
}

TEST(CeedLibrary, AVectorTellsWhatItHolds) {
  Client c("/cpu/self");
  CeedVector vector = c.blank(4);
  EXPECT_FALSE(ask<bool>(CeedVectorHasValidArray, vector));
  auto* written = ask<double*>(CeedVectorGetArrayWrite, vector, CEED_MEM_HOST);
  std::fill_n(written, 4, 7);
  CeedVectorRestoreArray(vector, &written);
  EXPECT_TRUE(ask<bool>(CeedVectorHasValidArray, vector));
  EXPECT_FALSE(ask<bool>(CeedVectorHasBorrowedArrayOfType, vector, CEED_MEM_HOST));

  const auto before = ask<std::uint64_t>(CeedVectorGetState, vector);
  CeedVectorCopyStrided(c.vector({1, 2, 3, 4}), 1, -1, 2, vector);
  const auto after = ask<std::uint64_t>(CeedVectorGetState, vector);
  EXPECT_GT(after, before);
  EXPECT_EQ(Client::read(vector), (Numbers{7, 2, 7, 4}));
  EXPECT_EQ(ask<std::uint64_t>(CeedVectorGetState, vector), after);

  double lent[4] = {};
  CeedVectorSetArray(vector, CEED_MEM_HOST, CEED_USE_POINTER, lent);
  EXPECT_TRUE(ask<bool>(CeedVectorHasBorrowedArrayOfType, vector, CEED_MEM_HOST));
}

}  // namespace
}  // namespace kiln::test
