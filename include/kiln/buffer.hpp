#pragma once
#include <cstddef>
#include <memory>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "kiln/element_type.hpp"

namespace kiln {

class Device;
namespace detail {
struct Allocation;
struct Access;
}  // namespace detail

enum class MemoryKind : std::uint8_t {
  device,  ///< For kernels. The host reaches it by copies.
  pinned,  ///< Host memory that copies without blocking. Most devices' kernels can reach it too.
  shared,  ///< One address for host and device; the driver moves the pages.
};

/// Untyped device memory, counted in bytes. Copies and slices share one allocation, which keeps its
/// device alive. Like a pointer, a const handle may be written through. A default-constructed or
/// empty handle reaches a kernel as a null pointer.
///
/// Every operation is ordered on the device's current stream. A range that does not fit throws.
class Memory {
 public:
  Memory() noexcept = default;

  [[nodiscard]] std::size_t size_bytes() const noexcept { return size_bytes_; }
  [[nodiscard]] bool empty() const noexcept { return size_bytes_ == 0; }
  [[nodiscard]] ElementType element_type() const noexcept { return element_type_; }
  [[nodiscard]] MemoryKind kind() const noexcept;

  /// False for a default-constructed handle alone; `device()` then throws.
  [[nodiscard]] bool has_device() const noexcept { return allocation_ != nullptr; }
  [[nodiscard]] Device device() const;

  /// The address that a kernel sees; null if empty. The host may use it if `is_host_accessible()`.
  [[nodiscard]] void* address() const noexcept;
  [[nodiscard]] bool is_host_accessible() const noexcept;

  /// Whether the two share a byte.
  [[nodiscard]] bool overlaps(const Memory& other) const noexcept;

  [[nodiscard]] Memory slice_bytes(std::size_t first, std::size_t count) const;

  /// The same bytes under another element type. Other handles keep theirs.
  [[nodiscard]] Memory with_element_type(ElementType type) const;

  /// Copies between the host and the start of this memory, and returns when that is done.
  void write_bytes(std::span<const std::byte> source) const;
  void read_bytes(std::span<std::byte> destination) const;

  /// The same without waiting: the host's side must stay untouched until the stream gets there.
  void write_bytes_async(std::span<const std::byte> source) const;
  void read_bytes_async(std::span<std::byte> destination) const;

  /// Copies all of `source` to the start of this memory. The two may overlap, and may belong to
  /// different devices; only in those cases does the call wait.
  void copy_from(const Memory& source) const;

  /// Sets every byte to zero, without waiting.
  void zero() const;

 protected:
  /// `slice_bytes` with `first` and `count` in entries of `entry_bytes`.
  [[nodiscard]] Memory slice_entries(std::size_t first, std::size_t count,
                                     std::size_t entry_bytes) const;
  /// Throws unless the size is a whole number of entries and the start is aligned for them.
  void check_entries(std::size_t entry_bytes, std::size_t alignment) const;

 private:
  friend struct detail::Access;
  std::shared_ptr<detail::Allocation> allocation_;
  std::size_t offset_bytes_ = 0;
  std::size_t size_bytes_ = 0;
  ElementType element_type_ = ElementType::opaque;
};

/// Device memory counted in entries of `T`. It comes from `Device::allocate` or `Device::upload`.
template <class T>
class Buffer : public Memory {
  static_assert(std::is_trivially_copyable_v<T>, "a buffer's entries are copied as bytes");

 public:
  Buffer() noexcept = default;

  /// Views `memory` as entries of `T`, whatever type it had.
  explicit Buffer(const Memory& memory) : Memory(memory.with_element_type(element_type_of<T>())) {
    check_entries(sizeof(T), alignof(T));
  }

  [[nodiscard]] std::size_t size() const noexcept { return size_bytes() / sizeof(T); }

  /// `address()`, typed.
  [[nodiscard]] T* data() const noexcept { return static_cast<T*>(address()); }

  [[nodiscard]] Buffer slice(std::size_t first, std::size_t count) const {
    return Buffer(slice_entries(first, count, sizeof(T)));
  }

  void write(std::span<const T> source) const { write_bytes(std::as_bytes(source)); }
  void read(std::span<T> destination) const { read_bytes(std::as_writable_bytes(destination)); }
  void write_async(std::span<const T> source) const { write_bytes_async(std::as_bytes(source)); }
  void read_async(std::span<T> destination) const {
    read_bytes_async(std::as_writable_bytes(destination));
  }

  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(size());
    read(values);
    return values;
  }
};

}  // namespace kiln
