#pragma once
#include "bench/forms/body.hpp"
#include "bench/measure/results.hpp"
#include "bench/options.hpp"
#include "kiln/device.hpp"

namespace kiln::bench {

/// The apply of an equation's form, on tetrahedra and on hexahedra.
[[nodiscard]] Job plan_form(Equation equation, const Device& device, const Options& options);

}  // namespace kiln::bench
