#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/comm.hpp"

namespace kiln::comm {

/// Lists of indices, end to end.
struct Lists {
  std::vector<std::int32_t> starts{0};
  std::vector<std::int32_t> items;

  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(starts.size() - 1); }
  [[nodiscard]] std::span<const std::int32_t> operator[](std::int32_t list) const {
    return std::span(items).subspan(starts[list], starts[list + 1] - starts[list]);
  }
  void add(std::span<const std::int32_t> list) {
    items.insert(items.end(), list.begin(), list.end());
    starts.push_back(static_cast<std::int32_t>(items.size()));
  }
};

/// The slots that are exchanged with one rank. They have the same places in the outgoing and the
/// incoming buffer.
struct Message {
  int rank = 0;
  std::int32_t first = 0;
  std::int32_t count = 0;
};

/// Which entries of a vector are joined. A group is this rank's entries of one label, in order.
struct Joins {
  /// The groups that no other rank has: those of two entries, and the larger ones.
  std::vector<std::int32_t> pairs;
  Lists larger;

  /// The groups that other ranks have too, and for each its slots in order of rank, where -1 stands
  /// for this rank.
  Lists shared;
  Lists sources;
  std::vector<std::int32_t> group_of_slot;
  std::vector<Message> messages;
};

/// `entries` is empty if there is a label for every entry. Collective.
[[nodiscard]] Joins find_joins(const Comm& comm, std::span<const std::int32_t> entries,
                               std::span<const std::int64_t> labels);

}  // namespace kiln::comm
