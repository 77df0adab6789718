#pragma once
#include <string>

#include "kiln/model/conduction.hpp"

namespace kiln::model {

/// The order that the problem asks for, or that suits the cells.
[[nodiscard]] int order_for(const fe::Conduction& problem, const Mesh& mesh);

/// This rank's part of the mesh, split and refined as the problem says. Throws before that if the
/// problem cannot fit in the device or in the host, or if the mesh has a crack. Collective.
[[nodiscard]] Mesh open_mesh(const fe::Conduction& problem, const std::string& spec,
                             const std::function<Device()>& device, const Comm& comm);

}  // namespace kiln::model
