// What to say of a file that is not in a format that Kiln reads.
#include <algorithm>
#include <cctype>

#include "io/gmsh/file.hpp"
#include "mesh/text.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// `path` as one word for a shell.
std::string quoted(std::string_view path) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("./_-").find(c) != std::string_view::npos;
  };
  if (std::ranges::all_of(path, is_plain)) return std::string(path);
  std::string word = "'";
  for (const char c : path) word += c == '\'' ? "'\\''" : std::string(1, c);
  return word + "'";
}

bool has_section(std::string_view content, std::string_view name) {
  for (auto at = content.find('$'); at != std::string_view::npos; at = content.find('$', at + 1)) {
    if (equal_but_for_case(content.substr(at + 1, name.size()), name)) return true;
  }
  return false;
}

}  // namespace

std::string conversion_command(std::string_view path) {
  return fmt::format("gmsh {} -save -format msh41 -o converted.msh", quoted(path));
}

void check_format(std::string_view path, std::string_view content) {
  require(!content.starts_with("\xFF\xFE") && !content.starts_with("\xFE\xFF"),
          "{}: the file is UTF-16 text, which Gmsh neither writes nor reads; save it as UTF-8",
          path);
  require(!content.starts_with("\x1F\x8B"), "{}: the file is compressed; unpack it with gunzip",
          path);
  if (has_section(content, "MeshFormat")) return;
  require(!content.empty(), "{}: the file is empty", path);
  require(!has_section(content, "ELM"), "{}: MSH version 1 is not supported; convert it with: {}",
          path, conversion_command(path));

  const std::string_view ending = path.substr(std::min(path.rfind('.'), path.size()));
  const auto is_among = [&](std::initializer_list<std::string_view> endings) {
    return std::ranges::any_of(endings, [&](auto one) { return equal_but_for_case(one, ending); });
  };
  std::string cure = fmt::format(
      "Convert a mesh of another format with: meshio convert {} converted.msh -o gmsh22",
      quoted(path));
  if (is_among({".geo", ".step", ".stp", ".iges", ".igs", ".brep"})) {
    cure = fmt::format("Make a mesh of it with: gmsh -3 {} -o part.msh", quoted(path));
  } else if (is_among({".vtk", ".mesh", ".unv", ".bdf", ".nas", ".med", ".cgns", ".diff"})) {
    cure = "Convert it with: " + conversion_command(path);
  }
  fail(ErrorKind::invalid_argument, "{}: not a Gmsh mesh: it has no $MeshFormat section. {}", path,
       cure);
}

}  // namespace kiln::meshing
