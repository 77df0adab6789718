#include "engine/bernstein.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "kiln/element/element.hpp"

namespace kiln::engine {
namespace {

/// By dimension. Past these, the steps would be slow to build, and lose digits.
constexpr std::array<int, 4> most_order{-1, -1, 6, 5};

/// The powers of the barycentric coordinates in one of Bernstein's polynomials.
using Powers = std::array<int, 4>;

double factorial(int n) { return std::tgamma(n + 1); }

Matrix zeros(std::size_t rows, std::size_t columns) {
  return {std::vector<double>(rows * columns), static_cast<int>(rows), static_cast<int>(columns)};
}

double& at(Matrix& matrix, int row, int column) {
  return matrix.entries[std::size_t{1} * row * matrix.columns + column];
}

Matrix scaled(Matrix matrix, double factor) {
  for (double& entry : matrix.entries) entry *= factor;
  return matrix;
}

class Simplex {
 public:
  explicit Simplex(int dimension) : dimension_(dimension) {}

  [[nodiscard]] std::vector<Powers> powers(int degree) const {
    std::vector<Powers> all;
    for (int z = 0; z <= (dimension_ == 3 ? degree : 0); ++z) {
      for (int y = 0; y + z <= degree; ++y) {
        for (int x = 0; x + y + z <= degree; ++x) all.push_back({degree - x - y - z, x, y, z});
      }
    }
    return all;
  }
  [[nodiscard]] int size(int degree) const { return static_cast<int>(powers(degree).size()); }

  /// From the values at an element's nodes to its coefficients.
  [[nodiscard]] Matrix from_nodes(int order, fe::Spacing spacing) const {
    if (order == 0) return Matrix::identity(1);
    const fe::Element element(fe::Family::lagrange,
                              dimension_ == 2 ? fe::Shape::triangle : fe::Shape::tetrahedron, order,
                              spacing);
    Matrix values{{}, size(order), size(order)};
    for (const fe::Point& x : element.interpolation_points()) {
      const std::array<double, 4> shares{1 - x[0] - x[1] - x[2], x[0], x[1], x[2]};
      for (const Powers& own : powers(order)) {
        double& value = values.entries.emplace_back(factorial(order));
        for (int i = 0; i < 4; ++i) value *= std::pow(shares[i], own[i]) / factorial(own[i]);
      }
    }
    Matrix inverse = least_squares(values, Matrix::identity(values.rows), "Bernstein's basis");
    for (double& entry : inverse.entries) {
      if (std::abs(entry - std::round(entry)) < 1e-12) entry = std::round(entry);
    }
    return inverse;
  }

  /// From degree + 1 to `degree`. Entry `factor(powers, i)` is in the column with one more power i.
  template <class Factor>
  [[nodiscard]] Matrix downwards(int degree, const Factor& factor) const {
    const std::vector<Powers> lower = powers(degree), upper = powers(degree + 1);
    Matrix matrix = zeros(lower.size(), upper.size());
    for (int row = 0; row < matrix.rows; ++row) {
      for (int i = 0; i <= dimension_; ++i) {
        Powers raised = lower[row];
        ++raised[i];
        at(matrix, row, static_cast<int>(std::ranges::find(upper, raised) - upper.begin())) =
            factor(lower[row], i);
      }
    }
    return matrix;
  }

  /// The derivative along an axis, but for a factor of `order`.
  [[nodiscard]] Matrix differences(int order, int axis) const {
    return downwards(order - 1, [&](const Powers&, int i) { return (i == 1 + axis) - (i == 0); });
  }

  /// From degree + 1 to `degree`, with each coefficient times its power over `divisor`.
  [[nodiscard]] Matrix lowering(int degree, double divisor) const {
    return downwards(degree, [&](const Powers& own, int i) { return (own[i] + 1) / divisor; });
  }

