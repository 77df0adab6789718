#pragma once
#include <array>
#include <vector>

#include "transport/array.hpp"
#include "transport/tiles.hpp"
#include "transport/zones.hpp"

namespace kiln::transport {

/// The sweep of one subdomain, which turns the source in `psi` into the angular flux.
class Sweep {
 public:
  /// The directions are split into `sets`, a multiple of 8.
  Sweep(const Problem& problem, const Zones& zones, const Array& psi, int sets, const Tiles& tiles);

  [[nodiscard]] int sets() const { return sets_; }
  [[nodiscard]] bool runs_up(int set, int axis) const {
    return (set / (sets_ / 8) >> axis & 1) != 0;
  }

  /// The flux through the faces across `axis`, as [cell][direction][group]. It is what enters
  /// before the set is swept, and what leaves afterwards.
  [[nodiscard]] Buffer<double> face(int set, int axis) const;

  /// A launch for each hyperplane, for `count` sets at once.
  [[nodiscard]] Graph record(int first_set, int count) const;

 private:
  int sets_;
  std::array<Buffer<double>, 3> faces_;
  std::vector<int> plane_starts_;
  Kernel kernel_;
  std::vector<Argument> arguments_;  ///< Those that every launch has.
};

}  // namespace kiln::transport
