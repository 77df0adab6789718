#pragma once
// Turns the C++ of a body, or of a declaration, into OKL. A view stays as it was written, `a(i,
// j)`, and becomes a macro over a pointer and strides, so that an error quotes the user's own text.
#include <map>
#include <string>

#include "patterns/context.hpp"

namespace kiln::patterns {

/// A view that some code can name.
struct ViewName {
  std::string name;
  std::string element;  ///< With `const` if it cannot be written.
  int rank = 0;
  int unit_dimension = -1;
};

/// The parameters that stand for a view in a function. `is_checked` adds its label.
[[nodiscard]] std::string view_parameters(const ViewName& view, bool is_checked);

class Rewriter {
 public:
  /// `is_checked` says that the `check` device will run the code.
  Rewriter(Context& context, const Origin& origin, bool is_checked)
      : context_(context), origin_(origin), is_checked_(is_checked) {}

  void add_view(const ViewName& view) { views_[view.name] = view; }
  /// Makes `name.league_rank()` and its kin known.
  void set_team(std::string name, int team_size, int vector_length);

  /// Tokens that hold no nested pattern.
  [[nodiscard]] std::string rewrite(Tokens tokens);
  /// Statements that ask the cache for what a lambda's `statements` will touch, where that follows
  /// from its first `rank` parameters and from variables that it leaves alone.
  [[nodiscard]] std::string prefetches(const Lambda& lambda, std::size_t rank);
  /// `code` between the definitions of the views' macros and their removal.
  [[nodiscard]] std::string with_views(const std::string& code) const;

  [[nodiscard]] const Origin& origin() const { return origin_; }
  [[nodiscard]] Context& context() const { return context_; }
  [[nodiscard]] const std::string& team() const { return team_; }

  /// A whole declaration.
  [[nodiscard]] static std::string rewrite(Context& context, const Declared& declared,
                                           bool is_checked);

 private:
  // Each returns what stands for the tokens from `at`, and moves `at` past them.
  std::string name(Tokens tokens, std::size_t& at);
  std::string view_use(const ViewName& view, Tokens tokens, std::size_t& at);
  std::string team_use(Tokens tokens, std::size_t& at);
  std::string standard_name(Tokens tokens, std::size_t& at);
  /// Quotes the statement around `at`.
  [[noreturn]] void refuse(std::string_view message, Tokens tokens, std::size_t at) const;

  Context& context_;
  const Origin& origin_;
  bool is_checked_;
  std::map<std::string, ViewName> views_;
  std::string team_;
  std::map<std::string, std::string> team_members_;
};

}  // namespace kiln::patterns
