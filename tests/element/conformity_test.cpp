// Cells of any type meet at a facet in every way, under shuffled vertex numbers.
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <numeric>

#include "common/devices.hpp"
#include "kiln/engine/element_basis.hpp"
#include "kiln/operator.hpp"
#include "samples.hpp"

namespace kiln::fe {
namespace {

using Numbers = std::vector<std::int64_t>;

Numbers numbers_of(const Entity& entity, const Numbers& numbers) {
  Numbers found;
  for (const int vertex : entity.vertices) found.push_back(numbers[vertex]);
  return found;
}

/// One cell's part of a DoF map, and shared DoFs that are random, seeded by their vertices.
struct CellMap {
  std::vector<std::int32_t> indices;
  std::vector<std::int8_t> rows;
  Vector shared;

  CellMap(const Element& element, const Numbers& numbers)
      : indices(element.dof_count()), rows(3 * indices.size()) {
    const ReferenceCell& cell = element.cell();
    for (int dimension = 0; dimension <= cell.dimension; ++dimension) {
      for (int index = 0; index < std::ssize(cell.entities[dimension]); ++index) {
        const std::vector<int>& local = element.entity_dofs(dimension, index);
        if (local.empty()) continue;
        const Entity& entity = cell.entity(dimension, index);
        const Numbers own = numbers_of(entity, numbers);
        const bool is_shared = dimension < cell.dimension;
        DofTransformation turn;
        if (is_shared) turn = element.transformation(entity.type, orientation_of(entity.type, own));
        for (std::size_t i = 0; i < local.size(); ++i) {
          indices[local[i]] = shared.size() + (is_shared ? turn.order[i] : i);
          for (int k = 0; k < 3; ++k) {
            rows[3 * local[i] + k] = is_shared ? turn.rows[3 * i + k] : k == 1;
          }
        }
        unsigned key = 0;
        for (const std::int64_t number : own) key |= 1U << number;
        std::ranges::copy(random_numbers(static_cast<int>(local.size()), key),
                          std::back_inserter(shared));
      }
    }
  }

