#pragma once
#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "kiln/buffer.hpp"

namespace kiln::check {

/// The device's allocations, each with a record of which of its bytes have been written. New memory
/// holds a pattern that reads as NaN in either precision.
class Heap {
 public:
  struct Allocation {
    std::byte* data = nullptr;
    std::vector<std::uint8_t> written;  ///< For each byte.
    bool host_can_write = false;

    /// Marks as written the words of a range that the host has changed behind Kiln's back.
    void notice_host_writes(std::size_t offset, std::size_t bytes);
  };

  /// Null if there is not enough memory.
  [[nodiscard]] void* allocate(std::size_t bytes, MemoryKind kind);
  void release(void* address) noexcept;

  /// The allocation that holds `address`, or null.
  [[nodiscard]] Allocation* find(const void* address);

  /// Either side may be the host's memory. Bytes that were not written stay so in their copy.
  void copy(void* destination, const void* source, std::size_t bytes);
  void zero(void* address, std::size_t bytes);

 private:
  /// The same, but throws if the range runs past the allocation's end.
  [[nodiscard]] Allocation* find_whole(const void* address, std::size_t bytes);

  std::map<const void*, Allocation> allocations_;
};

}  // namespace kiln::check
