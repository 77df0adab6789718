#pragma once
#include <array>
#include <string>
#include <vector>

namespace kiln::transport {

/// Limits that keep every offset within one zone, or one matrix, below 2^31.
constexpr int most_groups = 4096;
constexpr int most_directions = 65536;
constexpr int highest_order = 31;

/// Cross sections for each energy group.
struct Material {
  std::string name;
  std::vector<double> total;
  std::vector<double> source;
  /// For each Legendre order, a matrix [to group][from group]. Later orders are zero.
  std::vector<std::vector<double>> scattering;
};

/// Whether a collision in this group leaves more than one particle.
[[nodiscard]] bool multiplies(const Material& material, int group);

/// A box holds the points on its faces.
struct Box {
  std::array<double, 3> low{};
  std::array<double, 3> high{};
  int material = 0;
};

/// What fills space. The first box that holds a point gives it its material.
struct Medium {
  int groups = 0;
  std::vector<Material> materials;
  std::vector<Box> boxes;
  Box domain;  ///< Its material is that of the points in no box.
  /// Whether a zone's shares come from 4 by 4 by 4 points, as Kripke's do, and not from volumes.
  bool is_sampled = false;
};

/// Kobayashi's source, bent duct and shield, which scatter isotropically within each group.
[[nodiscard]] Medium duct_medium(int groups, const std::vector<double>& total,
                                 const std::vector<double>& scattering);

/// Reads the format of docs/applications.md.
[[nodiscard]] Medium read_medium(const std::string& path);

struct Direction {
  std::array<double, 3> cosines{};  ///< With their signs.
  double weight = 0;
};

/// Both rules list whole octants in turn. Bit a of an octant's number is set if it runs up axis a.
/// The weights sum to 4 pi.
[[nodiscard]] std::vector<Direction> repeated_directions(int count);
[[nodiscard]] std::vector<Direction> gauss_directions(int polar, int azimuthal);

/// The real spherical harmonics up to degree `order`, with (n, m) at n * n + n + m. Each has a mean
/// square of 1.
[[nodiscard]] std::vector<double> harmonics(const Direction& direction, int order);

struct Problem {
  Medium medium;
  std::array<int, 3> zones{};
  std::vector<Direction> directions;
  int order = 0;  ///< Of the Legendre expansion.

  /// The highest order, up to `order`, at which some material scatters.
  [[nodiscard]] int used_order() const;
  [[nodiscard]] int moments() const { return (order + 1) * (order + 1); }
  [[nodiscard]] double zone_count() const { return 1.0 * zones[0] * zones[1] * zones[2]; }
  [[nodiscard]] double width(int axis) const {
    return (medium.domain.high[axis] - medium.domain.low[axis]) / zones[axis];
  }
  [[nodiscard]] double zone_volume() const { return width(0) * width(1) * width(2); }
};

}  // namespace kiln::transport
