#include "kiln/cache.hpp"

#include <unistd.h>

#include <bit>
#include <cmath>
#include <filesystem>
#include <thread>

#include "common/command.hpp"
#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/scratch.hpp"
#include "kiln/tuner.hpp"
#include "support/files.hpp"
#include "support/process.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view difference = R"(
  @kernel void k(double* o) { for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) o[0] = A - B; }
  @kernel void other(double* o) { for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) o[0] = B; }
)";

BuildOptions operands(const Define& a, const Define& b) {
  return {.defines = {{"A", a}, {"B", b}}};
}

double run(const Kernel& kernel) {
  const auto out = kernel.device().allocate<double>(1);
  kernel(out);
  return out.download()[0];
}

/// Opens the device anew, so that only the cache on disk can spare a compilation.
double run(const std::string& device, const BuildOptions& options) {
  return run(Device(device).build({"difference.okl", difference}, "k", options));
}

/// An empty cache for the life of a test.
class FreshCache {
 protected:
  [[nodiscard]] std::size_t compilations() const { return compilation_count() - before_; }

  /// A script that runs `commands`, then the system's compiler.
  [[nodiscard]] std::string wrapper(const std::string& commands) const {
    std::string path = scratch_.write("wrapper", "#!/bin/sh\n" + commands + "\nexec c++ \"$@\"\n");
    fs::permissions(path, fs::perms::owner_all);
    return path;
  }

  ScratchFolder scratch_;
  std::string folder_ = scratch_.path() + "/new/cache";

  ScopedVariable variable_{"KILN_CACHE_DIR", folder_};
  std::size_t before_ = compilation_count();
};

class Cache : public DeviceTest, public FreshCache {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    clear_cache();  // Opening a device may compile.
    before_ = compilation_count();
  }
};
KILN_ON_EVERY_BACKEND(Cache);

class HostCache : public testing::Test, public FreshCache {};

TEST_P(Cache, CompilesOnceAndRebuildsWhatIsDamaged) {
  EXPECT_EQ(run(GetParam(), operands(1, 2)), -1);
  EXPECT_EQ(run(GetParam(), operands(1, 2)), -1);
  const Source moved("else where/moved.okl", "// A comment.\n\n" + std::string(difference));
  EXPECT_EQ(run(device().build(moved, "other", operands(1, 2))), 2);
  EXPECT_EQ(compilations(), 1U);
  EXPECT_EQ(fs::status(folder_).permissions(), fs::perms::owner_all);

  fs::resize_file(fs::directory_iterator(folder_ + "/kernels")->path(), 10);
  EXPECT_EQ(run(GetParam(), operands(1, 2)), -1);
  EXPECT_EQ(compilations(), 2U);

  const Binary binary = device().compile({"difference.okl", difference}, operands(2, 1));
  EXPECT_EQ(binary.kernels.size(), 2U);
  EXPECT_EQ(clear_cache().binaries, 2U);
  EXPECT_EQ(run(Device(GetParam()).load(binary.bytes, "k")), 1);
  EXPECT_EQ(compilations(), 3U);
}

TEST_F(HostCache, ABinaryForOtherHardwareIsRebuiltAndADamagedOneRefused) {
  std::string bytes = compile({"difference.okl", difference}, operands(5, 2), "cpu").bytes;
  EXPECT_EQ(run(Device("serial").load(bytes, "k")), 3);
  EXPECT_EQ(compile({"difference.okl", difference}, operands(5, 2), "cpu:0.0").bytes, bytes);
  bytes[bytes.size() / 2] ^= 1;
  for (const std::string& damaged : {bytes, bytes.substr(0, 10), std::string()}) {
    EXPECT_TRUE(fails_with([&] { (void)Device("cpu").load(damaged, "k"); }, {"damaged"}));
  }
}

