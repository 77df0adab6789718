// The check device finds a planted fault of each kind, and passes the same kernel once it is
// mended.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "common/errors.hpp"
#include "kiln/device.hpp"

namespace kiln::test {
namespace {

using Words = std::initializer_list<std::string_view>;

std::vector<double> counting(std::size_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

class Check : public testing::Test {
 protected:
  /// A kernel with two groups `b`, whose body starts on line 3.
  [[nodiscard]] Kernel build(const std::string& group, const BuildOptions& options = {}) const {
    return device.build(Source{"planted.okl",
                               "@kernel void k(const int n, const double* x, double* y) {\n"
                               "  for (int b = 0; b < 2; ++b; @outer) {\n" +
                                   group + "\n  }\n}\n"},
                        "k", options);
  }

  /// `statement` as the body of an inner loop of four threads `t`, on a line of its own.
  static std::string threads(const std::string& statement) {
    return "for (int t = 0; t < 4; ++t; @inner) { " + statement + " }\n";
  }

  std::vector<double> run(const std::string& group, const BuildOptions& options = {}) {
    y.zero();
    build(group, options)(4, x, y);
    return y.download();
  }

  testing::AssertionResult finds(const std::string& group, Words words,
                                 const BuildOptions& options = {}) {
    const Kernel kernel = build(group, options);
    y.zero();
    return fails_with([&] { kernel(4, x, y); }, words);
  }

  Device device{"check"};
  Buffer<double> x = device.upload(counting(8));
  Buffer<double> y = device.allocate<double>(8);
  const BuildOptions no_barriers{.implicit_barriers = false};
};

TEST_F(Check, FindsAnAccessOutsideABuffer) {
  EXPECT_TRUE(
      finds(threads("y[4 * b + t] = x[4 * b + t + 1];"),
            {"planted.okl:3:", "read of x[8]", "'x', which has 8 entries", "b = 1, t = 3"}));
  EXPECT_TRUE(finds(threads("y[4 * b + t - 1] = 1;"), {"write to y[-1]", "b = 0, t = 0"}));
  EXPECT_TRUE(finds(threads("double* p = y + (1L << 37); p[t] = 1;"), {"out of bounds"}));
  // An index that happens to land in another buffer is still outside its own.
  EXPECT_TRUE(finds(threads("y[4 * b + t] = y[x - y];"), {"out of bounds", "'y'"}));
  // The process and the device live on.
  EXPECT_EQ(run(threads("y[4 * b + t] = x[4 * b + t];")), counting(8));
}

TEST_F(Check, HoldsAKernelToItsSlice) {
  const Kernel copy = build(threads("y[4 * b + t] = x[4 * b + t];"));
  EXPECT_TRUE(fails_with([&] { copy(4, x, y.slice(0, 7)); }, {"y[7]", "has 7 entries"}));
  EXPECT_TRUE(fails_with([&] { copy(4, nullptr, y); }, {"x[0]", "it is null"}));
}

TEST_F(Check, FindsAnAccessOutsideAnArray) {
  EXPECT_TRUE(finds("@shared double s[3];\n" + threads("s[t] = 1;"),
                    {"planted.okl:4:", "s[3] is outside 's', which has 3 entries"}));
  EXPECT_TRUE(
      finds("@shared double s[2][3];\n" + threads("s[0][t] = 1;"), {"s[0][3] is outside 's[0]'"}));
  EXPECT_TRUE(finds("@exclusive double e[2];\n" + threads("e[t] = 1;"), {"e[2] is outside"}));
  EXPECT_TRUE(finds(threads("double a[3]; double* p = a; p[t] = 1;"), {"a[3]", "has 3 entries"}));
}

TEST_F(Check, FindsAReadOfWhatNothingWrote) {
  EXPECT_TRUE(finds(
      "@shared double s[4];\n" + threads("if (t < 3) s[t] = 1;") + threads("y[4 * b + t] = s[t];"),
      {"planted.okl:5:", "uninitialised read of s[3]", "@shared"}));
  // One group's values are not the next one's.
  EXPECT_TRUE(finds(
      "@shared double s[4];\n" + threads("if (b == 0) s[t] = 1;") + threads("y[4 * b + t] = s[t];"),
      {"s[0]", "b = 1"}));
  EXPECT_TRUE(
      finds("@exclusive double e;\n" + threads("if (t != 2) e = 1;") + threads("y[4 * b + t] = e;"),
            {"read of e", "@exclusive", "t = 2"}));
  EXPECT_TRUE(finds(threads("double sum; sum += x[t]; y[4 * b + t] = sum;"), {"read of sum"}));

  const Kernel copy = build(threads("y[4 * b + t] = x[4 * b + t];"));
  const Buffer<double> part = device.allocate<double>(8);
  part.write(counting(5));
  EXPECT_TRUE(fails_with([&] { copy(4, part, y); }, {"read of x[5]", "device memory"}));
  x.copy_from(part);
  EXPECT_TRUE(fails_with([&] { copy(4, x, y); }, {"read of x[5]"}));
  EXPECT_TRUE(std::isnan(part.download()[5]));
}

TEST_F(Check, SeesWhatTheHostWritesToSharedMemory) {
  const Kernel copy = build(threads("y[4 * b + t] = x[4 * b + t];"));
  const Buffer<double> both = device.allocate<double>(8, MemoryKind::shared);
  std::iota(both.data(), both.data() + 7, 0);
  EXPECT_TRUE(fails_with([&] { copy(4, both, y); }, {"read of x[7]"}));
  both.data()[7] = 7;
  copy(4, both, y);
  EXPECT_EQ(y.download(), counting(8));
}

TEST_F(Check, FindsARaceBetweenThreads) {
  EXPECT_TRUE(
      finds(threads("y[b] += x[t];"), {"race between @inner iterations", "y[0]", "b = 0, t = 1",
                                       "this write to y[0], at b = 0, t = 0"}));
  EXPECT_TRUE(finds(
      "@shared double s[5];\n" + threads("s[t] = 1;") + threads("if (t < 3) s[t] = s[t + 1];"),
      {"race between @inner", "write to s[1]", "this read of s[1], at b = 0, t = 0"}));
  EXPECT_TRUE(finds(threads("if (t == 0) y[b] = 0; else { @atomic y[b] += 1; }"), {"race"}));
  EXPECT_EQ(run(threads("@atomic y[0] += x[4 * b + t];"))[0], 28);
}

TEST_F(Check, FindsARaceBetweenGroups) {
  EXPECT_TRUE(finds(threads("y[t] = b;"), {"race between groups", "write to y[0]", "b = 1, t = 0",
                                           "this write to y[0], at b = 0, t = 0"}));
  // The two sides may use different parameters.
  const Kernel shift = build(threads("if (t == 0) y[1 - b] = x[b];"));
  EXPECT_TRUE(fails_with([&] { shift(4, x, x); }, {"race between groups", "read of x[1]"}));
}

TEST_F(Check, TellsNeighbouringBytesApart) {
  EXPECT_NO_THROW(run(threads("if (t == 0) y[b] = 0;") + threads("((char*)y)[8 * b + t] = 1;")));
  EXPECT_TRUE(finds(threads("if (t == 0) y[b] = 0; else ((char*)y)[8 * b + 7] = 1;"), {"race"}));
  EXPECT_TRUE(finds(threads("*(double*)((char*)y + 4) = 1;"), {"not aligned to 8"}));
}

TEST_F(Check, FindsAMissingBarrier) {
  const std::string fill = "@shared double s[4];\n" + threads("s[t] = x[t];");
  const std::string reverse = threads("y[4 * b + t] = s[3 - t];");
  const std::vector<double> reversed{3, 2, 1, 0, 3, 2, 1, 0};
  EXPECT_TRUE(
      finds(fill + reverse,
            {"planted.okl:5:", "missing barrier", "read of s[3]", "planted.okl:4:", "t = 3"},
            no_barriers));
  EXPECT_TRUE(finds(
      "@shared double s[4];\nfor (int t = 0; t < 4; ++t; @inner @nobarrier) s[t] = 1;\n" + reverse,
      {"missing barrier"}));
  EXPECT_TRUE(finds(fill + "@barrier;\n" + reverse + threads("s[t] = 0;"),
                    {"missing barrier", "write to s[0]", "this read"}, no_barriers));
  EXPECT_TRUE(finds(threads("y[4 * b + t] = 1;") + threads("y[4 * b + 3 - t] += 1;"),
                    {"missing barrier", "y[3]"}, no_barriers));
  EXPECT_EQ(run(fill + reverse), reversed);
  EXPECT_EQ(run(fill + "@barrier;\n" + reverse, no_barriers), reversed);
  // A thread needs no barrier to see its own values.
  EXPECT_EQ(run(fill + threads("y[4 * b + 3 - t] = s[t];"), no_barriers), reversed);
}

TEST_F(Check, AWriteThatOneThreadMakesForAllNeedsNoWrittenBarrier) {
  const std::string body = "@shared double s;\nfor (int k = 0; k < 2; ++k) {\ns = x[k + 1];\n" +
                           threads("y[4 * b + t] += s;") + "}";
  EXPECT_EQ(run(body, no_barriers), std::vector(8, 3.0));
}

TEST_F(Check, FindsAReadBeforeACopyHasArrived) {
  const std::string start = "@shared double s[4];\ncopy_async(s, x + 4 * b, 4);\n";
  const std::string use = threads("y[4 * b + t] = s[t];");
  EXPECT_TRUE(finds(start + use + "wait_copies();", {"read of s[0]", "call wait_copies() first"}));
  EXPECT_EQ(run(start + "wait_copies();\n" + use), counting(8));
}

TEST_F(Check, KnowsHowFarASubGroupsBarrierReaches) {
  const auto exchange = [](const std::string& partner) {
    return "@shared double s[64];\n"
           "for (int t = 0; t < 64; ++t; @inner) s[t] = t;\n"
           "@barrier(\"warp\");\n"
           "for (int t = 0; t < 64; ++t; @inner) if (t == 1) y[b] = s[" +
           partner + "];";
  };
  EXPECT_EQ(run(exchange("t ^ 16"), no_barriers)[0], 17);
  EXPECT_TRUE(finds(exchange("t ^ 32"), {"missing barrier", "s[33]"}, no_barriers));
}

TEST_F(Check, FindsAHostPointer) {
  std::vector<double> host = counting(8);
  const Kernel copy = build(threads("y[4 * b + t] = x[4 * b + t];"));
  EXPECT_TRUE(fails_with([&] { copy(4, Argument::from_address(host.data()), y); },
                         {"planted.okl:1:", "'x' was given a host pointer"}));
  EXPECT_TRUE(
      fails_with([&] { copy(4, x, device.wrap(host.data(), 8)); }, {"'y'", "host pointer"}));
  copy(4, Argument::from_address(x.data()), y);

  const Kernel indirect = device.build(Source{"view.okl", R"(
    typedef struct { double* data; } View;
    @kernel void k(View view) {
      for (int i = 0; i < 8; ++i; @tile(4, @outer, @inner)) view.data[i] *= 2;
    })"},
                                       "k");
  struct View {
    double* data;
  };
  EXPECT_TRUE(fails_with([&] { indirect(View{host.data()}); }, {"view.okl:4:", "host pointer"}));
  indirect(View{y.data()});
  EXPECT_EQ(y.download()[7], 14);
}

TEST_F(Check, FindsWhatAGpuWouldRefuse) {
  EXPECT_TRUE(finds("for (int t = 0; t < 300 * n; ++t; @inner) if (t == 0) y[b] = 1;",
                    {"planted.okl:3:", "1200 x 1 x 1", "1024"}));
  EXPECT_TRUE(
      finds("for (int k = 0; k < 17 * n; ++k; @inner) for (int j = 0; j < 1; ++j; @inner)\n"
            "for (int i = 0; i < 1; ++i; @inner) if (k == 0) y[b] = 1;",
            {"1 x 1 x 68", "64", "axis 2"}));
  const std::string large = "@shared double s[40000];\n" + threads("s[t] = 1;");
  EXPECT_TRUE(finds(large, {"planted.okl:3:", "320000 bytes of @shared", "'s'", "232448"}));

  device = Device("check:1");
  x = device.upload(counting(8));
  y = device.allocate<double>(8);
  EXPECT_NO_THROW(run(large));
}

TEST_F(Check, FindsUndefinedArithmetic) {
  EXPECT_TRUE(finds(threads("y[4 * b + t] = n / (t - 2);"), {"division by zero", "t = 2"}));
  EXPECT_TRUE(finds(threads("y[4 * b + t] = 1 << (n * 8);"), {"shift by 32"}));
}

TEST_F(Check, RunsTheLanguage) {
  const Kernel kernel = device.build(Source{"language.okl", R"(
    typedef struct { int count; double values[2]; } Pair;
    const double table[] = {0.5, 1.5};
    double twice(const double& v) { return 2 * v; }
    void bump(double& v) { v += 1; }
    Pair swapped(Pair p) { Pair q = {p.count, {p.values[1], p.values[0]}}; return q; }
    int classify(int v) {
      int sum = 0;
      switch (v) { case 0: sum += 1; case 1: sum += 2; break; default: sum = 9; }
      again: if (sum < 3) { ++sum; goto again; }
      do { sum += 10; } while (sum < 0);
      return sum;
    }
    @kernel void k(double* y) {
      for (int b = 0; b < 1; ++b; @outer) {
        @exclusive double mine;
        for (int t = 0; t < 4; ++t; @inner) mine = t + 1;
        const double total = group_sum(mine);
        for (int t = 0; t < 1; ++t; @inner) {
          const Pair p = {2, {table[0], table[1]}};
          double4 v = {1, 2, 3, 4};
          v = -v * 2.0 + (double4)(1.0);
          v.y += 1;
          double* cursor = y;
          *cursor++ = total;
          *cursor++ = twice(twice(3 + t));
          *cursor = swapped(p).values[0];
          bump(*cursor++);
          *cursor++ = dot(v, v);
          *cursor++ = classify(0) + 100 * classify(1) + 10000 * classify(5);
          *cursor++ = (uchar)(t + 257) + (-7 + t) / 2 + (t - 1u > 0);
          *cursor++ = fma(2.0, 3.0, t + 1.0) + ldexp(1.0, t + 3) + (float)(t + 0.1) * 0;
          *cursor = cursor - y;
          printf("%d|%5.2f|%s|%lu%%\n", t - 1, 0.5, "a\tb", 1UL << 40);
        }
      }
    })"},
                                     "k");
  testing::internal::CaptureStdout();
  kernel(y);
  EXPECT_EQ(testing::internal::GetCapturedStdout(), "-1| 0.50|a\tb|1099511627776%\n");
  EXPECT_EQ(y.download(), (std::vector<double>{10, 12, 2.5, 1 + 4 + 25 + 49, 191313, -1, 15, 7}));
}

}  // namespace
}  // namespace kiln::test
