#pragma once
#include "kiln/dense_matrix.hpp"
#include "kiln/operator.hpp"

// Jacobi's method suits a nodal basis badly: it sees a smooth function as p^2 times as stiff as a
// wavy one. A level may therefore run in another basis of the same space, at no cost for each step.
namespace kiln::solvers {

/// The values at `nodes` of that basis on an interval, with a column for each function. Those
/// inside are orthogonal, and nearly so in their slopes; the two at the ends decay over a length of
/// `decay` / order. Like Lagrange's, they change places if the interval is reversed, so the
/// numbering holds.
[[nodiscard]] DenseMatrix modal_functions(const std::vector<double>& nodes, double decay);

/// The basis that a rung's vectors are in: `modal_functions`, or else the nodal one.
using Functions = std::optional<DenseMatrix>;

/// For each function of a basis on an interval.
struct LineIntegrals {
  std::vector<double> masses, stiffnesses;  ///< The integrals of its square, and of its slope's.
  std::vector<double> hat;                  ///< Its coefficient in what falls linearly from 1 to 0.
};
[[nodiscard]] LineIntegrals line_integrals(const std::vector<double>& nodes,
                                           const Functions& functions);

/// Whether every active field of `a` has a tensor basis on `nodes`, which include the ends.
[[nodiscard]] bool has_modal_form(const Operator& a, const std::vector<double>& nodes);

/// The same operator, on the coefficients of the products of `functions`. It shares the data.
[[nodiscard]] Operator in_basis(const Operator& a, const DenseMatrix& functions);

/// Makes turning the matrix by 180 degrees multiply it by `sign` exactly, as the engine's faster
/// contractions need.
[[nodiscard]] std::vector<double> symmetrised(std::vector<double> entries, double sign = 1);

}  // namespace kiln::solvers
