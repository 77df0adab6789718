#pragma once
#include <cstddef>
#include <memory>
#include <new>
#include <string>
#include <utility>

#include <occa/json.hpp>

namespace occa {

class device;

namespace detail {

struct Access;
struct Resource;

/// A counted pointer that survives `memcpy`, with which programs clone structs of handles. Such a
/// clone was never counted, and knows it by its address: it borrows until it is assigned to.
class Reference {
 public:
  using Pointer = std::shared_ptr<Resource>;

  constexpr Reference() noexcept = default;
  explicit Reference(Pointer pointer) noexcept : pointer_(std::move(pointer)), home_(this) {}
  Reference(const Reference& other) noexcept : Reference(other.pointer_) {}
  Reference(Reference&& other) noexcept : Reference(other.take()) {}
  Reference& operator=(Reference other) noexcept {
    forget_if_borrowed();
    pointer_.swap(other.pointer_);
    return *this;
  }
  ~Reference() { forget_if_borrowed(); }

  [[nodiscard]] const Pointer& get() const noexcept { return pointer_; }
  /// Leaves this one empty.
  Pointer take() noexcept {
    Pointer taken = home_ == this ? std::move(pointer_) : Pointer(pointer_);
    forget_if_borrowed();
    return taken;
  }

 private:
  void forget_if_borrowed() noexcept {
    if (home_ != this) new (&pointer_) Pointer();
    home_ = this;
  }

  Pointer pointer_;
  const Reference* home_ = nullptr;
};

/// What all handles share. Copies refer to one object, which lives until the last of them goes,
/// or until one of them or its device is freed.
class Handle {
 public:
  constexpr Handle() noexcept = default;
  constexpr Handle(std::nullptr_t) noexcept {}

  [[nodiscard]] bool isInitialized() const noexcept;
  /// Releases the object now, which empties every copy of the handle.
  void free();
  /// Keeps the object alive until `free`.
  void dontUseRefs();

  /// "No Mode" for an empty handle.
  [[nodiscard]] const std::string& mode() const;
  [[nodiscard]] const json& properties() const;
  [[nodiscard]] device getDevice() const;

  /// All empty handles are equal.
  bool operator==(const Handle& other) const noexcept {
    return isInitialized() ? state_.get() == other.state_.get() : !other.isInitialized();
  }
  bool operator!=(const Handle& other) const noexcept { return !(*this == other); }

 protected:
  friend struct Access;
  Reference state_;
};

}  // namespace detail
}  // namespace occa
