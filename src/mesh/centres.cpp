#include "mesh/centres.hpp"

#include <algorithm>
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

Centres::Key Centres::key_of(const std::int32_t* nodes, std::span<const int> corners) {
  Key key{-1, -1, -1, -1};
  for (std::size_t i = 0; i < corners.size(); ++i) key[i] = nodes[corners[i]];
  std::sort(key.begin(), key.end(), std::greater());
  return key;
}

}  // namespace kiln::meshing
