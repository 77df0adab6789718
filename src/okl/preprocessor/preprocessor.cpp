#include "okl/preprocessor.hpp"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "okl/literal.hpp"
#include "okl/preprocessor/condition.hpp"
#include "okl/preprocessor/expander.hpp"
#include "okl/preprocessor/headers.hpp"
#include "okl/preprocessor/lexer.hpp"

namespace kiln::okl {
namespace {

constexpr std::size_t max_warnings = 100;

using Tokens = std::span<const Token>;

/// Turns `and`, `not` and the like into the operators that they stand for.
void respell_operator(Token& token) {
  static constexpr std::pair<std::string_view, std::string_view> words[] = {
      {"and", "&&"},    {"or", "||"},    {"not", "!"},    {"xor", "^"},
      {"bitand", "&"},  {"bitor", "|"},  {"compl", "~"},  {"not_eq", "!="},
      {"and_eq", "&="}, {"or_eq", "|="}, {"xor_eq", "^="}};
  if (token.kind != TokenKind::identifier) return;
  for (const auto& [word, symbol] : words) {
    if (!token.is(word)) continue;
    token.text = symbol;
    token.kind = TokenKind::punctuator;
    return;
  }
}

std::string as_written(Tokens tokens) {
  std::string text;
  for (const Token& token : tokens) text.append(token.follows_space ? " " : "").append(token.text);
  return text;
}

/// How many tokens at the end of `tokens` make up `OKL("...")`, `_Pragma("...")` or
/// `@directive("...")`, whose string stands for source text; 0 if none do.
std::size_t quoted_source_length(Tokens tokens) {
  if (tokens.size() < 4 || !tokens.back().is(")")) return 0;
  const Tokens call = tokens.last(4);
  if (!call[1].is("(") || call[2].kind != TokenKind::string) return 0;
  if (call[0].is("OKL") || call[0].is("_Pragma")) return 4;
  return call[0].is("directive") && tokens.size() > 4 && tokens.last(5)[0].is("@") ? 5 : 0;
}

/// A file, or the text of a string, that is being read.
struct Input {
  Lexer lexer;
  std::string_view file;
  std::string identity;
  bool is_file = true;
  std::size_t outer_groups = 0;  ///< Conditional groups that were open when the file began.
  std::deque<Token> ahead;       ///< Comes before the lexer's next token.

  const Token& peek() {
    if (ahead.empty()) ahead.push_back(lexer.next());
    return ahead.front();
  }
  Token take() {
    if (ahead.empty()) return lexer.next();
    const Token token = ahead.front();
    ahead.pop_front();
    return token;
  }
  void put_back(Tokens tokens) {
    for (auto token = tokens.rbegin(); token != tokens.rend(); ++token) {
      ahead.push_front(*token);
      ahead.front().starts_line = false;
    }
  }
};

/// An open `#if`.
struct Group {
  Place place;
  bool is_active = false;
  bool is_settled = false;  ///< No later branch can be taken.
  bool has_else = false;
  bool is_quoted = false;  ///< It, or a group around it, was opened from a string.
};

class Preprocessor {
 public:
  explicit Preprocessor(const PreprocessorOptions& options)
      : options_(options),
        result_{.sources = std::make_shared<SourceMap>()},
        sources_(*result_.sources),
        budget_(sources_),
        expander_(
            macros_, sources_, budget_, [this] { return read(); }, slip_handler(),
            options.expand_before_pasting) {}

  Preprocessed run(const SourceText& source) {
    predefine({"__OKL__", "1"});
    for (const MacroDefinition& definition : options_.defines) predefine(definition);
    const SourceMap::File& file = sources_.add_file(source.name, source.text);
    result_.tokens.reserve(std::min(file.text.size() / 2, TokenBudget::limit));
    for (const std::string& name : options_.forced_includes) {
      if (include({.name = name}, source.name)) read_to_end();
    }
    open(file, {});
    result_.tokens.push_back(read_to_end());
    result_.macro_uses = std::move(macros_.uses);
    check_directive_attributes();
    if (options_.is_lenient) drop_bracketed_semicolons();
    result_.looked_outside |= expander_.has_read_clock();
    return std::move(result_);
  }

 private:
  void predefine(const MacroDefinition& definition) {
    const SourceMap::File& file =
        sources_.add_file("<defines>", definition.name + ' ' + definition.value);
    const Place place{file.first};
    const std::vector<Token> name = Lexer(definition.name, place, sources_).rest();
    if (!parse_macro(name, place, sources_).body.empty()) {
      sources_.fail(place, "'{}' is not a macro name", definition.name);
    }
    macros_.define(parse_macro(Lexer(file, sources_).rest(), place, sources_));
  }

