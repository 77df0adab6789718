#pragma once
// Large arrays. The first touch of a page costs far more than filling it, so all cores share that.
#include <sys/mman.h>

#include <cstddef>
#include <vector>

#include "support/parallel.hpp"

namespace kiln {

/// Gives an empty vector or string room for `count` entries, all of which will soon be written.
template <class Container>
void reserve_pages(Container& container, std::size_t count) {
  constexpr std::int64_t page = 4096, grain = 512;
  container.reserve(count);
  const auto pages = static_cast<std::int64_t>(count * sizeof(*container.data())) / page;
  if (pages < 2 * grain) return;
  char* const start = reinterpret_cast<char*>(container.data());
  const std::uintptr_t skipped = page - reinterpret_cast<std::uintptr_t>(start) % page;
  madvise(start + skipped, (pages - 1) * page, MADV_HUGEPAGE);
  if (host_threads() == 1) return;
  volatile char* const bytes = start;
  in_parallel(pages, grain, [&](std::int64_t first, std::int64_t end) {
    for (; first < end; ++first) bytes[first * page] = 0;
  });
}

template <class T>
[[nodiscard]] std::vector<T> filled_vector(std::size_t count, const T& value = {}) {
  std::vector<T> vector;
  reserve_pages(vector, count);
  vector.resize(count, value);
  return vector;
}

/// The values, each converted to T.
template <class T, class Range>
[[nodiscard]] std::vector<T> copied_vector(const Range& values) {
  std::vector<T> vector;
  reserve_pages(vector, values.size());
  vector.assign(values.begin(), values.end());
  return vector;
}

}  // namespace kiln
