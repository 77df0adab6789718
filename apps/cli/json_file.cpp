#include "cli/json_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/input_file.hpp"
#include "cli/text.hpp"
#include "cli/values.hpp"

namespace kiln::cli {
namespace {

using Json = nlohmann::ordered_json;

constexpr std::size_t largest_file = std::size_t{1} << 30;
constexpr int deepest_nesting = 32;
constexpr std::size_t most_members = 1000;

std::string content_of(const std::string& path) {
  std::string content = InputFile(path).read(largest_file + 1);
  if (content.size() > largest_file) refuse("{} is larger than 1 GiB", path);
  return content;
}

Json parse(const std::string& path) {
  std::vector<std::set<std::string>> names;  // Of the objects that are open.
  const auto watch = [&](int depth, Json::parse_event_t event, const Json& value) {
    if (depth > deepest_nesting) refuse("{} is nested more than {} deep", path, deepest_nesting);
    if (event == Json::parse_event_t::object_start) names.emplace_back();
    if (event == Json::parse_event_t::object_end) names.pop_back();
    if (event == Json::parse_event_t::key) {
      const auto name = value.get<std::string>();
      if (!names.back().insert(lower_case(name)).second) {
        refuse("{}: an object has \"{}\" twice", path, name);
      }
      if (names.back().size() > most_members) {
        refuse("{}: an object has more than {} members", path, most_members);
      }
    }
    return true;
  };
  try {
    return Json::parse(content_of(path), watch, /*allow_exceptions=*/true,
                       /*ignore_comments=*/true);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    refuse("{}: {}", path, message.substr(message.find(' ') + 1, 300));
  }
}

}  // namespace

struct JsonValue::State {
  std::shared_ptr<const Json> value;  ///< It shares ownership of the whole document.
  std::string path;
  std::string place;

  [[nodiscard]] JsonValue child(const Json& inside, const std::string& step) const {
    return JsonValue({{value, &inside}, path, place + step});
  }
};

JsonValue::JsonValue(State state) : state_(std::make_shared<State>(std::move(state))) {}

JsonValue JsonValue::read(const std::string& path) {
  return JsonValue({std::make_shared<Json>(parse(path)), path, ""});
}

void JsonValue::refuse(const std::string& complaint) const {
  cli::refuse("{}: {} {}", state_->path, state_->place.empty() ? "the file" : state_->place,
              complaint);
}

bool JsonValue::is_array() const { return state_->value->is_array(); }

double JsonValue::number() const {
  if (!state_->value->is_number()) refuse("should be a number");
  return state_->value->get<double>();
}

std::string JsonValue::text() const {
  if (!state_->value->is_string()) refuse("should be a string");
  return state_->value->get<std::string>();
}

std::vector<JsonValue> JsonValue::items() const {
  if (!is_array()) refuse("should be an array");
  std::vector<JsonValue> result;
  for (const Json& item : *state_->value) {
    result.push_back(state_->child(item, fmt::format("[{}]", result.size())));
  }
  return result;
}

std::vector<double> JsonValue::numbers(std::size_t count) const {
  if (!is_array() || state_->value->size() != count) {
    refuse(fmt::format("should be an array of {} numbers", count));
  }
  std::vector<double> result;
  for (const Json& item : *state_->value) {
    result.push_back(item.is_number() ? item.get<double>() : items()[result.size()].number());
  }
  return result;
}

std::optional<JsonValue> JsonValue::find(const std::string& name) const {
  if (!state_->value->is_object()) refuse("should be an object");
  for (auto entry = state_->value->begin(); entry != state_->value->end(); ++entry) {
    if (lower_case(entry.key()) == name) {
      return state_->child(*entry, state_->place.empty() ? name : "." + name);
    }
  }
  return std::nullopt;
}

JsonValue JsonValue::member(const std::string& name) const {
  if (const std::optional<JsonValue> found = find(name)) return *found;
  refuse(fmt::format("lacks \"{}\"", name));
}

void JsonValue::allow_only(const std::vector<std::string>& names) const {
  if (!state_->value->is_object()) refuse("should be an object");
  for (auto entry = state_->value->begin(); entry != state_->value->end(); ++entry) {
    if (std::ranges::find(names, lower_case(entry.key())) == names.end()) {
      refuse(
          fmt::format("has the unknown member \"{}\"; it may have {}", entry.key(), join(names)));
    }
  }
}

}  // namespace kiln::cli
