#include "patterns/common.hpp"

namespace kiln::test {
namespace {

class TeamPatterns : public PatternTest {};
KILN_ON_EVERY_BACKEND(TeamPatterns);

TEST_P(TeamPatterns, RowsOfATriangleAreSummedByLanesAndThenByTeams) {
  const int n = 43;
  const View<long> sums(device(), "sums", n);
  const auto body = KILN_LAMBDA((sums, n), (const Team& team, long& total) {
    const int first = 10 * team.league_rank();
    if (first >= n) return;
    parallel_for(TeamThreadRange(team, first, std::min(first + 10, n)), [&](int row) {
      const long sum = parallel_reduce(ThreadVectorRange(team, row), Sum<long>(),
                                       [&](int j, long& part) { part += 2 * j + 1; });
      single(PerThread(team), [&] { sums(row) += sum; });
      total += sum;
    });
  });
  EXPECT_EQ(parallel_reduce(Teams(6), Sum<long>(), body), (n - 1) * n * (2 * n - 1) / 6);
  EXPECT_EQ(parallel_reduce(Teams(6, 3, 4), Sum<long>(), body), (n - 1) * n * (2 * n - 1) / 6);
  EXPECT_EQ(parallel_reduce(Teams(0), Sum<long>(), body), 0);
  const std::vector<long> result = values_of(sums);
  for (long row = 0; row < n; ++row) EXPECT_EQ(result[row], 2 * row * row);
  EXPECT_TRUE(
      fails_with([&] { parallel_reduce(Teams(1, 2000), Sum<long>(), body); }, {"2000 threads"}));
  EXPECT_TRUE(fails_with([&] { parallel_reduce(Teams(1, 1, 3), Sum<long>(), body); },
                         {"vector length", "3"}));
}

TEST_P(TeamPatterns, ScratchMemoryAndBarriersRotateValuesAmongThreads) {
  const int size = 37;
  const View<int, 2> out(device(), "out", 3, size);
  const Scratch<int> ring("ring", size);
  parallel_for(Teams(3, size), KILN_LAMBDA((out, ring), (const Team& team) {
                 const int me = team.team_rank();
                 int held = 100 * team.league_rank() + me;
                 for (int turn = 0; turn < team.league_size(); ++turn) {
                   ring(me) = held;
                   team.barrier();
                   held = ring((me + 1) % team.team_size());
                   team.barrier();
                 }
                 int gift = 0;
                 single(
                     PerTeam(team), [&](int& value) { value = 1000 * held; }, gift);
                 out(team.league_rank(), me) = gift + held;
               }));
  const auto result = on_host(out);
  for (int t = 0; t < 3; ++t) {
    for (int me = 0; me < size; ++me)
      EXPECT_EQ(result(t, me), 1000 * (100 * t + 3) + 100 * t + (me + 3) % size);
  }
}

TEST_P(TeamPatterns, ScansAndLocationsAtEveryLevel) {
  const int n = 45;
  const View<int, 3> out(device(), "out", 2, 3, n);
  const View<int, 2> found(device(), "found", 2, 3);
  const auto body = KILN_LAMBDA((out, found, n), (const Team& team) {
    const int t = team.league_rank();
    const int total =
        parallel_scan(TeamThreadRange(team, n), Sum<int>(), [&](int i, int& sum, bool is_final) {
          sum += 2 * i + 1;
          if (is_final) single(PerThread(team), [&] { out(t, 0, i) = sum; });
        });
    parallel_scan(TeamVectorRange(team, n), Max<int>(), [&](int i, int& most, bool is_final) {
      most = std::max(most, i % 2 == 0 ? i : 0);
      if (is_final) out(t, 1, i) = most;
    });
    parallel_for(TeamThreadRange(team, 1), [&](int) {
      parallel_scan(ThreadVectorRange(team, n), Sum<int>(), [&](int i, int& sum, bool is_final) {
        if (is_final) out(t, 2, i) = sum;
        sum += t + 1;
      });
    });
    const auto top =
        parallel_reduce(TeamThreadRange(team, n), MaxLoc<int, int>(), [&](int i, auto& best) {
          if (i % 10 >= best.value) best = {i % 10, i};
        });
    const int evens =
        parallel_reduce(TeamVectorRange(team, 1, n), Sum<int>(), [&](int i, int& count) {
          if (i % 2 == 1) return;
          ++count;
        });
    single(PerTeam(team),
           [&] { found(t, 0) = total, found(t, 1) = top.index, found(t, 2) = evens; });
  });
  for (const Teams& teams : {Teams(2), Teams(2, 5, 8)}) {
    deep_copy(out, 0);
    parallel_for(teams, body);
    EXPECT_EQ(values_of(found), (std::vector{n * n, 9, 22, n * n, 9, 22}));
    const auto result = on_host(out);
    for (int i = 0; i < n; ++i) {
      EXPECT_EQ(std::tuple(result(1, 0, i), result(1, 1, i), result(1, 2, i)),
                std::tuple((i + 1) * (i + 1), i / 2 * 2, 2 * i));
    }
  }
}

TEST_P(TeamPatterns, IterateUntilAReductionSaysStop) {
  const View<int> trips(device(), "trips", 2);
  parallel_for(Teams(2, 3), KILN_LAMBDA((trips), (const Team& team) {
                 int scale = 64 << team.league_rank();
                 int count = 0;
                 for (int trip = 0; trip < 1000; ++trip) {
                   if (trip == 1) continue;
                   const int size =
                       parallel_reduce(TeamThreadRange(team, 5), Max<int>(),
                                       [&](int i, int& most) { most = std::max(most, i * scale); });
                   if (size <= 8) {
                     count += 100 * trip;
                     break;
                   }
                   scale /= 2;
                 }
                 do {
                   team.barrier();
                 } while (++count % 5 != 0);
                 single(PerTeam(team), [&] { trips(team.league_rank()) = count; });
               }));
  EXPECT_EQ(values_of(trips), (std::vector{605, 705}));
}

TEST_P(TeamPatterns, LanesMayWorkInALoopWhoseTripsDifferBetweenThreads) {
  const View<int> out(device(), "out", 6);
  parallel_for(Teams(1), KILN_LAMBDA((out), (auto& team) {
                 parallel_for(TeamThreadRange(team, 6), [&](int row) {
                   int total = 0;
                   while (total < 10 * row) {
                     total += parallel_reduce(ThreadVectorRange(team, 4), Sum<int>(),
                                              [](int j, int& sum) { sum += j; });
                   }
                   single(PerThread(team), [&] { out(row) = total; });
                 });
               }));
  EXPECT_EQ(values_of(out), (std::vector{0, 12, 24, 30, 42, 54}));
}

}  // namespace
}  // namespace kiln::test
