#pragma once
// What `Mesh::partitioned` and `Space` are built from, for programs that do their own numbering.
#include <cstdint>
#include <vector>

#include "kiln/comm.hpp"
#include "kiln/mesh.hpp"
#include "kiln/numbering.hpp"

namespace kiln {

/// For each element, which of `parts` equal parts it goes to. METIS chooses them if its plug-in
/// loads and `KILN_PARTITIONER` is not "bisection"; else the elements are bisected by position.
[[nodiscard]] std::vector<std::int32_t> assign_elements(const Mesh& mesh, int parts);

/// The nodes that other ranks have too, as `GatherScatter` takes them.
struct SharedNodes {
  std::vector<std::int32_t> nodes;
  /// For each of `nodes`: the same on all ranks that have it, and not negative.
  std::vector<std::int64_t> labels;
};

/// `numbering` gives the nodes of each element of this rank's part. Collective.
[[nodiscard]] SharedNodes find_shared_nodes(const Mesh& mesh, const Numbering& numbering);

}  // namespace kiln
