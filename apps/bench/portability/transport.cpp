#include "bench/portability/transport.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/measure/check.hpp"
#include "transport/solver.hpp"

namespace kiln::bench {
namespace {

constexpr int groups = 32;
constexpr int polar = 8;
constexpr int azimuthal = 12;
constexpr int per_zone = groups * polar * azimuthal;

/// Each iteration leaves at most a tenth of the imbalance, so this many reach rounding error.
constexpr int iterations_to_balance = 15;

/// Checks that particles balance, then times iterations.
Baseline measure(const Device& device, const transport::Problem& problem,
                 const transport::Method& method, int trials) {
  const transport::Solver solver(device, problem, method);
  transport::Timers timers(device);
  const Action iterate = [&] {
    solver.iterate(timers);
    timers.collect();
  };
  for (int i = 0; i < iterations_to_balance; ++i) iterate();
  const transport::Balance balance = solver.balance();
  const double error =
      require_rounding_error(std::abs((balance.absorption + balance.leakage) / balance.source - 1),
                             8, "transport's balance");
  return {"products in BLAS", "", time_calls(device_stopwatch(device), iterate, trials), error};
}

}  // namespace

Run measure_transport(const Device& device, std::int64_t size, const Options& options) {
  if (size == 0) size = per_zone * (device.info().is_gpu ? 48 * 48 * 48 : 24 * 24 * 24);
  // With fewer zones, no sample would fall in the source.
  const int n = std::max(3, static_cast<int>(std::lround(std::cbrt(1.0 * size / per_zone))));
  const transport::Problem problem{
      transport::duct_medium(groups, {0.1, 0.0001, 0.1}, {0.01, 0.00001, 0.01}),
      {n, n, n},
      transport::gauss_directions(polar, azimuthal),
      4};
  const std::string setting = options.tunings.empty() ? "" : options.tunings.front();
  transport::Method method{.tiles = transport::choose_tiles(device.info(), setting)};
  const Baseline ours = measure(device, problem, method, options.trials);
  const std::int64_t unknowns = std::int64_t{per_zone} * n * n * n;
  Run run{.name = fmt::format("portability/transport/n{}", unknowns),
          .benchmark = "portability",
          .series = "transport",
          .size = unknowns,
          .time = ours.time,
          .error = ours.error,
          .setting = setting};
  for (const auto& [step, cost] : transport::step_costs(problem)) {
    run.bytes += cost.bytes;
    run.flops += cost.flops;
  }
  try {
    method.uses_blas = true;
    run.baseline = measure(device, problem, method, options.trials);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
  }
  return run;
}

}  // namespace kiln::bench