  /// Moves the expanded tokens of the one open input to the result, and returns its `end`.
  Token read_to_end() {
    std::vector<Token>& tokens = result_.tokens;
    Token token = expander_.next();
    for (; token.kind != TokenKind::end; token = expander_.next()) {
      if (token.kind == TokenKind::stray) report_stray(token);
      respell_operator(token);
      budget_.spend(token);
      tokens.push_back(token);
      if (const std::size_t length = quoted_source_length(tokens); length > 0) {
        inject(Tokens(tokens).last(length));
        tokens.resize(tokens.size() - length);
      }
    }
    inputs_.pop_back();
    return token;
  }

  [[noreturn]] void report_stray(const Token& token) const {
    if (token.text.find_first_of("'\"") != std::string_view::npos) {
      sources_.fail(token.place, "this quote is not closed on its line");
    }
    const auto byte = static_cast<unsigned char>(token.text.front());
    if (byte > ' ' && byte < 127) sources_.fail(token.place, "stray '{}'", token.text);
    sources_.fail(token.place,
                  "stray byte 0x{:02X}; code must be ASCII outside comments and strings", byte);
  }

  void check_directive_attributes() const {
    const std::vector<Token>& tokens = result_.tokens;
    for (std::size_t i = 1; i < tokens.size(); ++i) {
      if (tokens[i - 1].is("@") && tokens[i].is("directive")) {
        sources_.fail(tokens[i].place, "@directive takes one string, such as \"#if N > 1\"");
      }
    }
  }

  /// OCCA reads `(a; + b)` as `(a + b)`.
  void drop_bracketed_semicolons() {
    std::vector<bool> is_expression;  // For each open bracket.
    bool follows_for = false;
    std::vector<Token>& tokens = result_.tokens;
    std::size_t kept = 0;
    for (const Token& token : tokens) {
      if (token.is("(") || token.is("{")) is_expression.push_back(token.is("(") && !follows_for);
      if ((token.is(")") || token.is("}")) && !is_expression.empty()) is_expression.pop_back();
      follows_for = token.is("for");
      // Only before a sign, so that a bracket left open is still reported where its statement ends.
      if (token.is(";") && !is_expression.empty() && is_expression.back() &&
          ((&token)[1].is("+") || (&token)[1].is("-"))) {
        warn(token.place, "this ';' stands inside an expression, and is ignored");
      } else {
        tokens[kept++] = token;
      }
    }
    tokens.resize(kept);
  }

  void open(const SourceMap::File& file, std::string identity) {
    inputs_.push_back(
        {Lexer(file, sources_), file.name, std::move(identity), true, groups_.size()});
  }

  void require_room_to_nest(Place place) const {
    if (inputs_.size() > max_preprocessor_depth) {
      sources_.fail(place, "includes nest deeper than the limit of {}", max_preprocessor_depth);
    }
  }

  /// Makes the string of `call` the next input.
  void inject(Tokens call) {
    const Token& string = call.last(2)[0];
    std::string text = string_value(string, sources_);
    budget_.spend(text.size() + 100, string.place);
    require_room_to_nest(string.place);
    Input& input = inputs_.back();
    input.put_back(expander_.drain());
    if (call[0].is("_Pragma")) {
      text.insert(0, "#pragma ");
    } else if (call[0].is("OKL")) {
      if (input.peek().is(";")) input.take();
    } else if (text.find('\n') != std::string::npos ||
               !Lexer(text, string.place, sources_).next().is("#")) {
      sources_.fail(string.place, "the string of @directive must be one line that starts with '#'");
    }
    inputs_.push_back({Lexer(sources_.keep(std::move(text)), string.place, sources_), input.file,
                       input.identity, false, input.outer_groups});
  }

  [[nodiscard]] bool is_skipping() const { return !groups_.empty() && !groups_.back().is_active; }

  /// The next token that is neither part of a directive nor skipped.
  Token read() {
    std::vector<Token> skipped;
    for (;;) {
      Input& input = inputs_.back();
      const Token token = input.take();
      if (token.kind == TokenKind::end) {
        if (input.is_file && groups_.size() > input.outer_groups) {
          slip(groups_.back().place, "this conditional has no #endif");
          groups_.resize(input.outer_groups);
        }
        if (inputs_.size() == 1) return token;
        inputs_.pop_back();
      } else if (token.starts_line && token.is("#")) {
        std::vector<Token> line;
        while (!input.peek().starts_line) {
          const Token part = input.take();
          if (!is_blank_backslash(part, input)) line.push_back(part);
        }
        if (!line.empty()) run_directive(line.front(), Tokens(line).subspan(1));
      } else if (!is_skipping()) {
        if (!is_blank_backslash(token, input)) return token;
      } else if (groups_.back().is_quoted) {  // Its #else or #endif may be in a string too.
        if (skipped.size() == 5) skipped.erase(skipped.begin());
        skipped.push_back(token);
        if (const std::size_t length = quoted_source_length(skipped); length > 0) {
          inject(Tokens(skipped).last(length));
        }
      }
    }
  }

