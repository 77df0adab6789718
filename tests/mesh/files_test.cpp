// Gmsh files in, VTU files out.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <random>

#include "common/command.hpp"
#include "common/errors.hpp"
#include "common/scratch.hpp"
#include "kiln/error.hpp"
#include "kiln/vtu.hpp"
#include "kiln/write_file.hpp"
#include "samples.hpp"

namespace kiln::test {
namespace {

std::string replaced(std::string text, std::string_view from, std::string_view to) {
  EXPECT_NE(text.find(from), std::string::npos) << from;
  for (auto at = text.find(from); at != std::string::npos; at = text.find(from, at + to.size())) {
    text.replace(at, from.size(), to);
  }
  return text;
}

testing::AssertionResult refused(const std::string& content,
                                 std::initializer_list<std::string_view> words) {
  return fails_with([&] { (void)read_text(content); }, words);
}

std::string wedge_path(std::string_view form) {
  return fmt::format("tests/mesh/data/wedge_{}.msh", form);
}

/// Two unit squares, the second clockwise, with gaps in the tags and an unused node.
constexpr const char* squares = R"($MeshFormat
2.2 0 8
$EndMeshFormat
$PhysicalNames
1
1 4 "côté droit"
$EndPhysicalNames
$Nodes
7
900 2 1 0
10 0 0 0
20 1 0 0
30 2 0 0
40 0 1 0
50 1 1 0
77 9 9 9
$EndNodes
$Elements
3
5 1 2 4 1 900 30
60 3 2 1 1 10 20 50 40
70 3 0 20 50 900 30
$EndElements
)";

class Wedge : public testing::TestWithParam<const char*> {};

INSTANTIATE_TEST_SUITE_P(Forms, Wedge,
                         testing::Values("22", "22_binary", "22_parametric", "22_partitioned", "41",
                                         "41_binary", "41_parametric", "41_partitioned", "40",
                                         "40_parametric", "40_partitioned", "41_20_nodes",
                                         "22_new_partitions", "41_new_partitions"),
                         [](const auto& instance) { return std::string(instance.param); });

TEST_P(Wedge, HasItsVolumeAndGroups) {
  const Mesh mesh = Mesh::read(wedge_path(GetParam()));
  EXPECT_EQ(mesh.element_count(), 12);
  EXPECT_NEAR(volume(mesh), 1, 1e-9);
  EXPECT_EQ(mesh.boundary_faces().size(), 2U * 3 + 3 * 8);
  EXPECT_EQ(mesh.face_groups().size(), 4U);
  const auto expect_faces = [&](const char* name, std::size_t count, int axis, double middle,
                                double distance) {
    EXPECT_EQ(mesh.face_group(name).faces.size(), count) << name;
    for (const Face face : mesh.face_group(name).faces) {
      EXPECT_NEAR(std::abs(centre(mesh, face)[axis] - middle), distance, 1e-9) << name;
    }
  };
  expect_faces("base", 3, 2, 0, 0);
  expect_faces("both ends", 6, 2, 1, 1);
  expect_faces("middle", 3, 2, 1, 0);
  expect_faces("7", 8, 1, 0, 0);

  // The elements are straight, so at either order a point is the mean of the ends of its line.
  for (int element = 0; element < mesh.element_count(); ++element) {
    const Position point{0.3, -0.2, 0.6};
    for (int axis = 0; axis < 3; ++axis) {
      Position before = point;
      Position after = point;
      before[axis] -= 0.4;
      after[axis] += 0.4;
      for (int i = 0; i < 3; ++i) {
        EXPECT_NEAR(mesh.position(element, before)[i] + mesh.position(element, after)[i],
                    2 * mesh.position(element, point)[i], 1e-9);
      }
    }
  }
}

TEST_P(Wedge, IsRefusedWhenCutAnywhere) {
  const std::string whole = content_of(wedge_path(GetParam()));
  const std::size_t end = whole.find("$EndElements") + std::strlen("$EndElements");
  for (std::size_t size = 0; size < end; size += 1 + size % 53) {
    EXPECT_TRUE(refused(whole.substr(0, size), {"part.msh"})) << size;
  }
}

TEST_P(Wedge, IsReadOrRefusedWhenCorrupt) {
  const std::string whole = content_of(wedge_path(GetParam()));
  std::mt19937 random(3);
  int refusals = 0;
  for (int trial = 0; trial < 150; ++trial) {
    std::string content = whole;
    content[random() % content.size()] = "0189-. \n$e\x7f\xff"[random() % 12];
    try {
      EXPECT_LE(read_text(content).element_count(), 18);
    } catch (const Error& error) {
      EXPECT_NE(std::strstr(error.what(), "part.msh"), nullptr) << error.what();
      ++refusals;
    }
  }
  EXPECT_GT(refusals, 20);
}

TEST(Gmsh, ReadsAFileWithoutGroups) {
  const Mesh mesh = Mesh::read("tests/mesh/data/ungrouped_wedge.msh");
  EXPECT_NEAR(volume(mesh), 1, 1e-9);
  EXPECT_TRUE(fails_with([&] { (void)mesh.face_group("1"); }, {"no groups of faces"}));
}

TEST(Gmsh, ReadsTheExamples) {
  // Pappus's theorem gives the bend's volume. The meshes approach the circles from inside.
  EXPECT_NEAR(volume(Mesh::read("examples/meshes/bend.msh")), M_PI / 4 * 1.5 * M_PI / 2, 5e-4);
  EXPECT_NEAR(volume(Mesh::read("examples/meshes/plate.msh")), 8 - M_PI / 4, 1e-4);
  EXPECT_NEAR(volume(Mesh::read("examples/meshes/block.msh")), 1, 1e-12);
}

TEST(Gmsh, ReadsTextAsEditorsSaveIt) {
  const std::string text = squares;
  for (const std::string& content :
       {text, "\xEF\xBB\xBF" + replaced(text, "\n", "\r\n"), replaced(text, "\n", " \t\n\n  "),
        replaced(text, "\n", "\r"), replaced(text, "Nodes", "NODES"),
        text.substr(0, text.size() - 1), replaced(text, "30 2 0", "30 +2.0e0 -0"),
        "$Comments\n$Nodes\n$EndComments\n" + text + "$NodeData\n1\n\"u\"\n$EndNodeData\n"}) {
    const Mesh mesh = read_text(content);
    EXPECT_EQ(mesh.node_count(), 6);
    EXPECT_NEAR(volume(mesh), 2, 1e-14);
    ASSERT_EQ(mesh.face_group("côté droit").faces.size(), 1U);
    const Face right = mesh.face_group("4").faces[0];
    EXPECT_EQ(centre(mesh, right), (Position{2, 0.5, 0}));
    EXPECT_EQ(mesh.element_tag(right.element), 70);
  }
}

TEST(Gmsh, ReadsTheOtherByteOrder) {
  std::string content = "$MeshFormat\n2.2 1 8\n";
  const auto add = [&](auto... values) {
    const auto add_reversed = [&](auto value) {
      const auto bytes = std::bit_cast<std::array<char, sizeof value>>(value);
      content.append(bytes.rbegin(), bytes.rend());
    };
    (add_reversed(values), ...);
  };
  add(1);
  content += "\n$EndMeshFormat\n$Nodes\n4\n";
  add(1, 0.0, 0.0, 0.0, 2, 3.0, 0.0, 0.0, 3, 3.0, 2.0, 0.0, 4, 0.0, 2.0, 0.0);
  content += "\n$EndNodes\n$Elements\n1\n";
  add(3, 1, 0, 1, 1, 2, 3, 4);
  EXPECT_NEAR(volume(read_text(content + "\n$EndElements\n")), 6, 1e-14);
}

TEST(Gmsh, CompletesACurvedElementOf20Nodes) {
  // Each term has at most one squared variable, so 20 nodes hold this map exactly.
  const auto map = [](double x, double y, double z) {
    return Position{x + 0.1 * y * y * z, y + 0.1 * x * x * (1 + y * z), z + 0.1 * z * z * x};
  };
  const std::string_view nodes =
      "000 200 220 020 002 202 222 022 100 010 001 210 201 120 221 021 102 012 212 122 ";
  std::string content = "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n20\n";
  std::string element = "$EndNodes\n$Elements\n1\n1 17 0";
  for (int i = 0; i < 20; ++i) {
    const auto [x, y, z] = map(nodes[4 * i] - '1', nodes[4 * i + 1] - '1', nodes[4 * i + 2] - '1');
    content += fmt::format("{} {} {} {}\n", i + 1, x, y, z);
    element += fmt::format(" {}", i + 1);
  }
  const Position found =
      read_text(content + element + "\n$EndElements\n").position(0, {.3, -.2, .6});
  for (int axis = 0; axis < 3; ++axis) EXPECT_NEAR(found[axis], map(.3, -.2, .6)[axis], 1e-14);
}

TEST(Gmsh, NamesTheCauseAndPlaceOfAFault) {
  const auto with = [](std::string_view from, std::string_view to) {
    return replaced(squares, from, to);
  };
  EXPECT_TRUE(refused(with("20 1 0", "20 1,5 0"), {"part.msh:12:", "a coordinate", "'1,5'"}));
  EXPECT_TRUE(refused(with("20 1 0", "20 nan 0"), {"part.msh:12:", "'nan'"}));
  EXPECT_TRUE(refused(with("\n7\n", "\n4000000000\n"), {":9:", "4000000000 nodes", "cannot hold"}));
  EXPECT_TRUE(refused(with("\n7\n", "\n6\n"), {":16:", "$EndNodes", "count"}));
  EXPECT_TRUE(refused(with("\n7\n", "\n-7\n"), {":9:", "'-7'"}));
  EXPECT_TRUE(refused(with("50 40", "50 41"), {"element 60", "node 41", "missing"}));
  EXPECT_TRUE(refused(with("77 9", "50 9"), {"node 50", "twice"}));
  EXPECT_TRUE(refused(with("40 0 1", "40 0.9 0.1"), {"element 60 is tangled", "(0.9, 0.1)"}));
  EXPECT_TRUE(refused(with("1 900 30", "1 900 20"), {"element 5", "group 4", "not a side"}));
  EXPECT_TRUE(refused(with("70 3 0", "70 38 0"), {":22:", "type 38", "order 1 to 4"}));
  EXPECT_TRUE(refused(with("2.2 0", "3 0"), {":2:", "version 3 ", "-save -format msh41"}));
  EXPECT_TRUE(refused("Point(1) = {0, 0, 0};\n", {"not a Gmsh mesh"}));
  EXPECT_TRUE(fails_with([] { (void)Mesh::read("no such.msh"); }, {"no such.msh", "No such file"}));
}

/// The values of the DataArray whose tag holds `marker`.
template <class Value>
std::vector<Value> data_array(const std::string& xml, std::string_view marker) {
  const std::string_view digits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  std::string bytes;
  unsigned bits = 0;
  int pending = 0;
  for (auto at = xml.find('\n', xml.find(marker)) + 1; xml[at] != '=' && xml[at] != '\n'; ++at) {
    bits = bits << 6 | digits.find(xml[at]);
    pending += 6;
    if (pending >= 8) bytes += static_cast<char>(bits >> (pending -= 8));
  }
  std::uint64_t size = 0;
  std::memcpy(&size, bytes.data(), sizeof size);
  EXPECT_EQ(size + sizeof size, bytes.size());
  std::vector<Value> values((bytes.size() - sizeof size) / sizeof(Value));
  std::memcpy(values.data(), &bytes[sizeof size], values.size() * sizeof(Value));
  return values;
}

TEST(Vtu, HoldsFieldsAtEquispacedNodes) {
  const Mesh mesh = Mesh::read("examples/meshes/block.msh");
  const Numbering numbering = number_nodes(mesh, 3);
  const std::array points{-1.0, -std::sqrt(0.2), std::sqrt(0.2), 1.0};
  const std::vector<double> xyz = node_coordinates(mesh, numbering, points);
  std::vector<double> product;
  for (std::size_t i = 0; i < xyz.size(); i += 3)
    product.push_back(xyz[i] * xyz[i + 1] * xyz[i + 2]);
  const ScratchFolder folder;
  const std::string path = folder.path() + "/u.vtu";
  write_vtu(path, mesh, numbering, points,
            std::array{NodalField{"position", xyz, 3}, NodalField{"a<\"b\"", product}});

  const std::string xml = content_of(path);
  const auto nodes = data_array<double>(xml, "NumberOfComponents=\"3\"");
  const auto position = data_array<double>(xml, "Name=\"position\"");
  const auto values = data_array<double>(xml, "Name=\"a&#60;&#34;b&#34;\"");
  ASSERT_EQ(std::ssize(values), numbering.node_count);
  for (std::size_t i = 0; i < values.size(); ++i) {
    EXPECT_NEAR(position[3 * i + 1], nodes[3 * i + 1], 1e-14);
    EXPECT_NEAR(values[i], nodes[3 * i] * nodes[3 * i + 1] * nodes[3 * i + 2], 1e-14);
  }
  EXPECT_EQ(data_array<std::uint8_t>(xml, "types"), std::vector<std::uint8_t>(96, 72));
  EXPECT_EQ(data_array<std::int32_t>(xml, "offsets").back(), 96 * 64);
}

TEST(Vtu, ListsNodesInTheOrderOfVtk) {
  const ScratchFolder folder;
  const auto node_places = [&](const Mesh& mesh, int order) {
    std::vector<double> points;
    for (int i = 0; i <= order; ++i) points.push_back(2.0 * i / order - 1);
    write_vtu(folder.path() + "/u.vtu", mesh, number_nodes(mesh, order), points, {});
    const std::string xml = content_of(folder.path() + "/u.vtu");
    const auto xyz = data_array<double>(xml, "NumberOfComponents=\"3\"");
    std::string places;
    for (const int node : data_array<std::int32_t>(xml, "connectivity")) {
      for (int axis = 0; axis < mesh.dimension(); ++axis) {
        places += std::to_string(std::lround(xyz[3 * node + axis] * order));
      }
      places += ' ';
    }
    return places;
  };
  EXPECT_EQ(node_places(Mesh::box(1, 1), 3), "00 30 33 03 10 20 31 32 13 23 01 02 11 21 12 22 ");
  EXPECT_EQ(node_places(Mesh::box(1, 1, 1), 2),
            "000 200 220 020 002 202 222 022 100 210 120 010 102 212 122 012 001 201 021 221 "
            "011 211 101 121 110 112 111 ");
}

TEST(Vtu, PutsAFlatMeshWhereItLies) {
  const ScratchFolder folder;
  const Mesh mesh(MeshData{.dimension = 2,
                           .coordinates = {0, 0, 2, 0, 0, 3, 2, 3},
                           .element_nodes = {0, 1, 2, 3},
                           .offset = {0, 0, 5}});
  const std::string path =
      write_vtu(folder.path() + "/u.vtu", mesh, number_nodes(mesh, 1), std::array{-1.0, 1.0}, {});
  EXPECT_EQ(data_array<double>(content_of(path), "NumberOfComponents=\"3\""),
            (std::vector<double>{0, 0, 5, 2, 0, 5, 0, 3, 5, 2, 3, 5}));
}

TEST(Vtu, GivesEachElementItsSmallestGroup) {
  const ScratchFolder folder;
  const auto written = [&](const Mesh& mesh, const std::string& name) {
    return content_of(
        write_vtu(folder.path() + name, mesh, number_nodes(mesh, 1), std::array{-1.0, 1.0}, {}));
  };
  const Mesh row = Mesh::box(5, 1);
  const Mesh grouped(MeshData{
      .dimension = 2,
      .coordinates = {row.coordinates().begin(), row.coordinates().end()},
      .element_nodes = {row.element_nodes().begin(), row.element_nodes().end()},
      .element_groups = {{9, "foam", {2, 3}}, {3, "all", {0, 1, 2, 3}}, {7, "steel", {1, 2}}}});
  EXPECT_EQ(data_array<std::int32_t>(written(grouped, "/u.vtu"), "Name=\"material\""),
            (std::vector{3, 7, 7, 9, 0}));
  EXPECT_NE(
      written(grouped, "/u.pvtu").find("<PCellData>\n<PDataArray type=\"Int32\" Name=\"material\""),
      std::string::npos);
  for (const char* name : {"/u.vtu", "/u.pvtu"}) {
    EXPECT_EQ(written(row, name).find("CellData"), std::string::npos);
  }
}

TEST(Vtu, RefusesFieldsThatAViewerCannotTellApart) {
  const ScratchFolder folder;
  const Mesh mesh = Mesh::box(1, 1);
  const std::vector<double> values(4);
  const auto write = [&](const char* second) {
    write_vtu(folder.path() + "/u.vtu", mesh, number_nodes(mesh, 1), std::array{-1.0, 1.0},
              std::array{NodalField{"u", values}, NodalField{second, values}});
  };
  EXPECT_TRUE(fails_with([&] { write("u"); }, {"two fields", "'u'"}));
  EXPECT_TRUE(fails_with([&] { write(""); }, {"field 1", "no name"}));
}

TEST(Vtu, KeepsAnEarlierFileWhenItFails) {
  const ScratchFolder folder;
  const std::string path = folder.write("u.vtu", "earlier");
  const Mesh mesh = Mesh::box(1, 1);
  const std::array ends{-1.0, 1.0};
  check_writable(path);
  EXPECT_TRUE(fails_with(
      [&] {
        write_vtu(path, mesh, number_nodes(mesh, 1), ends, std::array{NodalField{"u", ends}});
      },
      {"field 'u'", "2 values", "4 nodes"}));
  EXPECT_EQ(content_of(path), "earlier");
  EXPECT_TRUE(fails_with([&] { check_writable(folder.path() + "/no/u.vtu"); }, {"/no/u.vtu"}));
  EXPECT_TRUE(fails_with([&] { check_writable(folder.path()); }, {"directory"}));
}

}  // namespace
}  // namespace kiln::test
