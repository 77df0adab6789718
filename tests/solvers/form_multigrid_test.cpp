// Multigrid from a form. The bounds on iterations are far below what a cycle needs without the
// part that a test is about.
#include "common/devices.hpp"
#include "common/elliptic.hpp"
#include "common/errors.hpp"
#include "common/meshes.hpp"
#include "kiln/fem/meshes.hpp"
#include "kiln/gmres.hpp"

namespace kiln::test {
namespace {

using fe::Constraints, fe::Dirichlet, fe::Expr, fe::FunctionSpace, fe::lagrange;

class FormMultigrid : public DeviceTest {
 protected:
  [[nodiscard]] FunctionSpace space(const Mesh& mesh, const fe::ElementKind& element) const {
    return {mesh, element, {.device = device()}};
  }

  /// Of diffusion with a given boundary. `top` gets the finest level.
  std::int64_t iterations(const Mesh& mesh, int order, Multigrid::Summary& top) const {
    const FunctionSpace scalars = space(mesh, lagrange(order));
    const fe::Matrix a(diffusion(scalars));
    const Constraints held(scalars, {Dirichlet(scalars, 0)});
    const Multigrid multigrid = fe::multigrid(a, held);
    top = multigrid.levels().front();
    return count_iterations(a, held, multigrid, 1e-4);
  }
};
KILN_ON_EVERY_BACKEND(FormMultigrid);

TEST_P(FormMultigrid, TakesEveryCell) {
  for (const Cells cells : all_cells()) {
    const int dimension = shuffled_mesh(cells, 1).dimension();
    const Mesh mesh = shuffled_mesh(cells, dimension == 3 ? 4 : 16, Warp::distorted);
    const FunctionSpace scalars = space(mesh, lagrange(dimension == 3 ? 3 : 4));
    EXPECT_LE(count_iterations(diffusion(scalars), {Dirichlet(scalars, 0, "xmin")}), 20)
        << name_of(cells);
  }
}

TEST_P(FormMultigrid, GoesFromDiscontinuousToContinuous) {
  for (const Cells cells : {Cells::triangles, Cells::quadrilaterals}) {
    const FunctionSpace broken = space(shuffled_mesh(cells, 16), fe::discontinuous(2));
    EXPECT_LE(count_iterations(broken_diffusion(broken), {}), 20) << name_of(cells);
  }
  const FunctionSpace means = space(fe::box(40, 40, Shape::quadrilateral), fe::discontinuous(0));
  const Expr u = trial(means), v = fe::test(means);
  EXPECT_LE(count_iterations(jump(u) * jump(v) * fe::dS + 2 * u * v * fe::ds, {}), 20);
}

TEST_P(FormMultigrid, KeepsTheRotationsOfASlenderBeam) {
  const auto beam = [](const Mesh& unit) {
    return unit.moved([](const Position& p) { return Position{20 * p[0] + 1e3, p[1], p[2]}; });
  };
  for (const auto& [mesh, order] :
       {std::pair(beam(fe::box(60, 3, 3)), 1), std::pair(beam(fe::box(40, 2, 2)), 2),
        std::pair(beam(fe::box(160, 8)), 2)}) {
    const FunctionSpace vectors = space(mesh, lagrange(order, {mesh.dimension()}));
    EXPECT_LE(count_iterations(elasticity(vectors), {Dirichlet(vectors, 0, "xmin")}, 1e-3), 30);
  }
}

TEST_P(FormMultigrid, TakesNodesWithAxesOfTheirOwn) {
  for (const Cells cells : {Cells::triangles, Cells::quadrilaterals}) {
    const FunctionSpace vectors = space(sector(cells, 20, 1.0), lagrange(2, {2}));
    EXPECT_LE(count_iterations(elasticity(vectors), {Dirichlet(vectors, 0, "xmin"),
                                                     Dirichlet::normal(vectors, 0, "xmax")}),
              25)
        << name_of(cells);
  }
}

TEST_P(FormMultigrid, SolvesAlongTheLinesOfFlatCells) {
  for (const auto& [mesh, order] :
       {std::pair(graded(fe::box(5, 5, 20, Shape::hexahedron)), 3),
        std::pair(graded(fe::box(5, 5, 20, Shape::prism)), 3),
        std::pair(graded(shuffled_mesh(Cells::quadrilaterals, 16)), 4)}) {
    Multigrid::Summary top;
    EXPECT_LE(iterations(mesh, order, top), 20);
    EXPECT_TRUE(top.has_lines);
  }
  // A line that closes is cut open, which costs iterations.
  const Mesh ring = fe::box(256, 4, Shape::quadrilateral).with_periodic("xmin", "xmax");
  Multigrid::Summary top;
  EXPECT_LE(iterations(ring, 4, top), 32);
}

TEST_P(FormMultigrid, FindsFlatCellsUnderARuleAtTheNodes) {
  const FunctionSpace scalars = space(graded(fe::box(8, 16, Shape::quadrilateral)), lagrange(4));
  const fe::Matrix a(inner(grad(trial(scalars)), grad(fe::test(scalars))) *
                     fe::dx.with_rule(7, fe::Scheme::lobatto));
  const Constraints held(scalars, {Dirichlet(scalars, 0)});
  const Multigrid multigrid = fe::multigrid(a, held);
  EXPECT_TRUE(multigrid.levels().front().has_lines);
  EXPECT_LE(count_iterations(a, held, multigrid, 1e-4), 15);
}

TEST_P(FormMultigrid, SmoothsMoreBesideSlivers) {
  // The layer of cells above z = 1/2 is a hundredth as thick as the others.
  const Mesh mesh = fe::box(4, 4, 4).moved([](const Position& p) {
    return Position{p[0], p[1], p[2] > 0.6 ? p[2] - 0.2475 : p[2]};
  });
  const FunctionSpace scalars = space(mesh, lagrange(3));
  const fe::Matrix a(diffusion(scalars));
  const Constraints held(scalars, {Dirichlet(scalars, 0)});
  EXPECT_LT(3 * count_iterations(a, held, fe::multigrid(a, held)),
            2 * count_iterations(a, held, fe::multigrid(a, held, {.smoothing_degree = 3})));
}

TEST_P(FormMultigrid, SmoothsAcrossLongCells) {
  const Mesh mesh = shuffled_mesh(Cells::hexahedra, 5).moved([](const Position& p) {
    return Position{30 * p[0], p[1], p[2]};
  });
  Multigrid::Summary top;
  EXPECT_LE(iterations(mesh, 4, top), 15);
  EXPECT_TRUE(top.has_needles);
}

TEST_P(FormMultigrid, IsModalOnSkewedCellsAlone) {
  const Mesh square = fe::box(12, 12, Shape::quadrilateral);
  Multigrid::Summary top;
  EXPECT_LE(iterations(square, 6, top), 10);
  EXPECT_FALSE(top.is_modal);
  const Mesh skewed = square.moved([](const Position& p) {
    return Position{p[0], p[1] + 2 * p[0], 0};
  });
  EXPECT_LE(iterations(skewed, 6, top), 15);
  EXPECT_TRUE(top.is_modal);
}

TEST_P(FormMultigrid, TakesNoJumpInAnElasticSquareForAStretch) {
  const FunctionSpace vectors = space(fe::box(12, 12, Shape::quadrilateral), lagrange(2, {2}));
  const Expr u = trial(vectors), v = fe::test(vectors), x = fe::spatial_coordinate(vectors.mesh());
  const Expr stiffness = conditional(sin(20 * (x[0] + x[1])) > 0.5, 100, 1);
  const fe::Matrix a(stiffness * (inner(sym(grad(u)), grad(v)) + 4 * div(u) * div(v)) * fe::dx);
  const Constraints held(vectors, {Dirichlet(vectors, 0)});
  EXPECT_FALSE(fe::multigrid(a, held).levels().front().is_modal);
}

TEST_P(FormMultigrid, FindsThePotentialOfAFloatingConductor) {
  for (const Shape cell : {Shape::triangle, Shape::quadrilateral}) {
    const FunctionSpace scalars = space(fe::box(32, 32, cell), lagrange(2));
    const Expr x = fe::spatial_coordinate(scalars.mesh());
    const fe::Matrix a(
        diffusion(scalars, conditional(abs(x[0] - 0.5) < 0.25 && abs(x[1] - 0.5) < 0.25, 1e12, 1)));
    const Constraints held(scalars, {Dirichlet(scalars, 0, "xmin"), Dirichlet(scalars, 1, "xmax")});
    const fe::Function u(scalars), load(scalars);
    held.impose(u.values());
    const SolveResult result = ConjugateGradient(a, held.fixed(), fe::multigrid(a, held))
                                   .solve(load.values(), u.values(), {.rtol = 1e-8});
    EXPECT_TRUE(result.converged());
    EXPECT_LE(result.iterations, 40);
    // Half a turn about the centre exchanges the ends.
    EXPECT_NEAR(u.at({0.3, 0.6, 0})[0], 0.5, 1e-6);
  }
}

TEST_P(FormMultigrid, ServesMildAdvection) {
  const FunctionSpace scalars = space(fe::box(24, 24), lagrange(2));
  const fe::Form wind =
      dot(fe::as_vector({15, 8}), grad(trial(scalars))) * fe::test(scalars) * fe::dx;
  EXPECT_LE(count_iterations<Gmres>(diffusion(scalars) + wind, {Dirichlet(scalars, 0)}), 15);
}

TEST_P(FormMultigrid, FollowsAnUpdateLikeANewCycle) {
  const FunctionSpace scalars = space(fe::box(20, 20), lagrange(3));
  const fe::Constant contrast(1);
  const fe::Matrix a(diffusion(
      scalars, conditional(fe::spatial_coordinate(scalars.mesh())[0] < 0.5, contrast, 1)));
  const Constraints held(scalars, {Dirichlet(scalars, 0)});
  const Multigrid multigrid = fe::multigrid(a, held);
  contrast.set(1e3);
  a.update();
  multigrid.update();
  const std::int64_t updated = count_iterations(a, held, multigrid);
  EXPECT_EQ(updated, count_iterations(a, held, fe::multigrid(a, held)));
  EXPECT_LE(updated, 15);
}

TEST(FormMultigridInput, NeedsOneFieldOfLagrangeElements) {
  const FunctionSpace edges(fe::box(2, 2), fe::nedelec(1)), nodes(edges.mesh(), lagrange(1));
  const fe::Matrix mass(inner(trial(edges), fe::test(edges)) * fe::dx);
  EXPECT_TRUE(fails_with([&] { (void)fe::multigrid(mass, {edges, {}}); }, {"Lagrange"}));
  EXPECT_TRUE(fails_with([&] { (void)fe::multigrid(mass, {nodes, {}}); }, {"constraints' space"}));
}

}  // namespace
}  // namespace kiln::test
