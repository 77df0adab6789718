// The solvers' kernels on machines that have no GPU: run on the check device, in a GPU's shapes and
// in a CPU's, and compiled for CUDA.
#include "common/devices.hpp"
#include "common/elliptic.hpp"
#include "kiln/cg.hpp"
#include "kiln/forms.hpp"
#include "kiln/gmres.hpp"
#include "kiln/model/conduction.hpp"
#include "kiln/multigrid.hpp"

namespace kiln::test {
namespace {

TEST(SolverKernels, HaveNoFaultThatCheckFinds) {
  for (const char* name : {"check:0", "check:1"}) {
    // Two components on 272 vertices are just too many for the coarse solver to invert.
    const Device device(name);
    const Mesh mesh = Mesh::box(16, 15);
    const auto level = [&](int p, const Quadrature& rule, Precision precision) {
      const Space space(device, mesh, number_nodes(mesh, p), rule, 2);
      return MultigridLevel{
          space, helmholtz(space, coordinates(device, mesh, rule), {}, {.precision = precision}),
          entries_on_faces(space, mesh.boundary_faces())};
    };
    const Multigrid multigrid(2, level);
    EXPECT_EQ(multigrid.levels().size(), 3U);
    const auto [space, a, fixed] = level(2, Quadrature::gauss(3), Precision::fp64);
    const auto b = device.upload(std::vector(space.size(), 1.0));
    const auto x = device.upload(std::vector(space.size(), 0.0));
    const SolveOptions options{.rtol = 0.1, .max_iterations = 2};
    EXPECT_TRUE(Gmres(a, fixed, multigrid).solve(b, x, options).converged()) << name;
    EXPECT_TRUE(ConjugateGradient(a, fixed, multigrid).solve(b, x, options).converged()) << name;
  }
}

TEST(SolverKernels, OfLinesAndNeedlesHaveNoFaultThatCheckFinds) {
  const Mesh mesh = Mesh::box(2, 3, 3).moved([](const Position& p) {
    return Position{100 * p[0], 8 * p[1], p[2]};
  });
  const fe::FunctionSpace scalars(mesh, fe::lagrange(2), {Device("check:0")});
  const fe::Matrix a(diffusion(scalars));
  const fe::Constraints held(scalars, {fe::Dirichlet(scalars, 0, "zmin")});
  const Multigrid multigrid = fe::multigrid(a, held);
  EXPECT_TRUE(multigrid.levels()[0].has_lines && multigrid.levels()[0].has_needles);
  EXPECT_LE(count_iterations(a, held, multigrid, 1e-3), 15);
}

TEST(SolverKernels, OfConductionHaveNoFaultThatCheckFinds) {
  // u = 3 + x solves it, so 1 flows in through the film and out at the other end.
  fe::Conduction problem;
  problem.order = 2;
  problem.conditions = {{fe::Condition::Kind::dirichlet, "xmin", "3"},
                        {fe::Condition::Kind::robin, "xmax", "9", "2"}};
  const fe::ConductionReport report = fe::solve(problem, "box:3x2", "check:0").report;
  EXPECT_NEAR(report.least, 3, 1e-9);
  EXPECT_NEAR(report.greatest, 4, 1e-9);
  EXPECT_NEAR(report.fluxes.at(1).value.value_or(0), 1, 1e-8);
}

TEST(SolverKernels, CompileForCudaWithoutSpills) {
  const Defines defines{{"real", "float"}, {"THREADS", 512}, {"WIDTH", 1}, {"JACOBI", 1},
                        {"MASKED", 1},     {"GHOSTS", 1},    {"N", 8},     {"PARTS", 16}};
  BuildOptions options{.defines = defines};
  options.include_paths = {"src/solvers", "src/la"};
  const Source source("solvers.okl",
                      "#include \"entries.okl\"\n#include \"cg.okl\"\n#include \"unknowns.okl\"\n"
                      "#undef PASS\n#include \"multigrid/smoother.okl\"\n"
                      "#include \"sparse.okl\"\n#include \"multigrid/needles.okl\"\n#include "
                      "\"multigrid/line_solver.okl\"\n");
  try {
    const Binary binary = compile(source, options, "cuda:sm_90");
    EXPECT_GE(binary.kernels.size(), 20U);
    for (const auto& [name, used] : binary.kernels) EXPECT_EQ(used.spill_bytes, 0U) << name;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable || is_expected("cuda:sm_90")) throw;
    GTEST_SKIP() << error.what();
  }
}

}  // namespace
}  // namespace kiln::test
