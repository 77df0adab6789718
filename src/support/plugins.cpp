#include "support/plugins.hpp"

#include <fmt/core.h>

#include "support/files.hpp"
#include "support/shared_library.hpp"

namespace kiln {

std::string find_plugin(std::string_view file) {
  static const char anchor = 0;
  const std::string here = parent_folder(file_of_address(&anchor));
  for (const char* folder : {".", "../lib", "../" KILN_LIBDIR}) {
    std::string path = fmt::format("{}/{}/{}", here, folder, file);
    if (is_regular_file(path)) return path;
  }
  return "";
}

}  // namespace kiln
