#pragma once
#include <vector>

#include "kiln/mesh.hpp"

namespace kiln {

struct Mesh::State {
  MeshData data;
  std::vector<Face> boundary;
  std::shared_ptr<const meshing::Part> part;
};

}  // namespace kiln
