#pragma once
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kiln/numbering.hpp"

namespace kiln::meshing {

[[nodiscard]] std::int64_t element_tag(const MeshData& data, std::int32_t element);

/// Throws unless the arrays' sizes agree, every index is in range, and no element repeats a vertex.
void check_arrays(const MeshData& data);

/// Throws unless every coordinate is finite and every element is positively oriented throughout.
/// `advice` ends the message for one that is not.
void check_geometry(const MeshData& data, std::string_view advice);

/// The faces of one element alone. Throws if more than two elements share a face, or if two lie on
/// the same side of the face that they share.
[[nodiscard]] std::vector<Face> find_boundary(const MeshData& data);

void check_periodic_face(const PeriodicFace& tied, std::int64_t elements, int dimension);
void check_element(const Mesh& mesh, std::int32_t element);
void check_order(int order);

/// Throws unless `numbering` has the nodes of each element of `mesh`, and `points` a place for each
/// node along an axis. It takes constant time, and leaves the indices to `check_nodes`.
void check_numbering(const Mesh& mesh, const Numbering& numbering);
void check_numbering(const Mesh& mesh, const Numbering& numbering, std::span<const double> points);

/// Throws unless `numbering` has each of `nodes`.
void check_nodes(const Numbering& numbering, std::span<const std::int32_t> nodes);

}  // namespace kiln::meshing
