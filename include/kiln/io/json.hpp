#pragma once
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <utility>
#include <vector>

// Reports as JSON, without nlohmann's slow header.
namespace kiln {

class JsonObject;

/// The value of a member. Every constructor converts.
class JsonItem {
 public:
  JsonItem(std::nullptr_t);
  JsonItem(bool value);
  JsonItem(std::int64_t value);
  template <std::integral Integer>
  JsonItem(Integer value) : JsonItem(static_cast<std::int64_t>(value)) {}
  JsonItem(double value);
  JsonItem(const std::string& value);
  JsonItem(const char* value) : JsonItem(std::string(value)) {}
  JsonItem(const std::vector<double>& values);
  JsonItem(const JsonObject& object);
  JsonItem(const std::vector<JsonObject>& objects);

  [[nodiscard]] std::string dump() const;

 private:
  struct State;
  std::shared_ptr<const State> state_;
};

/// Members keep their order.
class JsonObject {
 public:
  using Member = std::pair<std::string, JsonItem>;

  JsonObject() = default;
  JsonObject(std::initializer_list<Member> members) : members_(members) {}

  void add(std::string name, JsonItem value);
  void add_all(const JsonObject& other) {
    members_.insert(members_.end(), other.members_.begin(), other.members_.end());
  }

  [[nodiscard]] const std::vector<Member>& members() const { return members_; }

 private:
  std::vector<Member> members_;
};

/// `report` as text, with the version of the reports' format as a first member.
[[nodiscard]] std::string report_text(const JsonObject& report);

}  // namespace kiln
