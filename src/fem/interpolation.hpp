#pragma once
#include <functional>
#include <string_view>

#include "fem/node_sources.hpp"

namespace kiln::fem {

/// Gives the entries of a value at each of some places in turn.
using ValuesAt = std::function<std::vector<double>(std::span<const Position>)>;

/// The DoFs of a field at `sources.nodes()`, as [node][component], for the entries of a value.
/// Collective; if one is not finite, all ranks throw, naming `what` and the place.
[[nodiscard]] std::vector<double> interpolate(const std::shared_ptr<const MeshDomain>& domain,
                                              const FieldLayout& field, const NodeSources& sources,
                                              std::vector<form::Scalar> entries,
                                              std::string_view what);

/// The same for all the fields of a space, each from its `sources`, with one call of `values`.
[[nodiscard]] std::vector<std::vector<double>> interpolate(const SpaceState& space,
                                                           std::span<const NodeSources> sources,
                                                           const ValuesAt& values);

/// The entries of `value` that belong to a field of `space`. A scalar stands for all of them.
/// Throws, naming `what`, if the shape is another.
[[nodiscard]] std::vector<form::Scalar> entries_for(const SpaceState& space, int field,
                                                    const fe::Expr& value, std::string_view what);

/// Throws unless `value`, which lies at a point of an element, is finite.
void check_finite(double value, const Mesh& mesh, std::int32_t element, const fe::Point& point,
                  std::string_view what);

}  // namespace kiln::fem
