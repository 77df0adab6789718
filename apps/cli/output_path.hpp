#pragma once
#include <initializer_list>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::cli {

/// Throws now, rather than after the work, if `path` cannot be written or is one of `others`, under
/// any spelling. An empty path stands for no file. If the output's format has `endings`, such as
/// ".csv", that of another well-known format is refused, since viewers go by it.
void check_output(std::string_view option, const std::string& path,
                  std::initializer_list<std::string> others,
                  const std::vector<std::string>& endings = {});

}  // namespace kiln::cli
