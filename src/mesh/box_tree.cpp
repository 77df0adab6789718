#include "mesh/box_tree.hpp"

#include <algorithm>
#include <utility>

#include "support/parallel.hpp"

namespace kiln::meshing {

BoxTree::BoxTree(std::vector<Leaf> boxes) : leaves(std::move(boxes)), branches(leaves.size()) {
  constexpr std::size_t smallest_task = 2048;
  // The top of the tree is made level by level, each branch as a task.
  std::vector<std::pair<std::size_t, std::size_t>> level{{0, leaves.size()}};
  for (std::size_t size = leaves.size(); !level.empty(); size /= 2) {
    in_parallel(std::ssize(level), 1, [&](std::int64_t first, std::int64_t end) {
      for (; first < end; ++first)
        build(level[first].first, level[first].second, size > smallest_task);
    });
    for (const auto& [first, last] : std::exchange(level, {})) {
      if (size <= smallest_task) break;
      level.insert(level.end(), {{first, (first + last) / 2}, {(first + last) / 2 + 1, last}});
    }
  }
}

void BoxTree::build(std::size_t first, std::size_t last, bool is_alone) {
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
  if (is_alone) return;
  build(first, middle, false);
  build(middle + 1, last, false);
}

}  // namespace kiln::meshing
