#include "bench/value_list.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "cli/values.hpp"
#include "kiln/error.hpp"

namespace kiln::bench {
namespace {

constexpr std::size_t most_values = 1000;

/// A number with an optional k, M or G; NaN if `text` is anything else.
double parse_number(const std::string& text) {
  char* end = nullptr;
  const double value = std::strtod(text.c_str(), &end);
  const std::string_view suffix = end;
  if (end == text.c_str()) return NAN;
  if (suffix.empty()) return value;
  if (suffix == "k" || suffix == "K") return std::round(value * 1e3);
  if (suffix == "m" || suffix == "M") return std::round(value * 1e6);
  if (suffix == "g" || suffix == "G") return std::round(value * 1e9);
  return NAN;
}

/// The first value, last value and step of a range, as far as `item` gives them.
std::vector<std::string> range_parts(std::string item) {
  if (const auto dots = item.find(".."); dots != std::string::npos)
    item.erase(dots, 1).at(dots) = ':';
  std::replace(item.begin(), item.end(), '-', ':');
  return split(item, ':');
}

template <class T>
void add_once(std::vector<T>& list, T value) {
  if (std::find(list.begin(), list.end(), value) == list.end()) list.push_back(value);
}

}  // namespace

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(separator, start), text.size());
    std::string_view part = text.substr(start, end - start);
    while (part.starts_with(' ')) part.remove_prefix(1);
    while (part.ends_with(' ')) part.remove_suffix(1);
    parts.emplace_back(part);
    start = end + 1;
  }
  return parts;
}

std::vector<std::size_t> parse_names(std::string_view option, std::string_view text,
                                     const std::vector<std::string>& known) {
  std::vector<std::size_t> places;
  for (const std::string& name : split(cli::lower_case(std::string(text)), ',')) {
    const bool is_all = text.empty() || name == "all";
    bool is_known = false;
    std::string choices;
    for (std::size_t place = 0; place < known.size(); ++place) {
      choices += known[place] + ", ";
      if (!is_all && known[place] != name) continue;
      is_known = true;
      add_once(places, place);
    }
    if (!is_known) {
      throw Error(ErrorKind::invalid_argument,
                  fmt::format("{}: '{}' is not one of {}all", option, name, choices));
    }
  }
  return places;
}

std::vector<std::int64_t> parse_values(std::string_view option, std::string_view text,
                                       Spacing spacing, std::int64_t most) {
  std::vector<std::int64_t> values;
  for (const std::string& item : split(text, ',')) {
    const auto refuse = [&](std::string_view reason) {
      return Error(ErrorKind::invalid_argument, fmt::format("{}: '{}' {}", option, item, reason));
    };
    std::vector<std::int64_t> range;
    for (const std::string& part : range_parts(item)) {
      const double value = parse_number(part);
      if (!(value >= 1 && value <= static_cast<double>(most)) || value != std::floor(value) ||
          range.size() == 3) {
        throw refuse(
            fmt::format("is neither a whole number from 1 to {} nor a range of them, "
                        "such as 2..8 or 2..8:2",
                        most));
      }
      range.push_back(static_cast<std::int64_t>(value));
    }
    const std::int64_t last = range.size() > 1 ? range[1] : range[0];
    if (last < range[0]) throw refuse("ends before it starts");
    const bool doubles = range.size() < 3 && spacing == Spacing::doubling;
    const std::int64_t step = range.size() == 3 ? range[2] : 1;
    for (std::int64_t value = range[0]; value <= last;) {
      if (values.size() == most_values) {
        throw refuse(fmt::format("makes more than {} values", most_values));
      }
      add_once(values, value);
      value = doubles && value < last ? std::min(2 * value, last) : value + step;
    }
  }
  return values;
}

}  // namespace kiln::bench
