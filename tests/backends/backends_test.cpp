// What differs between back ends: their dialects, their offline compilers and their native queues.
#include <dlfcn.h>
#include <fmt/core.h>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/scratch.hpp"
#include "kiln/tuner.hpp"
#include "support/process.hpp"

namespace kiln::test {
namespace {

Source dialects() { return Source::from_file("tests/backends/dialects.okl"); }

BuildOptions in_precision(const std::string& type) {
  return {.defines = {{"real", type}, {"real4", type + "4"}}};
}

class Dialects : public DeviceTest {
 protected:
  [[nodiscard]] Kernel kernel(std::string_view name) const {
    return device().build(dialects(), name, in_precision("double"));
  }
};
KILN_ON_EVERY_BACKEND(Dialects);

TEST_P(Dialects, TheTunerTriesSubGroupSizesAndDriverFlags) {
  if (device().backend() != "sycl") GTEST_SKIP() << "for sycl";
  const TunableKernel count{.source = {"count.okl", R"(
    @kernel void count(int* out) {
      for (int b = 0; b < 2; ++b; @outer @simd_length(LANES))
        for (int t = 0; t < 32; ++t; @inner) out[32 * b + t] = 32 * b + t;
    })"},
                            .name = "count",
                            .choices = {{"LANES", {16, 3}}},
                            .optional_flags = {"-cl-mad-enable"}};
  const auto out = device().upload(std::vector(64, 0));
  const auto trials = Tuner(device()).tune(count, [&](const Kernel& k) { k(out); }, {out}).trials;
  ASSERT_EQ(trials.size(), 4U);
  EXPECT_NE(trials[1].rejection, "") << "no device has sub-groups of 3";
  EXPECT_EQ(trials[2].setting, "LANES=16 -cl-mad-enable");
  EXPECT_EQ(trials[2].rejection, "");
}

TEST_P(Dialects, ALoopPastItsBoundIsAnErrorOnTheHost) {
  if (device().info().has_separate_memory) GTEST_SKIP() << "a trap ends a device's context";
  const Kernel copy = device().build(Source("bound.okl", R"(
    @kernel void copy(int* lengths, int* out) {
      for (int b = 0; b < 4; ++b; @outer @max_inner_dims(8)) {
        @exclusive int kept;
        for (int t = 0; t < 8; ++t; @inner) out[16 * b + t] = 0;
        for (int t = 0; t < lengths[b]; ++t; @inner) kept = out[16 * b + t] + t;
        for (int t = 0; t < lengths[b]; ++t; @inner) out[16 * b + t] = kept;
      }
    })"),
                                     "copy");
  const auto out = device().upload(std::vector(64, 0));
  EXPECT_TRUE(fails_with(
      [&] {
        copy(device().upload(std::vector{1, 2, 3, 9}), out);
      },
      {"bound.okl:6", "@max_inner_dims"}));
  copy(device().upload(std::vector{1, 2, 3, 8}), out);
  EXPECT_EQ(out.download()[16 * 3 + 7], 7);
}

TEST_P(Dialects, HelpersReachEveryKindOfMemory) {
  const auto out = device().allocate<double>(4);
  kernel("spaces")(device().upload(std::vector{1000.0, 2000.0, 3000.0, 4000.0}), out);
  const std::vector<double> values = out.download();
  for (int i = 0; i < 4; ++i) {
    const int sum = (1000 + 1 + (i > 0 ? 10 : 0)) * (i + 1) + 300;
    EXPECT_EQ(values[i], 2 * (2 * sum + i + 1) + 10);
  }
}

TEST_P(Dialects, FieldsReachEveryKindOfMemory) {
  const auto out = device().allocate<double>(4);
  kernel("fields")(device().upload(std::vector{1.0, 2.0, 3.0, 4.0}), out);
  EXPECT_EQ(out.download(), (std::vector{41.0, 132.0, 223.0, 314.0}));
}

TEST_P(Dialects, ParametersMayHoldPointersAndBools) {
  const auto in = device().upload(std::vector{1.0, 2.0, 3.0, 4.0});
  const auto out = device().allocate<double>(4);
  struct View {
    double* data;
    bool negate;
  };
  kernel("parameters")(View{in.data(), true}, true, device().upload(std::vector{out.data()}),
                       std::array{1.0, 10.0, 100.0, 1000.0});
  EXPECT_EQ(out.download(), (std::vector{-1.0, -20.0, -300.0, -4000.0}));
}

TEST_P(Dialects, VectorsNeedOnlyKilnsAlignment) {
  const auto in = device().upload(std::vector{0.0, 0.0, 1.0, 2.0, 3.0, 4.0});
  const auto out = device().allocate<double>(5);
  kernel("vectors")(in.slice(2, 4), out);
  const std::vector<double> values = out.download();
  EXPECT_EQ(std::vector(values.begin(), values.end() - 1), (std::vector{2.0, 5.0, 105.0, 7.0}));
  EXPECT_DOUBLE_EQ(values[4], 2 - 1 + 2 + 0.5);
}

TEST_P(Dialects, AtomicsOfEachKindLoseNothing) {
  const auto reals = device().upload(std::vector{0.0, 0.0, 1.0, 0.0, 0.0});
  const auto integers = device().upload(std::vector{0, 0, 0, 0});
  kernel("atomics")(5000, reals, integers);
  EXPECT_EQ(reals.download(), (std::vector{10'000.0, 4999.0, 1024.0, 9998.0, 2.0}));
  EXPECT_EQ(integers.download(), (std::vector{255, -4999, 7, 7}));
}

TEST_P(Dialects, AnAdditionThatReleasesHandsOutEachCountOnce) {
  const Source source("tickets.okl", R"(
@kernel void tickets(const int n, int* count, int* taken) {
  for (int i = 0; i < n; ++i; @tile(32, @outer, @inner)) taken[atomic_release_add(count, 1)] = 1;
})");
  const auto count = device().upload(std::vector{0});
  const auto taken = device().upload(std::vector(500, 0));
  device().build(source, "tickets")(500, count, taken);
  EXPECT_EQ(count.download(), std::vector{500});
  EXPECT_EQ(taken.download(), std::vector(500, 1));
}

TEST_P(Dialects, CollectivesTakeAGroupOfAnySize) {
  const auto out = device().allocate<double>(2);
  kernel("collectives")(out);
  EXPECT_EQ(out.download(), (std::vector{20'100.0 + 100'000, 20'301.0 + 200'000}));
}

TEST_P(Dialects, ASubGroupSizeLeavesTheResult) {
  const auto out = device().allocate<int>(64);
  kernel("sub_groups")(out);
  const std::vector<int> values = out.download();
  for (int i = 0; i < 64; ++i) EXPECT_EQ(values[i], i % 32);
}

/// Runs a chain in which each step needs the one before.
void expect_work_in_order(const Device& device) {
  constexpr int n = 1 << 16;
  const Kernel axpy = device.build("tests/runtime/kernels.okl", "axpy");
  const auto x = device.upload(std::vector(n, 1.0));
  const auto y = device.allocate<double>(n);
  for (int step = 0; step < 20; ++step) {
    y.zero();
    axpy(n, 2, x, y);
    x.copy_from(y);
  }
  EXPECT_TRUE(x.download() == std::vector(n, 0x1p20));
}

class NativeQueues : public DeviceTest {};
KILN_ON_EVERY_BACKEND(NativeQueues);

TEST_P(NativeQueues, OpenClAdoptsAnOutOfOrderQueueOfAnotherContext) {
  if (device().backend() != "opencl") GTEST_SKIP() << "for opencl";
  void* loader = dlopen("libOpenCL.so.1", RTLD_NOW);
  ASSERT_NE(loader, nullptr);
  const auto call = [loader]<class Result, class... Arguments>(Result, const char* name,
                                                               Arguments... arguments) {
    return reinterpret_cast<Result (*)(Arguments...)>(dlsym(loader, name))(arguments...);
  };
  constexpr unsigned context_devices = 0x1081;
  constexpr std::uint64_t out_of_order = 1;
  void* id = nullptr;
  call(0, "clGetContextInfo", device().native_handle(), context_devices, sizeof id, &id, nullptr);
  void* context = call(id, "clCreateContext", nullptr, 1U, &id, nullptr, nullptr, nullptr);
  void* queue = call(id, "clCreateCommandQueue", context, id, out_of_order, nullptr);
  ASSERT_NE(queue, nullptr);

  EXPECT_TRUE(fails_with([&] { (void)device().wrap_stream(queue); }, {"from_native_stream"}));
  const Device adopted = Device::from_native_stream("opencl", queue);
  call(0, "clReleaseCommandQueue", queue);
  call(0, "clReleaseContext", context);
  EXPECT_EQ(adopted.native_handle(), context);
  EXPECT_EQ(adopted.stream().native_handle(), queue);
  expect_work_in_order(adopted);
}

TEST_P(NativeQueues, SyclAdoptsAnOutOfOrderQueueAndTakesSpecializationConstants) {
  if (device().backend() != "sycl") GTEST_SKIP() << "for sycl";
  const Source source("native.cpp", R"(
    extern "C" void lend_queue(sycl::queue* queue, sycl::nd_range<3>*, sycl::queue** made) {
      static sycl::queue out_of_order(queue->get_context(), queue->get_device());
      *made = &out_of_order;
    }
    constexpr sycl::specialization_id<int> factor(0);
    extern "C" void scale(sycl::queue* queue, sycl::nd_range<3>* range, const int& by, int* x) {
      queue->submit([&](sycl::handler& handler) {
        handler.set_specialization_constant<factor>(by);
        handler.parallel_for(*range, [=](sycl::nd_item<3> item, sycl::kernel_handler constants) {
          x[item.get_global_id(2)] *= constants.get_specialization_constant<factor>();
        });
      });
    })");
  const BuildOptions native{.language = Language::native};
  void* queue = nullptr;
  device()
      .build(source, "lend_queue", native)
      .launch({}, std::array{Argument::from_address(&queue)});
  device().set_stream(device().wrap_stream(queue));
  expect_work_in_order(device());
  expect_work_in_order(Device::from_native_stream("sycl", queue));

  const auto x = device().upload(std::vector{1, 2});
  const Kernel scale = device().build(source, "scale", native);
  for (const int by : {3, 5}) scale.launch({.groups = {2, 1, 1}}, std::array<Argument, 2>{by, x});
  EXPECT_EQ(x.download(), (std::vector{15, 30}));
}

class OfflineCompilers : public testing::TestWithParam<std::string> {};
INSTANTIATE_TEST_SUITE_P(Targets, OfflineCompilers,
                         testing::Values("cuda:sm_90", "hip:gfx90a", "opencl:pvc"),
                         backend_test_name);

TEST_P(OfflineCompilers, TakeTheDialect) {
  try {
    const Binary binary = compile(dialects(), in_precision("double"), GetParam());
    EXPECT_EQ(binary.kernels.size(), 7U);
    const KernelResources& used = binary.kernels.at("spaces");
    EXPECT_EQ(used.shared_bytes, 4 * sizeof(double));
    EXPECT_EQ(used.spill_bytes, 0U);
    // ocloc speaks of registers only when they spill.
    EXPECT_TRUE(used.registers > 0 || GetParam() == "opencl:pvc");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable || is_expected(GetParam())) throw;
    GTEST_SKIP() << error.what();
  }
  const std::string unknown = GetParam() + "99";
  EXPECT_THROW((void)compile(dialects(), in_precision("double"), unknown), Error);
}

std::string one_thread(const std::string& parameters, const std::string& body) {
  return "@kernel void k(" + parameters +
         ") {\n for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) {\n" + body + "\n}}";
}

void expect_refusal(std::string_view dialect, const std::string& text,
                    std::initializer_list<std::string_view> words) {
  EXPECT_TRUE(fails_with([&] { (void)translate({"k.okl", text}, {}, dialect); }, words)) << text;
}

TEST(Translation, WhatADialectCannotExpressIsALocatedError) {
  expect_refusal("opencl", one_thread("int* a", "int own = 0; int* p = a[0] ? a : &own; *p = 1;"),
                 {"k.okl:3", "device memory", "own variable"});
  expect_refusal(
      "opencl", "struct S { int* p; };" + one_thread("S given", "int own; S s = {&own}; *s.p = 1;"),
      {"k.okl:3", "device memory", "own variable"});
  expect_refusal("opencl", "int counter;\n" + one_thread("int* a", "a[0] = ++counter;"),
                 {"k.okl:1", "'counter' must be const"});
  expect_refusal("metal", one_thread("float* a", "double wide = a[0]; a[1] = wide;"),
                 {"k.okl:3", "'wide'", "double"});
  expect_refusal("omp-target", one_thread("int* a", "@atomic { a[0] = a[1]; a[1] = a[0] + 1; }"),
                 {"k.okl:3", "atomically"});
}

TEST(Translation, HelpersAreCopiedOnlyForEachMixOfSpaces) {
  std::string text = "int f0(const int* p) { return *p; }\n";
  for (int i = 1; i <= 40; ++i) {
    text += fmt::format("int f{0}(const int* p) {{ return f{1}(p) + f{1}(p); }}\n", i, i - 1);
  }
  text += one_thread("int* a", "int own = 1; a[0] = f40(a) + f40(&own);");
  EXPECT_LT(translate({"k.okl", text}, {}, "opencl").text.size(), 20'000U);
}

TEST(Translation, APlainNestIsOneCollapsedTargetRegion) {
  const std::string text =
      translate(Source::from_file("tests/runtime/kernels.okl"), {}, "omp-target").text;
  EXPECT_NE(text.find("collapse(6) is_device_ptr(out)"), std::string::npos) << text;
}

TEST(Translation, StagingThatIsSwitchedOffLeavesATargetRegionCollapsed) {
  const Source source("k.okl", R"(@kernel void k(const int* x, int* y) {
    for (int b = 0; b < 8; ++b; @outer) {
      @shared int copy[STAGES ? 64 : 1];
      if (STAGES) for (int t = 0; t < 64; ++t; @inner) copy[t] = x[t];
      for (int t = 0; t < 64; ++t; @inner) y[64 * b + t] = STAGES ? copy[63 - t] : x[63 - t];
    }
  })");
  for (const int stages : {0, 1}) {
    const std::string text = translate(source, {{{"STAGES", stages}}}, "omp-target").text;
    EXPECT_NE(text.find(stages == 0 ? "collapse(2)" : "collapse(1)"), std::string::npos) << text;
  }
}

TEST(Translation, MemoryThatCrossesABarrierIsNotRestricted) {
  const Source source("k.okl", R"(@kernel void k(@restrict const int* x, @restrict int* y) {
    for (int b = 0; b < 8; ++b; @outer) {
      @shared int tile[64];
      for (int t = 0; t < 64; ++t; @inner) BETWEEN[t] = x[t];
      for (int t = 0; t < 64; ++t; @inner) y[128 * b + 64 + t] = BETWEEN[63 - t];
    }
  })");
  for (const char* mode : {"cuda", "hip", "opencl", "sycl"}) {
    const auto restricted = [&](const char* between) {
      const std::string text = translate(source, {{{"BETWEEN", between}}}, mode).text;
      std::string names;
      for (const char name : {'x', 'y'}) {
        if (text.find(fmt::format("restrict {}", name)) != std::string::npos ||
            text.find(fmt::format("restrict__ {}", name)) != std::string::npos) {
          names += name;
        }
      }
      return names;
    };
    EXPECT_EQ(restricted("tile"), "xy") << mode;
    EXPECT_EQ(restricted("(y + 128 * b)"), "x") << mode;
  }
}

// This finds faults of C++ and of address spaces. It is not Apple's compiler.
TEST(Translation, MetalIsWellFormedCxx) {
  const std::string clang = find_program("clang++");
  if (clang.empty()) GTEST_SKIP() << "clang++ is not installed";
  const ScratchFolder scratch;
  const std::string text = translate(dialects(), in_precision("float"), "metal").text;
  const ProcessResult result =
      run_process({clang, "-x", "c++", "-std=c++14", "-fsyntax-only", "-w",
                   "-Itests/backends/metal", scratch.write("k.metal", text)});
  EXPECT_TRUE(result.succeeded) << result.output;
}

}  // namespace
}  // namespace kiln::test
