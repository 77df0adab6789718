#pragma once
#include <optional>

#include "kiln/space.hpp"

namespace kiln::engine {

/// Each element's vertices, side by side and relative to its first, so that a kernel finds the
/// Jacobian with no index to follow and no cancellation in single precision.
struct Vertices {
  Function function;
  bool is_affine = false;  ///< Whether the Jacobian is constant in every element.
};

/// `geometry` must have order 1.
[[nodiscard]] Vertices element_vertices(const Function& geometry, Precision precision);

}  // namespace kiln::engine
