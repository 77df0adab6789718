#pragma once
#include <vector>

#include "kiln/mesh.hpp"

namespace kiln {

struct Mesh::State {
  MeshData data;
  std::vector<Face> boundary;
};

}  // namespace kiln
