#include "engine/patches.hpp"

#include <algorithm>
#include <bit>

#include "engine/restriction_state.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace kiln::engine {
namespace {

/// Counts the nodes of one patch after another, in a hash table.
class PatchMaker {
 public:
  PatchMaker(int nodes, int elements)
      : nodes_(nodes),
        elements_(elements),
        table_(std::bit_ceil(std::size_t{2} * nodes * elements)),
        cells_(std::size_t{1} * nodes * elements) {}

  void make(std::span<const std::int32_t> indices, std::vector<std::int32_t>& nodes,
            std::vector<std::uint32_t>& runs, std::uint32_t* slots) {
    found_.clear();
    for (std::size_t i = 0; i < indices.size(); ++i) cells_[i] = count(indices[i]);
    std::ranges::sort(found_);
    std::uint32_t place = 0;
    for (const std::uint64_t key : found_) {
      Cell& cell = table_[static_cast<std::uint32_t>(key)];
      cell.word = static_cast<std::uint32_t>(nodes.size()) | place << 16;
      for (const std::uint32_t end = place + cell.count; place < end;) {
        const auto length = std::min<std::uint32_t>(end - place, Patches::longest_run);
        nodes.push_back(cell.node);
        runs.push_back(place | length << 16);
        place += length;
      }
      cell.count = 0;
    }
    for (int e = 0, i = 0; e < elements_; ++e) {
      for (int node = 0; node < nodes_; ++node, ++i) {
        // Elements past the last put their values where nothing reads them.
        std::uint32_t unused = static_cast<std::uint32_t>(i) << 16;
        std::uint32_t& word = i < std::ssize(indices) ? table_[cells_[i]].word : unused;
        slots[node * elements_ + e] = word;
        word += 1U << 16;
      }
    }
  }

 private:
  struct Cell {
    std::int32_t node = 0;
    std::uint32_t count = 0;  ///< 0 if the cell is free.
    std::uint32_t word = 0;
  };

  std::uint32_t count(std::int32_t node) {
    const auto mask = static_cast<std::uint32_t>(table_.size() - 1);
    std::uint32_t at = static_cast<std::uint32_t>(node) * 2654435761U >> 15 & mask;
    while (table_[at].count > 0 && table_[at].node != node) at = (at + 1) & mask;
    if (table_[at].count++ == 0) found_.push_back(static_cast<std::uint64_t>(node) << 32 | at);
    table_[at].node = node;
    return at;
  }

  int nodes_;
  int elements_;
  std::vector<Cell> table_;
  std::vector<std::uint32_t> cells_;  ///< Of each index.
  std::vector<std::uint64_t> found_;  ///< Each node, and its cell.
};

}  // namespace

Patches make_patches(const RestrictionState& map, int elements_in_patch) {
  const std::size_t each = std::size_t{1} * elements_in_patch * map.nodes_per_element();
  const std::size_t count = (map.indices.size() + each - 1) / each;
  std::vector<std::vector<std::int32_t>> own_nodes(count);
  std::vector<std::vector<std::uint32_t>> own_runs(count);
  auto slots = filled_vector<std::uint32_t>(count * each);
  in_parallel(static_cast<std::int64_t>(count), 16, [&](std::int64_t first, std::int64_t end) {
    PatchMaker maker(map.nodes_per_element(), elements_in_patch);
    for (std::int64_t patch = first; patch < end; ++patch) {
      const auto rest = std::span(map.indices).subspan(patch * each);
      maker.make(rest.first(std::min(each, rest.size())), own_nodes[patch], own_runs[patch],
                 &slots[patch * each]);
    }
  });
  std::vector<std::int32_t> firsts{0};
  for (const auto& own : own_nodes)
    firsts.push_back(firsts.back() + static_cast<std::int32_t>(own.size()));
  std::vector<std::int32_t> nodes;
  std::vector<std::uint32_t> runs;
  reserve_pages(nodes, firsts.back());
  reserve_pages(runs, firsts.back());
  for (std::size_t patch = 0; patch < count; ++patch) {
    nodes.insert(nodes.end(), own_nodes[patch].begin(), own_nodes[patch].end());
    runs.insert(runs.end(), own_runs[patch].begin(), own_runs[patch].end());
  }
  return {map.device.upload(firsts), map.device.upload(nodes), map.device.upload(runs),
          map.device.upload(slots)};
}

}  // namespace kiln::engine
