#pragma once
#include <string>

#include "patterns/context.hpp"

namespace kiln::patterns {

/// Parses a body and its declarations. Throws if they call a function that only the host has, which
/// OKL would leave to a vendor's compiler, or if a struct's layout is not the host's.
void validate(const std::string& code, const Context& context);

/// Whether declarations parse.
[[nodiscard]] bool is_valid(const std::string& declarations);

/// What stands before all of a body's code.
[[nodiscard]] std::string prelude(bool has_wide_offsets, bool takes_simd, bool uses_atomics);

}  // namespace kiln::patterns
