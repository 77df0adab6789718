// Meshes of cells of every shape, as they are and split, and points in them.
#include "kiln/cells.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "common/errors.hpp"
#include "kiln/element/element.hpp"
#include "kiln/locate.hpp"
#include "measure.hpp"

namespace kiln::test {
namespace {

Mesh read_data(const std::string& name) { return Mesh::read("tests/mesh/data/" + name + ".msh"); }

Position random_reference(std::mt19937& random, const Mesh& mesh, int element) {
  std::uniform_real_distribution<double> share(0.05, 1);
  Position sum{};
  double total = 0;
  for (const fe::Point& vertex : fe::reference_cell(mesh.shape(element)).vertices) {
    const double weight = std::pow(share(random), 3);
    for (int axis = 0; axis < 3; ++axis) sum[axis] += weight * vertex[axis];
    total += weight;
  }
  return {sum[0] / total, sum[1] / total, sum[2] / total};
}

class House : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(Orders, House,
                         testing::Values("house_1", "house_2", "house_2_incomplete", "house_3",
                                         "house_4", "floor_1", "floor_2_incomplete", "floor_4"),
                         [](const auto& instance) { return std::string(instance.param); });

TEST_P(House, HasItsVolumeAndGroups) {
  const Mesh read = read_data(GetParam());
  EXPECT_EQ(read.geometry_order(), GetParam()[6] - '0');
  for (const Mesh& mesh : {read, read.refined(), read.split(), read.split().refined()}) {
    const bool solid = mesh.dimension() == 3;
    EXPECT_NEAR(volume(mesh), solid ? 2 : 1.5, 1e-9);
    const auto& cube = mesh.element_group("cube").elements;
    const auto& annex = mesh.element_group("2").elements;
    for (int element = 0; element < mesh.element_count(); ++element) {
      const Position middle = mesh.position(element, inner_point);
      EXPECT_EQ(std::ranges::binary_search(cube, element), middle[0] < 1);
      EXPECT_EQ(std::ranges::binary_search(annex, element), middle[0] > 1);
      if (!solid) continue;
      EXPECT_EQ(std::ranges::binary_search(mesh.element_group("roof").elements, element),
                middle[2] > 1);
    }
    // Only the outer walls are boundary, so no cell has come apart from its neighbours.
    std::vector<Face> left;
    std::vector<Face> floor;
    for (const Face face : mesh.boundary_faces()) {
      const auto [x, y, z] = centre(mesh, face);
      const double walls = x * y * (x + y - 2) * (y - 1);
      EXPECT_NEAR(solid ? walls * z * (z - (x < 1 ? 1 : 2)) * (z > 1 ? x - 1 : 1) : walls, 0, 1e-9);
      if (x < 1e-9) left.push_back(face);
      if (z < 1e-9) floor.push_back(face);
    }
    EXPECT_EQ(mesh.face_group("left").faces, left);
    EXPECT_TRUE(!solid || mesh.face_group("floor").faces == floor);
  }
}

/// The cells are straight, so a node out of its place would bend an element.
void expect_straight(const Mesh& mesh) {
  std::mt19937 random(1);
  for (int element = 0; element < mesh.element_count(); ++element) {
    const Position reference = random_reference(random, mesh, element);
    const fe::Element linear(fe::Family::lagrange, mesh.shape(element), 1);
    const DenseMatrix weights = linear.tabulate({&reference, 1}).values;
    Position straight{};
    for (int corner = 0; corner < linear.dof_count(); ++corner) {
      const Position there = mesh.position(element, linear.cell().vertices[corner]);
      for (int axis = 0; axis < 3; ++axis) straight[axis] += weights(0, corner) * there[axis];
    }
    ASSERT_LT(distance(mesh.position(element, reference), straight), 1e-9) << element;
  }
}

TEST_P(House, HasItsNodesInGmshsOrder) {
  expect_straight(read_data(GetParam()));
  expect_straight(read_data(GetParam()).split());
}

TEST(Pyramids, AreReadAtEveryOrder) {
  for (const char* name : {"pyramids", "spire_2", "spire_2_incomplete", "spire_3", "spire_4"}) {
    SCOPED_TRACE(name);
    const Mesh mesh = read_data(name);
    EXPECT_EQ(mesh.blocks().back().shape, Shape::pyramid);
    expect_straight(mesh);
    EXPECT_NEAR(volume(mesh), name[0] == 'p' ? 2.5 : 1, 1e-9);
    EXPECT_NEAR(volume(mesh.refined()), volume(mesh), 1e-9);
    EXPECT_FALSE(find_crack(mesh));
  }
}

/// One cell with the given corners and a node in the middle of each of `edges`, moved by `map`.
CellMesh one_cell(Shape shape, std::vector<Position> nodes, std::string_view edges,
                  const std::function<Position(const Position&)>& map) {
  for (std::size_t i = 0; i < edges.size(); i += 3) {
    const Position a = nodes[edges[i] - '0'];
    const Position b = nodes[edges[i + 1] - '0'];
    nodes.push_back({(a[0] + b[0]) / 2, (a[1] + b[1]) / 2, (a[2] + b[2]) / 2});
  }
  std::ranges::transform(nodes, nodes.begin(), map);
  std::vector<std::int32_t> indices(nodes.size());
  std::iota(indices.begin(), indices.end(), 0);
  return {nodes, {{shape, static_cast<int>(nodes.size()), indices, {1}}}};
}

TEST(Cells, KeepTheirCurvedShapeExactly) {
  const auto same = [](const Position& p) { return p; };
  const auto bend = [](const Position& p) {
    const auto [x, y, z] = p;
    return Position{x + 0.2 * y * y - 0.1 * z * y, y + 0.2 * x * (1 - x), z + 0.3 * z * (x + z)};
  };
  const auto expect_exact = [&](Shape shape, const std::vector<Position>& corners,
                                std::string_view edges) {
    const Mesh straight = split_cells(one_cell(shape, corners, "", same));
    const Mesh curved = split_cells(one_cell(shape, corners, edges, bend));
    ASSERT_EQ(curved.element_count(), std::ssize(corners));
    std::mt19937 random(2);
    for (int element = 0; element < curved.element_count(); ++element) {
      const Position reference = random_reference(random, curved, element);
      EXPECT_LT(distance(curved.position(element, reference),
                         bend(straight.position(element, reference))),
                1e-14);
    }
  };
  expect_exact(Shape::triangle, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}}, "01 12 20");
  expect_exact(Shape::tetrahedron, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}},
               "01 12 20 30 32 31");
  expect_exact(Shape::prism, {{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 0, 1}, {0, 1, 1}},
               "01 02 03 12 14 25 34 35 45");
}

