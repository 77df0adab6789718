// Boxes, derived meshes, validation and numbering.
#include "kiln/mesh.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "common/errors.hpp"
#include "kiln/locate.hpp"
#include "kiln/numbering.hpp"
#include "kiln/partition.hpp"
#include "measure.hpp"

namespace kiln::test {
namespace {

MeshData arrays_of(const Mesh& mesh) {
  return {mesh.dimension(),
          mesh.geometry_order(),
          {mesh.coordinates().begin(), mesh.coordinates().end()},
          {mesh.element_nodes().begin(), mesh.element_nodes().end()}};
}

/// A straight mesh with each element's axes turned at random.
Mesh with_turned_elements(const Mesh& mesh, std::mt19937& random) {
  MeshData data = arrays_of(mesh);
  const int corners = mesh.nodes_per_element();
  for (auto nodes = data.element_nodes.begin(); nodes != data.element_nodes.end();
       nodes += corners) {
    for (int turn = static_cast<int>(random() % 8); turn > 0; --turn) {
      const int a = static_cast<int>(random() % mesh.dimension());
      const int b = (a + 1) % mesh.dimension();
      const std::vector<std::int32_t> before(nodes, nodes + corners);
      for (int corner = 0; corner < corners; ++corner) {
        const int rest = corner & ~(1 << a) & ~(1 << b);
        nodes[corner] = before[rest | ((corner >> a) & 1) << b | (~(corner >> b) & 1) << a];
      }
    }
  }
  return Mesh(data);
}

/// Every element must see each of its nodes at the one place that the node has.
void expect_conforming(const Mesh& mesh, const Numbering& numbering) {
  const int side = numbering.order + 1;
  std::vector<double> points(side);
  for (int i = 0; i < side; ++i) points[i] = -std::cos(M_PI * i / numbering.order);
  const std::vector<double> coordinates = node_coordinates(mesh, numbering, points);
  const int stride = static_cast<int>(numbering.element_nodes.size()) / mesh.element_count();
  double worst = 0;
  for (int element = 0; element < mesh.element_count(); ++element) {
    for (int i = 0; i < stride; ++i) {
      const Position here = mesh.position(
          element, {points[i % side], points[i / side % side], points[i / side / side]});
      const int node = numbering.element_nodes[element * stride + i];
      for (int axis = 0; axis < mesh.dimension(); ++axis) {
        worst = std::max(worst, std::abs(here[axis] - coordinates[node * mesh.dimension() + axis]));
      }
    }
  }
  EXPECT_LT(worst, 1e-13) << "order " << numbering.order;
  const std::set<int> used(numbering.element_nodes.begin(), numbering.element_nodes.end());
  EXPECT_EQ(std::ssize(used), numbering.node_count);
  EXPECT_EQ(*used.rbegin(), numbering.node_count - 1);
}

TEST(Box, HasUnitVolumeAndNamedSides) {
  const Mesh mesh = Mesh::open("box:2x3x4");
  EXPECT_EQ(mesh.element_count(), 24);
  EXPECT_NEAR(volume(mesh), 1, 1e-13);
  EXPECT_EQ(mesh.boundary_faces().size(), 2U * (6 + 8 + 12));
  EXPECT_TRUE(std::ranges::equal(mesh.boundary_faces(), Mesh(arrays_of(mesh)).boundary_faces()));
  EXPECT_EQ(mesh.face_group("ymax").faces.size(), 8U);
  EXPECT_EQ(&mesh.face_group("4"), &mesh.face_group("YMax"));
  for (const Face face : mesh.face_group("ymax").faces) EXPECT_DOUBLE_EQ(centre(mesh, face)[1], 1);
  EXPECT_EQ(Mesh::open("box:3X2").dimension(), 2);
  EXPECT_TRUE(
      fails_with([&] { (void)mesh.face_group("top"); }, {"'top'", "'xmin' (1)", "'zmax' (6)"}));
}

TEST(Box, RefusesBadSizes) {
  for (const char* spec : {"box:", "box:4", "box:4x", "box:4x4x4x4", "box:4x4.5", "box:axb",
                           "box:99999999999999999999x1"}) {
    EXPECT_TRUE(fails_with([&] { (void)Mesh::open(spec); }, {spec, "box:NXxNY"}));
  }
  EXPECT_TRUE(fails_with([] { (void)Mesh::open("box:0x4"); }, {"at least 1", "not 0"}));
  EXPECT_TRUE(fails_with([] { (void)Mesh::open("box:4x-4"); }, {"at least 1", "not -4"}));
  EXPECT_TRUE(fails_with([] { (void)Mesh::box(1LL << 32, 1LL << 32); }, {"2147483647"}));
  EXPECT_TRUE(fails_with([] { (void)number_nodes(Mesh::box(9, 9, 9), 200); }, {"2147483647"}));
}

TEST(Numbering, ConformsInEveryOrientation) {
  std::mt19937 random(1);
  for (int order = 1; order <= 5; ++order) {
    const Mesh solid = with_turned_elements(Mesh::box(4, 4, 3), random);
    const Numbering in_solid = number_nodes(solid, order);
    EXPECT_EQ(in_solid.node_count, (4 * order + 1) * (4 * order + 1) * (3 * order + 1));
    expect_conforming(solid, in_solid);

    const Mesh plane = with_turned_elements(Mesh::box(5, 4), random);
    const Numbering in_plane = number_nodes(plane, order);
    EXPECT_EQ(in_plane.node_count, (5 * order + 1) * (4 * order + 1));
    expect_conforming(plane, in_plane);
  }
}

TEST(Numbering, ConformsOnUnstructuredMeshes) {
  for (const std::string name : {"block", "bend", "plate"}) {
    const Mesh mesh = Mesh::read("examples/meshes/" + name + ".msh");
    expect_conforming(mesh, number_nodes(mesh, 4));
  }
  // Order 2 has a node for each vertex, edge, face and element, and V - E + F - C = 1 for a ball.
  const Mesh block = Mesh::read("examples/meshes/block.msh");
  const int cells = block.element_count();
  const int faces = (6 * cells + static_cast<int>(block.boundary_faces().size())) / 2;
  const int edges = block.node_count() + faces - cells - 1;
  EXPECT_EQ(number_nodes(block, 2).node_count, block.node_count() + edges + faces + cells);
}

TEST(Numbering, PutsSurfacesFirstInOrderOfUse) {
  const Numbering numbering = number_nodes(Mesh::box(2, 1), 3);
  EXPECT_EQ(numbering.interior_start, 20);
  EXPECT_EQ(numbering.element_nodes,
            (std::vector{0, 1,  2,  3,  4, 20, 21, 6,  5, 22, 23, 7,  8,  9,  10, 11,
                         3, 12, 13, 14, 6, 24, 25, 15, 7, 26, 27, 16, 11, 17, 18, 19}));
}

TEST(Numbering, IsCheckedWhereverItIsUsed) {
  const Mesh mesh = Mesh::box(1, 1);
  const std::vector<double> ends{-1, 1}, values(4);
  const auto expect_refused = [&](const Numbering& numbering, std::string_view cause) {
    EXPECT_TRUE(fails_with([&] { (void)node_coordinates(mesh, numbering, ends); }, {cause}));
    EXPECT_TRUE(fails_with([&] { (void)value_at(mesh, numbering, ends, values, {}); }, {cause}));
    EXPECT_TRUE(fails_with([&] { (void)find_shared_nodes(mesh, numbering); }, {cause}));
  };
  expect_refused({1, 4, 4, {0, 1, 2, 4}}, "node 4, but has 4");
  expect_refused({1, 4, 4, {0, -1, 2, 3}}, "node -1");
  expect_refused({0, 4, 4, {0}}, "order must be");
  expect_refused(number_nodes(Mesh::box(2, 1), 1), "another mesh");
  EXPECT_TRUE(fails_with([&] { (void)mesh.partitioned(Comm(), -1); }, {"refined -1 times"}));
}

TEST(Numbering, FindsTheNodesOfAFace) {
  EXPECT_EQ(face_nodes(2, 2, 1), (std::vector{2, 5, 8}));
  EXPECT_EQ(face_nodes(3, 1, 2), (std::vector{0, 1, 4, 5}));
  EXPECT_TRUE(fails_with([] { (void)face_nodes(2, 1, 4); }, {"no face 4"}));
}

TEST(DerivedMesh, KeepsShapeAndGroups) {
  // The Jacobian determinant of this map is 1 + x^2 / 2, whose integral is 7 / 6.
  const Mesh bent = Mesh::box(2, 1, 1).quadratic().moved([](const Position& p) {
    return Position{p[0], p[1] * (1 + p[0] * p[0] / 2), p[2]};
  });
  const Mesh fine = bent.refined();
  EXPECT_NEAR(volume(bent), 7.0 / 6, 1e-13);
  EXPECT_NEAR(volume(fine), 7.0 / 6, 1e-13);
  EXPECT_EQ(fine.element_count(), 16);
  EXPECT_EQ(fine.element_tag(15), 2);
  EXPECT_TRUE(std::ranges::equal(fine.boundary_faces(), Mesh(arrays_of(fine)).boundary_faces()));
  EXPECT_EQ(fine.face_group("ymax").faces.size(), 8U);
  for (const Face face : fine.face_group("ymax").faces) {
    const Position p = centre(fine, face);
    EXPECT_NEAR(p[1], 1 + p[0] * p[0] / 2, 1e-14);
  }
}

TEST(MeshArrays, AreChecked) {
  const auto refused = [](const MeshData& data, std::initializer_list<std::string_view> words) {
    return fails_with([&] { const Mesh mesh(data); }, words);
  };
  const std::vector<double> square{0, 0, 1, 0, 0, 1, 1, 1, 0, 2, 1, 2};
  EXPECT_TRUE(refused({2, 1, square, {0, 1, 2, 6}}, {"element 1", "node 6"}));
  EXPECT_TRUE(refused({2, 1, square, {0, 1, 2}}, {"whole number of elements"}));
  EXPECT_TRUE(refused({2, 1, square, {0, 1, 2, 2}}, {"collapsed"}));
  EXPECT_TRUE(refused({2, 1, square, {1, 0, 3, 2}}, {"element 1 is tangled"}));
  EXPECT_TRUE(refused({2, 1, square, {0, 1, 3, 2}}, {"element 1 is tangled", "x fastest"}));
  EXPECT_TRUE(refused({2, 1, square, {0, 1, 2, 3, 0, 1, 4, 5}}, {"1 and 2 overlap"}));
  EXPECT_TRUE(refused({2, 1, square, {0, 1, 2, 3, 2, 3, 4, 5, 2, 3, 4, 5}}, {"a third element"}));
  EXPECT_TRUE(refused({2, 1, square, {0, 1, 2, 3}, {}, {{9, "", {{0, 4}}}}}, {"group 9"}));
  EXPECT_TRUE(refused({2, 1, {0, 0, 1, 0, 0, 1, NAN, 1}, {0, 1, 2, 3}}, {"nan"}));
  // A straight angle at a corner is no tangle.
  EXPECT_NEAR(volume(Mesh({2, 1, {0, 0, 1, 0, 0, 1, 0.5, 0.5}, {0, 1, 2, 3}})), 0.5, 1e-14);

  const Mesh empty(MeshData{});
  EXPECT_EQ(number_nodes(empty.refined(), 3).node_count, 0);
}

/// The least Jacobian determinant of one quadratic hexahedron, on a grid of points.
double least_determinant(const MeshData& data) {
  const auto at = [&](const Position& r) {
    Position sum{};
    for (int node = 0; node < 27; ++node) {
      double weight = 1;
      for (int axis = 0, rest = node; axis < 3; ++axis, rest /= 3) {
        const int side = rest % 3 - 1;
        weight *= side == 0 ? 1 - r[axis] * r[axis] : r[axis] * (r[axis] + side) / 2;
      }
      const double* position = &data.coordinates[3 * data.element_nodes[node]];
      for (int axis = 0; axis < 3; ++axis) sum[axis] += weight * position[axis];
    }
    return sum;
  };
  double least = INFINITY;
  for (int i = 0; i < 5 * 5 * 5; ++i) {
    const std::array place{i % 5, i / 5 % 5, i / 25};
    // Central differences are exact for a quadratic.
    fe::Frame tangents{};
    for (int axis = 0; axis < 3; ++axis) {
      Position before{place[0] / 2.0 - 1, place[1] / 2.0 - 1, place[2] / 2.0 - 1}, after = before;
      before[axis] -= 0.5;
      after[axis] += 0.5;
      for (int k = 0; k < 3; ++k) tangents[axis][k] = at(after)[k] - at(before)[k];
    }
    least = std::min(least, determinant(tangents));
  }
  return least;
}

TEST(MeshArrays, TanglesAgreeWithSampledDeterminants) {
  std::mt19937 random(2);
  int tangled = 0;
  int valid = 0;
  for (int trial = 0; trial < 100; ++trial) {
    MeshData data = arrays_of(Mesh::box(1, 1, 1).quadratic());
    for (double& x : data.coordinates) x += 0.24 * (static_cast<double>(random() % 1000) / 1000);
    const double least = least_determinant(data);
    if (least < 0) {
      ++tangled;
      EXPECT_TRUE(fails_with([&] { const Mesh mesh(data); }, {"tangled"})) << trial;
    } else if (least > 0.01) {
      ++valid;
      EXPECT_NO_THROW(const Mesh mesh(data)) << trial;
    }
  }
  EXPECT_GT(tangled, 10);
  EXPECT_GT(valid, 10);
}

TEST(ConnectedParts, JoinElementsThatShareAVertex) {
  MeshData data = arrays_of(Mesh::box(4, 2));
  const std::vector<std::int32_t> all = data.element_nodes;
  data.element_nodes.clear();
  for (const int element : {0, 3, 5}) {
    data.element_nodes.insert(data.element_nodes.end(), &all[4 * element], &all[4 * element + 4]);
  }
  EXPECT_EQ(connected_components(Mesh(data)), (std::vector{0, 1, 0}));
}

}  // namespace
}  // namespace kiln::test
