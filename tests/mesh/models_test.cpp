// What a model says beyond its cells: periodic sides, the plane that it lies in, and its bodies.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <map>
#include <random>

#include "common/command.hpp"
#include "common/errors.hpp"
#include "common/scratch.hpp"
#include "kiln/cells.hpp"
#include "kiln/locate.hpp"
#include "samples.hpp"

namespace kiln::test {
namespace {

std::vector<PeriodicFace> periodic_faces(const Mesh& mesh) {
  std::vector<PeriodicFace> faces;
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    faces.insert(faces.end(), pair.faces.begin(), pair.faces.end());
  }
  return faces;
}

/// In a unit box that is periodic along every axis, the copies of an entity are whole steps apart,
/// and the faces at the greatest x, y and z have none of their own.
void expect_torus(const Mesh& mesh) {
  EXPECT_EQ(periodic_faces(mesh).size(), mesh.boundary_faces().size());
  EXPECT_TRUE(mesh.periodic_topology().boundary().empty());
  const auto is_kept = [](const Position& place) { return std::ranges::max(place) < 1 - 1e-9; };
  for (int d = 0; d < mesh.dimension(); ++d) {
    EXPECT_EQ(std::ssize(shared_places(mesh, mesh.periodic_topology(), d, on_torus)),
              std::ranges::count_if(shared_places(mesh, mesh.topology(), d), is_kept));
  }
}

TEST(Periodic, FacesAreReadFromEveryFormat) {
  for (const char* form : {"22", "40", "41", "41_binary", "solid", "solid_refined"}) {
    SCOPED_TRACE(form);
    const Mesh mesh = Mesh::read(fmt::format("tests/mesh/data/tile_{}.msh", form));
    ASSERT_EQ(std::ssize(mesh.periodic_pairs()), mesh.dimension());
    if (mesh.dimension() == 2) {
      EXPECT_EQ(mesh.periodic_pairs()[0].names[0], "curve 4 (left)");
      EXPECT_EQ(mesh.periodic_pairs()[0].names[1], "curve 2 (right)");
    }
    expect_torus(mesh.split());
    expect_torus(mesh);
    expect_torus(mesh.quadratic().refined());
  }
}

/// A cube of 2 x 2 x 2 hexahedra, each turned at random, and periodic along every axis.
CellMesh turned_hexahedra(std::mt19937& random) {
  CellMesh cells{.blocks = {{Shape::hexahedron, 8}}, .periodic = {{}, {}, {}}};
  const std::array strides{1, 3, 9};
  for (int node = 0; node < 27; ++node) {
    Position& place = cells.nodes.emplace_back();
    for (int axis = 0; axis < 3; ++axis) {
      place[axis] = 0.5 * (node / strides[axis] % 3);  // NOLINT(bugprone-integer-division)
      if (place[axis] == 1)
        cells.periodic[axis].sources.emplace_back(node, node - 2 * strides[axis]);
    }
  }
  for (const int first : {0, 1, 3, 4, 9, 10, 12, 13}) {
    std::array steps = strides;
    std::shuffle(steps.begin(), steps.end(), random);
    const unsigned flips = random();
    for (const unsigned corner : {0, 1, 3, 2, 4, 5, 7, 6}) {
      int node = first;
      for (int axis = 0; axis < 3; ++axis)
        node += ((corner ^ flips) >> axis & 1) != 0 ? steps[axis] : 0;
      cells.blocks[0].nodes.push_back(node);
    }
    cells.blocks[0].tags.push_back(first + 1);
  }
  return cells;
}

TEST(Periodic, FacesMeetInEveryOrientation) {
  std::mt19937 random(11);
  for (int trial = 0; trial < 10; ++trial) {
    const Mesh mesh = split_cells(turned_hexahedra(random));
    expect_torus(mesh);
    expect_torus(mesh.refined().refined());
  }
}

TEST(Periodic, RimsThatAnOldFileLeavesOutAreFound) {
  // Two squares, one above the other. The curve lists its middle node alone.
  const std::string start =
      "$MeshFormat\n2.200000 0 8\n$EndMeshFormat\n$Nodes\n6\n1 0 0 0\n2 1 0 0\n3 0 1 0\n4 1 1 0\n"
      "5 0 2 0\n6 1 2 0\n$EndNodes\n$Elements\n2\n1 3 0 1 2 4 3\n2 3 0 3 4 6 5\n$EndElements\n"
      "$Periodic\n3\n0 2 1\n1\n2 1\n0 3 4\n1\n5 6\n1 2 4\n";
  for (const char* map : {"", "Affine 1 0 0 1 0 1 0 0 0 0 1 0 0 0 0 1\n"}) {
    EXPECT_EQ(periodic_faces(read_text(start + map + "1\n4 3\n$EndPeriodic\n")).size(), 4U);
  }
}

TEST(Periodic, FacesConnectBodies) {
  const Mesh mesh = split_cells(
      {.nodes = {{0, 0},
                 {1, 0},
                 {1, 1},
                 {0, 1},
                 {2, 0},
                 {3, 0},
                 {3, 1},
                 {2, 1},
                 {4, 0},
                 {5, 0},
                 {5, 1},
                 {4, 1}},
       .blocks = {{Shape::quadrilateral, 4, {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, {1, 2, 3}}},
       .periodic = {{.sources = {{4, 1}, {7, 2}}}}});
  EXPECT_EQ(connected_components(mesh), (std::vector{0, 1, 2}));
  EXPECT_EQ(connected_components(mesh, periodic_faces(mesh)), (std::vector{0, 0, 1}));
}

TEST(Gmsh, ReadsBinaryFilesOfVersion40) {
  std::string content = "$MeshFormat\n4 1 8\n";
  const auto add = [&](auto... values) {
    (content.append(std::bit_cast<std::array<char, sizeof values>>(values).data(), sizeof values),
     ...);
  };
  const auto count = [](std::int64_t value) { return value; };
  add(1);
  content += "\n$EndMeshFormat\n$Entities\n";
  add(count(1), count(0), count(1), count(0), 1, 0., 0., 0., 0., 0., 0., count(0));
  add(7, 0., 0., 0., 3., 2., 0., count(1), 5, count(0));
  content += "\n$EndEntities\n$Nodes\n";
  add(count(1), count(4), 7, 2, 0, count(4));
  add(1, 0., 0., 0., 2, 3., 0., 0., 3, 3., 2., 0., 4, 0., 2., 0.);
  content += "\n$EndNodes\n$Elements\n";
  add(count(1), count(1), 7, 2, 3, count(1), 9, 1, 2, 3, 4);
  content += "\n$EndElements\n$Periodic\n";
  add(2, 1, 2, 4, count(-1), 1., 0., 0., 3., 0., 1., 0., 0., 0., 0., 1., 0., 0., 0., 0., 1.);
  add(count(2), 2, 1, 3, 4, 1, 3, 1, count(2), 4, 1, 3, 2);
  const Mesh mesh = read_text(content + "\n$EndPeriodic\n");
  EXPECT_NEAR(volume(mesh), 6, 1e-14);
  EXPECT_EQ(mesh.element_group("5").elements.size(), 1U);
  EXPECT_EQ(periodic_faces(mesh).size(), 4U);
}

TEST(Gmsh, GivesTheCommandThatConvertsAnotherFormat) {
  const auto refused = [](const char* content, const char* name, const char* command) {
    return fails_with([&] { (void)read_text(content, name); }, {command});
  };
  EXPECT_TRUE(refused("$NOD\n0\n$ENDNOD\n$ELM\n0\n$ENDELM\n", "a.msh", " -save -format msh41"));
  EXPECT_TRUE(refused("$ Nastran\nBEGIN BULK\n", "it's.BDF", "it'\\''s.BDF' -save -format msh41"));
  EXPECT_TRUE(refused("*NODE\n", "a.inp", "meshio convert "));
  EXPECT_TRUE(refused("ISO-10303-21;\n", "a.step", "gmsh -3 "));
}

TEST(Gmsh, NotesBodiesThatWereNotSaved) {
  const auto notes_with = [](const std::string& counts, const std::string& entity) {
    const Mesh mesh = read_text(
        "$MeshFormat\n4.1 0 8\n$EndMeshFormat\n$Entities\n" + counts + "\n1 0 0 0 1 1 0 0 0\n" +
        entity +
        "$EndEntities\n$Nodes\n1 3 1 3\n2 1 0 3\n1\n2\n3\n0 0 0\n1 0 0\n0 1 0\n$EndNodes\n"
        "$Elements\n1 1 1 1\n2 1 2 1\n1 1 2 3\n$EndElements\n");
    return mesh.notes().empty() ? "" : mesh.notes()[0];
  };
  EXPECT_EQ(notes_with("0 0 1 0", ""), "");
  EXPECT_NE(notes_with("0 0 1 1", "1 0 0 0 1 1 1 0 0\n").find("Physical Volume"),
            std::string::npos);
  EXPECT_NE(notes_with("0 0 2 0", "6 1 0 0 2 1 0 0 0\n").find("surface 6"), std::string::npos);
  for (const char* form : {"40_partitioned", "41_partitioned", "41_new_partitions", "22"}) {
    EXPECT_TRUE(Mesh::read(fmt::format("tests/mesh/data/wedge_{}.msh", form)).notes().empty());
  }
}

using Map = std::function<Position(double, double)>;

/// A file of quadrilaterals, in which each body is a grid on the unit square that a map takes into
/// space.
std::string bodies(std::initializer_list<Map> maps, int nx, int ny, int digits = 17) {
  std::string nodes, elements;
  int node = 0, element = 0;
  for (const Map& map : maps) {
    for (int j = 0; j <= ny; ++j) {
      for (int i = 0; i <= nx; ++i) {
        const auto [x, y, z] = map(1.0 * i / nx, 1.0 * j / ny);
        nodes += fmt::format("{0} {1:.{4}g} {2:.{4}g} {3:.{4}g}\n", ++node, x, y, z, digits);
        if (i == 0 || j == 0) continue;
        elements += fmt::format("{} 3 0 {} {} {} {}\n", ++element, node, node - 1, node - nx - 2,
                                node - nx - 1);
      }
    }
  }
  return fmt::format(
      "$MeshFormat\n2.2 0 "
      "8\n$EndMeshFormat\n$Nodes\n{}\n{}$EndNodes\n$Elements\n{}\n{}$EndElements\n",
      node, nodes, element, elements);
}

TEST(Planes, MayLieAnywhere) {
  for (const Map& map : std::initializer_list<Map>{
           [](double a, double b) {
             return Position{a, b, 5};
           },
           [](double a, double b) {
             return Position{a, -2, b};
           },
           [](double a, double b) {
             return Position{3, b, a};
           },
           [](double a, double b) {
             return Position{a, b, 1e-4 * a};
           },
           [](double a, double b) {
             return Position{1 + (2 * a + b) / 3, (a + 2 * b) / 3, 2 * (a - b) / 3};
           }}) {
    for (const int digits : {17, 6}) {
      const Mesh mesh = read_text(bodies({map}, 3, 7, digits)).refined();
      EXPECT_TRUE(mesh.notes().empty());
      const double error = digits == 6 ? 2e-5 : 1e-13;
      const Position point = map(0.3, 0.8);
      const Location found = Locator(mesh).find(point).value_or(Location{});
      const Position there = mesh.position(found.element, found.reference);
      for (int axis = 0; axis < 3; ++axis) EXPECT_NEAR(there[axis], point[axis], error);
      EXPECT_NEAR(mesh.moved([](const Position& p) { return p; }).position(0, {})[2],
                  mesh.position(0, {})[2], 1e-14);
    }
  }
}

TEST(Planes, AreCheckedForFoldsAndOverlapsWhereverTheyLie) {
  const auto upright = [](double shift) -> Map {
    return [=](double a, double b) { return Position{a + shift, a + shift, b + shift}; };
  };
  EXPECT_EQ(read_text(bodies({upright(0), upright(2)}, 2, 2)).space_dimension(), 3);
  EXPECT_TRUE(fails_with(
      [&] {
        (void)read_text(bodies({upright(0), upright(0.3)}, 2, 2));
      },
      {"overlap"}));
  const Map folded = [](double a, double b) { return Position{std::abs(a - 0.5) * (1 + a), 5, b}; };
  EXPECT_TRUE(fails_with([&] { (void)read_text(bodies({folded}, 2, 1)); }, {"tangled"}));
}

TEST(Planes, TakeNoiseButNoCurvature) {
  const auto wavy = [](double height) {
    return bodies({[=](double a, double b) {
                    return Position{a, b, height * std::sin(40 * (a + b))};
                  }},
                  4, 4);
  };
  EXPECT_EQ(read_text(wavy(1e-7)).offset(), Position{});
  EXPECT_EQ(read_text(wavy(1e-7)).space_dimension(), 2);
  const Mesh surface = read_text(wavy(1e-3));
  EXPECT_EQ(surface.space_dimension(), 3);
  ASSERT_EQ(surface.notes().size(), 1U);
  EXPECT_NE(surface.notes()[0].find("Physical Volume"), std::string::npos);
}

/// A rectangle, which is then turned about the origin.
Map rectangle(double x, double y, double width, double height, double angle = 0.6) {
  return [=](double a, double b) {
    const double p = x + a * width, q = y + b * height;
    return Position{p * std::cos(angle) - q * std::sin(angle),
                    p * std::sin(angle) + q * std::cos(angle), 0};
  };
}

TEST(Bodies, ThatOverlapAreRefused) {
  const auto overlap = [](const Map& a, const Map& b, int count) {
    return fails_with(
        [&] {
          (void)read_text(bodies({a, b}, count, count));
        },
        {"overlap", "BooleanFragments"});
  };
  const Map square = rectangle(0, 0, 1, 1);
  EXPECT_TRUE(overlap(square, square, 4));
  EXPECT_TRUE(overlap(square, rectangle(0.51, 0.52, 1e-4, 1e-4), 8));
  EXPECT_TRUE(overlap(square, rectangle(0.8, 0.8, 1, 1), 4));
  // Two thin bars cross, away from any node or centre.
  EXPECT_TRUE(overlap(rectangle(0, 0.2, 1, 1e-3), rectangle(0.2, 0, 1e-3, 1), 1));
}

/// A file of two boxes, of which the second is the first scaled and then shifted along the
/// diagonal.
std::string two_boxes(Shape shape, double scale, double shift) {
  const std::map<Shape, std::pair<int, std::string_view>> types{
      {Shape::line, {1, "01"}},
      {Shape::triangle, {2, "012"}},
      {Shape::quadrilateral, {3, "0132"}},
      {Shape::tetrahedron, {4, "0123"}},
      {Shape::hexahedron, {5, "01324576"}},
      {Shape::prism, {6, "012345"}},
      {Shape::pyramid, {7, "01324"}}};
  const Mesh box = box_of(shape, {3, 3, 3});
  const int count = box.node_count(), dimension = box.dimension();
  std::string nodes, elements;
  for (int node = 0; node < 2 * count; ++node) {
    nodes += std::to_string(node + 1);
    for (int axis = 0; axis < 3; ++axis) {
      const double x = axis < dimension ? box.coordinates()[node % count * dimension + axis] : 0;
      nodes += fmt::format(" {}", node < count || axis >= dimension ? x : scale * x + shift);
    }
    nodes += '\n';
  }
  for (int element = 0; element < 2 * box.element_count(); ++element) {
    elements += fmt::format("{} {} 0", element + 1, types.at(shape).first);
    for (const char corner : types.at(shape).second) {
      elements +=
          fmt::format(" {}", box.nodes_of(element / 2)[corner - '0'] + 1 + element % 2 * count);
    }
    elements += '\n';
  }
  return fmt::format(
      "$MeshFormat\n2.2 0 "
      "8\n$EndMeshFormat\n$Nodes\n{}\n{}$EndNodes\n$Elements\n{}\n{}$EndElements\n",
      2 * count, nodes, 2 * box.element_count(), elements);
}

TEST(Bodies, OfEveryShapeAreKeptApart) {
  for (const Shape shape : all_shapes) {
    SCOPED_TRACE(fe::reference_cell(shape).name);
    for (const auto [scale, shift] : {std::array{1.0, 0.0}, {1.0, 0.7}, {1e-3, 0.52}}) {
      const std::string file = two_boxes(shape, scale, shift);
      EXPECT_TRUE(fails_with([&] { (void)read_text(file); }, {"overlap"})) << shift;
    }
    EXPECT_FALSE(find_crack(read_text(two_boxes(shape, 0.7, 1.001))));
    // Boxes that meet at a corner have no face behind which the other lies, but lines do.
    EXPECT_EQ(find_crack(read_text(two_boxes(shape, 0.7, 1))).has_value(), shape == Shape::line);
  }
}

TEST(Bodies, MayBeThinAndClose) {
  for (const double gap : {1e-3, 1e-5, 0.0}) {
    const Mesh mesh =
        read_text(bodies({rectangle(0, 0, 1, 1), rectangle(0.1, 1 + gap, 0.7, 1e-6)}, 5, 3));
    EXPECT_EQ(find_crack(mesh).has_value(), gap == 0);
  }
  // A spiral, whose turns are far closer than its elements are long.
  const Map spiral = [](double a, double b) {
    const double angle = 6 * M_PI * a, radius = 1 + 3e-3 * a + 9e-4 * b;
    return Position{radius * std::cos(angle), radius * std::sin(angle), 0};
  };
  EXPECT_FALSE(find_crack(read_text(bodies({spiral}, 60, 1))));
  // The box of each of these slivers meets those of all the others.
  EXPECT_FALSE(find_crack(read_text(bodies({rectangle(0, 0, 1, 1e-2)}, 1, 1200))));
}

}  // namespace
}  // namespace kiln::test
