#include <algorithm>

#include "okl/parser/template.hpp"

namespace kiln::okl {
namespace {

bool is_stand_in(const Type* type) { return type->is_scalar() && type->extent >= 0; }

const Type* referred(const Type* type) {
  return type->is(TypeKind::reference) ? type->element : type;
}

std::optional<int> open_extent(const Pattern& pattern, const Type* type) {
  const auto found = pattern.open_extents.find(type);
  return found != pattern.open_extents.end() ? std::optional(found->second) : std::nullopt;
}

std::string to_string(const TemplateArgument& argument) {
  if (!argument.value) return to_string(argument.type);
  const Value value = *argument.value;
  if (value.kind == ScalarKind::boolean) return value.is_true() ? "true" : "false";
  return is_unsigned(value.kind) ? std::to_string(static_cast<std::uint64_t>(value.integer))
                                 : std::to_string(value.integer);
}

/// Finds a template's arguments by laying its pattern over other types.
class Matcher {
 public:
  /// Those types are a call's, or are of the pattern `rival`.
  Matcher(Builder build, const Template& callee, TemplateArguments& arguments,
          const Pattern& rival = {})
      : build_(build),
        callee_(callee),
        rival_extents_(rival.open_extents),
        arguments_(arguments),
        written_(arguments.size()) {
    arguments.resize(callee.declaration.parameters.size());
  }

  /// Whether the type holds a parameter that is still to be deduced.
  [[nodiscard]] bool deduces(const Type* type) const {
    for (; type != nullptr; type = type->element) {
      const std::int64_t index =
          is_stand_in(type) ? type->extent : open_extent(callee_.pattern, type).value_or(-1);
      if (index >= static_cast<std::int64_t>(written_)) return true;
    }
    return false;
  }

  bool match(const Type* pattern, const Type* type) {
    if (is_stand_in(pattern)) {
      return set(pattern->extent, {pattern->is_const ? build_.with_const(type, false) : type});
    }
    if (pattern->element == nullptr) return same_type(pattern, type);
    return pattern->kind == type->kind && match_extent(pattern, type) &&
           match(pattern->element, type->element);
  }

  /// Set if two values gave one parameter different arguments.
  [[nodiscard]] const std::string& conflict() const { return conflict_; }

 private:
  bool match_extent(const Type* pattern, const Type* type) {
    const auto rivals = rival_extents_.find(type);
    const std::int64_t extent =
        rivals != rival_extents_.end() ? -3 - std::int64_t{rivals->second} : type->extent;
    const std::optional<int> index = open_extent(callee_.pattern, pattern);
    if (!index) return pattern->extent == extent;
    return index == Pattern::not_deduced ||
           set(*index, {.value = Value{ScalarKind::int64, extent}});
  }

  bool set(std::size_t index, const TemplateArgument& found) {
    TemplateArgument& known = arguments_[index];
    if (!known.is_set()) known = found;
    if (index < written_ || key_of({known}) == key_of({found})) return true;
    conflict_ =
        fmt::format("'{}' would be both '{}' and '{}'", callee_.declaration.parameters[index].name,
                    to_string(known), to_string(found));
    return false;
  }

  Builder build_;
  const Template& callee_;
  std::unordered_map<const Type*, int> rival_extents_;
  TemplateArguments& arguments_;
  std::size_t written_;
  std::string conflict_;
};

/// Whether `general` has every `const` of its own in `special` too.
bool keeps_const(const Type* general, const Type* special) {
  for (; general != nullptr && special != nullptr;
       general = general->element, special = special->element) {
    if (general->is_const && !innermost(special)->is_const) return false;
  }
  return true;
}

/// Whether `general` suits every call that `special` does.
bool covers(Builder build, const Template& general, const Template& special) {
  TemplateArguments arguments;
  Matcher matcher(build, general, arguments, special.pattern);
  for (std::size_t i = 0; i < general.pattern.types.size(); ++i) {
    const Type* pattern = referred(general.pattern.types[i]);
    const Type* type = referred(special.pattern.types[i]);
    const bool are_references =
        pattern != general.pattern.types[i] && type != special.pattern.types[i];
    if (!matcher.match(pattern, type->is_array() ? type : build.with_const(type, false)) ||
        !(are_references ? keeps_const(pattern, type)
                         : keeps_const(pattern->element, type->element))) {
      return false;
    }
  }
  return true;
}

}  // namespace

Type Pattern::stand_in(std::size_t index) {
  Type type = *int_type();
  type.extent = static_cast<std::int64_t>(index);
  return type;
}

bool Pattern::operator==(const Pattern& other) const {
  return std::ranges::equal(types, other.types, [&](const Type* a, const Type* b) {
    if (!same_type(a, b)) return false;
    for (; a->element != nullptr; a = a->element, b = b->element) {
      if (a->element->is_const != b->element->is_const ||
          open_extent(*this, a->element) != open_extent(other, b->element)) {
        return false;
      }
    }
    return true;
  });
}

std::string key_of(const Type* type) {
  std::string key;
  for (; type != nullptr; type = type->element) {
    key += fmt::format("{} {} {} {} {} {} {},", static_cast<int>(type->kind),
                       static_cast<int>(type->scalar), type->lanes, type->is_const,
                       type->is_volatile, type->extent, static_cast<const void*>(type->record));
  }
  return key;
}

std::string key_of(const TemplateArguments& arguments) {
  std::string key;
  for (const auto& [type, value] : arguments) {
    key += value ? fmt::format("{}={};", static_cast<int>(value->kind), value->integer)
                 : key_of(type) + ';';
  }
  return key;
}

std::string to_string(const Instance& instance) {
  std::string list;
  for (const TemplateArgument& argument : instance.arguments) {
    list.append(list.empty() ? "" : ", ").append(to_string(argument));
  }
  return fmt::format("{}<{}>", instance.origin->name, list);
}

std::string deduce(Builder build, const Template& callee, const std::vector<const Type*>& values,
                   TemplateArguments& arguments) {
  const std::vector<TemplateParameter>& parameters = callee.declaration.parameters;
  const std::vector<const Type*>& patterns = callee.pattern.types;
  if (arguments.size() > parameters.size()) {
    return fmt::format("it has {} template parameter(s), not {}", parameters.size(),
                       arguments.size());
  }
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const bool is_type = parameters[i].type_at == 0;
    if (is_type == arguments[i].value.has_value()) {
      return fmt::format("'{}' must be a {}, not '{}'", parameters[i].name,
                         is_type ? "type" : "constant", to_string(arguments[i]));
    }
  }
  if (values.size() != patterns.size()) {
    return fmt::format("it takes {} argument(s), not {}", patterns.size(), values.size());
  }
  Matcher matcher(build, callee, arguments);
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (!matcher.deduces(patterns[i]) || values[i]->is(TypeKind::unknown)) continue;
    const bool is_reference = patterns[i]->is(TypeKind::reference);
    if (matcher.match(referred(patterns[i]),
                      is_reference ? values[i] : build.value_type(values[i]))) {
      continue;
    }
    if (!matcher.conflict().empty()) return matcher.conflict();
    return fmt::format("argument {} cannot be '{}'", i + 1,
                       to_string(values[i]->is_array() ? values[i] : build.value_type(values[i])));
  }
  return "";
}

bool is_more_specialized(Builder build, const Template& a, const Template& b) {
  return covers(build, b, a) && !covers(build, a, b);
}

}  // namespace kiln::okl
