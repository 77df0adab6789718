// The engine's own interface, on triangles and tetrahedra.
#include <gtest/gtest.h>

#include <numeric>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/meshes.hpp"
#include "kiln/boundary.hpp"
#include "kiln/locate.hpp"

namespace kiln::test {
namespace {

class Simplices : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Simplices);

TEST_P(Simplices, HaveSpacesFacesAndNormals) {
  for (const Cells cells : {Cells::triangles, Cells::tetrahedra}) {
    const Mesh mesh = shuffled_mesh(cells, 2, Warp::distorted);
    const int d = mesh.dimension();
    const Space space(device(), mesh, 3);
    EXPECT_EQ(space.size(), d == 2 ? 49U : 343U);
    EXPECT_EQ(space.basis().order(), 3);
    EXPECT_EQ(space.basis().rule(), Quadrature::gauss(5));
    EXPECT_EQ(space.with_rule(Quadrature::gauss(1)).basis().points_per_element(), 1);

    const Numbering numbering = number_nodes(mesh, 3);
    const std::vector<double> places = node_coordinates(mesh, numbering, space.basis().nodes());
    std::vector<double> cubic;
    for (std::size_t i = 0; i < places.size(); i += d) {
      cubic.push_back(places[i] * places[i] * places[i + 1]);
    }
    const Location location = Locator(mesh).find({0.3, 0.6, d == 2 ? 0 : 0.2}).value_or(Location{});
    EXPECT_NEAR(value_at(mesh, numbering, space.basis().nodes(), cubic, location), 0.054, 1e-13);

    const std::vector<Face>& faces = mesh.face_group("ymin").faces;
    const std::vector<std::int32_t> entries = entries_on_faces(space, faces);
    EXPECT_EQ(entries.size(), d == 2 ? 7U : 49U);
    for (const std::int32_t entry : entries) EXPECT_NEAR(places[entry * d + 1], 0, 1e-14);

    const PointData normals =
        outward_normals(coordinates(device(), mesh, Quadrature::gauss(2)), faces);
    const std::vector<double> values = Buffer<double>(normals.values).download();
    EXPECT_NEAR(std::accumulate(values.begin(), values.end(), 0.0), -1, 1e-13);
  }
}

TEST(Simplex, OtherMeshesAreSentToSplitOrToForms) {
  for (const Cells cells : {Cells::mixed_flat, Cells::prisms}) {
    EXPECT_TRUE(fails_with([&] { (void)number_nodes(shuffled_mesh(cells, 2), 1); },
                           {"split()", "FunctionSpace"}));
  }
}

}  // namespace
}  // namespace kiln::test
