#pragma once
#include <cstddef>
#include <memory>

#include "kiln/device.hpp"

namespace kiln {

namespace detail {
struct PoolState;
}

/// One allocation that is handed out in pieces, to save calls to the driver. A piece returns when
/// its last handle goes, so work on it must be in the stream that will use the pool next.
///
/// A change of size packs the pieces into a new allocation. Handles and graphs stay valid; raw
/// addresses do not, and no other thread may use a piece meanwhile.
class MemoryPool {
 public:
  explicit MemoryPool(const Device& device, MemoryKind kind = MemoryKind::device);
  bool operator==(const MemoryPool&) const noexcept = default;

  /// Takes the first gap that fits. If none does, the pool is packed, and grows by what is missing.
  [[nodiscard]] Memory reserve_bytes(std::size_t count) const;

  template <class T>
  [[nodiscard]] Buffer<T> reserve(std::size_t count) const {
    return Buffer<T>(reserve_entries(count, sizeof(T)));
  }

  [[nodiscard]] Device device() const;
  [[nodiscard]] std::size_t size_bytes() const;
  /// The sum of the pieces, each rounded up to the alignment.
  [[nodiscard]] std::size_t reserved_bytes() const;
  [[nodiscard]] std::size_t reservation_count() const;

  /// Throws if the pieces would not fit.
  void resize(std::size_t bytes) const;
  void shrink_to_fit() const;

  /// Pieces start at multiples of this many bytes from the pool's start: 128 unless set.
  [[nodiscard]] std::size_t alignment() const;
  void set_alignment(std::size_t bytes) const;

 private:
  [[nodiscard]] Memory reserve_entries(std::size_t count, std::size_t entry_bytes) const;
  std::shared_ptr<detail::PoolState> state_;
};

}  // namespace kiln
