#include <cmath>
#include <numbers>
#include <numeric>

#include "common/errors.hpp"
#include "kiln/forms.hpp"

namespace kiln::test {
namespace {

class Coefficients : public testing::Test {
 protected:
  Device device{"check"};
  Mesh mesh = Mesh::box(2, 2);
  Space space{device, mesh, 1};
  Function x = coordinates(device, mesh, space.basis().rule());
  Buffer<double> ones = device.upload(std::vector(space.size(), 1.0));
  Buffer<double> result = device.allocate<double>(space.size());

  [[nodiscard]] double total() const {
    const std::vector<double> entries = result.download();
    return std::accumulate(entries.begin(), entries.end(), 0.0);
  }
};

TEST_F(Coefficients, MeanTheSameInEveryForm) {
  const std::vector<std::pair<std::string, double>> integrals{
      {"1/2", 0.5},
      {"10^3", 1000},
      {"200*1000*1000*1000", 2e11},
      {"pow(x*x, 1/2)", 0.5},
      {"-x^2 + 1", 2.0 / 3},
      {"(x < 1/2) / 2 + !(y > 1/2) / 4", 0.375},
      {"M_PI + M_E - pi", std::numbers::e},
      {"(double)1 / 4 + 0.25f + sqrtf(4) + std::exp(0)", 3.5},
      {"fma(2, 3, 4) + clamp(5, 0, 1) + rsqrt(4) + exp10(1) + fdim(3, 1) + ldexp(1, 3)", 31.5},
      {"j0(0) + j1(0) + logb(9) + rint(2.2) + nearbyint(0.9) + remainder(7, 4)", 6}};
  for (const auto& [text, expected] : integrals) {
    EXPECT_NEAR(integrate(x, text) / expected, 1, 1e-13) << text;
    result.zero();
    add_load(space, x, text, result);
    EXPECT_NEAR(total() / expected, 1, 1e-13) << text;
    helmholtz(space, x, {0.0, text}).apply(ones, result);
    EXPECT_NEAR(total() / expected, 1, 1e-13) << text;
  }
}

TEST_F(Coefficients, SeeAFunctionAndParametersOnlyWhereThereAreAny) {
  const Function one{space, ones};
  EXPECT_NEAR(integrate(x, one, "(u + 1)^3 / 16"), 0.5, 1e-14);
  result.zero();
  add_load(space, x, x, "p[0] * p[ 1 ]^2", result);
  EXPECT_NEAR(total(), 1.0 / 6, 1e-14);
  EXPECT_TRUE(fails_with([&] { add_load(space, x, x, "p[2]", result); }, {"from 0 to 1", "p[2]"}));
  EXPECT_TRUE(fails_with([&] { add_load(space, x, "p[0]", result); }, {"unknown name 'p'"}));
  EXPECT_TRUE(fails_with([&] { (void)integrate(x, "u"); }, {"unknown name 'u'"}));
}

TEST_F(Coefficients, AreRefusedWhereCWouldSurprise) {
  EXPECT_TRUE(fails_with([&] { (void)integrate(x, "0<x<0.5"); }, {"do not chain"}));
  EXPECT_TRUE(fails_with([&] { (void)integrate(x, "1,5"); }, {"decimal point"}));
  EXPECT_TRUE(fails_with([&] { (void)integrate(x, "(int)x / 2"); }, {"trunc"}));
  EXPECT_TRUE(fails_with(
      [&] {
        (void)helmholtz(space, x, {"1 +", "y"});
      },
      {"the diffusivity", "1 +\n     ^"}));
}

}  // namespace
}  // namespace kiln::test