/// The unit cube as six tetrahedra around a diagonal, each with its corners in a random order.
CellMesh cube_of_tetrahedra(std::mt19937& random) {
  CellMesh cube{{}, {{Shape::tetrahedron, 4}}};
  for (int i = 0; i < 8; ++i) cube.nodes.push_back({i % 2 * 1.0, i / 2 % 2 * 1.0, i < 4 ? 0 : 1.0});
  std::array steps{1, 2, 4};
  do {
    std::array corners{0, steps[0], steps[0] + steps[1], 7};
    std::shuffle(corners.begin(), corners.end(), random);
    cube.blocks[0].nodes.insert(cube.blocks[0].nodes.end(), corners.begin(), corners.end());
    cube.blocks[0].tags.push_back(std::ssize(cube.blocks[0].tags) + 1);
  } while (std::next_permutation(steps.begin(), steps.end()));
  return cube;
}

TEST(Cells, JoinInAnyOrientation) {
  std::mt19937 random(3);
  for (int trial = 0; trial < 20; ++trial) {
    const Mesh mesh = split_cells(cube_of_tetrahedra(random));
    EXPECT_EQ(mesh.element_count(), 24);
    EXPECT_EQ(mesh.node_count(), 8 + 19 + 18 + 6);  // Vertices, edges, faces and cells.
    EXPECT_EQ(mesh.boundary_faces().size(), 12U * 3);
    EXPECT_NEAR(volume(mesh), 1, 1e-14);
  }
}

