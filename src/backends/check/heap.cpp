#include "backends/check/heap.hpp"

#include <algorithm>
#include <cstring>

#include "backends/host/machine.hpp"
#include "support/fail.hpp"

namespace kiln::check {
namespace {

constexpr std::uint32_t unwritten_word = 0xFFFBADBA;

std::size_t in_whole_words(std::size_t bytes) { return (bytes + 3) / 4 * 4; }

}  // namespace

void Heap::Allocation::notice_host_writes(std::size_t offset, std::size_t bytes) {
  if (!host_can_write) return;
  for (std::size_t at = offset; at < offset + bytes; ++at) {
    if (std::memcmp(data + at / 4 * 4, &unwritten_word, 4) != 0) written[at] = 1;
  }
}

void* Heap::allocate(std::size_t bytes, MemoryKind kind) {
  if (bytes > backend::host_memory_bytes() / 2) return nullptr;
  std::vector<std::uint8_t> written(bytes);
  auto* data = static_cast<std::byte*>(backend::allocate_host(in_whole_words(bytes)));
  if (data == nullptr) return nullptr;
  for (std::size_t at = 0; at < bytes; at += 4) std::memcpy(data + at, &unwritten_word, 4);
  allocations_[data] = {data, std::move(written), kind != MemoryKind::device};
  return data;
}

void Heap::release(void* address) noexcept {
  const auto found = allocations_.find(address);
  backend::release_host(address, in_whole_words(found->second.written.size()));
  allocations_.erase(found);
}

Heap::Allocation* Heap::find(const void* address) {
  const auto after = allocations_.upper_bound(address);
  if (after == allocations_.begin()) return nullptr;
  Allocation& allocation = std::prev(after)->second;
  return std::less<>()(address, allocation.data + allocation.written.size()) ? &allocation
                                                                             : nullptr;
}

Heap::Allocation* Heap::find_whole(const void* address, std::size_t bytes) {
  Allocation* allocation = find(address);
  if (allocation == nullptr) return nullptr;
  const std::size_t offset = static_cast<const std::byte*>(address) - allocation->data;
  if (bytes > allocation->written.size() - offset) {
    fail(ErrorKind::device,
         "a copy of {} bytes from byte {} on runs past an allocation of {} bytes", bytes, offset,
         allocation->written.size());
  }
  return allocation;
}

void Heap::copy(void* destination, const void* source, std::size_t bytes) {
  Allocation* const from = find_whole(source, bytes);
  if (Allocation* const to = find_whole(destination, bytes)) {
    std::uint8_t* marks = &to->written[static_cast<std::byte*>(destination) - to->data];
    if (from == nullptr) {
      std::fill_n(marks, bytes, 1);
    } else {
      const std::size_t offset = static_cast<const std::byte*>(source) - from->data;
      from->notice_host_writes(offset, bytes);
      std::memmove(marks, &from->written[offset], bytes);
    }
  }
  std::memmove(destination, source, bytes);
}

void Heap::zero(void* address, std::size_t bytes) {
  if (Allocation* const to = find_whole(address, bytes)) {
    std::fill_n(&to->written[static_cast<std::byte*>(address) - to->data], bytes, 1);
  }
  std::memset(address, 0, bytes);
}

}  // namespace kiln::check
