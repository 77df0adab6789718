#include "kiln/io/json.hpp"

#include <nlohmann/json.hpp>

namespace kiln {

// NOLINTNEXTLINE(bugprone-exception-escape): nlohmann's destructor allocates a stack.
struct JsonItem::State {
  using Json = nlohmann::ordered_json;

  static std::shared_ptr<const State> of(Json value) {
    const auto state = std::make_shared<State>();
    state->value = std::move(value);
    return state;
  }

  static Json members_of(const JsonObject& object) {
    Json json = Json::object();
    for (const auto& [name, item] : object.members()) json[name] = item.state_->value;
    return json;
  }

  Json value;
};

JsonItem::JsonItem(std::nullptr_t) : state_(State::of(nullptr)) {}
JsonItem::JsonItem(bool value) : state_(State::of(value)) {}
JsonItem::JsonItem(std::int64_t value) : state_(State::of(value)) {}
JsonItem::JsonItem(double value) : state_(State::of(value)) {}
JsonItem::JsonItem(const std::string& value) : state_(State::of(value)) {}
JsonItem::JsonItem(const std::vector<double>& values) : state_(State::of(values)) {}
JsonItem::JsonItem(const JsonObject& object) : state_(State::of(State::members_of(object))) {}

JsonItem::JsonItem(const std::vector<JsonObject>& objects) {
  State::Json array = State::Json::array();
  for (const JsonObject& object : objects) array.push_back(State::members_of(object));
  state_ = State::of(std::move(array));
}

std::string JsonItem::dump() const {
  // Paths and the names of groups need not be UTF-8.
  return state_->value.dump(2, ' ', false, State::Json::error_handler_t::replace);
}

std::string report_text(const JsonObject& report) {
  JsonObject whole{{"version", 1}};
  whole.add_all(report);
  return JsonItem(whole).dump();
}

void JsonObject::add(std::string name, JsonItem value) {
  members_.emplace_back(std::move(name), std::move(value));
}

}  // namespace kiln
