// Multigrid on the parts of a mesh against multigrid on the whole, on each rank alone.
#include "kiln/multigrid.hpp"

#include "common/elliptic.hpp"
#include "common/meshes.hpp"
#include "kiln/cg.hpp"
#include "kiln/fem/meshes.hpp"
#include "kiln/forms.hpp"
#include "kiln/gmres.hpp"
#include "world.hpp"

namespace kiln::test {
namespace {

class MultigridOnRanks : public OnRanks {
 protected:
  struct Answer {
    std::int64_t iterations;
    double integral;
  };

  template <class Solver>
  Answer solve(const Mesh& mesh, const MultigridOptions& options = {}) const {
    constexpr int order = 2;
    const Function x = coordinates(device, mesh, Quadrature::gauss(order + 1));
    const auto level = [&](int p, const Quadrature& rule, Precision precision) {
      const Space space(device, mesh, number_nodes(mesh, p), rule);
      return MultigridLevel{
          space, helmholtz(space, x, {1.0, 0.0, GeometryMode::stored}, {.precision = precision}),
          entries_on_faces(space, mesh.face_group("xmin").faces)};
    };
    const auto [space, a, fixed] = level(order, x.space.basis().rule(), Precision::fp64);
    const auto b = device.allocate<double>(space.size()), u = device.allocate<double>(space.size());
    b.zero();
    u.zero();
    add_load(space, x, 1.0, b);
    const SolveResult result =
        Solver(a, fixed, Multigrid(order, level, options)).solve(b, u, {.max_iterations = 50});
    EXPECT_TRUE(result.converged());
    return {result.iterations, integrate(x, {space, u}, "u")};
  }
};

// u = x - x^2 / 2 is in the space, and its integral is 1/3. The least mesh leaves ranks empty, and
// the greatest has two levels of aggregates that stay spread over the ranks.
TEST_F(MultigridOnRanks, ConvergesAsOnOneRank) {
  for (const Mesh& whole : {Mesh::box(2, 1), Mesh::box(24, 24), Mesh::box(110, 110)}) {
    const Answer alone = solve<ConjugateGradient>(whole);
    const Mesh part = whole.partitioned(world);
    for (const Answer& together : {solve<ConjugateGradient>(part), solve<Gmres>(part)}) {
      EXPECT_LE(together.iterations, alone.iterations + 2);
      EXPECT_NEAR(together.integral, 1.0 / 3, 1e-10);
    }
  }
}

// Forms have ghosts, on which a rank may own a node and have no row for it.
TEST_F(MultigridOnRanks, ConvergesFromAFormAsOnOneRank) {
  const auto expect_alike = [&](const auto& count) {
    const std::int64_t alone = count(Comm());
    EXPECT_LE(count(world), alone + std::max<std::int64_t>(alone / 5, 2));
  };
  expect_alike([&](const Comm& comm) {
    const Mesh mesh = shuffled_mesh(Cells::mixed_flat, 48, Warp::distorted, comm);
    const fe::FunctionSpace vectors(mesh, fe::lagrange(2, {2}), {device});
    return count_iterations(elasticity(vectors), {fe::Dirichlet(vectors, 0, "xmin")});
  });
  expect_alike([&](const Comm& comm) {
    const Mesh mesh = shuffled_mesh(Cells::triangles, 36, Warp::none, comm);
    return count_iterations(broken_diffusion({mesh, fe::discontinuous(1), {device}}), {});
  });
  for (const Position& sides : {Position{30, 1, 1}, Position{30, 30, 1}, Position{1, 30, 30}}) {
    expect_alike([&](const Comm& comm) {
      const Mesh mesh = fe::box(6, 6, 6, Shape::hexahedron, comm).moved([&](const Position& p) {
        return Position{sides[0] * p[0], sides[1] * p[1], p[2]};
      });
      const fe::FunctionSpace scalars(mesh, fe::lagrange(3), {device});
      return count_iterations(diffusion(scalars), {fe::Dirichlet(scalars, 0)}, 1e-4);
    });
  }
}

TEST_F(MultigridOnRanks, TakesHypreAsItsCoarseSolver) {
  for (const Mesh& whole : {Mesh::box(2, 1), Mesh::box(24, 24)}) {
    try {
      const MultigridOptions options{.coarse_solver = CoarseSolver::hypre};
      EXPECT_NEAR(solve<ConjugateGradient>(whole.partitioned(world), options).integral, 1.0 / 3,
                  1e-10);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable) throw;
      GTEST_SKIP() << error.what();
    }
  }
}

}  // namespace
}  // namespace kiln::test
