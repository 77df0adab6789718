#include "comm/joins.hpp"

#include <algorithm>
#include <numeric>

#include "comm/labels.hpp"

namespace kiln::comm {
namespace {

struct Groups {
  Lists members;
  std::vector<std::int64_t> labels;
};

/// In order of their first entries, so that kernels walk through a vector from end to end.
Groups group_by_label(std::span<const std::int32_t> entries, std::span<const std::int64_t> labels) {
  using Labelled = std::pair<std::int64_t, std::int32_t>;
  std::vector<Labelled> sorted;
  for (std::int32_t i = 0; i < std::ssize(labels); ++i) {
    if (labels[i] >= 0) sorted.emplace_back(labels[i], entries.empty() ? i : entries[i]);
  }
  std::sort(sorted.begin(), sorted.end());
  sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());

  std::vector<std::pair<std::int32_t, std::int32_t>> firsts;  // An entry, and its place in sorted.
  for (std::int32_t i = 0; i < std::ssize(sorted); ++i) {
    if (i == 0 || sorted[i].first != sorted[i - 1].first) firsts.emplace_back(sorted[i].second, i);
  }
  std::sort(firsts.begin(), firsts.end());

  Groups groups;
  for (const auto& [entry, first] : firsts) {
    const std::int64_t label = sorted[first].first;
    for (std::size_t i = first; i < sorted.size() && sorted[i].first == label; ++i) {
      groups.members.items.push_back(sorted[i].second);
    }
    groups.members.starts.push_back(static_cast<std::int32_t>(groups.members.items.size()));
    groups.labels.push_back(label);
  }
  return groups;
}

/// The slots follow the labels, on which both ends of a message agree.
std::vector<Holder> find_slots(const Comm& comm, const std::vector<std::int64_t>& labels) {
  if (comm.size() == 1) return {};
  std::vector<Key> keys(labels.size());
  std::ranges::transform(labels, keys.begin(), [](std::int64_t label) { return Key{label}; });
  std::vector<Holder> slots = find_holders(comm, keys);
  std::sort(slots.begin(), slots.end(), [&](const Holder& a, const Holder& b) {
    return std::pair(a.rank, labels[a.index]) < std::pair(b.rank, labels[b.index]);
  });
  return slots;
}

}  // namespace

Joins find_joins(const Comm& comm, std::span<const std::int32_t> entries,
                 std::span<const std::int64_t> labels) {
  const Groups groups = group_by_label(entries, labels);
  const std::vector<Holder> slots = find_slots(comm, groups.labels);

  Joins joins;
  for (std::int32_t slot = 0; slot < std::ssize(slots); ++slot) {
    if (slot == 0 || slots[slot].rank != slots[slot - 1].rank) {
      joins.messages.push_back({slots[slot].rank, slot});
    }
    ++joins.messages.back().count;
  }

  std::vector<std::int32_t> by_group(slots.size());
  std::iota(by_group.begin(), by_group.end(), 0);
  std::stable_sort(by_group.begin(), by_group.end(),
                   [&](std::int32_t a, std::int32_t b) { return slots[a].index < slots[b].index; });
  joins.group_of_slot.resize(slots.size());
  auto next = by_group.begin();
  std::vector<std::int32_t> sources;
  for (std::int32_t group = 0; group < groups.members.size(); ++group) {
    const std::span<const std::int32_t> members = groups.members[group];
    sources.clear();
    std::ptrdiff_t lower_ranks = 0;
    for (; next != by_group.end() && slots[*next].index == group; ++next) {
      sources.push_back(*next);
      joins.group_of_slot[*next] = joins.shared.size();
      if (slots[*next].rank < comm.rank()) ++lower_ranks;
    }
    if (!sources.empty()) {
      sources.insert(sources.begin() + lower_ranks, -1);
      joins.sources.add(sources);
      joins.shared.add(members);
    } else if (members.size() == 2) {
      joins.pairs.insert(joins.pairs.end(), members.begin(), members.end());
    } else if (members.size() > 2) {
      joins.larger.add(members);
    }
  }
  return joins;
}

}  // namespace kiln::comm
