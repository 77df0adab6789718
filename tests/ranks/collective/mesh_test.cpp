#include <algorithm>
#include <cmath>
#include <numeric>

#include "kiln/gather_scatter.hpp"
#include "kiln/partition.hpp"
#include "kiln/quadrature.hpp"
#include "world.hpp"

namespace kiln::test {
namespace {

class Parts : public OnRanks {
 protected:
  void expect_part_of(const Mesh& whole, const Mesh& part) {
    EXPECT_EQ(part.whole_element_count(), whole.element_count());
    std::vector<std::int64_t> elements;
    double distance = 0;
    for (std::int32_t element = 0; element < part.element_count(); ++element) {
      const auto there = static_cast<std::int32_t>(part.whole_element(element));
      elements.push_back(there);
      EXPECT_EQ(part.element_tag(element), whole.element_tag(there));
      const Position a = part.position(element, {0.3, -0.5, 0.1});
      const Position b = whole.position(there, {0.3, -0.5, 0.1});
      distance = std::max(distance, std::hypot(a[0] - b[0], a[1] - b[1], a[2] - b[2]));
    }
    EXPECT_LT(distance, 1e-12);
    elements = world.all_gather(elements);
    std::sort(elements.begin(), elements.end());
    std::vector<std::int64_t> each(whole.element_count());
    std::iota(each.begin(), each.end(), 0);
    EXPECT_EQ(elements, each);

    expect_same_faces(part, part.boundary_faces(), whole.boundary_faces());
    for (std::size_t i = 0; i < whole.face_groups().size(); ++i) {
      EXPECT_EQ(part.face_groups()[i].name, whole.face_groups()[i].name);
      expect_same_faces(part, part.face_groups()[i].faces, whole.face_groups()[i].faces);
    }
    for (std::size_t i = 0; i < whole.element_groups().size(); ++i) {
      EXPECT_EQ(world.total(std::ssize(part.element_groups()[i].elements)),
                std::ssize(whole.element_groups()[i].elements));
    }
    for (const int order : {1, 4}) expect_nodes_match(whole, part, order);
  }

 private:
  void expect_same_faces(const Mesh& part, std::span<const Face> here, std::span<const Face> all) {
    std::vector<Face> faces;
    for (const Face face : here) {
      faces.push_back({static_cast<std::int32_t>(part.whole_element(face.element)), face.local});
    }
    faces = world.all_gather(faces);
    std::sort(faces.begin(), faces.end());
    EXPECT_TRUE(std::ranges::equal(faces, all));
  }

  /// Joined nodes lie at one place, and as many remain as the whole has.
  void expect_nodes_match(const Mesh& whole, const Mesh& part, int order) {
    const Numbering numbering = number_nodes(part, order);
    const SharedNodes shared = find_shared_nodes(part, numbering);
    const GatherScatter gs(device, world, numbering.node_count, shared.nodes, shared.labels);
    EXPECT_EQ(gs.count_unknowns(numbering.node_count), number_nodes(whole, order).node_count);
    const std::vector<double> places =
        node_coordinates(part, numbering, Quadrature::lobatto(order + 1).points);
    std::vector<double> mixed(numbering.node_count);
    for (std::size_t i = 0; i < places.size(); ++i) {
      mixed[i / part.dimension()] += places[i] * std::sqrt(1.0 + i % part.dimension());
    }
    const Buffer<double> owners = device.upload(mixed);
    gs.copy_from_owners(owners);
    EXPECT_TRUE(std::ranges::equal(owners.download(), mixed,
                                   [](double a, double b) { return std::abs(a - b) < 1e-12; }));
  }
};

TEST_F(Parts, MakeUpTheWhole) {
  for (const char* spec : {"box:5x4x3", "box:1x2x1", "box:7x3", "box:1x1",
                           "tests/mesh/data/house_2.msh", "examples/meshes/plate.msh"}) {
    SCOPED_TRACE(spec);
    expect_part_of(Mesh::open(spec).split(), Mesh::open(spec, world).split());
  }
}

TEST_F(Parts, NumberConnectedPartsAsTheWholeDoes) {
  // Three strips of ten squares, whose elements take turns.
  MeshData data{.dimension = 2};
  for (int node = 0; node < 66; ++node) {
    const int row = node / 11;
    data.coordinates.insert(data.coordinates.end(), {1.0 * (node % 11), 1.0 * row});
  }
  for (int element = 0; element < 30; ++element) {
    const int first = (2 - element % 3) * 22 + element / 3;
    data.element_nodes.insert(data.element_nodes.end(), {first, first + 1, first + 11, first + 12});
  }
  const Mesh part = Mesh(data).partitioned(world);
  const std::vector<std::int32_t> numbers = connected_components(part);
  for (std::int32_t element = 0; element < part.element_count(); ++element) {
    EXPECT_EQ(numbers[element], part.whole_element(element) % 3);
  }
}

TEST_F(Parts, AreRefinedAndCurvedLikeTheWhole) {
  const Mesh whole = Mesh::read("tests/mesh/data/house_1.msh").split();
  const Mesh part = whole.partitioned(world);
  EXPECT_LE(world.max(part.element_count()), 1.05 * whole.element_count() / size + 1);
  const auto derive = [](const Mesh& mesh) {
    return mesh.quadratic().refined().moved([](Position p) {
      p[0] += 0.01 * p[1] * p[1];
      return p;
    });
  };
  expect_part_of(derive(whole), derive(part));
}

}  // namespace
}  // namespace kiln::test
