#pragma once
#include <string>
#include <string_view>
#include <vector>

namespace kiln::cli {

[[nodiscard]] std::string lower_case(std::string text);

/// Without the spaces around it.
[[nodiscard]] std::string trimmed(std::string_view text);

/// The parts of `text` between separators, trimmed. Empty parts are kept.
[[nodiscard]] std::vector<std::string> split(std::string_view text, char separator);

[[nodiscard]] std::string join(const std::vector<std::string>& parts,
                               std::string_view separator = ", ");

}  // namespace kiln::cli
