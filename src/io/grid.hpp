#pragma once
#include <span>
#include <string>
#include <vector>

#include "kiln/io/vtk_grid.hpp"
#include "kiln/mesh.hpp"

namespace kiln::io {

/// The cells of this rank's elements, whose equispaced nodes are `element_nodes`, one after
/// another. `coordinates` are as the mesh has its own, and `cell_data` has a value for each
/// element. Collective.
[[nodiscard]] VtkGrid grid_of(const Mesh& mesh, int order,
                              std::span<const std::int32_t> element_nodes,
                              std::span<const double> coordinates,
                              const std::vector<VtkGrid::Array>& cell_data = {});

/// Throws unless each has a name of its own, by which alone a viewer tells them apart.
void check_names(const std::vector<std::string>& names);

/// Text as it may stand between quotation marks in XML.
[[nodiscard]] std::string xml_attribute(std::string_view text);

/// As `write_vtu` describes it. Collective.
std::string write_grid(const std::string& path, const Comm& comm, const VtkGrid& grid);

}  // namespace kiln::io
