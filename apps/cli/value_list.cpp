#include "cli/value_list.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "cli/text.hpp"
#include "cli/values.hpp"

namespace kiln::cli {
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
  return cli::split(item, ':');
}

template <class T>
void add_once(std::vector<T>& list, T value) {
  if (std::find(list.begin(), list.end(), value) == list.end()) list.push_back(value);
}

}  // namespace

std::vector<std::size_t> parse_names(std::string_view option, std::string_view text,
                                     const std::vector<std::string>& known) {
  std::vector<std::size_t> places;
  for (const std::string& name : cli::split(cli::lower_case(std::string(text)), ',')) {
    const auto found = std::ranges::find(known, name);
    if (found != known.end()) {
      add_once<std::size_t>(places, found - known.begin());
    } else if (text.empty() || name == "all") {
      for (std::size_t place = 0; place < known.size(); ++place) add_once(places, place);
    } else {
      cli::refuse("{}: '{}' is not one of {}, all", option, name, cli::join(known));
    }
  }
  return places;
}

std::vector<std::int64_t> parse_values(std::string_view option, std::string_view text,
                                       Spacing spacing, std::int64_t most) {
  std::vector<std::int64_t> values;
  for (const std::string& item : cli::split(text, ',')) {
    std::vector<std::int64_t> range;
    for (const std::string& part : range_parts(item)) {
      const double value = parse_number(part);
      if (!(value >= 1 && value <= static_cast<double>(most)) || value != std::floor(value) ||
          range.size() == 3) {
        cli::refuse(
            "{}: '{}' is neither a whole number from 1 to {} nor a range of them, such as 2..8 or "
            "2..8:2",
            option, item, most);
      }
      range.push_back(static_cast<std::int64_t>(value));
    }
    const std::int64_t last = range.size() > 1 ? range[1] : range[0];
    if (last < range[0]) cli::refuse("{}: '{}' ends before it starts", option, item);
    const bool doubles = range.size() < 3 && spacing == Spacing::doubling;
    const std::int64_t step = range.size() == 3 ? range[2] : 1;
    for (std::int64_t value = range[0]; value <= last;) {
      if (values.size() == most_values) {
        cli::refuse("{}: '{}' makes more than {} values", option, item, most_values);
      }
      add_once(values, value);
      value = doubles && value < last ? std::min(2 * value, last) : value + step;
    }
  }
  return values;
}

}  // namespace kiln::cli
