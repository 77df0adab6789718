#include <occa.h>

#include "common/scratch.hpp"
#include "modes.hpp"

namespace kiln::test {
namespace {

using Ints = std::vector<int>;

constexpr const char* source = R"(
  typedef struct { int scale; double shift; } Affine;
  @kernel void apply(const int n, const Affine map, const int* x, int* y) {
    for (int i = 0; i < n; ++i; @tile(32, @outer, @inner)) y[i] = x ? map.scale * x[i] + map.shift : -1;
  })";

struct Affine {
  int scale;
  double shift;
};

class Adapter : public ModeTest {
 protected:
  occa::memory upload(const Ints& values) {
    return target.malloc<int>(static_cast<int>(values.size()), values.data());
  }
  occa::kernel apply() { return target.buildKernelFromString(source, "apply"); }
};
KILN_ON_EVERY_BACKEND(Adapter);

TEST_P(Adapter, CountsCopiesAndSlicesInEntries) {
  occa::memory a = upload({0, 1, 2, 3, 4, 5});
  EXPECT_EQ(a.size(), 6U);
  EXPECT_EQ(a.cast(occa::dtype::byte).size(), 24U);
  a.copyFrom(Ints{7, 8}.data(), 2, 1);
  a.copyFrom(upload({20, 21, 22}), 1, 5, 2);
  EXPECT_EQ(download<int>(a), (Ints{0, 7, 8, 3, 4, 22}));
  const occa::memory copy = a.clone();
  const occa::memory tail = (a + 2).slice(1, 3);
  a.free();
  EXPECT_EQ(download<int>(tail), (Ints{3, 4, 22}));
  Ints two(2);
  copy.copyTo(two.data(), 2, 1, {{"async", true}});
  target.finish();
  EXPECT_EQ(two, (Ints{7, 8}));
  EXPECT_TRUE(
      mentions(refusal([&] { tail.copyTo(two.data(), 12); }), {"48 bytes", "OCCA_API_VERSION"}));
  EXPECT_TRUE(mentions(refusal([&] { (void)tail.slice(2, 2); }), {"3 entries"}));
  EXPECT_TRUE(mentions(refusal([&] { target.malloc<int>(-1); }), {"-1"}));
}

TEST_P(Adapter, EmptyHandlesDoNothing) {
  occa::memory empty = target.malloc<int>(0);
  EXPECT_FALSE(empty.isInitialized());
  empty.copyFrom(Ints{1}.data());
  EXPECT_EQ(empty.slice(0), occa::null);
  EXPECT_EQ(empty.ptr(), nullptr);
  const occa::memory y = upload({0});
  apply()(1, Affine{}, empty, y);
  EXPECT_EQ(download<int>(y), Ints{-1});
}

TEST_P(Adapter, FreeEmptiesEveryCopyAndADeviceFreesAllItOwns) {
  const auto before = target.memoryAllocated();
  occa::memory a = target.malloc(4096);
  const occa::memory alias = a, b = target.malloc(4096);
  a.free();
  EXPECT_FALSE(alias.isInitialized());
  EXPECT_EQ(target.memoryAllocated(), before + 4096);
  const occa::kernel k = apply();
  b.getDevice().free();
  EXPECT_FALSE(b.isInitialized() || k.isInitialized() || target.isInitialized());
  EXPECT_TRUE(mentions(refusal([&] { k(); }), {"kernel", "freed"}));
}

TEST_P(Adapter, TakesEveryKindOfArgument) {
  struct Derived : occa::memory {};
  struct Wrapper {
    occa::memory data;
    operator occa::kernelArg() { return data; }
  };
  struct Sizes {
    int n : 4;
  } sizes{3};
  const Derived x{upload({1, 2, 3})};
  Wrapper y{target.malloc(3 * sizeof(int))};
  occa::kernel k = apply();
  k(sizes.n, Affine{2, 1}, x, y);
  EXPECT_EQ(download<int>(y.data), (Ints{3, 5, 7}));
  for (const occa::kernelArg& argument :
       std::initializer_list<occa::kernelArg>{2.0, Affine{3, 0}, x, y})
    k.pushArg(argument);
  k.run();
  EXPECT_EQ(download<int>(y.data), (Ints{3, 6, 7}));
}

TEST_P(Adapter, ChecksArguments) {
  const occa::memory floats = target.malloc<float>(1);
  EXPECT_TRUE(mentions(refusal([&] { apply()(0, Affine{}, floats, floats); }),
                       {"'apply'", "'x'", "float"}));
  EXPECT_TRUE(mentions(refusal([&] { apply()(0); }), {"'apply'", "4 arguments"}));
  EXPECT_NO_THROW(target.buildKernelFromString(source, "apply", {{"type_validation", false}})(
      0, Affine{}, floats, floats));
}

TEST_P(Adapter, LoadsAKernelFromItsBinary) {
  const ScratchFolder folder;
  const std::string earlier = occa::env::OCCA_CACHE_DIR;
  const occa::kernel built = apply();
  occa::env::OCCA_CACHE_DIR = folder.path();
  const std::string& file = built.binaryFilename();
  occa::env::setOccaCacheDir(earlier);
  EXPECT_TRUE(file.starts_with(folder.path() + "/cache/"));
  const occa::memory x = upload({5});
  target.buildKernelFromBinary(file, "apply")(1, Affine{2, 0}, x, x);
  EXPECT_EQ(download<int>(x), Ints{10});
}

TEST_P(Adapter, SwitchesStreams) {
  const occa::stream first = target.getStream();
  occa::stream second = target.createStream();
  const occa::memory x = upload({5});
  target.setStream(second);
  EXPECT_EQ(target.getStream(), second);
  EXPECT_NE(first, second);
  const occa::streamTag start = target.tagStream();
  apply()(1, Affine{2, 0}, x, x);
  EXPECT_GE(target.timeBetween(start, target.tagStream()), 0);
  second.free();
  EXPECT_EQ(download<int>(x), Ints{10});
}

TEST_P(Adapter, PoolsKeepTheirPiecesWhenTheyGrow) {
  occa::memoryPool pool = target.createMemoryPool();
  occa::memory a = pool.reserve<int>(2), hole = pool.reserve<int>(2), b = pool.reserve<int>(2);
  b.copyFrom(Ints{8, 9}.data());
  hole.free();
  const occa::memory large = pool.reserve(1000);
  EXPECT_EQ(download<int>(b), (Ints{8, 9}));
  EXPECT_EQ(pool.numReservations(), 3U);
  EXPECT_EQ(pool.reserved(), 128U + 128U + 1024U);
  EXPECT_THROW(pool.resize(128), occa::exception);
}

TEST_P(Adapter, PinnedMemoryIsReadableAsSoonAsACopyReturns) {
  occa::memory pinned = target.malloc<int>(2, nullptr, {{"host", true}});
  const occa::memory large = upload(Ints(1 << 22, 6));
  apply()(1 << 22, Affine{1, 0}, large, large);  // Keeps the stream busy.
  large.copyTo(pinned, 2);
  EXPECT_EQ(pinned.ptr<int>()[1], 6);
}

TEST_P(Adapter, RunsInlineKernels) {
  const occa::memory data = upload({1, 2, 3});
  for (const int factor : {2, 5}) {
    const occa::scope scope({{"x", data}, {"factor", factor}}, {{"defines/N", 3}});
    OCCA_JIT(scope, (for (int i = 0; i < N; ++i; @tile(2, @outer, @inner)) x[i] *= factor;));
  }
  EXPECT_EQ(download<int>(data), (Ints{10, 20, 30}));

  const int shift = 7;
  const occa::array<double> mapped = occa::array<int>(data).map(
      OCCA_FUNCTION(occa::scope({{"shift", shift}}),
                    [=](const int& value, int i) -> double { return 0.5 * value + i + shift; }));
  EXPECT_EQ(download<double>(mapped), (std::vector<double>{12, 18, 24}));
}

TEST_P(Adapter, RunsLoopNests) {
  occa::array<int> values = occa::array<int>(target, 6).fill(-1);
  int* o = nullptr;
  const occa::scope scope({{"o", values}});
  occa::forLoop()
      .tile({2, 4}, {occa::range(2, -1, -2), 4})
      .run(OCCA_FUNCTION(scope,
                         [=](const occa::int2 at) { o[3 * at.x + at.y] = 10 * at.x + at.y; }));
  EXPECT_EQ(download<int>(values), (Ints{0, -1, 2, 10, -1, 12}));
  occa::forLoop()
      .outer(2)
      .inner(occa::array<int>(upload({1})))
      .run(OCCA_FUNCTION(scope, [=](int row, int column) { o[3 * row + column] = 7; }));
  occa::forLoop().outer(1).run(OCCA_FUNCTION(scope, [=](int row) {
    OKL("@inner");
    for (int i = 0; i < 3; ++i) o[row + i] += 100;
  }));
  EXPECT_EQ(download<int>(values), (Ints{100, 107, 102, 10, 7, 12}));
}

TEST_P(Adapter, ServesC) {
  occaJson props = occaCreateJson();
  occaJsonObjectSet(props, "mode", occaString(GetParam().c_str()));
  occaDevice on = occaCreateDevice(props);
  Ints values{1, 2, 3};
  const occaMemory x = occaDeviceTypedMalloc(on, 3, occaDtypeInt, values.data(), occaDefault);
  const Affine map{2, 0};
  const occaKernel k = occaDeviceBuildKernelFromString(on, source, "apply", occaDefault);
  occaKernelRunN(k, 4, occaLong(2), occaStruct(&map, sizeof map), x, x);
  occaScope scope = occaCreateScope(occaDefault);
  occaScopeAdd(scope, "x", x);
  occaScopeAddConst(scope, "step", occaInt(10));
  occaKernelBuilder builder = occaCreateKernelBuilder(
      "for (int i = 0; i < 3; ++i; @tile(4, @outer, @inner)) x[i] += step;", "k");
  occaKernelBuilderRun(builder, scope);
  occaCopyMemToPtr(values.data(), x, occaAllBytes, 0, occaDefault);
  EXPECT_EQ(values, (Ints{12, 14, 13}));
  for (occaType* value : {&builder, &scope, &props, &on}) occaFree(value);
  EXPECT_TRUE(occaIsUndefined(on));
  EXPECT_FALSE(occaMemoryIsInitialized(x));
}

TEST(C, ReadsJsonAndReportsToTheHandler) {
  occaJson j = occaJsonParse("{a: {b: [1, 'two']}}");
  const occaJson list = occaJsonObjectGet(j, "a/b", occaUndefined);
  occaJsonArrayInsert(list, 0, occaDouble(0.5));
  EXPECT_EQ(occaJsonGetNumber(occaJsonArrayGet(list, 1), OCCA_INT64).value.int64_, 1);
  EXPECT_STREQ(occaJsonGetString(occaJsonArrayGet(list, 2)), "two");
  static std::string message;
  occaSetErrorHandler([](const char* text) { message = text; });
  EXPECT_TRUE(occaIsUndefined(occaMemoryClone(j)));
  occaSetErrorHandler(nullptr);
  EXPECT_TRUE(mentions(message, {"memory", "json"}));
  occaFree(&j);
}

}  // namespace
}  // namespace kiln::test
