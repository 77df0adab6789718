#pragma once
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "patterns/declarations.hpp"

namespace kiln::patterns {

/// A struct whose layout in the kernel must be the host's.
struct HostStruct {
  std::string name;
  const detail::TypeInfo* type;
};

/// The names that one body can see, and the definitions that its kernel turns out to need.
class Context {
 public:
  /// Turns a declaration into OKL.
  using Translator = std::function<std::string(Context&, const Declared&)>;

  Context(const detail::Site& site, Translator translate);

  [[nodiscard]] const Origin& origin() const { return origin_; }

  /// The name of a type in the kernel. Aliases are followed, so a number's type has one spelling.
  std::string type_of(const detail::TypeInfo& type);
  std::string type_of(Tokens type);
  /// The same for `kiln::Located<arguments>`.
  std::string located(Tokens arguments);

  /// Defines all that is declared under this name, and returns whether there is any. A function
  /// template becomes an overload for each type of number that it suits.
  bool need(const Token& name, bool may_be_function = true);
  /// If `tokens` start with `name<arguments>` of a declared template, defines that and returns the
  /// name that it has in the kernel; otherwise the result is empty.
  std::string instantiate(Tokens tokens);
  /// Adds a definition, unless there is one of this name.
  void define(const std::string& name, const std::string& definition);

  /// Declares the body's template arguments, as statements.
  std::string template_arguments();
  [[nodiscard]] bool is_template_argument(const std::string& name) const {
    return depth_ == 0 && arguments_.contains(name);
  }

  /// All that has been defined, each after what it uses.
  [[nodiscard]] const std::string& definitions() const { return definitions_; }
  [[nodiscard]] const std::vector<HostStruct>& host_structs() const { return host_structs_; }

  bool uses_atomics = false;
  /// Whether some code prints or may have arrays of its own, which SIMD lanes could not share.
  bool resists_simd = false;

 private:
  /// The declarations that the code at hand can mean by a name.
  std::vector<const Declared*> find(const Token& name);
  /// `source` is the declaration itself, or its template.
  std::string translate(const Declared& declared, const Declared& source);
  void define_for_numbers(const Declared& function);
  std::string named_type(const Token& name, Tokens whole);
  std::string constant(Tokens value);

  Origin origin_;
  Translator translate_;
  std::map<std::string, detail::TemplateArgument> arguments_;
  std::vector<Declared> declared_;
  std::multimap<std::string, const Declared*> by_name_;
  std::set<const Declared*> needed_;
  std::map<std::string, std::string> scopes_;  // Of the names that are needed.
  const Declared* current_ = nullptr;          // What is being translated, if not the body.
  int depth_ = 0;                              // How many declarations have led to it.
  std::set<std::string> defined_;
  std::string definitions_;
  std::vector<HostStruct> host_structs_;
};

/// `text`, which is a type or a number, as part of a name.
[[nodiscard]] std::string identifier_for(std::string text);

/// The scalar type of this name, as `Context::type_of` spells it; `opaque` if there is none.
[[nodiscard]] ElementType scalar_named(std::string_view name);

/// `std::numeric_limits<type>::which()` as a literal; empty if Kiln does not have it.
[[nodiscard]] std::string numeric_limit(ElementType type, std::string_view which);

}  // namespace kiln::patterns
