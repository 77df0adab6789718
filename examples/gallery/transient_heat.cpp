// NAFEMS T3: a steel bar with one end that is heated and cooled again. ParaView plays heat.pvd.
#include <cmath>
#include <iostream>
#include <kiln/fe.hpp>
#include <numbers>

using namespace kiln::fe;

int main() try {
  const Mesh mesh =
      box(20).moved([](const kiln::Position& x) { return kiln::Position{x[0] / 10}; });
  const FunctionSpace space(mesh, lagrange(2));
  const Function u(space), rate(space);
  const Expr v = test(space);
  const Constant t(0);

  const Form residual = 7200 * 440.5 * rate * v * dx + 35 * dot(grad(u), grad(v)) * dx;
  const Conditions ends{{space, 0, "xmin"}, {space, 100 * sin(std::numbers::pi * t / 40), "xmax"}};
  const TransientProblem heat(residual == 0, u, rate, t, ends);

  Series series("heat.pvd");
  series.write(0, {{"temperature", u}});
  for (int step = 0; step < 64; ++step) {
    heat.advance(0.5);
    series.write(t.values()[0], {{"temperature", u}});
  }

  const double found = u.at({0.08})[0];
  std::cout << "At x = 0.08 and t = 32 it is " << found << " degrees; the reference is 36.6\n";
  return std::abs(found / 36.6 - 1) < 0.005 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
