#include "kiln/boundary.hpp"

#include <cmath>

#include "element/algebra.hpp"
#include "embedded/engine.hpp"
#include "kiln/operator.hpp"
#include "support/fail.hpp"

namespace kiln {

std::vector<std::int32_t> entries_on_faces(const Space& space, std::span<const Face> faces) {
  require(space.size() <= INT32_MAX, "entries have 32-bit indices, but this space has {}",
          space.size());
  const Restriction restriction = space.on_faces(faces).restriction();
  std::vector<std::int32_t> entries;
  for (std::int32_t face = 0; face < restriction.element_count(); ++face) {
    for (int node = 0; node < restriction.nodes_per_element(); ++node) {
      for (int c = 0; c < restriction.components(); ++c) {
        entries.push_back(static_cast<std::int32_t>(restriction.position(face, node, c)));
      }
    }
  }
  return space.gather_scatter().with_copies(entries);
}

PointData outward_normals(const Function& geometry, std::span<const Face> faces) {
  const int dimension = geometry.space.basis().dimension();
  require(geometry.space.restriction().components() == dimension,
          "normals need a geometry with {} components, not {}", dimension,
          geometry.space.restriction().components());
  const Function surface = geometry.on_faces(faces);
  const fe::ReferenceCell& cell = fe::reference_cell(geometry.space.basis().cell());
  std::vector<double> signs;
  signs.reserve(faces.size());
  for (const Face& face : faces) {
    const fe::Frame tangents = cell.embedding(dimension - 1, face.local).tangents;
    signs.push_back(std::copysign(
        1, fe::dot(fe::facet_normal(tangents, dimension), cell.outward_normal(face.local))));
  }
  const Device& device = geometry.space.device();
  const Basis& on_face = surface.space.basis();
  const Basis constant = Basis::on_cell(on_face.cell(), {0}, on_face.rule());
  const Space by_face(
      Restriction::element_local(device, constant, static_cast<std::int32_t>(faces.size())),
      constant);
  PointData normals(surface.space, dimension);
  Operator({Source("kiln/normals.okl", embedded::normals_okl),
            "outward_normal",
            {.defines = {{"DIM", dimension}}}},
           {gradient(surface), value(Function{by_face, device.upload(signs)}), weight()},
           {stored(normals)})
      .apply();
  return normals;
}

}  // namespace kiln
