#include <algorithm>
#include <cmath>
#include <numeric>

#include "common/errors.hpp"
#include "kiln/restriction.hpp"

namespace kiln::test {
namespace {

void expect_exact_to_degree(const Quadrature& rule, int degree) {
  for (int k = 0; k <= degree; ++k) {
    double sum = 0;
    for (int i = 0; i < rule.size(); ++i) sum += rule.weights[i] * std::pow(rule.points[i], k);
    EXPECT_NEAR(sum, k % 2 == 0 ? 2.0 / (k + 1) : 0.0, 2e-15) << rule.size() << " points, x^" << k;
  }
  EXPECT_TRUE(std::ranges::is_sorted(rule.points));
}

TEST(Quadrature, RulesIntegrateMonomialsExactly) {
  for (int count = 1; count <= Quadrature::max_points; ++count) {
    expect_exact_to_degree(Quadrature::gauss(count), 2 * count - 1);
    if (count == 1) continue;
    expect_exact_to_degree(Quadrature::lobatto(count), 2 * count - 3);
    EXPECT_EQ(Quadrature::lobatto(count).points.front(), -1);
  }
}

TEST(Basis, ReproducesPolynomialsAndTheirDerivatives) {
  for (int order = 0; order <= 15; ++order) {
    const Basis basis(1, order, Quadrature::gauss(order + 2));
    const auto values = basis.interpolation();
    const auto slopes = basis.derivative();
    for (int q = 0; q < basis.rule().size(); ++q) {
      double value = 0;
      double slope = 0;
      for (int i = 0; i <= order; ++i) {
        value += values[q * (order + 1) + i] * std::pow(basis.nodes()[i], order);
        slope += slopes[q * (order + 1) + i] * std::pow(basis.nodes()[i], order);
      }
      const double x = basis.rule().points[q];
      EXPECT_NEAR(value, std::pow(x, order), 1e-14);
      EXPECT_NEAR(slope, order * std::pow(x, order - 1), 1e-12);
    }
  }
}

TEST(Basis, RefusesWhatIsNotOne) {
  EXPECT_TRUE(fails_with([] { (void)Quadrature::lobatto(1); }, {"Lobatto", "not 1"}));
  EXPECT_TRUE(fails_with([] { (void)Quadrature::gauss(1000); }, {"Gauss", "not 1000"}));
  EXPECT_TRUE(fails_with([] { Basis(4, 1, Quadrature::gauss(2)); }, {"dimensions", "not 4"}));
  EXPECT_TRUE(fails_with([] { Basis(1, {0.5, 0.5}, Quadrature::gauss(2)); }, {"distinct"}));
}

TEST(Restriction, PointDataHasNoPaddingInAnyLayout) {
  const Device device("serial");
  for (int dimension = 1; dimension <= 3; ++dimension) {
    for (const Schedule schedule : {Schedule::lines, Schedule::threads, Schedule::lanes}) {
      const Basis basis(dimension, 1, Quadrature::gauss(3));
      const auto points = Restriction::at_points(device, basis, 37, 2, {.tuning = {schedule}});
      std::vector<int> uses(points.size());
      for (int i = 0; i < 37 * basis.points_per_element() * 2; ++i) {
        ++uses.at(points.position(i % 37, i / 74, i / 37 % 2));
      }
      EXPECT_EQ(uses, std::vector<int>(points.size(), 1));
    }
  }
}

TEST(Restriction, NamesAnIndexOutOfRange) {
  const std::vector<std::int32_t> indices{0, 1, 1, 3};
  EXPECT_TRUE(fails_with(
      [&] {
        (void)Restriction::indexed(Device("serial"), Basis(1, 1, Quadrature::gauss(2)), indices, 3);
      },
      {"node 1 of element 1", "index 3", "3 nodes"}));
}

TEST(Tuning, TextRoundTrips) {
  const Tuning tuning = Tuning::parse(" schedule=lines, batch=3,prefetch=0 ");
  EXPECT_EQ(tuning, (Tuning{.schedule = Schedule::lines, .batch = 3, .prefetch = 0}));
  EXPECT_EQ(Tuning::parse(tuning.to_string()), tuning);
  EXPECT_TRUE(fails_with([] { (void)Tuning::parse("bach=3"); }, {"'bach'", "batch"}));
  EXPECT_TRUE(fails_with([] { (void)Tuning::parse("batch=2.5"); }, {"whole number", "2.5"}));
}

}  // namespace
}  // namespace kiln::test
