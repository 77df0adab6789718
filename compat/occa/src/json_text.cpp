#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <ostream>

#include "errors.hpp"
#include "kiln/build.hpp"
#include "kiln/write_file.hpp"
#include "occa/json.hpp"

namespace occa {
namespace {

constexpr int max_depth = 200;
constexpr std::string_view escape_letters = "bfnrt";
constexpr std::string_view escaped_characters = "\b\f\n\r\t";

/// Reads OCCA's relaxed JSON, which strict parsers refuse.
class Parser {
 public:
  Parser(std::string_view text, std::string_view name) : text_(text), name_(name) {
    if (text_.starts_with("\xEF\xBB\xBF")) text_.remove_prefix(3);
  }

  json document() {
    json result = peek() == '\0' && at_ == text_.size() ? json() : value(0);
    peek();
    if (at_ < text_.size()) fail("unexpected text after the value; an object needs its braces");
    return result;
  }

 private:
  [[noreturn]] void fail(std::string_view reason) const {
    const std::string_view before = text_.substr(0, at_);
    throw exception(fmt::format("{}:{}:{}: {}, at '{}'", name_,
                                1 + std::count(before.begin(), before.end(), '\n'),
                                at_ - before.rfind('\n'), reason, text_.substr(at_, 20)));
  }

  /// The next character after blanks and comments, or zero at the end.
  char peek() {
    for (;;) {
      at_ = std::min(text_.find_first_not_of(" \t\r\n", at_), text_.size());
      if (!text_.substr(at_).starts_with("//")) return at_ < text_.size() ? text_[at_] : '\0';
      at_ = std::min(text_.find('\n', at_), text_.size());
    }
  }

  bool accept(char c) {
    if (peek() != c) return false;
    ++at_;
    return true;
  }

  bool at_quote() { return peek() == '"' || peek() == '\''; }

  std::string_view word() {
    const std::size_t first = at_;
    at_ = std::min(text_.find_first_of(" \t\r\n,:[]{}", at_), text_.size());
    return text_.substr(first, at_ - first);
  }

  std::uint32_t code_unit() {
    const std::string_view digits = text_.substr(at_, 4);
    std::uint32_t unit = 0;
    if (std::from_chars(digits.begin(), digits.end(), unit, 16).ptr - digits.begin() != 4) {
      fail("expected four hexadecimal digits");
    }
    at_ += 4;
    return unit;
  }

  /// Reads what follows "\u", and appends it as UTF-8.
  void append_code_point(std::string& text) {
    std::uint32_t point = code_unit();
    if (point >= 0xD800 && point < 0xDC00 && text_.substr(at_).starts_with("\\u")) {
      at_ += 2;
      point = 0x10000 + ((point & 0x3FF) << 10) + (code_unit() & 0x3FF);
    }
    const int more = point < 0x80 ? 0 : point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    const std::uint32_t lead = more == 0 ? 0 : 0xFF80U >> more;
    text += static_cast<char>(lead | point >> 6 * more);
    for (int i = more - 1; i >= 0; --i) text += static_cast<char>(0x80 | (point >> 6 * i & 0x3F));
  }

  std::string quoted() {
    const std::size_t first = at_;
    const char quote = text_[at_++];
    std::string text;
    while (at_ < text_.size()) {
      const char c = text_[at_++];
      if (c == quote) return text;
      if (c != '\\' || at_ == text_.size()) {
        text += c;
      } else if (const char letter = text_[at_++]; letter == 'u') {
        append_code_point(text);
      } else if (letter != '\n') {
        const std::size_t found = escape_letters.find(letter);
        text += found == std::string_view::npos ? letter : escaped_characters[found];
      }
    }
    at_ = first;
    fail("this string is not closed");
  }

  template <class T>
  static bool read_number(std::string_view text, json& result) {
    T number{};
    const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
    if (error != std::errc() || end != text.end()) return false;
    result = number;
    return true;
  }

