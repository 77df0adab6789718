#include "kiln/basis.hpp"

#include <algorithm>
#include <cmath>

#include "fem/tensor.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

std::vector<double> lobatto_nodes(int order) {
  require(order >= 0 && order < Quadrature::max_points, "a basis has order 0 to {}, not {}",
          Quadrature::max_points - 1, order);
  return order == 0 ? std::vector<double>{0.0} : Quadrature::lobatto(order + 1).points;
}

void check_places(const char* what, std::vector<double> places) {
  require(!places.empty() && places.size() <= Quadrature::max_points,
          "a basis has 1 to {} {} along an axis, not {}", Quadrature::max_points, what,
          places.size());
  require(std::ranges::all_of(places, [](double x) { return std::isfinite(x); }),
          "the {} of a basis must be finite", what);
  std::ranges::sort(places);
  require(std::ranges::adjacent_find(places) == places.end(), "the {} of a basis must be distinct",
          what);
}

/// Each Lagrange polynomial, or its derivative, at each point.
std::vector<double> tabulate(const std::vector<double>& nodes, const std::vector<double>& points,
                             bool differentiate) {
  std::vector<double> matrix;
  for (const long double x : points) {
    for (const long double own : nodes) {
      long double value = 1;
      long double slope = 0;
      for (const long double other : nodes) {
        if (other == own) continue;
        slope = (slope * (x - other) + value) / (own - other);
        value *= (x - other) / (own - other);
      }
      matrix.push_back(static_cast<double>(differentiate ? slope : value));
    }
  }
  return matrix;
}

}  // namespace

Basis::Basis(int dimension, int order, Quadrature rule)
    : Basis(dimension, lobatto_nodes(order), std::move(rule)) {}

Basis::Basis(int dimension, std::vector<double> nodes, Quadrature rule)
    : dimension_(dimension), nodes_(std::move(nodes)), rule_(std::move(rule)) {
  require(dimension >= 1 && dimension <= 3, "a basis has 1, 2 or 3 dimensions, not {}", dimension);
  check_places("nodes", nodes_);
  check_places("points", rule_.points);
  require(rule_.weights.size() == rule_.points.size(), "a rule has {} points but {} weights",
          rule_.points.size(), rule_.weights.size());
}

int Basis::nodes_per_element() const noexcept { return fem::power(order() + 1, dimension_); }
int Basis::points_per_element() const noexcept { return fem::power(rule_.size(), dimension_); }

std::vector<double> Basis::interpolation() const { return tabulate(nodes_, rule_.points, false); }
std::vector<double> Basis::derivative() const { return tabulate(nodes_, rule_.points, true); }

}  // namespace kiln