  [[nodiscard]] Vector gather() const {
    Vector dofs(indices.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (rows[i] != 0) dofs[i / 3] += rows[i] * shared[indices.at(i / 3 + i % 3 - 1)];
    }
    return dofs;
  }
};

/// What must be continuous, at points of the shared facet: values, or their products with the
/// facet's tangents or its normal. No map to a mesh changes those.
Vector trace(const Element& element, int facet, const Numbers& numbers) {
  const ReferenceCell& cell = element.cell();
  const Entity& entity = cell.entity(cell.dimension - 1, facet);
  const Embedding map = cell.embedding(cell.dimension - 1, facet,
                                       orientation_of(entity.type, numbers_of(entity, numbers)));
  std::vector<Point> points = random_points(entity.type, 3);
  for (Point& point : points) point = map(point);
  Vector values = times(element.tabulate(points).values, CellMap(element, numbers).gather());
  if (element.components() == 1) return values;

  const Point s = map.tangents[0];
  const Point t = cell.dimension == 2 ? Point{0, 0, 1} : map.tangents[1];
  std::vector<Point> directions{s, t};
  if (element.family() == Family::raviart_thomas) {
    directions = {
        {s[1] * t[2] - s[2] * t[1], s[2] * t[0] - s[0] * t[2], s[0] * t[1] - s[1] * t[0]}};
  }
  Vector parts;
  for (const Point& direction : directions) {
    for (std::size_t p = 0; p < points.size(); ++p) {
      double& part = parts.emplace_back();
      for (int c = 0; c < cell.dimension; ++c) part += direction[c] * values[c * points.size() + p];
    }
  }
  return parts;
}

void expect_conforming(Family family, const std::vector<Shape>& cells, int order) {
  std::mt19937 engine(order);
  std::vector<Element> elements;
  elements.reserve(cells.size());
  for (const Shape cell : cells) elements.emplace_back(family, cell, order);
  for (int shuffle = 0; shuffle < 2; ++shuffle) {
    Numbers shared{0, 1, 2, 3};
    std::shuffle(shared.begin(), shared.end(), engine);
    std::map<Shape, Vector> first;
    for (const Element& element : elements) {
      const ReferenceCell& cell = element.cell();
      for (int facet = 0; facet < std::ssize(cell.entities[cell.dimension - 1]); ++facet) {
        const Entity& entity = cell.entity(cell.dimension - 1, facet);
        for (const std::vector<int>& turn : orientations(entity.type)) {
          Numbers numbers(cell.vertices.size());
          std::iota(numbers.begin(), numbers.end(), 4);
          std::shuffle(numbers.begin(), numbers.end(), engine);
          for (std::size_t j = 0; j < turn.size(); ++j)
            numbers[entity.vertices[turn[j]]] = shared[j];
          const Vector found = trace(element, facet, numbers);
          EXPECT_GT(distance(found, Vector(found.size())), 1e-3);
          EXPECT_LT(distance(found, first.emplace(entity.type, found).first->second), 1e-10)
              << cell.name << ", order " << order << ", facet " << facet;
        }
      }
    }
  }
}

TEST(Conformity, LagrangeFunctionsAreContinuous) {
  for (const int order : {1, 2, 3, 4, 8}) expect_conforming(Family::lagrange, all_cells, order);
}

TEST(Conformity, TangentialPartsOfNedelecFunctionsAreContinuous) {
  for (int order = 1; order <= 4; ++order) expect_conforming(Family::nedelec, vector_cells, order);
}

TEST(Conformity, NormalPartsOfRaviartThomasFunctionsAreContinuous) {
  for (int k = 1; k <= 4; ++k) expect_conforming(Family::raviart_thomas, vector_cells, k);
}

TEST(Conformity, PiolaMapsKeepCirculationsAndFluxes) {
  const Frame tangents{{{2, 1, 0}, {0, -3, 1}, {1, 0, 1}}};
  const Point reference{0.5, -2, 3};
  const Point normal{1, -2, -6};  // The cross product of the first two tangents.
  const auto dot = [](const Point& a, const Point& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  for (int axis = 0; axis < 3; ++axis) {
    EXPECT_NEAR(dot(push_forward(Mapping::covariant, tangents, reference), tangents[axis]),
                reference[axis], 1e-14);
    for (const Mapping map : {Mapping::identity, Mapping::covariant, Mapping::contravariant}) {
      EXPECT_NEAR(pull_back(map, tangents, push_forward(map, tangents, reference))[axis],
                  reference[axis], 1e-14);
    }
  }
  EXPECT_NEAR(dot(push_forward(Mapping::contravariant, tangents, reference), normal), 3, 1e-14);
}

class Engine : public test::DeviceTest {};
KILN_ON_EVERY_BACKEND(Engine);

TEST_P(Engine, TakesAnElementAndItsTransformations) {
  const Element element(Family::nedelec, tetrahedron, 2);
  const Basis basis = to_basis(element, quadrature(tetrahedron, 4));
  const CellMap map(element, {2, 3, 0, 1});
  const Space space(
      Restriction::indexed(device(), basis, map.indices, element.dof_count()).transformed(map.rows),
      basis);
  const Operator mass({Source("mass.h",
                              "void mass(const real* u, const real* w, real* v) {\n"
                              "  for (int c = 0; c < 3; ++c) v[c] = w[0] * u[c];\n}"),
                       "mass"},
                      {value(space), weight()}, {value(space)});
  const auto result = device().upload(map.shared);
  mass.apply(device().upload(map.shared), result);
  const Vector product = result.download();

  const Rule finer = quadrature(tetrahedron, 11);
  const Vector u = times(element.tabulate(finer.points).values, map.gather());
  double energy = 0;
  for (std::size_t i = 0; i < u.size(); ++i) {
    energy += finer.weights[i % finer.weights.size()] * u[i] * u[i];
  }
  EXPECT_NEAR(std::inner_product(product.begin(), product.end(), map.shared.begin(), 0.0), energy,
              1e-12 * energy);
}

}  // namespace
}  // namespace kiln::fe
