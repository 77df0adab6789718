// What every back end must do with memory, launches, streams and graphs.
#include <algorithm>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <random>
#include <thread>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "kiln/memory_pool.hpp"

namespace kiln::test {
namespace {

class Conformance : public DeviceTest {
 protected:
  [[nodiscard]] Kernel kernel(const std::string& name) const {
    return device().build("tests/runtime/kernels.okl", name);
  }

  template <class T>
  [[nodiscard]] Buffer<T> zeros(std::size_t count) const {
    Buffer<T> buffer = device().allocate<T>(count);
    buffer.zero();
    return buffer;
  }
};
KILN_ON_EVERY_BACKEND(Conformance);

template <class T>
std::vector<T> counting(std::size_t count, T first = 0) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), first);
  return values;
}

TEST_P(Conformance, ADeviceReopensByItsName) {
  const Device again(device().name());
  EXPECT_EQ(again, device());
  EXPECT_EQ(again.backend(), GetParam());
  const auto y = again.upload(std::vector{40});
  kernel("add")(2, y);
  EXPECT_EQ(y.download()[0], 42);
  EXPECT_EQ(probe_backend(GetParam()).devices.at(0).description, device().info().description);
  EXPECT_TRUE(fails_with([&] { Device(GetParam() + ":99"); }, {":99", "not available"}));
}

TEST_P(Conformance, EverythingWorksOnZeroEntries) {
  const auto none = device().upload(std::vector<double>());
  EXPECT_EQ(none.device(), device());
  none.slice(0, 0).zero();
  none.copy_from(Buffer<double>());
  EXPECT_TRUE(none.download().empty());
  kernel("axpy")(0, 2.0, none, none);
  for (const Memory& empty : {Memory(), Memory(none), Memory(zeros<double>(4).slice(4, 0))}) {
    const auto answer = zeros<int>(1);
    kernel("is_null")(empty, answer);
    EXPECT_EQ(answer.download()[0], 1);
  }
  const MemoryPool pool(device());
  pool.resize(0);
  pool.resize(256);
  pool.shrink_to_fit();
  EXPECT_TRUE(pool.reserve<int>(0).empty());
  EXPECT_EQ(pool.size_bytes(), 0U);
  device().capture([] {}).replay();
}

TEST_P(Conformance, ASliceOutlivesItsParentAndItsDevice) {
  const auto slice = Device(device().name()).upload(counting<int>(10)).slice(2, 6).slice(1, 3);
  kernel("add")(10, slice.slice(1, 1));
  EXPECT_EQ(slice.download(), (std::vector{3, 14, 5}));
}

TEST_P(Conformance, AViewUnderAnotherTypeLeavesItsParent) {
  const auto doubles = zeros<double>(6);
  const Buffer<char> bytes(doubles);
  EXPECT_EQ(bytes.size(), 48U);
  EXPECT_EQ(doubles.size(), 6U);
  EXPECT_EQ(doubles.element_type(), ElementType::float64);
  EXPECT_TRUE(fails_with([&] { Buffer<double>(bytes.slice(0, 12)); }, {"12 bytes", "8-byte"}));
  EXPECT_TRUE(fails_with([&] { Buffer<double>(bytes.slice(1, 8)); }, {"not aligned"}));
}

TEST_P(Conformance, RangesThatDoNotFitAreRefused) {
  const auto x = zeros<int>(4);
  EXPECT_TRUE(fails_with([&] { (void)x.slice(3, 2); }, {"2 entries from 3", "buffer of 4"}));
  EXPECT_TRUE(fails_with([&] { (void)x.slice(2, SIZE_MAX); }, {"does not fit"}));
  EXPECT_TRUE(fails_with([&] { x.write(counting<int>(5)); }, {"20 bytes", "16 bytes"}));
  EXPECT_TRUE(fails_with([&] { x.copy_from(zeros<int>(5)); }, {"20 bytes", "16 bytes"}));
  EXPECT_TRUE(fails_with([&] { Memory().copy_from(x); }, {"0 bytes"}));
}

TEST_P(Conformance, TooMuchMemoryIsAnErrorAndTheDeviceLives) {
  for (const std::size_t count : {device().info().memory_bytes, SIZE_MAX / 8 + 2, SIZE_MAX}) {
    EXPECT_TRUE(fails_with([&] { (void)device().allocate<double>(count); }, {"out of memory"}));
  }
  EXPECT_EQ(device().allocated_bytes(), 0U);
  EXPECT_EQ(zeros<int>(100).download(), std::vector<int>(100));
  EXPECT_EQ(device().peak_allocated_bytes(), 400U);
}

