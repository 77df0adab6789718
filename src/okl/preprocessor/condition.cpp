#include "okl/preprocessor/condition.hpp"

#include <utility>

#include "okl/literal.hpp"
#include "okl/preprocessor/limits.hpp"

namespace kiln::okl {
namespace {

/// Kept as unsigned bits, so that overflow wraps rather than being undefined.
struct Value {
  std::uint64_t bits = 0;
  bool is_unsigned = false;

  [[nodiscard]] bool is_negative() const { return !is_unsigned && bits >> 63 != 0; }
  [[nodiscard]] std::uint64_t magnitude() const { return is_negative() ? -bits : bits; }
};

Value truth(bool holds) { return {holds ? 1U : 0U}; }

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

bool less(Value a, Value b) {
  return a.is_negative() != b.is_negative() ? a.is_negative() : a.bits < b.bits;
}

class ConditionParser {
 public:
  ConditionParser(std::span<const Token> tokens, Place directive, const SourceMap& sources)
      : tokens_(tokens),
        end_{.place = tokens.empty() ? directive : tokens.back().place},
        sources_(sources) {}

  bool evaluate() {
    const Value value = conditional(true);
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
  Value conditional(bool live) {
    descend();
    Value value = binary(1, live);
    if (peek().is("?")) {
      take();
      const bool chosen = value.bits != 0;
      const Value first = conditional(live && chosen);
      expect(":");
      const Value second = conditional(live && !chosen);
      value = {chosen ? first.bits : second.bits, first.is_unsigned || second.is_unsigned};
    }
    --depth_;
    return value;
  }

  Value binary(int lowest, bool live) {
    Value left = unary(live);
    while (precedence(peek()) >= lowest) {
      const Token& op = take();
      const bool decided = (op.is("&&") && left.bits == 0) || (op.is("||") && left.bits != 0);
      const Value right = binary(precedence(op) + 1, live && !decided);
      left = apply(op, left, right, live);
    }
    return left;
  }

  [[nodiscard]] Value shift(const Token& op, Value a, Value b, bool live) const {
    if (b.bits > 63 && live) sources_.fail(op.place, "the shift count must be from 0 to 63");
    const std::uint64_t count = b.bits % 64;
    if (op.is("<<")) return {a.bits << count, a.is_unsigned};
    return {a.is_negative() ? ~(~a.bits >> count) : a.bits >> count, a.is_unsigned};
  }

  [[nodiscard]] std::uint64_t divide(const Token& op, Value a, Value b, bool live) const {
    if (b.bits == 0) {
      if (live) sources_.fail(op.place, "division by zero in the condition");
      return 0;
    }
    const bool is_quotient = op.is("/");
    const auto size = is_quotient ? a.magnitude() / b.magnitude() : a.magnitude() % b.magnitude();
    return a.is_negative() != (is_quotient && b.is_negative()) ? -size : size;
  }

  [[nodiscard]] Value apply(const Token& op, Value a, Value b, bool live) const {
    if (op.is("<<") || op.is(">>")) return shift(op, a, b, live);
    const bool is_unsigned = a.is_unsigned || b.is_unsigned;
    a.is_unsigned = b.is_unsigned = is_unsigned;
    if (op.is("||")) return truth(a.bits != 0 || b.bits != 0);
    if (op.is("&&")) return truth(a.bits != 0 && b.bits != 0);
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

  Value unary(bool live) {
    if (!peek().is("+") && !peek().is("-") && !peek().is("~") && !peek().is("!")) {
      return primary(live);
    }
    const Token& op = take();
    descend();
    Value value = unary(live);
    --depth_;
    if (op.is("!")) return truth(value.bits == 0);
    if (op.is("-")) value.bits = -value.bits;
    if (op.is("~")) value.bits = ~value.bits;
    return value;
  }

  Value primary(bool live) {
    const Token& token = take();
    if (token.is("(")) {
      const Value value = conditional(live);
      expect(")");
      return value;
    }
    switch (token.kind) {
      case TokenKind::number: {
        if (is_floating_literal(token)) {
          sources_.fail(token.place, "#if cannot use the floating-point number {}", token.text);
        }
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
  int depth_ = 0;
};

}  // namespace

bool evaluate_condition(std::span<const Token> tokens, Place directive, const SourceMap& sources) {
  return ConditionParser(tokens, directive, sources).evaluate();
}

}  // namespace kiln::okl
