// The parts of meshes of every shape have, together, the topology and the regions of the whole.
#include <algorithm>
#include <set>

#include "../../mesh/samples.hpp"
#include "common/errors.hpp"
#include "world.hpp"

namespace kiln::test {
namespace {

class PartTopology : public OnRanks {
 protected:
  void expect_part_of(const Mesh& whole, const Mesh& part) {
    EXPECT_EQ(part.whole_element_count(), whole.element_count());
    for (std::int32_t element = 0; element < part.element_count() + part.ghost_count(); ++element) {
      const auto there = static_cast<std::int32_t>(part.whole_element(element));
      EXPECT_EQ(part.element_tag(element), whole.element_tag(there));
      EXPECT_LT(distance(part.position(element, inner_point), whole.position(there, inner_point)),
                1e-12);
    }
    expect_same(part, part.topology(), whole.topology(), unchanged);
    expect_same(part, part.periodic_topology(), whole.periodic_topology(), on_torus);
    for (const GroupName& group : whole.group_names()) {
      const std::string number = std::to_string(group.number);
      expect_same(part, part.region(number, group.dimension), whole,
                  whole.region(number, group.dimension));
    }
    expect_same(part, part.region("all"), whole, whole.region("all"));
    const auto is_low = [](const Position& p) { return p[0] < 0.7; };
    for (int d = 0; d <= whole.dimension(); ++d) {
      expect_same(part, part.region(d, is_low), whole, whole.region(d, is_low));
    }
  }

 private:
  static Face in_whole(const Mesh& part, Face face) {
    return {static_cast<std::int32_t>(part.whole_element(face.element)), face.local};
  }

  void expect_same(const Mesh& part, const Topology& here, const Topology& whole, Fold fold) {
    for (int d = 0; d <= part.dimension(); ++d) expect_labels(part, here, d, whole.count(d), fold);
    std::vector<std::array<Face, 2>> faces;
    for (const auto [a, b] : here.interior_faces())
      faces.push_back({in_whole(part, a), in_whole(part, b)});
    faces = world.all_gather(faces);
    std::ranges::sort(faces);
    EXPECT_TRUE(std::ranges::equal(faces, whole.interior_faces()));
    EXPECT_EQ(world.total(std::ssize(here.boundary())), std::ssize(whole.boundary()));
  }

  /// Entities of one label lie at one place, in one orientation, on at least two ranks.
  void expect_labels(const Mesh& part, const Topology& topology, int dimension, int count,
                     Fold fold) {
    struct Labelled {
      std::int64_t label;
      Position place;
    };
    const std::vector<Position> places = shared_places(part, topology, dimension, fold);
    std::vector<Labelled> shared;
    for (std::int32_t entity = 0; entity < std::ssize(places); ++entity) {
      if (topology.label(dimension, entity) >= 0)
        shared.push_back({topology.label(dimension, entity), places[entity]});
    }
    const std::int64_t alone = world.total(std::ssize(places) - std::ssize(shared));
    std::map<std::int64_t, std::vector<Position>> copies;
    for (const auto& [label, place] : world.all_gather(shared)) copies[label].push_back(place);
    for (const auto& [label, all] : copies) {
      EXPECT_GT(all.size(), 1U);
      for (const Position& place : all) EXPECT_LT(distance(place, all[0]), 1e-9);
    }
    EXPECT_EQ(alone + std::ssize(copies), count) << "dimension " << dimension;
  }

  /// One rank lists each entity, and every other that holds it has a copy.
  void expect_same(const Mesh& part, const Region& here, const Mesh& whole, const Region& all) {
    const auto number = [&](Face face) {
      return whole.topology().entities(face.element, all.dimension)[face.local];
    };
    std::multiset<std::int32_t> expected, held, found;
    for (const Face face : all.entities) expected.insert(number(face));
    std::vector<std::int32_t> listed;
    for (const Face face : here.entities) {
      EXPECT_LT(face.element, part.element_count());
      listed.push_back(number(in_whole(part, face)));
    }
    found.insert(listed.begin(), listed.end());
    for (const Face face : here.copies) found.insert(number(in_whole(part, face)));
    for (std::int32_t element = 0; element < part.element_count() + part.ghost_count(); ++element) {
      for (const std::int32_t entity :
           whole.topology().entities(in_whole(part, {element}).element, all.dimension)) {
        if (expected.contains(entity) && !held.contains(entity)) held.insert(entity);
      }
    }
    EXPECT_EQ(found, held) << all.name;
    listed = world.all_gather(listed);
    EXPECT_EQ(std::multiset(listed.begin(), listed.end()), expected) << all.name;
  }
};

TEST_F(PartTopology, IsThatOfABox) {
  for (const Shape shape : all_shapes) {
    SCOPED_TRACE(fe::reference_cell(shape).name);
    const int axes = fe::reference_cell(shape).dimension;
    for (const std::array counts : {std::array{3, 2, 2}, {1, 2, 1}}) {
      const Mesh whole = box_of(shape, counts), part = box_of(shape, counts, world);
      expect_part_of(whole, part);
      expect_part_of(wrapped(whole, axes), wrapped(part, axes));
      expect_part_of(wrapped(whole, 1).refined(),
                     wrapped(whole, 1).partitioned(world).refined().with_ghosts());
    }
  }
}

TEST_F(PartTopology, IsThatOfAFile) {
  for (const std::string name : {"house_2", "pyramids", "spire_3", "tile_solid", "floor_1"}) {
    SCOPED_TRACE(name);
    const std::string path = "tests/mesh/data/" + name + ".msh";
    const Mesh whole = Mesh::read(path), part = fe::read_mesh(path, world);
    expect_part_of(whole, part);
    expect_part_of(whole.quadratic().refined(), part.quadratic().refined());
  }
}

TEST_F(PartTopology, LosesPairsOnAllRanks) {
  const auto tube = [](const Mesh& box) {
    const Mesh torus = wrapped(box, 2);
    return torus.without_periodic(torus.face_group("xmin").faces);
  };
  expect_part_of(tube(box_of(Shape::triangle, {4, 3})),
                 tube(box_of(Shape::triangle, {4, 3}, world)));
}

TEST_F(PartTopology, FailsOnAllRanks) {
  EXPECT_TRUE(fails_with([&] { (void)fe::read_mesh("no such.msh", world); }, {"no such.msh"}));
  const Mesh part = Mesh::open("box:4x4", world);
  EXPECT_EQ(static_cast<bool>(
                fails_with([&] { (void)part.topology().interior_faces(); }, {"with_ghosts"})),
            size > 1);
}

}  // namespace
}  // namespace kiln::test
