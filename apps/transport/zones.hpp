#pragma once
#include <array>
#include <vector>

#include "transport/problem.hpp"

namespace kiln::transport {

/// The zones that one process owns.
struct Subdomain {
  std::array<int, 3> first{};
  std::array<int, 3> extents{};

  [[nodiscard]] int zone_count() const { return extents[0] * extents[1] * extents[2]; }
};

/// The zones that hold the same materials in the same proportions.
struct Mixture {
  /// The materials' cross sections, weighted by volume. It has a matrix for every order.
  Material blend;
  int first_slot = 0;
  int zone_count = 0;
};

/// Where a subdomain's zones are stored. A mixture's zones fill consecutive slots, so that its
/// scattering is one dense product. It starts at a multiple of `block`; spare slots stay zero.
struct Zones {
  static constexpr int block = 64;

  Subdomain subdomain;
  std::vector<Mixture> mixtures;
  std::vector<int> slot_of_zone;  ///< With x fastest.
  std::vector<int> mixture_of_block;

  [[nodiscard]] int slot_count() const { return block * static_cast<int>(mixture_of_block.size()); }
};

/// Gives each zone its materials by volume.
[[nodiscard]] Zones fill_zones(const Problem& problem, const Subdomain& subdomain);

}  // namespace kiln::transport
