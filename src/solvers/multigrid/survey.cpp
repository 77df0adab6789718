#include "solvers/multigrid/survey.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/assembly/assembly.hpp"
#include "engine/reals.hpp"
#include "la/entries.hpp"
#include "solvers/multigrid/interpolation.hpp"
#include "support/parallel.hpp"

namespace kiln::solvers {
namespace {

/// The shape of a part on the cells of one block, if its nodes lie in lines.
Shape lined_shape(const Operator& part, const Rung& rung) {
  const Field& trial = trial_field(part);
  bool has_gradient = false;
  for (const std::vector<Field>* side : {&part.inputs(), &part.outputs()}) {
    for (const Field& field : *side) {
      if (field.is_active() && field.restriction != trial.restriction) return Shape::point;
      has_gradient |= field.is_active() && field.evaluation == Evaluation::gradient;
    }
  }
  if (!has_gradient || !trial.basis || part.points()) return Shape::point;
  const Basis& basis = *trial.basis;
  const std::vector<double> weights = basis.weights();
  const double volume = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const Cells& cells : rung.cells) {
    const fe::ReferenceCell& cell = cells.element.cell();
    const bool is_lined =
        cell.is_tensor() ? basis.is_tensor() && cell.dimension > 1 : cell.type == Shape::prism;
    const bool is_whole = cell.dimension == basis.dimension() &&
                          cells.element.dof_count() == basis.nodes_per_element() &&
                          std::abs(volume - cell.volume) < 1e-9;
    if (is_lined && is_whole) return cell.type;
  }
  return Shape::point;
}

/// The reference coordinates as functions of a cell of order 1, less their means.
struct Slopes {
  Slopes(Shape shape, const Basis& basis)
      : at_nodes(fe::Element(fe::Family::lagrange, shape, 1).interpolation_points()) {
    fe::Point centre{};
    for (const fe::Point& node : at_nodes) {
      for (int i = 0; i < 3; ++i) centre[i] += node[i] / static_cast<double>(at_nodes.size());
    }
    for (fe::Point& node : at_nodes) {
      for (int i = 0; i < 3; ++i) node[i] -= centre[i];
    }
    const std::vector<double> table = basis.matrix(Evaluation::value), weights = basis.weights();
    for (std::size_t q = 0; q < weights.size(); ++q) {
      fe::Point x{};
      for (std::size_t node = 0; node < at_nodes.size(); ++node) {
        for (int i = 0; i < 3; ++i) x[i] += table[q * at_nodes.size() + node] * at_nodes[node][i];
      }
      for (int k = 0; k < 9; ++k) masses[k / 3][k % 3] += weights[q] * x[k / 3] * x[k % 3];
    }
  }

