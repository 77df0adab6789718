#pragma once
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace kiln::cli {

/// A value in a JSON file. Asking it for what it is not throws, naming the file and the place.
class JsonValue {
 public:
  /// Reads a file of up to 1 GiB, nested up to 32 deep, which may hold comments. Names of members
  /// may be in any letter case.
  [[nodiscard]] static JsonValue read(const std::string& path);

  [[nodiscard]] bool is_array() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] std::string text() const;
  [[nodiscard]] std::vector<JsonValue> items() const;
  [[nodiscard]] std::vector<double> numbers(std::size_t count) const;

  [[nodiscard]] JsonValue member(const std::string& name) const;
  [[nodiscard]] std::optional<JsonValue> find(const std::string& name) const;
  /// Throws at a member with any other name, so that a misspelt one is not passed over.
  void allow_only(const std::vector<std::string>& names) const;

  [[noreturn]] void refuse(const std::string& complaint) const;

 private:
  struct State;
  explicit JsonValue(State state);
  std::shared_ptr<const State> state_;
};

}  // namespace kiln::cli
