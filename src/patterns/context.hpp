#pragma once
#include <map>
#include <set>
#include <string>
#include <vector>

#include "patterns/declarations.hpp"

namespace kiln::patterns {

/// A reducer, as a kernel has it.
struct Reducer {
  std::string type;
  std::string identity;    ///< An expression.
  std::string join;        ///< A function that joins its second argument into its first.
  std::string collective;  ///< "sum", "min" or "max" if OKL's collectives do the same; else empty.
  bool is_commutative = true;
  /// Whether each iteration starts from the identity, so that the join alone settles ties.
  bool starts_afresh = false;
};

/// A struct whose layout in the kernel must be the host's.
struct HostStruct {
  std::string name;
  const detail::TypeInfo* type;
};

/// The names that one body can see, and the definitions that its kernel turns out to need.
class Context {
 public:
  explicit Context(const detail::Site& site);

  [[nodiscard]] const Origin& origin() const { return origin_; }

  /// The name of a type in the kernel. Aliases are followed, so a number's type has one spelling.
  std::string type_of(const detail::TypeInfo& type);
  std::string type_of(Tokens type);

  Reducer reducer_of(const detail::TypeInfo& reducer);
  /// From the name of its type, such as `kiln::Sum<T>`.
  Reducer reducer_of(Tokens name);

  /// Marks the declarations of this name as needed, and returns whether there are any.
  bool need(const Token& name);
  /// A declaration that is needed and has not been returned before, or null.
  const Declared* next_needed();

  /// Declares the body's template arguments, as statements.
  std::string template_arguments();
  [[nodiscard]] bool is_template_argument(const std::string& name) const {
    return arguments_.contains(name);
  }

  /// The definitions of Kiln's own structs and reducers that were asked for.
  [[nodiscard]] const std::string& support() const { return support_; }
  [[nodiscard]] const std::vector<HostStruct>& host_structs() const { return host_structs_; }

  /// While it is set, names are those of a declaration, which sees no template argument.
  bool is_in_declaration = false;
  bool uses_atomics = false;
  /// Whether some code prints or may have arrays of its own, which SIMD lanes could not share.
  bool resists_simd = false;

 private:
  std::string named_type(const Token& name, Tokens whole);
  std::string located(Tokens arguments);
  Reducer own_reducer(const std::string& operation, Tokens name);
  void define(const std::string& name, const std::string& definition);

  Origin origin_;
  std::map<std::string, detail::TemplateArgument> arguments_;
  std::vector<Declared> declared_;
  std::multimap<std::string, const Declared*> by_name_;
  std::set<const Declared*> needed_;
  std::vector<const Declared*> pending_;
  std::map<std::string, std::string> scopes_;  // Of the names that are needed.
  std::set<std::string> defined_;
  std::string support_;
  std::vector<HostStruct> host_structs_;
};

/// The scalar type of this name, as `Context::type_of` spells it; `opaque` if there is none.
[[nodiscard]] ElementType scalar_named(std::string_view name);

/// `std::numeric_limits<type>::which()` as a literal; empty if Kiln does not have it.
[[nodiscard]] std::string numeric_limit(ElementType type, std::string_view which);

}  // namespace kiln::patterns