  std::vector<fe::Point> at_nodes;
  fe::Frame masses{};  ///< The integrals of their products.
};

/// The factors are what an element's matrix makes of the constant and of the slopes.
void find_factors(const Operator& a, const double* values, Survey::Part& part) {
  const Field& trial = trial_field(a);
  const engine::ElementMatrices& matrices = a.state().assembly().matrices();
  const Slopes slopes(part.shape, trial.basis.value());
  const int components = trial.restriction.value().components();
  const int nodes = static_cast<int>(slopes.at_nodes.size());
  const double volume = fe::reference_cell(part.shape).volume;
  const auto measure = [&](std::int32_t e, int c, double unit) {
    double mass = 0;
    fe::Frame energies{};
    for (int row = 0; row < nodes; ++row) {
      const double* const entries = values + matrices.place(0, e, row, c);
      fe::Point image{};
      for (int column = 0; column < nodes; ++column) {
        const double entry = entries[(column * components + c) * matrices.column_size()] / unit;
        mass += entry / volume;
        for (int j = 0; j < 3; ++j) image[j] += entry * slopes.at_nodes[column][j];
      }
      for (int k = 0; k < 9; ++k)
        energies[k / 3][k % 3] += slopes.at_nodes[row][k / 3] * image[k % 3];
    }
    // The sum of a matrix with no mass is rounding error.
    CellFactors factors{.value = std::abs(mass) < 1e-14 ? 0 : static_cast<float>(mass)};
    for (int k = 0; k < 9; ++k) {
      const int i = k / 3, j = k % 3;
      const auto mean = static_cast<float>((energies[i][j] - mass * slopes.masses[i][j]) / volume);
      factors.gradients[i][j] = i == j ? std::max(mean, 0.0F) : mean;
    }
    return factors;
  };
  part.units.assign(trial.restriction->element_count(), 1e-300);
  part.factors.resize(part.units.size() * components);
  in_parallel(std::ssize(part.units), 1024, [&](std::int64_t first, std::int64_t end) {
    for (auto e = static_cast<std::int32_t>(first); e < end; ++e) {
      double& unit = part.units[e];
      for (int k = 0; k < nodes * components; ++k) {
        const std::size_t row = matrices.place(0, e, k / components, k % components);
        unit = std::max(unit, std::abs(values[row + k * matrices.column_size()]));
      }
      for (int c = 0; c < components; ++c) {
        part.factors[std::size_t{1} * e * components + c] = measure(e, c, unit);
      }
    }
  });
}

/// The stiffness along each axis, for a wave across the cell. A triangle is half as wide.
std::array<double, 3> stiffnesses(Shape shape, const CellFactors& factors) {
  const double across = shape == Shape::prism ? 4 : 1;
  const auto& g = factors.gradients;
  return {across * g[0][0], across * g[1][1], g[2][2]};
}

/// About the least stiffness in any direction: one over the greatest diagonal entry of the inverse.
double least_stiffness(Shape shape, const CellFactors& factors) {
  const auto g = [&](int i, int j) -> double {
    if (shape == Shape::quadrilateral && i == 2 && j == 2) return 1;
    return (factors.gradients[i][j] + factors.gradients[j][i]) / 2;
  };
  const auto minor = [&](int i, int j) {
    return g((i + 1) % 3, (j + 1) % 3) * g((i + 2) % 3, (j + 2) % 3) -
           g((i + 1) % 3, (j + 2) % 3) * g((i + 2) % 3, (j + 1) % 3);
  };
  const double determinant = g(0, 0) * minor(0, 0) + g(0, 1) * minor(0, 1) + g(0, 2) * minor(0, 2);
  const double across = shape == Shape::prism ? 4 : 1;
  const double most = std::max({minor(0, 0) / across, minor(1, 1) / across,
                                shape == Shape::quadrilateral ? 0 : minor(2, 2)});
  return (determinant > 0 ? determinant / most : 0) + factors.value / 10;
}

double stretch_of(const std::array<double, 3>& along, double least) {
  const double ratio = std::ranges::max(along) / least;
  return std::sqrt(ratio > 1 ? std::min(ratio, 1e8) : 1);
}

/// Of a cell with the sum of its components' factors. Each alone is stiffer along its own axis in
/// an elastic cube.
double joint_stretch(Shape shape, std::span<const CellFactors> components) {
  CellFactors sum;
  for (const CellFactors& own : components) {
    sum.value += own.value;
    for (int k = 0; k < 9; ++k) sum.gradients[k / 3][k % 3] += own.gradients[k / 3][k % 3];
  }
  return stretch_of(stiffnesses(shape, sum), least_stiffness(shape, sum));
}

/// Whether more than a few rows have them, as skewed and long cells give.
bool has_large_positive_couplings(const BlockSparse& a, const Comm& comm) {
  std::vector<unsigned char> is_bad(a.nodes.row_count());
  in_parallel(std::ssize(is_bad), 4096, [&](std::int64_t first, std::int64_t end) {
    for (auto row = static_cast<std::int32_t>(first); row < end; ++row) {
      double diagonal = 0, pulls = 0;
      a.for_row(row, [&](std::int32_t column, const double* block) {
        double trace = 0;
        for (int i = 0; i < a.height; ++i) trace += block[i * a.width + i];
        if (column == row) diagonal = trace;
        if (column != row) pulls += std::max(-trace, 0.0);
      });
      is_bad[row] = pulls > 1.3 * diagonal;
    }
  });
  return 100 * comm.total(std::ranges::count(is_bad, 1)) > comm.total(std::ssize(is_bad));
}

}  // namespace

