// The language by itself, with symbols that stand on no mesh.
#include "kiln/form/algebra.hpp"

#include <cmath>
#include <numbers>
#include <thread>

#include "common/errors.hpp"
#include "form/tape.hpp"
#include "kiln/form/form.hpp"
#include "kiln/form/parse.hpp"

namespace kiln::fe {
namespace {

using Role = form::Symbol::Role;
using test::fails_with;

struct Placeholder : form::Symbol {
  [[nodiscard]] std::shared_ptr<const Symbol> as(Role argument) const override {
    auto other = std::make_shared<Placeholder>(*this);
    other->role = argument;
    return other;
  }
};

class Algebra : public testing::Test {
 protected:
  std::shared_ptr<form::Domain> domain = std::make_shared<form::Domain>();
  Expr x = expr_of(form::Geometric::coordinates, domain);
  Expr u = symbol(Role::trial), v = symbol(Role::test), f = symbol(Role::function);

  Expr symbol(Role role) {
    auto made = std::make_shared<Placeholder>();
    made->role = role;
    made->domain = domain;
    made->fields = {lagrange(1)};
    return form::expr_of(made);
  }

  static std::vector<double> at(const Expr& value, const Point& point = {0.3, -0.7, 1.1}) {
    return evaluate(form::Tape(value.entries()),
                    [&](const form::Scalar& input) { return point.at(input->leaf->entry); });
  }

  static void expect_equal(const Expr& a, const Expr& b) {
    ASSERT_EQ(a.shape(), b.shape());
    for (const double difference : at(a - b)) EXPECT_NEAR(difference, 0, 1e-12);
  }

