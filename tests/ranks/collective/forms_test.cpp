#include "common/fields.hpp"
#include "common/meshes.hpp"
#include "kiln/fem/assemble.hpp"
#include "kiln/fem/meshes.hpp"
#include "world.hpp"

namespace kiln::test {
namespace {

/// Numbers that take each measure through a functional, a load, a matrix and its diagonal. On a CPU
/// they need no kernel.
std::vector<double> survey(const Mesh& mesh, const fe::ElementKind& element) {
  const fe::FunctionSpace space(mesh, element, {.device = Device("cpu")});
  const fe::Expr u = trial(space), v = fe::test(space), n = fe::facet_normal(mesh);
  const fe::Expr k = fe::cell_volume(mesh) + 1;
  const Region middle = mesh.region(mesh.dimension() - 1,
                                    [](const Position& p) { return std::abs(p[0] - 0.5) < 1e-9; });
  const auto norm = [](const fe::Function& f) -> double { return assemble(inner(f, f) * fe::dx); };
  const fe::Function x(space), y(space);
  x.interpolate(smooth_field(mesh, space.shape()));
  std::vector<double> numbers;
  for (const fe::Form& a : {k * inner(grad(u), grad(v)) * fe::dx, inner(u, v) * fe::ds("xmin"),
                            avg(k) * inner(avg(dot(grad(u), n * n[0])), avg(v)) * fe::dS,
                            inner(avg(u), avg(v)) * fe::dS(middle)}) {
    numbers.push_back(assemble(action(action(a, x), x)));
    numbers.push_back(norm({space, assemble(action(a, x))}));
    const fe::Matrix matrix(a);
    matrix.apply(x.values(), y.values());
    numbers.push_back(norm(y));
    if (element.family == fe::Family::nedelec) continue;  // Its signs depend on the numbering.
    matrix.diagonal(y.values());
    numbers.push_back(norm(y));
  }
  return numbers;
}

TEST_F(OnRanks, FormsGiveWhatOneRankDoes) {
  const auto meshes = [](const Comm& comm) {
    return std::vector{shuffled_mesh(Cells::mixed_flat, 4, Warp::none, comm),
                       fe::box(2, 2, 2, Shape::hexahedron, comm).with_periodic("ymin", "ymax"),
                       fe::box(2, 1, Shape::quadrilateral, comm)};
  };
  const std::vector<Mesh> parts = meshes(world), wholes = meshes(Comm());
  for (std::size_t i = 0; i < parts.size(); ++i) {
    for (const fe::ElementKind& element : {fe::lagrange(2), fe::discontinuous(1), fe::nedelec(1)}) {
      const std::vector<double> actual = survey(parts[i], element),
                                expected = survey(wholes[i], element);
      for (std::size_t j = 0; j < actual.size(); ++j) {
        EXPECT_NEAR(actual[j], expected[j], 1e-11 * (1 + std::abs(expected[j])))
            << "mesh " << i << ", number " << j;
      }
    }
  }
}

TEST_F(OnRanks, FormsReachGhostsOnTheDevice) {
  // Each cell's number is its centre's x, so each of the five faces has a jump of 1/6.
  const Mesh mesh = fe::box(6, 1, Shape::quadrilateral, world);
  const fe::FunctionSpace space(mesh, fe::discontinuous(0), {.device = device});
  const fe::Function x(space), y(space);
  x.interpolate(fe::spatial_coordinate(mesh)[0]);
  fe::Matrix(jump(trial(space)) * jump(fe::test(space)) * fe::dS).apply(x.values(), y.values());
  for (const auto& [place, value] : {std::pair(0.1, -1.0 / 6), {0.45, 0}, {0.9, 1.0 / 6}}) {
    EXPECT_NEAR(y.at({place, 0.5, 0})[0], value, 1e-14);
  }
}

}  // namespace
}  // namespace kiln::test
