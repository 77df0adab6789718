#include "kiln/expression.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <initializer_list>

#include "okl/tree/builtins.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

struct MathFunction {
  std::string_view name;
  int arguments = 1;
  std::string_view spelling = name;  // In OKL.
};

// clang-format off
constexpr auto functions = std::to_array<MathFunction>({
    {"abs", 1, "fabs"}, {"acos"}, {"acosh"}, {"asin"}, {"asinh"}, {"atan"}, {"atan2", 2}, {"atanh"},
    {"cbrt"}, {"ceil"}, {"clamp", 3}, {"copysign", 2}, {"cos"}, {"cosh"}, {"erf"}, {"erfc"},
    {"exp"}, {"exp10"}, {"exp2"}, {"expm1"}, {"fabs"}, {"fdim", 2}, {"floor"}, {"fma", 3},
    {"fmax", 2}, {"fmin", 2}, {"fmod", 2}, {"hypot", 2}, {"j0"}, {"j1"}, {"ldexp", 2}, {"lgamma"},
    {"log"}, {"log10"}, {"log1p"}, {"log2"}, {"logb"}, {"max", 2, "fmax"}, {"min", 2, "fmin"},
    {"nearbyint"}, {"pow", 2}, {"remainder", 2}, {"rint"}, {"round"}, {"rsqrt"}, {"sin"}, {"sinh"},
    {"sqrt"}, {"tan"}, {"tanh"}, {"tgamma"}, {"trunc"}});
// clang-format on

/// Null if there is none. C's `sqrtf` is `sqrt`.
const MathFunction* find_function(std::string_view word) {
  const auto* found = std::ranges::find(functions, word, &MathFunction::name);
  if (found == functions.end() && word.ends_with('f')) {
    found = std::ranges::find(functions, word.substr(0, word.size() - 1), &MathFunction::name);
  }
  return found == functions.end() ? nullptr : found;
}

/// `pi`, or one of OKL's finite constants, such as `M_E`.
std::optional<double> find_constant(std::string_view word) {
  okl::Program program;
  const okl::Expr* constant = okl::builtin_constant({program, {}}, word == "pi" ? "M_PI" : word);
  if (constant == nullptr || !constant->is(okl::ExprKind::constant)) return std::nullopt;
  const double value = okl::convert(constant->value, okl::ScalarKind::float64).real;
  return std::isfinite(value) ? std::optional(value) : std::nullopt;
}

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

bool is_letter(char c) { return c == '_' || std::isalpha(static_cast<unsigned char>(c)) != 0; }

/// Part of an expression, in OKL.
struct Term {
  std::string code;
  bool is_condition = false;  ///< Otherwise it is a double.
  std::optional<double> number;

  [[nodiscard]] std::string value() const {
    return is_condition ? "(" + code + " ? 1.0 : 0.0)" : code;
  }
  [[nodiscard]] std::string condition() const { return is_condition ? code : code + " != 0.0"; }
};

Term literal(double value) {
  const std::string digits = fmt::format("{}", value);
  return {digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits, false, value};
}

/// Each rule returns OKL that binds at least as tightly as the rule does. Parsing that again
/// changes nothing, so that a caller may build one expression from the code of others.
class Parser {
 public:
  Parser(std::string_view name, std::string_view argument, std::size_t start, std::size_t end,
         const ExpressionRules& rules)
      : name_(name),
        argument_(argument),
        text_(argument.substr(0, end)),
        rules_(rules),
        next_(start) {}

  Expression run() && {
    require(text_.size() <= rules_.characters,
            "{}: the expression has {} characters, and the limit is {}", name_, text_.size(),
            rules_.characters);
    const Term whole = conditional();
    if (peek() == ')') fail("this ')' has no '('");
    if (peek() == '=') fail("write == to compare");
    if (peek() == ',') fail("unexpected ','; a number has a decimal point, as in 1.5");
    if (next_ < text_.size()) fail("expected an operator, such as * or +");
    return {fmt::format("{} '{}'", name_, argument_), whole.value(), depends_on_position_,
            whole.number};
  }

