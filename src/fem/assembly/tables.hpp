#pragma once
#include "form/lowering/port.hpp"
#include "kiln/element/rule.hpp"

namespace kiln::fem {

/// The dense basis of a port: an element's functions at the points of a rule, after they have been
/// differentiated along `axes`. `Basis::matrix` gives [quantity][point][DoF] of each evaluation.
[[nodiscard]] Tabulation tabulate(const fe::Element& element, fe::Rule rule,
                                  const std::vector<int>& axes = {});

/// Drops the DoFs whose functions vanish at all points, and gives those that are left.
std::vector<int> keep_trace(Tabulation& table);

}  // namespace kiln::fem
