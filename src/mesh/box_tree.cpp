#include "mesh/box_tree.hpp"

#include <algorithm>

namespace kiln::meshing {

BoxTree::BoxTree(std::vector<Leaf> boxes) : leaves(std::move(boxes)), branches(leaves.size()) {
  build(0, leaves.size());
}

void BoxTree::build(std::size_t first, std::size_t last) {
  if (first == last) return;
  const std::size_t middle = (first + last) / 2;
  for (std::size_t i = first; i < last; ++i) branches[middle].include(leaves[i].bounds);
  const Position sides = branches[middle].sides();
  const auto axis = std::max_element(sides.begin(), sides.end()) - sides.begin();
  std::nth_element(leaves.data() + first, leaves.data() + middle, leaves.data() + last,
                   [axis](const Leaf& a, const Leaf& b) {
                     return a.bounds.low[axis] + a.bounds.high[axis] <
                            b.bounds.low[axis] + b.bounds.high[axis];
                   });
  build(first, middle);
  build(middle + 1, last);
}

}  // namespace kiln::meshing
