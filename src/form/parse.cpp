#include "kiln/form/parse.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <initializer_list>
#include <map>

#include "form/scalar.hpp"
#include "kiln/form/algebra.hpp"
#include "okl/tree/builtins.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

/// The arguments of each function.
const std::map<std::string_view, int>& functions() {
  static const auto table = [] {
    std::map<std::string_view, int> all{{"abs", 1}, {"clamp", 3}, {"fma", 3}, {"ldexp", 2},
                                        {"max", 2}, {"min", 2},   {"sign", 1}};
    for (const form::MathFunction& each : form::math_functions()) all[each.name] = each.arguments;
    return all;
  }();
  return table;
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

class Parser {
 public:
  Parser(std::string_view argument, const Names& names, const ParseOptions& options)
      : argument_(argument),
        text_(argument.substr(0, options.end)),
        names_(names),
        options_(options),
        next_(options.start) {}

  Expr run() && {
    require(text_.size() <= options_.characters,
            "{}: the expression has {} characters, and the limit is {}", options_.name,
            text_.size(), options_.characters);
    const Expr whole = choice();
    if (peek() == ')') fail("this ')' has no '('");
    if (peek() == '=') fail("write == to compare");
    if (peek() == ',') fail("unexpected ','; a number has a decimal point, as in 1.5");
    if (next_ < text_.size()) fail("expected an operator, such as * or +");
    form::Scope scope = whole.scope();
    for (const auto& [word, value] : names_) {
      if (!scope.domain) scope.domain = value.scope().domain;
    }
    return {{}, whole.entries(), scope};
  }

 private:
  // choice = either ["?" choice ":" choice]
  Expr choice() {
    Expr test = either();
    if (!accept("?")) return test;
    const Deeper deeper(*this);
    const Expr yes = choice();
    expect(":");
    return conditional(test, yes, choice());
  }

  // either = both {"||" both}
  Expr either() {
    Expr value = both();
    while (accept("||")) value = value || both();
    return value;
  }

  // both = equality {"&&" equality}
  Expr both() {
    Expr value = equality();
    while (accept("&&")) value = value && equality();
    return value;
  }

  // equality = relation [("==" | "!=") relation]
  Expr equality() { return comparison({"==", "!="}, &Parser::relation); }

  // relation = sum [("<=" | ">=" | "<" | ">") sum]
  Expr relation() { return comparison({"<=", ">=", "<", ">"}, &Parser::sum); }

  Expr comparison(std::initializer_list<std::string_view> signs, Expr (Parser::*operand)()) {
    Expr left = (this->*operand)();
    const std::string_view sign = accept(signs);
    if (sign.empty()) return left;
    const Expr right = (this->*operand)();
    if (const std::string_view another = accept(signs); !another.empty()) {
      next_ -= another.size();
      fail("comparisons do not chain; write 0 < x && x < 1 for 0 < x < 1");
    }
    if (sign == "==") return eq(left, right);
    if (sign == "!=") return ne(left, right);
    if (sign == "<=") return left <= right;
    if (sign == ">=") return left >= right;
    return sign == "<" ? left < right : left > right;
  }

  // sum = product {("+" | "-") product}
  Expr sum() {
    Expr value = product();
    for (std::string_view sign; !(sign = accept({"+", "-"})).empty();) {
      value = sign == "+" ? value + product() : value - product();
    }
    return value;
  }

  // product = unary {("*" | "/") unary}
  Expr product() {
    Expr value = unary();
    for (std::string_view sign; !(sign = accept({"*", "/"})).empty();) {
      value = sign == "*" ? value * unary() : value / unary();
    }
    if (peek() == '%') fail("write fmod(a, b) for a remainder");
    return value;
  }

  // unary = ("-" | "+" | "!" | cast) unary | primary [("^" | "**") unary]
  Expr unary() {
    const Deeper deeper(*this);
    if (accept("-")) return -unary();
    if (accept("+") || accept_cast()) return unary();
    if (accept("!")) return !unary();
    Expr base = primary();
    return accept({"^", "**"}).empty() ? base : pow(base, unary());
  }

  // cast = "(" ("double" | "real" | "float") ")"
  bool accept_cast() {
    const std::size_t start = next_;
    if (accept("(") && !accept({"double", "real", "float"}).empty() && accept(")")) return true;
    next_ = start;
    return false;
  }

  // primary = number | name {index} | name "(" choice {"," choice} ")" | "(" choice ")"
  Expr primary() {
    if (is_digit(peek()) || peek() == '.') return number();
    if (is_letter(peek())) return name();
    if (!accept("("))
      fail(fmt::format("expected a number, {}pi, a function or '('", known_names()));
    Expr value = choice();
    expect(")");
    return value;
  }

  Expr number() {
    double value = 0;
    const auto [end, error] = std::from_chars(text_.begin() + next_, text_.end(), value);
    if (error == std::errc::result_out_of_range) fail("this number is out of a double's range");
    if (error != std::errc()) fail("expected a digit beside the decimal point");
    next_ = end - text_.begin();
    if (end != text_.end() && (*end == 'f' || *end == 'F')) ++next_;
    return value;
  }

  Expr name() {
    accept("std::");
    std::size_t end = next_;
    while (end < text_.size() && (is_letter(text_[end]) || is_digit(text_[end]))) ++end;
    const std::string_view word = text_.substr(next_, end - next_);
    if (const auto given = std::ranges::find(names_, word, &Names::value_type::first);
        given != names_.end()) {
      next_ = end;
      Expr value = given->second;
      while (!value.shape().empty()) value = value[index(word, value.shape()[0])];
      return value;
    }
    auto function = functions().find(word);
    if (function == functions().end() && word.ends_with('f')) {  // C's `sqrtf` is `sqrt`.
      function = functions().find(word.substr(0, word.size() - 1));
    }
    if (function != functions().end()) {
      next_ = end;
      return call(function->first, arguments(function->first, function->second));
    }
    const std::optional<double> constant = find_constant(word);
    if (!constant) fail_at_name(word);
    next_ = end;
    return *constant;
  }

  /// Each followed by a comma.
  [[nodiscard]] std::string known_names() const {
    std::string list;
    for (const auto& [word, value] : names_) list += word + ", ";
    return list;
  }

  [[noreturn]] void fail_at_name(std::string_view word) const {
    if (word == "int" || word == "long") {
      fail("every value is a double; write trunc(a) for the whole part of a");
    }
    std::string names = known_names(), known;
    if (!names.empty()) names.replace(names.size() - 2, 1, " and");
    for (const auto& [each, count] : functions()) known += fmt::format(" {}", each);
    fail(fmt::format("unknown name '{}'", word),
         fmt::format("\nThe names are {}pi, and the functions are:{}", names, known));
  }

  // index = "[" digits "]"
  int index(std::string_view word, int count) {
    expect("[");
    peek();
    int value = -1;
    const char* end = std::from_chars(text_.begin() + next_, text_.end(), value).ptr;
    if (value < 0 || value >= count) {
      fail(fmt::format("expected a whole number from 0 to {}, since {} has {} component(s)",
                       count - 1, word, count));
    }
    next_ = end - text_.begin();
    expect("]");
    return value;
  }

  std::vector<Expr> arguments(std::string_view function, int wanted) {
    constexpr std::array counts{"one argument", "two arguments", "three arguments"};
    expect("(");
    std::vector<Expr> values{choice()};
    while (std::ssize(values) < wanted && accept(",")) values.push_back(choice());
    const bool is_short = std::ssize(values) < wanted;
    if (peek() == (is_short ? ')' : ','))
      fail(fmt::format("{} takes {}", function, counts.at(wanted - 1)));
    expect(is_short ? "," : ")");
    return values;
  }

  /// Counts one level of nesting for as long as it lives.
  class Deeper {
   public:
    explicit Deeper(Parser& parser) : depth_(parser.depth_) {
      const int deepest = parser.options_.nesting;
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
    kiln::fail(ErrorKind::invalid_argument, "{}: {}\n  {}\n  {:>{}}{}", options_.name, message,
               line, '^', column + 1, help);
  }

  std::string_view argument_;
  std::string_view text_;  // The argument up to the end of the expression.
  const Names& names_;
  const ParseOptions& options_;
  std::size_t next_;
  int depth_ = 0;
};

}  // namespace

Expr parse(std::string_view text, const Names& names, const ParseOptions& options) {
  return Parser(text, names, options).run();
}

}  // namespace kiln::fe
