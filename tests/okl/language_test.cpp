#include <functional>
#include <numeric>

#include "common/devices.hpp"

namespace kiln::test {
namespace {

using Ints = std::vector<int>;
using Reals = std::vector<double>;

Ints tabulate(int count, const std::function<int(int)>& value) {
  Ints values(count);
  for (int i = 0; i < count; ++i) values[i] = value(i);
  return values;
}

class Okl : public DeviceTest {
 protected:
  /// Runs a kernel of loops.okl on zeroed output, and compares all of that.
  void expect(const char* kernel, int n, const Ints& expected) {
    const auto output = device().upload(Ints(expected.size()));
    device().build("tests/okl/kernels/loops.okl", kernel)(n, output);
    EXPECT_EQ(output.download(), expected) << kernel << " with n = " << n;
  }

  /// The same for c.okl.
  template <class... More>
  void expect_reals(const char* kernel, const Reals& expected, const More&... more) {
    const auto output = device().upload(Reals(expected.size()));
    device().build("tests/okl/kernels/c.okl", kernel, {{"THIRD", 1.0 / 3}})(output, more...);
    EXPECT_EQ(output.download(), expected) << kernel;
  }
};
KILN_ON_EVERY_BACKEND(Okl);

TEST_P(Okl, BarriersGoWhereLoopsPassData) {
  expect("barrier_before_a_loop", 0, tabulate(128, [](int t) { return 3 * (127 - t); }));
  expect("through_device_memory", 1, tabulate(400, [](int t) { return t < 200 ? 199 - t : 0; }));
  expect("siblings_between_levels", 0,
         tabulate(120, [](int i) { return i / 40 * 40 + 39 - i % 40 + (i % 40 == 0 ? 1000 : 0); }));
}

TEST_P(Okl, ABarrierSplitsTheLoopThatItIsIn) {
  expect("barriers_inside_a_loop", 100, tabulate(100, [](int t) { return (t + 3) % 100; }));
}

TEST_P(Okl, GroupsMayPassOverBarriers) {
  expect("barriers_under_conditions", 3, tabulate(32, [](int i) {
           const int t = i % 16, tally = t < 15 ? t + 6 : t;
           if (i >= 16) return tally;
           // In each of six steps, thread 15 - t adds its neighbour's tally once for each turn.
           const int neighbour = (16 - t) % 16;
           const int gained = (15 - t) % 5 * (6 * neighbour + (neighbour < 15 ? 21 : 0));
           return tally + gained + 6000 * (t % 5);
         }));
}

TEST_P(Okl, ExclusivesSuitAnyGroup) {
  expect("exclusives_in_a_large_group", 600, tabulate(600, [](int t) { return 4 * t; }));
  expect("a_clipped_last_group", 37, tabulate(40, [](int i) { return i < 37 ? 2 * i : 0; }));
}

TEST_P(Okl, EachLoopKeepsItsOwnRange) {
  expect("plain_loop_around_a_nest", 0,
         tabulate(30, [](int i) { return 2 * (i % 15 / 5 * 10 + i % 5); }));
  expect("siblings_of_other_shapes", 0, {119, 118, 117, 120, 119, 118, 0});
  expect("lengths_that_vary_by_group", 4, {0, 20, 60, 120});
  expect("a_tall_grid", 70000, tabulate(140000, [](int i) { return i; }));
}

TEST_P(Okl, LanesMayReadDownColumns) {
  expect("columns_of_a_matrix", 0, tabulate(48, [](int i) {
           const int x = i % 8, y = i / 8;
           return 50 * x * y + 100 * x + 10 * y + 30;
         }));
}

TEST_P(Okl, EmptyLoopsRunNothing) {
  for (const int n : {0, -2}) {
    expect("empty_loops", n, Ints(4));
    expect("work_beside_an_empty_loop", n, {7, 7, 7, 0});
    expect("collapsed", n, Ints(4));
  }
}

TEST_P(Okl, TilesCoverTheirLoop) {
  expect("tile_with_a_step", 16, tabulate(18, [](int i) { return i < 16 && i % 2 == 0; }));
  expect("tile_with_a_step", 11, tabulate(18, [](int i) { return i < 11 && i % 2 == 0; }));
  expect("tiles_downwards_and_nested", 7, tabulate(52, [](int i) { return i < 49 ? i : 0; }));
}

TEST_P(Okl, CollapsedNestsVisitEachPointOnce) {
  // The larger takes several strides of a GPU's grid.
  for (const int n : {3, 40000}) {
    expect("collapsed", n, tabulate(30 * n + 1, [&](int i) { return i < 30 * n ? i + 1 : 0; }));
  }
}

TEST_P(Okl, DimsIndexFirstFastestUnlessOrdered) {
  expect("dims", 3, tabulate(18, [](int i) { return i == 9 ? 1 : i == 17 ? 2 : 0; }));
}

TEST_P(Okl, VariablesOutsideALoopReachIt) {
  expect("a_group_variable_carries_a_value", 41, {-1, -1, 41, 41});
  expect("host_code", 1, {5, 31, 31, 31, 31, 0});
  expect("a_helper_with_a_parallel_loop", 50, tabulate(50, [](int t) { return 51 - t; }));
}

TEST_P(Okl, AtomicUpdatesAllCount) {
  expect("atomics", 1000, {2000, -1000, 1000, -1000, 999, (1 << 20) - 1});
  expect_reals("floating_atomics", {1000, -500, 499500});
}

TEST_P(Okl, CollectivesSuitAnyGroup) {
  for (const int n : {1, 31, 32, 33, 250}) {
    const int sum = n * (n - 1) / 2;
    expect("reductions", n, {sum, 0, n - 1 + n / 2, sum - n, -1, n - 3 + n / 2});
  }
  expect("scans_and_shuffles", 0, tabulate(420, [](int i) {
           const int t = i % 70;
           const std::array results{
               t * (t + 1) / 2, t % 8 * (2 * t - t % 8 - 1) / 2,          std::min(t | 31, 69),
               t ^ 1,           t == 0 ? INT32_MIN : std::min(t - 1, 49), t % 2 * 35};
           return results[i / 70];
         }));
}

TEST_P(Okl, AMatrixMultipliesEachThreadsLine) {
  const Ints expected = tabulate(360, [](int i) {
    const int row = i / 40, t = i % 40;
    return t == 5 ? t + row : (row + 1) * (5 * t + 10);
  });
  expect_reals("line_products", Reals(expected.begin(), expected.end()));
}

TEST_P(Okl, CopiesArriveByTheWait) {
  expect("copies", 0, tabulate(600, [](int i) { return i < 300 ? 299 - i : i - 300; }));
}

TEST_P(Okl, MacrosAndLiteralsAreCs) {
  expect_reals("macros", {1, 14, 2});
  expect_reals("literals",
               {2e-30, 500, 1.0 / 3, 15, 3298534883328, 6, 0.1F, 105, 3, -2147483648.0});
  expect_reals("folding", {39, 39, 3});
}

TEST_P(Okl, StatementsAndTypesAreCs) {
  struct Settings {
    char tag;
    double weights[3];
    int count;
  };
  expect_reals("switches", {5, 8, 5, 7});
  expect_reals("aggregates", {10.5, 5, sizeof(Settings) + 7, 0x3F800000, 9},
               Settings{3, {0, 0, 7.5}, 1});
  expect_reals("helpers", {12, 4.5, 2, 72, 1.5});
}

TEST_P(Okl, NamesAndOverloadsAreFoundAsInCpp) {
  const Source source("names.okl", R"(
    const int n = 1;
    typedef float real;
    double sqrt(double x) { return x < 0 ? -1 : std::sqrt(x); }
    int width(long x) { return 64; }
    int width(int x) { return 32; }
    @kernel void names(double* out) {
      for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) {
        typedef double real;
        const int n = 20, min = 3;
        out[0] = n + ::n;
        out[1] = 10 * sizeof(real) + sizeof(::real);
        out[2] = std::min(min, n) + sqrt(16.0) + sqrt(-4.0);
        out[3] = width((short)i) + (std::size_t(i) + 1);
      }
    })");
  const auto output = device().upload(Reals(4));
  device().build(source, "names")(output);
  EXPECT_EQ(output.download(), (Reals{21, 84, 6, 33}));
}

// GCC 12 gives one mask to all the conditional loads of a short loop that it has unrolled.
TEST_P(Okl, ConditionalLoadsKeepTheirOwnConditions) {
  const Source source("masks.okl", R"(
    #define TERM (kept[row + v] == 1 ? x[row + v] * y[row + v] : 0)
    #define ROWS for (int row = 0; row < n; row += 8)
    @kernel void masks(int n, const int* kept, const double* x, const double* y,
                       @restrict double* out) {
      for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) {
        double plain[8] = {0}, simd[8] = {0};
        ROWS for (int v = 0; v < 8; ++v) plain[v] += TERM;
        ROWS @simd for (int v = 0; v < 8; ++v) {
          const double term[1] = {TERM};
          simd[v] += term[0];
        }
        ROWS for (int v = 0; v < 8; ++v) out[16 + row + v] = TERM;
        for (int v = 0; v < 8; ++v) out[v] = plain[v], out[8 + v] = simd[v];
      }
    })");
  constexpr int n = 64;
  const Ints kept = tabulate(n, [](int i) { return i * i % 7 % 4; });
  Reals x(n + 1), expected(16 + n);
  std::iota(x.begin(), x.end(), 1);
  for (int i = 0; i < n; ++i) {
    expected[16 + i] = kept[i] == 1 ? (i + 1) * (i + 2) : 0;
    expected[8 + i % 8] = expected[i % 8] += expected[16 + i];
  }
  const auto output = device().upload(Reals(expected.size()));
  const auto values = device().upload(x);
  device().build(source, "masks")(n, device().upload(kept), values, values.slice(1, n), output);
  EXPECT_EQ(output.download(), expected);
}

TEST_P(Okl, MathsAndVectorsAreBuiltIn) {
  expect_reals("maths", {6.5625, 5.25, 3, 9, 0});
  expect_reals("vectors", {-3, 4, -7, -9, 8, 6, 6, 7, 8, 9});
}

}  // namespace
}  // namespace kiln::test
