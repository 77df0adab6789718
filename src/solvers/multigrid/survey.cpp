#include "solvers/multigrid/survey.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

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

/// For each active number at a point, its place in [value, then each derivative][component].
std::vector<int> quantities_of(const std::vector<Field>& fields, int components) {
  std::vector<int> quantities;
  for (const Field& field : fields) {
    for (int k = 0; k < field.size() && field.is_active(); ++k) {
      quantities.push_back(field.evaluation == Evaluation::value ? k : components + k);
    }
  }
  return quantities;
}

void find_factors(const Operator& a, Survey::Part& part) {
  const Field& trial = trial_field(a);
  const int components = trial.restriction->components();
  const int points = trial.basis->points_per_element();
  const std::int64_t elements = trial.restriction->element_count();
  const Buffer<double> on_device = a.device().allocate<double>(a.point_matrices_size());
  a.point_matrices(on_device);
  const std::vector<double> matrices = on_device.download();
  const std::vector<int> columns = quantities_of(a.inputs(), components);
  const std::vector<int> rows = quantities_of(a.outputs(), components);
  const double volume = fe::reference_cell(part.shape).volume;
  part.units.resize(elements);
  part.factors.resize(elements * components);
  in_parallel(elements, 1024, [&](std::int64_t first, std::int64_t end) {
    const std::int64_t each = std::ssize(columns) * std::ssize(rows) * points;
    for (std::int64_t e = first; e < end; ++e) {
      const double* entry = matrices.data() + e * each;
      part.units[e] = std::max(*std::max_element(entry, entry + each), 1e-300);
      for (const int column : columns) {
        for (const int row : rows) {
          const auto mean = static_cast<float>(std::accumulate(entry, entry + points, 0.0) /
                                               (volume * part.units[e]));
          entry += points;
          if (row % components != column % components) continue;
          CellFactors& factors = part.factors[e * components + row % components];
          const int i = row / components - 1, j = column / components - 1;
          if (i < 0 && j < 0) factors.value += mean;
          if (i >= 0 && j >= 0) factors.gradients[i][j] += mean;
        }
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

Survey survey(const Rung& lowest) {
  Survey result;
  std::array<double, 4> sums{};
  for (const Operator& a : lowest.a.parts()) {
    Survey::Part& part = result.parts.emplace_back(Survey::Part{lined_shape(a, lowest)});
    if (part.shape == Shape::point) continue;
    find_factors(a, part);
    for (const CellFactors& factors : part.factors) {
      std::array<double, 3> along = stiffnesses(part.shape, factors);
      const auto stretch = [&, least = least_stiffness(part.shape, factors)] {
        const double ratio = std::ranges::max(along) / least;
        return std::sqrt(ratio > 1 ? std::min(ratio, 1e8) : 1);
      };
      sums[0] += 1;
      sums[1] += stretch();
      if (const int axis = line_axis(part.shape, factors); axis >= 0) along[axis] = 0;
      sums[2] += stretch();
      sums[3] += needle_axis(part.shape, factors) >= 0 ? 1 : 0;
    }
  }
  lowest.joined.comm().reduce(sums);
  if (sums[0] > 0) {
    result.stretch = sums[1] / sums[0];
    result.stretch_across_lines = sums[2] / sums[0];
    result.share_of_needles = sums[3] / sums[0];
  }
  return result;
}

}  // namespace kiln::solvers
