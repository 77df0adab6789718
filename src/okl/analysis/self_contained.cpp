#include "okl/analysis/self_contained.hpp"

#include <algorithm>
#include <charconv>
#include <map>
#include <set>

#include "okl/analysis/effects.hpp"
#include "okl/parser/parser.hpp"
#include "okl/preprocessor/lexer.hpp"
#include "okl/tree/builtins.hpp"
#include "okl/tree/walk.hpp"

namespace kiln::okl {
namespace {

using Line = std::vector<Token>;

std::vector<Line> lines_of(const SourceMap::File& file, const SourceMap& sources) {
  std::vector<Line> lines;
  for (const Token& token : Lexer(file, sources).rest()) {
    if (token.starts_line || lines.empty()) lines.emplace_back();
    lines.back().push_back(token);
  }
  return lines;
}

std::string_view directive_of(const Line& line) {
  return line.size() > 1 && line[0].is("#") ? line[1].text : "";
}

/// The X of `#ifndef X` or `#if !defined(X)`, if `next` defines it; or null.
const Token* defaulted_name(const Line& test, const Line& next) {
  const Token* name = nullptr;
  if (directive_of(test) == "ifndef" && test.size() == 3) name = &test[2];
  if (directive_of(test) == "if" && (test.size() == 5 || test.size() == 7) && test[2].is("!") &&
      test[3].is("defined")) {
    name = &test[test.size() == 5 ? 4 : 5];
  }
  const bool is_next = directive_of(next) == "define" && next.size() > 2;
  return name != nullptr && is_next && next[2].is(name->text) ? name : nullptr;
}

/// Whether the first line opens a group that has no other branch and ends with the file.
bool is_one_group(const std::vector<Line>& lines) {
  int depth = 0;
  for (const Line& line : lines) {
    const std::string_view directive = directive_of(line);
    if (directive.starts_with("if")) ++depth;
    if (depth == 1 && directive.starts_with("el")) return false;
    if (directive == "endif" && --depth == 0) return &line == &lines.back();
  }
  return false;
}

/// Whether a `#define` gives a constant of <math.h>, such as M_PI, the value that it has there.
bool repeats_standard_value(const Line& definition) {
  Program scratch;
  const Expr* standard = builtin_constant(Builder(scratch, {}), definition[2].text);
  if (standard == nullptr || definition.size() != 4 || !definition[2].text.starts_with("M_")) {
    return false;
  }
  const std::string_view text = definition[3].text;
  double value = 0;
  return std::from_chars(text.begin(), text.end(), value).ptr == text.end() &&
         value == standard->value.real;
}

/// Where the files test or define macros to which an earlier definition makes no difference.
std::set<std::uint32_t> harmless_places(const Preprocessed& input) {
  std::set<std::uint32_t> places;
  for (const SourceMap::File* file : input.files) {
    std::vector<Line> lines = lines_of(*file, *input.sources);
    std::erase_if(lines, [](const Line& line) { return directive_of(line) == "pragma"; });
    for (std::size_t i = 0; i + 2 < lines.size(); ++i) {
      const Token* name = defaulted_name(lines[i], lines[i + 1]);
      if (name == nullptr) continue;
      if (directive_of(lines[i + 2]) == "endif" && repeats_standard_value(lines[i + 1])) {
        places.insert({name->place.offset, lines[i + 1][2].place.offset});
      } else if (i == 0 && is_one_group(lines)) {
        places.insert(name->place.offset);
      }
    }
  }
  return places;
}

/// OKL reads such a literal as a double.
bool is_long_double(const Token& token) {
  if (token.kind != TokenKind::number) return false;
  const std::string_view text = token.text;
  const bool is_hexadecimal = text.starts_with("0x") || text.starts_with("0X");
  return (text.ends_with('L') || text.ends_with('l')) &&
         text.find_first_of(is_hexadecimal ? "pP" : ".eE") != std::string_view::npos;
}

class ClosureCheck {
 public:
  ClosureCheck(const Preprocessed& input, const Program& program) : program_(program) {
    for (const Token& token : input.tokens) {
      if (token.kind == TokenKind::identifier) names_[key_of(token.place)] = token.text;
      if (is_long_double(token)) program.fail(token.place, "a kernel has no 'long double'");
    }
  }

