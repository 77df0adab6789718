#include "bench/bakeoff/reference.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>
#include <vector>

#include "bench/measure/check.hpp"
#include "kiln/quadrature.hpp"

namespace kiln::bench {
namespace {

using Values = std::vector<double>;

/// The most quadrature points that one check visits, roughly.
constexpr int point_budget = 400'000;

struct Matrix {
  int rows = 0;
  int columns = 0;
  Values entries;
};

/// The Lagrange polynomials of `nodes` (columns), or their derivatives, at `points` (rows).
Matrix lagrange(const Values& nodes, const Values& points, bool derivative) {
  Matrix matrix{static_cast<int>(points.size()), static_cast<int>(nodes.size()), {}};
  for (const double point : points) {
    for (const double node : nodes) {
      double value = 1;
      double slope = 0;
      for (const double other : nodes) {
        if (other == node) continue;
        slope = (slope * (point - other) + value) / (node - other);
        value *= (point - other) / (node - other);
      }
      matrix.entries.push_back(derivative ? slope : value);
    }
  }
  return matrix;
}

/// Evaluation of a tensor-product polynomial at a tensor-product set of points.
class Evaluator {
 public:
  /// In place of an axis: the polynomial itself, not a derivative.
  static constexpr int value = -1;

  Evaluator(int dimension, const Values& nodes, const Values& points)
      : dimension_(dimension),
        values_(lagrange(nodes, points, false)),
        slopes_(lagrange(nodes, points, true)) {}

  /// The derivative along `along` at the points, or the transpose of that map.
  [[nodiscard]] Values apply(Values in, int along, bool transpose = false) const {
    int stride = 1;
    for (int axis = 0; axis < dimension_; ++axis) {
      const Matrix& matrix = axis == along ? slopes_ : values_;
      const int from = transpose ? matrix.rows : matrix.columns;
      const int to = transpose ? matrix.columns : matrix.rows;
      const int slabs = static_cast<int>(in.size()) / (from * stride);
      Values out(in.size() / from * to);
      for (int slab = 0; slab < slabs; ++slab) {
        for (int i = 0; i < to; ++i) {
          for (int j = 0; j < from; ++j) {
            const double entry = matrix.entries[transpose ? j * to + i : i * from + j];
            for (int s = 0; s < stride; ++s) {
              out[(slab * to + i) * stride + s] += entry * in[(slab * from + j) * stride + s];
            }
          }
        }
      }
      in = std::move(out);
      stride *= to;
    }
    return in;
  }