 private:
  // conditional = either ["?" conditional ":" conditional]
  Term conditional() {
    Term test = logical("||");
    if (!accept("?")) return test;
    const Deeper deeper(*this);
    const std::string yes = conditional().value();
    expect(":");
    return {fmt::format("{} ? {} : {}", test.condition(), yes, conditional().value())};
  }

  // either = both {"||" both}      both = equality {"&&" equality}
  Term logical(std::string_view joint) {
    const auto operand = [&] { return joint == "||" ? logical("&&") : equality(); };
    Term first = operand();
    if (!accept(joint)) return first;
    std::string code = first.condition();
    do {
      code += fmt::format(" {} {}", joint, operand().condition());
    } while (accept(joint));
    return {code, true};
  }

  // equality = relation [("==" | "!=") relation]
  Term equality() { return comparison({"==", "!="}, &Parser::relation); }

  // relation = sum [("<=" | ">=" | "<" | ">") sum]
  Term relation() { return comparison({"<=", ">=", "<", ">"}, &Parser::sum); }

  Term comparison(std::initializer_list<std::string_view> signs, Term (Parser::*operand)()) {
    Term left = (this->*operand)();
    const std::string_view sign = accept(signs);
    if (sign.empty()) return left;
    const Term right = (this->*operand)();
    if (const std::string_view another = accept(signs); !another.empty()) {
      next_ -= another.size();
      fail("comparisons do not chain; write 0 < x && x < 1 for 0 < x < 1");
    }
    return {fmt::format("{} {} {}", left.value(), sign, right.value()), true};
  }

  // sum = product {("+" | "-") product}
  Term sum() { return chain({"+", "-"}, &Parser::product); }

  // product = unary {("*" | "/") unary}
  Term product() {
    Term term = chain({"*", "/"}, &Parser::unary);
    if (peek() == '%') fail("write fmod(a, b) for a remainder");
    return term;
  }

  Term chain(std::initializer_list<std::string_view> signs, Term (Parser::*operand)()) {
    Term first = (this->*operand)();
    std::string rest;
    for (std::string_view sign; !(sign = accept(signs)).empty();) {
      rest += fmt::format(" {} {}", sign, (this->*operand)().value());
    }
    return rest.empty() ? first : Term{first.value() + rest};
  }

  // unary = ("-" | "+" | "!" | cast) unary | primary [("^" | "**") unary]
  Term unary() {
    const Deeper deeper(*this);
    if (accept("-")) {
      const Term term = unary();
      return {"- " + term.value(), false,
              term.number ? std::optional(-*term.number) : std::nullopt};
    }
    if (accept("+") || accept_cast()) return unary();
    if (accept("!")) return {"(" + unary().value() + " == 0.0)", true};
    Term base = primary();
    if (accept({"^", "**"}).empty()) return base;
    return {fmt::format("pow({}, {})", base.value(), unary().value())};
  }

  // cast = "(" ("double" | "real" | "float") ")"
  bool accept_cast() {
    const std::size_t start = next_;
    if (accept("(") && !accept({"double", "real", "float"}).empty() && accept(")")) return true;
    next_ = start;
    return false;
  }

  // primary = number | name | name "(" conditional {"," conditional} ")" | "(" conditional ")"
  Term primary() {
    if (is_digit(peek()) || peek() == '.') return number();
    if (is_letter(peek())) return name();
    if (!accept("(")) fail("expected a number, x, y, z, pi, a function or '('");
    Term term = conditional();
    expect(")");
    term.code = "(" + term.code + ")";
    return term;
  }

  Term number() {
    double value = 0;
    const auto [end, error] = std::from_chars(text_.begin() + next_, text_.end(), value);
    if (error == std::errc::result_out_of_range) fail("this number is out of a double's range");
    if (error != std::errc()) fail("expected a digit beside the decimal point");
    next_ = end - text_.begin();
    if (end != text_.end() && (*end == 'f' || *end == 'F')) ++next_;
    return literal(value);
  }

