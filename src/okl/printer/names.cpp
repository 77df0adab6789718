#include <algorithm>

#include "okl/printer/printer.hpp"
#include "okl/tree/builtins.hpp"

namespace kiln::okl {
namespace {

/// Words that are names in C, but not in C++ or to the code that the printer writes.
bool is_cpp_word(std::string_view name) {
  static const std::unordered_set<std::string_view> words{
      "alignas",      "alignof",   "asm",           "auto",        "bool",      "catch",
      "char8_t",      "char16_t",  "char32_t",      "class",       "concept",   "const_cast",
      "consteval",    "constexpr", "constinit",     "co_await",    "co_return", "co_yield",
      "decltype",     "delete",    "dynamic_cast",  "explicit",    "export",    "false",
      "friend",       "mutable",   "namespace",     "new",         "noexcept",  "nullptr",
      "operator",     "private",   "protected",     "public",      "register",  "reinterpret_cast",
      "requires",     "restrict",  "static_assert", "static_cast", "template",  "this",
      "thread_local", "throw",     "true",          "try",         "typeid",    "typename",
      "typeof",       "using",     "virtual",       "wchar_t",     "NULL",      "min",
      "max",          "abs",       "rsqrt",         "printf"};
  return words.contains(name);
}

}  // namespace

std::string Printer::fill(std::string_view pattern, const Texts& arguments, std::string_view type,
                          std::string_view threads) {
  std::string text;
  for (std::size_t i = 0; i < pattern.size(); ++i) {
    if (pattern[i] != '$') {
      text += pattern[i];
    } else if (const char key = pattern[++i]; key == 'T' || key == 'N') {
      text += key == 'T' ? type : threads;
    } else if (key == '*') {
      for (const std::string& each : arguments)
        text += (&each == arguments.data() ? "" : ", ") + each;
    } else {
      text += arguments.at(key - '0');
    }
  }
  return text;
}

bool Printer::is_reserved(const std::string& name) const {
  if (dialect_.is_okl) return false;
  const std::string_view stem(name.data(), name.size() - (name.ends_with('f') ? 1 : 0));
  return is_cpp_word(name) || is_math_function(name) || is_math_function(stem) ||
         dialect_.reserved.find(' ' + name + ' ') != std::string_view::npos;
}

std::string Printer::safe_name(std::string_view name) const {
  std::string text(name);
  if (!dialect_.is_okl &&
      (text.starts_with("kiln") || text.starts_with("KILN") || text.starts_with("__"))) {
    text.insert(0, "user_");
  }
  return is_reserved(text) ? text + '_' : text;
}

/// These names end in an underscore, which keeps them clear of all that vendors declare.
const std::string& Printer::name_at_file_scope(const void* node, std::string_view wanted) {
  std::string stem = safe_name(wanted);
  if (!dialect_.is_okl && !stem.ends_with('_')) stem += '_';
  std::string name = stem;
  while (!visible_.insert(name).second) name = stem + std::to_string(++last_suffix_[stem] + 1);
  return names_[node] = name;
}

const std::string& Printer::declare_name(const Variable& variable) {
  const std::string stem = safe_name(variable.name);
  std::string name = stem;
  for (int suffix = 2; !visible_.insert(name).second; ++suffix) {
    // Few names repeat; where thousands do, counting from two each time would be slow.
    name = fmt::format("{}_{}", stem, suffix < 8 ? suffix : 8 + last_suffix_[stem]++);
  }
  scoped_names_.push_back(name);
  return names_[&variable] = name;
}

const std::string& Printer::name_of(const Variable& variable) {
  if (variable.storage == Storage::file &&
      std::find(globals_.begin(), globals_.end(), &variable) == globals_.end()) {
    globals_.push_back(&variable);
  }
  const auto found = names_.find(&variable);
  if (found == names_.end())
    program_.fail(variable.place, "'{}' cannot be used here", variable.name);
  return found->second;
}

void Printer::close_scope(std::size_t names_before) {
  for (; scoped_names_.size() > names_before; scoped_names_.pop_back()) {
    visible_.erase(scoped_names_.back());
  }
}

std::string Printer::base_type(const Type* type) {
  if (type->is(TypeKind::unknown)) return "auto";
  if (type->record != nullptr) {
    if (std::find(records_.begin(), records_.end(), type->record) == records_.end()) {
      records_.push_back(type->record);
    }
    return names_.at(type->record);
  }
  std::string scalar(dialect_.scalars[static_cast<std::size_t>(type->scalar)]);
  if (!type->is_vector()) return scalar;
  const std::string lanes = std::to_string(type->stored_lanes());
  std::string name =
      fill(dialect_.vector_name, {short_name(type->scalar, type->lanes), scalar, lanes});
  const std::string definition =
      fill(dialect_.vector_definition,
           {name, scalar, lanes, std::to_string(size_of(type)), std::to_string(alignment_of(type)),
            std::to_string(size_of(type->scalar))});
  if (std::find(vector_definitions_.begin(), vector_definitions_.end(), definition) ==
      vector_definitions_.end()) {
    vector_definitions_.push_back(definition);
  }
  return name;
}

std::string Printer::declarator(const Type* type, std::string name) {
  for (; type->element != nullptr; type = type->element) {
    if (type->is_array()) {
      if (name.starts_with('*') || name.starts_with('&')) name = fmt::format("({})", name);
      name += type->extent < 0 ? "[]" : fmt::format("[{}]", type->extent);
      continue;
    }
    std::string mark(type->is_pointer() ? "*" : "&");
    mark += dialect_.spaces[static_cast<std::size_t>(type->space)];
    if (type->is_const) mark += "const ";
    if (type->is_restrict && options_.restrict_pointers) {
      mark.append(dialect_.restrict_keyword).push_back(' ');
    }
    name.insert(0, mark);
  }
  return fmt::format("{}{}{}{}{}{}", dialect_.spaces[static_cast<std::size_t>(type->space)],
                     type->is_const ? "const " : "", type->is_volatile ? "volatile " : "",
                     base_type(type), name.empty() ? "" : " ", name);
}

}  // namespace kiln::okl
