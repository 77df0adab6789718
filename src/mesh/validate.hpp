#pragma once
#include <cstdint>
#include <vector>

#include "kiln/mesh.hpp"

namespace kiln::meshing {

[[nodiscard]] std::int64_t element_tag(const MeshData& data, std::int32_t element);

/// Throws unless the arrays' sizes agree, every index is in range, and no element repeats a vertex.
void check_arrays(const MeshData& data);

/// Throws unless every coordinate is finite and every element is positively oriented throughout.
void check_geometry(const MeshData& data);

/// The faces of one element alone. Throws if more than two elements share a face, or if two lie on
/// the same side of the face that they share.
[[nodiscard]] std::vector<Face> find_boundary(const MeshData& data);

}  // namespace kiln::meshing