  json scalar() {
    const std::size_t first = at_;
    std::string_view text = word();
    if (text == "true" || text == "false") return text == "true";
    if (text == "null") return json::null_;
    if (text.starts_with('+')) text.remove_prefix(1);
    const std::string_view stem = text.substr(0, text.size() - 1);
    json result;
    if (read_number<std::int32_t>(text, result) || read_number<std::int64_t>(text, result) ||
        read_number<std::uint64_t>(text, result) || read_number<double>(text, result) ||
        (text.ends_with('f') && read_number<float>(stem, result)) ||
        (text.ends_with('L') && read_number<std::int64_t>(stem, result))) {
      return result;
    }
    at_ = first;
    fail("expected a value; a string needs quotes");
  }

  json value(int depth) {
    if (depth > max_depth) fail(fmt::format("values nest deeper than the limit of {}", max_depth));
    if (at_quote()) return quoted();
    const bool is_object = accept('{');
    if (!is_object && !accept('[')) return scalar();
    json result(is_object ? json::object_ : json::array_);
    const char close = is_object ? '}' : ']';
    while (!accept(close)) {
      if (is_object) {
        if (peek() == ':') fail("expected a key");
        const std::string key = at_quote() ? quoted() : std::string(word());
        if (!accept(':')) fail("expected a key and ':'");
        result.object()[key] = value(depth + 1);
      } else {
        result.array().push_back(value(depth + 1));
      }
      if (!accept(',') && peek() != close) fail(fmt::format("expected ',' or '{}'", close));
    }
    return result;
  }

  std::string_view text_;
  std::string_view name_;
  std::size_t at_ = 0;
};

void append_quoted(std::string_view text, std::string& out) {
  out += '"';
  for (const char c : text) {
    if (const std::size_t found = escaped_characters.find(c); found != std::string_view::npos) {
      out += {'\\', escape_letters[found]};
    } else if (static_cast<unsigned char>(c) < ' ') {
      out += fmt::format("\\u{:04x}", static_cast<int>(c));
    } else {
      if (c == '"' || c == '\\') out += '\\';
      out += c;
    }
  }
  out += '"';
}

void append_dump(const json& value, std::size_t indent, std::size_t margin, std::string& out) {
  if (value.isString()) return append_quoted(value.string(), out);
  if (!value.isObject() && !value.isArray()) {
    out += value.isNumber() ? value.number().toString() : "null";
    return;
  }
  bool is_first = true;
  const auto begin_item = [&] {
    if (!std::exchange(is_first, false)) out += indent > 0 ? "," : ", ";
    if (indent > 0) out.append("\n").append(margin + indent, ' ');
  };
  out += value.isObject() ? '{' : '[';
  for (const auto& [key, member] : value.object()) {
    if (!member.isInitialized()) continue;
    begin_item();
    append_quoted(key, out);
    out += ": ";
    append_dump(member, indent, margin + indent, out);
  }
  for (const json& element : value.array()) {
    begin_item();
    append_dump(element, indent, margin + indent, out);
  }
  if (!is_first && indent > 0) out.append("\n").append(margin, ' ');
  out += value.isObject() ? '}' : ']';
}

}  // namespace

std::string primitive::toString() const {
  if (isBool()) return truth_ ? "true" : "false";
  if (!isFloat())
    return kind_ == Kind::uint64 ? std::to_string(to<udim_t>()) : std::to_string(integer_);
  const std::string text =
      kind_ == Kind::float32 ? fmt::format("{}", to<float>()) : fmt::format("{}", real_);
  return text.find_first_not_of("-0123456789") == std::string::npos ? text + ".0" : text;
}

json json::parse(const std::string& text) { return Parser(text, "JSON").document(); }

json json::read(const std::string& filename) {
  return detail::adapted(
      [&] { return Parser(kiln::Source::from_file(filename).text, filename).document(); });
}

void json::write(const std::string& filename) const {
  detail::adapted([&] { kiln::write_file(filename, dump() + '\n'); });
}

std::string json::dump(int indent) const {
  std::string text;
  if (isInitialized()) append_dump(*this, indent < 0 ? 2 : indent, 0, text);
  return text;
}

std::ostream& operator<<(std::ostream& out, const json& value) { return out << value.toString(); }

}  // namespace occa
