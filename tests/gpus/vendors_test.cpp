// What one vendor's software needs and the others' does not.
#include <cstring>
#include <filesystem>

#include "backends/gpu/toolkits.hpp"
#include "common/command.hpp"
#include "common/devices.hpp"
#include "common/errors.hpp"
#include "gpus/stand_in_test.hpp"
#include "support/shared_library.hpp"

namespace kiln::test {
namespace {

namespace fs = std::filesystem;
using backend::gpu::find_cuda_library;
using backend::gpu::loaded_library;

std::string place_copy(const ScratchFolder& folder, const std::string& path,
                       const std::string& stand_in) {
  const fs::path copy = fs::path(folder.path()) / path;
  fs::create_directories(copy.parent_path());
  fs::copy_file(stand_in_path(stand_in), copy);
  return copy;
}

using Cuda = StandInTest;

TEST_F(Cuda, LibrariesAreFoundInToolkitsAndPythonEnvironments) {
  // A name that no installed toolkit has.
  const std::string file = "/libkilntest.so.13";
  for (const auto& [variable, below] :
       {std::pair{"CUDA_HOME", "lib"},
        {"CUDA_PATH", "lib64"},
        {"CONDA_PREFIX", "lib"},
        {"PYTHONPATH", "nvidia/cublas/lib"},
        {"VIRTUAL_ENV", "lib/python3.12/site-packages/nvidia/cu13/lib"},
        {"CONDA_PREFIX", "lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib"}}) {
    const ScratchFolder root;
    const std::string path = place_copy(root, below + file, "opencl/libOpenCL.so.1");
    EXPECT_EQ(find_cuda_library("libkilntest.so"), "");
    const ScopedVariable named(variable, root.path());
    EXPECT_EQ(find_cuda_library("libkilntest.so"), path);
  }
}

TEST_F(Cuda, NvrtcIsGivenTheBuiltinsThatLieBesideIt) {
  in_new_process([] {
    const ScratchFolder toolkit;
    place_copy(toolkit, "lib/libnvrtc.so.13", "cuda/libcuda.so.1");
    place_copy(toolkit, "lib/libnvrtc-builtins.so.12.9", "opencl/libOpenCL.so.1");
    const std::string builtins =
        place_copy(toolkit, "lib/libnvrtc-builtins.so.13.0", "opencl/libOpenCL.so.1");
    const ScopedVariable home("CUDA_HOME", toolkit.path());
    const ScopedVariable cache("KILN_CACHE_DIR", toolkit.path());
    (void)build_fill(Device("cuda"));
    EXPECT_EQ(loaded_library("libnvrtc-builtins.so"), fs::canonical(builtins));
  });
}

using Hip = StandInTest;

TEST_F(Hip, UsesTheRuntimeThatIsLoaded) {
  in_new_process([] {
    const ScratchFolder rocm;
    place_copy(rocm, "lib/libamdhip64.so.7", "hip/libamdhip64.so.6");
    const ScopedVariable installed("ROCM_PATH", rocm.path());
    const stand_in::Machine& loaded = hip_machine();
    (void)Device("hip:1");
    EXPECT_EQ(loaded.contexts, std::set{1});
  });
}

TEST_F(Hip, ReplaysGraphsOnARuntimeThatCapturesNoLaunch) {
  in_new_process([] {
    hip_machine().hip_version = 5'02'21153;
    const Device device("hip");
    const Kernel fill = build_fill(device);
    const auto x = device.allocate<double>(1);
    const Graph graph = device.capture([&] { fill(1, x); });
    EXPECT_EQ(hip_machine().launches.size(), 0U);
    graph.replay();
    graph.replay();
    EXPECT_EQ(hip_machine().launches.size(), 2U);
  });
}

TEST_F(Hip, CutsALaunchOfTooManyThreads) {
  std::vector<stand_in::Launch>& launches = hip_machine().launches;
  const Device device("hip");
  const auto x = device.allocate<double>(1);
  const Kernel native = device.build(Source("k.hip", ""), "k", {.language = Language::native});
  for (const auto& [groups, pieces] :
       {std::pair{(1 << 24) - 1, 1U}, {1 << 24, 2U}, {INT32_MAX, 129U}}) {
    launches.clear();
    build_fill(device)(groups, x);
    std::int64_t total = 0;
    for (const stand_in::Launch& launch : launches) total += launch.grid[0];
    EXPECT_EQ(total, groups);
    EXPECT_EQ(launches.size(), pieces);
  }
  EXPECT_TRUE(fails_with(
      [&] {
        native.launch({.groups = {1 << 24, 1, 1}, .group_size = {256, 1, 1}}, {});
      },
      {"kernel 'k'", "2^32 threads"}));
}

TEST_F(Hip, AddsBySwappingOnceItHasFineGrainedMemory) {
  in_new_process([] {
    stand_in::Machine& machine = hip_machine();
    const auto swaps = [&](const Kernel& fill, const Memory& x) {
      fill(1, x);
      return machine.launches.back().fine_grain_flag != 0;
    };
    const Device first("hip:0");
    const Kernel fill = build_fill(first);
    EXPECT_FALSE(swaps(fill, first.allocate<double>(1)));
    EXPECT_FALSE(swaps(fill, first.allocate<double>(1, MemoryKind::pinned)));
    EXPECT_FALSE(swaps(fill, first.wrap_bytes(machine.allocate(8, false), 8)));
    EXPECT_TRUE(swaps(fill, first.wrap_bytes(machine.allocate(8, true), 8)));

    const Device second("hip:1");
    const Memory shared = second.allocate<double>(1, MemoryKind::shared);
    EXPECT_TRUE(swaps(build_fill(second), shared));

    const Device third("hip:2");
    double unknown = 0;
    EXPECT_TRUE(swaps(build_fill(third), third.wrap(&unknown, 1)));
    EXPECT_EQ(machine.misplaced_calls, 0);
  });
}

/// Whether gfx90a's code holds an instruction of the FLAT or GLOBAL format with this opcode.
bool has_flat_instruction(const std::string& code, std::uint32_t opcode) {
  for (std::size_t at = 0; at + 4 <= code.size(); at += 4) {
    std::uint32_t word = 0;
    std::memcpy(&word, &code[at], 4);
    if (word >> 26 == 0b110111 && (word >> 18 & 0x7F) == opcode) return true;
  }
  return false;
}

TEST(Hiprtc, LeavesAtomicAdditionsToTheHardwareOfGfx90a) {
  if (find_library("libamd_comgr.so", {}, {"/opt/rocm/lib"}).empty() &&
      !is_expected("hip:gfx90a")) {
    GTEST_SKIP() << "ROCm is not installed";
  }
  in_new_process([] {
    constexpr std::uint32_t atomic_add_f64 = 79;
    const ScratchFolder dump;
    const ScopedVariable folder("KILN_DUMP_DIR", dump.path());
    (void)compile({"add.okl", R"(@kernel void add(const int* at, double* y) {
      for (int i = 0; i < 64; ++i; @tile(64, @outer, @inner)) @atomic y[at[i]] += i;
    })"},
                  {}, "hip:gfx90a");
    std::string code;
    for (const auto& file : fs::directory_iterator(dump.path())) {
      if (file.path().extension() == ".bin") code = content_of(file.path());
    }
    EXPECT_TRUE(has_flat_instruction(code, atomic_add_f64));
    EXPECT_NE(code.find("kiln_has_fine_grain"), std::string::npos);
  });
}

using Intel = StandInTest;

TEST_F(Intel, EachGpuIsListedOnceUnderSycl) {
  in_new_process([] {
    const ScopedVariable plugin("KILN_SYCL_PLUGIN", stand_in_path("sycl/libkiln_sycl.so"));
    std::vector<std::string> names;
    for (const DeviceInfo& info : probe_backend("sycl").devices) names.push_back(info.description);
    EXPECT_EQ(names, (std::vector<std::string>{"integrated", "first", "second", "processor"}));
  });
}

TEST_F(Intel, OpenClKnowsSubGroupsAndLargeBuffers) {
  in_new_process([] {
    const ScratchFolder cache;
    const ScopedVariable folder("KILN_CACHE_DIR", cache.path());
    const ScopedVariable loader("LD_LIBRARY_PATH", stand_in_path("opencl"));
    for (const bool is_older : {true, false}) {
      const Device device(is_older ? "opencl:0" : "opencl:1");
      EXPECT_EQ(device.info().sub_group_size, is_older ? 8 : 16);
      EXPECT_NO_THROW((void)device.allocate_bytes(std::size_t{5} << 30));
      const std::string binary = device.compile({"k.cl", ""}, {.language = Language::native}).bytes;
      EXPECT_EQ(binary.find("-cl-intel-greater-than-4GB-buffer-required") != std::string::npos,
                is_older);
    }
  });
}

}  // namespace
}  // namespace kiln::test
