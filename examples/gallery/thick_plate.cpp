// NAFEMS LE10: a quarter of a thick elliptic plate under pressure. Takes the cells along a side.
#include <cmath>
#include <iostream>
#include <kiln/fe.hpp>
#include <numbers>

using namespace kiln::fe;
using kiln::Position;

static Position between_ellipses(const Position& x) {
  const double r = x[0] * (1 + 3 * x[0]) / 4;  // Finest near (2, 0).
  const double angle = std::numbers::pi / 8 * x[1] * (1 + 3 * x[1]);
  return {(2 + 1.25 * r) * std::cos(angle), (1 + 1.75 * r) * std::sin(angle), 0.6 * x[2] - 0.3};
}

static bool on_middle_line(const Position& x) {
  return std::hypot(x[0] / 3.25, x[1] / 2.75) > 1 - 1e-8 && std::abs(x[2]) < 1e-8;
}

static Expr stress(const Expr& u, double young = 210e9, double nu = 0.3) {
  return young / (1 + nu) * (sym(grad(u)) + nu / (1 - 2 * nu) * div(u) * identity(3));
}

int main(int argc, char** argv) try {
  const std::int64_t n = argc > 1 ? std::stoi(argv[1]) : 8;
  const Mesh mesh =
      box(n, 2 * n, 2 * (n / 3), kiln::Shape::hexahedron).quadratic().moved(between_ellipses);
  const FunctionSpace space(mesh, lagrange(3, {3}));
  const Expr u = trial(space), v = test(space);

  const Conditions supports{{space.sub(0), 0, "ymax"},
                            {space.sub(1), 0, "ymin"},
                            {space.sub(0), 0, "xmax"},
                            {space.sub(1), 0, "xmax"},
                            {space.sub(2), 0, mesh.region(1, on_middle_line)}};
  const Function uh = solve(inner(stress(u), grad(v)) * dx == -1e6 * v[2] * ds("zmax"), supports);
  write("thick_plate.vtu", {{"displacement", uh}, {"stress", stress(uh)}});

  const double found = probe(stress(uh)(1, 1), std::vector{Position{2, 0, 0.3}})[0] / 1e6;
  std::cout << "Stress yy at (2, 0, top) is " << found << " MPa; the reference is -5.38\n";
  return std::abs(found / -5.38 - 1) < 0.02 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
