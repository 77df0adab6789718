#pragma once
// A function's file, which docs/forms.md describes. `sources` are those of each field on all
// elements. Both calls are collective, and throw on all ranks.
#include <string>

#include "fem/node_sources.hpp"

namespace kiln::fem {

/// The file's bytes, on rank 0.
[[nodiscard]] std::string save_function(const SpaceState& space,
                                        std::span<const NodeSources> sources,
                                        std::span<const double> vector);

/// Each field's entries, as [node][component], from the bytes that rank 0 gives.
[[nodiscard]] std::vector<std::vector<double>> load_function(std::string_view file,
                                                             const std::string& path,
                                                             const SpaceState& space,
                                                             std::span<const NodeSources> sources);

}  // namespace kiln::fem