  static form::Scalar integrand(const Form& form) {
    Expr sum;
    for (const Integral& integral : form.integrals()) sum = sum + integral.integrand;
    return sum.entries()[0];
  }
};

TEST_F(Algebra, FoldsZerosOnesSignsAndCommutedOperands) {
  EXPECT_EQ((x[0] * x[1] + f).entries(), (f + x[1] * x[0]).entries());
  EXPECT_EQ((-x[0] * -x[1] * 1 + 0 * f).entries(), (x[0] * x[1]).entries());
  EXPECT_EQ(as_number(x[0] * x[1] - x[1] * x[0]), 0);
  EXPECT_EQ(as_number(div(x)), 3);
  EXPECT_EQ(at(atan2(-x[1], -x[0]), {1, 0, 0})[0], -std::numbers::pi);
}

TEST_F(Algebra, ObeysTheIdentitiesOfTensors) {
  const Expr a = as_vector({x[0] * x[1], sin(x[2]), exp(x[0]) * x[2]}),
             m = grad(a) + 2 * identity(3);
  expect_equal(grad(a)(0, 1), x[0]);
  expect_equal(nabla_grad(a), transpose(grad(a)));
  expect_equal(m * inv(m), identity(3));
  expect_equal(cofac(m), det(m) * transpose(inv(m)));
  expect_equal(sym(m) + skew(m), m);
  expect_equal(tr(dev(m)), 0);
  expect_equal(2 * skew(grad(a)) * x, cross(curl(a), x));
  expect_equal(curl(curl(a)), grad(div(a)) - div(grad(a)));
  expect_equal(div(outer(a, x)), grad(a) * x + 3 * a);
  expect_equal(nabla_div(outer(x, a)), div(outer(a, x)));
  const Expr marked = variable(m);
  expect_equal(diff(det(marked), marked), cofac(m));
  const Expr four =
      outer(as_vector({x[0], 1, x[1], 2}), as_vector({1, x[2], 3, x[0]})) + identity(4);
  expect_equal(inv(four) * four, identity(4));
}

TEST_F(Algebra, DifferentiatesEveryFunction) {
  for (const form::MathFunction& function : form::math_functions()) {
    std::vector<Expr> arguments{function.name == "acosh" ? x[0] + 1 : x[0],
                                0.7 * x[0] * x[0] + 0.1};
    arguments.resize(function.arguments);
    if (function.name == "jn" || function.name == "yn") arguments[0] = 2;
    const Expr value = call(function.name, arguments);
    if (function.name.ends_with("gamma")) {
      EXPECT_TRUE(fails_with([&] { (void)grad(value); }, {"cannot differentiate", function.name}));
      continue;
    }
    const double slope = (at(value, {0.3 + 1e-6})[0] - at(value, {0.3 - 1e-6})[0]) / 2e-6;
    EXPECT_NEAR(at(Dx(value, 0))[0], slope, 1e-8 * std::max(1.0, std::abs(slope))) << function.name;
  }
}

TEST_F(Algebra, KeepsTheUntakenBranchOut) {
  const Expr value = conditional(x[1] > 0, sqrt(x[1]) * log(x[1]), x[1] * x[1]);
  expect_equal(value, 0.49);
  expect_equal(grad(value), as_vector({0, -1.4, 0}));
}

TEST_F(Algebra, TakesFormsApart) {
  const Form residual = (f * u - x[0]) * v * dx;
  EXPECT_EQ(integrand(lhs(residual)), (f * u * v).entries()[0]);
  EXPECT_EQ(integrand(rhs(residual)), (x[0] * v).entries()[0]);
  EXPECT_EQ(integrand(adjoint(Dx(u, 0) * v * dx)), (Dx(v, 0) * u).entries()[0]);
  EXPECT_EQ(integrand(action(Dx(u, 0) * v * dx, x[0] * x[1])), (x[1] * v).entries()[0]);
  EXPECT_EQ(integrand(derivative(derivative(sin(f) * dx, f), f)), (-sin(f) * u * v).entries()[0]);
  EXPECT_EQ((0 * v * dx).arity(), 1);
  EXPECT_EQ(rhs(u * v * dx).arity(), 1);
  EXPECT_EQ(derivative(x[0] * v * dx, f).arity(), 2);
}

TEST_F(Algebra, NamesWhatIsWrong) {
  EXPECT_TRUE(fails_with([&] { (void)(x + f); }, {"a vector of 3", "a scalar"}));
  EXPECT_TRUE(fails_with([&] { (void)(x * x); }, {"dot, inner and outer"}));
  EXPECT_TRUE(fails_with([&] { (void)(grad(x) * dx); }, {"integral", "a 3 x 3 matrix"}));
  EXPECT_TRUE(fails_with([&] { (void)(v * v * dx).arity(); }, {"not linear in its test"}));
  EXPECT_TRUE(fails_with([&] { (void)(sin(u) * v * dx).arity(); }, {"not linear in its trial"}));
  EXPECT_TRUE(fails_with([&] { (void)((u + f) * v * dx).arity(); }, {"lhs and rhs"}));
  EXPECT_TRUE(fails_with([&] { (void)jump(avg(f)); }, {"already has a side"}));
}

TEST_F(Algebra, ReadsText) {
  const Names names{{"x", x[0]}, {"p", x}};
  const std::vector<std::pair<std::string, double>> values{
      {"1/2", 0.5},
      {"-x^2 + p[ 1 ]", -0.79},
      {"2^3^2 - 8/2/2 - 1 - 1", 508},
      {"(x < 1/2) / 2 + !(p[2] > 1/2) / 4 + (x && 0 || 3)", 1.5},
      {"x > 1 ? 1 : x != 0.3 ? 2 : 3", 3},
      {"M_PI + M_E - pi", std::numbers::e},
      {"(double)1 / 4 + 0.25f + sqrtf(4) + std::exp(0)", 3.5},
      {"fma(2, 3, 4) + clamp(5, 0, 1) + rsqrt(4) + exp10(1) + fdim(3, 1) + ldexp(1, 3)", 31.5}};
  for (const auto& [text, value] : values)
    EXPECT_NEAR(at(parse(text, names))[0], value, 1e-14) << text;
  EXPECT_TRUE(fails_with([&] { (void)parse("p[3]", names); }, {"from 0 to 2", "p[3]"}));
  EXPECT_TRUE(fails_with([&] { (void)parse("y", names); }, {"unknown name 'y'", "x, p and pi"}));
}

TEST_F(Algebra, CostsWhatTheGraphDoes) {
  Expr doubling = x[0], chain = x[0];
  for (int i = 0; i < 200; ++i) doubling = 0.5 * (sin(doubling) + doubling);
  EXPECT_GT(at(Dx(doubling, 0))[0], 0);
  for (int i = 0; i < 200'000; ++i) chain = chain + x[1];
  EXPECT_EQ(at(Dx(chain, 1))[0], 200'000);
}

TEST_F(Algebra, InternsAcrossThreads) {
  std::array<Expr, 4> results;
  std::vector<std::jthread> threads;
  threads.reserve(results.size());
  for (Expr& result : results) {
    threads.emplace_back([&] {
      for (int i = 0; i < 100; ++i) result = det(grad(x * sin(dot(x, x) + i % 3)));
    });
  }
  threads.clear();
  for (const Expr& result : results) EXPECT_EQ(result.entries(), results[0].entries());
}

}  // namespace
}  // namespace kiln::fe