const Field& trial_field(const Operator& part) {
  const auto field = std::ranges::find_if(part.inputs(), &Field::is_active);
  return field != part.inputs().end() ? *field : part.inputs().front();
}

bool is_lumped(const Rung& rung) {
  const bool is_here = std::ranges::any_of(rung.a.parts(), [](const Operator& part) {
    const std::optional<Basis>& basis = trial_field(part).basis;
    return basis && basis->is_tensor() && basis->rule().points.front() == -1;
  });
  return rung.joined.comm().total(is_here ? 1 : 0) > 0;
}

// Lumping leaves even the flattest cells without positive couplings.
bool needs_survey(const Rung& lowest, const BlockSparse& a) {
  return is_lumped(lowest) || has_large_positive_couplings(a, lowest.joined.comm());
}

int line_axis(Shape shape, const CellFactors& factors) {
  const std::array<double, 3> along = stiffnesses(shape, factors);
  const auto axis = static_cast<int>(std::ranges::max_element(along) - along.begin());
  const bool has_lines = shape != Shape::prism || axis == 2;
  return has_lines && along[axis] > 3 * least_stiffness(shape, factors) ? axis : -1;
}

int needle_axis(Shape shape, const CellFactors& factors) {
  if (shape != Shape::hexahedron) return -1;
  const std::array<double, 3> along = stiffnesses(shape, factors);
  const auto axis = static_cast<int>(std::ranges::min_element(along) - along.begin());
  const double across = std::min(along[(axis + 1) % 3], along[(axis + 2) % 3]);
  return across > 6 * (along[axis] + factors.value) ? axis : -1;
}

Surroundings::Surroundings(const Rung& rung, const Survey& survey)
    : roles(la::roles_of(rung.matrix(), rung.fixed)), cells(cells_at_entries(rung)) {
  const Memory vector = rung.matrix().allocate_vector();
  rung.a.diagonal(vector);
  diagonal = engine::download_reals(vector);
  vector.zero();
  bool has_others = false;
  const std::vector<Operator> parts = rung.a.parts();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (survey.parts[i].shape != Shape::point) continue;
    parts[i].add_diagonal(vector);
    has_others = true;
  }
  if (has_others) others = engine::download_reals(vector);
}

Survey survey(const Rung& lowest, const la::ElementValues& values) {
  Survey result;
  std::array<double, 5> sums{};
  for (const Operator& a : lowest.a.parts()) {
    Survey::Part& part = result.parts.emplace_back(Survey::Part{lined_shape(a, lowest)});
    if (part.shape == Shape::point) continue;
    find_factors(a, values.of_part(result.parts.size() - 1), part);
    for (const CellFactors& factors : part.factors) {
      std::array<double, 3> along = stiffnesses(part.shape, factors);
      const double least = least_stiffness(part.shape, factors);
      sums[0] += 1;
      sums[1] += stretch_of(along, least);
      if (const int axis = line_axis(part.shape, factors); axis >= 0) along[axis] = 0;
      sums[2] += stretch_of(along, least);
      sums[3] += needle_axis(part.shape, factors) >= 0 ? 1 : 0;
    }
    const std::size_t components = trial_field(a).restriction.value().components();
    for (std::size_t first = 0; first < part.factors.size(); first += components) {
      sums[4] += static_cast<double>(components) *
                 joint_stretch(part.shape, std::span(part.factors).subspan(first, components));
    }
  }
  lowest.joined.comm().reduce(sums);
  if (sums[4] > 1.5 * sums[0]) {
    result.stretch = sums[1] / sums[0];
    result.stretch_across_lines = sums[2] / sums[0];
    result.share_of_needles = sums[3] / sums[0];
  }
  return result;
}

}  // namespace kiln::solvers
