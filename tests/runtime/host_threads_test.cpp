// Many host threads on one device. The `sanitize-threads` preset turns these into a search for
// races.
#include <fmt/core.h>

#include <functional>
#include <thread>

#include "common/devices.hpp"
#include "kiln/memory_pool.hpp"
#include "kiln/tuner.hpp"

namespace kiln::test {
namespace {

constexpr int thread_count = 6;
constexpr int repeats = 40;

class HostThreads : public DeviceTest {
 protected:
  static Kernel build_add(const Device& device) {
    return device.build("tests/runtime/kernels.okl", "add");
  }

  static void on_each_thread(const std::function<void(int)>& work) {
    std::vector<std::jthread> threads;
    threads.reserve(thread_count);
    for (int id = 0; id < thread_count; ++id) {
      threads.emplace_back([&, id] { EXPECT_NO_THROW(work(id)) << "thread " << id; });
    }
  }
};
KILN_ON_EVERY_BACKEND(HostThreads);

TEST_P(HostThreads, OpenBuildAndLaunchOnStreamsOfTheirOwn) {
  on_each_thread([](int id) {
    const Device own(GetParam());
    own.set_stream(own.create_stream());
    const auto y = own.upload(std::vector{0});
    const Event start = own.record();
    for (int i = 0; i < 4; ++i) build_add(own)(id, y);
    EXPECT_GE(seconds_between(start, own.record()), 0.0);
    own.finish_all();
    EXPECT_EQ(y.download()[0], 4 * id);
  });
}

TEST_P(HostThreads, LoadNewKernelsWhileOthersLaunch) {
  const Source source("increment.okl", R"(
    @kernel void increment(int* y) {
      for (int g = 0; g < 1; ++g; @outer)
        for (int t = 0; t < 1; ++t; @inner) y[0] += 1;
    })");
  on_each_thread([&](int id) {
    const auto y = device().upload(std::vector{0});
    // Other options make another program, which is loaded anew from the same compiled code.
    for (int i = 0; i < repeats; ++i) {
      device().build(source, "increment", {.defines = {{"UNUSED", id * repeats + i}}})(y);
    }
    EXPECT_EQ(y.download()[0], repeats);
  });
}

TEST_P(HostThreads, AllocateCopyAndFree) {
  const std::size_t before = device().allocated_bytes();
  on_each_thread([&](int id) {
    for (int i = 1; i <= repeats; ++i) {
      const std::vector values(i, id);
      const auto copy = device().allocate<int>(i);
      copy.copy_from(device().upload(values));
      EXPECT_EQ(copy.download(), values);
    }
  });
  EXPECT_EQ(device().allocated_bytes(), before);
}

TEST_P(HostThreads, ShareAPoolThatIsLargeEnough) {
  const Kernel add = build_add(device());
  const MemoryPool pool(device());
  pool.resize(thread_count * pool.alignment());
  on_each_thread([&](int id) {
    for (int i = 0; i < repeats; ++i) {
      const auto piece = pool.reserve<int>(1);
      piece.zero();
      add(id + i, piece);
      EXPECT_EQ(piece.download()[0], id + i);
    }
  });
  EXPECT_EQ(pool.reservation_count(), 0U);
}

TEST_P(HostThreads, ACaptureRecordsItsOwnThreadAlone) {
  const Kernel add = build_add(device());
  on_each_thread([&](int id) {
    const auto y = device().upload(std::vector{0});
    for (int i = 0; i < repeats; ++i) {
      const Graph graph = device().capture([&] { add(id, y); });
      add(100, y);
      graph.replay();
      graph.replay();
    }
    EXPECT_EQ(y.download()[0], repeats * (100 + 2 * id));
  });
}

TEST_P(HostThreads, TuneWithoutLosingAWinner) {
  const Tuner tuner(device());
  const auto key = [](int id) { return fmt::format("host thread {}", id); };
  const std::vector<std::string> settings{"slow", "fast"};
  on_each_thread([&](int id) {
    tuner.search(key(id), settings, [](const std::string& s) { return s == "fast" ? 1.0 : 2.0; });
  });
  for (int id = 0; id < thread_count; ++id) {
    EXPECT_EQ(tuner.recall(key(id)), "fast");
    tuner.forget(key(id));
  }
}

}  // namespace
}  // namespace kiln::test