TEST_P(Conformance, RandomCopiesMatchAHostArray) {
  constexpr std::size_t size = 5'000'003;
  std::mt19937 random(1);
  std::vector<char> model(size);
  for (std::size_t i = 0; i < size; ++i) model[i] = static_cast<char>(i % 251);
  const auto buffer = device().upload(model);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(buffer.address()) % 64, 0U);
  const auto elsewhere = Device("serial").allocate<char>(size);
  for (int step = 0; step < 30; ++step) {
    const std::size_t count = (size - 1 - random() % 1000) >> (step < 6 ? 0 : random() % 20);
    const std::size_t from = random() % (size - count);
    const std::size_t to = random() % (size - count);
    if (step % 5 == 4 && step > 6) {
      buffer.slice(to, count).zero();
      std::fill_n(&model[to], count, 0);
      continue;
    }
    if (step % 3 == 0) {
      elsewhere.copy_from(buffer.slice(from, count));
      buffer.slice(to, count).copy_from(elsewhere.slice(0, count));
    } else {
      buffer.slice(to, count).copy_from(buffer.slice(from, count));
    }
    std::memmove(&model[to], &model[from], count);
  }
  EXPECT_TRUE(buffer.download() == model);
}

TEST_P(Conformance, TheHostReachesPinnedAndSharedMemory) {
  for (const MemoryKind kind : {MemoryKind::pinned, MemoryKind::shared}) {
    Buffer<int> y;
    try {
      y = device().allocate<int>(2, kind);
    } catch (const Error& error) {
      ASSERT_EQ(error.kind(), ErrorKind::unavailable) << error.what();
      GTEST_SKIP() << error.what();
    }
    ASSERT_TRUE(y.is_host_accessible());
    y.data()[0] = 5;
    const auto copy = device().allocate<int>(1);
    copy.write_async({y.data(), 1});
    kernel("add")(1, copy);
    copy.read_async({y.data() + 1, 1});
    if (kind == MemoryKind::shared) kernel("add")(2, y);
    device().finish();
    EXPECT_EQ(y.data()[0], kind == MemoryKind::shared ? 7 : 5);
    EXPECT_EQ(y.data()[1], 6);
  }
}

TEST_P(Conformance, WrappedMemoryIsBorrowed) {
  const auto owner = device().upload(counting<int>(4));
  kernel("add")(10, device().wrap(owner.data() + 1, 2));
  kernel("add")(20, Argument::from_address(owner.data() + 3));
  EXPECT_EQ(owner.download(), (std::vector{0, 11, 2, 23}));
  EXPECT_TRUE(fails_with([&] { (void)device().wrap(owner.data(), -1); }, {"negative"}));
}

TEST_P(Conformance, APoolWithHolesKeepsItsPiecesApart) {
  const MemoryPool pool(device());
  std::vector<Buffer<int>> pieces;
  for (int i = 0; i < 3; ++i) {
    pieces.push_back(pool.reserve<int>(128));
    pieces.back().write(counting(128, 1000 * i));
  }
  const Graph graph = device().capture([&] { kernel("add")(7, pieces[2].slice(1, 1)); });
  pieces[1] = {};
  EXPECT_EQ(pool.reserved_bytes(), 1024U);
  EXPECT_EQ(pool.reserve<int>(100).address(), pieces[0].data() + 128);
  pieces[1] = pool.reserve<int>(256);
  pieces[1].zero();
  EXPECT_EQ(pool.size_bytes(), 2048U);
  graph.replay();
  std::vector<int> last = counting(128, 2000);
  last[1] += 7;
  EXPECT_EQ(pieces[0].download(), counting(128, 0));
  EXPECT_EQ(pieces[2].download(), last);
  EXPECT_TRUE(fails_with([&] { pool.resize(2000); }, {"2000", "2048 are reserved"}));
}