  void run_directive(const Token& name, Tokens operands) {
    if (name.is("if") || name.is("ifdef") || name.is("ifndef")) {
      const bool is_quoted = !inputs_.back().is_file || (is_skipping() && groups_.back().is_quoted);
      const bool is_active = !is_skipping() && holds(name, operands);
      groups_.push_back({name.place, is_active, is_active || is_skipping(), false, is_quoted});
    } else if (name.is("elif") || name.is("elifdef") || name.is("elifndef") || name.is("else")) {
      Group& group = innermost_group(name);
      if (group.has_else) sources_.fail(name.place, "#{} after #else", name.text);
      group.has_else = name.is("else");
      group.is_active = !group.is_settled && (group.has_else || holds(name, operands));
      group.is_settled |= group.is_active;
    } else if (name.is("endif")) {
      innermost_group(name);
      groups_.pop_back();
    } else if (!is_skipping()) {
      run_unconditional(name, operands);
    }
  }

  void run_unconditional(const Token& name, Tokens operands) {
    if (name.is("define")) {
      define(parse_macro(operands, name.place, sources_));
    } else if (name.is("undef")) {
      macros_.undefine(macro_name(name, operands).text);
    } else if (name.is("include")) {
      const bool is_literal = !operands.empty() && operands.front().is("<");
      const std::vector<Token> expanded = expander_.expand(is_literal ? Tokens() : operands);
      include(parse_header_name(is_literal ? operands : expanded, name.place, sources_),
              inputs_.back().file);
    } else if (name.is("pragma")) {
      run_pragma(name, operands);
    } else if (name.is("line")) {
      renumber(name, expander_.expand(operands));
    } else if (name.kind == TokenKind::number) {  // The `# 12 "file" flags` that cpp writes.
      renumber(name, operands.empty() ? std::vector{name} : std::vector{name, operands.front()});
    } else if (name.is("warning")) {
      warn(name.place, "#warning" + as_written(operands));
    } else if (name.is("error")) {
      sources_.fail(name.place, "#error{}", as_written(operands));
    } else {
      sources_.fail(name.place, "unknown directive '#{}'", name.text);
    }
  }

  Group& innermost_group(const Token& directive) {
    if (groups_.size() <= inputs_.back().outer_groups) {
      sources_.fail(directive.place, "#{} without #if", directive.text);
    }
    return groups_.back();
  }

  [[nodiscard]] const Token& macro_name(const Token& directive, Tokens operands) const {
    if (operands.empty() || operands.front().kind != TokenKind::identifier) {
      sources_.fail(directive.place, "#{} needs a macro name", directive.text);
    }
    return operands.front();
  }

  bool holds(const Token& directive, Tokens operands) {
    if (directive.text.ends_with("def")) {
      const bool is_defined = macros_.use(macro_name(directive, operands), true) != nullptr;
      return is_defined != directive.text.ends_with("ndef");
    }
    std::vector<Token> tokens = answer_has_include(operands);
    tokens = answer_has_include(expander_.expand_condition(tokens));
    for (Token& token : tokens) respell_operator(token);
    return evaluate_condition(tokens, directive.place, sources_, slip_handler());
  }

  /// Replaces each `__has_include` whose operand is a header's name by 0 or 1.
  std::vector<Token> answer_has_include(Tokens tokens) {
    std::vector<Token> result;
    for (auto token = tokens.begin(); token != tokens.end(); ++token) {
      result.push_back(*token);
      if (!token->is("__has_include") || tokens.end() - token < 3 || !token[1].is("(") ||
          token[2].kind == TokenKind::identifier) {
        continue;
      }
      const auto close = std::find_if(token, tokens.end(), [](auto& t) { return t.is(")"); });
      if (close == tokens.end()) sources_.fail(token->place, "__has_include lacks a closing ')'");
      const HeaderName header = parse_header_name({token + 2, close}, token->place, sources_);
      budget_.spend(100, header.place);
      const bool exists = header.is_standard() || find_header(header, inputs_.back().file, options_,
                                                              result_.looked_outside);
      result.back() = {exists ? "1" : "0", token->place, TokenKind::number};
      token = close;
    }
    return result;
  }

  void warn(Place place, std::string_view message) {
    if (result_.warnings.size() == max_warnings) return;
    result_.warnings.push_back(sources_.describe(place, "warning", message));
  }

