#pragma once
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace kiln::cli {

/// How a range without a step of its own advances.
enum class Spacing { every_value, doubling };

/// Reads values and ranges, separated by commas: "4", "1..8", "30k,9M", "1000..8000:1000". A range
/// may also be written "1-8" or "1:8". Throws, naming `option`, unless each value is in [1, most].
/// A value that comes twice is kept once.
[[nodiscard]] std::vector<std::int64_t> parse_values(std::string_view option, std::string_view text,
                                                     Spacing spacing, std::int64_t most);

/// Far above any device's memory today, and below 2^31.
constexpr std::int64_t largest_size = 2'000'000'000;

/// The places in `known` of the names that `text` lists: all of them if it is empty or "all".
/// Throws, naming `option`, at any other name.
[[nodiscard]] std::vector<std::size_t> parse_names(std::string_view option, std::string_view text,
                                                   const std::vector<std::string>& known);

/// The same for things that have a `name`.
template <class Named>
[[nodiscard]] std::vector<Named> choose(std::string_view option, std::string_view text,
                                        const std::vector<Named>& known) {
  std::vector<std::string> names;
  names.reserve(known.size());
  for (const Named& named : known) names.emplace_back(named.name);
  std::vector<Named> chosen;
  for (const std::size_t place : parse_names(option, text, names)) chosen.push_back(known[place]);
  return chosen;
}

}  // namespace kiln::cli