  Term name() {
    accept("std::");
    std::size_t end = next_;
    while (end < text_.size() && (is_letter(text_[end]) || is_digit(text_[end]))) ++end;
    const std::string_view word = text_.substr(next_, end - next_);
    const bool is_coordinate = word == "x" || word == "y" || word == "z";
    if (is_coordinate || (word == "u" && rules_.has_function)) {
      depends_on_position_ = true;
      next_ = end;
      return {std::string(word)};
    }
    if (word == "p" && rules_.parameters > 0) return parameter();
    if (const MathFunction* function = find_function(word)) {
      next_ = end;
      return call(*function);
    }
    const std::optional<double> constant = find_constant(word);
    if (!constant) fail_at_name(word);
    next_ = end;
    return literal(*constant);
  }

  [[noreturn]] void fail_at_name(std::string_view word) const {
    if (word == "int" || word == "long") {
      fail("every value is a double; write trunc(a) for the whole part of a");
    }
    std::string known;
    for (const MathFunction& each : functions) known += fmt::format(" {}", each.name);
    fail(fmt::format("unknown name '{}'", word),
         fmt::format("\nThe names are x, y, z{}{} and pi, and the functions are:{}",
                     rules_.has_function ? ", u" : "", rules_.parameters > 0 ? ", p" : "", known));
  }

  // parameter = "p" "[" digits "]"
  Term parameter() {
    expect("p");
    expect("[");
    peek();
    int index = -1;
    const char* end = std::from_chars(text_.begin() + next_, text_.end(), index).ptr;
    if (index < 0 || index >= rules_.parameters) {
      fail(fmt::format(
          "expected a whole number from 0 to {}, since the parameters have {} component(s)",
          rules_.parameters - 1, rules_.parameters));
    }
    next_ = end - text_.begin();
    expect("]");
    depends_on_position_ = true;
    return {fmt::format("p[{}]", index)};
  }

  Term call(const MathFunction& function) {
    constexpr std::array counts{"one argument", "two arguments", "three arguments"};
    expect("(");
    std::string code = fmt::format("{}({}", function.spelling, conditional().value());
    int count = 1;
    for (; count < function.arguments && accept(","); ++count) code += ", " + conditional().value();
    if (peek() == (count < function.arguments ? ')' : ',')) {
      fail(fmt::format("{} takes {}", function.name, counts.at(function.arguments - 1)));
    }
    expect(count < function.arguments ? "," : ")");
    return {code + ")"};
  }

  /// Counts one level of nesting for as long as it lives.
  class Deeper {
   public:
    explicit Deeper(Parser& parser) : depth_(parser.depth_) {
      const int deepest = parser.rules_.nesting;
      if (++depth_ > deepest) parser.fail(fmt::format("the nesting is deeper than {}", deepest));
    }
    Deeper(const Deeper&) = delete;
    ~Deeper() { --depth_; }

   private:
    int& depth_;
  };

  char peek() {
    next_ = std::min(text_.find_first_not_of(" \t\r\n", next_), text_.size());
    return next_ < text_.size() ? text_[next_] : '\0';
  }

  bool accept(std::string_view sign) {
    peek();
    if (!text_.substr(next_).starts_with(sign)) return false;
    next_ += sign.size();
    return true;
  }

  std::string_view accept(std::initializer_list<std::string_view> signs) {
    for (const std::string_view sign : signs) {
      if (accept(sign)) return sign;
    }
    return {};
  }

  void expect(std::string_view sign) {
    if (!accept(sign)) fail(fmt::format("expected '{}'", sign));
  }

  [[noreturn]] void fail(std::string_view message, std::string_view help = "") const {
    std::string line(argument_);
    std::ranges::replace_if(
        line, [](unsigned char c) { return c < ' '; }, ' ');
    const auto column = std::count_if(line.begin(), line.begin() + next_,
                                      [](unsigned char c) { return (c & 0xC0U) != 0x80U; });
    kiln::fail(ErrorKind::invalid_argument, "{}: {}\n  {}\n  {:>{}}{}", name_, message, line, '^',
               column + 1, help);
  }

  std::string_view name_;
  std::string_view argument_;
  std::string_view text_;  // The argument up to the end of the expression.
  ExpressionRules rules_;
  std::size_t next_;
  int depth_ = 0;
  bool depends_on_position_ = false;
};

}  // namespace

Expression parse_expression(std::string_view name, std::string_view argument, std::size_t start,
                            std::size_t end, const ExpressionRules& rules) {
  return Parser(name, argument, start, end, rules).run();
}

}  // namespace kiln