  void slip(Place place, std::string_view message) {
    if (!options_.is_lenient)
      sources_.fail(place, "{} (--occa, or is_lenient, lets this pass)", message);
    warn(place, message);
  }

  SlipHandler slip_handler() {
    return [this](Place place, std::string_view message) { slip(place, message); };
  }

  /// OCCA reads a backslash before a blank as a blank. C lets one stand until it reaches the
  /// output.
  bool is_blank_backslash(const Token& token, Input& input) {
    if (!options_.is_lenient || !token.is("\\") || !input.peek().follows_space) return false;
    if (!is_skipping()) warn(token.place, "this '\\' does not end its line, and is ignored");
    return true;
  }

  void define(Macro macro) {
    const Macro* earlier = macros_.find(macro.name.text);
    if (earlier != nullptr && !earlier->means_the_same(macro)) {
      warn(macro.name.place, fmt::format("macro '{}' is redefined", macro.name.text));
    }
    macros_.define(std::move(macro));
  }

  /// Returns whether it opened an input.
  bool include(const HeaderName& name, std::string_view includer) {
    require_room_to_nest(name.place);
    if (++inclusions_ > max_inclusions) {
      sources_.fail(name.place, "the source passes the limit of {} includes", max_inclusions);
    }
    const std::optional<Header> header =
        find_header(name, includer, options_, result_.looked_outside);
    if (!header) {
      if (!name.is_standard() && !options_.allow_missing_headers) report_missing(name);
      if (skipped_.insert(name.spelling()).second) {
        result_.skipped_headers.push_back(name.spelling());
      }
      return false;
    }
    if (included_once_.contains(header->identity)) return false;
    const SourceMap::File& file = load_header(*header, name.place, sources_);
    if (header->in_memory == nullptr) result_.files.push_back(&file);
    open(file, header->identity);
    return true;
  }

  [[noreturn]] void report_missing(const HeaderName& header) const {
    std::string folders;
    for (const std::string& folder : options_.include_paths) {
      folders += (folders.empty() ? "; the include paths are " : ", ") + folder;
    }
    sources_.fail(header.place, "cannot find the header {}{}", header.spelling(), folders);
  }

  void run_pragma(const Token& directive, Tokens operands) {
    if (operands.empty()) return;
    if (operands[0].is("once")) {
      included_once_.insert(inputs_.back().identity);
    } else if (operands.size() > 1 && operands[0].is("occa") && operands[1].is("attributes")) {
      inputs_.back().put_back(operands.subspan(2));
    } else {
      std::vector<Token> tokens = expander_.expand(operands.subspan(1));
      tokens.insert(tokens.begin(), {{"#pragma", directive.place, TokenKind::pragma}, operands[0]});
      tokens.push_back({.place = operands.back().place, .kind = TokenKind::end_of_pragma});
      for (Token& token : tokens) token.never_expands = true;
      inputs_.back().put_back(tokens);
    }
  }

  void renumber(const Token& directive, const std::vector<Token>& operands) {
    const bool is_valid = !operands.empty() && operands.size() <= 2 &&
                          operands[0].text.size() < 10 && operands[0].kind == TokenKind::number &&
                          operands[0].text.find_first_not_of("0123456789") == std::string::npos &&
                          (operands.size() == 1 || operands[1].kind == TokenKind::string);
    if (!is_valid) sources_.fail(directive.place, "expected #line NUMBER or #line NUMBER \"file\"");
    if (!inputs_.back().is_file) sources_.fail(directive.place, "#line cannot stand in a string");
    const std::string_view file = operands.size() == 2
                                      ? sources_.keep(string_value(operands[1], sources_))
                                      : sources_.locate(directive.place).file;
    if (file.find_first_of(std::string_view("\0\n\r", 3)) != std::string_view::npos) {
      sources_.fail(directive.place, "a file's name cannot hold a line break or a zero byte");
    }
    sources_.renumber(directive.place, std::stoul(std::string(operands[0].text)), file);
  }

  const PreprocessorOptions& options_;
  Preprocessed result_;
  SourceMap& sources_;
  TokenBudget budget_;
  MacroTable macros_;
  Expander expander_;
  std::deque<Input> inputs_;
  std::vector<Group> groups_;
  std::unordered_set<std::string> included_once_;
  std::unordered_set<std::string> skipped_;
  std::size_t inclusions_ = 0;
};

}  // namespace

std::string Preprocessed::canonical_text() const {
  std::string text;
  for (const std::string& header : skipped_headers) text += "#include " + header + '\n';
  return text + spell(tokens);
}

Preprocessed preprocess(const SourceText& source, const PreprocessorOptions& options) {
  return Preprocessor(options).run(source);
}

}  // namespace kiln::okl
