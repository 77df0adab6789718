#pragma once
#include <memory>
#include <string>

#include <occa/json.hpp>

namespace occa {

class device;

namespace detail {

struct Access;
struct Resource;

/// What all handles share. Copies refer to one object, which lives until the last of them goes,
/// or until one of them or its device is freed.
class Handle {
 public:
  constexpr Handle() noexcept = default;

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
    return isInitialized() ? state_ == other.state_ : !other.isInitialized();
  }
  bool operator!=(const Handle& other) const noexcept { return !(*this == other); }

 protected:
  friend struct Access;
  std::shared_ptr<Resource> state_;
};

}  // namespace detail
}  // namespace occa
