#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/cells.hpp"
#include "mesh/centres.hpp"

namespace kiln::meshing {

/// The faces of the boundary of `data`, the elements made of `cells`, that `cells.periodic` ties.
/// `node_of_vertex` has the node of `data`, or -1, for each of `cells.nodes` and then of `centres`.
[[nodiscard]] std::vector<PeriodicPair> pair_faces(const CellMesh& cells, const Centres& centres,
                                                   std::span<const std::int32_t> node_of_vertex,
                                                   const MeshData& data);

/// The index in the link's frame of the point `index` of a face's grid, which has `side` points
/// along each axis.
[[nodiscard]] int turned(const PeriodicFace& face, int index, int side);

/// Renumbers `parts`, the connected components, so that those which `joined` ties are one.
/// Collective.
void join_components(const Mesh& mesh, std::span<const PeriodicFace> joined,
                     std::vector<std::int32_t>& parts);

}  // namespace kiln::meshing
