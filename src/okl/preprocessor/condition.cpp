#include "okl/preprocessor/condition.hpp"

#include <charconv>
#include <optional>
#include <utility>

#include "okl/literal.hpp"
#include "okl/preprocessor/limits.hpp"

namespace kiln::okl {
namespace {

/// Kept as unsigned bits, so that overflow wraps rather than being undefined.
struct Operand {
  std::uint64_t bits = 0;
  bool is_unsigned = false;
  std::optional<double> real;  ///< If it is floating-point; `bits` is then its truth.

  [[nodiscard]] bool is_negative() const { return !is_unsigned && bits >> 63 != 0; }
  [[nodiscard]] std::uint64_t magnitude() const { return is_negative() ? -bits : bits; }
  [[nodiscard]] double as_real() const {
    return real.value_or((is_negative() ? -1 : 1) * static_cast<double>(magnitude()));
  }
};

Operand truth(bool holds) { return {holds ? 1U : 0U}; }
Operand from_real(double value) { return {value != 0 ? 1U : 0U, false, value}; }

/// Higher binds tighter; 0 for a token that is no binary operator.
int precedence(const Token& token) {
  static constexpr std::pair<std::string_view, int> table[] = {
      {"||", 1}, {"&&", 2}, {"|", 3}, {"^", 4},  {"&", 5},  {"==", 6},
      {"!=", 6}, {"<", 7},  {">", 7}, {"<=", 7}, {">=", 7}, {"<<", 8},
      {">>", 8}, {"+", 9},  {"-", 9}, {"*", 10}, {"/", 10}, {"%", 10}};
  for (const auto& [spelling, level] : table) {
    if (token.is(spelling)) return level;
  }
  return 0;
}

bool less(Operand a, Operand b) {
  return a.is_negative() != b.is_negative() ? a.is_negative() : a.bits < b.bits;
}

class ConditionParser {
 public:
  ConditionParser(std::span<const Token> tokens, Place directive, const SourceMap& sources,
                  const SlipHandler& on_slip)
      : tokens_(tokens),
        end_{.place = tokens.empty() ? directive : tokens.back().place},
        sources_(sources),
        on_slip_(on_slip) {}

  bool evaluate() {
    const Operand value = conditional(true);
    if (!tokens_.empty()) {
      sources_.fail(peek().place, "expected an operator in the condition, not '{}'", peek().text);
    }
    return value.bits != 0;
  }

 private:
  [[nodiscard]] const Token& peek() const { return tokens_.empty() ? end_ : tokens_.front(); }

  const Token& take() {
    const Token& token = peek();
    if (!tokens_.empty()) tokens_ = tokens_.subspan(1);
    return token;
  }

  void expect(std::string_view spelling) {
    const Token& token = take();
    if (!token.is(spelling)) sources_.fail(token.place, "expected '{}' in the condition", spelling);
  }

  void descend() {
    if (++depth_ > max_preprocessor_depth) {
      sources_.fail(peek().place, "the condition nests deeper than the limit of {}",
                    max_preprocessor_depth);
    }
  }

  // An operand that is not `live` is parsed, but cannot fail by its value.
  Operand conditional(bool live) {
    descend();
    Operand value = binary(1, live);
    if (peek().is("?")) {
      take();
      const bool chosen = value.bits != 0;
      const Operand first = conditional(live && chosen);
      expect(":");
      const Operand second = conditional(live && !chosen);
      value = chosen ? first : second;
      value.is_unsigned = first.is_unsigned || second.is_unsigned;
    } else if (peek().is("=")) {
      on_slip_(take().place, "'=' is not '=='; under OCCA's rules it gives its right side");
      value = conditional(live);
    }
    --depth_;
    return value;
  }

  Operand binary(int lowest, bool live) {
    Operand left = unary(live);
    while (precedence(peek()) >= lowest) {
      const Token& op = take();
      const bool decided = (op.is("&&") && left.bits == 0) || (op.is("||") && left.bits != 0);
      const Operand right = binary(precedence(op) + 1, live && !decided);
      left = apply(op, left, right, live);
    }
    return left;
  }

  [[nodiscard]] Operand shift(const Token& op, Operand a, Operand b, bool live) const {
    if (b.bits > 63 && live) sources_.fail(op.place, "the shift count must be from 0 to 63");
    const std::uint64_t count = b.bits % 64;
    if (op.is("<<")) return {a.bits << count, a.is_unsigned};
    return {a.is_negative() ? ~(~a.bits >> count) : a.bits >> count, a.is_unsigned};
  }

