// Derived functions against central differences of the originals.
#include "kiln/derivative.hpp"

#include <fmt/core.h>

#include <cmath>
#include <random>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "flow/random_function.hpp"

namespace kiln::test {
namespace {

constexpr int width = 4;
constexpr int samples = 6;

/// Of `f(u, c, v)` with respect to u.
Derivative derive(const std::string& text, Precision precision = Precision::fp64) {
  const Device device("check");
  const Restriction layout =
      Restriction::element_local(device, Basis(1, 0, Quadrature::gauss(1)), 1, width);
  return differentiate({Source("user.h", text), "f"},
                       {stored(layout), stored(PointData(layout, device.allocate<double>(width)))},
                       {stored(layout)}, precision);
}

/// Runs `call` for each sample; it may use the pointers u, du, c and v.
Kernel harness(const Device& device, const std::string& text, const std::string& call) {
  return device.build(Source("harness.okl", fmt::format(R"(typedef double real;
{0}
@kernel void run(const real* us, const real* dus, const real* cs, real* vs) {{
  for (int i = 0; i < {1}; ++i; @tile(2, @outer, @inner)) {{
    real u[{2}], du[{2}], c[{2}], v[{2}] = {{0}};
    for (int k = 0; k < {2}; ++k) u[k] = us[{2} * i + k], du[k] = dus[{2} * i + k], c[k] = cs[{2} * i + k];
    {3};
    for (int k = 0; k < {2}; ++k) vs[{2} * i + k] = v[k];
  }}
}})",
                                                        text, samples, width, call)),
                      "run");
}

/// Samples lie in (0.1, 0.9). The derivative runs on `device`, and the original is interpreted.
void expect_right_derivative(const std::string& text, const Device& device = Device("check")) {
  SCOPED_TRACE(text);
  std::mt19937 random(7);
  const auto draw = [&] {
    std::vector<double> values(samples * width);
    for (double& value : values) value = 0.1 + 0.8 * std::ldexp(random(), -32);
    return values;
  };
  const std::vector<double> u = draw(), du = draw(), c = draw();
  const auto evaluate = [&](const Device& where, const Kernel& kernel, double distance) {
    std::vector<double> moved = u;
    for (std::size_t i = 0; i < u.size(); ++i) moved[i] += distance * du[i];
    const auto v = where.allocate<double>(u.size());
    kernel(where.upload(moved), where.upload(du), where.upload(c), v);
    return v.download();
  };
  constexpr double step = 1e-6;
  const Device check("check");
  const Kernel original = harness(check, text, "f(u, c, v)");
  const std::vector<double> ahead = evaluate(check, original, step),
                            behind = evaluate(check, original, -step);
  const PointFunction derived = derive(text).function;
  const std::vector<double> found =
      evaluate(device, harness(device, derived.source.text, derived.name + "(u, du, c, v)"), 0);
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double expected = (ahead[i] - behind[i]) / (2 * step);
    ASSERT_NEAR(found[i], expected, 1e-7 * (1 + std::abs(expected))) << derived.source.text;
  }
}

std::string with_body(const std::string& body, const std::string& before = "") {
  return before + "\ninline void f(const real* u, const real* c, real* v) {\n" + body + "\n}\n";
}

TEST(Derivative, OfRandomFunctions) {
  for (unsigned seed = 0; seed < 60 && !HasFailure(); ++seed) {
    expect_right_derivative(random_function(seed, seed % 3 == 0));
  }
}

