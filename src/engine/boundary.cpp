#include "kiln/boundary.hpp"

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
  // A face's tangents are the element's other axes in order, which is left-handed about axis 1.
  std::vector<double> signs;
  signs.reserve(faces.size());
  for (const Face& face : faces)
    signs.push_back((face.local % 2 == 1) == (face.local / 2 == 1) ? -1 : 1);
  const Device& device = geometry.space.device();
  const Basis constant(dimension - 1, 0, surface.space.basis().rule());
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
