#include "fem/assembly/tables.hpp"

#include <algorithm>
#include <cmath>

#include "element/catalogue.hpp"
#include "engine/evaluation.hpp"
#include "kiln/engine/element_basis.hpp"
#include "support/fail.hpp"

namespace kiln::fem {
namespace {

/// One of the equal blocks of rows that a matrix has.
DenseMatrix block_of(const DenseMatrix& matrix, int index, int blocks) {
  const auto size = std::ssize(matrix.entries) / blocks;
  const auto first = matrix.entries.begin() + index * size;
  return {{first, first + size}, matrix.rows / blocks, matrix.columns};
}

}  // namespace

Tabulation tabulate(const fe::Element& element, fe::Rule rule, const std::vector<int>& axes) {
  const fe::ReferenceCell& cell = element.cell();
  rule.cell = cell.type;
  rule.line = {};
  const Basis plain = to_basis(element, rule);
  Tabulation table{cell.dimension,
                   plain.conformity(),
                   element.dof_count(),
                   plain.points_per_element(),
                   plain.matrix(Evaluation::value),
                   plain.matrix(engine::derivative_in(plain.conformity())),
                   rule.weights};
  if (axes.empty()) return table;

  // A derivative lies in the Lagrange space of the same order, whose nodes therefore determine it.
  require(cell.type != Shape::pyramid, "Kiln has no second derivatives on pyramids");
  const fe::Element& carrier = element_of(fe::Family::lagrange, cell.type, element.order());
  const DenseMatrix slopes = carrier.tabulate(carrier.interpolation_points()).derivatives;
  const DenseMatrix at_nodes = element.tabulate(carrier.interpolation_points()).values;
  const fe::Table at_points = carrier.tabulate(rule.points);
  table.values.clear();
  for (int component = 0; component < element.components(); ++component) {
    DenseMatrix nodal = block_of(at_nodes, component, element.components());
    for (const int axis : axes) nodal = block_of(slopes, axis, cell.dimension) * nodal;
    const std::vector<double> values = (at_points.values * nodal).entries;
    table.values.insert(table.values.end(), values.begin(), values.end());
    if (table.conformity == Conformity::h1)
      table.derivatives = (at_points.derivatives * nodal).entries;
  }
  if (table.conformity != Conformity::h1) std::ranges::fill(table.derivatives, 0);
  return table;
}

std::vector<int> keep_trace(Tabulation& table) {
  std::vector<int> kept;
  for (int node = 0; node < table.nodes; ++node) {
    bool is_seen = false;
    for (std::size_t at = node; at < table.values.size(); at += table.nodes)
      is_seen |= std::abs(table.values[at]) > 1e-11;
    if (is_seen) kept.push_back(node);
  }
  std::vector<double> values;
  for (std::size_t row = 0; row < table.values.size(); row += table.nodes) {
    for (const int node : kept) values.push_back(table.values[row + node]);
  }
  table.nodes = static_cast<int>(kept.size());
  table.derivatives.assign(table.dimension * values.size(), 0);
  table.values = std::move(values);
  return kept;
}

}  // namespace kiln::fem
