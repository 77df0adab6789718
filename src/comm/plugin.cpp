#include "comm/plugin.hpp"

#include <cctype>
#include <string>

#include "support/fail.hpp"
#include "support/plugins.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace kiln::comm {
namespace {

std::string plugin_path(std::string_view name) {
  std::string variable = fmt::format("KILN_{}_PLUGIN", name);
  for (char& letter : variable) letter = static_cast<char>(std::toupper(letter));
  if (std::string chosen = environment_variable(variable.c_str()); !chosen.empty()) return chosen;
  if (std::string path = find_plugin(fmt::format("libkiln_{}.so", name)); !path.empty())
    return path;
  fail(ErrorKind::unavailable,
       "Kiln was built without libkiln_{0}.so; install the development package of {0} and build "
       "again, or name the file in {1}",
       name, variable);
}

}  // namespace

const void* load_plugin(std::string_view name, int version) {
  const std::string path = plugin_path(name);
  const int* (*entry)() = nullptr;
  SharedLibrary(path).bind(entry, fmt::format("kiln_{}_plugin", name).c_str());
  if (*entry() != version) {
    fail(ErrorKind::unavailable, "{} belongs to another release of Kiln; build it again", path);
  }
  return entry();
}

}  // namespace kiln::comm
