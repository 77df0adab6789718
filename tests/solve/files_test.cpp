// `kiln solve` on files that say more than their cells, or less than was meant.
#include <cmath>
#include <numbers>

#include "common/scratch.hpp"
#include "run.hpp"

namespace kiln::test {
namespace {

using std::numbers::pi;

const std::string tile = "tests/mesh/data/tile_41.msh";

/// A file of version 2.2. `nodes` and `elements` start with their counts.
std::string file_of(const std::string& nodes, const std::string& elements) {
  return "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n" + nodes + "$EndNodes\n$Elements\n" +
         elements + "$EndElements\n";
}

TEST(PeriodicFaces, AreJoinedUnlessAConditionNamesThem) {
  const Words problem{tile,
                      "--order",
                      "2",
                      "--refine",
                      "3",
                      "--dirichlet",
                      "walls=0",
                      "--source",
                      "5*pi^2*sin(2*pi*x+1)*sin(pi*y)+2",
                      "--exact",
                      "sin(2*pi*x+1)*sin(pi*y)+y*(1-y)"};
  for (const char* kind : {"jacobi", "multigrid"}) {
    const nlohmann::json report = solve(problem + Words{"--preconditioner", kind});
    EXPECT_LT(report["l2_error"], 1e-4);
    EXPECT_EQ(report["periodic"],
              nlohmann::json::parse(
                  R"json([{"source": "curve 4 (left)", "copy": "curve 2 (right)"}])json"));
    EXPECT_NEAR(report["flux"]["walls"], -2, 1e-7);
    EXPECT_NEAR(report["flux"]["all"], -2, 1e-7);
    EXPECT_FALSE(report["flux"].contains("left"));
  }
  for (const Words& conditions :
       {Words{"--dirichlet", "all=x"},
        Words{"--dirichlet", "left=0", "--dirichlet", "right=1", "--neumann", "walls=0"}}) {
    const nlohmann::json report = solve(Words{tile, "--order", "2"} + conditions);
    EXPECT_TRUE(report["periodic"].empty());
    EXPECT_NEAR(report["flux"]["right"], 1, 1e-7);
  }
}

TEST(PeriodicFaces, LeaveNoBoundaryToATile) {
  // u = sin(2 pi (x + y)), whose mean is 0.
  const nlohmann::json report = solve({tile, "--order", "2", "--refine", "3", "--source",
                                       "8*pi^2*sin(2*pi*(x+y))", "--probe", "1,0.1"});
  EXPECT_EQ(report["periodic"].size(), 2U);
  // On a torus, two triangles have one vertex and three edges.
  EXPECT_EQ(report["dofs"], 2 * report["elements"].get<int>());
  EXPECT_NEAR(report["probes"][0]["u"], std::sin(0.2 * pi), 1e-4);
}

TEST(PeriodicFaces, ThatDoNotMatchAreRefused) {
  // A cube in five tetrahedra cuts its opposite faces along different diagonals.
  const ScratchFolder folder;
  const std::string path = folder.write(
      "five.msh",
      file_of("8\n1 0 0 0\n2 1 0 0\n3 0 1 0\n4 1 1 0\n5 0 0 1\n6 1 0 1\n7 0 1 1\n8 1 1 1\n",
              "5\n1 4 0 1 2 3 5\n2 4 0 4 2 3 8\n3 4 0 6 2 5 8\n4 4 0 7 3 5 8\n5 4 0 2 3 5 8\n") +
          "$Periodic\n1\n2 2 1\n4\n2 1\n4 3\n6 5\n8 7\n$EndPeriodic\n");
  EXPECT_TRUE(refused({path, "--order", "2"}, {"surface 2", "surface 1", "meshed differently"}));
  EXPECT_NEAR(solve({path, "--order", "2", "--dirichlet", "all=1"})["u_min"], 1, 1e-9);
}

TEST(FlatMeshes, HaveTheirOwnCoordinates) {
  // A rectangle 5 by 1, in a plane along which z rises by 0.8 for each unit of length.
  const ScratchFolder folder;
  const Words slope{folder.write("slope.msh", file_of("4\n1 0 0 2\n2 3 0 6\n3 3 1 6\n4 0 1 2\n",
                                                      "1\n1 3 0 1 2 3 4\n")),
                    "--order", "2"};
  const nlohmann::json report =
      solve(slope + Words{"--diffusivity", "z-1", "--source", "-0.64", "--dirichlet", "all=z",
                          "--exact", "2+4*x/3", "--probe", "0.75,0.5,3", "--probe", "1.5,0.2,4"});
  EXPECT_NEAR(report["volume"], 5, 1e-12);
  EXPECT_LT(report["l2_error"], 1e-9);
  EXPECT_NEAR(report["probes"][0]["u"], 3, 1e-9);
  EXPECT_NEAR(report["probes"][1]["u"], 4, 1e-9);
  EXPECT_TRUE(refused(slope + Words{"--probe", "0.75,0.5,4"}, {"0.6 outside", "z from 2 to 6"}));
  EXPECT_TRUE(refused(slope + Words{"--probe", "1.5,0.2"}, {"3 coordinates"}));
}

TEST(Groups, OffTheMeshTakeNoCondition) {
  // Group 1 is an edge, group 3 a wire that was not embedded, and group 2 is both.
  const ScratchFolder folder;
  const Words square{
      folder.write(
          "wire.msh",
          file_of("6\n1 0 0 0\n2 1 0 0\n3 1 1 0\n4 0 1 0\n5 .5 .2 0\n6 .5 .8 0\n",
                  "5\n1 3 0 1 2 3 4\n2 1 1 1 1 4\n3 1 1 2 2 3\n4 1 1 2 5 6\n5 1 1 3 5 6\n")),
      "--order", "2"};
  EXPECT_TRUE(refused(square + Words{"--dirichlet", "2=1"}, {"'2'", "off the mesh", "Embed"}));
  EXPECT_TRUE(refused(square + Words{"--neumann", "3=1"}, {"'3'", "off the mesh"}));
  EXPECT_NEAR(solve(square + Words{"--dirichlet", "1=4"})["u_min"], 4, 1e-9);
}

}  // namespace
}  // namespace kiln::test
