#include "okl/literal.hpp"

namespace kiln::okl {
namespace {

/// The value of a hexadecimal digit, or 16 for any other character.
unsigned digit_value(char c) {
  if (c >= '0' && c <= '9') return c - '0';
  const int lower = c | 0x20;
  return lower >= 'a' && lower <= 'f' ? lower - 'a' + 10 : 16;
}

bool skip_either(std::string_view& text, std::string_view one, std::string_view other) {
  if (!text.starts_with(one) && !text.starts_with(other)) return false;
  text.remove_prefix(one.size());
  return true;
}

/// Consumes the escape sequence that follows a backslash.
char take_escape(std::string_view& text, const Token& token, const SourceMap& sources) {
  constexpr std::string_view letters = "abfnrtv\\'\"?";
  constexpr std::string_view values = "\a\b\f\n\r\t\v\\'\"?";
  if (const std::size_t found = letters.find(text.front()); found != std::string_view::npos) {
    text.remove_prefix(1);
    return values[found];
  }
  const unsigned base = skip_either(text, "x", "x") ? 16 : 8;
  unsigned value = 0;
  int digits = 0;
  for (; !text.empty() && digit_value(text.front()) < base && (base == 16 || digits < 3);
       ++digits) {
    value = value * base + digit_value(text.front());
    if (value > 255) sources.fail(token.place, "an escape sequence does not fit in a byte");
    text.remove_prefix(1);
  }
  if (digits == 0) sources.fail(token.place, "unknown escape sequence");
  return static_cast<char>(value);
}

}  // namespace

bool is_floating_literal(const Token& number) {
  std::string_view text = number.text;
  const bool is_hexadecimal = skip_either(text, "0x", "0X");
  return text.find_first_of(is_hexadecimal ? ".pP" : ".eE") != std::string_view::npos;
}

IntegerLiteral integer_value(const Token& number, const SourceMap& sources) {
  std::string_view text = number.text;
  unsigned base = text.starts_with('0') ? 8 : 10;
  if (skip_either(text, "0x", "0X")) {
    base = 16;
  } else if (skip_either(text, "0b", "0B")) {
    base = 2;
  }
  IntegerLiteral literal{.is_decimal = base == 10};
  bool has_digits = false;
  for (; !text.empty(); text.remove_prefix(1)) {
    if (text.front() == '\'' && has_digits) continue;
    const unsigned digit = digit_value(text.front());
    if (digit >= base) break;
    if (literal.value > (UINT64_MAX - digit) / base) {
      sources.fail(number.place, "the integer does not fit in 64 bits");
    }
    literal.value = literal.value * base + digit;
    has_digits = true;
  }
  literal.unsigned_suffix = skip_either(text, "u", "U");
  if (skip_either(text, "ll", "LL")) {
    literal.long_suffixes = 2;
  } else if (skip_either(text, "l", "L")) {
    literal.long_suffixes = 1;
  }
  if (!literal.unsigned_suffix) literal.unsigned_suffix = skip_either(text, "u", "U");
  if (!has_digits || !text.empty()) {
    sources.fail(number.place, "'{}' is not a valid integer", number.text);
  }
  return literal;
}

std::string string_value(const Token& quoted, const SourceMap& sources) {
  std::string_view text = quoted.text;
  text.remove_prefix(text.find_first_of("'\"") + 1);
  text.remove_suffix(1);
  std::string value;
  while (!text.empty()) {
    const char c = text.front();
    text.remove_prefix(1);
    value += c == '\\' && !text.empty() ? take_escape(text, quoted, sources) : c;
  }
  return value;
}

int character_value(const Token& character, const SourceMap& sources) {
  const std::string value = string_value(character, sources);
  if (value.size() != 1) sources.fail(character.place, "a character literal must hold one byte");
  const int byte = static_cast<unsigned char>(value.front());
  return character.text.starts_with('\'') && byte > 127 ? byte - 256 : byte;
}

}  // namespace kiln::okl
