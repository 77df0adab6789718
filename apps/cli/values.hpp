#pragma once
#include <fmt/core.h>

#include <array>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "kiln/error.hpp"

// The values of options. Each reader throws, naming `option`, at bad text.
namespace kiln::cli {

/// Throws the error for bad input.
template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> message, Args&&... args) {
  throw Error(ErrorKind::invalid_argument, fmt::format(message, std::forward<Args>(args)...));
}

/// Returns `value`, which must be from `least` to `most`.
double require_range(std::string_view option, double value, double least, double most);

/// The finite numbers in `text`; none, rather than an error, if any part is not one.
[[nodiscard]] std::vector<double> numbers_in(std::string_view text, char separator);

/// `count` finite numbers with `separator` between them.
[[nodiscard]] std::vector<double> read_numbers(std::string_view option, std::string_view text,
                                               std::size_t count, char separator = ',');

/// `count` whole numbers from `least` to `most`.
[[nodiscard]] std::vector<int> read_integers(std::string_view option, std::string_view text,
                                             std::size_t count, int least, int most,
                                             char separator = ',');

/// "X,Y,Z", each from 1 to `most`.
[[nodiscard]] std::array<int, 3> read_extents(std::string_view option, std::string_view text,
                                              int most);

/// Of [GROUP=]EXPR, the group and where the rest starts. The group ends at the last '=' that is no
/// part of a comparison, so its name may hold one.
[[nodiscard]] std::pair<std::optional<std::string>, std::size_t> read_group(
    const std::string& text);

/// The first comma from `start` on that is outside parentheses.
[[nodiscard]] std::size_t find_separator(std::string_view text, std::size_t start);

/// Sets `values` from words such as "rows=4 block=128" or "rows=4,block=128", each value from 0 to
/// `most`.
void read_settings(std::string_view option, const std::string& text,
                   const std::map<std::string, int*>& values, int most);

}  // namespace kiln::cli
