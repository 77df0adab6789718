#pragma once
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <cstdlib>
#include <functional>
#include <string>

#include "common/scratch.hpp"
#include "gpus/stand_ins/stand_in.hpp"
#include "kiln/device.hpp"

namespace kiln::test {

/// `folder` is such as "cuda".
inline std::string stand_in_path(const std::string& folder) { return KILN_STAND_INS "/" + folder; }

/// Loads the stand-in for HIP, as another library of the process might.
inline stand_in::Machine& hip_machine() {
  void* library = dlopen(stand_in_path("hip/libamdhip64.so.6").c_str(), RTLD_NOW);
  return *reinterpret_cast<decltype(&kiln_stand_in)>(dlsym(library, "kiln_stand_in"))();
}

/// Runs `test` in a process that has started no driver. A test calls this once, first of all.
inline void in_new_process(const std::function<void()>& test) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  const auto run = [&] {
    test();
    const testing::TestResult& result =
        *testing::UnitTest::GetInstance()->current_test_info()->result();
    for (int i = 0; i < result.total_part_count(); ++i) std::cerr << result.GetTestPartResult(i);
    std::exit(result.Failed() ? 1 : 0);
  };
  EXPECT_EXIT(run(), testing::ExitedWithCode(0), "");
}

/// Keeps the stand-ins' code out of the real cache, and real toolkits out of the tests.
class StandInTest : public testing::Test {
 protected:
  static Kernel build_fill(const Device& device) {
    return device.build(Source("fill.okl", R"(@kernel void fill(int groups, double* x) {
      for (int g = 0; g < groups; ++g; @outer)
        for (int t = 0; t < 256; ++t; @inner) @atomic x[0] += 1;
    })"),
                        "fill");
  }

 private:
  ScopedVariable cache_{"KILN_CACHE_DIR", stand_in_path("cache")};
  ScopedVariable toolkit_{"CUDA_HOME", stand_in_path("cuda")};
  ScopedVariable device_{"KILN_DEVICE", ""};
};

}  // namespace kiln::test
