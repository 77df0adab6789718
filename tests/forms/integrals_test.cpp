// Functionals whose values geometry, or the theorems of Gauss and Stokes, give.
#include <numbers>

#include "fixtures.hpp"
#include "kiln/cells.hpp"
#include "kiln/fem/meshes.hpp"
#include "kiln/form/parse.hpp"

namespace kiln::test {
namespace {

using std::numbers::pi;

class OnCells : public testing::TestWithParam<Cells> {};
INSTANTIATE_TEST_SUITE_P(Shapes, OnCells, testing::ValuesIn(all_cells()),
                         [](const auto& each) { return name_of(each.param); });

/// The integral over the cells of what has this flux, by Gauss's theorem.
Form through_faces(const Expr& flux, int degree) {
  return flux * ds.with_rule(degree) +
         (flux(Side::plus) + flux(Side::minus)) * dS.with_rule(degree);
}

TEST_P(OnCells, MeasureTheUnitBox) {
  for (const Warp warp : {Warp::none, Warp::distorted, Warp::curved}) {
    const auto [mesh, x, n, one] = OnCpu(shuffled_mesh(GetParam(), 2, warp));
    const int d = mesh.dimension();
    EXPECT_NEAR(number(one * dx), 1, 1e-13);
    EXPECT_NEAR(number(one * x[0] * dx), 0.5, 1e-13);
    EXPECT_NEAR(number(one * ds), 2 * d, 1e-13);
    EXPECT_NEAR(number(one * dot(x, n) * ds), d, 1e-13);
    EXPECT_NEAR(number(one * n[0] * ds("xmin")), -1, 1e-13);
    EXPECT_NEAR(number(one / fe::cell_volume(mesh) * dx), mesh.element_count(), 1e-11);
    EXPECT_NEAR(number(one / fe::facet_area(mesh) * ds), mesh.boundary_faces().size(), 1e-11);
    EXPECT_NEAR(number(avg(one) * inner(jump(x), jump(x)) * dS), 0, 1e-28);
  }
}

TEST_P(OnCells, ChooseRulesThatAreExactForPolynomials) {
  const auto [mesh, x, n, one] = OnCpu(shuffled_mesh(GetParam(), 2));
  const int d = mesh.dimension();
  EXPECT_NEAR(number(one * pow(x[0], 7) * dx), 1.0 / 8, 1e-14);
  EXPECT_NEAR(number(one * pow(x[d - 1], 5) * n[d - 1] * ds), 1, 1e-14);
  EXPECT_NEAR(number(one * x[0] * dx("right")), 3.0 / 8, 1e-14);
  EXPECT_NEAR(number(one * dx("right")("left") + one * dx(mesh.region("left"))), 1.5, 1e-14);
  const Expr k = fe::by_material(mesh, {{"left", 3}}, 5);
  EXPECT_NEAR(number(one * k * dx), 4, 1e-14);
  EXPECT_NEAR(number(avg(one) * jump(k, n)[0] * dS), -2, 1e-13);
  const Region middle =
      mesh.region(d - 1, [](const Position& p) { return std::abs(p[0] - 0.5) < 1e-9; });
  EXPECT_NEAR(number(avg(one * k) * dS(middle)), 4, 1e-14);
  EXPECT_NEAR(number(one * x[0] * ds(middle)), 0.5, 1e-14);
}

TEST_P(OnCells, ObeyGaussForEveryFamily) {
  const auto [mesh, x, n, one] = OnCpu(shuffled_mesh(GetParam(), 2, Warp::curved));
  const int d = mesh.dimension();
  std::vector kinds{lagrange(3, {d}), discontinuous(2, {d})};
  if (has_vector_families(GetParam()))
    kinds.insert(kinds.end(), {fe::nedelec(2), fe::raviart_thomas(2)});
  const Expr weights = outer(smooth_field(mesh, {d}), x) + fe::identity(d);
  for (const fe::ElementKind& kind : kinds) {
    SCOPED_TRACE(static_cast<int>(kind.family));
    const Function u = random_function(on_cpu(mesh, {kind}));
    const auto expect_equal = [](const Expr& inside, const Expr& flux) {
      EXPECT_NEAR(number(inside * dx.with_rule(15)), number(through_faces(flux, 15)), 2e-5);
    };
    expect_equal(div(u), dot(u, n));
    expect_equal(div(dot(u, weights)), dot(dot(u, weights), n));
    if (d == 2) expect_equal(curl(u), dot(perp(n), u));
    if (d == 3)
      expect_equal(dot(curl(u), fe::as_vector({1, 2, 3})),
                   dot(cross(n, u), fe::as_vector({1, 2, 3})));
    const bool has_pyramids = GetParam() == Cells::pyramids || GetParam() == Cells::mixed_solid;
    if (!has_pyramids) expect_equal(0.01 * div(grad(u[0])), 0.01 * dot(grad(u[0]), n));

    const Expr gap = jump(u), across = dot(gap, n(Side::plus));
    if (kind.family == fe::Family::discontinuous_lagrange) continue;
    const Expr none = kind.family == fe::Family::lagrange  ? gap
                      : kind.family == fe::Family::nedelec ? gap - across * n(Side::plus)
                                                           : across;
    EXPECT_NEAR(number(inner(none, none) * dS), 0, 1e-22);
  }
}

TEST(Integrals, KnowTheSizesOfCells) {
  const auto [mesh, x, n, one] = OnCpu(fe::box(2, 2, 2));
  EXPECT_NEAR(number(one * fe::cell_diameter(mesh) * dx), std::sqrt(0.75), 1e-14);
  EXPECT_NEAR(number(one * fe::circumradius(mesh) * dx), std::sqrt(0.75) / 2, 1e-14);
  EXPECT_NEAR(number(one * fe::shortest_edge(mesh) * dx), 0.5, 1e-14);
  const OnCpu flat(fe::box(1, 2, Shape::quadrilateral));
  EXPECT_NEAR(number(flat.one * fe::longest_edge(flat.mesh) * dx), 1, 1e-14);
  EXPECT_NEAR(number(flat.one * fe::cell_diameter(flat.mesh) * dx), std::sqrt(1.25), 1e-14);
}

TEST(Integrals, CrossPeriodicFaces) {
  const auto [mesh, x, n, one] = OnCpu(fe::box(3, 2, 2).with_periodic("xmin", "xmax"));
  EXPECT_NEAR(number(one * ds), 4, 1e-13);
  EXPECT_NEAR(number(avg(one) * jump(x[0], n)[0] * dS), 1, 1e-13);

  // Across a rotated pair, a field that turns with the sector has no jump.
  for (const Cells cells : {Cells::triangles, Cells::hexahedra}) {
    const OnCpu wedge(sector(cells, 2, pi / 3));
    const Function u(on_cpu(wedge.mesh, {discontinuous(2, wedge.x.shape())}));
    u.interpolate(wedge.x);
    EXPECT_NEAR(number((inner(jump(u), jump(u)) + inner(jump(grad(u)), jump(grad(u)))) * dS), 0,
                1e-22);
    EXPECT_NEAR(number(jump(u, wedge.n) * dS), 0, 1e-13);
  }
}

TEST(Integrals, LieOnSurfacesAndCurves) {
  const std::vector<double> corners{1, 0, 0, 0, 1, 0, -1, 0, 0, 0, -1, 0, 0, 0, 1, 0, 0, -1};
  const Mesh octahedron =
      mesh_from_arrays(corners, 3, {{Shape::triangle, {0, 1, 4, 1, 2, 4, 2, 3, 4, 3, 0, 4,
                                                       1, 0, 5, 2, 1, 5, 3, 2, 5, 0, 3, 5}}});
  const OnCpu flat(octahedron);
  EXPECT_NEAR(number(flat.one * div(flat.x) * dx), 8 * std::sqrt(3.0), 1e-13);
  EXPECT_NEAR(std::abs(number(flat.one * dot(flat.x, fe::cell_normal(octahedron)) * dx)), 4, 1e-13);

  const auto [ball, x, n, one] =
      OnCpu(octahedron.refined().quadratic().moved([](const Position& p) {
        const double radius = std::hypot(p[0], p[1], p[2]);
        return Position{p[0] / radius, p[1] / radius, p[2] / radius};
      }));
  const Function flux = random_function(on_cpu(ball, {fe::raviart_thomas(2)})),
                 u = random_function(on_cpu(ball, {lagrange(2)}));
  EXPECT_NEAR(number(div(u * flux) * dx.with_rule(20)), 0, 1e-12);
  EXPECT_NEAR(number(div(grad(u)) * dx.with_rule(24)), number(jump(grad(u), n) * dS.with_rule(24)),
              1e-8);
  // On a surface, Gauss's theorem has a term in the mean curvature.
  const Expr up = fe::cell_normal(ball);
  EXPECT_NEAR(number(one * (div(x) - dot(x, up) * div(up)) * dx.with_rule(24)),
              number(avg(one) * jump(x, n) * dS.with_rule(24)), 1e-8);

  const OnCpu path(mesh_from_arrays(corners, 3, {{Shape::line, {0, 1, 1, 4, 4, 2}}}));
  EXPECT_NEAR(number(path.one * dx), 3 * std::sqrt(2.0), 1e-14);
  EXPECT_NEAR(number(path.one * dot(path.x, path.n) * ds), std::sqrt(2.0), 1e-14);
}

TEST(Integrals, SumManyCellsAccurately) {
  const auto [mesh, x, n, one] = OnCpu(fe::box(200, 200));
  EXPECT_NEAR(number(one * 0.1 * dx), 0.1, 1e-16);
  EXPECT_NEAR(number(one * fe::parse("x * y^2 + z", mesh) * dx), 1.0 / 6, 1e-16);
}

TEST(Integrals, NameWhatIsWrong) {
  const auto [mesh, x, n, one] = OnCpu(fe::box(2, 2));
  const auto fails = [](const Form& form, std::initializer_list<std::string_view> words) {
    return fails_with([&] { (void)assemble(form); }, words);
  };
  EXPECT_TRUE(fails(one * ds("top"), {"top", "xmin", "ymax"}));
  EXPECT_TRUE(fails(one * n[0] * dx, {"facet normal", "use ds or dS"}));
  EXPECT_TRUE(fails(one * dS, {"a function has two values"}));
  EXPECT_TRUE(fails(jump(one) * dx, {"has a side", "dS"}));
  EXPECT_TRUE(fails(avg(one) * dS("xmin"), {"'xmin' has none", "use ds"}));
  EXPECT_TRUE(fails(Constant(1) * dx, {"names no mesh", "dx(mesh)"}));
  EXPECT_TRUE(fails(one * spatial_coordinate(fe::box(2, 2))[0] * dx, {"two different meshes"}));
  EXPECT_TRUE(fails_with([form = one * dx] { (void)Matrix(form); },
                         {"a Matrix takes", "no test or trial"}));
  Expr long_sum = x[0];
  for (int i = 0; i < 30'000; ++i) long_sum = sin(long_sum) + x[1];
  EXPECT_TRUE(fails(one * long_sum * dx, {"operations at each point", "50000"}));
}

}  // namespace
}  // namespace kiln::test
