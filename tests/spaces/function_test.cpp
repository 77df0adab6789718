#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/fields.hpp"
#include "common/meshes.hpp"
#include "common/scratch.hpp"
#include "kiln/cells.hpp"

namespace kiln::test {
namespace {

using namespace fe;
using fe::Function;

class Functions : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Functions);

TEST_P(Functions, ViewsOfAMixedFunctionShareItsValues) {
  const Mesh mesh = shuffled_mesh(Cells::triangles, 3);
  const Expr x = spatial_coordinate(mesh);
  const FunctionSpace space(mesh, {lagrange(2, {2}), raviart_thomas(1), lagrange(1)}, {device()});
  EXPECT_EQ(space.size(), 2 * 49 + 33 + 16);
  EXPECT_EQ(space.shape(), Extents{5});
  EXPECT_EQ(space.sub(0).sub(1).size(), 49);
  EXPECT_EQ(space.sub(0).sub(1).entries()[3], 7);
  EXPECT_TRUE(space.sub(2) == space.sub(2) && space.sub(2).whole() == space);
  EXPECT_FALSE(space.sub(0).sub(0) == space.sub(0).sub(1));

  const Function w(space);
  w.interpolate(as_vector({x[0] * x[1], 1, 2, 3, x[0]}));
  w.sub(0).sub(1).interpolate(w.sub(2) * w.sub(2));
  w.sub(1).interpolate(w.sub(1) + x);
  const std::vector<double> expected{0.06, 0.09, 2.3, 3.2, 0.3};
  const std::vector<double> found = w.at({0.3, 0.2});
  for (int i = 0; i < 5; ++i) EXPECT_NEAR(found[i], expected[i], 1e-13) << i;

  const Function component = w.sub(0).sub(1).copy();
  const Function pressure = w.sub(2).copy();
  w.interpolate(0);
  EXPECT_EQ(pressure.values().size(), 16U);
  EXPECT_LT(largest(component - x[0] * x[0], 2) + largest(pressure - x[0], 2), 1e-13);
  EXPECT_TRUE(fails_with([&] { (void)space.sub(3); }, {"3 fields", "no sub-space 3"}));
  EXPECT_TRUE(fails_with([&] { (void)space.sub(1).sub(0); }, {"Raviart-Thomas"}));
}

TEST(Function, HoldsTensorsAndSecondDerivatives) {
  for (const Cells cells : {Cells::tetrahedra, Cells::hexahedra, Cells::prisms}) {
    const Mesh mesh = shuffled_mesh(cells, 2, Warp::curved);
    const Expr x = spatial_coordinate(mesh);
    // On cells of order 2, a quadratic has order 4.
    const Function u(FunctionSpace(mesh, lagrange(4)));
    u.interpolate(x[0] * x[1] + x[2] * x[2]);
    const Function hessian(FunctionSpace(mesh, discontinuous(1, {3, 3})));
    hessian.interpolate(grad(grad(u)));
    EXPECT_LT(largest(hessian - as_matrix({{0, 1, 0}, {1, 0, 0}, {0, 0, 2}}), 3), 1e-9);
  }
}

TEST(Function, TakesValuesFromACallOrFromAnotherMesh) {
  const Mesh mesh = shuffled_mesh(Cells::tetrahedra, 2, Warp::distorted);
  const Function u(FunctionSpace(mesh, {nedelec(2), lagrange(1)}));
  int calls = 0;
  u.interpolate([&](std::span<const Position> places) {
    ++calls;
    std::vector<double> values;
    for (const Position& p : places)
      values.insert(values.end(), {p[1], p[2], 2 * p[0], p[0] - p[1]});
    return values;
  });
  EXPECT_EQ(calls, 1);
  const Mesh other = shuffled_mesh(Cells::prisms, 3);
  const Function v(FunctionSpace(other, lagrange(1, {4})));
  v.interpolate(u);
  const Expr x = spatial_coordinate(other);
  EXPECT_LT(largest(v - as_vector({x[1], x[2], 2 * x[0], x[0] - x[1]}), 3), 1e-10);
  EXPECT_TRUE(fails_with([&] { u.interpolate([](auto) { return std::vector<double>(3); }); },
                         {"3 numbers", "a vector of 4"}));
}

TEST(Function, RefusesWhatItCannotHoldAndStaysAsItWas) {
  const Mesh mesh = shuffled_mesh(Cells::quadrilaterals, 2);
  const Expr x = spatial_coordinate(mesh);
  const FunctionSpace space(mesh, lagrange(1));
  const Function u(space);
  u.interpolate(7);
  const auto refuses = [&](const Expr& value, std::initializer_list<std::string_view> words) {
    return fails_with([&] { u.interpolate(value); }, words);
  };
  EXPECT_TRUE(refuses(1 / inner(x, x), {"not finite at (0, 0, 0)"}));
  EXPECT_TRUE(refuses(x, {"a vector of 2", "a scalar"}));
  EXPECT_TRUE(refuses(trial(space), {"trial function"}));
  EXPECT_TRUE(refuses(facet_normal(mesh)[0], {"facet normal"}));
  EXPECT_TRUE(refuses(u(Side::plus), {"side"}));
  EXPECT_EQ(u.values().download(), std::vector<double>(9, 7));
  EXPECT_TRUE(fails_with([&] { (void)u.at({2, 0.5}); }, {"(2, 0.5, 0)", "outside"}));
  EXPECT_TRUE(fails_with([&] { (void)FunctionSpace(shuffled_mesh(Cells::prisms, 1), nedelec(1)); },
                         {"Nedelec", "prism"}));
}

TEST(Function, SeesABoundaryExactlyWhereItIs) {
  // A coordinate that rounding took outside the box would have no root.
  for (const Cells cells : all_cells()) {
    const Mesh mesh = shuffled_mesh(cells, 3, Warp::distorted);
    const Expr x = spatial_coordinate(mesh);
    const Function u(FunctionSpace(mesh, lagrange(5)));
    EXPECT_NO_THROW(u.interpolate(sqrt(x[0]) + sqrt(1 - x[mesh.dimension() - 1])))
        << name_of(cells);
  }
}

TEST(Function, FollowsItsConstantsAndMaterials) {
  const Mesh mesh = shuffled_mesh(Cells::mixed_solid, 2);
  const Expr x = spatial_coordinate(mesh);
  const Constant scale(2);
  const Expr k = by_material(mesh, {{"left", 5}, {"right", scale * x[1]}});
  const std::array<Position, 2> points{{{0.2, 0.3, 0.4}, {0.7, 0.25, 0.4}}};
  scale.set(4);
  const std::vector<double> values = probe(k, points);
  EXPECT_EQ(values[0], 5);
  EXPECT_NEAR(values[1], 1, 1e-12);
  EXPECT_EQ(probe(by_material(mesh, {{"right", as_vector({1, 2})}}, 0), points),
            (std::vector<double>{0, 0, 1, 2}));
  EXPECT_TRUE(fails_with([&] { (void)by_material(mesh, {{"left", 1}}); }, {"none of the groups"}));
  EXPECT_TRUE(fails_with([&] { (void)by_material(mesh, {{"steel", 1}}, 0); }, {"steel", "left"}));
  EXPECT_TRUE(fails_with([&] { scale.set(std::array{1.0, 2.0}); }, {"a scalar", "2 numbers"}));
}

TEST(Function, KnowsTheSizesOfItsCells) {
  const Mesh mesh = shuffled_mesh(Cells::tetrahedra, 2);
  const Expr sizes = as_vector({cell_volume(mesh), cell_diameter(mesh), circumradius(mesh),
                                shortest_edge(mesh), longest_edge(mesh)});
  const double diagonal = std::sqrt(3) / 2;
  EXPECT_LT(largest(sizes - as_vector({1.0 / 48, diagonal, diagonal / 2, 0.5, diagonal}), 3),
            1e-13);
}

TEST(Function, LivesOnASurface) {
  // The first triangle lies in the plane z = x + y, whose normal is along (1, 1, -1).
  const Mesh mesh = mesh_from_arrays(std::vector<double>{0, 0, 0, 1, 0, 1, 0, 1, 1, 1, 1, 3}, 3,
                                     {{Shape::triangle, {0, 1, 2, 1, 3, 2}}});
  const Expr x = spatial_coordinate(mesh);
  const Function u(FunctionSpace(mesh, {lagrange(1), nedelec(1), raviart_thomas(1)}));
  u.interpolate(as_vector({x[0], 1, -1, 0, 1, -1, 0}));
  const std::array<Position, 1> point{{{0.2, 0.3, 0.5}}};
  EXPECT_LT(largest(probe(grad(u.sub(0)) - as_vector({2, -1, 1}) / 3, point)), 1e-13);
  EXPECT_LT(largest(probe(u.sub(1) - as_vector({1, -1, 0}), point)), 1e-13);
  EXPECT_NEAR(std::abs(probe(cell_normal(mesh), point)[2]), 1 / std::sqrt(3), 1e-13);
}

TEST(Function, CarriesAFluxOverASurfaceWhicheverWayItsCellsFace) {
  const std::vector<double> corners{0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 1};
  for (const int first : {1, 3}) {
    const Mesh mesh =
        mesh_from_arrays(corners, 3, {{Shape::triangle, {0, 1, 2, first, 4 - first, 2}}});
    const Function u = random_function({mesh, raviart_thomas(2)});
    // These lie in either triangle, and point across the edge between the two.
    const std::array<Position, 2> across{{{1, 1, 0}, {1, 1, 2}}};
    std::array<double, 2> fluxes{};
    for (int side = 0; side < 2; ++side) {
      const auto [x, y, z] = across[side];
      const double step = side == 0 ? -1e-8 : 1e-8;
      const std::vector<double> value = u.at({0.3 + step * x, 0.7 + step * y, step * z});
      fluxes[side] = (value[0] * x + value[1] * y + value[2] * z) / std::hypot(x, y, z);
    }
    EXPECT_NEAR(fluxes[0], fluxes[1], 1e-5) << first;
  }
}

TEST(Function, IsPeriodicWhereItsMeshIs) {
  for (const Cells cells : {Cells::tetrahedra, Cells::hexahedra}) {
    for (const int n : {1, 3}) {
      const Mesh mesh =
          shuffled_mesh(cells, n).with_periodic("xmin", "xmax").with_periodic("ymin", "ymax");
      EXPECT_EQ(FunctionSpace(mesh, lagrange(3)).size(), 9 * n * n * (3 * n + 1));
      EXPECT_EQ(FunctionSpace(mesh, lagrange(1), {.is_periodic = false}).size(),
                std::pow(n + 1, 3));
      const Function w = random_function({mesh, {lagrange(4), nedelec(3), raviart_thomas(3)}});
      const Expr traces = as_vector({w[0], w[2], w[3], w[4]});
      const std::vector<double> ends = probe(traces, {{{0, 0.13, 0.58}, {1, 0.13, 0.58}}});
      for (int i = 0; i < 4; ++i) EXPECT_NEAR(ends[i], ends[4 + i], 1e-8) << i;
    }
  }
}

TEST_P(Functions, ComeBackFromTheirFiles) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/u.kiln";
  const Mesh mesh = shuffled_mesh(Cells::tetrahedra, 2, Warp::curved);
  const FunctionSpace space(mesh, {lagrange(3, {3}), nedelec(2), discontinuous(0)}, {device()});
  const Function u = random_function(space);
  u.save(path);
  const Function v(space);
  v.load(path);
  EXPECT_LT(largest(u - v, 3), 1e-12);
  u.sub(0).save(path);
  const Function part(space.sub(0).collapsed());
  part.load(path);
  EXPECT_EQ(part.values().download(), u.sub(0).copy().values().download());

