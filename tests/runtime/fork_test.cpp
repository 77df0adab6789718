#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <functional>
#include <thread>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

/// Whether `work` returns true in a child, which is ended if it hangs.
bool holds_in_child(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(120);
    try {
      _exit(work() ? 0 : 1);
    } catch (const Error&) {
      _exit(2);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

/// A kernel, and vectors long enough for threads to share their copies.
struct Work {
  explicit Work(const Device& on, int entries = 1 << 15) : device(on), n(entries) {}

  [[nodiscard]] bool is_right() const {
    y.zero();
    axpy(n, 3, x, y);
    return y.download() == std::vector(n, 6.0);
  }

  Device device;
  int n;
  Kernel axpy = device.build("tests/runtime/kernels.okl", "axpy");
  Buffer<double> x = device.upload(std::vector(n, 2.0));
  Buffer<double> y = device.allocate<double>(n);
  Stream stream = device.create_stream();
  Event event = device.record();
  Graph graph = device.capture([this] { axpy(n, 1, x, y); });
};

class Fork : public DeviceTest {
 protected:
  void SetUp() override {
#ifdef __SANITIZE_THREAD__
    GTEST_SKIP() << "ThreadSanitizer lets no child of a threaded process start threads";
#endif
    DeviceTest::SetUp();
  }

  [[nodiscard]] bool is_on_host() const {
    return !device().info().has_separate_memory || device().backend() == "check";
  }

 private:
  ScopedVariable threads_{"OMP_NUM_THREADS", "2"};
};
KILN_ON_EVERY_BACKEND(Fork);

TEST_P(Fork, AChildComputesOnTheHostAndIsRefusedADriver) {
  std::optional<Work> work(device());
  ASSERT_TRUE(work->is_right());
  const auto computes = [&] { return work->is_right() && Work(Device(GetParam())).is_right(); };
  const auto is_refused = [&] {
    const std::vector<std::function<void()>> calls{
        [&] { (void)work->is_right(); },
        [&] { work->axpy(1, 1, work->x, work->y); },
        [&] { work->event.wait(); },
        [&] { work->graph.replay(); },
        [&] { (void)device().allocate<int>(1); },
        [&] { (void)device().create_stream(); },
        [&] { (void)device().build("tests/runtime/kernels.okl", "add"); },
        [&] { (void)Device(GetParam()); }};
    const bool all_fail = std::ranges::all_of(calls, [](const auto& call) -> bool {
      return fails_with(call, {"fork()", "spawn"});
    });
    work.reset();
    return all_fail && Work(Device("cpu")).is_right();
  };
  if (is_on_host()) {
    EXPECT_TRUE(holds_in_child([&] { return computes() && holds_in_child(computes); }));
  } else {
    EXPECT_TRUE(holds_in_child(is_refused));
  }
  EXPECT_TRUE(work->is_right());
}

TEST(Forks, MayComeWhileAnotherThreadUsesTheDevice) {
  const Device device("serial");
  const Work mine(device, 1);
  std::atomic<bool> is_done = false;
  const std::jthread other([&] {
    while (!is_done) device.finish();
  });
  for (int i = 0; i < 15; ++i) EXPECT_TRUE(holds_in_child([&] { return mine.is_right(); }));
  is_done = true;
}

}  // namespace
}  // namespace kiln::test