 private:
  int dimension_;
  Matrix values_;
  Matrix slopes_;
};

/// An element's map at one quadrature point.
struct PointGeometry {
  double measure = 0;                   ///< The weight times the Jacobian determinant.
  std::array<Position, 3> gradients{};  ///< Of each reference coordinate.
};

Position cross(const Position& a, const Position& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

double dot(const Position& a, const Position& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }

class ElementOperator {
 public:
  ElementOperator(const Problem& problem, const Mesh& mesh)
      : problem_(problem),
        mesh_(mesh),
        rule_(problem.rule()),
        field_(problem.dimension, Quadrature::lobatto(problem.order + 1).points, rule_.points),
        map_(problem.dimension, mesh.geometry_order() == 1 ? Values{-1, 1} : Values{-1, 0, 1},
             rule_.points) {}

  [[nodiscard]] std::vector<PointGeometry> geometry(std::int32_t element) const {
    const int dimension = problem_.dimension;
    const auto count = static_cast<std::size_t>(mesh_.nodes_per_element());
    std::vector<std::array<Position, 3>> tangents(problem_.element_points(), {{{}, {}, {0, 0, 1}}});
    for (int c = 0; c < dimension; ++c) {
      Values coordinate;
      for (const std::int64_t node : mesh_.element_nodes().subspan(element * count, count)) {
        coordinate.push_back(mesh_.coordinates()[node * dimension + c]);
      }
      for (int axis = 0; axis < dimension; ++axis) {
        const Values slope = map_.apply(coordinate, axis);
        for (std::size_t q = 0; q < slope.size(); ++q) tangents[q][axis][c] = slope[q];
      }
    }
    std::vector<PointGeometry> points(tangents.size());
    for (int q = 0; q < problem_.element_points(); ++q) {
      const auto& tangent = tangents[q];
      const double determinant = dot(tangent[0], cross(tangent[1], tangent[2]));
      points[q].measure = determinant;
      for (int axis = 0; axis < dimension; ++axis) {
        const int place = q / power(problem_.points_1d(), axis) % problem_.points_1d();
        points[q].measure *= rule_.weights[place];
        points[q].gradients[axis] = cross(tangent[(axis + 1) % 3], tangent[(axis + 2) % 3]);
        for (double& entry : points[q].gradients[axis]) entry /= determinant;
      }
    }
    return points;
  }

  /// The element matrix times one component's values at the nodes.
  [[nodiscard]] Values apply(const std::vector<PointGeometry>& points, const Values& nodal) const {
    Values result(nodal.size());
    const auto integrate = [&](Values integrand, int along) {
      for (std::size_t q = 0; q < points.size(); ++q) integrand[q] *= points[q].measure;
      const Values part = field_.apply(std::move(integrand), along, true);
      for (std::size_t n = 0; n < part.size(); ++n) result[n] += part[n];
    };
    if (problem_.has_mass()) integrate(field_.apply(nodal, Evaluator::value), Evaluator::value);
    if (!problem_.has_stiffness()) return result;

    std::vector<Position> gradient(points.size());
    for (int axis = 0; axis < problem_.dimension; ++axis) {
      const Values slope = field_.apply(nodal, axis);
      for (std::size_t q = 0; q < points.size(); ++q) {
        for (int c = 0; c < 3; ++c) gradient[q][c] += slope[q] * points[q].gradients[axis][c];
      }
    }
    for (int axis = 0; axis < problem_.dimension; ++axis) {
      Values flux(points.size());
      for (std::size_t q = 0; q < points.size(); ++q) {
        flux[q] = dot(gradient[q], points[q].gradients[axis]);
      }
      integrate(std::move(flux), axis);
    }
    return result;
  }

 private:
  Problem problem_;
  Mesh mesh_;
  Quadrature rule_;
  Evaluator field_;
  Evaluator map_;
};

/// The elements whose nodes are compared.
std::vector<std::int64_t> sample_elements(const Problem& problem, std::int64_t element_count) {
  constexpr int runs = 8;
  constexpr int neighbours = 9;  // Each element of a run brings about this many into the check.
  const int affordable = point_budget / problem.element_points();
  const std::int64_t length =
      element_count <= affordable
          ? (element_count + runs - 1) / runs
          : std::clamp<std::int64_t>(affordable / (runs * neighbours), 1, element_count);
  std::vector<std::int64_t> elements;
  for (int run = 0; run < runs; ++run) {
    const std::int64_t first = (element_count - length) * run / (runs - 1);
    for (std::int64_t i = 0; i < length; ++i) elements.push_back(first + i);
  }
  return elements;
}

/// The places in `shared` of the nodes that are compared. All their ranks choose the same.
std::vector<std::size_t> sample_shared(const Discretisation& discretisation) {
  constexpr int elements_at_node = 4;
  const Comm& comm = discretisation.mesh.comm();
  const SharedNodes& shared = discretisation.shared;
  const std::int64_t points = comm.total(std::ssize(shared.nodes)) / comm.size() *
                              elements_at_node * discretisation.problem.element_points();
  const std::int64_t step = (points / point_budget) | 1;
  std::vector<std::size_t> places;
  for (std::size_t i = 0; i < shared.nodes.size(); ++i) {
    const bool is_chosen = shared.labels[i] / comm.size() % step == 0;
    if (is_chosen && !discretisation.is_fixed(shared.nodes[i])) places.push_back(i);
  }
  return places;
}

/// Completes the sums at those nodes without the gather-scatter, which is under test.
void add_other_ranks(const Discretisation& discretisation, std::span<const std::size_t> places,
                     std::unordered_map<std::size_t, double>& expected) {
  struct Term {
    std::int64_t label;
    double value;
  };
  const SharedNodes& shared = discretisation.shared;
  for (int c = 0; c < discretisation.problem.components(); ++c) {
    const auto sum_at = [&](std::size_t i) -> double& {
      return expected[discretisation.layout(shared.nodes[i], c)];
    };
    std::vector<Term> terms;
    for (const std::size_t i : places) terms.push_back({shared.labels[i], sum_at(i)});
    std::unordered_map<std::int64_t, double> sums;
    for (const Term& term : discretisation.mesh.comm().all_gather(terms))
      sums[term.label] += term.value;
    for (const std::size_t i : places) sum_at(i) = sums[shared.labels[i]];
  }
}

}  // namespace

double reference_error(const Discretisation& discretisation, std::span<const double> input,
                       std::span<const double> output) {
  if (std::any_of(output.begin(), output.end(), [](double value) { return std::isnan(value); })) {
    return NAN;
  }
  const Problem& problem = discretisation.problem;
  const std::int32_t element_count = discretisation.mesh.element_count();
  const auto nodes_of = [&, count = problem.element_nodes()](std::int64_t element) {
    return discretisation.element_nodes.subspan(element * count, count);
  };
  std::vector<std::uint8_t> compared(discretisation.node_count);
  for (const std::int64_t element : sample_elements(problem, element_count)) {
    for (const std::int32_t node : nodes_of(element)) {
      compared[node] = discretisation.is_fixed(node) ? 0 : 1;
    }
  }
  for (const std::int32_t node : discretisation.shared.nodes) compared[node] = 0;
  const std::vector<std::size_t> shared_sample = sample_shared(discretisation);
  for (const std::size_t i : shared_sample) compared[discretisation.shared.nodes[i]] = 1;

  const ElementOperator element_operator(problem, discretisation.mesh);
  std::unordered_map<std::size_t, double> expected;
  for (std::int32_t element = 0; element < element_count; ++element) {
    const auto nodes = nodes_of(element);
    if (std::none_of(nodes.begin(), nodes.end(), [&](auto node) { return compared[node]; })) {
      continue;
    }
    const std::vector<PointGeometry> points = element_operator.geometry(element);
    for (int c = 0; c < problem.components(); ++c) {
      Values nodal;
      for (const std::int32_t node : nodes) nodal.push_back(input[discretisation.layout(node, c)]);
      const Values result = element_operator.apply(points, nodal);
      for (std::size_t n = 0; n < nodes.size(); ++n) {
        if (compared[nodes[n]] != 0) expected[discretisation.layout(nodes[n], c)] += result[n];
      }
    }
  }
  add_other_ranks(discretisation, shared_sample, expected);
  RelativeError error;
  for (const auto& [index, value] : expected) error.add(output[index], value);
  return error.value(discretisation.mesh.comm());
}

}  // namespace kiln::bench