  /// The mass matrix over `mass_scale` has the product of binomial(a[i] + b[i], a[i]) at powers a
  /// and b. By Vandermonde's identity that is L' L, where L lowers to all degrees, one by one.
  [[nodiscard]] std::vector<Matrix> ladder(int degree) const {
    std::vector<Matrix> steps;
    for (int lower = degree - 1, held = size(degree); lower >= 0; held += size(lower--)) {
      const Matrix rung = lowering(lower, degree - lower);
      Matrix& step = steps.emplace_back(zeros(held + rung.rows, held));
      for (int i = 0; i < held; ++i) at(step, i, i) = 1;
      for (int i = 0; i < rung.rows; ++i) {
        for (int j = 0; j < rung.columns; ++j) {
          at(step, held + i, held - rung.columns + j) = rung(i, j);
        }
      }
    }
    for (int i = degree - 1; i >= 0; --i) steps.push_back(steps[i].transposed());
    return steps;
  }

  /// For a simplex of volume 1.
  [[nodiscard]] double mass_scale(int degree) const {
    return factorial(dimension_) * std::pow(factorial(degree), 2) /
           factorial(2 * degree + dimension_);
  }

 private:
  int dimension_;
};

/// The way from a field's nodes to the coefficients of each of its quantities.
struct Paths {
  Matrix first;
  std::vector<std::vector<Matrix>> then;  ///< As many for each quantity.
  std::vector<Matrix> at_points;          ///< What each path stands for.