  void operator()(const Expr& expr) {
    if (expr.is(ExprKind::variable) && expr.variable->storage == Storage::file) {
      if (!innermost(expr.variable->type)->is_const) {
        program_.fail(expr.place, "the global '{}' is not constant", expr.variable->name);
      }
      if (seen_.insert(expr.variable).second)
        for_each_expression(expr.variable->value, std::ref(*this));
    }
    if (expr.is(ExprKind::external) || expr.is(ExprKind::external_call) ||
        (expr.is(ExprKind::call) && !expr.function->is_defined) ||
        (expr.is(ExprKind::builtin) && !is_as_in_c(expr)) || expr.type->is_vector()) {
      program_.fail(expr.place, "what '{}' means here depends on the program around the file",
                    name_at(expr.place));
    }
  }

 private:
  using Key = std::pair<std::uint32_t, std::uint32_t>;
  static Key key_of(Place place) { return {place.offset, place.expansion}; }

  [[nodiscard]] std::string_view name_at(Place place) const {
    const auto found = names_.find(key_of(place));
    return found == names_.end() ? "this" : found->second;
  }

  /// C has no overloads: its `abs` takes an int, and its `sqrt` a double.
  [[nodiscard]] bool is_as_in_c(const Expr& call) const {
    const std::string_view written = name_at(call.place);
    if (call.text == "abs") return written != "abs" || call.type->scalar == ScalarKind::int32;
    if (!is_math_function(call.text) || !written.starts_with(call.text)) return false;
    return written != call.text || call[0]->type->scalar == ScalarKind::float64;
  }

  const Program& program_;
  std::map<Key, std::string_view> names_;
  std::set<const Variable*> seen_;
};

}  // namespace

void require_own_macros(const Preprocessed& input, const std::vector<std::string>& trusted,
                        const std::vector<std::string>& unset_macros) {
  const SourceMap& sources = *input.sources;
  const std::set<std::uint32_t> harmless = harmless_places(input);
  const auto is_among = [](const std::vector<std::string>& names, std::string_view name) {
    return std::ranges::find(names, name) != names.end();
  };
  for (const auto& [name, definition] : input.macro_uses) {
    const std::string_view user = sources.locate(name.place).file;
    const std::string_view owner = definition ? sources.locate(definition).file : "";
    if (owner == user || is_among(trusted, user) || is_among(trusted, owner) ||
        is_among(unset_macros, name.text) || harmless.contains(name.place.offset) ||
        harmless.contains(definition.offset)) {
      continue;
    }
    // One from another header counts too: the program may have included that earlier, and then
    // changed the macro.
    sources.fail(name.place, "this file does not define the macro '{}'", name.text);
  }
}

void require_closed_function(const Preprocessed& input, const std::string& function) {
  Program program;
  parse(input, program);
  const auto found = std::ranges::find(program.functions, function, &Function::name);
  if (found == program.functions.end() || (*found)->parameters.empty()) {
    program.fail(input.tokens.back().place, "the source has no function '{}' with parameters",
                 function);
  }
  const Function& entry = **found;
  ClosureCheck check(input, program);
  for (const Function* callee : call_order(program, {*found})) {
    for_each_expression(callee->body, std::ref(check));
  }
  for (const Object& written : Effects(entry).of(entry.body).writes) {
    if (written.is_private() || written.variable == entry.parameters.back()) continue;
    program.fail(entry.place, "the function may write {}, so its calls must keep their order",
                 written.variable == nullptr ? "any memory"
                                             : fmt::format("through '{}'", written.variable->name));
  }
}

}  // namespace kiln::okl
