#include "cli/output_path.hpp"

#include <algorithm>
#include <array>
#include <filesystem>

#include "cli/text.hpp"
#include "cli/values.hpp"
#include "kiln/write_file.hpp"

namespace kiln::cli {
namespace {

/// One spelling for all those of a file, which need not exist yet.
std::filesystem::path resolved(const std::string& path) {
  std::error_code error;
  const auto result =
      std::filesystem::weakly_canonical(std::filesystem::absolute(path, error), error);
  return error ? std::filesystem::path(path) : result;
}

void check_ending(std::string_view option, const std::string& path,
                  const std::vector<std::string>& endings) {
  constexpr std::array known{".csv",  ".h5",  ".html", ".json", ".msh", ".pdf", ".png",
                             ".pvtu", ".svg", ".vti",  ".vtk",  ".vtu", ".xdmf"};
  const std::string ending = lower_case(std::filesystem::path(path).extension());
  if (std::ranges::count(known, ending) == 0 || std::ranges::count(endings, ending) > 0) return;
  refuse("{} writes {}, so {} would be misnamed", option, join(endings, " or "), path);
}

}  // namespace

void check_output(std::string_view option, const std::string& path,
                  std::initializer_list<std::string> others,
                  const std::vector<std::string>& endings) {
  if (path.empty()) return;
  for (const std::string& other : others) {
    if (!other.empty() && resolved(path) == resolved(other)) {
      refuse("{} {} would overwrite {}, which this run also uses", option, path, other);
    }
  }
  if (!endings.empty()) check_ending(option, path, endings);
  check_writable(path);
}

}  // namespace kiln::cli
