// Bases that are computed from other data: those of elements, and projections.
#include "element/catalogue.hpp"
#include "element/interpolator.hpp"
#include "engine/evaluation.hpp"
#include "engine/matrix.hpp"
#include "kiln/engine/element_basis.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using engine::Matrix;

/// The divergence or the curl, from derivatives that are [component][axis][point][node].
std::vector<double> vector_derivative(const std::vector<double>& derivatives, int dimension,
                                      Conformity conformity) {
  const std::size_t size = derivatives.size() / dimension / dimension;
  const bool is_vector = conformity == Conformity::hcurl && dimension == 3;
  std::vector<double> result((is_vector ? 3 : 1) * size);
  const auto add = [&](int quantity, double sign, int component, int axis) {
    for (std::size_t i = 0; i < size; ++i) {
      result[quantity * size + i] += sign * derivatives[(component * dimension + axis) * size + i];
    }
  };
  if (conformity == Conformity::hdiv) {
    for (int axis = 0; axis < dimension; ++axis) add(0, 1, axis, axis);
    return result;
  }
  for (int axis = is_vector ? 0 : 2; axis < 3; ++axis) {
    add(is_vector ? axis : 0, 1, (axis + 2) % 3, (axis + 1) % 3);
    add(is_vector ? axis : 0, -1, (axis + 1) % 3, (axis + 2) % 3);
  }
  return result;
}

Matrix whole(const Basis& basis, Evaluation evaluation) {
  return {basis.matrix(evaluation), basis.quantities(evaluation) * basis.points_per_element(),
          basis.nodes_per_element()};
}

}  // namespace

Basis fe::to_basis(const Element& element, const Rule& rule) {
  const ReferenceCell& cell = element.cell();
  require(rule.cell == cell.type, "an element on the {} cannot take a rule for the {}", cell.name,
          reference_cell(rule.cell).name);
  if (element.mapping() == Mapping::identity && cell.is_tensor() && rule.line.size() > 0) {
    return {cell.dimension, line_nodes(element.order(), element.spacing()), rule.line};
  }
  auto [values, derivatives] = element.tabulate(rule.points);
  Conformity conformity = Conformity::h1;
  if (element.mapping() != Mapping::identity) {
    conformity = element.mapping() == Mapping::covariant ? Conformity::hcurl : Conformity::hdiv;
    derivatives.entries = vector_derivative(derivatives.entries, cell.dimension, conformity);
  }
  return Basis(Tabulation{cell.dimension, conformity, element.dof_count(),
                          static_cast<int>(rule.points.size()), std::move(values.entries),
                          std::move(derivatives.entries), rule.weights});
}

Basis Basis::simplex(int dimension, int order, std::span<const double> points,
                     std::vector<double> weights) {
  require(dimension == 2 || dimension == 3, "a simplex has 2 or 3 dimensions, not {}", dimension);
  require(order >= 0 && order <= fe::Element::max_lagrange_order,
          "a basis on a simplex has order 0 to {}, not {}", fe::Element::max_lagrange_order, order);
  require(points.size() % dimension == 0, "{} coordinates are not a whole number of points in {}D",
          points.size(), dimension);
  const fe::Shape cell = dimension == 2 ? fe::Shape::triangle : fe::Shape::tetrahedron;
  fe::Rule rule{cell, std::vector<fe::Point>(points.size() / dimension), std::move(weights)};
  for (std::size_t i = 0; i < points.size(); ++i) {
    rule.points[i / dimension][i % dimension] = points[i];
  }
  return fe::to_basis({fe::Family::discontinuous_lagrange, cell, order, fe::Spacing::equispaced},
                      rule);
}

Basis Basis::on_cell(Shape cell, std::vector<double> nodes, const Quadrature& rule) {
  const fe::ReferenceCell& reference = fe::reference_cell(cell);
  if (reference.is_tensor()) return {reference.dimension, std::move(nodes), rule};
  require(reference.is_simplex(), "a {} takes its basis from fe::to_basis", reference.name);
  Basis basis =
      fe::to_basis(fe::element_of(fe::Family::discontinuous_lagrange, cell,
                                  static_cast<int>(nodes.size()) - 1, fe::spacing_of(nodes)),
                   fe::quadrature(cell, 2 * rule.size() - 1));
  basis.nodes_ = std::move(nodes);
  basis.rule_ = rule;
  return basis;
}

Shape Basis::cell() const noexcept {
  if (dimension_ == 1) return Shape::line;
  if (dimension_ == 2) return is_tensor_ ? Shape::quadrilateral : Shape::triangle;
  return is_tensor_ ? Shape::hexahedron : Shape::tetrahedron;
}

Basis Basis::projection(const Basis& from, const Basis& to) {
  require(
      from.conformity() == to.conformity() && from.points_per_element() == to.points_per_element(),
      "a projection needs two bases of one kind on the same points, not {} points in {}D and "
      "{} in {}D",
      from.points_per_element(), from.dimension(), to.points_per_element(), to.dimension());
  require(from.nodes().empty() || to.nodes().empty() || from.rule().points == to.rule().points,
          "a projection needs two bases on the same points, but these have different rules");
  if (from.is_tensor() && to.is_tensor() && from.dimension() == to.dimension()) {
    const int points = to.rule().size();
    const int nodes = to.order() + 1;
    const auto fit = [&](std::vector<double> entries) {
      return least_squares({to.interpolation(), points, nodes},
                           {std::move(entries), points, from.order() + 1}, "a projection")
          .entries;
    };
    const std::vector<double> zeros(nodes);
    return from_matrices(to.dimension(), {to.nodes().empty() ? zeros : to.nodes(), zeros},
                         fit(from.interpolation()), fit(from.derivative()));
  }
  // The coefficients of a function in H(div) or H(curl) are numbers, and have no derivative.
  const Matrix target = whole(to, Evaluation::value);
  Tabulation table{from.dimension(), Conformity::h1, from.nodes_per_element(), target.columns};
  table.values = least_squares(target, whole(from, Evaluation::value), "a projection").entries;
  if (from.conformity() == Conformity::h1) {
    const std::vector<double> slopes = from.matrix(Evaluation::gradient);
    const std::ptrdiff_t each = std::ssize(slopes) / from.dimension();
    for (auto first = slopes.begin(); first != slopes.end(); first += each) {
      const Matrix fit =
          least_squares(target, {{first, first + each}, target.rows, table.nodes}, "a projection");
      table.derivatives.insert(table.derivatives.end(), fit.entries.begin(), fit.entries.end());
    }
  }
  table.derivatives.resize(from.dimension() * table.values.size());
  return Basis(std::move(table));
}

}  // namespace kiln
