#include "solvers/multigrid/hierarchy.hpp"

#include <algorithm>
#include <cmath>

#include "kiln/la/algebra.hpp"
#include "la/assemble.hpp"
#include "la/device_sparse.hpp"
#include "solvers/multigrid/line_solver.hpp"
#include "solvers/multigrid/modal.hpp"
#include "solvers/multigrid/near_null_space.hpp"
#include "solvers/multigrid/needles.hpp"
#include "solvers/multigrid/smoother.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {
namespace {

/// The matrix and the modes in the nodes' own axes.
void turn(const fe::Constraints& constraints, BlockSparse& matrix, NearNullSpace& modes) {
  const BlockSparse axes = blocked(constraints.axes(), matrix.height);
  matrix = product(transposed(axes), product(matrix, axes));
  std::vector<double> mode(modes.values.size() / modes.count);
  for (int k = 0; k < modes.count; ++k) {
    for (std::size_t i = 0; i < mode.size(); ++i) mode[i] = modes.values[i * modes.count + k];
    const Buffer<double> turned = constraints.space().device().upload(mode);
    constraints.to_axes(turned);
    constraints.gather_scatter().copy_from_owners(turned);
    turned.read(mode);
    for (std::size_t i = 0; i < mode.size(); ++i) modes.values[i * modes.count + k] = mode[i];
  }
}

/// The coarse solve of a rung whose components lie one after another: `matrix` has them side by
/// side.
template <class Solve>
CoarseSolve interleaved(const Rung& rung, int components, const Solve& solve) {
  const Device& device = rung.a.device();
  const auto size = static_cast<std::int32_t>(rung.a.input_size());
  const auto place = [&, nodes = size / components](std::int32_t entry) {
    return entry % nodes * components + entry / nodes;
  };
  const Sparse back = by_rows(
      size, size, [&](std::int32_t entry, RowWriter& writer) { writer.add(place(entry), 1); });
  std::vector<std::int32_t> fixed = rung.fixed;
  std::ranges::transform(fixed, fixed.begin(), place);
  GatherScatter joined;
  if (rung.joined) {
    const std::vector<std::int64_t> numbers = rung.joined.number_unknowns(size);
    std::vector<std::int64_t> labels(size);
    for (std::int32_t entry = 0; entry < size; ++entry) labels[place(entry)] = numbers[entry];
    joined = GatherScatter(device, rung.joined.comm(), labels);
  }
  CoarseSolve result = solve(joined, fixed);
  result.map =
      (la::on_device(device, back) * (result.map * la::on_device(device, transposed(back))))
          .with_gather_scatter(rung.joined);
  return result;
}

}  // namespace

std::vector<int> falling_orders(int order, bool is_tensor, const MultigridOptions& options) {
  require(order >= 1 && order < Quadrature::max_points, "multigrid takes order 1 to {}, not {}",
          Quadrature::max_points - 1, order);
  require(options.smoothing_degree >= 0 && options.smoothing_degree <= 32,
          "the smoothing degree is 1 to 32, or 0 to leave it open, not {}",
          options.smoothing_degree);
  std::vector<int> orders{order};
  for (const int next : options.orders) {
    require(next > 1 && next < orders.back(),
            "multigrid's orders must fall and stay above 1, but {} follows {}", next,
            orders.back());
    orders.push_back(next);
  }
  while (options.orders.empty() && orders.back() > (is_tensor ? 2 : 3)) {
    orders.push_back((orders.back() + 1) / 2);
  }
  if (order > 1) orders.push_back(1);
  return orders;
}

CoarseSolve coarse_solve(Assembled matrix, const MultigridOptions& options, int dimension,
                         const std::optional<LinearOperator>& exact) {
  require(options.coarse_iterations >= 0 && options.coarse_iterations <= 1000,
          "the coarse iterations are 1 to 1000, or 0 to leave them open, not {}",
          options.coarse_iterations);
  if (options.coarse_solver == CoarseSolver::hypre) return hypre_coarse_solve(matrix, dimension);
  const int cycles = std::max(options.coarse_iterations, 1);
  {
    CoarseSolve solve = embedded_coarse_solve(matrix, cycles);
    if (!solve.pivots.has_dropped || !exact || !matrix.is_scalar()) return solve;
  }
  sharpen(matrix, *exact);
  return embedded_coarse_solve(matrix, cycles);
}

