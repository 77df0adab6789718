// Manufactured solutions: each element converges at its order, on the device of KILN_DEVICE.
#include "fixtures.hpp"
#include "kiln/cg.hpp"

namespace kiln::test {
namespace {

struct Case {
  Cells cells;
  Warp warp;
  fe::ElementKind element;
};

/// The error, in the norm of the equation, of u - D* D u = f with natural conditions.
double error_of(const Case& each, int steps) {
  const Mesh mesh = shuffled_mesh(each.cells, steps, each.warp);
  const FunctionSpace space(mesh, each.element);
  const fe::Family family = each.element.family;
  const auto d = [&](const Expr& w) {
    return family == fe::Family::nedelec          ? curl(w)
           : family == fe::Family::raviart_thomas ? div(w)
                                                  : grad(w);
  };
  const Expr u = trial(space), v = fe::test(space), n = fe::facet_normal(mesh);
  const Expr exact = smooth_field(mesh, space.shape()), flux = d(exact);
  Form a = inner(d(u), d(v)) * dx, load;
  if (family == fe::Family::discontinuous_lagrange) {
    constexpr double penalty = 200;
    a = interior_penalty(u, v, mesh, penalty);
    load = -div(flux) * v * dx +
           exact * (penalty / fe::cell_diameter(mesh) * v - dot(grad(v), n)) * ds;
  } else if (family == fe::Family::nedelec) {
    load = dot(curl(flux), v) * dx +
           dot(mesh.dimension() == 2 ? flux * perp(n) : cross(flux, n), v) * ds;
  } else {
    load = family == fe::Family::lagrange ? -div(flux) * v * dx + dot(flux, n) * v * ds
                                          : -dot(grad(flux), v) * dx + flux * dot(v, n) * ds;
  }
  const Function solution(space);
  const Buffer<double> b = assemble(load + inner(exact, v) * dx);
  // That builds no kernel there.
  const Schedule schedule =
      space.device().name() == "cpu" ? Schedule::unfused : Schedule::automatic;
  const Matrix matrix(a + inner(u, v) * dx, {.engine = {.tuning = {.schedule = schedule}}});
  EXPECT_TRUE(ConjugateGradient(matrix).solve(b, solution.values(), {.rtol = 1e-9}));
  const Expr error = solution - exact;
  return std::sqrt(number((inner(error, error) + inner(d(error), d(error))) * dx));
}

class Convergence : public testing::TestWithParam<Cells> {};
INSTANTIATE_TEST_SUITE_P(Shapes, Convergence, testing::ValuesIn(all_cells()),
                         [](const auto& each) { return name_of(each.param); });

TEST_P(Convergence, HasTheOrderOfTheElement) {
  std::vector<Case> cases{{GetParam(), Warp::distorted, lagrange(1)},
                          {GetParam(), Warp::curved, lagrange(2)},
                          {GetParam(), Warp::curved, lagrange(3)},
                          {GetParam(), Warp::distorted, discontinuous(1)}};
  if (has_vector_families(GetParam())) {
    for (const auto family : {fe::nedelec, fe::raviart_thomas}) {
      cases.insert(cases.end(), {{GetParam(), Warp::distorted, family(1)},
                                 {GetParam(), Warp::curved, family(2)}});
    }
  }
  const int dimension = shuffled_mesh(GetParam(), 1).dimension();
  for (const Case& each : cases) {
    const int steps = dimension == 1                ? 16
                      : dimension == 2              ? 6
                      : each.element == lagrange(1) ? 4
                                                    : 2;
    const double order = std::log2(error_of(each, steps) / error_of(each, 2 * steps));
    EXPECT_GT(order, 0.8 * each.element.order)
        << "family " << static_cast<int>(each.element.family);
  }
}

}  // namespace
}  // namespace kiln::test
