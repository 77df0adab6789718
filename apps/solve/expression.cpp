#include "solve/expression.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <initializer_list>
#include <numbers>

#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

constexpr std::size_t longest = 4000;  // So that a long sum stays within OKL's limit on depth.
constexpr int deepest = 48;

struct MathFunction {
  std::string_view name;
  int arguments = 1;
  std::string_view spelling = name;  // In OKL.
};

constexpr auto functions = std::to_array<MathFunction>({
    {"abs", 1, "fabs"},
    {"acos"},
    {"acosh"},
    {"asin"},
    {"asinh"},
    {"atan"},
    {"atan2", 2},
    {"atanh"},
    {"cbrt"},
    {"ceil"},
    {"copysign", 2},
    {"cos"},
    {"cosh"},
    {"erf"},
    {"erfc"},
    {"exp"},
    {"exp2"},
    {"expm1"},
    {"fabs"},
    {"floor"},
    {"fmax", 2},
    {"fmin", 2},
    {"fmod", 2},
    {"hypot", 2},
    {"lgamma"},
    {"log"},
    {"log10"},
    {"log1p"},
    {"log2"},
    {"max", 2, "fmax"},
    {"min", 2, "fmin"},
    {"pow", 2},
    {"round"},
    {"sin"},
    {"sinh"},
    {"sqrt"},
    {"tan"},
    {"tanh"},
    {"tgamma"},
    {"trunc"},
});

bool is_digit(char c) { return std::isdigit(static_cast<unsigned char>(c)) != 0; }

bool is_letter(char c) { return c == '_' || std::isalpha(static_cast<unsigned char>(c)) != 0; }

std::string literal(double value) { return fmt::format("{:.16e}", value); }

std::string truth(const std::string& condition) { return "(" + condition + " ? 1.0 : 0.0)"; }

/// Each rule returns OKL of type double that binds at least as tightly as the rule does.
class Parser {
 public:
  Parser(std::string_view option, std::string_view argument, std::size_t start, std::size_t end)
      : option_(option), argument_(argument), text_(argument.substr(0, end)), next_(start) {}

  Expression run() && {
    if (text_.size() > longest) {
      refuse("{}: the expression has {} characters, and the limit is {}", option_, text_.size(),
             longest);
    }
    result_.origin = fmt::format("{} '{}'", option_, argument_);
    result_.code = conditional();
    if (peek() == ')') fail("this ')' has no '('");
    if (peek() == '=') fail("write == to compare");
    if (peek() == ',') fail("unexpected ','; a number has a decimal point, as in 1.5");
    if (next_ < text_.size()) fail("expected an operator, such as * or +");

    // A plain number comes out as "1.0e+00" or "(-1.0e+00)".
    std::string_view code = result_.code;
    if (code.starts_with("(-")) code = code.substr(1, code.size() - 2);
    double number = 0;
    if (std::from_chars(code.begin(), code.end(), number).ptr == code.end())
      result_.number = number;
    return std::move(result_);
  }

 private:
  // conditional = either ["?" conditional ":" conditional]
  std::string conditional() {
    std::string test = logical("||");
    if (!accept("?")) return test;
    const Deeper deeper(*this);
    const std::string yes = conditional();
    expect(":");
    return fmt::format("({} != 0.0 ? {} : {})", test, yes, conditional());
  }

  // either = both {"||" both}      both = equality {"&&" equality}
  std::string logical(std::string_view joint) {
    const auto operand = [&] { return joint == "||" ? logical("&&") : equality(); };
    std::string code = operand();
    if (!accept(joint)) return code;
    do {
      code += fmt::format(" != 0.0 {} {}", joint, operand());
    } while (accept(joint));
    return truth(code + " != 0.0");
  }

  // equality = relation [("==" | "!=") relation]
  std::string equality() { return comparison({"==", "!="}, &Parser::relation); }

  // relation = sum [("<=" | ">=" | "<" | ">") sum]
  std::string relation() { return comparison({"<=", ">=", "<", ">"}, &Parser::sum); }

  std::string comparison(std::initializer_list<std::string_view> signs,
                         std::string (Parser::*operand)()) {
    std::string left = (this->*operand)();
    const std::string_view sign = accept(signs);
    if (sign.empty()) return left;
    const std::string right = (this->*operand)();
    if (const std::string_view another = accept(signs); !another.empty()) {
      next_ -= another.size();
      fail("comparisons do not chain; write 0 < x && x < 1 for 0 < x < 1");
    }
    return truth(fmt::format("{} {} {}", left, sign, right));
  }

