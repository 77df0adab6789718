#include "engine/unfused/choice.hpp"

#include <algorithm>
#include <atomic>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::engine {

ForcedPath forced_path() {
  const std::string choice = environment_variable("KILN_FUSE");
  if (choice.empty()) return ForcedPath::none;
  require(choice == "always" || choice == "never", "KILN_FUSE is '{}'; it takes always or never",
          choice);
  return choice == "always" ? ForcedPath::kernel : ForcedPath::twin;
}

bool pays_for_kernel(double seconds, std::int64_t uses, bool repeats) {
  // Less than a build takes, since the next run finds the kernel in the cache.
  constexpr double price_in_seconds = 0.5;
  constexpr std::int64_t uses_in_a_solve = 50;
  const std::int64_t expected = std::max(uses + 1, repeats ? uses_in_a_solve : 1);
  return seconds * static_cast<double>(expected) >= price_in_seconds;
}

bool excuse_failed_build(const Error& error) {
  if (error.kind() != ErrorKind::unavailable) return false;
  static std::atomic_flag has_told;
  if (!has_told.test_and_set()) {
    fmt::print(stderr,
               "kiln: with a C++ compiler, operators of this size would run 2 to 4 times as fast; "
               "install g++, or name a compiler in KILN_CXX\n");
  }
  return true;
}

}  // namespace kiln::engine
