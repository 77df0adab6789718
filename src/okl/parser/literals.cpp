#include <algorithm>
#include <cctype>
#include <charconv>

#include "okl/parser/parser.hpp"

namespace kiln::okl {
namespace {

using enum ScalarKind;

template <class Real>
std::optional<Value> read_real(std::string_view digits, bool is_hex, ScalarKind kind) {
  Real real = 0;
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, real,
                                      is_hex ? std::chars_format::hex : std::chars_format::general);
  if (result.ptr != end || result.ec == std::errc::invalid_argument) return std::nullopt;
  if (result.ec == std::errc::result_out_of_range) {
    const bool is_tiny = digits.find('-') != std::string_view::npos || digits.starts_with("0.");
    if (!is_tiny) return std::nullopt;
  }
  return Value{kind, 0, real};
}

std::optional<Value> read_floating(std::string_view text, bool is_hex) {
  if (is_hex) text.remove_prefix(2);
  const bool is_single = text.ends_with('f');
  if (is_single || text.ends_with('l')) text.remove_suffix(1);
  return is_single ? read_real<float>(text, is_hex, float32)
                   : read_real<double>(text, is_hex, float64);
}

std::optional<Value> read_integer(std::string_view text) {
  int base = text.starts_with('0') ? 8 : 10;
  if (text.starts_with("0x") || text.starts_with("0b")) {
    base = text[1] == 'x' ? 16 : 2;
    text.remove_prefix(2);
  }
  std::uint64_t bits = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), bits, base);
  if (result.ec != std::errc()) return std::nullopt;
  std::string_view suffix = text.substr(result.ptr - text.data());
  const bool marked_unsigned = suffix.starts_with('u') || suffix.ends_with('u');
  if (marked_unsigned) suffix = suffix.substr(suffix.starts_with('u') ? 1 : 0, suffix.size() - 1);
  if (!suffix.empty() && suffix != "l" && suffix != "ll") return std::nullopt;

  ScalarKind kind = marked_unsigned || bits > INT64_MAX ? uint64 : int64;
  if (suffix.empty() && bits <= UINT32_MAX && (marked_unsigned || base != 10)) kind = uint32;
  if (suffix.empty() && bits <= INT32_MAX && !marked_unsigned) kind = int32;
  return Value{kind, static_cast<std::int64_t>(bits)};
}

std::optional<Value> read_character(std::string_view text) {
  if (text.size() < 3 || text.front() != '\'') return std::nullopt;
  text = text.substr(1, text.size() - 2);
  if (text.size() == 1) return convert({int32, text[0]}, int8);
  if (text[0] != '\\') return std::nullopt;
  constexpr std::string_view escapes = "abfnrtv\\'\"?";
  if (const auto found = escapes.find(text[1]); text.size() == 2 && found != escapes.npos) {
    return Value{int8, "\a\b\f\n\r\t\v\\'\"?"[found]};
  }
  const bool is_hex = text[1] == 'x';
  const char* end = text.data() + text.size();
  std::uint8_t code = 0;
  const auto result = std::from_chars(text.data() + (is_hex ? 2 : 1), end, code, is_hex ? 16 : 8);
  if (result.ec != std::errc() || result.ptr != end) return std::nullopt;
  return convert({uint8, code}, int8);
}

std::optional<Value> read_number(std::string_view spelled) {
  std::string text;
  for (const char c : spelled) {
    if (c != '\'') text += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  const bool is_hex = text.starts_with("0x");
  const bool is_real = text.find_first_of(is_hex ? "p" : ".e") != std::string::npos;
  return is_real ? read_floating(text, is_hex) : read_integer(text);
}

}  // namespace

Value read_literal(const Program& program, const Token& token) {
  const bool is_number = token.kind == TokenKind::number;
  const auto value = is_number ? read_number(token.text) : read_character(token.text);
  if (!value) {
    program.fail(token.place, "{} is not a {}", token.text,
                 is_number ? "valid number, or is out of range" : "single plain character");
  }
  return *value;
}

}  // namespace kiln::okl
