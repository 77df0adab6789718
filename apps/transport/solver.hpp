#pragma once
#include <map>
#include <string>
#include <vector>

#include "transport/product.hpp"
#include "transport/ranks.hpp"

namespace kiln::transport {

/// How the problem is solved. Only block Jacobi changes the iterates.
struct Method {
  Layout layout{zone_axis, direction_axis, group_axis};
  bool uses_blas = false;
  Tiles tiles;
  RankGrid ranks;
  int direction_sets = 8;
  bool is_block_jacobi = false;
};

/// Particles in unit time, over all ranks. At convergence, source = absorption + leakage.
struct Balance {
  double source = 0;
  double absorption = 0;
  double leakage = 0;
};

/// The least traffic, and the arithmetic, of one step of an iteration.
struct Cost {
  double bytes = 0;
  double flops = 0;
};

/// By the name of each step's timer.
[[nodiscard]] std::map<std::string, Cost> step_costs(const Problem& problem);

/// Source iteration, from a flux of zero. Every rank makes the same calls.
class Solver {
 public:
  Solver(const Device& device, Problem problem, const Method& method);

  /// Does one iteration, and returns the particle count: the integral of the scalar flux.
  double iterate(Timers& timers) const;
  /// The same with no count. Without the source it is linear in the moments.
  void sweep(Timers& timers, bool with_source) const;

  /// From now on ranks wait for each other's faces, so that a sweep depends on the moments alone.
  void end_block_jacobi();

  /// Of the last sweep.
  [[nodiscard]] Balance balance() const;

  /// The moments of the flux, which a sweep reads and then overwrites.
  [[nodiscard]] const Array& moments() const { return phi_; }
  /// Moments that are 1 in the first, where `holds` for the zone and group, and else 0.
  [[nodiscard]] Buffer<double> isotropic(
      const std::function<bool(const Material&, int group)>& holds) const;
  /// Runs the kernel of that name in convergence.okl on the last sweep's angular flux.
  void magnitude(const Kernel& kernel, const Buffer<double>& sizes) const;
  /// Whether any zone of any rank multiplies particles.
  [[nodiscard]] bool multiplies() const;
  /// The device memory that this rank's solver holds.
  [[nodiscard]] double flux_bytes() const;
  [[nodiscard]] const Comm& comm() const { return ranks_.comm; }

  /// On rank 0, the scalar flux of the whole domain, as [z][y][x][group].
  [[nodiscard]] std::vector<double> scalar_flux() const;

 private:
  /// Adds each `chunk` rows of the first moment, whose rows are zones and whose columns are groups.
  void add_zones(int chunk, const Buffer<double>& sums) const;
  [[nodiscard]] double population() const;
  [[nodiscard]] double leakage() const;

  Device device_;
  Problem problem_;
  RankGrid ranks_;
  Zones zones_;
  Array psi_;        ///< The angular flux, and in mid-iteration the angular source.
  Array phi_;        ///< Its moments.
  Array scattered_;  ///< The source's moments.
  GlobalSweep sweep_;
  Step scatter_;
  Step add_source_;
  Step to_directions_;
  Step to_moments_;
  Kernel add_rows_;
  Buffer<double> block_sums_;
  Buffer<double> coarse_sums_;
};

}  // namespace kiln::transport
