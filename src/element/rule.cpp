#include "kiln/element/rule.hpp"

#include <cmath>
#include <numbers>

#include "element/collapse.hpp"
#include "element/symmetric_rules.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

/// For the weight ((1 - x) / 2)^alpha. Newton's method finds each root with the earlier ones
/// divided out.
Quadrature gauss_jacobi(int count, int alpha) {
  if (alpha == 0) return Quadrature::gauss(count);
  const auto at = [&](double x) { return jacobi(count, alpha, {x, {1, 0, 0}}, {1}); };
  Quadrature rule;
  for (int i = 0; i < count; ++i) {
    double x = -std::cos(std::numbers::pi * (i + 0.75) / (count + 0.5 * (alpha + 1)));
    for (int iteration = 0; iteration < 12; ++iteration) {
      double poles = 0;
      for (const double root : rule.points) poles += 1 / (x - root);
      const Jet p = at(x);
      x -= p.value / (p.slope[0] - poles * p.value);
    }
    const double slope = at(x).slope[0];
    rule.points.push_back(x);
    rule.weights.push_back(2 / ((1 - x) * (1 + x) * slope * slope));
  }
  return rule;
}

/// Puts a line of points along `axis` through each point of `rule`.
void spread(Rule& rule, int axis, const Quadrature& line) {
  const Collapse collapse(rule.cell);
  const bool is_centred = collapse.is_centred(axis);
  Rule result{rule.cell, {}, {}, rule.line};
  for (std::size_t p = 0; p < rule.points.size(); ++p) {
    const double width = collapse.width(axis, rule.points[p]).value;
    for (int i = 0; i < line.size(); ++i) {
      result.points.push_back(rule.points[p]);
      result.points.back()[axis] = width * (is_centred ? line.points[i] : (line.points[i] + 1) / 2);
      result.weights.push_back(rule.weights[p] * line.weights[i] / (is_centred ? 1 : 2));
    }
  }
  rule = std::move(result);
}

}  // namespace

Rule quadrature(Shape cell, int degree, Scheme scheme) {
  const ReferenceCell& reference = reference_cell(cell);
  require(degree >= 0 && degree <= Rule::max_degree, "a rule has degree 0 to {}, not {}",
          Rule::max_degree, degree);
  require(scheme == Scheme::gauss || reference.is_tensor(),
          "Lobatto's rules are for intervals, quadrilaterals and hexahedra, not for the {}",
          reference.name);
  const int count = degree / 2 + 1;
  if (cell == Shape::prism) {
    Rule rule = quadrature(Shape::triangle, degree);
    rule.cell = cell;
    spread(rule, 2, Quadrature::gauss(count));
    return rule;
  }
  if (Rule rule = symmetric_rule(cell, degree); !rule.points.empty()) return rule;

  Rule rule{cell, {Point{}}, {1}};
  if (reference.is_tensor() && reference.dimension > 0) {
    rule.line = scheme == Scheme::gauss ? Quadrature::gauss(count) : Quadrature::lobatto(count + 1);
  }
  const Collapse collapse(cell);
  for (int axis = reference.dimension - 1; axis >= 0; --axis) {
    spread(rule, axis,
           reference.is_tensor() ? rule.line : gauss_jacobi(count, collapse.narrowed_by(axis)));
  }
  return rule;
}

}  // namespace kiln::fe
