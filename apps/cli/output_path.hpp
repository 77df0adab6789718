#pragma once
#include <filesystem>
#include <initializer_list>
#include <string>

#include "cli/values.hpp"
#include "kiln/vtu.hpp"

namespace kiln::cli {

/// Throws now, rather than after the work, if `path` cannot be written or is one of `others`.
inline void check_output(std::string_view option, const std::string& path,
                         std::initializer_list<std::string> others) {
  if (path.empty()) return;
  for (const std::string& other : others) {
    std::error_code ignored;
    if (path == other || std::filesystem::equivalent(path, other, ignored)) {
      refuse("{} {} would overwrite another file of this run", option, path);
    }
  }
  check_vtu_path(path);
}

}  // namespace kiln::cli
