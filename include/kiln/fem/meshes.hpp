#pragma once
#include <cstdint>
#include <string>

#include "kiln/comm.hpp"
#include "kiln/mesh.hpp"

// Meshes that are ready for any form. Under a launcher each rank gets its part, with ghosts.
namespace kiln::fe {

using kiln::Mesh;

/// `path` is a Gmsh file, or a box as `Mesh::open` takes it.
[[nodiscard]] Mesh read_mesh(const std::string& path, const Comm& comm = Comm::world());

/// The unit line, square or cube, with the groups xmin to zmax.
[[nodiscard]] Mesh box(std::int64_t nx, const Comm& comm = Comm::world());
[[nodiscard]] Mesh box(std::int64_t nx, std::int64_t ny, Shape cell = Shape::triangle,
                       const Comm& comm = Comm::world());
[[nodiscard]] Mesh box(std::int64_t nx, std::int64_t ny, std::int64_t nz,
                       Shape cell = Shape::tetrahedron, const Comm& comm = Comm::world());

}  // namespace kiln::fe
