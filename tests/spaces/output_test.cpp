#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "common/errors.hpp"
#include "common/fields.hpp"
#include "common/meshes.hpp"
#include "common/scratch.hpp"
#include "kiln/cells.hpp"
#include "kiln/vtu.hpp"

namespace kiln::test {
namespace {

using namespace fe;
using fe::Function;

std::string text_of(const std::string& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

/// The nodes of one cell of the given order, in steps of its lattice, such as "100".
std::string nodes_of(const CellArray& cell, const std::vector<double>& corners, int order) {
  const Mesh mesh = mesh_from_arrays(corners, 3, {cell});
  const VtkGrid grid = vtk_grid({{"u", Function(FunctionSpace(mesh, lagrange(order)))}});
  std::string text;
  for (const std::int32_t node : grid.connectivity) {
    text += text.empty() ? "" : " ";
    for (int axis = 0; axis < 3; ++axis) {
      text += std::to_string(std::lround(order * grid.points[3 * node + axis]));
    }
  }
  return text;
}

// The expected orders are those of vtkLagrangeTetra's and vtkLagrangeWedge's parametric
// coordinates.
TEST(Output, ListsNodesAsVtkDoes) {
  EXPECT_EQ(nodes_of({Shape::tetrahedron, {0, 1, 2, 3}}, {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1}, 4),
            "000 400 040 004 100 200 300 310 220 130 030 020 010 001 002 003 301 202 103 031 "
            "022 013 101 201 102 121 112 211 011 012 021 110 120 210 111");
  EXPECT_EQ(nodes_of({Shape::prism, {0, 1, 2, 3, 4, 5}},
                     {0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 1, 0, 1, 0, 1, 1}, 3),
            "000 300 030 003 303 033 100 200 210 120 020 010 103 203 213 123 023 013 001 002 "
            "301 302 031 032 110 113 101 201 102 202 211 121 212 122 021 011 022 012 111 112");
}

TEST(Output, HoldsEachFieldAtEachPoint) {
  for (const Cells cells : all_cells()) {
    SCOPED_TRACE(name_of(cells));
    const Mesh mesh = shuffled_mesh(cells, 2, Warp::curved);
    const Expr x = spatial_coordinate(mesh);
    const FunctionSpace space(mesh, lagrange(3));
    const Function u(space);
    u.interpolate(2 * x[0]);
    const Expr k = by_material(mesh, {{"left", 11}, {"right", 12}});
    const VtkGrid joined = vtk_grid({{"u", u}, {"k", k}, {"x", x}});
    EXPECT_EQ(std::ssize(joined.points), 3 * space.size());
    EXPECT_EQ(joined.cell_data.at(0).values,
              std::vector<double>(joined.materials.begin(), joined.materials.end()));
    ASSERT_EQ(joined.point_data.at(1).values, joined.points);

    const VtkGrid apart = vtk_grid({{"flux", k * grad(u)}, {"u", u}});
    EXPECT_EQ(std::ssize(apart.points), 3 * FunctionSpace(mesh, discontinuous(3)).size());
    std::vector<double> gaps;
    for (std::size_t cell = 0, i = 0; cell < apart.types.size(); ++cell) {
      for (; std::cmp_less(i, apart.offsets[cell]); ++i) {
        const std::size_t point = apart.connectivity[i];
        gaps.push_back(apart.point_data[0].values[3 * point] - 2 * apart.materials[cell]);
        gaps.push_back(apart.point_data[1].values[point] - 2 * apart.points[3 * point]);
      }
    }
    EXPECT_LT(largest(gaps), 1e-10);
  }
}

TEST(Output, OfANumberingOnSimplicesIsThatOfAFunction) {
  const ScratchFolder folder;
  const Mesh mesh = shuffled_mesh(Cells::tetrahedra, 2);
  const Function u = random_function({mesh, lagrange(2)});
  const std::vector<double> values = u.values().download();
  const std::string nodal = write_vtu(folder.path() + "/a.vtu", mesh, number_nodes(mesh, 2),
                                      std::array{-1.0, 0.0, 1.0}, {{{"u", values}}});
  EXPECT_TRUE(text_of(nodal) == text_of(write(folder.path() + "/b.vtu", {{"u", u}})));
}

TEST(Output, RefusesFieldsThatCannotShareAFile) {
  const Expr x = spatial_coordinate(shuffled_mesh(Cells::triangles, 1));
  const Expr y = spatial_coordinate(shuffled_mesh(Cells::triangles, 2));
  EXPECT_TRUE(fails_with([&] { (void)vtk_grid({{"a", x}, {"b", y}}); }, {"'a' and 'b'", "meshes"}));
  EXPECT_TRUE(fails_with([&] { (void)vtk_grid({{"a", x}, {"a", x}}); }, {"two fields", "'a'"}));
  EXPECT_TRUE(fails_with([&] { (void)vtk_grid({{"a", 1}}); }, {"'a'", "no mesh"}));
  EXPECT_TRUE(fails_with([&] { write("u.xdmf", {{"a", x}}); }, {".vtu", "'u.xdmf'"}));
}

TEST(Output, ASeriesListsItsStepsAndResumes) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/a&b.pvd";
  const NamedFields fields{{"x", spatial_coordinate(shuffled_mesh(Cells::triangles, 1))}};
  Series series(path);
  for (const double time : {0.0, 0.1, 0.2}) series.write(time, fields);
  const std::string whole = text_of(path);
  EXPECT_NE(whole.find("<DataSet timestep=\"0.2\" file=\"a&#38;b_000002.vtu\"/>\n</Collection>"),
            std::string::npos);
  EXPECT_TRUE(std::filesystem::exists(folder.path() + "/a&b_000002.vtu"));
  EXPECT_TRUE(fails_with([&] { series.write(0.2, fields); }, {"must increase"}));
  EXPECT_TRUE(fails_with([&] { Series(path).write(0, {}); }, {"no field"}));
  EXPECT_EQ(text_of(path), whole);

  Series(path, true).write(0.2, fields);
  EXPECT_EQ(text_of(path), whole);
  Series(path).write(5, fields);
  EXPECT_EQ(text_of(path).find("000001"), std::string::npos);
}

}  // namespace
}  // namespace kiln::test