  const auto refuses = [&](const FunctionSpace& other,
                           std::initializer_list<std::string_view> words) {
    return fails_with([&] { Function(other).load(path); }, words);
  };
  EXPECT_TRUE(refuses({mesh, lagrange(2, {3})}, {"'Lagrange 3 [3]', not 'Lagrange 2 [3]'"}));
  EXPECT_TRUE(refuses({mesh.refined(), lagrange(3, {3})}, {"another mesh", "48", "384"}));
  const Mesh moved = mesh.moved([](const Position& p) {
    return Position{p[0] * 1.000001, p[1], p[2]};
  });
  EXPECT_TRUE(refuses({moved, lagrange(3, {3})}, {"another mesh"}));
  std::filesystem::resize_file(path, std::filesystem::file_size(path) - 9);
  EXPECT_TRUE(refuses(part.space(), {"u.kiln", "cut short"}));
  folder.write("u.kiln", "1 2 3");
  EXPECT_TRUE(refuses(part.space(), {"not a function"}));
}

TEST(Function, LoadsVersionOneOfItsFormat) {
  const Mesh mesh = Mesh::read("examples/meshes/block.msh");
  const Expr x = spatial_coordinate(mesh);
  const Function expected(FunctionSpace(mesh, {lagrange(2), nedelec(1)}));
  expected.interpolate(as_vector({x[0] * x[1], x[1], x[2], x[0] - x[1]}));
  const Function stored(expected.space());
  stored.load("tests/spaces/block_version_1.kiln");
  const std::vector<double> a = stored.values().download(), b = expected.values().download();
  for (std::size_t i = 0; i < a.size(); ++i) ASSERT_NEAR(a[i], b[i], 1e-12) << i;
}

}  // namespace
}  // namespace kiln::test
