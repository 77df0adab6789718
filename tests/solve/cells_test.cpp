// `kiln solve` on cells of every shape and dimension. Expected values come from exact solutions.
#include <cmath>

#include "common/devices.hpp"
#include "common/scratch.hpp"
#include "run.hpp"

namespace kiln::test {
namespace {

const std::string spire = "tests/mesh/data/spire_2.msh";

class CellsOn : public DeviceTest {};
KILN_ON_EVERY_BACKEND(CellsOn);

TEST_P(CellsOn, PyramidsAndTetrahedraGiveExactFluxes) {
  // u = x^2 + z, with k = 3: the floor, whose normal is -z, loses 3.
  const nlohmann::json report =
      solve({spire, "--order", "2", "--diffusivity", "3", "--source", "-6", "--dirichlet",
             "all=x^2+z", "--exact", "x^2+z", "--rtol", "1e-13", "--device", GetParam()});
  EXPECT_LT(report["l2_error"], 1e-11);
  EXPECT_NEAR(report["flux"]["floor"], -3, 1e-9);
  EXPECT_NEAR(report["flux"]["all"], 6, 1e-9);
}

TEST(Cells, HaveAnOrderThatSuitsThem) {
  EXPECT_EQ(solve({spire})["order"], 3);
  EXPECT_EQ(solve({block})["order"], 4);
  EXPECT_TRUE(refused({spire, "--split"}, {"pyramid"}));
}

TEST(Groups, OfPointsAndCurvesTakeDirichletConditions) {
  for (const std::string group : {"corner", "edges"}) {
    const nlohmann::json report = solve({spire, "--source", "2", "--dirichlet", group + "=5"});
    EXPECT_EQ(report["u_min"], 5);
    EXPECT_NEAR(report["flux"][group], -2, 1e-8);
    EXPECT_EQ(report["flux"]["all"], 0);
    EXPECT_TRUE(refused({spire, "--neumann", group + "=1"}, {group}));
  }
}

TEST(Cells, MayBeLines) {
  // A fin of length 2 with u = cosh(x) / cosh(2) has a flux of tanh(2) at its far end.
  const ScratchFolder folder;
  const std::string rod = folder.write(
      "rod.msh",
      "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n3\n1 0 0 0\n2 0.7 0 0\n3 2 0 0\n$EndNodes\n"
      "$Elements\n3\n1 15 1 7 3\n2 1 0 1 2\n3 1 0 3 2\n$EndElements\n");
  for (const Words& end : {Words{"--dirichlet", "7=1"}, Words{"--robin", "7=2,2+tanh(2)"}}) {
    const nlohmann::json report =
        solve(Words{rod, "--order", "9", "--reaction", "1", "--probe", "0.5"} + end);
    EXPECT_NEAR(report["flux"]["7"], std::tanh(2), 1e-9);
    EXPECT_NEAR(report["probes"][0]["u"], std::cosh(0.5) / std::cosh(2), 1e-9);
  }
}

TEST(Cells, MayBeASurfaceInSpace) {
  // Two unit squares at a right angle. Along the path over both, u rises from 0 to 2.
  const ScratchFolder folder;
  const std::string fold = folder.write(
      "fold.msh",
      "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n6\n1 0 0 0\n2 1 0 0\n3 1 1 0\n4 0 1 0\n"
      "5 1 0 1\n6 1 1 1\n$EndNodes\n$Elements\n5\n1 1 1 1 1 4\n2 1 1 2 5 6\n3 3 0 1 2 3 4\n"
      "4 2 0 2 5 6\n5 2 0 2 6 3\n$EndElements\n");
  const nlohmann::json report = solve(
      {fold, "--dirichlet", "1=0", "--neumann", "2=1", "--exact", "x+z", "--probe", "1,0.5,0.25"});
  EXPECT_LT(report["l2_error"], 1e-9);
  EXPECT_NEAR(report["flux"]["1"], -1, 1e-9);
  EXPECT_NEAR(report["probes"][0]["u"], 1.25, 1e-9);
}

TEST(Report, SaysWhereTheTimeWent) {
  const nlohmann::json report = solve({"box:3x2", "--source", "1"});
  double sum = 0;
  for (const char* phase :
       {"mesh", "space", "operator", "load", "preconditioner", "solve", "report"}) {
    sum += report["phases"].at(phase).get<double>();
  }
  EXPECT_LE(sum, report["seconds"]);
  EXPECT_GE(report["phases"]["solve"], report["solve_seconds"]);
}

}  // namespace
}  // namespace kiln::test
