#pragma once
// Arrays with an entry for each element, and the parallel loops that fill them.
#include <algorithm>
#include <atomic>
#include <memory>
#include <mutex>
#include <numeric>
#include <optional>
#include <span>
#include <vector>

#include "kiln/mesh.hpp"
#include "support/parallel.hpp"

namespace kiln::meshing {

template <class T>
struct Uninitialised : std::allocator<T> {
  using std::allocator<T>::allocator;
  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
};

/// A vector that does not zero its entries, so that the threads that fill it also map its pages.
template <class T>
using Array = std::vector<T, Uninitialised<T>>;

using Blocks = std::span<const ElementBlock>;

inline std::int32_t count_of(Blocks blocks) {
  return blocks.empty() ? 0 : blocks.back().first + blocks.back().count;
}

inline std::size_t block_of(Blocks blocks, std::int32_t element) {
  std::size_t block = 0;
  while (element >= blocks[block].first + blocks[block].count) ++block;
  return block;
}

/// Some values for each element, as many as its shape asks for. Copies share them.
template <class T>
class Rows {
 public:
  Rows() = default;

  /// `width` takes an element's reference cell. The values are not set.
  template <class Width>
  Rows(Blocks blocks, Width width) {
    std::ptrdiff_t size = 0;
    for (const auto [shape, first, count] : blocks) {
      const auto each = static_cast<std::ptrdiff_t>(width(fe::reference_cell(shape)));
      runs_.push_back({first + count, each, size - first * each});
      size += count * each;
    }
    values_ = std::make_shared<Array<T>>(size);
    data_ = values_->data();
  }

  std::span<T> operator[](std::int32_t element) const {
    const Run* run = runs_.data();
    while (element >= run->end) ++run;
    return {data_ + (run->offset + element * run->width), static_cast<std::size_t>(run->width)};
  }

  [[nodiscard]] std::span<T> all() const { return *values_; }

 private:
  struct Run {
    std::int32_t end;
    std::ptrdiff_t width;
    std::ptrdiff_t offset;
  };

  std::vector<Run> runs_;
  std::shared_ptr<Array<T>> values_;
  T* data_ = nullptr;
};

/// A row with a value for each of an element's entities of one dimension.
template <class T>
Rows<T> entity_rows(Blocks blocks, int dimension) {
  return {blocks, [&](const fe::ReferenceCell& cell) { return cell.entities[dimension].size(); }};
}

inline constexpr std::int64_t loop_grain = 4096;

template <class Visit>
void each_index(std::int64_t count, const Visit& visit) {
  in_parallel(count, loop_grain, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t i = first; i < end; ++i) visit(i);
  });
}

/// Calls `visit(element, reference cell)` on all cores.
template <class Visit>
void each_element(Blocks blocks, const Visit& visit) {
  for (const ElementBlock& block : blocks) {
    const fe::ReferenceCell& cell = fe::reference_cell(block.shape);
    each_index(block.count,
               [&](std::int64_t i) { visit(static_cast<std::int32_t>(block.first + i), cell); });
  }
}

/// What `visit(element, reference cell, list)` adds to its list, in order of element.
template <class T, class Visit>
std::vector<T> collect(Blocks blocks, const Visit& visit) {
  std::vector<T> all;
  for (const ElementBlock& block : blocks) {
    const fe::ReferenceCell& cell = fe::reference_cell(block.shape);
    std::vector<std::vector<T>> lists(block.count / loop_grain + 1);
    in_parallel(block.count, loop_grain, [&](std::int64_t first, std::int64_t end) {
      std::vector<T> list;
      for (auto i = static_cast<std::int32_t>(first); i < end; ++i) {
        visit(block.first + i, cell, list);
      }
      lists[first / loop_grain] = std::move(list);
    });
    for (const std::vector<T>& list : lists) all.insert(all.end(), list.begin(), list.end());
  }
  return all;
}

template <class T>
void sort_distinct(std::vector<T>& items) {
  if (!std::is_sorted(items.begin(), items.end())) std::sort(items.begin(), items.end());
  items.erase(std::unique(items.begin(), items.end()), items.end());
}

/// A counting sort on all cores. Within a bucket, items come in any order.
class Buckets {
 public:
  /// `list(add)` calls `add(bucket, item)` for each item, from any thread. It is called twice.
  template <class List>
  Buckets(std::size_t count, const List& list) : starts_(count + 1) {
    list([&](std::size_t bucket, std::uint32_t) {
      std::atomic_ref(starts_[bucket]).fetch_add(1, std::memory_order_relaxed);
    });
    std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
    items_.resize(starts_.back());
    list([&](std::size_t bucket, std::uint32_t item) {
      items_[std::atomic_ref(starts_[bucket]).fetch_sub(1, std::memory_order_relaxed) - 1] = item;
    });
  }

  /// Calls `visit(first, end)` on all cores, for ranges of buckets that hold about as many items.
  template <class Visit>
  void each_range(const Visit& visit) const {
    const auto bucket_at = [&](std::int64_t item) {
      return std::lower_bound(starts_.begin(), starts_.end(), item) - starts_.begin();
    };
    in_parallel(std::ssize(items_), loop_grain, [&](std::int64_t first, std::int64_t end) {
      visit(bucket_at(first), bucket_at(end));
    });
  }

  [[nodiscard]] std::uint32_t start(std::size_t bucket) const { return starts_[bucket]; }
  std::span<const std::uint32_t> operator[](std::size_t bucket) const {
    return {items_.data() + starts_[bucket], items_.data() + starts_[bucket + 1]};
  }

 private:
  std::vector<std::uint32_t> starts_;
  Array<std::uint32_t> items_;
};

/// Gives indices new numbers in the order of their first use.
struct Renumbering {
  explicit Renumbering(std::size_t count) : numbers(count, -1) {}

  std::int32_t operator()(std::int32_t index) {
    if (numbers[index] < 0) {
      numbers[index] = static_cast<std::int32_t>(originals.size());
      originals.push_back(index);
    }
    return numbers[index];
  }

  /// Starts again, in a time that grows with the indices that were used.
  void forget() {
    for (const std::int32_t index : originals) numbers[index] = -1;
    originals.clear();
  }

  std::vector<std::int32_t> numbers;  ///< -1 for an index that was not used.
  std::vector<std::int32_t> originals;
};

/// A value that the first thread to ask for it makes.
template <class T>
class Lazy {
 public:
  template <class Make>
  const T& get(const Make& make) const {
    if (const T* value = ready_.load(std::memory_order_acquire)) return *value;
    const std::lock_guard lock(mutex_);
    if (!value_) value_ = std::make_unique<const T>(make());
    ready_.store(value_.get(), std::memory_order_release);
    return *value_;
  }

 private:
  mutable std::atomic<const T*> ready_ = nullptr;
  mutable std::mutex mutex_;
  mutable std::unique_ptr<const T> value_;
};

}  // namespace kiln::meshing
