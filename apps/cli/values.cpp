#include "cli/values.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <sstream>

#include "cli/text.hpp"

namespace kiln::cli {
namespace {

std::string wanted(std::size_t count, std::string_view noun, char separator) {
  return count == 1 ? fmt::format("a {}", noun)
                    : fmt::format("{} {}s, separated by '{}',", count, noun, separator);
}

}  // namespace

double require_range(std::string_view option, double value, double least, double most) {
  if (value >= least && value <= most) return value;
  refuse("{} must be from {:g} to {:g}, not {}", option, least, most, value);
}

std::vector<double> numbers_in(std::string_view text, char separator) {
  std::vector<double> values;
  for (std::string_view part : split(text, separator)) {
    if (part.starts_with('+')) part.remove_prefix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(part.data(), part.data() + part.size(), value);
    if (error != std::errc() || end != part.data() + part.size() || !std::isfinite(value))
      return {};
    values.push_back(value);
  }
  return values;
}

std::vector<double> read_numbers(std::string_view option, std::string_view text, std::size_t count,
                                 char separator) {
  std::vector<double> values = numbers_in(text, separator);
  if (values.size() != count) {
    refuse("{} takes {} not '{}'", option, wanted(count, "number", separator), text);
  }
  return values;
}

std::vector<int> read_integers(std::string_view option, std::string_view text, std::size_t count,
                               int least, int most, char separator) {
  const std::vector<double> values = numbers_in(text, separator);
  const auto fits = [=](double x) { return x >= least && x <= most && x == std::floor(x); };
  if (values.size() != count || !std::ranges::all_of(values, fits)) {
    refuse("{} takes {} from {} to {}, not '{}'", option, wanted(count, "whole number", separator),
           least, most, text);
  }
  return {values.begin(), values.end()};
}

std::array<int, 3> read_extents(std::string_view option, std::string_view text, int most) {
  const std::vector<int> values = read_integers(option, text, 3, 1, most);
  return {values[0], values[1], values[2]};
}

std::pair<std::optional<std::string>, std::size_t> read_group(const std::string& text) {
  const std::size_t first = text.find_first_not_of(' ');
  for (std::size_t at = text.size(); at-- > 0 && at > first;) {
    if (text[at] != '=') continue;
    if (std::string_view("=<>!").find(text[at - 1]) != std::string_view::npos) {
      --at;
      continue;
    }
    const std::size_t last = text.find_last_not_of(' ', at - 1);
    return {text.substr(first, last + 1 - first), at + 1};
  }
  return {std::nullopt, 0};
}

std::size_t find_separator(std::string_view text, std::size_t start) {
  int depth = 0;
  for (std::size_t at = start; at < text.size(); ++at) {
    if (text[at] == ',' && depth == 0) return at;
    if (text[at] == '(') ++depth;
    if (text[at] == ')') --depth;
  }
  return std::string_view::npos;
}

void read_settings(std::string_view option, const std::string& text,
                   const std::map<std::string, int*>& values, int most) {
  std::string spaced = text;
  std::ranges::replace(spaced, ',', ' ');
  std::istringstream words(spaced);
  for (std::string word; words >> word;) {
    const std::size_t equals = word.find('=');
    const auto found = values.find(lower_case(word.substr(0, equals)));
    if (equals == std::string::npos || found == values.end()) {
      std::vector<std::string> names;
      names.reserve(values.size());
      for (const auto& entry : values) names.push_back(entry.first);
      refuse("{}: '{}' is not NAME=VALUE with one of the names {}", option, word, join(names));
    }
    *found->second = read_integers(fmt::format("{} {}", option, found->first),
                                   word.substr(equals + 1), 1, 0, most)[0];
  }
}

}  // namespace kiln::cli
