#include "fem/assembly/sizes.hpp"

#include <algorithm>
#include <cmath>

#include "element/algebra.hpp"
#include "kiln/element/rule.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace kiln::fem {
namespace {

using fe::operator-;
using fe::operator+;
using fe::operator*;
using form::Geometric;

double length(const Position& vector) { return std::sqrt(fe::dot(vector, vector)); }

/// Of the cell or of a facet, by a rule on that.
double measure_of(const Mesh& mesh, const Face& place, const fe::Rule& rule) {
  const int dimension = fe::reference_cell(rule.cell).dimension;
  const fe::Embedding within =
      fe::reference_cell(mesh.shape(place.element))
          .embedding(dimension, dimension == mesh.dimension() ? 0 : place.local);
  double sum = 0;
  for (std::size_t p = 0; p < rule.points.size(); ++p) {
    const fe::Embedding slope{{}, mesh.tangents(place.element, within(rule.points[p]))};
    const Position a = slope(within.tangents[0]), b = slope(within.tangents[1]);
    const std::array sizes{1.0, length(a), length(fe::cross(a, b)),
                           fe::determinant(slope.tangents)};
    sum += rule.weights[p] * sizes.at(dimension);
  }
  return sum;
}

/// The centre, seen from the first corner, has the product |e|^2 / 2 with each edge e from there.
double circumradius_of(const std::vector<Position>& corners) {
  const Position a = corners[1] - corners[0];
  if (corners.size() == 2) return length(a) / 2;
  const Position b = corners[2] - corners[0];
  const Position c = corners.size() == 4 ? corners[3] - corners[0] : fe::cross(a, b);
  const Position centre = fe::dot(a, a) * fe::cross(b, c) + fe::dot(b, b) * fe::cross(c, a) +
                          (corners.size() == 4 ? fe::dot(c, c) : 0) * fe::cross(a, b);
  return length(centre) / std::abs(2 * fe::determinant({a, b, c}));
}

double length_of(const Mesh& mesh, Geometric quantity, std::int32_t element) {
  const fe::ReferenceCell& cell = fe::reference_cell(mesh.shape(element));
  std::vector<Position> corners;
  corners.reserve(cell.vertices.size());
  for (const fe::Point& vertex : cell.vertices) corners.push_back(mesh.position(element, vertex));
  if (quantity == Geometric::circumradius) {
    require(cell.is_simplex(), "a {} has no circumradius; use cell_diameter", cell.name);
    return circumradius_of(corners);
  }
  double least = HUGE_VAL, most = 0;
  for (const fe::Entity& edge : cell.entities[1]) {
    const double size = length(corners[edge.vertices[0]] - corners[edge.vertices[1]]);
    least = std::min(least, size);
    most = std::max(most, size);
  }
  for (std::size_t i = 0; i < corners.size() && quantity == Geometric::cell_diameter; ++i) {
    for (std::size_t j = 0; j < i; ++j) most = std::max(most, length(corners[i] - corners[j]));
  }
  return quantity == Geometric::shortest_edge ? least : most;
}

}  // namespace

std::vector<double> sizes_of(const Mesh& mesh, Geometric quantity, std::span<const Face> places) {
  std::vector<double> sizes(places.size());
  in_parallel(std::ssize(places), 1024, [&](std::int64_t first, std::int64_t end) {
    std::array<fe::Rule, 8> rules;
    for (std::int64_t i = first; i < end; ++i) {
      if (quantity != Geometric::cell_volume && quantity != Geometric::facet_area) {
        sizes[i] = length_of(mesh, quantity, places[i].element);
        continue;
      }
      const fe::ReferenceCell& cell = fe::reference_cell(mesh.shape(places[i].element));
      const Shape shape = quantity == Geometric::cell_volume
                              ? cell.type
                              : cell.entity(cell.dimension - 1, places[i].local).type;
      fe::Rule& rule = rules.at(static_cast<std::size_t>(shape));
      const int order = mesh.geometry_order();
      if (rule.points.empty())
        rule = fe::quadrature(shape,
                              fe::reference_cell(shape).is_simplex() ? 4 * (order - 1) : 3 * order);
      sizes[i] = measure_of(mesh, places[i], rule);
    }
  });
  return sizes;
}

}  // namespace kiln::fem
