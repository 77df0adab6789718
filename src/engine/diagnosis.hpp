#pragma once
#include "engine/definition.hpp"
#include "engine/generator/generator.hpp"

namespace kiln::engine {

/// Throws if the point function reaches outside a field or leaves an output unset, as far as that
/// shows without its data. Returns whether its linearity is beyond question. Kiln's own functions
/// and adapters, whose names start with `kiln_`, answer for themselves.
[[nodiscard]] bool check_point_function(const Definition& all);

/// Builds an operator's kernel. A point function that does not fit its operator fails to compile in
/// generated text that the user never saw, so the error then starts with the cause.
[[nodiscard]] Kernel build_operator_kernel(const Device& device, const Definition& all,
                                           const Generated& generated);

}  // namespace kiln::engine
