#pragma once
#include <atomic>
#include <cstdint>

namespace kiln {

/// Sets `least` to `value` if that is less. Threads may do so side by side.
inline void lower_to(std::int64_t& least, std::int64_t value) {
  const std::atomic_ref shared(least);
  std::int64_t seen = shared.load(std::memory_order_relaxed);
  while (value < seen && !shared.compare_exchange_weak(seen, value, std::memory_order_relaxed)) {
  }
}

}  // namespace kiln
