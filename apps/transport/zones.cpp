#include "transport/zones.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "kiln/runtime/require_memory.hpp"

namespace kiln::transport {
namespace {

/// The part of a zone that each of its materials has.
using Shares = std::map<int, double>;

/// Along one axis of a zone, which runs from 0 to 1.
struct Span {
  double low = 0, high = 0;

  bool operator==(const Span&) const = default;
  [[nodiscard]] bool empty() const { return low >= high; }
};
using Brick = std::array<Span, 3>;

struct Filling {
  Brick brick;
  int material;
};

/// A sample can lie on a box's face, where rounding decides its side. So it comes from the global
/// index, and the volatile product cannot be fused into the sum.
double sample_position(const Problem& problem, int axis, int index, int sample) {
  const double width = problem.width(axis);
  const volatile double offset = width * index;
  return problem.medium.domain.low[axis] + offset + width * (sample + 1) / 5;
}

/// What lies between the box's two faces in the layer `index` of zones along `axis`.
Span span_of(const Problem& problem, const Box& box, int axis, int index) {
  if (problem.medium.is_sampled) {
    Span span;
    for (int sample = 0; sample < 4; ++sample) {
      const double x = sample_position(problem, axis, index, sample);
      span.low += x < box.low[axis] ? 0.25 : 0;
      span.high += x <= box.high[axis] ? 0.25 : 0;
    }
    return span;
  }
  const auto within = [&](double x) {
    const double zones = (x - problem.medium.domain.low[axis]) / problem.width(axis);
    const bool is_on_face = std::abs(zones - std::round(zones)) < 1e-13 * problem.zones[axis];
    return std::clamp((is_on_face ? std::round(zones) : zones) - index, 0.0, 1.0);
  };
  return {within(box.low[axis]), within(box.high[axis])};
}

/// Cuts the zone at the faces of its fillings, until the first that reaches a piece covers it.
Shares share_out(std::vector<Filling> all, int background) {
  Shares shares;
  std::vector<std::pair<Brick, std::vector<Filling>>> pieces;
  pieces.emplace_back(Brick{{{0, 1}, {0, 1}, {0, 1}}}, std::move(all));
  while (!pieces.empty()) {
    auto [piece, fillings] = std::move(pieces.back());
    pieces.pop_back();
    std::erase_if(fillings, [&within = piece](Filling& filling) {
      for (int axis = 0; axis < 3; ++axis) {
        Span& span = filling.brick[axis];
        span = {std::max(span.low, within[axis].low), std::min(span.high, within[axis].high)};
      }
      return std::ranges::any_of(filling.brick, &Span::empty);
    });
    const auto cover = std::ranges::find(fillings, piece, &Filling::brick);
    if (cover == fillings.begin()) {
      double volume = 1;
      for (const Span& span : piece) volume *= span.high - span.low;
      shares[fillings.empty() ? background : cover->material] += volume;
      continue;
    }
    const Brick cutter = fillings[(cover - fillings.begin()) / 2].brick;
    const auto axis = std::ranges::mismatch(cutter, piece).in1 - cutter.begin();
    const auto [low, high] = cutter[axis];
    Brick rest = piece;
    piece[axis].high = rest[axis].low = low > piece[axis].low ? low : high;
    pieces.emplace_back(piece, fillings);
    pieces.emplace_back(rest, std::move(fillings));
  }
  return shares;
}

/// Numbers the distinct mixtures, and gives each zone its number.
std::vector<int> classify(const Problem& problem, const Subdomain& subdomain,
                          std::map<Shares, int>& numbers) {
  const std::vector<Box>& boxes = problem.medium.boxes;
  const auto [nx, ny, nz] = subdomain.extents;
  require_host_memory(16.0 * (nx + ny + nz) * boxes.size(), "laying out the boxes");
  std::array<std::vector<std::vector<Span>>, 3> inside;  // [axis][box][layer]
  for (int axis = 0; axis < 3; ++axis) {
    for (const Box& box : boxes) {
      std::vector<Span>& layers = inside[axis].emplace_back();
      for (int layer = 0; layer < subdomain.extents[axis]; ++layer) {
        layers.push_back(span_of(problem, box, axis, subdomain.first[axis] + layer));
      }
    }
  }
  std::vector<int> mixture_of_zone;
  for (int row = 0; row < ny * nz; ++row) {
    std::vector<std::size_t> crossed;
    for (std::size_t box = 0; box < boxes.size(); ++box) {
      if (!inside[1][box][row % ny].empty() && !inside[2][box][row / ny].empty())
        crossed.push_back(box);
    }
    for (int i = 0; i < nx; ++i) {
      const auto is_as_before = [&](std::size_t box) {
        return inside[0][box][i] == inside[0][box][i - 1];
      };
      if (i > 0 && std::ranges::all_of(crossed, is_as_before)) {
        mixture_of_zone.push_back(mixture_of_zone.back());
        continue;
      }
      std::vector<Filling> fillings;
      for (const std::size_t box : crossed) {
        if (inside[0][box][i].empty()) continue;
        fillings.push_back({{inside[0][box][i], inside[1][box][row % ny], inside[2][box][row / ny]},
                            boxes[box].material});
      }
      const Shares shares = share_out(std::move(fillings), problem.medium.domain.material);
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
      for (std::size_t i = 0; i < to.size(); ++i) to[i] += share.second * from[i];
    };
    add(sum.total, material.total);
    add(sum.source, material.source);
    for (std::size_t n = 0; n < std::min(sum.scattering.size(), material.scattering.size()); ++n) {
      add(sum.scattering[n], material.scattering[n]);
    }
  }
  return sum;
}

}  // namespace

Zones fill_zones(const Problem& problem, const Subdomain& subdomain) {
  std::map<Shares, int> numbers;
  const std::vector<int> mixture_of_zone = classify(problem, subdomain, numbers);
  const double groups = problem.medium.groups;
  require_host_memory(24 * groups * groups * (problem.order + 1) * numbers.size(),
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
