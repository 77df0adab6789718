#pragma once
#include <initializer_list>
#include <string>
#include <string_view>

namespace kiln::cli {

/// Throws now, rather than after the work, if `path` cannot be written or is one of `others`, under
/// any spelling. An empty path stands for no file.
void check_output(std::string_view option, const std::string& path,
                  std::initializer_list<std::string> others);

}  // namespace kiln::cli
