#pragma once
#include <cstdint>
#include <vector>

#include "mesh/vector3.hpp"

namespace kiln::meshing {

/// Halves boxes again and again across their longest side. The branch with the leaves
/// [first, last) has its box at the index of its middle leaf, (first + last) / 2.
struct BoxTree {
  struct Leaf {
    Bounds bounds;
    std::int32_t item = 0;
  };

  explicit BoxTree(std::vector<Leaf> boxes);

  std::vector<Leaf> leaves;
  std::vector<Bounds> branches;

 private:
  /// Makes the branch, and those below it unless `is_alone`.
  void build(std::size_t first, std::size_t last, bool is_alone);
};

}  // namespace kiln::meshing
