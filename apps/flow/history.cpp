#include "flow/history.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace kiln::flow {

JsonObject Signal::Summary::json() const {
  return {{"last", last},           {"mean", mean},    {"min", least},
          {"min_time", least_time}, {"max", greatest}, {"max_time", greatest_time}};
}

Signal::Summary Signal::since(double start) const {
  const auto first =
      std::min(std::ranges::lower_bound(times, start) - times.begin(), std::ssize(times) - 1);
  const auto [least, greatest] = std::minmax_element(values.begin() + first, values.end());
  double area = 0;
  for (std::size_t i = first + 1; i < times.size(); ++i) {
    area += (times[i] - times[i - 1]) * (values[i] + values[i - 1]) / 2;
  }
  const double span = times.back() - times[first];
  return {values.back(), span > 0 ? area / span : values.back(),
          *least,        times[least - values.begin()],
          *greatest,     times[greatest - values.begin()]};
}

Signal Signal::thinned(std::size_t count) const {
  if (times.size() <= count) return *this;
  Signal few{name};
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t sample = i * (times.size() - 1) / (count - 1);
    few.times.push_back(times[sample]);
    few.values.push_back(values[sample]);
  }
  return few;
}

cli::Curve Signal::curve(int colour) const {
  const Signal few = thinned(4000);
  cli::Curve line{name, colour};
  for (std::size_t i = 0; i < few.times.size(); ++i)
    line.points.push_back({few.times[i], few.values[i]});
  return line;
}

Signal History::operator[](std::size_t index) const {
  Signal signal{names.at(index)};
  for (std::size_t row = 0; row < rows.size(); row += names.size() + 1) {
    signal.times.push_back(rows[row]);
    signal.values.push_back(rows[row + 1 + index]);
  }
  return signal;
}

std::string History::csv() const {
  std::string text = "time";
  for (const std::string& name : names) {
    text += ",\"";
    for (const char c : name) text.append(c == '"' ? 2 : 1, c);
    text += '"';
  }
  for (std::size_t i = 0; i < rows.size(); ++i) {
    text += fmt::format("{}{:.12g}", i % (names.size() + 1) == 0 ? '\n' : ',', rows[i]);
  }
  return text + '\n';
}

}  // namespace kiln::flow
