// Edges and faces, with and without periodic pairs, and the regions that name them.
#include <algorithm>
#include <numeric>
#include <random>
#include <set>

#include "common/errors.hpp"
#include "kiln/cells.hpp"
#include "kiln/element/element.hpp"
#include "kiln/locate.hpp"
#include "samples.hpp"

namespace kiln::test {
namespace {

/// Checks that the elements agree on all they share, and returns the Euler characteristic.
int characteristic(const Mesh& mesh, const Topology& topology, Fold fold = unchanged) {
  int sum = 0;
  for (int dimension = 0; dimension <= mesh.dimension(); ++dimension) {
    sum += (1 - dimension % 2 * 2) *
           static_cast<int>(shared_places(mesh, topology, dimension, fold).size());
  }
  const int facets = mesh.dimension() - 1;
  const auto number = [&](Face face) {
    return topology.entities(face.element, facets)[face.local];
  };
  std::set<int> seen;
  for (const Face face : topology.boundary()) seen.insert(number(face));
  for (const auto [first, second] : topology.interior_faces()) {
    EXPECT_LT(first, second);
    EXPECT_EQ(number(first), number(second));
    seen.insert(number(first));
  }
  EXPECT_EQ(std::ssize(seen), topology.count(facets));
  EXPECT_EQ(seen.size(), topology.boundary().size() + topology.interior_faces().size());
  return sum;
}

/// A straight mesh as arrays, with its nodes numbered at random and half its cells mirrored.
Mesh shuffled(const Mesh& mesh, std::mt19937& random) {
  std::vector<std::int32_t> numbers(mesh.node_count());
  std::iota(numbers.begin(), numbers.end(), 0);
  std::shuffle(numbers.begin(), numbers.end(), random);
  const std::size_t width = mesh.space_dimension();
  std::vector<double> points(mesh.coordinates().size());
  for (std::size_t i = 0; i < points.size(); ++i) {
    points[numbers[i / width] * width + i % width] = mesh.coordinates()[i];
  }
  std::vector<CellArray> cells;
  const auto add = [&](int element, const fe::Entity& entity, int group) {
    std::vector<std::int32_t> nodes;
    for (const int corner : entity.vertices)
      nodes.push_back(numbers[mesh.nodes_of(element)[corner]]);
    const fe::ReferenceCell& cell = fe::reference_cell(entity.type);
    const bool has_square = cell.dimension > 1 && !cell.is_simplex() && cell.type != Shape::prism;
    for (std::size_t i = 2; has_square && i + 1 < nodes.size(); i += 4)
      std::swap(nodes[i], nodes[i + 1]);
    const auto layer = cell.is_simplex() ? std::ssize(nodes) : has_square ? 4 : 3;
    for (auto first = nodes.begin(); first + layer <= nodes.end(); first += layer) {
      std::rotate(first, first + element % layer, first + layer);
      if (element % 3 == 0) std::reverse(first, first + layer);
    }
    cells.push_back({entity.type, nodes, {group}});
  };
  for (int element = 0; element < mesh.element_count(); ++element) {
    add(element, fe::reference_cell(mesh.shape(element)).entity(mesh.dimension(), 0), 0);
  }
  for (const FaceGroup& group : mesh.face_groups()) {
    for (const auto [element, local] : group.faces) {
      add(element, fe::reference_cell(mesh.shape(element)).entity(mesh.dimension() - 1, local),
          group.number);
    }
  }
  return mesh_from_arrays(points, mesh.space_dimension(), cells, mesh.group_names());
}

class Shapes : public testing::TestWithParam<Shape> {
 protected:
  int dimension = fe::reference_cell(GetParam()).dimension;
  std::mt19937 random{1};
};

INSTANTIATE_TEST_SUITE_P(All, Shapes, testing::ValuesIn(all_shapes), [](const auto& instance) {
  return std::string(fe::reference_cell(instance.param).name);
});

TEST_P(Shapes, FillABox) {
  const Mesh box = box_of(GetParam(), {3, 2, 2});
  for (const Mesh& mesh :
       {box, shuffled(box, random), shuffled(box, random).quadratic().refined()}) {
    EXPECT_NEAR(volume(mesh), 1, 1e-12);
    EXPECT_EQ(mesh.space_dimension(), dimension);
    EXPECT_EQ(characteristic(mesh, mesh.topology()), 1);
    std::vector<Face> sides;
    for (int side = 0; side < 2 * dimension; ++side) {
      for (const Face face : mesh.face_groups()[side].faces) {
        EXPECT_NEAR(centre(mesh, face)[side / 2], side % 2, 1e-14);
        sides.push_back(face);
      }
    }
    std::ranges::sort(sides);
    EXPECT_TRUE(std::ranges::equal(sides, mesh.boundary_faces()));
    EXPECT_EQ(mesh.region("all").entities, sides);
    EXPECT_FALSE(find_crack(mesh));
  }
}

TEST_P(Shapes, HaveTheOrientationsOfTheirVertices) {
  const Mesh mesh = shuffled(box_of(GetParam(), {2, 2, 2}), random);
  for (int element = 0; element < mesh.element_count(); ++element) {
    for (int d = 0; d < dimension; ++d) {
      int index = 0;
      for (const fe::Entity& entity : fe::reference_cell(GetParam()).entities[d]) {
        std::vector<std::int64_t> numbers;
        for (const int corner : entity.vertices)
          numbers.push_back(mesh.topology().entities(element, 0)[corner]);
        EXPECT_EQ(mesh.topology().orientations(element, d)[index++],
                  fe::orientation_of(entity.type, numbers));
      }
    }
  }
}

TEST_P(Shapes, MakeATorusWithFewCellsAcross) {
  for (const int n : {1, 2, 3}) {
    for (int axes = 1; axes <= dimension; ++axes) {
      SCOPED_TRACE(testing::Message() << n << " cells, " << axes << " axes");
      const Mesh coarse = wrapped(shuffled(box_of(GetParam(), {n, n, n}), random), axes);
      for (const Mesh& mesh : {coarse, coarse.refined()}) {
        const Topology& torus = mesh.periodic_topology();
        EXPECT_EQ(characteristic(mesh, torus, on_torus), 0);
        EXPECT_EQ(mesh.region("all").entities.empty(), axes == dimension);
        for (int d = 0; d < dimension; ++d) {
          const Region copies = mesh.region(d, [](const Position&) { return true; });
          const auto is_source = [&](Face entity) {
            const Position place = centre(mesh, entity, d);
            return std::ranges::max(std::span(place).first(axes)) < 1 - 1e-9;
          };
          EXPECT_EQ(torus.count(d), std::ranges::count_if(copies.entities, is_source));
          for (const auto [element, local] : copies.entities)
            EXPECT_EQ(torus.turn(element, d, local), nullptr);
        }
      }
    }
  }
}

TEST_P(Shapes, KnowTheirParents) {
  const Mesh coarse = box_of(GetParam(), {2, 1, 2}).quadratic().moved([](const Position& p) {
    return Position{p[0] + 0.1 * p[0] * p[0] + 0.2 * p[2], p[1] + 0.1 * p[0] * p[0],
                    p[2] + 0.3 * p[1]};
  });
  const Mesh finest = coarse.refined().refined();
  EXPECT_NEAR(volume(finest), volume(coarse), 1e-12);
  EXPECT_EQ(finest.coarser()->coarser()->coarser(), nullptr);
  for (const Mesh* fine : {&finest, finest.coarser()}) {
    std::map<Shape, std::vector<ChildPlace>> places;
    for (const ElementBlock& block : fine->coarser()->blocks())
      places[block.shape] = child_places(block.shape);
    for (int element = 0; element < fine->element_count(); ++element) {
      const auto [parent, index] = fine->parent(element);
      const ChildPlace& place = places[fine->coarser()->shape(parent)].at(index);
      ASSERT_EQ(place.shape, fine->shape(element));
      ASSERT_LT(distance(fine->position(element, inner_point),
                         fine->coarser()->position(parent, place.map(inner_point))),
                1e-13);
      ASSERT_TRUE(GetParam() == Shape::pyramid || parent == element >> dimension);
    }
  }
  EXPECT_TRUE(fails_with([&] { (void)coarse.parent(0); }, {"not refined"}));
}

TEST_P(Shapes, AreTangledWhereSampledDeterminantsSaySo) {
  const Mesh cells = box_of(GetParam(), {1, 1, 1}).quadratic();
  const fe::Element element(fe::Family::lagrange, GetParam(), 2, fe::Spacing::equispaced);
  std::vector<fe::Point> points =
      fe::Element(fe::Family::lagrange, GetParam(), 6).interpolation_points();
  if (GetParam() == Shape::pyramid)
    std::erase_if(points, [](const auto& point) { return point[2] > 0.9; });
  const DenseMatrix slopes = element.tabulate(points).derivatives;
  const int count = static_cast<int>(points.size());
  std::array<int, 2> seen{};
  for (int trial = 0; trial < 60; ++trial) {
    std::vector<Position> nodes(cells.node_count());
    std::uniform_real_distribution<double> noise(0, (dimension == 1 ? 0.02 : 0.007) * trial);
    for (std::size_t i = 0; i < cells.coordinates().size(); ++i) {
      nodes[i / dimension][i % dimension] = cells.coordinates()[i] + noise(random);
    }
    double least = INFINITY;
    for (int i = 0; i < cells.element_count() * count; ++i) {
      fe::Frame tangents{};
      for (int axis = 0; axis < 3; ++axis) {
        tangents[axis][axis] = axis < dimension ? 0 : 1;
        for (int k = 0; k < 3 * element.dof_count() && axis < dimension; ++k) {
          tangents[axis][k % 3] += slopes(axis * count + i % count, k / 3) *
                                   nodes[cells.nodes_of(i / count)[k / 3]][k % 3];
        }
      }
      least = std::min(least, determinant(tangents));
    }
    if (least > -0.002 && least < 0.03) continue;
    const auto move = [&, next = nodes.begin()]() mutable {
      (void)cells.moved([&](const Position&) { return *next++; });
    };
    ++seen[least < 0 ? 1 : 0];
    EXPECT_EQ(static_cast<bool>(fails_with(std::function(move), {"tangled"})), least < 0)
        << trial << ": " << least;
  }
  EXPECT_GT(std::ranges::min(seen), 3);
}

TEST(Refinement, KeepsTheQualityOfTetrahedra) {
  const auto worst = [](const Mesh& mesh) {
    double least = INFINITY;
    for (int element = 0; element < mesh.element_count(); ++element) {
      double longest = 0;
      for (int edge = 0; edge < 6; ++edge) {
        longest = std::max(longest, distance(place_on(mesh, 1, {element, edge}, {-1}),
                                             place_on(mesh, 1, {element, edge}, {1})));
      }
      least = std::min(least, determinant(mesh.tangents(element, {})) / std::pow(longest, 3));
    }
    return least;
  };
  const std::vector<double> points{0, 0, 0, 1, 0, 0, 0.5, 0.8, 0, 0.4, 0.3, 0.9};
  const Mesh once = mesh_from_arrays(points, 3, {{Shape::tetrahedron, {0, 1, 2, 3}}}).refined();
  EXPECT_GT(worst(once.refined().refined().refined()), 0.9 * worst(once));
}

TEST(Topology, IsTheSameOnAnyNumberOfThreads) {
  const auto numbers_with = [](const char* threads) {
    const char* const before = std::getenv("OMP_NUM_THREADS");
    const std::string usual = before == nullptr ? "" : before;
    setenv("OMP_NUM_THREADS", threads, 1);
    std::mt19937 random(2);
    const Mesh mesh = shuffled(box_of(Shape::tetrahedron, {14, 14, 14}), random);
    std::vector<std::int64_t> all;
    for (int i = 0; i < 3 * mesh.element_count(); ++i) {
      std::ranges::copy(mesh.topology().entities(i / 3, i % 3), std::back_inserter(all));
      all.push_back(mesh.element_tag(i / 3));
    }
    before == nullptr ? unsetenv("OMP_NUM_THREADS") : setenv("OMP_NUM_THREADS", usual.c_str(), 1);
    return all;
  };
  EXPECT_TRUE(numbers_with("1") == numbers_with("3"));
}

TEST(Order, FollowsAHilbertCurve) {
  std::mt19937 random(3);
  for (const Shape shape : {Shape::quadrilateral, Shape::hexahedron}) {
    const Mesh mesh = shuffled(box_of(shape, {8, 8, 8}), random);
    for (int element = 1; element < mesh.element_count(); ++element) {
      ASSERT_NEAR(distance(mesh.position(element - 1, {}), mesh.position(element, {})), 0.125,
                  1e-14);
    }
  }
}

Position rotated(const Position& p, double angle) {
  return {p[0] * std::cos(angle) - p[1] * std::sin(angle),
          p[0] * std::sin(angle) + p[1] * std::cos(angle), p[2]};
}

TEST(Periodic, RotatedPairsTurnVectors) {
  const Fold on_ring = [](const Position& p) { return Position{std::hypot(p[0], p[1]), p[2], 0}; };
  for (const Shape shape : {Shape::triangle, Shape::tetrahedron, Shape::hexahedron}) {
    Mesh sector = box_of(shape, {2, 3, 2}).moved([](const Position& p) {
      return rotated({1 + p[0], 0, p[2]}, 0.7 * p[1]);
    });
    EXPECT_TRUE(
        fails_with([&] { (void)sector.with_periodic("ymin", "ymax"); }, {"'ymax'", "no copy"}));
    sector = sector.with_periodic("ymin", "ymax", [](const Position& p) { return rotated(p, 0.7); })
                 .refined();
    const Topology& ring = sector.periodic_topology();
    EXPECT_EQ(characteristic(sector, ring, on_ring), 0);
    for (int d = 0; d < sector.dimension(); ++d) {
      for (const Face entity : sector.region(d, [](const Position&) { return true; }).entities) {
        const fe::Frame* turn = ring.turn(entity.element, d, entity.local);
        ASSERT_EQ(turn != nullptr, rotated(centre(sector, entity, d), -0.7)[1] > -1e-9);
        if (turn != nullptr) {
          EXPECT_LT(distance((*turn)[1], rotated({0, 1, 0}, 0.7)), 1e-12);
        }
      }
    }
  }
}

TEST(Periodic, TheAxisOfASectorIsTurnedOntoItself) {
  const Mesh quarter =
      box_of(Shape::hexahedron, {2, 2, 1}).with_periodic("ymin", "xmin", [](const Position& p) {
        return Position{-p[1], p[0], p[2]};
      });
  const Topology& tied = quarter.periodic_topology();
  EXPECT_EQ(tied.count(0), 18 - 4);
  for (const Face vertex : quarter.region(0, [](const Position&) { return true; }).entities) {
    const Position place = centre(quarter, vertex, 0);
    EXPECT_EQ(tied.own_turn(0, tied.entities(vertex.element, 0)[vertex.local]) != nullptr,
              place[0] + place[1] == 0);
  }
}

TEST(Periodic, PairsCanBeDropped) {
  const Mesh torus = wrapped(box_of(Shape::triangle, {3, 2}), 2);
  const Mesh tube = torus.without_periodic(torus.face_group("xmax").faces);
  ASSERT_EQ(tube.periodic_pairs().size(), 1U);
  EXPECT_EQ(tube.periodic_pairs()[0].names[1], "4");
  EXPECT_EQ(tube.periodic_topology().count(0), 4 * 2);
  EXPECT_EQ(tube.region("all").entities.size(), 4U);
  EXPECT_TRUE(fails_with([&] { (void)torus.with_periodic("xmin", "xmax"); }, {"periodic already"}));
  EXPECT_TRUE(fails_with([] { (void)Mesh::box(3, 2).with_periodic("xmin", "ymax"); },
                         {"2 faces", "has 3"}));
}

TEST(Periodic, SidesThatAreMeshedDifferentlyAreRefused) {
  const Mesh mesh(CellMesh{{{0, 0}, {1, 0}, {1, 0.5}, {1, 1}, {0, 1}},
                           {{Shape::triangle, 3, {0, 1, 2, 0, 2, 4, 2, 3, 4}, {1, 2, 3}}},
                           {},
                           {{{"left", "right"}, {{1, 0}, {3, 4}, {2, -1}}}}});
  EXPECT_TRUE(
      fails_with([&] { (void)mesh.periodic_topology(); }, {"right", "left", "meshed differently"}));
  EXPECT_EQ(mesh.without_periodic(mesh.boundary_faces()).region("all").entities.size(), 5U);
}

TEST(Regions, HaveEveryDimension) {
  const Mesh coarse = Mesh::read("tests/mesh/data/spire_2.msh");
  EXPECT_EQ(coarse.group_names().size(), 4U);
  for (const Mesh& mesh : {coarse, coarse.refined()}) {
    const Region corner = mesh.region("corner");
    ASSERT_EQ(corner.entities.size(), 1U);
    EXPECT_EQ(centre(mesh, corner.entities[0], corner.dimension), (Position{0, 0, 1}));
    const Region edges = mesh.region("Edges");
    EXPECT_EQ(edges.entities.size(), mesh.coarser() == nullptr ? 2U : 4U);
    for (const Face edge : edges.entities) {
      const auto [x, y, z] = centre(mesh, edge, edges.dimension);
      EXPECT_NEAR(x + y * (1 - z), 0, 1e-14);
    }
    EXPECT_EQ(mesh.region(2, [](const Position& p) { return p[2] < 1e-9; }).entities,
              mesh.region("floor", 2).entities);
    EXPECT_EQ(mesh.region("cube").entities, mesh.region("all", 3).entities);
  }
  EXPECT_TRUE(fails_with([&] { (void)coarse.region("floor", 1); }, {"of edges", "'edges' (3)"}));
  EXPECT_TRUE(fails_with([&] { (void)coarse.region("floor", 4); }, {"dimension 4"}));
  const std::vector<double> points{0, 0, 1, 0, 0, 1, 5, 5};
  const Mesh loose =
      mesh_from_arrays(points, 2, {{Shape::triangle, {0, 1, 2}}, {Shape::point, {3}, {7}}});
  EXPECT_TRUE(fails_with([&] { (void)loose.region("7"); }, {"1 points", "off the mesh", "Point{"}));
}

TEST(Arrays, TakeQuadraticCellsInTheOrderOfVtk) {
  // Each word is a node, as twice its coordinates.
  const auto expect_straight = [](Shape shape, std::string_view words, double size) {
    std::vector<double> points;
    for (const char digit : words) {
      if (digit != ' ') points.push_back((digit - '0') / 2.0);
    }
    std::vector<std::int32_t> nodes(points.size() / 3);
    std::iota(nodes.begin(), nodes.end(), 0);
    const Mesh mesh =
        mesh_from_arrays(points, 3, {{shape, nodes, {}, static_cast<int>(nodes.size())}});
    EXPECT_NEAR(determinant(mesh.tangents(0, inner_point)) * fe::reference_cell(shape).volume, size,
                1e-14);
  };
  expect_straight(Shape::tetrahedron, "000 200 020 002 100 110 010 001 101 011", 1.0 / 6);
  expect_straight(Shape::prism,
                  "000 020 200 002 022 202 010 110 100 012 112 102 001 021 201 011 111 101", 0.5);
  expect_straight(Shape::pyramid, "000 200 220 020 002 100 210 120 010 001 101 111 011", 1.0 / 3);
  expect_straight(Shape::hexahedron,
                  "000 200 220 020 002 202 222 022 100 210 120 010 102 212 122 012 001 201 221 021 "
                  "011 211 101 121 110 112 111",
                  1);
  EXPECT_TRUE(fails_with(
      [] {
        (void)mesh_from_arrays(std::array{0.0, 1.0}, 1, {{Shape::line, {0, 1}, {1, 2}}});
      },
      {"1 lines", "groups for 2"}));
}

TEST(Manifolds, AreOrientedAlikeAndMeasured) {
  // An octahedron, of which three faces are listed inside out.
  const std::vector<double> points{1, 0, 0, 0, 1, 0, -1, 0, 0, 0, -1, 0, 0, 0, 1, 0, 0, -1};
  const auto onto_sphere = [](const Position& p) {
    const double radius = distance(p, {});
    return Position{p[0] / radius, p[1] / radius, p[2] / radius};
  };
  const Mesh sphere =
      mesh_from_arrays(points, 3, {{Shape::triangle, {1, 0, 4, 1, 2, 4, 3, 2, 4, 3, 0, 4,
                                                      1, 0, 5, 1, 2, 5, 3, 2, 5, 0, 3, 5}}})
          .refined()
          .refined()
          .quadratic()
          .moved(onto_sphere);
  EXPECT_EQ(characteristic(sphere, sphere.topology()), 2);
  EXPECT_NEAR(volume(sphere), 4 * std::numbers::pi, 0.01);
  for (int element = 0; element < sphere.element_count(); ++element) {
    EXPECT_LT(
        distance(sphere.tangents(element, inner_point)[2], sphere.position(element, inner_point)),
        0.05);
  }
  EXPECT_NEAR(Locator(sphere).nearest({2, 1, 2}).value_or(Location{}).distance, 2, 3e-3);

  const Mesh circle = mesh_from_arrays(points, 3, {{Shape::line, {0, 4, 2, 4, 2, 5, 5, 0}}})
                          .refined()
                          .refined()
                          .quadratic()
                          .moved(onto_sphere);
  EXPECT_EQ(circle.space_dimension(), 3);
  EXPECT_NEAR(volume(circle), 2 * std::numbers::pi, 1e-3);
  EXPECT_EQ(characteristic(circle, circle.topology()), 0);

  const Mesh bar =
      mesh_from_arrays(std::array{1.0, 2.0, 3.0, 3.0, 3.0, 1.0}, 3, {{Shape::line, {0, 1}}});
  EXPECT_EQ(bar.space_dimension(), 3);
  EXPECT_NEAR(volume(bar), 3, 1e-14);
  EXPECT_LT(distance(bar.position(0, {}), {2, 2.5, 2}), 1e-14);
}

TEST(Manifolds, MayHaveCracks) {
  const std::vector<double> points{0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0.3};
  EXPECT_TRUE(find_crack(mesh_from_arrays(points, 3, {{Shape::triangle, {0, 1, 2, 3, 5, 4}}})));
  EXPECT_FALSE(find_crack(mesh_from_arrays(points, 3, {{Shape::triangle, {0, 1, 2, 1, 5, 2}}})));
}

}  // namespace
}  // namespace kiln::test
