#pragma once
#include <deque>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "okl/preprocessor.hpp"

namespace kiln::okl {

struct Macro {
  /// A token of the replacement list.
  struct Part {
    Token token;
    int parameter = -1;     ///< The parameter that it names, if any.
    std::size_t close = 0;  ///< For `__VA_OPT__`, the index of its closing bracket.
  };

  Token name;
  std::vector<Part> body;
  std::size_t parameter_count = 0;  ///< The variadic one included.
  bool is_function = false;
  bool is_variadic = false;
  bool is_computed = false;   ///< `__LINE__` and the like, which have no body.
  bool is_expanding = false;  ///< Its expansion is being read, so it must not expand again.

  /// Whether defining one after the other changes nothing.
  [[nodiscard]] bool means_the_same(const Macro& other) const;
};

/// Reads and checks what follows `#define`. `directive` is blamed if that is nothing.
[[nodiscard]] Macro parse_macro(std::span<const Token> line, Place directive,
                                const SourceMap& sources);

/// The macros by name. A macro outlives its `#undef`, since it may be in use at the time.
class MacroTable {
 public:
  void define(Macro macro) {
    Macro& stored = storage_.emplace_back(std::move(macro));
    by_name_[stored.name.text] = &stored;
  }
  void undefine(std::string_view name) { by_name_.erase(name); }

  [[nodiscard]] Macro* find(std::string_view name) const {
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }

  /// As `find`, and adds to `uses`: for a name that is no macro, only if it is being tested.
  Macro* use(const Token& name, bool is_tested) {
    Macro* macro = find(name.text);
    if (macro != nullptr || is_tested) uses.push_back({name, macro ? macro->name.place : Place{}});
    return macro;
  }

  std::vector<MacroUse> uses;

 private:
  std::deque<Macro> storage_;
  std::unordered_map<std::string_view, Macro*> by_name_;
};

}  // namespace kiln::okl
