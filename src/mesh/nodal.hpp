#pragma once
// What the functions that take a `Numbering` have in common.
#include <span>
#include <vector>

#include "element/interpolator.hpp"
#include "kiln/numbering.hpp"
#include "kiln/partition.hpp"

namespace kiln::meshing {

/// Throws unless the mesh has tensor cells alone, or simplices alone.
[[nodiscard]] Shape single_shape(const Mesh& mesh);

/// Throws unless the numbering suits the mesh, and `points` its order. Returns the nodes of each
/// element. The indices themselves are left to `check_nodes`.
std::size_t check_numbering(const Mesh& mesh, const Numbering& numbering);
std::size_t check_numbering(const Mesh& mesh, const Numbering& numbering,
                            std::span<const double> points);
void check_nodes(const Numbering& numbering, std::span<const std::int32_t> nodes);

/// Takes `values`, which are [node][component] at the `stride` nodes that `from` lists for each
/// element, to the nodes of `numbering`. The last element to hold a node gives its value.
[[nodiscard]] std::vector<double> resample(const fe::Interpolator& map,
                                           std::span<const double> values, int components,
                                           std::span<const std::int32_t> from, std::size_t stride,
                                           const Numbering& numbering, std::size_t elements);

}  // namespace kiln::meshing
