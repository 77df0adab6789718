#pragma once
#include <map>
#include <tuple>
#include <unordered_set>

#include "okl/tree/tree.hpp"

namespace kiln::okl {

/// Whether an object of this type holds floating-point numbers, or may lead to some.
[[nodiscard]] bool holds_reals(const Type* type);

/// What varies in one function, for one way of calling it. An *active* variable has a shadow of its
/// own type that holds its change; the shadow of a pointer points into shadows.
struct Activity {
  const Function* function = nullptr;
  std::unordered_set<const Variable*> variables;
  bool has_active_result = false;
  /// The calls that need a derivative, with what varies in each callee.
  std::map<const Expr*, const Activity*> calls;

  /// Whether the value of `expr` has a change, or for a pointer, a shadow.
  [[nodiscard]] bool is_active(const Expr* expr) const;
};

/// Finds what is active, with no regard to the order of statements: a variable that varies anywhere
/// varies everywhere, and two that may reach the same memory are alike. A helper is analysed once
/// for each set of active arguments, so that its fixed ones cost nothing.
class ActivityAnalysis {
 public:
  explicit ActivityAnalysis(const Program& program) : program_(program) {}

  /// `needs_result` is for a pointer result of which the caller wants a shadow. More parameters
  /// than those given may turn out active. Every callee has a definition, and none recurses.
  const Activity& of(const Function& function, const std::vector<bool>& active_parameters,
                     bool needs_result = false);

 private:
  class Closure;
  const Program& program_;
  std::map<std::tuple<const Function*, std::vector<bool>, bool>, Activity> known_;
};

}  // namespace kiln::okl
