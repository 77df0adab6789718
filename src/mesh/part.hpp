#pragma once
#include <cstdint>
#include <memory>
#include <vector>

#include "kiln/comm.hpp"
#include "kiln/numbering.hpp"

namespace kiln::meshing {

/// Where a mesh lies in the whole that several ranks share.
struct Part {
  Comm comm;
  std::int64_t whole_element_count = 0;
  std::vector<std::int64_t> whole_elements;
  /// For each node, a label that it has on all ranks that share it; -1 if no other rank does.
  std::vector<std::int64_t> labels;
};

/// The `Part` of a mesh whose nodes are `nodes` of `mesh`, and in which each element has become
/// `children` elements. Null if `mesh` is whole. Collective.
[[nodiscard]] std::shared_ptr<const Part> derived_part(const Mesh& mesh, const Numbering& nodes,
                                                       int children);

/// Turns the numbers of the connected parts of this rank's elements into those of the whole mesh.
void connect_across_ranks(const Mesh& mesh, std::vector<std::int32_t>& parts);

}  // namespace kiln::meshing