TEST(Cells, TakeMarkersThatAreCutAlongTheOtherDiagonal) {
  std::mt19937 random(6);
  CellMesh cells = cube_of_tetrahedra(random);
  // The tetrahedra cut the floor from 0 to 3, and the wall x = 0 from 0 to 6.
  cells.blocks.push_back(
      {Shape::triangle, 3, {0, 1, 2, 2, 4, 0, 3, 2, 1, 4, 2, 6}, {7, 8, 9, 10}, {5}});
  const Mesh mesh = split_cells(cells);
  EXPECT_EQ(mesh.face_group("5").faces.size(), 4U * 3);
  for (const Face face : mesh.face_group("5").faces) {
    EXPECT_EQ(centre(mesh, face)[0] * centre(mesh, face)[2], 0);
  }
}

TEST(Cells, AreRefusedByCause) {
  std::mt19937 random(4);
  const auto refused = [&](const CellBlock& added, std::initializer_list<std::string_view> words) {
    CellMesh cells = cube_of_tetrahedra(random);
    cells.nodes.insert(cells.nodes.end(), {{0, 0, 2}, {1, 0, 2}, {0, 1, 2}, {1, 1, 2}});
    cells.blocks.push_back(added);
    return fails_with([&] { (void)split_cells(cells); }, words);
  };
  EXPECT_TRUE(refused({Shape::hexahedron, 8, {4, 5, 7, 6, 8, 9, 11, 10}, {9}},
                      {"element 9", "meets triangles"}));
  EXPECT_TRUE(refused({Shape::tetrahedron, 4, {4, 5, 7, 12}, {9}}, {"element 9", "node 12"}));
  EXPECT_TRUE(refused({Shape::tetrahedron, 4, {4, 5, 7, 7}, {9}}, {"element 9 is collapsed"}));
  EXPECT_TRUE(refused({Shape::tetrahedron, 4, {8, 9, 10, 11}, {9}}, {"element 9 is tangled"}));
  EXPECT_TRUE(refused({Shape::tetrahedron, 4, {4, 5, 7}, {9}}, {"3 node indices"}));
  EXPECT_TRUE(refused({Shape::tetrahedron, 5, {4, 5, 7, 8, 9}, {9}}, {"never have 5 nodes"}));
  EXPECT_TRUE(refused({Shape::triangle, 3, {1, 2, 4}, {9}, {5}}, {"group 5", "not a side"}));
  EXPECT_TRUE(
      fails_with([] { (void)read_data("pyramids").split(); }, {"pyramids cannot be split"}));
}

TEST(Locator, FindsEveryPointOfACurvedMesh) {
  std::mt19937 random(5);
  const auto twist = [](const Position& p) {
    return Position{p[0] + 0.2 * std::sin(2 * p[2]), p[1] + 0.2 * p[0] * p[0], p[2]};
  };
  for (const Mesh& mesh :
       {Mesh::read("examples/meshes/bend.msh"), Mesh::read("examples/meshes/plate.msh"),
        read_data("house_3").moved(twist), read_data("spire_2").moved(twist),
        read_data("floor_1")}) {
    const Locator locator(mesh, 0);
    for (int element = 0; element < mesh.element_count(); ++element) {
      const Position reference = random_reference(random, mesh, element);
      const Location found = locator.find(mesh.position(element, reference)).value_or(Location{-1});
      ASSERT_EQ(found.element, element);
      EXPECT_LT(distance(found.reference, reference), 1e-11);
      EXPECT_TRUE(
          locator
              .find(mesh.position(element, fe::reference_cell(mesh.shape(element)).vertices.back()))
              .has_value());
    }
  }
}

