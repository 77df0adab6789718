#pragma once
#include <span>
#include <vector>

#include "form/symbol.hpp"
#include "kiln/mesh.hpp"

namespace kiln::fem {

/// A volume, an area or a length, for each of some elements. Only an area looks at `Face::local`.
[[nodiscard]] std::vector<double> sizes_of(const Mesh& mesh, form::Geometric quantity,
                                           std::span<const Face> places);

}  // namespace kiln::fem
