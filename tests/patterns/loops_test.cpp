// parallel_for, parallel_reduce and parallel_scan over ranges and boxes.
#include <cmath>
#include <numeric>
#include <random>
#include <thread>

#include "patterns/common.hpp"

namespace kiln::test {
namespace {

// clang-format off
KILN_DECLARE(struct Line { long slope, offset; };)

// The composition of maps x -> slope x + offset, modulo a prime. It does not commute.
KILN_REDUCER(Compose, Line, (1, 0), (Line& first, const Line& then) {
  first = {first.slope * then.slope % 1009, (first.offset * then.slope + then.offset) % 1009};
})

KILN_DECLARE(struct Bounds { float low, high; };)
KILN_REDUCER(Widest, Bounds, (INFINITY, -INFINITY), (Bounds& into, const Bounds& other) {
  into = {std::min(into.low, other.low), std::max(into.high, other.high)};
})
// clang-format on

class Loops : public PatternTest {};
KILN_ON_EVERY_BACKEND(Loops);

TEST_P(Loops, TransposeAndSum) {
  const int n = 37, m = 61;
  const View<double, 2> a(device(), "a", n, m), b(device(), "b", m, n);
  const auto host = create_mirror_view(a);
  for (int i = 0; i < n * m; ++i) host(i / m, i % m) = i;
  deep_copy(a, host);
  parallel_for(Box(n, m), KILN_LAMBDA((a, b), (int i, int j) { b(j, i) = a(i, j); }));
  const auto result = on_host(b);
  for (int i = 0; i < n * m; ++i) ASSERT_EQ(result(i % m, i / m), i);
  EXPECT_EQ(parallel_reduce(Box(n, m), Sum<double>(),
                            KILN_LAMBDA((a), (int i, int j, double& sum) { sum += a(i, j); })),
            n * m * (n * m - 1) / 2);
}

TEST_P(Loops, RandomBoxesVisitEachPointOnceWhateverTheTilesAndOrder) {
  std::mt19937 random(1);
  const auto below = [&](int limit) { return static_cast<Index>(random() % limit); };
  for (int round = 0; round < 8; ++round) {
    const Index x = below(9) - 4, y = below(9) - 4, z = below(9) - 4;
    const View<int, 3> visits(device(), "visits", 3 + below(5), 3 + below(9), 5 + below(40));
    Box box({x, y, z}, {x + visits.extent(0), y + visits.extent(1), z + visits.extent(2)});
    if (round % 2 == 1) box = box.order(Layout::column_major).tiles(2, 3, 5);
    parallel_for(box, KILN_LAMBDA((visits, x, y, z),
                                  (int i, auto j, Index k) { ++visits(i - x, j - y, k - z); }));
    EXPECT_EQ(values_of(visits), std::vector<int>(visits.size(), 1)) << "round " << round;
  }
}

TEST_P(Loops, LargeStencilFindsTheLaplacianOfAQuadratic) {
  const int n = is_slow() ? 34 : 131, m = is_slow() ? 9 : 70;
  const View<int, 3> u(device(), "u", n, m, n), v(device(), "v", n, m, n);
  const auto host = create_mirror_view(u);
  for (int i = 0; i < n * m * n; ++i) {
    const int x = i / n / m, y = i / n % m, z = i % n;
    host(x, y, z) = x * x + 2 * y * y + 4 * z * z;
  }
  deep_copy(u, host);
  parallel_for(Box({1, 1, 1}, {n - 1, m - 1, n - 1}), KILN_LAMBDA((u, v), (int i, int j, int k) {
                 v(i, j, k) += u(i - 1, j, k) + u(i + 1, j, k) + u(i, j - 1, k) + u(i, j + 1, k) +
                               u(i, j, k - 1) + u(i, j, k + 1) - 6 * u(i, j, k);
               }));
  const std::vector<int> result = values_of(v);
  const int inside = (n - 2) * (m - 2) * (n - 2);
  EXPECT_EQ(std::count(result.begin(), result.end(), 14), inside);
  EXPECT_EQ(std::count(result.begin(), result.end(), 0), n * m * n - inside);
}

TEST_P(Loops, LargeBoxOfHighRankWithOneLongAxis) {
  const View<int, 5> visits(device(), "visits", 2, 2, is_slow() ? 70 : 70'000, 1, 3);
  parallel_for(
      Box(2, 2, visits.extent(2), 1, 3),
      KILN_LAMBDA((visits), (int a, int b, int c, int d, int e) { visits(a, b, c, d, e) += 1; }));
  EXPECT_EQ(values_of(visits), std::vector<int>(visits.size(), 1));
}

TEST_P(Loops, LargeCountsHave64Bits) {
  const auto count = KILN_LAMBDA((), (Index i, Index & total) { total += i >= 0; });
  EXPECT_EQ(parallel_reduce(device(), Range(2'999'999'000, 3'000'000'000), Sum<Index>(), count),
            1000);
  if (!is_slow() && !is_posing()) {
    EXPECT_EQ(parallel_reduce(device(), 3'000'000'000, Sum<Index>(), count), 3'000'000'000);
  }
}

TEST_P(Loops, EmptyNegativeAndReversedBounds) {
  const auto body = KILN_LAMBDA((), (int i, int j, int& sum, int& product) {
    sum += 10 * i + j;
    product *= 2;
  });
  const std::tuple reducers{Sum<int>(), Product<int>()};
  EXPECT_EQ(parallel_reduce(device(), Box({-3, -1}, {1, 2}), reducers, body),
            std::tuple(-180, 4096));
  const View<int, 0> sum(device(), "sum"), product(device(), "product");
  for (const Box<2>& empty : {Box(0, 5), Box({6, 0}, {2, 3})}) {
    deep_copy(sum, 99);
    deep_copy(product, 99);
    parallel_reduce(empty, reducers, body, sum, product);
    EXPECT_EQ(on_host(sum)(), 0);
    EXPECT_EQ(on_host(product)(), 1);
  }
  EXPECT_TRUE(fails_with([&] { parallel_reduce(device(), Box(1, 3'000'000'000), reducers, body); },
                         {"loops_test.cpp", "'int j'", "3000000000", "kiln::Index"}));
}

TEST_P(Loops, EveryOperationAtOnce) {
  const View<const int> x = view_of(std::vector{2, 9, 4, 9, 9, 2, 7});
  const std::tuple reducers{
      Min<double>(),    Max<short>(), MinLoc<int, int>(), MaxLoc<float>(), LogicalAnd(),
      LogicalOr<int>(), LogicalXor(), BitAnd<unsigned>(), BitOr<long>(),   BitXor<char>(),
      Widest()};
  const auto body = KILN_LAMBDA(
      (x), (int i, double& least, short& most, Located<int, int>& low, auto& high, bool& every,
            int& some, bool& odd, unsigned& both, long& either, char& differ, Bounds& bounds) {
        least = std::min(least, std::numeric_limits<double>::infinity());
        most = std::max<short>(most, -x(i));
        if (x(i) <= low.value) low = {x(i), i};
        if (x(i) > high.value) high = {static_cast<float>(x(i)), i};
        every = every && x(i) < 9;
        some = some || x(i) == 4;
        odd = odd != (x(i) == 9);
        both &= x(i) | 16;
        either |= x(i);
        differ ^= x(i);
        Widest_join(bounds, Bounds{0.5F * x(i), 2.0F * x(i)});
      });
  const auto [least, most, low, high, every, some, odd, both, either, differ, bounds] =
      parallel_reduce(7, reducers, body);
  EXPECT_EQ(least, INFINITY);
  EXPECT_EQ(std::tuple(most, low.value, low.index, high.value, high.index),
            std::tuple(-2, 2, 0, 9, 1));
  EXPECT_EQ(std::tuple(every, some, odd), std::tuple(false, 1, true));
  EXPECT_EQ(std::tuple(both, either, differ), std::tuple(16, 15, 10));
  EXPECT_EQ(std::tuple(bounds.low, bounds.high), std::tuple(1, 18));
  const auto none = parallel_reduce(Range(3, 3), reducers, body);
  EXPECT_EQ(std::tuple(std::get<1>(none), std::get<4>(none), std::get<7>(none)),
            std::tuple(-32768, true, ~0U));
}

TEST_P(Loops, LargeFloatingSumsRepeatBitForBit) {
  const int n = is_slow() ? 5000 : 3'000'017;
  const auto term = KILN_LAMBDA((), (int i, double& sum) { sum += 1 / ((i + 1.0) * (i + 2.0)); });
  const double first = parallel_reduce(device(), n, Sum<double>(), term);
  EXPECT_NEAR(first, n / (n + 1.0), 1e-13);
  for (int again = 0; again < 3; ++again)
    EXPECT_EQ(parallel_reduce(device(), n, Sum<double>(), term), first);
  if (device().backend() == "cpu" && device().info().compute_units > 1) {
    EXPECT_EQ(parallel_reduce(device().partition(2)[0], n, Sum<double>(), term), first);
  }
}

TEST_P(Loops, LargeScansAreInclusiveOrExclusiveAndRepeat) {
  for (const int n : {0, 1, 897, is_slow() ? 4500 : is_posing() ? 1'000'003 : 2'100'003}) {
    const View<double> before(device(), "before", n), through(device(), "through", n);
    const auto scan = [&](double unit) {
      return parallel_scan(
          device(), Range(5, 5 + n), Sum<double>(),
          KILN_LAMBDA((before, through, unit), (int i, double& partial, bool is_final) {
            if (is_final) before(i - 5) = partial;
            partial += unit * (2 * (i - 5) + 1);
            if (is_final) through(i - 5) = partial;
          }));
    };
    EXPECT_EQ(scan(1), 1.0 * n * n);
    const std::vector<double> exclusive = values_of(before), inclusive = values_of(through);
    for (int i = 0; i < n; ++i) {
      ASSERT_TRUE(exclusive[i] == 1.0 * i * i && inclusive[i] == (i + 1.0) * (i + 1))
          << i << " of " << n;
    }
    scan(0.1);
    const std::vector<double> rounded = values_of(through);
    scan(0.1);
    EXPECT_TRUE(values_of(through) == rounded);
  }
}

TEST_P(Loops, LargeScansKeepTheOrderOfAJoinThatDoesNotCommute) {
  const int n = is_slow() ? 5500 : 600'001;
  const View<long> states(device(), "states", n);
  const View<Line, 0> total(device(), "total");
  parallel_scan(n, Compose(),
                KILN_LAMBDA((states),
                            (int i, Line& map, bool is_final) {
                              Compose_join(map, Line{1 + i % 7, i % 11});
                              if (is_final) states(i) = map.offset;
                            }),
                total);
  std::vector<long> expected(n);
  for (long i = 0, x = 0; i < n; ++i) expected[i] = x = ((1 + i % 7) * x + i % 11) % 1009;
  EXPECT_TRUE(values_of(states) == expected);
  EXPECT_EQ(on_host(total)().offset, expected.back());
}

TEST_P(Loops, AtomicsLoseNoUpdate) {
  const int n = 1000;
  const View<int> counts = view_of(std::vector{0, 0, 5000, -1, 0, 0, 0, -1, 0}),
                  tickets(device(), "tickets", n);
  const View<double> reals(device(), "reals", 3);
  parallel_for(n, KILN_LAMBDA((counts, tickets, reals), (int i) {
                 tickets(kiln::atomic_fetch_add(&counts(0), 1)) += 1;
                 atomic_max(&counts(1), i);
                 atomic_min(&counts(2), i + 3);
                 atomic_and(&counts(3), ~(1 << i % 4));
                 atomic_or(&counts(4), 1 << i % 4);
                 atomic_xor(&counts(5), i + 1);
                 if (atomic_compare_exchange(&counts(7), -1, 7) == -1) atomic_add(&counts(6), 1);
                 atomic_sub(&counts(8), 2);
                 atomic_add(&reals(0), 0.5);
                 atomic_fetch_add(&reals(1), atomic_exchange(&reals(2), 0.25));
               }));
  EXPECT_EQ(values_of(counts), (std::vector{n, n - 1, 3, -16, 15, n, 1, 7, -2 * n}));
  EXPECT_EQ(values_of(tickets), std::vector<int>(n, 1));
  EXPECT_EQ(values_of(reals), (std::vector{0.5 * n, 0.25 * (n - 1), 0.25}));
}

TEST_P(Loops, OneBodyServesViewsThatOverlapGraphsAndSeveralThreads) {
  const auto add = [](const View<int>& to, const View<const int>& from) {
    parallel_for(to.size(), KILN_LAMBDA((to, from), (int i) {
                   to(i) += from(i);
                   to(i) += from(i);
                 }));
  };
  const View<int> a = view_of(std::vector{1, 2}), b = view_of(std::vector{10, 20});
  add(a, b);
  add(a, a);
  const Graph again = device().capture([&] { add(a, b); });
  again.replay();
  std::thread([&] { add(a, b); }).join();
  EXPECT_EQ(values_of(a), (std::vector{124, 248}));
}

TEST_P(Loops, ReductionsInGraphsAndOnStreamsHaveTheirOwnMemory) {
  const int n = is_slow() ? 3000 : 20'000;
  const auto count_into = [n](const View<long, 0>& result, long step) {
    parallel_reduce(n, Sum<long>(), KILN_LAMBDA((step), (int, long& sum) { sum += step; }), result);
  };
  const View<long, 0> mine(device(), "mine"), theirs(device(), "theirs");
  const Graph graph = device().capture([&] { count_into(theirs, 1000); });
  const auto check_often = [&](const View<long, 0>& result, long step, const auto& work) {
    long total = n * step;
    for (int round = 0; round < (is_slow() ? 1 : 2000) && total == n * step; ++round) {
      work();
      deep_copy(total, result);
    }
    EXPECT_EQ(total, n * step);
  };
  count_into(mine, 1);
  std::thread other([&] { check_often(theirs, 1000, [&] { graph.replay(); }); });
  check_often(mine, 1, [&] { count_into(mine, 1); });
  other.join();

  // A stream's memory does not outlast it.
  std::size_t held = 0;
  for (int round = 0; round < 3; ++round) {
    device().set_stream(device().create_stream());
    count_into(mine, 1);
    if (round == 0) held = device().allocated_bytes();
  }
  EXPECT_EQ(device().allocated_bytes(), held);
}

}  // namespace
}  // namespace kiln::test
