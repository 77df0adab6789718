#pragma once
#include <optional>
#include <vector>

#include "kiln/fem/function.hpp"
#include "kiln/locate.hpp"

namespace kiln::model {

/// Where each point lies, on one rank. Throws for one that is outside the mesh. Collective.
[[nodiscard]] std::vector<std::optional<Location>> locate_probes(
    const std::vector<std::vector<double>>& points, const Mesh& mesh);

/// Collective.
[[nodiscard]] std::vector<double> read_probes(const std::vector<std::optional<Location>>& places,
                                              const fe::Function& u);

}  // namespace kiln::model
