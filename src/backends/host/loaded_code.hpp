#pragma once
#include <span>
#include <string>

#include "runtime/backend.hpp"

namespace kiln::backend {

/// A shared object loaded from its bytes. It maps a private copy, so that nothing done to the cache
/// can reach running code.
class LoadedCode : public Resource {
 public:
  explicit LoadedCode(const std::string& bytes);
  ~LoadedCode() override;

  [[nodiscard]] void* handle() const noexcept { return handle_; }
  /// A function that the object itself defines; null if there is none.
  [[nodiscard]] void* function(const std::string& name) const;
  /// For code that a runtime keeps pointers into.
  void keep_loaded() noexcept { unloads_ = false; }

 private:
  void* handle_ = nullptr;
  int descriptor_ = -1;
  bool unloads_ = true;
};

/// Calls a native host function with `leading`, then each pointer by value and each value by
/// reference.
void call_native(void* function, std::span<void* const> leading, const Call& call);

}  // namespace kiln::backend
