#include "transport/zones.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <map>

#include "cli/memory.hpp"
#include "cli/values.hpp"

namespace kiln::transport {
namespace {

/// A set of a zone's 64 sample points: (x, y, z) is bit x + 4 y + 16 z.
using Samples = std::uint64_t;
/// How many of a zone's samples each of its materials has.
using Shares = std::map<int, int>;

/// A sample can lie on a box's face, where rounding decides its side. So it comes from the global
/// index, and the volatile product cannot be fused into the sum.
double sample_position(const Problem& problem, int axis, int index, int sample) {
  const double width = problem.width(axis);
  const volatile double offset = width * index;
  return problem.medium.domain.low[axis] + offset + width * (sample + 1) / 5;
}

/// For each layer of zones along `axis`, the samples that lie between the box's two faces.
std::vector<Samples> samples_between(const Problem& problem, const Subdomain& subdomain,
                                     const Box& box, int axis) {
  constexpr std::array<Samples, 3> first_plane{0x1111'1111'1111'1111, 0x000f'000f'000f'000f,
                                               0xffff};
  std::vector<Samples> layers(subdomain.extents[axis]);
  for (int layer = 0; layer < subdomain.extents[axis]; ++layer) {
    for (int sample = 0; sample < 4; ++sample) {
      const double x = sample_position(problem, axis, subdomain.first[axis] + layer, sample);
      if (x >= box.low[axis] && x <= box.high[axis]) {
        layers[layer] |= first_plane[axis] << (sample << 2 * axis);
      }
    }
  }
  return layers;
}

/// Numbers the distinct mixtures, and gives each zone its number.
std::vector<int> classify(const Problem& problem, const Subdomain& subdomain,
                          std::map<Shares, int>& numbers) {
  const std::vector<Box>& boxes = problem.medium.boxes;
  const auto [nx, ny, nz] = subdomain.extents;
  cli::require_host_memory(8.0 * (nx + ny + nz) * boxes.size(), "sampling the boxes");
  std::array<std::vector<std::vector<Samples>>, 3> inside;  // [axis][box][layer]
  for (int axis = 0; axis < 3; ++axis) {
    for (const Box& box : boxes)
      inside[axis].push_back(samples_between(problem, subdomain, box, axis));
  }
  std::vector<int> mixture_of_zone;
  for (int row = 0; row < ny * nz; ++row) {
    std::vector<std::pair<std::size_t, Samples>> crossed;
    for (std::size_t box = 0; box < boxes.size(); ++box) {
      const Samples across = inside[1][box][row % ny] & inside[2][box][row / ny];
      if (across != 0) crossed.emplace_back(box, across);
    }
    for (int i = 0; i < nx; ++i) {
      const auto is_as_before = [&](const auto& entry) {
        return inside[0][entry.first][i] == inside[0][entry.first][i - 1];
      };
      if (i > 0 && std::ranges::all_of(crossed, is_as_before)) {
        mixture_of_zone.push_back(mixture_of_zone.back());
        continue;
      }
      Shares shares;
      Samples left = ~Samples{0};
      for (const auto& [box, across] : crossed) {
        const Samples taken = left & across & inside[0][box][i];
        if (taken != 0) shares[boxes[box].material] += std::popcount(taken);
        left &= ~taken;
      }
      if (left != 0) shares[problem.medium.domain.material] += std::popcount(left);
      mixture_of_zone.push_back(numbers.emplace(shares, numbers.size()).first->second);
    }
  }
  return mixture_of_zone;
}

Material blend(const Problem& problem, const Shares& shares) {
  const int groups = problem.medium.groups;
  const std::vector<double> zeros(groups);
  Material sum{"", zeros, zeros,
               std::vector(problem.order + 1, std::vector<double>(groups * groups))};
  for (const auto& share : shares) {
    const Material& material = problem.medium.materials[share.first];
    const auto add = [&](std::vector<double>& to, const std::vector<double>& from) {
      for (std::size_t i = 0; i < to.size(); ++i) to[i] += share.second / 64.0 * from[i];
    };
    add(sum.total, material.total);
    add(sum.source, material.source);
    for (std::size_t n = 0; n < std::min(sum.scattering.size(), material.scattering.size()); ++n) {
      add(sum.scattering[n], material.scattering[n]);
    }
  }
  return sum;
}

bool holds_sample(const Problem& problem, const Box& box, int axis) {
  const auto position = [&](int index) {
    return sample_position(problem, axis, index / 4, index % 4);
  };
  int first = 0;  // Of the samples that are not below the box.
  const int count = 4 * problem.zones[axis];
  for (int last = count; first < last;) {
    const int middle = (first + last) / 2;
    position(middle) < box.low[axis] ? first = middle + 1 : last = middle;
  }
  return first < count && position(first) <= box.high[axis];
}

}  // namespace

void check_sampling(const Problem& problem) {
  const Medium& medium = problem.medium;
  std::map<int, bool> is_found;
  for (const Box& box : medium.boxes) {
    bool is_inside = true, is_sampled = true;
    for (int axis = 0; axis < 3; ++axis) {
      is_inside &=
          box.high[axis] > medium.domain.low[axis] && box.low[axis] < medium.domain.high[axis];
      is_sampled &= holds_sample(problem, box, axis);
    }
    if (is_inside) is_found[box.material] |= is_sampled;
  }
  for (const auto& [material, found] : is_found) {
    if (found || material == medium.domain.material) continue;
    cli::refuse(
        "no zone would hold the material \"{}\": its boxes lie between the points that zones "
        "sample; use more --zones",
        medium.materials[material].name);
  }
}

Zones sample_zones(const Problem& problem, const Subdomain& subdomain) {
  std::map<Shares, int> numbers;
  const std::vector<int> mixture_of_zone = classify(problem, subdomain, numbers);
  const double groups = problem.medium.groups;
  cli::require_host_memory(24 * groups * groups * (problem.order + 1) * numbers.size(),
                           "the scattering matrices of the mixed zones");

  Zones zones{subdomain, std::vector<Mixture>(numbers.size())};
  for (const auto& [shares, number] : numbers)
    zones.mixtures[number].blend = blend(problem, shares);
  for (const int number : mixture_of_zone) {
    zones.slot_of_zone.push_back(zones.mixtures[number].zone_count++);
  }
  for (int number = 0; number < std::ssize(zones.mixtures); ++number) {
    Mixture& mixture = zones.mixtures[number];
    mixture.first_slot = zones.slot_count();
    zones.mixture_of_block.insert(zones.mixture_of_block.end(),
                                  (mixture.zone_count + Zones::block - 1) / Zones::block, number);
  }
  for (std::size_t zone = 0; zone < mixture_of_zone.size(); ++zone) {
    zones.slot_of_zone[zone] += zones.mixtures[mixture_of_zone[zone]].first_slot;
  }
  return zones;
}

}  // namespace kiln::transport
