// Kiln shares a thread, and so its current GPU, with the vendor's other libraries.
#include <thread>

#include "common/errors.hpp"
#include "gpus/stand_in_test.hpp"
#include "kiln/gemm.hpp"
#include "kiln/interop.hpp"

namespace kiln::test {
namespace {

class CurrentGpu : public StandInTest, public testing::WithParamInterface<std::string> {
 protected:
  static stand_in::Machine& machine() {
    return GetParam() == "cuda" ? *kiln_stand_in() : hip_machine();
  }
  static Device open(const std::string& index) { return Device(GetParam() + ":" + index); }

  void SetUp() override { machine().misplaced_calls = 0; }
  void TearDown() override { EXPECT_EQ(machine().misplaced_calls, 0); }

  /// Makes each kind of call on GPU `gpu`, and drops each kind of object.
  static void expect_current_is_kept(int gpu) {
    const int callers = machine().current();
    const auto kept = [&](const char* step) { EXPECT_EQ(machine().current(), callers) << step; };
    std::optional<Device> device = open(std::to_string(gpu));
    kept("open");
    Buffer<double> x = device->upload(std::vector{1.0, 2.0});
    Buffer<double> pinned = device->allocate<double>(2, MemoryKind::pinned);
    Buffer<double> shared = device->allocate<double>(2, MemoryKind::shared);
    kept("allocate");
    pinned.copy_from(x);
    shared.zero();
    EXPECT_EQ(pinned.download(), (std::vector{1.0, 2.0}));
    kept("copy");
    Kernel fill = build_fill(*device);
    kept("build");
    fill(1, x);
    EXPECT_EQ(machine().launches.back().gpu, gpu);
    kept("launch");
    Stream stream = device->create_stream();
    Event event = device->record();
    stream.wait_for(event);
    EXPECT_GT(seconds_between(event, stream.record()), 0);
    device->finish_all();
    kept("streams");
    Graph graph = device->capture([&] { fill(1, x); });
    graph.replay();
    EXPECT_TRUE(machine().launches.back().is_from_graph);
    kept("graphs");
    if (GetParam() == "cuda") {
      const int before = machine().products;
      const BatchedGemm gemm(*device, {.m = 1, .n = 1, .k = 1}, GemmProvider::vendor);
      gemm(1, 1, {x}, {x}, 0, {shared});
      EXPECT_EQ(machine().products, before + 1);
      kept("multiply");
    }
    kept("drop cuBLAS");
    graph = {};
    kept("drop a graph");
    event = {};
    stream = {};
    kept("drop a stream");
    x = pinned = shared = {};
    kept("drop memory");
    fill = {};
    device.reset();
    kept("drop a kernel");
  }
};
INSTANTIATE_TEST_SUITE_P(Vendors, CurrentGpu, testing::Values("cuda", "hip"),
                         [](const auto& instance) { return instance.param; });

TEST_P(CurrentGpu, IsKeptByEveryCallAndDestructor) {
  for (int callers = 0; callers < stand_in::gpu_count; ++callers) {
    machine().set_current(callers);
    for (int gpu = 0; gpu < stand_in::gpu_count; ++gpu) expect_current_is_kept(gpu);
  }
}

TEST_P(CurrentGpu, IsKeptOnAThreadThatHasChosenNone) {
  std::jthread([] { expect_current_is_kept(3); }).join();
}

TEST_P(CurrentGpu, IsKeptByACallThatFails) {
  machine().set_current(2);
  const Device device = open("1");
  const auto x = device.allocate<double>(1);
  EXPECT_THROW(build_fill(device)(1), Error);
  EXPECT_THROW((void)device.capture([&] { (void)x.download(); }), Error);
  EXPECT_EQ(machine().current(), 2);
}

TEST_P(CurrentGpu, IsNotSetByALaunchOnItself) {
  const auto changes_in_launches = [](int gpu) {
    const Device device = open(std::to_string(gpu));
    const Kernel fill = build_fill(device);
    const auto x = device.allocate<double>(1);
    const int before = machine().context_changes;
    for (int i = 0; i < 10; ++i) fill(1, x);
    return machine().context_changes - before;
  };
  machine().set_current(2);
  EXPECT_EQ(changes_in_launches(2), 0);
  EXPECT_EQ(changes_in_launches(1), 20);
  std::jthread([&] { EXPECT_EQ(changes_in_launches(0), 0); }).join();
}

TEST_P(CurrentGpu, CanBeOpenedByName) {
  machine().set_current(3);
  EXPECT_EQ(open("current").name(), GetParam() + ":3");
  std::jthread([] { EXPECT_EQ(open("current").name(), GetParam() + ":0"); }).join();
  EXPECT_TRUE(fails_with([] { Device("cpu:current"); }, {"cpu has no current device"}));
}

TEST_P(CurrentGpu, CanBeLentToOtherLibraries) {
  machine().set_current(3);
  {
    const auto current = make_current(open("1"));
    EXPECT_EQ(machine().current(), 1);
  }
  EXPECT_EQ(machine().current(), 3);
}

using Contexts = StandInTest;

TEST_F(Contexts, AreMadeOnlyOnTheGpusThatAreOpened) {
  in_new_process([] {
    const BackendStatus status = probe_backend("cuda");
    EXPECT_EQ(status.devices.size(), 4U);
    EXPECT_EQ(status.compiler, stand_in_path("cuda/lib/libnvrtc.so.13"));
    EXPECT_EQ(kiln_stand_in()->contexts, std::set<int>{});
    const Device device("cuda:2");
    build_fill(device)(1, device.allocate<double>(1));
    EXPECT_EQ(kiln_stand_in()->contexts, std::set{2});
  });
}

}  // namespace
}  // namespace kiln::test
