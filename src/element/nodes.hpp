#pragma once
#include <vector>

#include "element/collapse.hpp"
#include "kiln/element/line.hpp"

namespace kiln::fe {

/// A node for each index of the cell's lattice, in its order. Only a tensor cell may have other
/// `steps` along one axis than along another. Except with Gauss's spacing, the nodes on an edge or
/// a face are those of its own reference cell.
[[nodiscard]] std::vector<Point> lattice_nodes(Shape cell, const Index& steps, Spacing spacing);

}  // namespace kiln::fe