Cycle Hierarchy::operator()() {
  if (!std::exchange(is_first_, false) && ladder_.update) ladder_.update();
  const Rung lowest = ladder_.rung(ladder_.count - 1, Precision::fp64);
  const la::Components components =
      la::components_of(LinearOperator(lowest.a).with_gather_scatter(lowest.joined));
  BlockSparse matrix = la::assemble(lowest.a, components);
  const std::optional<Plan> plan =
      ladder_.count > 1 ? std::optional(Plan(lowest, matrix, ladder_.mesh)) : std::nullopt;
  NearNullSpace modes = find_near_null_space(matrix, lowest, ladder_.mesh);
  if (lowest.axes) turn(*lowest.axes, matrix, modes);

  // Below two rungs of well-shaped cells, aggregation is cheap and is what holds the cycle back.
  MultigridOptions options = options_;
  if (options.coarse_iterations == 0 && ladder_.count > 2 && !plan.value().is_distorted) {
    options.coarse_iterations = 2;
  }
  const auto solve = [&](const GatherScatter& joined, std::span<const std::int32_t> fixed) {
    return coarse_solve(
        constrained(lowest.a.device(), joined, std::move(matrix), fixed, std::move(modes)), options,
        lowest.cells.front().element.cell().dimension, lowest.matrix());
  };
  CoarseSolve bottom = components.are_interleaved ? solve(lowest.solver_joined(), lowest.fixed)
                                                  : interleaved(lowest, components.count, solve);
  bottom.levels.front().order = lowest.order;
  if (!plan) return {bottom.map, bottom.levels, bottom.waits};

  // Rounding the values of a part that nearly floats would drown their differences.
  const bool floats = bottom.pivots.least < 1e-7;
  std::optional<Cycle> cycle =
      stack(bottom, lowest, *plan,
            options_.precision.value_or(floats ? Precision::fp64 : Precision::fp32));
  if (!cycle && !options_.precision) cycle = stack(bottom, lowest, *plan, Precision::fp64);
  if (!cycle) {
    fail(ErrorKind::invalid_argument,
         "multigrid's levels do not fit FP32: a diagonal entry is not between 1e-20 and 1e20");
  }
  return *cycle;
}

std::optional<Cycle> Hierarchy::stack(const CoarseSolve& bottom, const Rung& lowest,
                                      const Plan& plan, Precision precision) {
  Cycle cycle{bottom.map, bottom.levels, bottom.waits};
  std::vector<Rung> rungs;
  std::vector<Functions> functions(ladder_.count);
  double decay = 0;
  for (int i = 0; i + 1 < ladder_.count; ++i) {
    Rung& rung = rungs.emplace_back(ladder_.rung(i, precision));
    const bool can_be_modal = rung.tensor && rung.order > 1 && rung.is_continuous && !rung.axes &&
                              has_modal_form(rung.a, rung.tensor->basis().nodes());
    if (plan.is_distorted && rung.joined.comm().total(can_be_modal ? 0 : 1) == 0) {
      functions[i] = modal_functions(rung.tensor->basis().nodes(), plan.decay);
      rung.a = in_basis(rung.a, *functions[i]);
      decay = plan.decay;
    }
    rung.a.prepare({.diagonal = true});
  }
  rungs.push_back(lowest);
  // The transfer at -1 leaves the modal basis of the top.
  const auto transfer = [&](int i) -> const LinearOperator& {
    const std::tuple key{i, precision, decay};
    if (!transfers_.contains(key)) {
      transfers_.emplace(key, interpolation(rungs[i + 1], functions[i + 1], rungs[std::max(i, 0)],
                                            i < 0 ? Functions() : functions[i], precision));
    }
    return transfers_.at(key);
  };
  for (int i = functions[0] ? -1 : 0; i + 1 < ladder_.count; ++i) transfer(i);

  cycle.map = in_precision(cycle.map, precision);
  double roughness = 0;
  for (int i = ladder_.count - 2; i >= 0; --i) {
    const Rung& rung = rungs[i];
    const LinearOperator a = rung.matrix();
    const bool is_surveyed = rung.order > 1 && rung.is_continuous && !rung.axes &&
                             rung.a.parts().size() == plan.cells.parts.size();
    const bool has_lines = is_surveyed && plan.has_lines;
    const bool has_needles = is_surveyed && plan.has_needles && functions[i];
    Relaxation relaxation{.touches_fixed = rung.axes.has_value()};
    if (has_lines || has_needles) {
      const Surroundings around(rung, plan.cells);
      if (has_lines) relaxation.more = line_solver(rung, functions[i], plan.cells, around);
      if (has_needles) {
        const LinearOperator needles = needle_smoother(rung, functions[i], plan.cells, around);
        relaxation.more = has_lines ? *relaxation.more + needles : needles;
      }
    }
    const Smoother smoother(a, rung.fixed, relaxation);
    const double eigenvalue = smoother.largest_eigenvalue();
    if (precision == Precision::fp32 && !(smoother.is_in_range() && std::isfinite(eigenvalue))) {
      return std::nullopt;
    }
    if (roughness == 0) roughness = eigenvalue;
    const int degree = options_.smoothing_degree > 0 ? options_.smoothing_degree
                                                     : plan.degree(rung, i == 0, roughness);
    cycle.map = smoother.cycle(degree, transfer(i), cycle.map);
    cycle.levels.insert(cycle.levels.begin(),
                        {rung.order, a.gather_scatter().count_unknowns(a.size()), precision, degree,
                         eigenvalue, functions[i].has_value(), has_lines, has_needles});
  }
  if (functions[0]) cycle.map = transfer(-1) * (cycle.map * transfer(-1).transposed());
  return cycle;
}

}  // namespace kiln::solvers