TEST_F(HostCache, AChangedHeaderFlagOrCompilerRebuilds) {
  const Device device("serial");
  const std::string path = scratch_.write("k.okl", "#include \"a.h\"\n" + std::string(difference));
  scratch_.write("a.h", "#define A 10");
  EXPECT_EQ(run(device.build(path, "k", {{"B", 1}})), 9);
  scratch_.write("a.h", "#define A 20");
  EXPECT_EQ(run(device.build(path, "k", {{"B", 1}})), 19);

  BuildOptions options = operands(20, 1);
  EXPECT_EQ(run("serial", options), 19);
  EXPECT_EQ(compilations(), 2U);
  options.flags = {"-DUNUSED"};
  EXPECT_EQ(run("serial", options), 19);
  EXPECT_EQ(compilations(), 3U);
  options.compiler = wrapper("");
  EXPECT_EQ(run("serial", options), 19);
  options.compiler = wrapper("# The next release.");
  EXPECT_EQ(run("serial", options), 19);
  EXPECT_EQ(compilations(), 5U);
}

TEST_F(HostCache, ANativeSourceSeesAChangedHeaderAndKeepsItsOptimisation) {
  const Source source = Source::from_file(scratch_.write(
      "k.c",
      "\xEF\xBB\xBF#include <outer.h>\r\nvoid k(double* o) { *o = VALUE + __OPTIMIZE__; }\r\n"));
  scratch_.write("include/outer.h", "#  include \"deeper/inner.h\"\n");
  const BuildOptions options{.include_paths = {scratch_.path() + "/include"},
                             .flags = {"-g"},
                             .language = Language::native_c};
  const Device device("serial");
  for (const int value : {10, 20}) {
    scratch_.write("include/deeper/inner.h", "#define VALUE " + std::to_string(value));
    EXPECT_EQ(run(device.build(source, "k", options)), value + 1);
  }
  const BuildOptions by_flag{.flags = {"-I" + options.include_paths[0]},
                             .language = Language::native_c};
  for (const int value : {30, 40}) {
    scratch_.write("include/deeper/inner.h", "#define VALUE " + std::to_string(value));
    EXPECT_EQ(run(device.build(source, "k", by_flag)), value + 1);
  }
  const Source wrong("wrong.c", "\nvoid k(double* o) { *o = missing; }");
  EXPECT_TRUE(
      fails_with([&] { (void)device.build(wrong, "k", options); }, {"wrong.c:2", "missing"}));
}

TEST_F(HostCache, AChangedHeaderOrOptionDropsATunedWinner) {
  const Device device("serial");
  const Tuner tuner(device);
  scratch_.write("a.h", "#define A 10");
  TunableKernel kernel{
      Source::from_file(scratch_.write("k.okl", "#include \"a.h\"\n" + std::string(difference))),
      "k",
      {{"B", {1, 2}}}};
  const auto out = device.upload(std::vector{0.0});
  tuner.tune(kernel, [&](const Kernel& variant) { variant(out); }, {out});
  // A winner that its result gives away.
  tuner.search(tuner.winners().begin()->first, std::vector<std::string>{"B=2"},
               [](const std::string&) { return 1.0; });
  EXPECT_EQ(run(tuner.build(kernel)), 8);
  kernel.options.implicit_barriers = false;
  EXPECT_EQ(run(tuner.build(kernel)), 9);
  kernel.options = {};
  scratch_.write("a.h", "#define A 20");
  EXPECT_EQ(run(tuner.build(kernel)), 19);
}

TEST_P(Cache, AStoredTranslationKeepsTheHostCodeAndItsPlaces) {
  const Source source("sum.okl", R"(
    @kernel void k(const int n, double* o) {
      int sizes[2] = {6 / n, n};
      for (int pass = 0; pass < 2; ++pass) {
        const int size = sizes[pass];
        for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) o[0] += size;
      }
    })");
  const auto out = device().upload(std::vector{0.0});
  device().build(source, "k")(2, out);
  const fs::path stored = fs::directory_iterator(folder_ + "/translations")->path();
  const auto written = fs::last_write_time(stored) - std::chrono::hours(1);
  fs::last_write_time(stored, written);

  const Kernel kernel = Device(GetParam()).build(source, "k");
  kernel(3, out);
  EXPECT_EQ(out.download()[0], 10);
  EXPECT_TRUE(fails_with([&] { kernel(3, 1.0); }, {"'o'", "sum.okl:2"}));
  EXPECT_EQ(fs::last_write_time(stored), written);

  fs::resize_file(stored, 100);
  Device(GetParam()).build(source, "k")(6, out);
  EXPECT_EQ(out.download()[0], 17);
  EXPECT_EQ(compilations(), 1U);
}

