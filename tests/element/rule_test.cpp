#include "kiln/element/rule.hpp"

#include <gtest/gtest.h>

#include <algorithm>

#include "samples.hpp"

namespace kiln::fe {
namespace {

double factorial(int n) { return std::tgamma(n + 1); }
double over_line(int power) { return power % 2 == 0 ? 2.0 / (power + 1) : 0; }

/// Of x^i y^j z^k.
double exact_integral(Shape cell, int i, int j, int k) {
  const double product = factorial(i) * factorial(j);
  switch (cell) {
    case line:
      return over_line(i);
    case quadrilateral:
      return over_line(i) * over_line(j);
    case hexahedron:
      return over_line(i) * over_line(j) * over_line(k);
    case triangle:
      return product / factorial(i + j + 2);
    case prism:
      return product / factorial(i + j + 2) * over_line(k);
    case tetrahedron:
      return product * factorial(k) / factorial(i + j + k + 3);
    default:
      return over_line(i) * over_line(j) * factorial(k) * factorial(i + j + 2) /
             factorial(i + j + k + 3);
  }
}

void expect_exact(const Rule& rule, int i, int j, int k) {
  double sum = 0;
  double magnitude = 0;
  for (std::size_t p = 0; p < rule.points.size(); ++p) {
    const double* x = rule.points[p].data();
    const double term = rule.weights[p] * std::pow(x[0], i) * std::pow(x[1], j) * std::pow(x[2], k);
    sum += term;
    magnitude += std::abs(term);
  }
  EXPECT_NEAR(sum, exact_integral(rule.cell, i, j, k), 1e-13 * magnitude)
      << reference_cell(rule.cell).name << " of " << rule.points.size() << " points, powers " << i
      << " " << j << " " << k;
}

TEST(Rule, IntegratesEveryMonomialOfItsDegree) {
  for (const Shape cell : all_cells) {
    const int dimension = reference_cell(cell).dimension;
    for (int degree = 0; degree <= (dimension == 3 && cell != prism ? 12 : 15); ++degree) {
      const Rule rule = quadrature(cell, degree);
      for (int k = 0; k <= (dimension > 2 ? degree : 0); ++k) {
        for (int j = 0; j <= (dimension > 1 ? degree - k : 0); ++j) {
          for (int i = 0; i + j + k <= degree; ++i) expect_exact(rule, i, j, k);
        }
      }
    }
  }
}

TEST(Rule, HasPositiveWeightsAndInnerPointsAtEveryDegree) {
  for (const Shape cell : all_cells) {
    const ReferenceCell& reference = reference_cell(cell);
    const int most = reference.dimension < 3 ? Rule::max_degree : 16;
    for (int degree = 0; degree <= most; ++degree) {
      const Rule rule = quadrature(cell, degree);
      EXPECT_GT(std::ranges::min(rule.weights), 0);
      expect_exact(rule, degree, 0, 0);
      for (int facet = 0; facet < std::ssize(reference.entities[reference.dimension - 1]);
           ++facet) {
        const Point n = reference.outward_normal(facet);
        const Point on = reference.embedding(reference.dimension - 1, facet).origin;
        EXPECT_NEAR(std::hypot(n[0], n[1], n[2]), 1, 1e-15);
        EXPECT_TRUE(std::ranges::all_of(
            rule.points,
            [&](const Point& x) {
              return n[0] * (x[0] - on[0]) + n[1] * (x[1] - on[1]) + n[2] * (x[2] - on[2]) < 0;
            }))
            << reference.name << " " << degree;
      }
    }
    EXPECT_DOUBLE_EQ(reference.volume, exact_integral(cell, 0, 0, 0));
  }
  for (int degree = 17; degree <= Rule::max_degree; degree += 4) {
    expect_exact(quadrature(pyramid, degree), 2, 4, degree - 6);
  }
}

TEST(Rule, HasFewPointsOnSimplices) {
  const auto counts = [](Shape cell, int most) {
    std::vector<std::size_t> found;
    for (int d = 1; d <= most; ++d) found.push_back(quadrature(cell, d).points.size());
    return found;
  };
  using Counts = std::vector<std::size_t>;
  EXPECT_EQ(counts(triangle, 14), (Counts{1, 3, 6, 6, 7, 12, 15, 16, 19, 25, 33, 33, 42, 42}));
  EXPECT_EQ(counts(tetrahedron, 10), (Counts{1, 4, 8, 14, 14, 24, 35, 46, 59, 81}));
}

TEST(Rule, OnTensorCellsIsExactAlongEachAxis) {
  for (int degree = 0; degree <= 8; ++degree) {
    const Rule rule = quadrature(hexahedron, degree, Scheme::lobatto);
    EXPECT_EQ(rule.points.front(), (Point{-1, -1, -1}));
    EXPECT_EQ(rule.line.size(), degree / 2 + 2);
    expect_exact(rule, degree, degree, degree);
    expect_exact(quadrature(hexahedron, degree), degree, degree, degree);
  }
}

}  // namespace
}  // namespace kiln::fe
