#include "solvers/multigrid/modal.hpp"

#include <algorithm>
#include <cmath>

namespace kiln::solvers {
namespace {

/// The integrals of the products of the functions that `table` gives at the points of `rule`.
DenseMatrix gram_matrix(std::vector<double> table, const Quadrature& rule) {
  const int columns = static_cast<int>(table.size()) / rule.size();
  const DenseMatrix plain{table, rule.size(), columns};
  for (std::size_t i = 0; i < table.size(); ++i) table[i] *= rule.weights[i / columns];
  return plain.transposed() * DenseMatrix{table, rule.size(), columns};
}

DenseMatrix interior_of(const DenseMatrix& a) {
  DenseMatrix inner{{}, a.rows - 2, a.rows - 2};
  for (int i = 1; i <= inner.rows; ++i) {
    for (int j = 1; j <= inner.rows; ++j) inner.entries.push_back(a(i, j));
  }
  return inner;
}

bool is_active_on(const Field& field, const std::vector<double>& nodes) {
  return field.basis && field.basis->is_tensor() && field.basis->nodes() == nodes;
}

}  // namespace

std::vector<double> symmetrised(std::vector<double> entries, double sign) {
  for (std::size_t i = 0; 2 * i < entries.size(); ++i) {
    double& mirror = entries[entries.size() - 1 - i];
    entries[i] = (entries[i] + sign * mirror) / 2;
    mirror = sign * entries[i];
  }
  return entries;
}

DenseMatrix modal_functions(const std::vector<double>& nodes, double decay) {
  const int order = static_cast<int>(nodes.size()) - 1, inner = order - 1;
  DenseMatrix functions = DenseMatrix::identity(order + 1);
  const Basis line(1, nodes, Quadrature::gauss(order + 1));
  const DenseMatrix mass = gram_matrix(line.interpolation(), line.rule());
  const DenseMatrix stiffness = gram_matrix(line.derivative(), line.rule());
  const Modes modes = modes_of(interior_of(stiffness), interior_of(mass));
  const auto set = [&](int node, int column, double value) {
    functions.entries[node * (order + 1) + column] = value;
    functions.entries[(order - node) * (order + 1) + order - column] = value;
  };

  const double reach = decay * decay / (order * order);
  for (int node = 1; node <= inner; ++node) {
    double end = 0;
    for (int k = 0; k < inner; ++k) {
      for (int j = 1; j <= inner; ++j) {
        end -= modes.vectors(k, node - 1) * modes.vectors(k, j - 1) *
               (mass(j, 0) + reach * stiffness(j, 0)) / (1 + reach * modes.values[k]);
      }
    }
    set(node, 0, end);
    // An even mode and the next odd one give two mirror images. The first may stand alone.
    if (inner % 2 == 1) set(node, order / 2, std::abs(modes.vectors(0, node - 1)));
    for (int k = inner % 2; k < inner; k += 2) {
      set(node, 1 + k / 2, (modes.vectors(k, node - 1) + modes.vectors(k + 1, node - 1)) / 2);
    }
  }
  return functions;
}

LineIntegrals line_integrals(const std::vector<double>& nodes, const Functions& functions) {
  const int n = static_cast<int>(nodes.size());
  const Basis line(1, nodes, Quadrature::gauss(n));
  const DenseMatrix basis = functions.value_or(DenseMatrix::identity(n));
  const auto squares = [&](std::vector<double> table) {
    const DenseMatrix gram = gram_matrix((DenseMatrix{table, n, n} * basis).entries, line.rule());
    table.resize(n);
    for (int i = 0; i < n; ++i) table[i] = gram(i, i);
    return table;
  };
  DenseMatrix hat{nodes, n, 1};
  for (double& place : hat.entries) place = (1 - place) / 2;
  return {squares(line.interpolation()), squares(line.derivative()),
          least_squares(basis, hat, "a modal basis").entries};
}

bool has_modal_form(const Operator& a, const std::vector<double>& nodes) {
  if (nodes.empty() || nodes.front() != -1 || nodes.back() != 1) return false;
  const auto suits = [&](const Field& field) {
    return !field.is_active() || is_active_on(field, nodes);
  };
  return std::ranges::all_of(a.parts(), [&](const Operator& part) {
    return !part.points() && std::ranges::all_of(part.inputs(), suits) &&
           std::ranges::all_of(part.outputs(), suits);
  });
}

Operator in_basis(const Operator& a, const DenseMatrix& functions) {
  const auto changed = [&](std::vector<Field> fields) {
    for (Field& field : fields) {
      if (!field.is_active()) continue;
      const Basis nodal = field.basis.value();
      const auto table = [&](std::vector<double> entries, double sign) {
        const DenseMatrix matrix{std::move(entries), nodal.rule().size(), functions.rows};
        const std::vector<double> product = (matrix * functions).entries;
        const DenseMatrix mirrored{symmetrised(product, sign), matrix.rows, matrix.columns};
        const bool is_even = mirrored.is_near({product, matrix.rows, matrix.columns}, 1e-12);
        return is_even ? mirrored.entries : product;
      };
      field.basis =
          Basis::from_matrices(nodal.dimension(), nodal.rule(), table(nodal.interpolation(), 1),
                               table(nodal.derivative(), -1));
    }
    return fields;
  };
  std::vector<Operator> parts;
  for (const Operator& part : a.parts()) {
    parts.emplace_back(part.function(), changed(part.inputs()), changed(part.outputs()),
                       part.options());
    parts.back().bind_context(part.context());
  }
  return parts.size() == 1 ? parts.front() : Operator::sum(parts);
}

}  // namespace kiln::solvers