TEST_F(HostCache, AHeaderThatAppearsRebuilds) {
  const Source source(scratch_.path() + "/k.okl",
                      "#if __has_include(\"a.h\")\n#define A 2\n#else\n#define A 1\n#endif\n" +
                          std::string(difference));
  const BuildOptions options{.defines = {{"B", 0}}};
  EXPECT_EQ(run(Device("serial").build(source, "k", options)), 1);
  scratch_.write("a.h", "");
  EXPECT_EQ(run(Device("serial").build(source, "k", options)), 2);
}

TEST_F(HostCache, AnEarlyBuildIsNotRepeatedAndKeepsItsErrorForTheUse) {
  const Device device("serial");
  const Source source("difference.okl", difference);
  const auto early = start_build(device, source, operands(9, 2));
  const auto wrong = start_build(device, source, operands("missing", 2));
  EXPECT_EQ(run(device.build(source, "k", operands(9, 2))), 7);
  EXPECT_EQ(compilations(), 1U);
  EXPECT_TRUE(fails_with([&] { (void)device.build(source, "k", operands("missing", 2)); },
                         {"difference.okl", "missing"}));
}

TEST_F(HostCache, DefinesAreExact) {
  for (const double value : {1.0 / 3, -2e-300, 1e22, 7.0, -HUGE_VAL}) {
    EXPECT_EQ(run("serial", operands(value, "0 * (1 / 2)")), value);
  }
  EXPECT_EQ(run("serial", operands(0.1F, INT64_MIN)), 0.1F + 0x1p63F);
  EXPECT_EQ(Define(2.0).text(), "2.0");
  EXPECT_EQ(Define(0.1F).text(), "0.1f");
}

TEST_F(HostCache, AFilledCacheNeedsNoCompiler) {
  EXPECT_EQ(run("cpu", operands(4, 1)), 3);
  const ScopedVariable path("PATH", scratch_.path());
  EXPECT_EQ(run("cpu", operands(4, 1)), 3);
  EXPECT_TRUE(fails_with([] { run("cpu", operands(4, 2)); }, {"no C++ compiler", "KILN_CXX"}));
}

// This fails if a kernel's macros drift from its `// prebuilt:` line.
TEST_F(HostCache, ASmallSolveBuildsNothing) {
  const ScopedVariable compiler("KILN_CXX", scratch_.path() + "/none"), unforced("KILN_FUSE", "");
  for (const char* device : {"cpu", "serial"}) {
    const Outcome outcome =
        run_kiln({"solve", "examples/meshes/bend.msh", "--order", "4", "--source", "sin(x)",
                  "--dirichlet", "inlet=1", "--device", device});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_EQ(outcome.err.find("compiler"), std::string::npos) << outcome.err;
  }
}

TEST_F(HostCache, AnUnwritableCacheCostsOnlyTime) {
  const ScopedVariable cache("KILN_CACHE_DIR", scratch_.write("a file", "") + "/cache");
  EXPECT_EQ(run("serial", operands(4, 1)), 3);
  EXPECT_EQ(cache_contents().binaries, 0U);
}

TEST_F(HostCache, ClearingLeavesOtherFiles) {
  const std::string notes = scratch_.write("new/cache/kernels/notes.txt", "mine");
  EXPECT_EQ(run("serial", operands(4, 1)), 3);
  EXPECT_EQ(clear_cache().binaries, 1U);
  EXPECT_EQ(cache_contents().binaries, 0U);
  EXPECT_EQ(read_file(notes), "mine");
}

// The two tests after this one start it in other processes.
TEST(CacheClient, BuildsAKernel) { EXPECT_EQ(run("serial", operands(8, 1)), 7); }

ProcessResult run_client() {
  // With GTEST_OUTPUT inherited, clients would write over each other's reports.
  return run_process(
      {fs::read_symlink("/proc/self/exe"), "--gtest_filter=CacheClient.*", "--gtest_output="});
}

