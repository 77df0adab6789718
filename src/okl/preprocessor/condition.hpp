#pragma once
#include <span>

#include "okl/source.hpp"
#include "okl/token.hpp"

namespace kiln::okl {

/// The truth of an `#if` expression whose macros have been expanded. Arithmetic is in 64 bits;
/// `true` is 1 and every other name 0.
[[nodiscard]] bool evaluate_condition(std::span<const Token> tokens, Place directive,
                                      const SourceMap& sources);

}  // namespace kiln::okl
