#pragma once
#include <functional>
#include <span>

#include "okl/source.hpp"
#include "okl/token.hpp"

namespace kiln::okl {

/// Told of what C refuses and OCCA accepts. It throws, or returns to let that pass.
using SlipHandler = std::function<void(Place place, std::string_view message)>;

/// The truth of an `#if` expression whose macros have been expanded. Arithmetic is in 64 bits;
/// `true` is 1 and every other name 0.
[[nodiscard]] bool evaluate_condition(std::span<const Token> tokens, Place directive,
                                      const SourceMap& sources, const SlipHandler& on_slip);

}  // namespace kiln::okl
