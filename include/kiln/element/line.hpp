#pragma once
#include <cstdint>
#include <span>
#include <vector>

namespace kiln::fe {

enum class Spacing : std::uint8_t { lobatto, equispaced, gauss };

/// order + 1 increasing points of [-1, 1], exactly symmetric about 0.
[[nodiscard]] std::vector<double> line_nodes(int order, Spacing spacing);

template <class Real>
struct ValueAndSlope {
  Real value = 1;
  Real slope = 0;
};

/// The polynomial that is 1 at `nodes[own]` and 0 at the other nodes, which must be distinct. It is
/// computed in the type of `x`, and its values at the nodes are exact.
template <class Real>
[[nodiscard]] constexpr ValueAndSlope<Real> lagrange_polynomial(std::span<const double> nodes,
                                                                std::size_t own, Real x) {
  ValueAndSlope<Real> result;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    if (i == own) continue;
    const Real other = nodes[i];
    result.slope = (result.slope * (x - other) + result.value) / (nodes[own] - other);
    result.value *= (x - other) / (nodes[own] - other);
  }
  return result;
}

}  // namespace kiln::fe
