#pragma once
#include <sstream>
#include <string>
#include <string_view>

#include <occa/json.hpp>

namespace occa {

/// Defaults under `device`, `kernel`, `memory` and `stream`, read when a device is set up. They
/// start as the content of the file `OCCA_CONFIG`, else of `config.json` in the cache folder.
json& settings();

namespace env {
/// They start as the environment's. An assignment to `OCCA_CACHE_DIR` moves the cache of later
/// builds.
extern std::string OCCA_DIR, OCCA_INSTALL_DIR, OCCA_CACHE_DIR;
void setOccaCacheDir(const std::string& path);
}  // namespace env

namespace io {
[[nodiscard]] bool exists(const std::string& filename);
/// Makes "occa://library/file" name "path/file".
void addLibraryPath(const std::string& library, const std::string& path);
}  // namespace io

namespace sys {
/// Seconds on a steady clock.
[[nodiscard]] double currentTime();
}  // namespace sys

template <class A, class B>
bool areBitwiseEqual(A a, B b) {
  return sizeof a == sizeof b && std::string_view(reinterpret_cast<const char*>(&a), sizeof a) ==
                                     std::string_view(reinterpret_cast<const char*>(&b), sizeof b);
}

template <class T>
std::string toString(const T& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

}  // namespace occa

// NOLINTBEGIN(bugprone-macro-parentheses): `message` may be a chain of `<<`.
/// Throws `occa::exception` unless `condition` holds.
#define OCCA_ERROR(message, condition)                                   \
  do {                                                                   \
    if (!(condition)) {                                                  \
      std::ostringstream occa_error_text;                                \
      occa_error_text << __FILE__ << ':' << __LINE__ << ": " << message; \
      throw ::occa::exception(occa_error_text.str());                    \
    }                                                                    \
  } while (false)
// NOLINTEND(bugprone-macro-parentheses)
#define OCCA_FORCE_ERROR(message) OCCA_ERROR(message, false)