TEST(Derivative, OfMathsFunctions) {
  for (const char* name :
       {"sqrt", "rsqrt", "cbrt",  "fabs",  "abs",   "exp",   "exp2", "exp10", "expm1",
        "log",  "log2",  "log10", "log1p", "sin",   "cos",   "tan",  "asin",  "acos",
        "atan", "sinh",  "cosh",  "tanh",  "asinh", "atanh", "erf",  "erfc",  "j0",
        "j1",   "floor", "ceil",  "round", "trunc", "logb"}) {
    expect_right_derivative(with_body(fmt::format("v[0] = {}(u[0]);", name)));
  }
  for (const char* name : {"pow", "atan2", "hypot", "fmin", "fmax", "min", "max", "fdim", "fmod",
                           "remainder", "copysign"}) {
    expect_right_derivative(with_body(fmt::format(
        "v[0] = {0}(u[0], u[1] - 0.05); v[1] = {0}(u[0], c[0]); v[2] = {0}(c[0], u[2]);", name)));
  }
  expect_right_derivative(with_body(R"(
    v[0] = acosh(1 + u[0]) + fabs(u[1] - 0.5) + copysign(u[2] - 0.5, u[3] - 0.5);
    v[1] = fma(u[0], u[1], u[2]) + ldexp(u[3], 3) + clamp(u[0], 0.3, 0.6);
    v[2] = pow(-u[0], 3) + pow(u[1], 0) + lgamma(c[0]) * u[2];
    v[3] = lgamma(u[0]) > 0.5 ? u[1] : 2 * u[2];)"));
  expect_right_derivative(with_body("v[0] = jn(0, u[0]) + jn(2, u[1]) + yn(1, 1 + u[2]);"));
}

TEST(Derivative, OfFunctionTemplates) {
  expect_right_derivative(with_body(R"(
    const real pair[2] = {u[1], c[0]};
    v[0] = power<5>(u[0]) + power<2>(c[1]) + power<3>(2);
    v[1] = norm(pair) * power(u[2]);)",
                                    R"(
    template <int N = 2, class T> T power(T x) {
      if constexpr (N == 1) return x; else return x * power<N - 1>(x);
    }
    template <class T, int N> auto norm(const T (&x)[N]) {
      T sum = 0;
      for (int i = 0; i < N; ++i) sum += power(x[i]);
      return sqrt(sum);
    })"));
}

/// Vectors, structs that hold pointers, references as results, jumps, and names of built-ins.
const std::string awkward = with_body(R"(
  const double3 a = {u[0], u[1], c[0]}, b = a * u[2] + 1.0;
  real cos = 2, local[2] = {u[3], 0};
  const View view = {local, 2};
  entry(view, 1) = length(cross(a, b)) + dot(normalize(a), exp(b));
  int turns = 0;
again:
  local[0] = sin(local[0] * cos);
  if (++turns < 3) goto again;
  v[0] = local[0] * local[1];
  v[1] = root(1 + u[0]);
  v[2] = (local[0] = u[1], twice(local[0]) * twice((int)(3 * c[1])));
  for (real x = u[3]; (x *= 1.5) < 4;) v[3] += x;)",
                                      R"(
typedef struct { real* data; int size; } View;
inline real& entry(View view, int i) { return view.data[i % view.size]; }
inline real twice(const real& x) { return 2 * x; }
inline int twice(int x) { return 2 * x; }
inline real root(real x) {
  real r = x;
  while (true) {
    if (fabs(r * r - x) < 1e-14) return r;
    r = 0.5 * (r + x / r);
  }
})");

TEST(Derivative, OfAwkwardConstructs) { expect_right_derivative(awkward); }

TEST(Derivative, OfTheLengthOfAZeroVectorIsZero) {
  expect_right_derivative(
      with_body("const real x = u[0] - u[0]; v[0] = sqrt(x * x) + hypot(x, x) + u[1];"));
}

class DerivativeOn : public DeviceTest {};
KILN_ON_EVERY_BACKEND(DerivativeOn);

TEST_P(DerivativeOn, RunsBranchesAndLoops) {
  expect_right_derivative(random_function(101, false), device());
}

TEST(Derivative, CountsTheOperationsThatAreLeft) {
  // The change of u0 u1 + c0 u2 is du0 u1 + u0 du1 + c0 du2.
  const std::string text = with_body(R"(
    real left[2] = {u[0], c[0]}, sum = 0;
    for (int i = 0; i < 2; ++i) sum += left[i] * u[1 + i];
    v[0] = sum;)");
  EXPECT_EQ(derive(text).flops, 5);
  EXPECT_EQ(derive(text, Precision::fp32).function.source.text.find("double"), std::string::npos);
  EXPECT_EQ(derive(with_body("if (u[0] > 0) v[0] = u[1];")).flops, std::nullopt);
}

TEST(Derivative, RefusesWhatHasNoneAndSaysWhere) {
  const auto refuses = [](const char* before, const char* body, const char* place,
                          const char* word) {
    EXPECT_TRUE(fails_with([&] { (void)derive(with_body(body, before)); }, {place, word})) << body;
  };
  refuses("", "v[0] = lgamma(u[0]);", "user.h:3:8", "'lgamma'");
  refuses("", "v[0] = __mystery(u[0]);", "user.h:3:8", "'__mystery'");
  refuses("", "real w[2]; memcpy(w, u, 16); v[0] = w[0];", "user.h:3:12", "'memcpy'");
  refuses("real later(real x);", "v[0] = later(u[0]);", "user.h:3:8", "no definition");
  refuses("", "v[0] = *(const long*)u;", "user.h:3:9", "cast");
  refuses("union Bits { real x; long n; };", "Bits b; b.x = u[0]; v[0] = b.n;",
          "user.h:3:", "union");
  refuses("real kept;", "kept = u[0]; v[0] = kept;", "user.h:1:6", "file scope");
  refuses("real down(real x) { return x < 0 ? x : down(x - 1); }", "v[0] = down(u[0]);",
          "user.h:1:", "itself");
  refuses("", "real whole; v[0] = modf(u[0], &whole);", "user.h:3:20", "'modf'");
}

}  // namespace
}  // namespace kiln::test