  [[nodiscard]] std::uint64_t divide(const Token& op, Operand a, Operand b, bool live) const {
    if (b.bits == 0) {
      if (live) sources_.fail(op.place, "division by zero in the condition");
      return 0;
    }
    const bool is_quotient = op.is("/");
    const auto size = is_quotient ? a.magnitude() / b.magnitude() : a.magnitude() % b.magnitude();
    return a.is_negative() != (is_quotient && b.is_negative()) ? -size : size;
  }

  [[nodiscard]] Operand apply_real(const Token& op, double a, double b) const {
    if (op.is("+") || op.is("-")) return from_real(op.is("+") ? a + b : a - b);
    if (op.is("*") || op.is("/")) return from_real(op.is("*") ? a * b : a / b);
    if (op.is("==") || op.is("!=")) return truth((a == b) == op.is("=="));
    if (op.is("<") || op.is("<=")) return truth(op.is("<") ? a < b : a <= b);
    if (op.is(">") || op.is(">=")) return truth(op.is(">") ? a > b : a >= b);
    sources_.fail(op.place, "'{}' needs integers", op.text);
  }

  [[nodiscard]] Operand apply(const Token& op, Operand a, Operand b, bool live) const {
    if (op.is("||")) return truth(a.bits != 0 || b.bits != 0);
    if (op.is("&&")) return truth(a.bits != 0 && b.bits != 0);
    if (a.real || b.real) return apply_real(op, a.as_real(), b.as_real());
    if (op.is("<<") || op.is(">>")) return shift(op, a, b, live);
    const bool is_unsigned = a.is_unsigned || b.is_unsigned;
    a.is_unsigned = b.is_unsigned = is_unsigned;
    if (op.is("==")) return truth(a.bits == b.bits);
    if (op.is("!=")) return truth(a.bits != b.bits);
    if (op.is("<")) return truth(less(a, b));
    if (op.is(">")) return truth(less(b, a));
    if (op.is("<=")) return truth(!less(b, a));
    if (op.is(">=")) return truth(!less(a, b));
    if (op.is("|")) return {a.bits | b.bits, is_unsigned};
    if (op.is("^")) return {a.bits ^ b.bits, is_unsigned};
    if (op.is("&")) return {a.bits & b.bits, is_unsigned};
    if (op.is("+")) return {a.bits + b.bits, is_unsigned};
    if (op.is("-")) return {a.bits - b.bits, is_unsigned};
    if (op.is("*")) return {a.bits * b.bits, is_unsigned};
    return {divide(op, a, b, live), is_unsigned};
  }

  Operand unary(bool live) {
    if (!peek().is("+") && !peek().is("-") && !peek().is("~") && !peek().is("!")) {
      return primary(live);
    }
    const Token& op = take();
    descend();
    Operand value = unary(live);
    --depth_;
    if (op.is("!")) return truth(value.bits == 0);
    if (value.real) return apply_real(op, 0, *value.real);
    if (op.is("-")) value.bits = -value.bits;
    if (op.is("~")) value.bits = ~value.bits;
    return value;
  }

  [[nodiscard]] Operand real_value(const Token& number) const {
    on_slip_(number.place, "in C, #if cannot use a floating-point number");
    std::string_view text = number.text;
    if (text.ends_with('f') || text.ends_with('F')) text.remove_suffix(1);
    double value = 0;
    const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
    if (error != std::errc() || end != text.end()) {
      sources_.fail(number.place, "'{}' is not a valid number", number.text);
    }
    return from_real(value);
  }

  Operand primary(bool live) {
    const Token& token = take();
    if (token.is("(")) {
      const Operand value = conditional(live);
      expect(")");
      return value;
    }
    switch (token.kind) {
      case TokenKind::number: {
        if (is_floating_literal(token)) return real_value(token);
        const IntegerLiteral literal = integer_value(token, sources_);
        return {literal.value, literal.unsigned_suffix || literal.value >> 63 != 0};
      }
      case TokenKind::character:
        return {static_cast<std::uint64_t>(character_value(token, sources_))};
      case TokenKind::identifier:
        if (token.is("sizeof")) {
          sources_.fail(token.place, "#if cannot use 'sizeof'; pass the size as a define");
        }
        if (peek().is("(")) sources_.fail(token.place, "'{}' is not a macro", token.text);
        return truth(token.is("true"));
      default:
        sources_.fail(token.place, "expected a value in the condition");
    }
  }

  std::span<const Token> tokens_;
  Token end_;
  const SourceMap& sources_;
  const SlipHandler& on_slip_;
  int depth_ = 0;
};

}  // namespace

bool evaluate_condition(std::span<const Token> tokens, Place directive, const SourceMap& sources,
                        const SlipHandler& on_slip) {
  return ConditionParser(tokens, directive, sources, on_slip).evaluate();
}

}  // namespace kiln::okl
