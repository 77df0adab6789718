#include "element/interpolator.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "element/catalogue.hpp"
#include "element/nodes.hpp"
#include "support/fail.hpp"
#include "support/multiversion.hpp"

namespace kiln::fe {
namespace {

/// `in` is [outer][column][inner], and `out` [outer][row][inner].
KILN_FOR_EACH_CPU void contract(const DenseMatrix& matrix, double row_sum,
                                std::span<const int> pivots, std::size_t outer, std::size_t inner,
                                const double* __restrict in, double* __restrict out) {
  const std::vector<double> zeros(pivots.empty() ? inner : 0);
  for (std::size_t block = 0; block < outer; ++block, in += matrix.columns * inner) {
    for (int row = 0; row < matrix.rows; ++row, out += inner) {
      const double* base = pivots.empty() ? zeros.data() : in + pivots[row] * inner;
      for (std::size_t i = 0; i < inner; ++i) out[i] = row_sum * base[i];
      for (int column = 0; column < matrix.columns; ++column) {
        const double factor = matrix(row, column);
        if (factor == 0) continue;
        for (std::size_t i = 0; i < inner; ++i)
          out[i] += factor * (in[column * inner + i] - base[i]);
      }
    }
  }
}

DenseMatrix line_table(std::span<const double> nodes, std::span<const double> points,
                       int derivative) {
  DenseMatrix table{{}, static_cast<int>(points.size()), static_cast<int>(nodes.size())};
  for (const double x : points) {
    for (std::size_t node = 0; node < nodes.size(); ++node) {
      const auto [value, slope] = lagrange_polynomial(nodes, node, x);
      table.entries.push_back(derivative == 0 ? value : slope);
    }
  }
  return derivative < 2 ? table : table * line_table(nodes, nodes, derivative - 1);
}

/// The places along each axis, if the points are their product with x fastest.
std::optional<std::array<std::vector<double>, 3>> as_grid(std::span<const Point> points) {
  std::array<std::vector<double>, 3> lines;
  std::size_t stride = 1;
  for (int axis = 0; axis < 3; stride *= lines[axis++].size()) {
    for (std::size_t p = 0; p < points.size(); p += stride) {
      if (!std::equal(points[p].begin() + axis + 1, points[p].end(),
                      points[0].begin() + axis + 1)) {
        break;
      }
      lines[axis].push_back(points[p][axis]);
    }
  }
  if (points.empty() || stride != points.size()) return std::nullopt;
  auto point = points.begin();
  for (const double z : lines[2]) {
    for (const double y : lines[1]) {
      for (const double x : lines[0]) {
        if (*point++ != Point{x, y, z}) return std::nullopt;
      }
    }
  }
  return lines;
}

DenseMatrix rows_of(const DenseMatrix& matrix, std::size_t group, std::size_t count) {
  const auto part =
      std::span(matrix.entries).subspan(group * count * matrix.columns, count * matrix.columns);
  return {{part.begin(), part.end()}, static_cast<int>(count), matrix.columns};
}

/// A derivative of a polynomial is a Lagrange function of the same order, and so has another.
DenseMatrix dense_table(const Element& element, std::span<const Point> points, int component,
                        Index derivative) {
  const ReferenceCell& cell = element.cell();
  const auto axis = std::ranges::max_element(derivative) - derivative.begin();
  if (derivative[axis] == 0) {
    return rows_of(element.tabulate(points).values, component, points.size());
  }
  --derivative[axis];
  const auto slopes = [&](std::span<const Point> at) {
    return rows_of(element.tabulate(at).derivatives, component * cell.dimension + axis, at.size());
  };
  if (derivative == Index{}) return slopes(points);
  require(cell.type != Shape::pyramid, "a pyramid's functions have no second derivatives in Kiln");
  const Element& holder = element_of(Family::discontinuous_lagrange, cell.type, element.order());
  return dense_table(holder, points, 0, derivative) * slopes(holder.interpolation_points());
}

}  // namespace

Interpolator::Interpolator(DenseMatrix matrix) : factors_{{std::move(matrix)}} {}

void Interpolator::add_nodal(DenseMatrix table, bool is_derivative) {
  Factor& factor = factors_.emplace_back(Factor{std::move(table), is_derivative ? 0.0 : 1.0});
  const std::size_t columns = factor.matrix.columns;
  for (std::size_t first = 0; first < factor.matrix.entries.size(); first += columns) {
    const std::span<double> row = std::span(factor.matrix.entries).subspan(first, columns);
    const auto pivot = std::ranges::max_element(row, {}, [](double x) { return std::abs(x); });
    const double rounding = 1e-14 * std::abs(*pivot);
    std::ranges::replace_if(
        row, [&](double x) { return std::abs(x) < rounding; }, 0.0);
    *pivot = 0;
    factor.pivots.push_back(static_cast<int>(pivot - row.begin()));
  }
}

Interpolator::Interpolator(const Element& element, std::span<const Point> points, int component,
                           const Index& derivative) {
  if (element.mapping() != Mapping::identity) {
    factors_ = {{dense_table(element, points, component, derivative)}};
  } else if (element.cell().is_tensor()) {
    set_tensor(element.cell().dimension, line_nodes(element.order(), element.spacing()), points,
               derivative);
  } else {
    add_nodal(dense_table(element, points, 0, derivative), derivative != Index{});
  }
}

Interpolator::Interpolator(Shape cell, std::span<const double> line,
                           std::span<const Point> points) {
  if (reference_cell(cell).is_tensor()) {
    set_tensor(reference_cell(cell).dimension, line, points, {});
  } else {
    const int order = static_cast<int>(line.size()) - 1;
    *this = {element_of(Family::discontinuous_lagrange, cell, order, spacing_of(line)), points};
  }
}

void Interpolator::set_tensor(int dimension, std::span<const double> line,
                              std::span<const Point> points, const Index& derivative) {
  if (const auto grid = as_grid(points)) {
    for (int axis = 0; axis < dimension; ++axis) {
      add_nodal(line_table(line, (*grid)[axis], derivative[axis]), derivative[axis] > 0);
    }
    return;
  }
  DenseMatrix table;
  for (const Point& point : points) {
    DenseMatrix row{{1}, 1, 1};
    for (int axis = 0; axis < dimension; ++axis) {
      row = line_table(line, {&point[axis], 1}, derivative[axis]).transposed() * row;
      row = {std::move(row.entries), 1, row.rows * row.columns};
    }
    table.entries.insert(table.entries.end(), row.entries.begin(), row.entries.end());
    table.columns = row.columns;
    ++table.rows;
  }
  add_nodal(std::move(table), derivative != Index{});
}

void Interpolator::operator()(const double* in, std::size_t lanes, double* out) const {
  thread_local std::array<std::vector<double>, 2> scratch;
  std::size_t outer = 1;
  for (const Factor& factor : factors_) outer *= factor.matrix.columns;
  for (std::size_t step = 0; step < factors_.size() && outer > 0; ++step) {
    const auto& [factor, row_sum, pivots] = factors_[step];
    outer /= factor.columns;
    double* to = out;
    if (step + 1 < factors_.size()) {
      scratch[step].resize(std::max(scratch[step].size(), outer * factor.rows * lanes));
      to = scratch[step].data();
    }
    contract(factor, row_sum, pivots, outer, lanes, in, to);
    lanes *= factor.rows;
    in = to;
  }
}

Spacing spacing_of(std::span<const double> line) {
  const int order = static_cast<int>(line.size()) - 1;
  const auto is_near = [](double a, double b) { return std::abs(a - b) < 1e-14; };
  for (const Spacing spacing : {Spacing::lobatto, Spacing::equispaced, Spacing::gauss}) {
    if (std::ranges::equal(line, line_nodes(order, spacing), is_near)) return spacing;
  }
  fail(ErrorKind::invalid_argument,
       "the nodes along the edge of a triangle or tetrahedron are Lobatto's or equispaced");
}

std::vector<Point> nodes_from_line(Shape cell, std::span<const double> line) {
  const int order = static_cast<int>(line.size()) - 1;
  const ReferenceCell& reference = reference_cell(cell);
  if (!reference.is_tensor()) return lattice_nodes(cell, {order, order, order}, spacing_of(line));
  std::vector<Point> nodes;
  for (const Index& index : Collapse(cell).lattice(order)) {
    Point& node = nodes.emplace_back();
    for (int axis = 0; axis < reference.dimension; ++axis) node[axis] = line[index[axis]];
  }
  return nodes;
}

}  // namespace kiln::fe
