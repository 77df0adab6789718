#include "mesh/centres.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include "mesh/shapes.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// Calls `visit(cell, corners)` for each entity that neighbours may share.
template <class Visit>
void for_each_shared(std::span<const Cell> cells, Visit visit) {
  for (const Cell& cell : cells) {
    const auto& entities = reference_cell(cell.block->shape).entities;
    for (std::size_t i = 0; i + 1 < entities.size(); ++i) visit(cell, entities[i]);
  }
}

}  // namespace

Centres::Centres(std::span<const Cell> cells) {
  for_each_shared(cells, [&](const Cell& cell, std::span<const int> corners) {
    keys_.push_back(key_of(cell.nodes(), corners));
  });
  std::sort(keys_.begin(), keys_.end());
  keys_.erase(std::unique(keys_.begin(), keys_.end()), keys_.end());
  keys_.shrink_to_fit();
  starts_.resize(keys_.empty() ? 0 : static_cast<std::size_t>(keys_.back()[0]) + 2);
  for (const Key& key : keys_) ++starts_[key[0] + 1];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());

  for_each_shared(cells, [&](const Cell& cell, std::span<const int> corners) {
    require(corners.size() < 4 || (find(cell.nodes(), std::array{corners[0], corners[2]}) < 0 &&
                                   find(cell.nodes(), std::array{corners[1], corners[3]}) < 0),
            "the mesh does not conform: a quadrilateral face of element {} meets triangles; "
            "join hexahedra to tetrahedra through prisms, or mesh without Recombine",
            cell.tag());
  });
}

std::int32_t Centres::find(const std::int32_t* nodes, std::span<const int> corners) const {
  const Key key = key_of(nodes, corners);
  if (key[0] + 1 >= std::ssize(starts_)) return -1;
  const Key* const end = keys_.data() + starts_[key[0] + 1];
  const Key* const found = std::lower_bound(keys_.data() + starts_[key[0]], end, key);
  return found != end && *found == key ? static_cast<std::int32_t>(found - keys_.data()) : -1;
}

CellBlock Centres::with_matching_diagonals(const CellBlock& triangles) const {
  CellBlock result{Shape::triangle, 3, {}, triangles.tags, triangles.groups};
  std::vector<std::int32_t>& nodes = result.nodes;
  // For each edge that no cell has, the place in `nodes` of the corner opposite.
  std::map<Key, std::size_t> strays;
  for (std::int32_t index = 0; index < std::ssize(triangles.tags); ++index) {
    const std::int32_t* const corners = Cell{&triangles, index}.nodes();
    const std::size_t first = nodes.size();
    nodes.insert(nodes.end(), corners, corners + 3);
    for (int apex = 0; apex < 3; ++apex) {
      const std::array edge{(apex + 1) % 3, (apex + 2) % 3};
      if (find(corners, edge) >= 0) continue;
      const auto [stray, added] = strays.try_emplace(key_of(corners, edge), first + apex);
      if (added) continue;
      const std::size_t other = stray->second;
      const std::array ends{corners[edge[0]], corners[edge[1]]};
      const std::array diagonal{corners[apex], nodes[other]};
      if (find(diagonal.data(), std::array{0, 1}) < 0) continue;
      std::ranges::copy(std::array{diagonal[0], diagonal[1], ends[0]}, &nodes[first]);
      std::ranges::copy(std::array{diagonal[0], diagonal[1], ends[1]}, &nodes[other / 3 * 3]);
      strays.erase(stray);
      break;
    }
  }
  return result;
}

Centres::Key Centres::key_of(const std::int32_t* nodes, std::span<const int> corners) {
  Key key{-1, -1, -1, -1};
  for (std::size_t i = 0; i < corners.size(); ++i) key[i] = nodes[corners[i]];
  std::sort(key.begin(), key.end(), std::greater());
  return key;
}

}  // namespace kiln::meshing
