#include "solve/memory.hpp"

#include <fmt/core.h>

#include <cmath>

#include "cli/memory.hpp"

namespace kiln::solve {
namespace {

/// The solution and the load; conjugate gradients' residual, direction, product, and diagonal or
/// preconditioned residual; and three that check the error.
constexpr int vectors = 9;
/// The vectors of floats on a level of multigrid.
constexpr int level_vectors = 6;

}  // namespace

void check_memory(const Device& device, const ProblemSize& size) {
  const int d = size.dimension;
  const auto count = [&](int side) { return size.elements * std::pow(side, d); };
  const double mesh = 8 * d * count(size.geometry_order) + 4 * count(size.geometry_order + 1);
  const double indices = 4 * count(size.order + 1);
  const double vector = 8 * count(size.order);
  const bool may_recompute = size.geometry_order == 1 && size.has_constant_coefficients;
  const int factors = may_recompute ? 0 : d * (d + 1) / 2 + (size.has_reaction ? 1 : 0);
  double on_device = mesh + indices + vectors * vector + 8 * factors * count(size.order + 2);
  double on_host = mesh + 2 * indices + 3 * vector;
  if (size.has_multigrid) {
    if (size.order > 1)
      on_device += level_vectors * vector / 2 + 4 * factors * count(size.order + 1);
    // Order 1 as a sparse matrix, or the elements' matrices from which that is summed.
    on_device += 12 * count(3);
    if (device.info().has_separate_memory) on_host += 16 * count(4);
  }
  const std::string what = fmt::format("{:.0f} elements of --order {}", size.elements, size.order);
  cli::require_memory(device, on_device + (device.info().has_separate_memory ? 0 : on_host), what);
  cli::require_host_memory(on_host, what);
}

}  // namespace kiln::solve