TEST_F(HostCache, ManyProcessesFillOneCache) {
  std::vector<std::thread> threads;
  threads.reserve(32);
  for (int i = 0; i < 32; ++i) {
    threads.emplace_back([] {
      const ProcessResult result = run_client();
      EXPECT_TRUE(result.succeeded) << result.output;
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_EQ(std::distance(fs::directory_iterator(folder_ + "/kernels"), {}), 1);
  EXPECT_EQ(run("serial", operands(8, 1)), 7);
  EXPECT_EQ(compilations(), 0U);
}

TEST_F(HostCache, AKilledBuilderBlocksNobody) {
  const ScopedVariable temporary("TMPDIR", scratch_.path());
  const ScopedVariable compiler("KILN_CXX", wrapper("[ -z \"$DIE\" ] || exec kill -9 $PPID"));
  {
    const ScopedVariable die("DIE", "1");
    EXPECT_FALSE(run_client().succeeded);
  }
  EXPECT_EQ(run("serial", operands(8, 1)), 7);
}

TEST(CrossCompile, NvrtcReportsResources) {
  const Source source = Source::from_file("tests/runtime/kernels.okl");
  Binary binary;
  try {
    binary = compile(source, {.flags = {"-O3", "-Xptxas", "-dlcm=ca"}}, "cuda:sm_90");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable || is_expected("cuda:sm_90")) throw;
    GTEST_SKIP() << error.what();
  }
  EXPECT_GT(binary.kernels.at("axpy").registers, 0);
  EXPECT_EQ(binary.kernels.at("axpy").spill_bytes, 0U);
  EXPECT_EQ(binary.kernels.at("reverse_blocks").shared_bytes, 128 * sizeof(int));

  // 64 doubles are live at once, in 24 registers.
  const Source crowded("crowded.cu", R"(
    extern "C" __global__ void k(volatile double* x) {
      double v[64];
      _Pragma("unroll") for (int i = 0; i < 64; ++i) v[i] = x[i];
      _Pragma("unroll") for (int i = 0; i < 64; ++i) x[i] = v[63 - i];
    })");
  const BuildOptions options{.flags = {"-maxrregcount", "24"}, .language = Language::native};
  EXPECT_GE(compile(crowded, options, "cuda:sm_90").kernels.at("k").spill_bytes, 64 * 8 - 24 * 4U);
  EXPECT_TRUE(fails_with([&] { (void)compile(source, {}, "cuda:sm_1"); }, {"architecture"}));
}

TEST(Devices, AreChosenByNameAndNeverReplaced) {
  const ScopedVariable threads("OMP_NUM_THREADS", "3");
  EXPECT_EQ(Device("CPU:0").name(), "cpu");
  EXPECT_EQ(Device("cpu").info().compute_units, 3);
  EXPECT_TRUE(fails_with([] { Device("gpu"); }, {"unknown device 'gpu'", "serial, cpu, cuda"}));
  for (const char* name : {"cpu:", "cpu:-1", "cuda:x", "cpu@1", "cpu@2/2"}) {
    EXPECT_TRUE(fails_with([&] { Device{name}; }, {name}));
  }
  const ScopedVariable serial("KILN_DEVICE", "serial");
  EXPECT_EQ(Device().name(), "serial");
  const ScopedVariable missing("KILN_DEVICE", "cuda:99");
  EXPECT_TRUE(fails_with([] { Device(); }, {"KILN_DEVICE", "cuda:99"}));
}

TEST(Files, AWriterReplacesAFileWholeOrNotAtAll) {
  const ScratchFolder scratch;
  const std::string path = scratch.write("result", "old");
  fs::create_symlink(path, scratch.path() + "/link");
  const std::string large(200'000, 'x');
  FileWriter(path).write(large);
  EXPECT_EQ(read_file(path), "old");

  FileWriter writer(scratch.path() + "/link");
  writer.write("new ");
  writer.write(large);
  writer.commit();
  EXPECT_EQ(read_file(path), "new " + large);
  EXPECT_EQ(std::distance(fs::directory_iterator(scratch.path()), {}), 2);
  EXPECT_TRUE(fails_with([&] { (void)read_file(scratch.path()); }, {"directory"}));
  EXPECT_TRUE(fails_with([&] { write_file(path + "/below", ""); }, {"cannot write", "below"}));
}

}  // namespace
}  // namespace kiln::test
