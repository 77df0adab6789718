#include "solvers/multigrid/hierarchy.hpp"

#include <algorithm>

#include "kiln/la/algebra.hpp"
#include "la/assemble.hpp"
#include "la/device_sparse.hpp"
#include "solvers/multigrid/near_null_space.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {
namespace {

la::Components components_at(const Rung& rung) {
  return la::components_of(LinearOperator(rung.a).with_gather_scatter(rung.joined));
}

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

CoarseSolve Hierarchy::solve_lowest(const Rung& lowest, BlockSparse matrix,
                                    bool is_distorted) const {
  NearNullSpace modes = find_near_null_space(matrix, lowest, ladder_.mesh);
  if (lowest.axes) turn(*lowest.axes, matrix, modes);

  // Below two rungs of well-shaped cells, aggregation is cheap and is what holds the cycle back.
  MultigridOptions options = options_;
  if (options.coarse_iterations == 0 && ladder_.count > 2 && !is_distorted) {
    options.coarse_iterations = 2;
  }
  const auto solve = [&](const GatherScatter& joined, std::span<const std::int32_t> fixed) {
    return coarse_solve(
        constrained(lowest.a.device(), joined, std::move(matrix), fixed, std::move(modes)), options,
        lowest.cells.front().element.cell().dimension, lowest.matrix());
  };
  const la::Components components = components_at(lowest);
  CoarseSolve bottom = components.are_interleaved ? solve(lowest.solver_joined(), lowest.fixed)
                                                  : interleaved(lowest, components.count, solve);
  bottom.levels.front().order = lowest.order;
  return bottom;
}

Cycle Hierarchy::operator()() {
  if (!std::exchange(is_first_, false) && ladder_.update) ladder_.update();
  BlockSparse matrix;
  Stack::Base base;
  base.lowest = Tasks().start([this] { return ladder_.rung(ladder_.count - 1, Precision::fp64); });
  base.plan = Tasks().start([&]() -> std::optional<Plan> {
    const Rung& lowest = base.lowest.get();
    const la::ElementValues values(lowest.a);
    matrix = la::assemble(values, components_at(lowest));
    if (ladder_.count == 1) return std::nullopt;
    return Plan(lowest, values, matrix, ladder_);
  });
  std::optional<Stack> stack;
  if (ladder_.count > 1) stack.emplace(ladder_, base, likely_, *transfers_);
  const std::optional<Plan>& plan = base.plan.get();
  const CoarseSolve bottom =
      solve_lowest(base.lowest.get(), std::move(matrix), plan && plan->is_distorted);
  if (!stack) return {bottom.map, bottom.levels, bottom.waits};

  const auto in = [&](Precision precision) {
    if (std::exchange(likely_, precision) != precision) {
      stack.emplace(ladder_, base, precision, *transfers_);
    }
    return stack->on(bottom, options_.smoothing_degree);
  };
  // Rounding the values of a part that nearly floats would drown their differences.
  const bool floats = bottom.pivots.least < 1e-7;
  std::optional<Cycle> cycle =
      in(options_.precision.value_or(floats ? Precision::fp64 : Precision::fp32));
  if (!cycle && !options_.precision) cycle = in(Precision::fp64);
  if (!cycle) {
    fail(ErrorKind::invalid_argument,
         "multigrid's levels do not fit FP32: a diagonal entry is not between 1e-20 and 1e20");
  }
  return *cycle;
}

}  // namespace kiln::solvers