  // sum = product {("+" | "-") product}
  std::string sum() {
    std::string code = product();
    for (std::string_view sign; !(sign = accept({"+", "-"})).empty();) {
      code += fmt::format(" {} {}", sign, product());
    }
    return code;
  }

  // product = unary {("*" | "/") unary}
  std::string product() {
    std::string code = unary();
    for (std::string_view sign; !(sign = accept({"*", "/"})).empty();) {
      code += fmt::format(" {} {}", sign, unary());
    }
    if (peek() == '%') fail("write fmod(a, b) for a remainder");
    return code;
  }

  // unary = ("-" | "+" | "!") unary | primary [("^" | "**") unary]
  std::string unary() {
    const Deeper deeper(*this);
    if (accept("-")) return "(-" + unary() + ")";
    if (accept("+")) return unary();
    if (accept("!")) return truth(unary() + " == 0.0");
    std::string base = primary();
    if (accept({"^", "**"}).empty()) return base;
    return fmt::format("pow({}, {})", base, unary());
  }

  // primary = number | name | name "(" conditional {"," conditional} ")" | "(" conditional ")"
  std::string primary() {
    if (is_digit(peek()) || peek() == '.') return number();
    if (is_letter(peek())) return name();
    if (!accept("(")) fail("expected a number, x, y, z, pi, a function or '('");
    const std::string code = conditional();
    expect(")");
    return "(" + code + ")";
  }

  std::string number() {
    double value = 0;
    const auto [end, error] = std::from_chars(text_.begin() + next_, text_.end(), value);
    if (error == std::errc::result_out_of_range) fail("this number is out of a double's range");
    if (error != std::errc()) fail("expected a digit beside the decimal point");
    next_ = end - text_.begin();
    return literal(value);
  }

  std::string name() {
    std::size_t end = next_;
    while (end < text_.size() && (is_letter(text_[end]) || is_digit(text_[end]))) ++end;
    const std::string_view word = text_.substr(next_, end - next_);
    const bool is_coordinate = word == "x" || word == "y" || word == "z";
    if (is_coordinate || word == "pi" || word == "M_PI") {
      next_ = end;
      result_.depends_on_position |= is_coordinate;
      return is_coordinate ? std::string(word) : literal(std::numbers::pi);
    }
    const auto* function = std::ranges::find(functions, word, &MathFunction::name);
    if (function == functions.end()) {
      std::string known;
      for (const MathFunction& each : functions) known += fmt::format(" {}", each.name);
      fail(fmt::format("unknown name '{}'", word),
           "\nThe names are x, y, z and pi, and the functions are:" + known);
    }
    next_ = end;
    return call(*function);
  }

  std::string call(const MathFunction& function) {
    expect("(");
    std::string code = fmt::format("{}({}", function.spelling, conditional());
    int count = 1;
    for (; count < function.arguments && accept(","); ++count) code += ", " + conditional();
    if (peek() == (count < function.arguments ? ')' : ',')) {
      fail(fmt::format("{} takes {}", function.name,
                       function.arguments == 1 ? "one argument" : "two arguments"));
    }
    expect(count < function.arguments ? "," : ")");
    return code + ")";
  }

  /// Counts one level of nesting for as long as it lives.
  class Deeper {
   public:
    explicit Deeper(Parser& parser) : depth_(parser.depth_) {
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
    refuse("{}: {}\n  {}\n  {:>{}}{}", option_, message, line, '^', column + 1, help);
  }

  std::string_view option_;
  std::string_view argument_;
  std::string_view text_;  // The argument up to the end of the expression.
  std::size_t next_;
  int depth_ = 0;
  Expression result_;
};

}  // namespace

Expression parse_expression(std::string_view option, std::string_view argument, std::size_t start,
                            std::size_t end) {
  return Parser(option, argument, start, end).run();
}

std::optional<GroupPrefix> find_group_prefix(std::string_view argument) {
  const std::size_t first = argument.find_first_not_of(' ');
  for (std::size_t at = argument.size(); at-- > 0 && at > first;) {
    if (argument[at] != '=') continue;
    if (std::string_view("=<>!").find(argument[at - 1]) != std::string_view::npos) {
      --at;
      continue;
    }
    const std::size_t last = argument.find_last_not_of(' ', at - 1);
    return GroupPrefix{std::string(argument.substr(first, last + 1 - first)), at + 1};
  }
  return std::nullopt;
}

}  // namespace kiln::solve
