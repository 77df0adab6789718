#include "kiln/fem/constraints.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/fields.hpp"
#include "common/meshes.hpp"

namespace kiln::test {
namespace {

using namespace fe;
using fe::Function;

/// A function that meets the conditions, and is otherwise random.
Function any_that_meets(const Constraints& constraints) {
  Function u = random_function(constraints.space());
  constraints.to_axes(u.values());
  constraints.impose(u.values());
  constraints.from_axes(u.values());
  return u;
}

std::vector<Position> on_side(int axis, double place) {
  std::vector<Position> points = scattered_points(3, 12);
  for (Position& point : points) point[axis] = place;
  return points;
}

std::size_t count_fixed(const FunctionSpace& space, const std::vector<Dirichlet>& conditions) {
  return Constraints(space, conditions).fixed().size();
}

class Conditions : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Conditions);

TEST(Dirichlet, FixesGroupsOfEveryDimension) {
  const Mesh mesh = shuffled_mesh(Cells::tetrahedra, 2);
  const FunctionSpace space(mesh, lagrange(2));
  const auto count = [&](const char* group) { return count_fixed(space, {{space, 0, group}}); };
  EXPECT_EQ(count("origin"), 1U);
  EXPECT_EQ(count("x_axis"), 5U);
  EXPECT_EQ(count("ymax"), 25U);
  EXPECT_EQ(count("left"), 75U);
  EXPECT_EQ(count("all"), 125U - 27);
  const Region middle = mesh.region(2, [](const Position& p) { return p[2] == 0.5; });
  EXPECT_EQ(count_fixed(space, {{space, 0, middle}}), 25U);
}

TEST_P(Conditions, HoldInFieldsAndComponentsAndTheLaterWins) {
  const Mesh mesh = shuffled_mesh(Cells::mixed_solid, 2);
  const Expr x = spatial_coordinate(mesh);
  const FunctionSpace space(mesh, {lagrange(2, {3}), lagrange(1)}, {device()});
  const Constant lid(1);
  const Constraints constraints(space, {{space.sub(0), x * x[1], "xmax"},
                                        {space.sub(0).sub(1), lid, "zmax"},
                                        {space.sub(1), 3, "origin"}});
  EXPECT_EQ(constraints.fixed().size(), 75U + 20 + 1);
  EXPECT_FALSE(constraints.has_axes());
  lid.set(-2);
  const Function w = any_that_meets(constraints);
  EXPECT_LT(largest(probe(w[0] - x[1], on_side(0, 1))), 1e-10);
  EXPECT_LT(largest(probe(w[1] + 2, on_side(2, 1))), 1e-10);
  EXPECT_NEAR(w.at({0, 0, 0})[3], 3, 1e-10);

  const Constraints coarse = constraints.on(space.with_fields({lagrange(1, {3}), lagrange(1)}));
  EXPECT_EQ(coarse.fixed().size(), 27U + 6 + 1);
  EXPECT_LT(largest(probe(any_that_meets(coarse)[1], on_side(2, 1))), 1e-10);
  EXPECT_EQ(constraints.of_field(0).fixed().size(), 95U);
  EXPECT_EQ(constraints.on({mesh.refined(), coarse.space().fields()}).fixed().size(), 96U);
}

TEST(Dirichlet, FixesTheTracesOfVectorElements) {
  for (const Cells cells : {Cells::tetrahedra, Cells::hexahedra}) {
    const Mesh mesh = shuffled_mesh(cells, 2);
    const Expr x = spatial_coordinate(mesh);
    const Expr g = as_vector({x[1] + 1, x[2] * x[1], 2 - x[1]});
    const FunctionSpace space(mesh, {nedelec(3), raviart_thomas(3)});
    const Function w = any_that_meets({space,
                                       {{space.sub(0), g, "xmin"},
                                        {space.sub(1), g, "xmin"},
                                        Dirichlet::normal(space.sub(1), x[0], "ymin")}});
    const Expr gaps = as_vector({w[1] - g[1], w[2] - g[2], w[3] - g[0]});
    EXPECT_LT(largest(probe(gaps, on_side(0, 0))), 1e-8);
    EXPECT_LT(largest(probe(w[4] + x[0], on_side(1, 0))), 1e-8);
    EXPECT_GT(largest(probe(w[0] - g[0], on_side(0, 0))), 0.1);
  }
}

TEST_P(Conditions, AlongNormalsLockEdgesAndCorners) {
  const auto sheared = [](const Position& p) {
    return Position{p[0] + 0.3 * p[1], p[1] + 0.2 * p[2], p[2] + 0.1 * p[0]};
  };
  const Mesh box = shuffled_mesh(Cells::mixed_solid, 2);
  const FunctionSpace upright(box, lagrange(2, {3}), {device()});
  const Constraints plain(upright, {Dirichlet::normal(upright, 0, "all")});
  EXPECT_FALSE(plain.has_axes());
  EXPECT_EQ(plain.fixed().size(), 6U * 25);

  const FunctionSpace space(box.moved(sheared), lagrange(2, {3}), {device()});
  const Expr flow = as_vector({1, 2, 3});
  const Constraints slip(space, {Dirichlet::normal(space, flow, "all")});
  EXPECT_TRUE(slip.has_axes());
  EXPECT_EQ(slip.fixed().size(), 6U * 25);
  const Function u = any_that_meets(slip);
  std::vector<Position> points = on_side(0, 1);
  std::ranges::transform(points, points.begin(), sheared);
  EXPECT_LT(largest(probe(dot(u - flow, as_vector({1, -0.3, 0.06})), points)), 1e-10);
  EXPECT_GT(largest(probe(u - flow, points)), 0.1);
  EXPECT_LT(largest(probe(u - flow, {{sheared({1, 1, 0})}})), 1e-10);
}

TEST(Dirichlet, NormalsFollowACurvedWall) {
  for (const Cells cells : {Cells::tetrahedra, Cells::hexahedra, Cells::triangles}) {
    const Mesh mesh = sector(cells, 4, 1.2);
    const Expr x = spatial_coordinate(mesh);
    const FunctionSpace space(mesh, lagrange(2, {mesh.dimension()}));
    const Constraints slip(space, {Dirichlet::normal(space, 2, "xmax")});
    EXPECT_EQ(slip.fixed().size(), mesh.dimension() == 3 ? 81U : 9U);
    const Function u = any_that_meets(slip);
    std::vector<Position> nodes;
    for (int i = 0; i <= 8; ++i) nodes.push_back({std::cos(0.15 * i), std::sin(0.15 * i), 0.5});
    EXPECT_LT(largest(probe(u[0] * x[0] + u[1] * x[1] - 2, nodes)), 0.01) << name_of(cells);
  }
}

TEST_P(Conditions, TieVectorsAcrossARotatedPair) {
  const double angle = 0.9;
  const Mesh mesh = sector(Cells::tetrahedra, 2, angle);
  const FunctionSpace space(mesh, {lagrange(2, {3}), lagrange(1)}, {device()});
  EXPECT_EQ(space.size(), 3 * 100 + 18);
  const Constraints constraints(space, {{space.sub(0).sub(2), 1, "zmax"}});
  const Function w = any_that_meets(constraints);
  const std::vector<double> a = w.at({0.7, 0, 0.4});
  const std::vector<double> b = w.at({0.7 * std::cos(angle), 0.7 * std::sin(angle), 0.4});
  EXPECT_NEAR(b[0], a[0] * std::cos(angle) - a[1] * std::sin(angle), 1e-9);
  EXPECT_NEAR(b[1], a[0] * std::sin(angle) + a[1] * std::cos(angle), 1e-9);
  EXPECT_NEAR(b[2], a[2], 1e-9);
  EXPECT_NEAR(b[3], a[3], 1e-9);
  EXPECT_NEAR(w.at({0.7, 0.2, 1})[2], 1, 1e-9);

  // In the nodes' axes, the identity counts the entries that each unknown has.
  const std::size_t size = space.vector_size();
  const Buffer<double> ones = device().upload(std::vector<double>(size, 1));
  const auto copy = [](const Memory& x, const Memory& y) { y.copy_from(x); };
  const LinearOperator tied = constraints.in_axes(
      LinearOperator(device(), size, copy).with_diagonal([&](const Memory& d) { copy(ones, d); }));
  const Buffer<double> image(tied.allocate_vector()), diagonal(tied.allocate_vector());
  tied.apply(ones, image);
  tied.diagonal(diagonal);
  for (const std::vector<double>& counts : {image.download(), diagonal.download()}) {
    EXPECT_EQ(std::ranges::count_if(counts, [](double c) { return std::abs(c - 2) < 1e-12; }), 150);
  }

  const Sparse q = constraints.axes();
  const Function turned = w.copy();
  constraints.to_axes(turned.values());
  const std::vector<double> in_axes = turned.values().download();
  std::vector<double> gaps = w.values().download();
  for (int row = 0; row < q.row_count(); ++row) {
    q.for_row(row, [&](int column, double entry) { gaps[row] -= entry * in_axes[column]; });
  }
  EXPECT_LT(largest(gaps), 1e-13);
}

TEST(Dirichlet, AVectorOnTheAxisOfARotationLiesAlongIt) {
  const Mesh square = shuffled_mesh(Cells::hexahedra, 2);
  const Mesh quarter = square.with_periodic("ymin", "xmin", [](const Position& p) {
    return Position{-p[1], p[0], p[2]};
  });
  const Constraints constraints({quarter, lagrange(2, {3})}, {});
  EXPECT_EQ(constraints.fixed().size(), 10U);
  const std::vector<double> value = any_that_meets(constraints).at({0, 0, 0.3});
  EXPECT_LT(std::hypot(value[0], value[1]), 1e-12);
  EXPECT_GT(std::abs(value[2]), 1e-3);
}

TEST(Dirichlet, RefusesDifferentValuesOnJoinedFaces) {
  const Mesh mesh = shuffled_mesh(Cells::triangles, 3).with_periodic("xmin", "xmax");
  const FunctionSpace space(mesh, lagrange(2));
  const Expr y = spatial_coordinate(mesh)[1];
  EXPECT_EQ(count_fixed(space, {{space, 0}}), 12U);
  const Constraints alike(space, {{space, y, "xmin"}, {space, y, "xmax"}, {space, 5, "ymax"}});
  EXPECT_NEAR(any_that_meets(alike).at({1, 0.4})[0], 0.4, 1e-12);
  EXPECT_TRUE(fails_with(
      [&] {
        any_that_meets({space, {{space, 0, "xmin"}, {space, y, "xmax"}}});
      },
      {"'xmin'", "'xmax'", "differ by 1", "is_periodic"}));
  const FunctionSpace apart(mesh, lagrange(2), {.is_periodic = false});
  EXPECT_EQ(count_fixed(apart, {{apart, 0}}), 24U);

  const Mesh bent = sector(Cells::triangles, 2, 1);
  const FunctionSpace vectors(bent, lagrange(1, {2}));
  const auto on_both = [&](const Expr& value) {
    return any_that_meets({vectors, {{vectors, value, "ymin"}, {vectors, value, "ymax"}}});
  };
  EXPECT_NEAR(on_both(spatial_coordinate(bent)).at({std::cos(1), std::sin(1)})[1], std::sin(1),
              1e-9);
  EXPECT_TRUE(fails_with([&] { on_both(as_vector({1, 0})); }, {"differ by"}));
}

TEST(Dirichlet, NamesWhatIsWrong) {
  const Mesh mesh = shuffled_mesh(Cells::tetrahedra, 2);
  const Expr x = spatial_coordinate(mesh);
  const FunctionSpace space(mesh, lagrange(1));
  const FunctionSpace vectors(mesh, lagrange(1, {3}));
  EXPECT_TRUE(fails_with([&] { Dirichlet(space, 0, "top"); }, {"'top'", "zmax", "x_axis"}));
  EXPECT_TRUE(fails_with([&] { Dirichlet({mesh, discontinuous(1)}, 0); }, {"discontinuous", "ds"}));
  EXPECT_TRUE(fails_with(
      [&] {
        Dirichlet({mesh, raviart_thomas(1)}, 0, "x_axis");
      },
      {"Raviart-Thomas", "'x_axis'"}));
  EXPECT_TRUE(fails_with([&] { Dirichlet(space, x, "xmin"); }, {"'xmin'", "a vector of 3"}));
  EXPECT_TRUE(fails_with([&] { (void)Dirichlet::normal(space, 0, "xmin"); }, {"3 components"}));
  const Region middle = mesh.region(2, [](const Position& p) { return p[2] == 0.5; });
  EXPECT_TRUE(fails_with([&] { (void)Dirichlet::normal(vectors, 0, middle); }, {"outward normal"}));
  EXPECT_TRUE(fails_with([&] { Dirichlet(space, 0, Region{2}); }, {"no part of the mesh"}));
  EXPECT_TRUE(fails_with([&] { Constraints(vectors, {{space, 0}}); }, {"another space"}));
  EXPECT_TRUE(fails_with(
      [&] {
        any_that_meets({space, {{space, log(x[0] + x[1] + x[2]), "xmin"}}});
      },
      {"'xmin' is not finite at (0, 0, 0)"}));
}

}  // namespace
}  // namespace kiln::test
