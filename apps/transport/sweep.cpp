#include "transport/sweep.hpp"

#include <cmath>

#include "embedded/apps.hpp"

namespace kiln::transport {
namespace {

/// For each hyperplane, the first i, j and k of each of its bricks.
std::vector<std::vector<int>> hyperplanes(const std::array<int, 3>& extents,
                                          const std::array<int, 3>& brick) {
  std::vector<std::vector<int>> planes;
  for (int k = 0; k < extents[2]; k += brick[2]) {
    for (int j = 0; j < extents[1]; j += brick[1]) {
      for (int i = 0; i < extents[0]; i += brick[0]) {
        const std::size_t plane = i / brick[0] + j / brick[1] + k / brick[2];
        if (plane == planes.size()) planes.emplace_back();
        planes[plane].insert(planes[plane].end(), {i, j, k});
      }
    }
  }
  return planes;
}

}  // namespace

Sweep::Sweep(const Problem& problem, const Zones& zones, const Array& psi, int sets,
             const Tiles& tiles)
    : sets_(sets), plane_starts_{0} {
  const Device device = psi.values.device();
  const std::array<int, 3>& extents = zones.subdomain.extents;
  const int groups = problem.medium.groups;
  for (int axis = 0; axis < 3; ++axis) {
    faces_[axis] = device.allocate<double>(problem.directions.size() * groups *
                                           (zones.subdomain.zone_count() / extents[axis]));
    faces_[axis].zero();
  }
  std::vector<int> corners;
  for (const std::vector<int>& plane : hyperplanes(extents, tiles.brick)) {
    corners.insert(corners.end(), plane.begin(), plane.end());
    plane_starts_.push_back(static_cast<int>(corners.size() / 3));
  }
  std::vector<double> rates;
  for (const Direction& direction : problem.directions) {
    for (int axis = 0; axis < 3; ++axis) {
      rates.push_back(2 * std::abs(direction.cosines[axis]) / problem.width(axis));
    }
  }
  std::vector<double> total;
  for (const Mixture& mixture : zones.mixtures) {
    total.insert(total.end(), mixture.blend.total.begin(), mixture.blend.total.end());
  }

  const int run = psi.layout[2] == group_axis ? run_in(groups, tiles.sweep_run) : 1;
  const bool is_ragged = extents[1] % tiles.brick[1] != 0 || extents[2] % tiles.brick[2] != 0;
  kernel_ = device.build({"brick_sweep.okl", embedded::brick_sweep_okl}, "sweep",
                         {{{"GROUPS", groups},
                           {"SET", psi.extents[direction_axis] / sets},
                           {"OCTANT_SETS", sets / 8},
                           {"RUN", run},
                           {"run", run_type(run)},
                           {"BX", tiles.brick[0]},
                           {"BY", tiles.brick[1]},
                           {"BZ", tiles.brick[2]},
                           {"AHEAD", tiles.sweep_ahead},
                           {"RAGGED", is_ragged ? 1 : 0},
                           {"ZONE_BLOCK", Zones::block},
                           {"DIRECTION_STRIDE", psi.strides[direction_axis]},
                           {"GROUP_STRIDE", psi.strides[group_axis]},
                           {"ZONE_STRIDE", psi.strides[zone_axis]}}});
  arguments_ = {extents[0],
                extents[1],
                extents[2],
                device.upload(corners),
                device.upload(zones.slot_of_zone),
                device.upload(zones.mixture_of_block),
                device.upload(rates),
                device.upload(total),
                faces_[0],
                faces_[1],
                faces_[2],
                psi.values};
}

Buffer<double> Sweep::face(int set, int axis) const {
  const std::size_t size = faces_[axis].size() / sets_;
  return faces_[axis].slice(set * size, size);
}

Graph Sweep::record(int first_set, int count) const {
  return kernel_.device().capture([&] {
    for (std::size_t plane = 0; plane + 1 < plane_starts_.size(); ++plane) {
      std::vector<Argument> arguments{first_set, count, plane_starts_[plane],
                                      plane_starts_[plane + 1] - plane_starts_[plane]};
      arguments.insert(arguments.end(), arguments_.begin(), arguments_.end());
      kernel_.launch(arguments);
    }
  });
}

}  // namespace kiln::transport
