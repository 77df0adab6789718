#include "kiln/memory_pool.hpp"

#include <map>

#include "runtime/capture.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace detail {

struct PoolState {
  struct Piece {
    Allocation* allocation;
    std::size_t bytes;
  };

  PoolState(const Device& owner, MemoryKind memory_kind) : device(owner), kind(memory_kind) {}

  [[nodiscard]] static std::size_t round_up(std::size_t bytes, std::size_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
  }

  [[nodiscard]] std::size_t packed_bytes(std::size_t multiple) const {
    std::size_t total = 0;
    for (const auto& [offset, piece] : pieces) total += round_up(piece.bytes, multiple);
    return total;
  }

  [[nodiscard]] std::byte* start() const { return static_cast<std::byte*>(block.address()); }

  /// The offset of the first gap that holds `bytes`, or else of the end of the last piece.
  [[nodiscard]] std::size_t first_gap(std::size_t bytes) const {
    std::size_t free_from = 0;
    for (const auto& [offset, piece] : pieces) {
      if (offset - free_from >= bytes) break;
      free_from = offset + round_up(piece.bytes, alignment);
    }
    return free_from;
  }

  /// Packs the pieces into a new block. If that fails, nothing has changed.
  void move_to_block(std::size_t bytes, std::size_t multiple) {
    const Memory fresh = device.allocate_bytes(bytes, kind);
    std::map<std::size_t, Piece> moved;
    if (!pieces.empty()) {
      refuse_in_capture(*Access::state(device)->hardware, "resize a pool");
      device.finish_all();
      std::size_t end = 0;
      for (const auto& [offset, piece] : pieces) {
        fresh.slice_bytes(end, piece.bytes).copy_from(block.slice_bytes(offset, piece.bytes));
        moved.emplace(end, piece);
        end += round_up(piece.bytes, multiple);
      }
      device.finish();
      ++relocation_count();
    }
    block = fresh;
    alignment = multiple;
    pieces = std::move(moved);
    for (const auto& [offset, piece] : pieces) piece.allocation->address = start() + offset;
  }

  void resize(std::size_t bytes) {
    const std::size_t reserved = packed_bytes(alignment);
    require(bytes >= reserved, "cannot resize a pool to {} bytes: {} are reserved", bytes,
            reserved);
    const std::size_t padded = round_up(bytes_of_entries(bytes, 1), alignment);
    if (padded != block.size_bytes()) move_to_block(padded, alignment);
  }

  Device device;
  MemoryKind kind;
  std::mutex mutex;
  Memory block;
  std::size_t alignment = 128;
  std::map<std::size_t, Piece> pieces;  ///< By offset.
};

std::atomic<std::uint64_t>& relocation_count() {
  static std::atomic<std::uint64_t> count = 0;
  return count;
}

}  // namespace detail

MemoryPool::MemoryPool(const Device& device, MemoryKind kind)
    : state_(std::make_shared<detail::PoolState>(device, kind)) {}

Memory MemoryPool::reserve_entries(std::size_t count, std::size_t entry_bytes) const {
  detail::PoolState& pool = *state_;
  const std::size_t bytes = detail::bytes_of_entries(count, entry_bytes);
  if (bytes == 0) return pool.device.allocate_bytes(0, pool.kind);

  std::unique_lock lock(pool.mutex);
  const std::size_t padded = detail::PoolState::round_up(bytes, pool.alignment);
  std::size_t offset = pool.first_gap(padded);
  if (offset + padded > pool.block.size_bytes()) {
    offset = pool.packed_bytes(pool.alignment);
    pool.move_to_block(std::max(offset + padded, pool.block.size_bytes()), pool.alignment);
  }
  auto* piece =
      new detail::Allocation{detail::Access::state(pool.device), pool.start() + offset, pool.kind};
  pool.pieces.emplace(offset, detail::PoolState::Piece{piece, bytes});
  lock.unlock();

  const auto give_back = [owner = state_](detail::Allocation* allocation) {
    const std::lock_guard guard(owner->mutex);
    owner->pieces.erase(static_cast<std::size_t>(allocation->address - owner->start()));
    delete allocation;
  };
  return detail::Access::memory({piece, give_back}, bytes);
}

Memory MemoryPool::reserve_bytes(std::size_t count) const { return reserve_entries(count, 1); }

Device MemoryPool::device() const { return state_->device; }

std::size_t MemoryPool::size_bytes() const {
  const std::lock_guard lock(state_->mutex);
  return state_->block.size_bytes();
}

std::size_t MemoryPool::reserved_bytes() const {
  const std::lock_guard lock(state_->mutex);
  return state_->packed_bytes(state_->alignment);
}

std::size_t MemoryPool::reservation_count() const {
  const std::lock_guard lock(state_->mutex);
  return state_->pieces.size();
}

void MemoryPool::resize(std::size_t bytes) const {
  const std::lock_guard lock(state_->mutex);
  state_->resize(bytes);
}

void MemoryPool::shrink_to_fit() const {
  const std::lock_guard lock(state_->mutex);
  state_->resize(state_->packed_bytes(state_->alignment));
}

std::size_t MemoryPool::alignment() const {
  const std::lock_guard lock(state_->mutex);
  return state_->alignment;
}

void MemoryPool::set_alignment(std::size_t bytes) const {
  require(bytes >= 1 && bytes <= 1 << 30, "a pool's alignment is from 1 byte to 1 GiB, not {}",
          bytes);
  const std::lock_guard lock(state_->mutex);
  if (state_->pieces.empty()) state_->alignment = bytes;
  if (bytes != state_->alignment) state_->move_to_block(state_->packed_bytes(bytes), bytes);
}

}  // namespace kiln
