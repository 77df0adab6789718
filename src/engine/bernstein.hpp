// Integrals over a simplex without quadrature. In Bernstein's basis a derivative is a difference of
// two coefficients, and the mass matrix a ladder of sparse steps down the degrees and up again. So
// a linear function with constant factors can act on coefficients in place of values at points.
#pragma once
#include <optional>
#include <vector>

#include "engine/matrix.hpp"
#include "kiln/basis.hpp"

namespace kiln::engine {

struct Term {
  int column = 0;
  double factor = 0;
};

/// A sparse matrix, by rows.
using SparseStep = std::vector<std::vector<Term>>;

[[nodiscard]] std::size_t operations_of(const std::vector<SparseStep>& steps);

/// What an operator takes of a basis.
struct Tabulated {
  Basis basis;
  bool has_value = false;
  bool has_gradient = false;
  bool is_output = false;
};

struct BernsteinSteps {
  int coefficients = 0;
  /// For each input, from its nodes to [coefficient][quantity]; for each output, from there through
  /// the mass matrix to its nodes.
  std::vector<std::vector<SparseStep>> steps;
};

/// Nothing unless all are Lagrange bases of low order on one simplex, and the steps are seen to
/// give every sum over the points of `weights` times an input's quantity times an output's.
[[nodiscard]] std::optional<BernsteinSteps> bernstein_steps(const std::vector<Tabulated>& fields,
                                                            const std::vector<double>& weights);

/// For any function: a gradient is in the space of one order less, which has fewer coefficients.
struct LoweredGradient {
  /// From the nodes to [coefficient][axis], or if transposed back.
  std::vector<SparseStep> steps;
  Matrix at_points;  ///< A row for each point.
};

/// Nothing unless the basis is seen to be one of Lagrange's, of low order, on a simplex.
[[nodiscard]] std::optional<LoweredGradient> lowered_gradient(const Basis& basis, bool transposed);

}  // namespace kiln::engine
