// What large programs written for OCCA count on.
#include <filesystem>
#include <numeric>
#include <random>

#include "common/command.hpp"
#include "common/scratch.hpp"
#include "kiln/cache.hpp"
#include "modes.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using Ints = std::vector<int>;

TEST(Handles, ANullPointerEmptiesOneCopy) {
  occa::device device("{mode: 'Serial'}");
  occa::memory data = device.malloc<int>(4);
  const occa::memory kept = data;
  occa::stream stream = device.createStream();
  occa::streamTag tag = device.tagStream();
  occa::memoryPool pool = device.createMemoryPool();
  const occa::kernel kernel = nullptr;
  data = nullptr;
  stream = nullptr;
  tag = nullptr;
  pool = nullptr;
  device = nullptr;
  for (const occa::detail::Handle& handle :
       std::vector<occa::detail::Handle>{data, stream, tag, pool, device, kernel}) {
    EXPECT_FALSE(handle.isInitialized());
  }
  EXPECT_EQ(kept.size(), 4U);
}

struct Level {
  occa::memory values;
};

void clone_bytes(void* to, const void* from) { std::memcpy(to, from, sizeof(Level)); }

TEST(Handles, AByteForByteCloneOwnsNothing) {
  const occa::device device("{mode: 'Serial'}");
  std::mt19937 random(7);
  Level fine{device.malloc<int>(3, Ints{1, 2, 3}.data())};
  for (int trial = 0; trial < 40; ++trial) {
    Level coarse;
    clone_bytes(&coarse, &fine);
    EXPECT_EQ(download<int>(coarse.values), (Ints{1, 2, 3}));
    for (occa::memory other; random() % 4 != 0;) {
      const auto action = random() % 5;
      if (action == 0) coarse.values = device.malloc<int>(2);
      if (action == 1) coarse.values = fine.values;
      if (action == 2) other = std::move(coarse.values);
      if (action == 3) other.swap(coarse.values);
      if (action == 4) other = coarse.values;
    }
  }
  EXPECT_EQ(device.memoryAllocated(), 3 * sizeof(int));

  Level outliving;
  clone_bytes(&outliving, &fine);
  fine.values = nullptr;
  EXPECT_EQ(device.memoryAllocated(), 0U);
}

/// Each test starts with an empty cache, and a file of two kernels.
class Builds : public ModeTest {
 protected:
  Builds() { occa::env::setOccaCacheDir(folder.path() + "/first"); }
  ~Builds() override { occa::env::setOccaCacheDir(earlier_cache); }

  [[nodiscard]] int result_of(const occa::kernel& kernel) const {
    const occa::memory out = target.malloc<int>(1);
    kernel(out);
    return download<int>(out)[0];
  }

  std::string earlier_cache = occa::env::OCCA_CACHE_DIR;
  ScratchFolder folder;
  std::string header = folder.write("value.h", "#define VALUE 5");
  std::string file = folder.write("two.okl", R"(
    #include "value.h"
    #define SET(name, value) \
      @kernel void name(int* o) { \  \
        for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) o[i] = value; }
    SET(once, VALUE,)
    SET(twice, 2 * VALUE,))");
};
INSTANTIATE_TEST_SUITE_P(Host, Builds, testing::Values("serial"), backend_test_name);

TEST_P(Builds, AFileIsCompiledFirstAndLoadedLater) {
  occa::json props("build/compile_only", true);
  const occa::kernel compiled = target.buildKernel(file, "", props);
  const std::size_t compilations = compilation_count();
  EXPECT_FALSE(compiled.isInitialized());
  EXPECT_EQ(compiled.hash().getString().size(), 16U);
  EXPECT_NE(target.buildKernel(file, "", props + occa::json("defines/UNUSED", 1)).hash(),
            compiled.hash());

  const occa::kernel loaded = target.buildKernel(file, "twice", {{"build/load_only", true}});
  EXPECT_EQ(loaded.hash(), compiled.hash());
  EXPECT_EQ(result_of(loaded), 10);
  EXPECT_EQ(compilation_count(), compilations);
  EXPECT_TRUE(mentions(refusal([&] { target.buildKernelFromString("@kernel (", "", props); }),
                       {"<string>:1"}));
}

