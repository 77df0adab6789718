#include "kiln/boundary.hpp"

#include "embedded/fem.hpp"
#include "kiln/operator.hpp"
#include "support/fail.hpp"

namespace kiln {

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
