#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/space.hpp"

namespace kiln {

/// The entries of all components of the nodes on `faces`, in order: those that a Dirichlet
/// condition fixes. On a part of a mesh it is collective, and includes the nodes that this rank
/// shares with another's faces.
[[nodiscard]] std::vector<std::int32_t> entries_on_faces(const Space& space,
                                                         std::span<const Face> faces);

/// The outward normal at each point of `faces`, as long as the area that the point stands for.
/// `geometry` is what `coordinates` gives for the whole mesh. It makes a flux an operator:
///
///   const Space side = space.on_faces(faces);
///   const Operator outflow(flux, {value(side), stored(outward_normals(x, faces))}, {value(side)});
///   const Operator residual = Operator::sum({interior, outflow});
[[nodiscard]] PointData outward_normals(const Function& geometry, std::span<const Face> faces);

}  // namespace kiln
