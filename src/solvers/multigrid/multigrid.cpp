#include "kiln/multigrid.hpp"

#include <algorithm>
#include <future>

#include "la/unknowns.hpp"
#include "solvers/multigrid/smoother.hpp"
#include "solvers/multigrid/stack.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace solvers {
namespace {

void check_options(int order, const MultigridOptions& options) {
  require(order >= 1 && order < Quadrature::max_points, "multigrid takes order 1 to {}, not {}",
          Quadrature::max_points - 1, order);
  require(options.smoothing_degree >= 0 && options.smoothing_degree <= 32,
          "the smoothing degree is 1 to 32, or 0 to leave it open, not {}",
          options.smoothing_degree);
  require(options.coarse_iterations >= 0 && options.coarse_iterations <= 1000,
          "the coarse iterations are 1 to 1000, or 0 to leave them open, not {}",
          options.coarse_iterations);
  for (const int next : options.orders) {
    require(next > 1 && next < order,
            "multigrid's orders must fall and stay above 1, but {} follows {}", next, order);
    order = next;
  }
}

/// The orders above 1, from low to high.
std::vector<int> smoothed_orders(int order, const MultigridOptions& options) {
  std::vector<int> orders = options.orders;
  if (orders.empty()) {
    for (int p = order; p > 2;) orders.push_back(p = (p + 1) / 2);
  }
  std::ranges::reverse(orders);
  if (order > 1) orders.push_back(order);
  return orders;
}

MultigridLevel make_level(const Multigrid::Levels& levels, int order, const Quadrature& rule,
                          Precision precision) {
  MultigridLevel level = levels(order, rule, precision);
  require(level.space.basis().order() == order,
          "multigrid asked for a level of order {}, but got a space of order {}", order,
          level.space.basis().order());
  require(level.a.options().precision == precision,
          "the operator of multigrid's level of order {} does not have the precision asked for",
          order);
  require(level.a.input_size() == level.space.size(),
          "at order {}, multigrid's operator acts on {} entries, but its space has {}", order,
          level.a.input_size(), level.space.size());
  return level;
}

/// The fewest points that integrate an order exactly on a parallelepiped.
Quadrature cheap_rule(int order) { return Quadrature::gauss(order + 1); }

/// Whether two discretisations of one problem have much the same diagonal. Collective.
bool see_alike(const Assembled& a, const Assembled& b) {
  constexpr double factor = 1.5;
  const bool are_alike = std::ranges::equal(a.magnitudes, b.magnitudes, [](double x, double y) {
    return x <= factor * y && y <= factor * x;
  });
  return a.joined.comm().total(are_alike ? 0 : 1) == 0;
}

/// `assemble`, beside the builds of the kernels that every cycle needs, which the device then has
/// at hand. Ranks share out their compiling instead.
Assembled assemble_while_building(const MultigridLevel& level, Precision smoothing) {
  if (level.a.gather_scatter().comm().size() > 1) return assemble(level);
  const Device& device = level.a.device();
  auto krylov =
      std::async([&] { (void)la::Unknowns::kernels(device, Precision::fp64)["combine"]; });
  auto smoother = std::async([&] { (void)SmootherKernels(device, smoothing); });
  Assembled matrix = assemble(level);
  krylov.get();
  smoother.get();
  return matrix;
}

/// The level of order 1, which keeps no operator.
struct Bottom {
  Space space;
  GatherScatter joined;
  CoarseSolve solve;
  std::optional<Quadrature> rule;  ///< For all levels, if the cheap ones will not do.
};

Bottom make_bottom(int order, const Multigrid::Levels& levels, const MultigridOptions& options) {
  const auto lowest = [&](const Quadrature& rule) {
    return make_level(levels, 1, rule, Precision::fp64);
  };
  const MultigridLevel level = lowest(options.rule.value_or(cheap_rule(1)));
  Assembled matrix = assemble_while_building(
      level, order == 1 ? Precision::fp64 : options.precision.value_or(Precision::fp32));
  Bottom bottom{level.space, matrix.joined};
  if (options.rule && order > 1 && !see_alike(matrix, assemble(lowest(cheap_rule(1))))) {
    bottom.rule = options.rule;
  }
  if (options.coarse_solver == CoarseSolver::hypre) {
    bottom.solve = hypre_coarse_solve(matrix, level.space.basis().dimension());
    return bottom;
  }
  // At order 1 the caller's own iteration does what an inner one would.
  const int usual = order == 1 ? 1 : 2;
  const int iterations = options.coarse_iterations > 0 ? options.coarse_iterations : usual;
  bottom.solve = embedded_coarse_solve(matrix, iterations);
  if (bottom.solve.pivots.has_dropped && level.space.restriction().components() == 1) {
    sharpen(matrix, level);
    bottom.solve = {};
    bottom.solve = embedded_coarse_solve(matrix, iterations);
  }
  return bottom;
}

LinearOperator make_cycle(int order, const Multigrid::Levels& levels,
                          const MultigridOptions& options,
                          std::vector<Multigrid::Summary>& summary) {
  check_options(order, options);
  const Bottom bottom = make_bottom(order, levels, options);
  const auto cycle_in = [&](Precision precision) {
    std::vector<MultigridLevel> smoothed;
    for (const int p : smoothed_orders(order, options)) {
      smoothed.push_back(make_level(levels, p, bottom.rule.value_or(cheap_rule(p)), precision));
    }
    return stack_levels(bottom.solve, bottom.space, bottom.joined, smoothed,
                        options.smoothing_degree);
  };
  // Rounding the values of a part that nearly floats would drown their differences.
  const bool floats = bottom.solve.pivots.least < 1e-7;
  std::optional<Cycle> cycle =
      cycle_in(options.precision.value_or(floats ? Precision::fp64 : Precision::fp32));
  if (!cycle && !options.precision) cycle = cycle_in(Precision::fp64);
  if (!cycle) {
    fail(ErrorKind::invalid_argument,
         "multigrid's levels do not fit FP32: a diagonal entry is not between 1e-20 and 1e20");
  }
  summary = cycle->levels;
  return cycle->map;
}

}  // namespace
}  // namespace solvers

Multigrid::Multigrid(int order, const Levels& levels, const MultigridOptions& options)
    : cycle_(solvers::make_cycle(order, levels, options, levels_)) {}

}  // namespace kiln
