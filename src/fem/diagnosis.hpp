#pragma once
#include "fem/definition.hpp"
#include "fem/generator/generator.hpp"

namespace kiln::fem {

/// Builds an operator's kernel. A point function that does not fit its operator fails to compile in
/// generated text that the user never saw, so the error then starts with the cause.
[[nodiscard]] Kernel build_operator_kernel(const Definition& all, const Generated& generated);

}  // namespace kiln::fem
