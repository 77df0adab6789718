#include "comm/labels.hpp"

#include <algorithm>
#include <tuple>

namespace kiln::comm {
namespace {

struct Entry {
  Key key{};
  std::int32_t rank = 0;
  std::int32_t index = 0;
};

int meeting_rank(const Key& key, int ranks) {
  std::uint64_t hash = 0;
  for (const std::int64_t word : key) {
    hash = (hash + static_cast<std::uint64_t>(word)) * 0x9E3779B97F4A7C15U;
    hash ^= hash >> 32;
  }
  return static_cast<int>(hash % ranks);
}

template <class T>
std::vector<T> joined(const std::vector<std::vector<T>>& lists) {
  std::vector<T> all;
  for (const std::vector<T>& list : lists) all.insert(all.end(), list.begin(), list.end());
  return all;
}

}  // namespace

std::vector<Holder> find_holders(const Comm& comm, std::span<const Key> keys) {
  if (comm.size() == 1) return {};
  std::vector<std::vector<Entry>> questions(comm.size());
  for (std::int32_t index = 0; index < std::ssize(keys); ++index) {
    questions[meeting_rank(keys[index], comm.size())].push_back({keys[index], comm.rank(), index});
  }
  std::vector<Entry> met = joined(comm.exchange(questions));
  std::sort(met.begin(), met.end(), [](const Entry& a, const Entry& b) { return a.key < b.key; });

  std::vector<std::vector<Holder>> answers(comm.size());
  std::int64_t label = comm.rank();
  for (auto first = met.begin(); first != met.end(); label += comm.size()) {
    const auto last =
        std::find_if(first, met.end(), [&](const Entry& entry) { return entry.key != first->key; });
    for (auto asker = first; asker != last; ++asker) {
      for (auto other = first; other != last; ++other) {
        if (other != asker) answers[asker->rank].push_back({label, asker->index, other->rank});
      }
    }
    first = last;
  }
  std::vector<Holder> holders = joined(comm.exchange(answers));
  std::sort(holders.begin(), holders.end(), [](const Holder& a, const Holder& b) {
    return std::tie(a.rank, a.label) < std::tie(b.rank, b.label);
  });
  return holders;
}

}  // namespace kiln::comm
