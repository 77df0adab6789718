#include <sys/mman.h>

#include <numeric>
#include <random>

#include "kiln/memory_pool.hpp"
#include "patterns/common.hpp"

namespace kiln::test {
namespace {

class Views : public PatternTest {};
KILN_ON_EVERY_BACKEND(Views);

using Numbers = std::vector<int>;

TEST_P(Views, StartAsZerosInTheLayoutThatSuitsTheDevice) {
  const View<int, 2> a(device(), "a", 2, 3);
  EXPECT_EQ(values_of(a), Numbers(6, 0));
  EXPECT_EQ(a.label(), "a");
  EXPECT_EQ(a.offset(1, 1), device().info().is_gpu ? 3 : 4);
  EXPECT_EQ((View<int, 3>(device(), "b", Layout::row_major, 2, 3, 4).offset(1, 1, 1)), 17);
  EXPECT_EQ((View<int, 3>(device(), "c", Layout::column_major, 2, 3, 4).offset(1, 1, 1)), 9);
}

TEST_P(Views, SubviewsShareEntriesAndOutliveTheirParent) {
  Numbers counting(24);
  std::iota(counting.begin(), counting.end(), 0);
  auto a = View<int, 3>::wrap(device().upload(counting), "a", {2, 3, 4});
  const auto part = subview(a, 1, all, std::pair(1, 3));
  EXPECT_FALSE(part.is_contiguous());
  deep_copy(subview(a, 1, 2, 2), -1);
  a = {};
  EXPECT_EQ(values_of(part), (Numbers{13, 14, 17, 18, 21, -1}));
  int entry = 0;
  deep_copy(entry, subview(View<const int, 2>(part), 1, 0));
  EXPECT_EQ(entry, 17);
  EXPECT_EQ(subview(part, std::pair(3, 3), all).size(), 0);
}

TEST_P(Views, CopiesBetweenRandomPartsKeepEachEntryAtItsIndices) {
  std::mt19937 random(8);
  for (int round = 0; round < 12; ++round) {
    const int n = 1 + static_cast<int>(random() % 12), m = 1 + static_cast<int>(random() % 12);
    const auto any_part = [&](const Device& owner) {
      const int margin = static_cast<int>(random() % 2);
      const Layout layout = random() % 2 == 0 ? Layout::row_major : Layout::column_major;
      const View<int, 2> whole(owner, "whole", layout, n + margin, m + margin);
      return subview(whole, std::pair(margin, n + margin), std::pair(0, m));
    };
    const auto first = any_part(host_device()), second = any_part(device()),
               third = any_part(device());
    for (int i = 0; i < n * m; ++i) first(i / m, i % m) = i;
    deep_copy(second, first);
    deep_copy(third, second);
    Numbers expected(n * m);
    std::iota(expected.begin(), expected.end(), 0);
    EXPECT_EQ(values_of(third), expected) << "round " << round;
  }
}

TEST_P(Views, AViewCanBeCopiedOntoItsOwnTranspose) {
  const Buffer<int> buffer = device().upload(Numbers{1, 2, 3, 4});
  deep_copy(View<int, 2>::wrap(buffer, "a", {2, 2}),
            View<int, 2>::wrap(buffer, "t", {2, 2}, {1, 2}));
  EXPECT_EQ(buffer.download(), (Numbers{1, 3, 2, 4}));
}

TEST_P(Views, AGraphRecordsFillsAndCopies) {
  const Buffer<int> buffer = device().upload(Numbers{1, 2, 3, 4});
  const auto a = View<int, 2>::wrap(buffer, "a", {2, 2});
  const View<int, 2> b(device(), "b", Layout::column_major, 2, 2);
  const Graph graph = device().capture([&] {
    deep_copy(b, a);
    deep_copy(a, 7);
  });
  EXPECT_EQ(values_of(b), Numbers(4, 0));
  buffer.write(Numbers{5, 6, 7, 8});
  graph.replay();
  EXPECT_EQ(values_of(b), (Numbers{5, 6, 7, 8}));
  EXPECT_EQ(values_of(a), Numbers(4, 7));
}

TEST_P(Views, HoldStructsInEightDimensions) {
  struct Pair {
    short tag;
    float value;
  };
  const View<Pair, 8> a(device(), "a", 2, 1, 2, 1, 3, 1, 1, 2);
  deep_copy(a, Pair{7, 0.5F});
  for (const Pair& pair : values_of(a)) EXPECT_TRUE(pair.tag == 7 && pair.value == 0.5F);
}

TEST_P(Views, MirrorsCopyNothingAndTheHostCannotTouchADevicesMemory) {
  const View<int> a = view_of(Numbers{4, 5});
  EXPECT_EQ(create_mirror(a)(1), 0);
  if (!device().info().has_separate_memory) {
    EXPECT_EQ(create_mirror_view(a).data(), a.data());
    return;
  }
  EXPECT_EQ(create_mirror_view(a)(1), 0);
  EXPECT_TRUE(fails_with([&] { a(1) = 0; }, {"values(1)", device().name(), "create_mirror_view"}));
  const View<int> host(host_device(), "host", 2);
  EXPECT_TRUE(
      fails_with([&] { parallel_for(2, KILN_LAMBDA((host, a), (int i) { a(i) = host(i); })); },
                 {"views_test.cpp", "cannot reach the view 'host'"}));
}

TEST(HostViews, BadShapesAndIndicesAreNamed) {
  const Device& host = host_device();
  const View<int, 2> a(host, "a", 2, 3);
  EXPECT_TRUE(fails_with([&] { a(2, 0) = 1; }, {"a(2, 0)", "2 x 3"}));
  EXPECT_TRUE(fails_with([&] { (void)subview(a, 0, std::pair(1, 4)); }, {"[1, 4)", "'a'"}));
  EXPECT_TRUE(
      fails_with([&] { deep_copy(a, View<int, 2>(host, "b", 3, 2)); }, {"2 x 3", "'b' has 3 x 2"}));
  EXPECT_TRUE(fails_with([&] { View<int>(host, "c", -1); }, {"'c'", "-1"}));
  EXPECT_TRUE(fails_with([&] { View<int, 2>(host, "d", 1L << 40, 1L << 40); }, {"'d'", "larger"}));
  EXPECT_TRUE(fails_with([&] { (void)View<int>::wrap(a.memory(), "e", {7}); }, {"'e'", "has 24"}));
  EXPECT_TRUE(fails_with([&] { View<int, 0>()() = 1; }, {"never given memory"}));
}

TEST(HostViews, FollowAPoolThatGrows) {
  const MemoryPool pool(host_device());
  const Buffer<int> piece = pool.reserve<int>(3);
  piece.write(Numbers{1, 2, 3});
  const auto tail = subview(View<int>::wrap(piece, "piece", {3}), std::pair(1, 3));
  pool.resize(4096);
  tail(1) += 10;
  EXPECT_EQ(piece.download(), (Numbers{1, 2, 13}));
}

TEST(HostViews, OffsetsHave64Bits) {
  constexpr std::size_t bytes = 70'000UL * 70'000;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) GTEST_SKIP() << "no address space for 4.9 GB";
  const auto a =
      View<char, 2>::wrap(host_device(), "a", static_cast<char*>(pages), {70'000, 70'000});
  EXPECT_EQ(a.offset(69'999, 69'999), 4'899'999'999);
  parallel_for(Range(69'999, 70'000), KILN_LAMBDA((a), (int i) { a(i, i) = 5; }));
  EXPECT_EQ(static_cast<char*>(pages)[4'899'999'999], 5);
  munmap(pages, bytes);
}

}  // namespace
}  // namespace kiln::test
