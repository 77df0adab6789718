// Kernels in the shapes that a GPU gets, for machines that have none: run on the CPU, and compiled
// for CUDA.
#include <numeric>
#include <sstream>

#include "common/command.hpp"
#include "common/devices.hpp"

namespace kiln::test {
namespace {

constexpr const char* vector_shape =
    "real=double BLOCK=256 WIDTH=1 STEPS=2 SUM_STEPS=8 FINAL_BLOCK=1024";
constexpr const char* gemm_shape =
    "real=double M=3 N=9 K=2 TRANSPOSE_A=0 TRANSPOSE_B=0 ROWS=1 COLUMNS=8 BLOCK=128";

/// One setting that suits both versions of each portability kernel.
std::vector<std::pair<std::string, std::string>> portable_shapes() {
  return {{"stream", "BLOCK=256 STEPS=2"},
          {"reduction", "BLOCK=256 STEPS=16"},
          {"transpose", "TILE=32 ROWS=8 AHEAD=0 STRIPS=0"},
          {"matmul", "BM=64 BN=64 BK=8 TM=4 TN=2 RUN=2 PANEL=16 UNROLL=2 GROUPS=2 STAGES=2"},
          {"bk5", "N=8 PAD=2 UNROLL=2 GROUPS=4 AHEAD=0"},
          {"moments", "M=25 D=96 G=32 ZONES=8 MOMENTS=25 RUN=2 RUNS=1 UNROLL=2 AHEAD=0"},
          {"sweep", "D=96 G=32 DIRECTIONS=8 RUN=2"}};
}

BuildOptions options_of(const std::string& shape, Language language = Language::okl) {
  BuildOptions options;
  options.language = language;
  std::istringstream words(shape);
  for (std::string word; words >> word;) {
    options.defines[word.substr(0, word.find('='))] = word.substr(word.find('=') + 1);
  }
  return options;
}

TEST(GpuShapes, VectorKernelsRunOnTheCpu) {
  const Device device("serial");
  const auto build = [&](const char* name) {
    return device.build("src/la/vectors.okl", name, options_of(vector_shape).defines);
  };
  constexpr std::int64_t n = 9001;  // Three groups of two tiles, the last of them partly filled.
  std::vector<double> counting(n);
  std::iota(counting.begin(), counting.end(), 1);
  const auto x = device.upload(counting);
  const auto y = device.upload(counting);
  const auto parts = device.allocate<double>(3);
  const auto sum = device.allocate<double>(1);
  build("vector_axpy")(n, 2.0, x, y);
  build("vector_dot")(n, 3, 2, parts, x, y);
  build("vector_add_parts")(3, parts, sum);
  EXPECT_EQ(sum.download()[0], 3 * n * (n + 1) * (2 * n + 1) / 6);
}

TEST(GpuShapes, PortableKernelsRunOnTheCpu) {
  for (const auto& [kernel, shape] : portable_shapes()) {
    const Outcome outcome = run_kiln({"bench", "portability", "--device", "cpu", "--trials", "1",
                                      "--dofs", "100k", "--kernel", kernel, "--tuning", shape});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_NE(outcome.out.find(shape), std::string::npos) << outcome.out;
  }
}

TEST(GpuShapes, PortableKernelsHaveNoFaultThatCheckFinds) {
  const Outcome outcome =
      run_kiln({"bench", "portability", "--device", "check:0", "--trials", "1", "--dofs", "1",
                "--kernel", "stream,reduction,transpose,matmul,bk5,moments,sweep"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST(GpuShapes, CompileForCudaWithoutSpills) {
  const auto expect_no_spill = [](const std::string& path, const BuildOptions& options) {
    const Binary binary = compile(Source::from_file(path), options, "cuda:sm_90");
    EXPECT_FALSE(binary.kernels.empty()) << path;
    for (const auto& [name, used] : binary.kernels) EXPECT_EQ(used.spill_bytes, 0U) << name;
  };
  try {
    expect_no_spill("src/la/vectors.okl", options_of(vector_shape));
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable || is_expected("cuda:sm_90")) throw;
    GTEST_SKIP() << error.what();
  }
  expect_no_spill("src/backends/blas/gemm.okl", options_of(gemm_shape));
  expect_no_spill("apps/bench/bakeoff/bk5_variants.okl", options_of("real=double THREADS=256"));
  expect_no_spill(
      "bench/native/wave.cu",
      options_of("NX=96 NY=96 PITCH=160 PLANE=16800 ORIGIN=134400 BX=8 BY=32 BZ=96 GROUPS=2",
                 Language::native));
  for (const std::string kernel : {"stencil", "scan", "matvec"}) {
    expect_no_spill("bench/native/" + kernel + ".cu",
                    options_of("WIDTH=64 ROWS=4 BLOCK=128 STEPS=8", Language::native));
  }
  for (const auto& [kernel, shape] : portable_shapes()) {
    expect_no_spill("bench/portability/" + kernel + ".okl", options_of(shape));
    expect_no_spill("bench/native/" + kernel + ".cu", options_of(shape, Language::native));
  }
}

}  // namespace
}  // namespace kiln::test
