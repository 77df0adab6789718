#pragma once
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "okl/preprocessor/condition.hpp"
#include "okl/preprocessor/limits.hpp"
#include "okl/preprocessor/macro.hpp"

namespace kiln::okl {

/// Replaces macros in a stream of tokens, by the rules of C.
///
/// Each replacement is pushed on a stack and read again; its macro is disabled until it has been
/// read to the end. No token carries a set of macros, so time is linear in the tokens made.
class Expander {
 public:
  /// `read` supplies the input. It may define macros and call `expand`.
  Expander(MacroTable& macros, SourceMap& sources, TokenBudget& budget, std::function<Token()> read,
           SlipHandler on_slip, bool expand_before_pasting);

  Token next();

  /// Expands `tokens` alone, as the operands of a directive are.
  std::vector<Token> expand(std::span<const Token> tokens);

  /// As `expand`, but `defined X` and `defined(X)` become 0 or 1.
  std::vector<Token> expand_condition(std::span<const Token> tokens);

  /// Removes and returns the tokens that would be read before the next call of `read`.
  std::vector<Token> drain();

  [[nodiscard]] bool has_read_clock() const noexcept { return has_read_clock_; }

 private:
  struct Context {
    std::vector<Token> tokens;
    std::size_t next = 0;
    Macro* macro = nullptr;
    bool is_closed = false;  ///< Reading stops at its end.
  };
  struct Argument {
    std::vector<Token> raw;
    std::optional<std::vector<Token>> expanded;
  };
  struct Call {
    Macro* macro = nullptr;
    std::uint32_t expansion = 0;
    std::vector<Argument> arguments;
  };

  bool has_pending();
  Token next_unexpanded();
  Token evaluate_defined(const Token& keyword);
  Token computed_value(const Token& name);
  std::vector<Argument> read_arguments(const Macro& macro, const Token& name);
  const std::vector<Token>& expanded(Argument& argument);
  void push_replacement(Macro& macro, const Token& name);
  void substitute(Call& call, std::size_t first, std::size_t last, std::vector<Token>& result);
  void append_operand(Call& call, std::size_t index, bool is_pasted, std::vector<Token>& result);
  Token stringize(Call& call, std::size_t hash_index);
  Token paste(const Token& left, const Token& right, Place place);

  MacroTable& macros_;
  SourceMap& sources_;
  TokenBudget& budget_;
  std::function<Token()> read_;
  SlipHandler on_slip_;
  bool expand_before_pasting_;
  std::vector<Context> contexts_;
  int depth_ = 0;
  int counter_ = 0;
  bool has_read_clock_ = false;
  bool in_condition_ = false;
};

}  // namespace kiln::okl
