#pragma once
#include <optional>
#include <string>
#include <unordered_map>

#include "okl/tree/builder.hpp"

namespace kiln::okl {

// A function template is kept as tokens, which the parser reads again for each instance, with the
// parameters' names bound. The tree has only plain functions.

struct TemplateParameter {
  std::string_view name;  ///< May be empty.
  Place place;
  std::size_t type_at = 0;     ///< For a value: the position of its type. 0 for a type parameter.
  std::size_t default_at = 0;  ///< 0 if it has none.
};

/// A type, a value, or as yet neither.
struct TemplateArgument {
  const Type* type = nullptr;
  std::optional<Value> value;

  [[nodiscard]] bool is_set() const { return type != nullptr || value.has_value(); }
};
using TemplateArguments = std::vector<TemplateArgument>;

/// One declaration of a template. The numbers are positions of tokens.
struct TemplateText {
  std::vector<TemplateParameter> parameters;
  std::size_t first = 0;
  std::size_t function = 0;
  std::size_t body = 0;
  std::size_t end = 0;
};

/// The types of a template's function parameters, with stand-ins for what depends on its own.
struct Pattern {
  static constexpr int not_deduced = -1;

  std::vector<const Type*> types;
  /// The arrays whose extent is not yet known, each with the template parameter that it is.
  std::unordered_map<const Type*, int> open_extents;

  /// What stands for the type parameter `index`: an `int` with an extent, as no real type is.
  [[nodiscard]] static Type stand_in(std::size_t index);
  [[nodiscard]] bool operator==(const Pattern& other) const;
};

struct Instance;

struct Template {
  std::string_view name;
  TemplateText declaration;  ///< The first.
  std::optional<TemplateText> definition;
  Pattern pattern;
  std::unordered_map<std::string, Instance*> instances;  ///< By `key_of` their arguments.
};

struct Instance {
  enum State : std::uint8_t { declared, used, specialized };

  const Template* origin = nullptr;
  TemplateArguments arguments;
  Function* function = nullptr;
  State state = declared;
  Place use;                       ///< The first.
  const Instance* user = nullptr;  ///< The instance that holds that use, if one does.
  int depth = 1;
};

/// Text that is the same for two types, or two lists of arguments, just when they are the same.
[[nodiscard]] std::string key_of(const Type* type);
[[nodiscard]] std::string key_of(const TemplateArguments& arguments);
/// As a message shows it: "f<3, double>".
[[nodiscard]] std::string to_string(const Instance& instance);

/// Adds to `arguments`, which holds those written out, what follows from the types of a call's
/// values. Returns why the template does not suit the call, or nothing.
[[nodiscard]] std::string deduce(Builder build, const Template& callee,
                                 const std::vector<const Type*>& values,
                                 TemplateArguments& arguments);

/// Whether `b` suits every call that `a` does, but not the other way round.
[[nodiscard]] bool is_more_specialized(Builder build, const Template& a, const Template& b);

}  // namespace kiln::okl