TEST_P(Builds, UnrollHintsReachOnlyGpus) {
  const std::string hinted = folder.write("hinted.okl", R"(
    int sum(const int* x) {
      int total = 0;
      #pragma unroll 7
      for (int k = 0; k < 7; ++k) total += x[k];
      return total;
    }
    @kernel void k(int* x) { for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) x[7] = sum(x); })");
  EXPECT_TRUE(mentions(run_kiln({"translate", hinted, "--occa", "-m", "cuda"}).out, {"unroll 7"}));
  EXPECT_TRUE(mentions(run_kiln({"translate", hinted, "-m", "serial"}).out, {"unroll 7"}));
  const Outcome dropped = run_kiln({"translate", hinted, "--occa", "-m", "serial"});
  EXPECT_EQ(dropped.status, 0);
  EXPECT_FALSE(mentions(dropped.out, {"unroll 7"}));
}

TEST_P(Builds, AMatrixMayBeFilledThroughItsFirstRow) {
  const char* source = R"(
    @kernel void rows(const int n, @restrict const double* in, @restrict double* out) {
      for (int e = 0; e < n; ++e; @outer) {
        @shared double matrix[10][10];
        for (int k = 0; k < 10; ++k) {
          for (int j = 0; j < 10; ++j; @inner) for (int i = 0; i < 10; ++i; @inner) {
            int id = i + 10 * j;
            if (k == 0) matrix[0][id] = in[id];
            id += 100 * k;
            for (int m = 0; m < 3; ++m) out[id] += m;
          }
          for (int j = 0; j < 10; ++j; @inner) for (int i = 0; i < 10; ++i; @inner) {
            double sum = 0;
            for (int m = 0; m < 10; ++m) sum += matrix[i][m] + matrix[j][m] + matrix[k][m];
            out[100 * k + 10 * j + i] += sum;
          }
        }
      }
    })";
  std::vector<double> in(100);
  std::iota(in.begin(), in.end(), 0);
  const occa::memory out = target.malloc<double>(1000, std::vector(1000, 0.0).data());
  target.buildKernelFromString(source, "rows")(1, target.malloc<double>(100, in.data()), out);
  const std::vector<double> sums = download<double>(out);
  for (int at = 0; at < 1000; ++at) {
    // Row r adds up to 100 r + 45.
    ASSERT_EQ(sums[at], 100 * (at % 10 + at / 10 % 10 + at / 100) + 3 * 45 + 3) << at;
  }
}

TEST_P(Builds, TheFolderOfABinaryFillsAnotherCache) {
  const std::string native = folder.write("n.cpp", R"(
    #include <cmath>
    #include "value.h"
    extern "C" void once(int* o) { *o = std::abs(VALUE); })");
  const fs::path second = folder.path() + "/second";
  fs::create_directories(second / "cache");
  const auto build = [&](const std::string& path) {
    return target.buildKernel(path, "once", {{"okl/enabled", path == file}});
  };
  for (const std::string& path : {file, native}) {
    const fs::path built = fs::path(build(path).binaryFilename()).parent_path();
    fs::copy(built, second / "cache" / built.filename());
  }

  occa::env::OCCA_CACHE_DIR = second;
  target.setup({{"mode", GetParam()}});  // A device remembers what it has built.
  const std::size_t compilations = compilation_count();
  for (const std::string& path : {file, native}) EXPECT_EQ(result_of(build(path)), 5);
  EXPECT_EQ(compilation_count(), compilations);

  folder.write("value.h", "#define VALUE 6");
  for (const std::string& path : {file, native}) EXPECT_EQ(result_of(build(path)), 6);
  EXPECT_FALSE(add_cache_entry("not an entry"));
}

}  // namespace
}  // namespace kiln::test
