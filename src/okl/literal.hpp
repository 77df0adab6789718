#pragma once
#include <cstdint>
#include <string>

#include "okl/source.hpp"
#include "okl/token.hpp"

// The values of literal tokens. Each function throws a located error if the token is malformed.
namespace kiln::okl {

struct IntegerLiteral {
  std::uint64_t value = 0;
  bool is_decimal = true;
  bool unsigned_suffix = false;
  int long_suffixes = 0;  ///< 1 for `L`, 2 for `LL`.
};

/// Whether a number token has a point or an exponent.
[[nodiscard]] bool is_floating_literal(const Token& number);

/// Reads a decimal, octal, hexadecimal or binary number, with any `'` separators.
[[nodiscard]] IntegerLiteral integer_value(const Token& number, const SourceMap& sources);

/// The bytes between the quotes of a string or character token, with escapes resolved.
[[nodiscard]] std::string string_value(const Token& quoted, const SourceMap& sources);

/// The value of a character token. Plain characters are signed.
[[nodiscard]] int character_value(const Token& character, const SourceMap& sources);

}  // namespace kiln::okl
