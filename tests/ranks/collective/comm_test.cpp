#include <algorithm>
#include <map>
#include <numeric>
#include <random>

#include "common/errors.hpp"
#include "kiln/gather_scatter.hpp"
#include "world.hpp"

namespace kiln::test {
namespace {

TEST_F(OnRanks, ReduceBroadcastAndGather) {
  EXPECT_EQ(world.sum(rank + 1.0), size * (size + 1) / 2);
  EXPECT_EQ(world.min(5.0 - rank), 6 - size);
  EXPECT_EQ(world.max(5.0 - rank), 5);
  EXPECT_EQ(world.total(std::int64_t{1} << 40), std::int64_t{size} << 40);
  EXPECT_EQ(world.total_before(rank), rank * (rank - 1) / 2);

  const auto on_device = device.upload(std::vector<float>{1, static_cast<float>(rank)});
  world.reduce(on_device, Comm::Op::max);
  EXPECT_EQ(on_device.download(), (std::vector<float>{1, static_cast<float>(size - 1)}));

  std::string text = rank == size - 1 ? "from the last rank" : "";
  world.broadcast(text, size - 1);
  EXPECT_EQ(text, "from the last rank");

  std::vector<int> expected;
  for (int r = 0; r < size; ++r) expected.insert(expected.end(), r, r);
  EXPECT_EQ(world.all_gather(std::vector<int>(rank, rank)), expected);
  EXPECT_EQ(world.gather(std::vector<int>(rank, rank)), rank == 0 ? expected : std::vector<int>());
}

TEST_F(OnRanks, MessagesGoRoundARing) {
  EXPECT_TRUE(fails_with([&] { (void)world.send(Memory(), size); }, {"cannot exchange"}));
  if (size == 1) return;
  constexpr int count = 100'000;
  const int before = (rank + size - 1) % size;
  const auto received = device.allocate<double>(count);
  Comm::Request receiving = world.receive(received, before, 7);
  Comm::Request sending =
      world.send(device.upload(std::vector<double>(count, rank)), (rank + 1) % size, 7);
  receiving.wait();
  sending.wait();
  EXPECT_EQ(received.download(), std::vector<double>(count, before));

  std::array<std::byte, 8> bytes{};
  if (rank == 0) world.send(std::span(bytes).first(3), 1).wait();
  if (rank == 1) {
    EXPECT_TRUE(fails_with([&] { world.receive(bytes, 0).wait(); }, {"sent 3 bytes", "8 were"}));
  }
}

/// Every rank draws the labels and values of all ranks, and so knows the result.
TEST_F(OnRanks, GatherScatterJoinsRandomLabels) {
  for (const unsigned seed : {1, 2, 3}) {
    std::mt19937 random(seed);
    std::vector<std::int64_t> labels;
    std::vector<double> values;
    std::map<std::int64_t, std::vector<double>> joined;
    std::map<std::int64_t, std::pair<int, int>> owner;
    std::int64_t unlabelled = 0;
    for (int r = 0; r < size; ++r) {
      const int count = r == 1 && seed == 2 ? 0 : 1500;
      for (int i = 0; i < count; ++i) {
        const auto label =
            (static_cast<std::int64_t>(random() % (700 * size)) - 50) * 7'000'000'000;
        const double value = static_cast<int>(random() % 2001) - 1000;
        if (label < 0) ++unlabelled;
        if (label >= 0) joined[label].push_back(value);
        owner.try_emplace(label, r, i);
        if (r != rank) continue;
        labels.push_back(label);
        values.push_back(value);
      }
    }
    std::vector<double> sums = values, greatest = values, firsts = values;
    std::vector<std::int32_t> copies;
    for (int i = 0; i < std::ssize(labels); ++i) {
      if (labels[i] < 0) continue;
      const std::vector<double>& all = joined[labels[i]];
      sums[i] = std::accumulate(all.begin(), all.end(), 0.0);
      greatest[i] = *std::max_element(all.begin(), all.end());
      firsts[i] = all.front();
      if (owner[labels[i]] != std::pair(rank, i)) copies.push_back(i);
    }

    const GatherScatter gs(device, world, labels);
    const auto after = [&](const auto& call) {
      const Buffer<double> buffer = device.upload(values);
      call(buffer);
      return buffer.download();
    };
    EXPECT_EQ(after([&](auto& v) { gs.sum(v); }), sums);
    EXPECT_EQ(after([&](auto& v) { gs.combine(v, Comm::Op::max); }), greatest);
    EXPECT_EQ(after([&](auto& v) { gs.copy_from_owners(v); }), firsts);
    EXPECT_TRUE(std::ranges::equal(gs.copies(), copies));

    const auto floats = device.upload(std::vector<float>(values.begin(), values.end()));
    gs.sum(floats);
    EXPECT_EQ(floats.download(), std::vector<float>(sums.begin(), sums.end()));

    const std::int64_t unknowns = std::ssize(joined) + unlabelled;
    EXPECT_EQ(gs.count_unknowns(labels.size()), unknowns);
    std::vector<std::int64_t> numbers = world.all_gather(gs.number_unknowns(labels.size()));
    std::sort(numbers.begin(), numbers.end());
    EXPECT_EQ(numbers.back(), unknowns - 1);
    EXPECT_EQ(std::unique(numbers.begin(), numbers.end()) - numbers.begin(), unknowns);
  }
}

TEST_F(OnRanks, CopiesGetTheSameBits) {
  const GatherScatter gs(device, world, std::vector<std::int64_t>{4, 4});
  const auto values = device.upload(std::vector{rank % 3 == 1 ? -1e16 : 1e16, 1.0 + rank / 3.0});
  gs.sum(values);
  const double result = values.download().back();
  EXPECT_EQ(world.min(result), world.max(result));
  EXPECT_EQ(gs.with_copies(std::vector<std::int32_t>(rank == size - 1 ? 1 : 0, 1)),
            (std::vector<std::int32_t>{0, 1}));
  EXPECT_TRUE(fails_with([&] { gs.sum(device.allocate<double>(3)); }, {"2 entries", "has 3"}));
  const Device other(device.backend() == "serial" ? "check" : "serial");
  EXPECT_TRUE(fails_with([&] { gs.sum(other.allocate<double>(2)); }, {"but the vector is on"}));
  gs.start(values);
  EXPECT_TRUE(fails_with([&] { gs.finish(device.allocate<double>(2)); }, {"started on"}));
  gs.finish(values);
  EXPECT_DOUBLE_EQ(values.download().back(), 2 * size * result);
}

}  // namespace
}  // namespace kiln::test
