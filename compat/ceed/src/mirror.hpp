#pragma once
#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "kiln/restriction.hpp"
#include "library.hpp"

namespace kiln::ceed {

enum class Access : std::uint8_t {
  read,
  modify,
  overwrite,  ///< The old content need not be brought along, or even exist.
};

/// Two orders of the same point data: the one that callers see, and the one that kernels read
/// fastest. Both follow from the counts of elements, points and components.
struct Packing {
  Restriction plain, packed;
};

/// The bytes of a vector or context: a copy on the host and one on the device, either of which may
/// be out of date or the caller's. Where the host is the device there is one copy. Point data may
/// have a packed copy as well, or alone.
class Mirror {
 public:
  /// How messages name it: "CeedVector" and "array".
  struct Names {
    const char* type;
    const char* content;
  };

  Mirror(Ceed ceed, std::size_t bytes, Names names) : ceed_(ceed), bytes_(bytes), names_(names) {}

  [[nodiscard]] std::size_t bytes() const noexcept { return bytes_; }
  [[nodiscard]] bool is_set() const noexcept { return has_plain_copy() || is_packed_valid_; }
  [[nodiscard]] bool is_borrowed(CeedMemType where) const {
    return sides_[index(where)].is_borrowed;
  }
  /// Grows whenever the content may have changed.
  [[nodiscard]] std::uint64_t state() const noexcept { return state_; }

  /// Drops the content and all arrays, but for one at `next`, which the caller is about to set.
  void reset(std::size_t bytes, const void* next);
  /// A copy goes into the array that is there, even a borrowed one.
  void set(CeedMemType where, CeedCopyMode mode, void* data);
  /// Brings a borrowed array up to date and forgets it.
  [[nodiscard]] void* take(CeedMemType where);
  /// Brings an array up to date for a function that ends its life: if it was the caller's, Kiln
  /// will not free it.
  [[nodiscard]] void* surrender(CeedMemType where);
  void sync(CeedMemType where);

  /// For Kiln's own use, which ends before the C function returns. Throws if the caller's locks
  /// forbid it.
  [[nodiscard]] const Memory& on_device(Access access) {
    return reach(CEED_MEM_DEVICE, access).memory;
  }
  [[nodiscard]] void* on_host(Access access) { return reach(CEED_MEM_HOST, access).address; }

  /// Whether a packed copy can stand in for the device's array: not if that is the caller's, nor
  /// for writing if the caller has had its address.
  [[nodiscard]] bool can_pack(bool for_writing) const noexcept {
    const Side& side = sides_[CEED_MEM_DEVICE];
    return !side.is_borrowed && !side.adopted && !(for_writing && side.was_lent);
  }
  [[nodiscard]] const Memory& packed(const Packing& order, Access access);
  /// Sets all to zero if that can be done in a packed copy, and says whether it could.
  bool zero_packed();

  /// For the caller: one writer or any number of readers.
  [[nodiscard]] void* lock(CeedMemType where, Access access);
  void unlock(Access access);
  /// Throws, saying that it cannot `action` the object, if there is a lock.
  void check_unlocked(const char* action) const;

 private:
  struct Side {
    void* address = nullptr;
    Memory memory;  ///< The same bytes, if kernels can reach them.
    std::unique_ptr<void, std::function<void(void*)>> adopted;
    Memory own;  ///< Outlives a loan, as some clients lend an array for each apply.
    bool is_valid = false;
    bool is_borrowed = false;
    bool was_lent = false;
  };

  [[nodiscard]] std::size_t index(CeedMemType where) const;
  void check_access(Access access) const;
  Side& reach(CeedMemType where, Access access);
  void make_room(std::size_t side);
  [[nodiscard]] bool has_plain_copy() const noexcept {
    return sides_[0].is_valid || sides_[1].is_valid;
  }

  Ceed ceed_;
  std::size_t bytes_;
  Names names_;
  std::array<Side, 2> sides_;
  std::optional<Packing> packing_;
  Memory packed_;
  bool is_packed_valid_ = false;
  std::uint64_t state_ = 0;
  int readers_ = 0;
  bool has_writer_ = false;
};

}  // namespace kiln::ceed
