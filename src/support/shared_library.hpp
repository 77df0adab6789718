#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// A shared library opened at run time. It is never closed: drivers leave threads and exit handlers
/// behind.
class SharedLibrary {
 public:
  /// Throws `ErrorKind::unavailable` with the loader's reason.
  explicit SharedLibrary(std::string name);

  /// Null if the library has no such symbol.
  [[nodiscard]] void* find(const char* symbol) const noexcept;

  /// Points `function` at a symbol, or throws `ErrorKind::unavailable`.
  template <class Function>
  void bind(Function*& function, const char* symbol) const {
    function = reinterpret_cast<Function*>(get(symbol));
  }

 private:
  [[nodiscard]] void* get(const char* symbol) const;
  std::string name_;
  void* handle_;
};

/// Finds a library without loading it: in `first`, along `LD_LIBRARY_PATH`, in `last`, then in the
/// system's list. `stem` is such as "libnvrtc.so", and any version will do. Empty if there is none.
[[nodiscard]] std::string find_library(std::string_view stem, const std::vector<std::string>& first,
                                       const std::vector<std::string>& last);

/// The file, a program or a shared library, that holds `address`.
[[nodiscard]] std::string file_of_address(const void* address);

}  // namespace kiln
