#include "solvers/multigrid/stack.hpp"

#include <cmath>
#include <future>

#include "engine/operator_state.hpp"
#include "kiln/transfer.hpp"
#include "la/unknowns.hpp"
#include "runtime/turns.hpp"
#include "solvers/multigrid/smoother.hpp"

namespace kiln::solvers {
namespace {

using Apply = LinearOperator::Apply;

/// `distortion` is the largest eigenvalue of the first level above order 1. At order 2 that is
/// about 1.3 on cubes. Skewed or long elements raise it, and leave the smoother modes of low
/// energy, which a high degree reaches for less work than more cycles do.
int smoothing_degree(int order, double distortion) {
  if (distortion > 1.7) return 5;
  return order > 4 ? 3 : 2;
}

/// Builds the kernels of the levels and the transfers, side by side if the process is alone: with
/// an empty cache they are most of the set-up. Ranks share out their compiling instead.
void build_kernels(std::span<const MultigridLevel> levels, std::span<const Transfer> transfers) {
  std::vector<std::future<void>> builds;
  const auto start = [&](const Operator& a, bool has_diagonal) {
    const bool is_alone = a.gather_scatter().comm().size() == 1;
    const auto policy =
        is_alone ? std::launch::async | std::launch::deferred : std::launch::deferred;
    builds.push_back(std::async(policy, [a, has_diagonal] {
      for (const Operator& part : a.parts()) {
        part.state().program(engine::Purpose::apply);
        if (has_diagonal) part.state().program(engine::Purpose::diagonal);
      }
    }));
  };
  for (const MultigridLevel& level : levels) start(level.a, true);
  for (const Transfer& transfer : transfers) {
    start(transfer.to_fine, false);
    start(transfer.to_coarse, false);
  }
  for (std::future<void>& build : builds) build.get();
}

/// An FP64 solve on vectors of floats.
Apply widened(const Apply& solve, const SmootherKernels& kernels, const Space& space) {
  const Device& device = space.device();
  const auto size = static_cast<std::int64_t>(space.size());
  return [solve, kernels, size, groups = la::group_count(device, size),
          wide_b = device.allocate<double>(size),
          wide_x = device.allocate<double>(size)](const Memory& b, const Memory& x) {
    kernels.widen(size, groups, nullptr, b, wide_b);
    solve(wide_b, wide_x);
    kernels.narrow(size, groups, nullptr, wide_x, x);
  };
}

Apply two_levels(const Smoother& smoother, int degree, const Transfer& transfer,
                 const LinearOperator& below) {
  const Apply correct = [transfer, below, b = below.allocate_vector(), x = below.allocate_vector()](
                            const Memory& r, const Memory& y) {
    transfer.to_coarse.apply(r, b);
    below.apply(b, x);
    transfer.to_fine.apply_add(x, y);
  };
  return [smoother, degree, correct](const Memory& b, const Memory& x) {
    smoother.cycle(degree, b, x, correct);
  };
}

/// The cycle on the caller's vectors. It works on vectors of its own, so that a GPU can replay it
/// as a graph, and in units of the residual's norm, so that any residual fits FP32.
LinearOperator entrance(const LinearOperator& cycle, const SmootherKernels& kernels, bool waits) {
  const Device& device = cycle.device();
  const auto size = static_cast<std::int64_t>(cycle.size());
  const Memory b = cycle.allocate_vector(), x = cycle.allocate_vector();
  std::function<void()> run = [cycle, b, x] { cycle.apply(b, x); };
  if (!waits && device.info().is_gpu && la::comm_of(cycle).size() == 1) {
    b.zero();
    run();  // Builds what has not been built, which a capture must not.
    run = [graph = device.capture(run)] { graph.replay(); };
  }
  const auto on_doubles = [&](const Apply& apply) {
    return LinearOperator(device, size, apply).with_gather_scatter(cycle.gather_scatter());
  };
  const auto unknowns = std::make_shared<la::Unknowns>(
      on_doubles([](const Memory&, const Memory&) {}), std::span<const std::int32_t>());
  return on_doubles([unknowns, kernels, run, b, x, size, groups = la::group_count(device, size),
                     squares = device.allocate<double>(1), device,
                     turns = std::make_shared<detail::Turns>()](const Memory& r, const Memory& z) {
    const auto turn = turns->take(device);
    unknowns->dots(r, {&r, 1}, squares);
    kernels.narrow(size, groups, squares, r, b);
    run();
    kernels.widen(size, groups, squares, x, z);
  });
}

}  // namespace

std::optional<Cycle> stack_levels(const CoarseSolve& coarse, const Space& lowest,
                                  const GatherScatter& joined,
                                  std::span<const MultigridLevel> levels, int degree) {
  const Device& device = lowest.device();
  const Precision precision = levels.empty() ? Precision::fp64 : levels[0].a.options().precision;
  const bool is_narrow = precision == Precision::fp32;
  std::vector<Transfer> transfers;
  transfers.reserve(levels.size());
  for (std::size_t i = 0; i < levels.size(); ++i) {
    transfers.push_back(order_transfer(i == 0 ? lowest : levels[i - 1].space, levels[i].space,
                                       {.precision = precision}));
  }
  build_kernels(levels, transfers);

  const SmootherKernels kernels(device, precision);
  LinearOperator cycle =
      LinearOperator(device, lowest.size(),
                     is_narrow ? widened(coarse.apply, kernels, lowest) : coarse.apply, precision)
          .with_gather_scatter(joined);
  std::vector<Multigrid::Summary> summary = coarse.levels;
  double distortion = 0;
  for (std::size_t i = 0; i < levels.size(); ++i) {
    const LinearOperator a(levels[i].a);
    const Smoother smoother(kernels, a, levels[i].fixed);
    const double eigenvalue = smoother.largest_eigenvalue();
    if (is_narrow && !(smoother.is_in_range() && std::isfinite(eigenvalue))) return std::nullopt;
    if (i == 0) distortion = eigenvalue;
    const int order = levels[i].space.basis().order();
    const int chosen = degree > 0 ? degree : smoothing_degree(order, distortion);
    cycle = LinearOperator(device, a.size(), two_levels(smoother, chosen, transfers[i], cycle),
                           precision)
                .with_gather_scatter(a.gather_scatter());
    summary.insert(summary.begin(), {order, a.gather_scatter().count_unknowns(a.size()), precision,
                                     chosen, eigenvalue});
  }
  return Cycle{entrance(cycle, kernels, coarse.waits), summary};
}

}  // namespace kiln::solvers
