#include <algorithm>
#include <array>
#include <charconv>

#include "kiln/operator_options.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

constexpr std::array<std::string_view, 6> schedule_names{"automatic", "lines",   "threads",
                                                         "lanes",     "unfused", "points"};

struct Setting {
  std::string_view name;
  int Tuning::*value;
};

constexpr std::array<Setting, 5> settings{{{"batch", &Tuning::batch},
                                           {"resident", &Tuning::resident},
                                           {"padding", &Tuning::padding},
                                           {"prefetch", &Tuning::prefetch},
                                           {"tensor_cores", &Tuning::tensor_cores}}};

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

void set(Tuning& tuning, std::string_view name, std::string_view value) {
  if (name == "schedule") {
    const auto* known = std::ranges::find(schedule_names, value);
    require(
        known != schedule_names.end(),
        "there is no schedule '{}'; there are automatic, lines, threads, lanes, points and unfused",
        value);
    tuning.schedule = static_cast<Schedule>(known - schedule_names.begin());
    return;
  }
  const auto* setting = std::ranges::find(settings, name, &Setting::name);
  require(setting != settings.end(),
          "there is no setting '{}'; there are schedule, batch, resident, padding, prefetch and "
          "tensor_cores",
          name);
  int& number = tuning.*setting->value;
  const auto [end, error] = std::from_chars(value.begin(), value.end(), number);
  require(error == std::errc() && end == value.end() && number >= 0,
          "the setting '{}' takes a whole number, not '{}'", name, value);
}

}  // namespace

Tuning Tuning::parse(std::string_view text) {
  Tuning tuning;
  while (!trimmed(text).empty()) {
    const std::string_view item = text.substr(0, text.find(','));
    text.remove_prefix(std::min(item.size() + 1, text.size()));
    const std::size_t equals = item.find('=');
    require(equals != std::string_view::npos, "expected NAME=VALUE, but found '{}'", item);
    set(tuning, trimmed(item.substr(0, equals)), trimmed(item.substr(equals + 1)));
  }
  return tuning;
}

std::string Tuning::to_string() const {
  std::string text = fmt::format("schedule={}", schedule_names[static_cast<int>(schedule)]);
  for (const Setting& setting : settings) {
    if (this->*setting.value >= 0)
      text += fmt::format(",{}={}", setting.name, this->*setting.value);
  }
  return text;
}

}  // namespace kiln
