#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "common/errors.hpp"
#include "kiln/engine/element_basis.hpp"
#include "samples.hpp"

namespace kiln::fe {
namespace {

/// Powers of affine functions, one for each component.
class Polynomial {
 public:
  Polynomial(int components, int degree)
      : components_(components), degree_(degree), factors_(random_numbers(12, degree)) {}

  /// The values, or the derivatives along `axes` axes, in the order of a table's rows.
  [[nodiscard]] Vector at(const std::vector<Point>& points, int axes = 0) const {
    Vector result;
    for (int c = 0; c < components_; ++c) {
      const double* a = &factors_[4 * c];
      for (int axis = 0; axis < std::max(axes, 1); ++axis) {
        for (const Point& x : points) {
          const double base = 0.7 + 0.3 * (a[0] * x[0] + a[1] * x[1] + a[2] * x[2]);
          result.push_back(axes == 0 ? std::pow(base, degree_)
                                     : 0.3 * a[axis] * degree_ *
                                           std::pow(base, std::max(degree_ - 1, 0)));
        }
      }
    }
    return result;
  }

 private:
  int components_;
  int degree_;
  Vector factors_;
};

std::string name_of(const Element& element) {
  return std::string(element.cell().name) + ", family " +
         std::to_string(static_cast<int>(element.family())) + ", order " +
         std::to_string(element.order());
}

void expect_reproduces(const Element& element, int degree) {
  SCOPED_TRACE(name_of(element));
  const Polynomial f(element.components(), degree);
  const Vector dofs = times(element.interpolation_matrix(), f.at(element.interpolation_points()));
  std::vector<Point> points = random_points(element.cell().type, 5);
  points.push_back(element.cell().vertices.back());
  const Table table = element.tabulate(points);
  EXPECT_LT(distance(times(table.values, dofs), f.at(points)), 1e-11);
  EXPECT_LT(distance(times(table.derivatives, dofs), f.at(points, element.cell().dimension)), 1e-9);
}

TEST(Element, LagrangeReproducesPolynomialsOfItsOrder) {
  for (const Shape cell : all_cells) {
    for (const int order : {0, 1, 2, 3, 5}) {
      for (const Spacing spacing : {Spacing::lobatto, Spacing::equispaced, Spacing::gauss}) {
        expect_reproduces({Family::discontinuous_lagrange, cell, order, spacing}, order);
      }
    }
    expect_reproduces({Family::lagrange, cell, 8}, 8);
  }
  expect_reproduces({Family::lagrange, triangle, 15}, 15);
}

TEST(Element, VectorFamiliesReproducePolynomialsAndHaveTheirSizes) {
  for (int k = 1; k <= 4; ++k) {
    const std::vector curl_sizes{k * (k + 2), 2 * k * (k + 1), k * (k + 2) * (k + 3) / 2,
                                 3 * k * (k + 1) * (k + 1)};
    const std::vector div_sizes{k * (k + 2), 2 * k * (k + 1), k * (k + 1) * (k + 3) / 2,
                                3 * k * k * (k + 1)};
    for (std::size_t c = 0; c < vector_cells.size(); ++c) {
      for (const Family family : {Family::nedelec, Family::raviart_thomas}) {
        const Element element(family, vector_cells[c], k);
        EXPECT_EQ(element.dof_count(), (family == Family::nedelec ? curl_sizes : div_sizes)[c]);
        EXPECT_EQ(std::ssize(element.closure_dofs(element.cell().dimension, 0)),
                  element.dof_count());
        expect_reproduces(element, k - 1);
      }
    }
  }
  expect_reproduces({Family::nedelec, tetrahedron, Element::max_vector_order}, 5);
}

TEST(Element, ThePyramidHasItsRationalFunction) {
  const Element element(Family::lagrange, pyramid, 1);
  const Table table = element.tabulate(std::vector<Point>{{0.1, -0.2, 0.5}});
  // This is x y / (1 - z).
  const Vector dofs{1, -1, -1, 1, 0};
  EXPECT_LT(distance(times(table.values, dofs), {-0.04}), 1e-15);
  EXPECT_LT(distance(times(table.derivatives, dofs), {-0.4, 0.2, -0.08}), 1e-15);
}

double lebesgue_constant(const Element& element) {
  const DenseMatrix values = element.tabulate(random_points(element.cell().type, 500)).values;
  double largest = 0;
  for (auto row = values.entries.begin(); row != values.entries.end(); row += values.columns) {
    largest =
        std::max(largest, std::accumulate(row, row + values.columns, 0.0,
                                          [](double sum, double x) { return sum + std::abs(x); }));
  }
  return largest;
}

TEST(Element, NodesAreWellConditioned) {
  for (const auto& [cell, bound] : std::vector<std::pair<Shape, double>>{
           {triangle, 5.2}, {tetrahedron, 12.5}, {prism, 10.7}, {pyramid, 21}}) {
    EXPECT_LT(lebesgue_constant({Family::lagrange, cell, 8}), bound) << reference_cell(cell).name;
    EXPECT_GT(lebesgue_constant({Family::lagrange, cell, 8, Spacing::equispaced}), 1.5 * bound);
  }
}

/// Row by row, the gradient, curl or divergence of each function of an element.
DenseMatrix derivative_of(const Element& element, const std::vector<Point>& points) {
  const Basis basis = to_basis(element, {element.cell().type, points});
  Evaluation taken =
      element.family() == Family::nedelec ? Evaluation::curl : Evaluation::divergence;
  if (element.components() == 1) taken = Evaluation::gradient;
  return {basis.matrix(taken), basis.quantities(taken) * basis.points_per_element(),
          element.dof_count()};
}

TEST(Element, DerivativesLieInTheNextSpace) {
  for (const Shape cell : vector_cells) {
    const std::vector<Point> points = random_points(cell, 6);
    const std::vector<Family> chain =
        reference_cell(cell).dimension == 2
            ? std::vector{Family::lagrange, Family::nedelec, Family::discontinuous_lagrange}
            : std::vector{Family::lagrange, Family::nedelec, Family::raviart_thomas,
                          Family::discontinuous_lagrange};
    for (int order = 1; order <= 3; ++order) {
      for (std::size_t step = 0; step + 1 < chain.size(); ++step) {
        const Element from(chain[step], cell, order);
        const Element to(chain[step + 1], cell, step + 2 == chain.size() ? order - 1 : order);
        const Vector u = random_numbers(from.dof_count(), order);
        const Vector dofs = times(to.interpolation_matrix(),
                                  times(derivative_of(from, to.interpolation_points()), u));
        EXPECT_LT(distance(times(to.tabulate(points).values, dofs),
                           times(derivative_of(from, points), u)),
                  1e-9)
            << name_of(from);
      }
    }
  }
}

// The field is of higher order than the elements, and the rules of their moments are exact for it.
TEST(Element, InterpolationCommutesWithTheCurl) {
  for (const Shape cell : {tetrahedron, hexahedron}) {
    const std::vector<Point> points = random_points(cell, 6);
    for (int order = 1; order <= 3; ++order) {
      const Polynomial u(3, order + 1);
      const Element edges(Family::nedelec, cell, order);
      const Element faces(Family::raviart_thomas, cell, order);
      const std::size_t count = faces.interpolation_points().size();
      const Vector slopes = u.at(faces.interpolation_points(), 3);
      Vector curl;
      for (const auto& [plus, minus] : {std::pair{7, 5}, {2, 6}, {3, 1}}) {
        for (std::size_t p = 0; p < count; ++p) {
          curl.push_back(slopes[plus * count + p] - slopes[minus * count + p]);
        }
      }
      const Vector dofs = times(edges.interpolation_matrix(), u.at(edges.interpolation_points()));
      EXPECT_LT(
          distance(times(derivative_of(edges, points), dofs),
                   times(faces.tabulate(points).values, times(faces.interpolation_matrix(), curl))),
          1e-11)
          << name_of(edges);
    }
  }
}

TEST(Element, InterpolationKeepsTheMomentsOfTheDivergence) {
  for (const Shape cell : vector_cells) {
    const int dimension = reference_cell(cell).dimension;
    for (int order = 1; order <= 3; ++order) {
      const Polynomial u(dimension, order + 1);
      const Element element(Family::raviart_thomas, cell, order);
      const Rule rule = quadrature(cell, 2 * order);
      const Vector found =
          times(derivative_of(element, rule.points),
                times(element.interpolation_matrix(), u.at(element.interpolation_points())));
      const Vector slopes = u.at(rule.points, dimension);
      const Vector test = Polynomial(1, order - 1).at(rule.points);
      double moment = 0;
      for (std::size_t p = 0; p < found.size(); ++p) {
        double error = found[p];
        for (int c = 0; c < dimension; ++c) error -= slopes[c * (dimension + 1) * found.size() + p];
        moment += rule.weights[p] * test[p] * error;
      }
      EXPECT_NEAR(moment, 0, 1e-12) << name_of(element);
    }
  }
}

TEST(Element, LagrangeOnATensorCellIsATensorBasis) {
  for (int order = 1; order <= 5; ++order) {
    const Element element(Family::lagrange, hexahedron, order);
    Rule rule = quadrature(hexahedron, 2 * order);
    const Basis tensor = to_basis(element, rule);
    EXPECT_TRUE(tensor == Basis(3, order, Quadrature::gauss(order + 1)));
    rule.line = {};
    const Basis dense = to_basis(element, rule);
    EXPECT_FALSE(dense.is_tensor());
    EXPECT_LT(distance(dense.weights(), tensor.weights()), 1e-15);
    for (const Evaluation taken : {Evaluation::value, Evaluation::gradient}) {
      EXPECT_LT(distance(dense.matrix(taken), tensor.matrix(taken)), 1e-13);
    }
  }
}

TEST(Element, MisuseNamesItsCause) {
  const auto expect_error = [](const auto& call, const char* text) {
    EXPECT_TRUE(test::fails_with(call, {text}));
  };
  const Element linear(Family::lagrange, tetrahedron, 1);
  expect_error([] { return Element(Family::lagrange, triangle, 0); }, "order 1 to 15, not 0");
  expect_error([] { return Element(Family::nedelec, triangle, 7); }, "order 1 to 6, not 7");
  expect_error([] { return Element(Family::raviart_thomas, prism, 1); }, "not for the prism");
  expect_error([] { return Element(Family::lagrange, prism, 2, Spacing::gauss); }, "discontinuous");
  expect_error([] { return quadrature(triangle, 62); }, "degree 0 to 61, not 62");
  expect_error([] { return quadrature(pyramid, 2, Scheme::lobatto); }, "not for the pyramid");
  expect_error([&] { return linear.entity_dofs(1, 6); }, "no entity 6 of dimension 1");
  expect_error([&] { return linear.transformation(quadrilateral, 0); }, "no quadrilateral");
  expect_error([&] { return linear.transformation(triangle, 6); }, "0 to 5, not 6");
  expect_error([&] { return to_basis(linear, quadrature(triangle, 1)); }, "rule for the triangle");
  expect_error([] { return orientation_of(line, std::vector<std::int64_t>{4, 4}); }, "4 twice");
}

}  // namespace
}  // namespace kiln::fe