TEST_P(Conformance, RandomUseOfAPoolLosesNothing) {
  std::mt19937 random(2);
  const MemoryPool pool(device());
  std::map<int, Buffer<int>> live;
  for (int step = 0; step < 200; ++step) {
    const int slot = static_cast<int>(random() % 12);
    live[slot] = pool.reserve<int>(1 + random() % 300);
    live[slot].write(counting(live[slot].size(), 1000 * slot));
    if (step % 37 == 0) pool.shrink_to_fit();
    if (step % 53 == 0) pool.set_alignment(16 << random() % 6);
    live.erase(static_cast<int>(random() % 24));
    ASSERT_EQ(pool.reservation_count(), live.size());
  }
  for (const auto& [slot, piece] : live) {
    EXPECT_EQ(piece.download(), counting(piece.size(), 1000 * slot));
  }
}

TEST_P(Conformance, AxpyIsExactAcrossGroupBoundaries) {
  const Kernel axpy = kernel("axpy");
  for (const int n : {1, 63, 64, 65, 100'001}) {
    const auto y = device().upload(std::vector(n + 1, 1.0));
    axpy(n, 2, device().upload(counting<double>(n)), y);
    std::vector<double> expected(n + 1, 1.0);
    for (int i = 0; i < n; ++i) expected[i] += 2 * i;
    EXPECT_TRUE(y.download() == expected) << "n = " << n;
  }
}

TEST_P(Conformance, GroupsShareMemoryAndSpanThreeAxes) {
  const auto x = device().upload(counting<int>(128 * 9));
  kernel("reverse_blocks")(9, x);
  const std::vector<int> reversed = x.download();
  for (int i = 0; i < 128 * 9; ++i) ASSERT_EQ(reversed[i], i ^ 127);
  const auto numbered = zeros<int>(2520);
  kernel("number_axes")(numbered);
  EXPECT_EQ(numbered.download(), counting<int>(2520));
}

TEST_P(Conformance, AtomicsLoseNoUpdate) {
  const auto sum = zeros<double>(1);
  const auto single = zeros<float>(1);
  kernel("accumulate")(10'000, sum, single);
  EXPECT_EQ(sum.download()[0], 49'995'000.0);
  EXPECT_EQ(single.download()[0], -5000.0F);
}

TEST_P(Conformance, EmptyLoopsRunNothingAndLargeGroupsRunOrAreRefused) {
  const Kernel count_iterations = kernel("count_iterations");
  const auto count = zeros<int>(1);
  count_iterations(0, 4, count);
  count_iterations(4, 0, count);
  count_iterations(-2, 4, count);
  count_iterations(3, 5, count);
  EXPECT_EQ(count.download()[0], 15);
  constexpr int size = 100'000;
  if (device().info().max_group_size < size) {
    EXPECT_TRUE(fails_with([&] { count_iterations(1, size, count); }, {"100000", "group"}));
  } else {
    count_iterations(1, size, count);
    EXPECT_EQ(count.download()[0], 15 + size);
  }
}

TEST_P(Conformance, ValuesAreConvertedAsInC) {
  struct Table {
    char tag;
    double weights[20];
    int count;
  } table{3, {}, 400};
  table.weights[19] = 0.5;
  const auto out = zeros<double>(7);
  kernel("values")(65, -2.9, -1, std::size_t{1} << 40, 0.1, table, true, out);
  EXPECT_EQ(out.download(), (std::vector<double>{65, -2, 4294967295.0, 0x1p40, 0.1F, 403.5, 1}));
}

TEST_P(Conformance, WrongArgumentsNameTheKernelAndParameter) {
  const Kernel axpy = kernel("axpy");
  const auto x = zeros<double>(4);
  const auto singles = zeros<float>(4);
  EXPECT_TRUE(fails_with([&] { axpy(4, x, x); }, {"'axpy' takes 4", "got 3", "kernels.okl:3"}));
  EXPECT_TRUE(fails_with([&] { axpy(4, 1, singles, x); }, {"'axpy'", "'x'", "buffer of float"}));
  EXPECT_TRUE(fails_with([&] { axpy(4, x, x, x); }, {"'a'", "got a buffer"}));
  EXPECT_TRUE(fails_with([&] { axpy(4, 1, x, 0); }, {"'y'", "got a value"}));
  EXPECT_TRUE(fails_with([&] { axpy(3'000'000'000, 1, x, x); }, {"'n'", "out of its range"}));
  EXPECT_TRUE(fails_with([&] { axpy(1e300, 1, x, x); }, {"'n'", "out of its range"}));
  EXPECT_TRUE(fails_with([&] { axpy(4, std::array<int, 3>{}, x, x); }, {"'a'", "12 bytes"}));
  const Memory odd = x.slice_bytes(1, 8);
  EXPECT_TRUE(fails_with([&] { axpy(1, 1, odd, x); }, {"'x'", "not aligned"}));
  EXPECT_TRUE(fails_with([&] { (void)kernel("axpby"); }, {"no @kernel 'axpby'", "axpy, add"}));
  EXPECT_TRUE(fails_with([] { Kernel()(); }, {"empty"}));
  if (device().info().has_separate_memory) {
    const auto foreign = Device("serial").allocate<double>(4);
    EXPECT_TRUE(fails_with([&] { axpy(4, 1, foreign, x); }, {"'x'", "on serial"}));
  }
}

TEST_P(Conformance, OneKernelRunsFromManyThreads) {
  const Kernel add = kernel("add");
  std::vector<int> results(8);
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int id = 0; id < 8; ++id) {
    threads.emplace_back([&, id] {
      const auto y = zeros<int>(1);
      for (int i = 0; i < 1000; ++i) add(id, y);
      results[id] = y.download()[0];
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (int id = 0; id < 8; ++id) EXPECT_EQ(results[id], 1000 * id);
}

TEST_P(Conformance, AStreamWaitsForAnothersEvent) {
  constexpr int n = 1 << 18;
  const Kernel axpy = kernel("axpy");
  const auto ones = device().upload(std::vector(n, 1.0));
  const auto x = zeros<double>(n);
  const auto y = zeros<double>(n);
  const Event start = device().record();
  for (int i = 0; i < 20; ++i) axpy(n, 1, ones, x);
  const Event filled = device().record();

  const Stream second = device().create_stream();
  EXPECT_NE(second, device().stream());
  device().set_stream(second);
  second.wait_for(filled);
  axpy(n, 2, x, y);
  const Event end = second.record();
  device().finish_all();
  EXPECT_TRUE(y.download() == std::vector(n, 40.0));
  EXPECT_GT(seconds_between(start, filled), 0.0);
  EXPECT_GE(seconds_between(start, end), seconds_between(start, filled));
}

TEST_P(Conformance, AWrappedStreamIsTheSameQueue) {
  const Stream owner = device().create_stream();
  if (owner.native_handle() == nullptr) GTEST_SKIP() << "this back end has no native streams";
  const Stream first = device().stream();
  device().set_stream(device().wrap_stream(owner.native_handle()));
  const auto y = zeros<int>(1);
  kernel("add")(1, y);
  device().set_stream(owner);  // Drops the wrapper, which must leave the queue alive.
  kernel("add")(2, y);
  EXPECT_EQ(y.download()[0], 3);
  device().set_stream(first);
}

TEST_P(Conformance, AGraphReplaysWhatItRecorded) {
  const auto y = zeros<int>(2);
  const Graph inner = device().capture([&] { kernel("add")(1, y); });
  Graph graph;
  {
    const auto scratch = device().allocate<int>(1);
    graph = device().capture([&] {
      scratch.zero();
      kernel("add")(5, scratch);
      kernel("count_iterations")(0, 1, scratch);
      y.slice(1, 1).copy_from(scratch);
      inner.replay();
    });
  }
  EXPECT_EQ(y.download(), (std::vector{0, 0}));
  for (int i = 0; i < 3; ++i) graph.replay();
  EXPECT_EQ(y.download(), (std::vector{3, 5}));

  EXPECT_TRUE(
      fails_with([&] { (void)device().capture([&] { (void)y.download(); }); }, {"capture"}));
  EXPECT_TRUE(fails_with([&] { (void)device().capture([&] { kernel("add")(y); }); }, {"takes 2"}));
  const auto elsewhere = Device(device().name() == "cpu" ? "serial" : "cpu").allocate<int>(2);
  EXPECT_TRUE(
      fails_with([&] { (void)device().capture([&] { elsewhere.copy_from(y); }); }, {"capture"}));
  EXPECT_TRUE(
      fails_with([&] { (void)device().capture([&] { y.copy_from(elsewhere); }); }, {"capture"}));
  inner.replay();
  EXPECT_EQ(y.download()[0], 4);
}

TEST_P(Conformance, SharedMemoryReachesTheDevicesLimit) {
  const Source source("large.okl", R"(
    @kernel void mirror(double* out) {
      for (int g = 0; g < 4; ++g; @outer) {
        @shared double s[COUNT];
        for (int t = 0; t < 64; ++t; @inner)
          for (int i = t; i < COUNT; i += 64) s[i] = i + g;
        for (int t = 0; t < 64; ++t; @inner) out[64 * g + t] = s[(COUNT - 1 - t * t) % COUNT];
      }
    })");
  // On a CPU this is more than any thread's stack.
  const std::size_t count =
      std::min<std::size_t>(device().info().shared_memory_bytes, 20 << 20) / 8;
  const Kernel mirror = device().build(source, "mirror", {.defines = {{"COUNT", count}}});
  const auto out = zeros<double>(256);
  mirror(out);
  const std::vector<double> values = out.download();
  for (std::size_t i = 0; i < 256; ++i) {
    const std::size_t group = i / 64;
    ASSERT_EQ(values[i], count - 1 - (i % 64) * (i % 64) + group);
  }
  if (device().info().is_gpu) {
    EXPECT_TRUE(fails_with(
        [&] {
          (void)device().build(source, "mirror", {.defines = {{"COUNT", count + 64}}});
        },
        {"large.okl", "shared"}));
  }
}

TEST_P(Conformance, PartsOfADeviceRunKernels) {
  if (!Device::try_open(device().name() + "@0/2")) GTEST_SKIP() << "the device cannot be split";
  for (const Device& part : device().partition(2)) {
    EXPECT_EQ(part.info().compute_units, device().info().compute_units / 2);
    EXPECT_EQ(Device(part.name()), part);
    const auto y = part.upload(std::vector{1});
    part.build("tests/runtime/kernels.okl", "add")(2, y);
    const auto copy = device().allocate<int>(1);
    copy.copy_from(y);
    EXPECT_EQ(copy.download()[0], 3);
  }
}

TEST_P(Conformance, ANativeKernelTakesItsSizeFromTheCaller) {
  const std::string host = R"(
    extern "C" void fill(const int& n, int* out) { for (int i = 0; i < n; ++i) out[i] = SCALE(i); })";
  const std::string gpu = R"(
    extern "C" __global__ void fill(int n, int* out) {
      const int i = (blockIdx.y * gridDim.x + blockIdx.x) * blockDim.x + threadIdx.x;
      if (i < n) out[i] = SCALE(i);
    })";
  const std::string opencl = R"(
    __kernel void fill(int n, __global int* out) {
      const int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
      if (i < n) out[i] = SCALE(i);
    })";
  const std::string sycl = R"(
    extern "C" void fill(sycl::queue* queue, sycl::nd_range<3>* range, const int& n, int* out) {
      queue->parallel_for(*range, [=](sycl::nd_item<3> item) {
        const int i = item.get_global_id(1) * item.get_global_range(2) + item.get_global_id(2);
        if (i < n) out[i] = SCALE(i);
      });
    })";
  const std::string offload = R"(
    extern "C" void fill(const int& number, const int& count, int* out) {
      const int n = count;
      #pragma omp target teams distribute parallel for device(number) is_device_ptr(out)
      for (int i = 0; i < n; ++i) out[i] = SCALE(i);
    })";
  const std::map<std::string, std::string> sources{
      {"serial", host},   {"cpu", host},  {"cuda", gpu},          {"hip", gpu},
      {"opencl", opencl}, {"sycl", sycl}, {"omp-target", offload}};
  const Source source("fill.cpp",
                      "#include \"factor.h\"\n" + sources.at(std::string(device().backend())));
  const BuildOptions options{.defines = {{"SCALE(i)", "(FACTOR * (i))"}},
                             .headers = {{"factor.h", "#define FACTOR 3"}},
                             .language = Language::native};
  const auto out = zeros<int>(48);
  const Kernel fill = device().build(source, "fill", options);
  fill.launch({.groups = {0, 1, 1}}, std::array<Argument, 2>{48, out});
  fill.launch({.groups = {3, 2, 1}, .group_size = {8, 1, 1}}, std::array<Argument, 2>{47, out});
  const std::vector<int> values = out.download();
  for (int i = 0; i < 48; ++i) EXPECT_EQ(values[i], i < 47 ? 3 * i : 0);
  EXPECT_TRUE(fails_with([&] { (void)device().build(source, "malloc", options); }, {"'malloc'"}));
}

}  // namespace
}  // namespace kiln::test
