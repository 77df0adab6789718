#pragma once
#include <span>

#include "kiln/space.hpp"

namespace kiln {

/// The outward normal at each point of `faces`, as long as the area that the point stands for.
/// `geometry` is what `coordinates` gives for the whole mesh. It makes a flux an operator:
///
///   const Space side = space.on_faces(faces);
///   const Operator outflow(flux, {value(side), stored(outward_normals(x, faces))}, {value(side)});
///   const Operator residual = Operator::sum({interior, outflow});
[[nodiscard]] PointData outward_normals(const Function& geometry, std::span<const Face> faces);

}  // namespace kiln
