#include "cli/output_path.hpp"

#include <filesystem>

#include "cli/values.hpp"
#include "kiln/vtu.hpp"

namespace kiln::cli {
namespace {

/// One spelling for all those of a file, which need not exist yet.
std::filesystem::path resolved(const std::string& path) {
  std::error_code error;
  const auto result =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? std::filesystem::path(path) : result;
}

}  // namespace

void check_output(std::string_view option, const std::string& path,
                  std::initializer_list<std::string> others) {
  if (path.empty()) return;
  for (const std::string& other : others) {
    if (!other.empty() && resolved(path) == resolved(other)) {
      refuse("{} {} would overwrite {}, which this run also uses", option, path, other);
    }
  }
  check_vtu_path(path);
}

}  // namespace kiln::cli
