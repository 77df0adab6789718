// Random integrands, against a plain evaluation of their trees and against finite differences.
#include <functional>
#include <random>

#include "fixtures.hpp"

namespace kiln::test {
namespace {

/// An expression, beside the same formula in plain numbers.
struct Tree {
  Expr expr;
  std::function<double(const Position&)> at;
};

/// Its leaves are the coordinates, a constant, and a quadratic field with its gradient.
class Generator {
 public:
  Generator(const Function& u, const Constant& c, unsigned seed) : random_(seed) {
    const Expr x = spatial_coordinate(u.space().mesh());
    u.interpolate(fe::as_vector({x[0] * x[1] + 0.3, x[0] * x[0] - x[1]}));
    leaves_ = {{x[0], [](auto& p) { return p[0]; }},
               {c, [c](auto&) { return c.values()[0]; }},
               {-1.5, [](auto&) { return -1.5; }},
               {u[0], [](auto& p) { return p[0] * p[1] + 0.3; }},
               {u[1], [](auto& p) { return p[0] * p[0] - p[1]; }},
               {div(u), [](auto& p) { return p[1] - 1; }},
               {curl(u), [](auto& p) { return p[0]; }},
               {det(grad(u)), [](auto& p) { return -p[1] - 2 * p[0] * p[0]; }}};
  }

  Tree tree(int depth) {
    if (depth == 0) return leaves_[random_() % leaves_.size()];
    const auto [a, f] = tree(depth - 1);
    const auto [b, g] = tree(static_cast<int>(random_() % depth));
    const auto both = [f = f, g = g](auto join) {
      return [=](const Position& p) { return join(f(p), g(p)); };
    };
    switch (random_() % 9) {
      case 0:
        return {a + b, both(std::plus())};
      case 1:
        return {a - b, both(std::minus())};
      case 2:
        return {a / (2 + b * b), both([](double s, double t) { return s / (2 + t * t); })};
      case 3:
        return {sin(a) * -b, both([](double s, double t) { return std::sin(s) * -t; })};
      case 4:
        has_varying_exponent = true;
        return {pow(1 + a * a, tanh(b)),
                both([](double s, double t) { return std::pow(1 + s * s, std::tanh(t)); })};
      case 5:
        return {max(a, b + 0.123), both([](double s, double t) { return std::max(s, t + 0.123); })};
      case 6:
        return {conditional(a > 0.0123, b * a * sqrt(a), -b),
                both([](double s, double t) { return s > 0.0123 ? t * s * std::sqrt(s) : -t; })};
      default:
        return {a * b, both(std::multiplies())};
    }
  }

  bool has_varying_exponent = false;

 private:
  std::mt19937 random_;
  std::vector<Tree> leaves_;
};

double plain_integral(const Tree& tree, const Mesh& mesh, int degree) {
  double sum = 0;
  for (std::int32_t e = 0; e < mesh.element_count(); ++e) {
    const fe::Rule rule = fe::quadrature(mesh.shape(e), degree);
    for (std::size_t p = 0; p < rule.points.size(); ++p) {
      const auto t = mesh.tangents(e, rule.points[p]);
      sum += rule.weights[p] * (t[0][0] * t[1][1] - t[0][1] * t[1][0]) *
             tree.at(mesh.position(e, rule.points[p]));
    }
  }
  return sum;
}

void check_random_form(unsigned seed, const Device& device, Cells cells,
                       const std::vector<fe::AssembleOptions>& ways) {
  SCOPED_TRACE(seed);
  const Mesh mesh = shuffled_mesh(cells, 2, seed % 2 == 0 ? Warp::none : Warp::distorted);
  const FunctionSpace space(mesh, lagrange(2, {2}), {.device = device});
  const Function u(space), du = random_function(space), v(space);
  v.interpolate(smooth_field(mesh, {2}));
  const Constant c(0.7);
  Generator generator(u, c, seed);
  const Tree tree = generator.tree(4);
  const Form energy = tree.expr * dx(mesh).with_rule(4);
  const fe::Functional value(energy, ways[0]);
  const double expected = plain_integral(tree, mesh, 4);
  EXPECT_NEAR(value(), expected, 1e-12 * (1 + std::abs(expected)));

  const fe::Load residual(derivative(energy, u), ways[0]);
  const Function start = u.copy(), forces(space);
  const auto at = [&](double step) {
    u.interpolate(start + step * du);
    residual(forces.values());
    return std::pair(value(), dot_of(forces.values().download(), v));
  };
  const auto [ahead, behind] = std::pair(at(1e-6), at(-1e-6));
  at(0);
  const double slope = dot_of(forces.values().download(), du);
  EXPECT_NEAR(slope, (ahead.first - behind.first) / 2e-6, 1e-6 * (1 + std::abs(slope)));
  for (const fe::AssembleOptions& way : ways) {
    const Matrix jacobian(derivative(derivative(energy, u), u), way);
    const double bend = dot_of(product(jacobian, du), v);
    EXPECT_NEAR(bend, (ahead.second - behind.second) / 2e-6, 1e-6 * (1 + std::abs(bend)));
    EXPECT_TRUE(jacobian.is_symmetric() || generator.has_varying_exponent);
  }
}

TEST(RandomForms, AgreeWithTheirTreesOnTheHost) {
  for (unsigned seed = 0; seed < 80; ++seed) {
    check_random_form(seed, Device("cpu"), Cells::mixed_flat,
                      {{Storage::automatic},
                       {Storage::linearisation},
                       {Storage::intermediates},
                       {Storage::nothing}});
  }
}

class RandomKernels : public DeviceTest {};
KILN_ON_EVERY_BACKEND(RandomKernels);

TEST_P(RandomKernels, AgreeWithTheirTrees) {
  check_random_form(3, device(), Cells::quadrilaterals, {fused(device())});
  check_random_form(8, device(), Cells::triangles, {fused(device())});
}

}  // namespace
}  // namespace kiln::test
