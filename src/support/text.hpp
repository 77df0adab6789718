#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// The parts of `text` between any of `separators`, without the empty ones.
[[nodiscard]] std::vector<std::string> split(std::string_view text, std::string_view separators);

[[nodiscard]] std::string join(const std::vector<std::string>& parts, std::string_view separator);
[[nodiscard]] std::string join_numbers(std::span<const std::int64_t> numbers,
                                       std::string_view separator);

/// The value of `text` if it is a decimal number and nothing else.
[[nodiscard]] std::optional<std::uint64_t> parse_count(std::string_view text);

/// The decimal number after the first `label` in `text` and any blanks; 0 if there is none.
[[nodiscard]] std::uint64_t count_after(std::string_view text, std::string_view label);

/// Such as "512 bytes" or "1.5 GiB".
[[nodiscard]] std::string describe_bytes(std::uint64_t bytes);

/// The value of an environment variable; empty if it is not set.
[[nodiscard]] std::string environment_variable(const char* name);

}  // namespace kiln