  [[nodiscard]] Matrix product(std::size_t quantity) const {
    Matrix result = first;
    for (const Matrix& step : then[quantity]) result = step * result;
    return result;
  }
};

Paths paths_of(const Tabulated& field, int order, int degree, fe::Spacing spacing, double volume) {
  const Basis& basis = field.basis;
  const Simplex simplex(basis.dimension());
  // Where it can, the factor of the derivative goes where it costs nothing.
  const double common = field.has_value ? 1 : order;
  const double scale = field.is_output ? volume * simplex.mass_scale(degree) : 1;
  Paths paths{scaled(simplex.from_nodes(order, spacing), common * scale)};
  const std::vector<double> slopes = basis.matrix(Evaluation::gradient);
  const int points = basis.points_per_element(), nodes = basis.nodes_per_element();
  for (int axis = field.has_value ? -1 : 0; axis < (field.has_gradient ? basis.dimension() : 0);
       ++axis) {
    std::vector<Matrix>& path = paths.then.emplace_back();
    path.push_back(axis < 0 ? Matrix::identity(nodes)
                            : scaled(simplex.differences(order, axis), order / common));
    if (axis < 0 && field.has_gradient) path.push_back(path.back());
    for (int from = axis < 0 ? order : order - 1; from < degree; ++from) {
      path.push_back(simplex.lowering(from, from + 1).transposed());
    }
    if (field.is_output) std::ranges::move(simplex.ladder(degree), std::back_inserter(path));
    const auto first = slopes.begin() + std::max(axis, 0) * points * nodes;
    paths.at_points.push_back(
        {axis < 0 ? basis.matrix(Evaluation::value) : std::vector(first, first + points * nodes),
         points, nodes});
  }
  return paths;
}

bool give_same_sums(const Paths& input, const Paths& output, const std::vector<double>& weights) {
  for (std::size_t b = 0; b < output.then.size(); ++b) {
    const Matrix tested = output.product(b).transposed();
    Matrix weighted = output.at_points[b].transposed();
    for (std::size_t i = 0; i < weighted.entries.size(); ++i) {
      weighted.entries[i] *= weights[i % weights.size()];
    }
    for (std::size_t a = 0; a < input.then.size(); ++a) {
      if (!(tested * input.product(a)).is_near(weighted * input.at_points[a], 1e-12)) return false;
    }
  }
  return true;
}

/// Adds the rows of `matrix`, with its columns from `first` on.
void append(SparseStep& step, const Matrix& matrix, int first) {
  for (int i = 0; i < matrix.rows; ++i) {
    std::vector<Term>& row = step.emplace_back();
    for (int j = 0; j < matrix.columns; ++j) {
      if (matrix(i, j) != 0) row.push_back({first + j, matrix(i, j)});
    }
  }
}

std::vector<SparseStep> steps_of(const Paths& paths, bool transposed) {
  const auto quantities = static_cast<int>(paths.then.size());
  std::vector<SparseStep> steps(1);
  append(steps.back(), paths.first, 0);
  for (std::size_t k = 0; k < paths.then[0].size(); ++k) {
    int first = 0;
    steps.emplace_back();
    for (const std::vector<Matrix>& path : paths.then) {
      append(steps.back(), path[k], first);
      if (k > 0) first += path[k].columns;
    }
  }
  const int coefficients = paths.then[0].back().rows;
  steps.emplace_back();
  for (int row = 0; row < coefficients * quantities; ++row) {
    steps.back().push_back({{row % quantities * coefficients + row / quantities, 1}});
  }
  if (!transposed) return steps;
  std::vector<SparseStep> reversed;
  for (auto k = std::ssize(steps) - 1; k >= 0; --k) {
    SparseStep& turned = reversed.emplace_back(steps[std::max<std::ptrdiff_t>(k - 1, 0)].size());
    for (int row = 0; row < std::ssize(steps[k]); ++row) {
      for (const Term& term : steps[k][row]) turned[term.column].push_back({row, term.factor});
    }
  }
  return reversed;
}

/// -1 unless the basis has the shape of one of Lagrange's.
int order_of(const Tabulated& field, int dimension) {
  const Basis& basis = field.basis;
  if (basis.conformity() != Conformity::h1 || basis.dimension() != dimension) return -1;
  for (int order = field.has_gradient ? 1 : 0; order <= most_order[dimension]; ++order) {
    if (Simplex(dimension).size(order) == basis.nodes_per_element()) return order;
  }
  return -1;
}

}  // namespace

std::size_t operations_of(const std::vector<SparseStep>& steps) {
  std::size_t count = 0;
  for (const SparseStep& step : steps) {
    for (const std::vector<Term>& row : step) {
      count += row.size() - (std::ranges::count(row, 1.0, &Term::factor) > 0 ? 1 : 0);
    }
  }
  return count;
}

std::optional<BernsteinSteps> bernstein_steps(const std::vector<Tabulated>& fields,
                                              const std::vector<double>& weights) {
  if (fields.empty() || fields.front().is_output) return std::nullopt;
  const int dimension = fields.front().basis.dimension();
  int degree = 0;
  for (const Tabulated& field : fields) {
    const int order = order_of(field, dimension);
    if (order < 0) return std::nullopt;
    degree = std::max(degree, field.has_value ? order : order - 1);
  }
  const double volume = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const fe::Spacing spacing : {fe::Spacing::lobatto, fe::Spacing::equispaced}) {
    std::vector<Paths> paths;
    BernsteinSteps found{Simplex(dimension).size(degree)};
    bool agree = true;
    for (std::size_t i = 0; i < fields.size() && agree; ++i) {
      paths.push_back(paths_of(fields[i], order_of(fields[i], dimension), degree, spacing, volume));
      found.steps.push_back(steps_of(paths[i], fields[i].is_output));
      for (std::size_t input = 0; fields[i].is_output && !fields[input].is_output; ++input) {
        agree = agree && give_same_sums(paths[input], paths[i], weights);
      }
    }
    if (agree) return found;
  }
  return std::nullopt;
}

std::optional<LoweredGradient> lowered_gradient(const Basis& basis, bool transposed) {
  const Tabulated field{basis, false, true};
  const int order = order_of(field, basis.dimension());
  if (order < 0) return std::nullopt;
  for (const fe::Spacing spacing : {fe::Spacing::lobatto, fe::Spacing::equispaced}) {
    const Paths paths = paths_of(field, order, order - 1, spacing, 1);
    // The derivative along one axis reaches the whole lower space.
    const Matrix at_points =
        least_squares(paths.product(0).transposed(), paths.at_points[0].transposed(), "a gradient")
            .transposed();
    bool agree = true;
    for (std::size_t axis = 0; axis < paths.then.size(); ++axis) {
      agree = agree && (at_points * paths.product(axis)).is_near(paths.at_points[axis], 1e-13);
    }
    if (agree) return LoweredGradient{steps_of(paths, transposed), at_points};
  }
  return std::nullopt;
}

}  // namespace kiln::engine
