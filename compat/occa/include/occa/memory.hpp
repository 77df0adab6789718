#pragma once
#include <occa/dtype.hpp>
#include <occa/handle.hpp>

// The members whose unit depends on OCCA_API_VERSION get other symbols under 1, so that code of
// both kinds can be linked into one program.
#if OCCA_API_VERSION == 1
#define OCCA_UNIT_TAG __attribute__((abi_tag("bytes")))
#define OCCA_UNIT ::occa::detail::Unit::bytes
#else
#define OCCA_UNIT_TAG
#define OCCA_UNIT ::occa::detail::Unit::entries
#endif

namespace occa {

class memory;

namespace detail {
enum class Unit : std::uint8_t { bytes, entries };

/// A count of -1 stands for the whole of the memory that it is counted in.
struct Copy {
  Unit unit = Unit::entries;
  dim_t count = -1;
  dim_t destination_offset = 0;
  dim_t source_offset = 0;
};

void copy(const memory& destination, const void* source, const Copy& range, const json& props);
void copy(void* destination, const memory& source, const Copy& range, const json& props);
/// `range.count` is in the entries of `counted`, which is one of the two.
void copy(const memory& destination, const memory& source, const memory& counted,
          const Copy& range);
void copy(const memory& destination, const memory& source, const memory& counted, const Copy& range,
          const json& props);
}  // namespace detail

/// Device memory. An empty handle reaches a kernel as a null pointer; copying or slicing it does
/// nothing. Copies with the host, or with pinned or unified memory, wait unless `props` has `async:
/// true`.
class memory : public detail::Handle {
 public:
  using Handle::Handle;

  /// The address that a kernel sees.
  template <class T = void>
  [[nodiscard]] T* ptr() {
    return static_cast<T*>(address());
  }
  template <class T = void>
  [[nodiscard]] const T* ptr() const {
    return static_cast<const T*>(address());
  }
  /// The address of the variable that holds `ptr()`.
  [[nodiscard]] void* unwrap();

  /// Changes the type for all copies of this handle, but not for its slices.
  void setDtype(const dtype_t& type);
  [[nodiscard]] const dtype_t& dtype() const;

  [[nodiscard]] udim_t byte_size() const;
  [[nodiscard]] udim_t length() const;
  [[nodiscard]] OCCA_UNIT_TAG udim_t size() const {
    return OCCA_API_VERSION == 1 ? byte_size() : length();
  }

  /// In entries. The slice keeps the allocation alive.
  [[nodiscard]] memory slice(dim_t offset, dim_t count = -1) const;
  memory operator+(dim_t offset) const { return slice(offset); }
  memory& operator+=(dim_t offset) { return *this = slice(offset); }
  [[nodiscard]] memory cast(const dtype_t& type) const;
  [[nodiscard]] memory clone() const;

  OCCA_UNIT_TAG void copyFrom(const void* source, dim_t count = -1, dim_t offset = 0,
                              const json& props = json()) {
    detail::copy(*this, source, {OCCA_UNIT, count, offset, 0}, props);
  }
  OCCA_UNIT_TAG void copyFrom(const memory& source, dim_t count = -1, dim_t destination_offset = 0,
                              dim_t source_offset = 0, const json& props = json()) {
    detail::copy(*this, source, *this, {OCCA_UNIT, count, destination_offset, source_offset},
                 props);
  }
  OCCA_UNIT_TAG void copyTo(void* destination, dim_t count = -1, dim_t offset = 0,
                            const json& props = json()) const {
    detail::copy(destination, *this, {OCCA_UNIT, count, 0, offset}, props);
  }
  OCCA_UNIT_TAG void copyTo(const memory& destination, dim_t count = -1,
                            dim_t destination_offset = 0, dim_t source_offset = 0,
                            const json& props = json()) const {
    detail::copy(destination, *this, *this, {OCCA_UNIT, count, destination_offset, source_offset},
                 props);
  }
  void copyFrom(const void* source, const json& props) { detail::copy(*this, source, {}, props); }
  void copyFrom(const memory& source, const json& props) {
    detail::copy(*this, source, *this, {}, props);
  }
  void copyTo(void* destination, const json& props) const {
    detail::copy(destination, *this, {}, props);
  }
  void copyTo(const memory& destination, const json& props) const {
    detail::copy(destination, *this, *this, {}, props);
  }

  memory& swap(memory& other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }

  /// Empties the handle and leaves the allocation in place for the rest of the process.
  void detach();

 private:
  [[nodiscard]] void* address() const;
};

extern memory null;

/// One allocation that is handed out in pieces. Sizes are in bytes.
class memoryPool : public detail::Handle {
 public:
  using Handle::Handle;

  template <class T = void>
  [[nodiscard]] memory reserve(dim_t entries) {
    return reserve(entries, detail::entry_dtype<T>());
  }
  [[nodiscard]] memory reserve(dim_t entries, const dtype_t& type);

  [[nodiscard]] udim_t size() const;
  [[nodiscard]] udim_t reserved() const;
  [[nodiscard]] udim_t numReservations() const;
  [[nodiscard]] udim_t alignment() const;
  void setAlignment(udim_t bytes);
  void resize(udim_t bytes);
  void shrinkToFit();

  memoryPool& swap(memoryPool& other) noexcept {
    std::swap(state_, other.state_);
    return *this;
  }
};

namespace experimental {
using memoryPool = occa::memoryPool;
}

std::ostream& operator<<(std::ostream& out, const memory& handle);

}  // namespace occa