TEST(Locator, TakesAPointJustOutsideToTheSurface) {
  const Mesh mesh = read_data("house_1");
  const Locator locator(mesh);
  // The wall x + y = 2 is skew to the axes of its elements.
  const Location found = locator.find({1.301, 0.701, 1.4}).value_or(Location{});
  EXPECT_NEAR(found.distance, 0.001 * std::sqrt(2), 1e-10);
  EXPECT_LT(distance(mesh.position(found.element, found.reference), {1.3, 0.7, 1.4}), 1e-6);
  EXPECT_FALSE(locator.find({1.35, 0.75, 1.4}));
  EXPECT_FALSE(locator.find({0.5, 0.5, 1.5}));
  EXPECT_FALSE(locator.find({NAN, 0.5, 0.5}));
}

TEST(Locator, MeasuresItsToleranceAcrossAThinLayer) {
  // A layer 1e-4 thick lies on elements 1 thick, and the whole is turned by 0.6.
  const auto turned = [](double x, double y) {
    return Position{x * std::cos(0.6) - y * std::sin(0.6), x * std::sin(0.6) + y * std::cos(0.6),
                    0};
  };
  for (const double width : {1.0, 3e-3}) {
    const Locator locator(Mesh::box(3, 2).moved([&](const Position& p) {
      return turned(width * p[0], p[1] > 0.75 ? 1.0001 : 2 * p[1]);
    }),
                          0.05);
    EXPECT_EQ(locator.find(turned(width / 2, 1.00005)).value_or(Location{}).element, 4);
    EXPECT_NEAR(locator.find(turned(width / 2, 1.000104)).value_or(Location{}).distance, 4e-6,
                1e-12);
    for (const double gap : {6e-6, 1e-3, 0.02}) {
      const Position point = turned(width / 2, 1.0001 + gap);
      EXPECT_FALSE(locator.find(point)) << gap;
      EXPECT_NEAR(locator.nearest(point).value_or(Location{}).distance, gap, 1e-12);
    }
  }
}

TEST(Locator, FindsWhereVolumesTouchWithoutBeingJoined) {
  std::mt19937 random(7);
  const auto crack_with_a_cube_at = [&](double x) {
    CellMesh cells = cube_of_tetrahedra(random);
    for (int i = 0; i < 8; ++i) {
      cells.nodes.push_back({cells.nodes[i][0] + x, cells.nodes[i][1], cells.nodes[i][2]});
    }
    cells.blocks.push_back({Shape::hexahedron, 8, {8, 9, 11, 10, 12, 13, 15, 14}, {7}});
    const Mesh mesh(cells);
    const std::optional<Face> face = find_crack(mesh);
    return face ? centre(mesh, *face)[0] : -1;
  };
  EXPECT_EQ(crack_with_a_cube_at(1), 1);
  EXPECT_GE(crack_with_a_cube_at(0.7), 0.7);
  EXPECT_EQ(crack_with_a_cube_at(1.01), -1);
  EXPECT_FALSE(find_crack(read_data("house_4")));
  EXPECT_FALSE(find_crack(Mesh::read("examples/meshes/pipe.msh")));
}

TEST(Locator, GivesTheValueOfAFunction) {
  const Mesh mesh = read_data("house_1").split();
  const Numbering numbering = number_nodes(mesh, 2);
  const std::array points{-1.0, 0.0, 1.0};
  const std::vector<double> xyz = node_coordinates(mesh, numbering, points);
  std::vector<double> values;
  for (std::size_t i = 0; i < xyz.size(); i += 3)
    values.push_back(xyz[i] * xyz[i + 2] - xyz[i + 1]);
  const Location location = Locator(mesh).find({1.2, 0.3, 1.7}).value_or(Location{});
  EXPECT_NEAR(value_at(mesh, numbering, points, values, location), 1.2 * 1.7 - 0.3, 1e-13);
}

}  // namespace
}  // namespace kiln::test
