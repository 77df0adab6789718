#include <algorithm>
#include <cctype>
#include <charconv>

#include "okl/literal.hpp"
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

Value typed(const IntegerLiteral& literal) {
  const std::uint64_t bits = literal.value;
  ScalarKind kind = literal.unsigned_suffix || bits > INT64_MAX ? uint64 : int64;
  if (literal.long_suffixes == 0) {
    if (bits <= UINT32_MAX && (literal.unsigned_suffix || !literal.is_decimal)) kind = uint32;
    if (bits <= INT32_MAX && !literal.unsigned_suffix) kind = int32;
  }
  return {kind, static_cast<std::int64_t>(bits)};
}

}  // namespace

Value read_literal(const Program& program, const Token& token) {
  const SourceMap& sources = *program.sources;
  if (token.kind == TokenKind::character) return {int32, character_value(token, sources)};
  if (!is_floating_literal(token)) return typed(integer_value(token, sources));
  std::string text;
  for (const char c : token.text) {
    if (c != '\'') text += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  }
  const auto value = read_floating(text, text.starts_with("0x"));
  if (!value) program.fail(token.place, "{} is not a valid number, or is out of range", token.text);
  return *value;
}

}  // namespace kiln::okl
