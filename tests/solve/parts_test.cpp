// `kiln solve` on parts as engineers model them: any cells, several materials, convection, and
// results at points and through faces. Expected values come from exact solutions.
#include <cmath>
#include <numbers>

#include "common/devices.hpp"
#include "common/scratch.hpp"
#include "run.hpp"

namespace kiln::test {
namespace {

using std::numbers::pi;

const std::string house = "tests/mesh/data/house_1.msh";
const std::string floor_plan = "tests/mesh/data/floor_1.msh";
const std::string rings = "examples/meshes/pipe.msh";

const Words tight{"--rtol", "1e-13"};

const Words insulated_pipe{rings,       "--diffusivity", "steel=45",  "--diffusivity",
                           "foam=0.04", "--dirichlet",   "inside=100"};
/// Each of its rings resists by log(outer / inner) / (2 pi k).
const double steel = std::log(1.2) / (2 * pi * 45);
const double foam = std::log(2 / 1.2) / (2 * pi * 0.04);

TEST(Cells, HoldPolynomialsOfTheirOrder) {
  // Cells of each shape and order, in which u = x^2 + x y - 3 y^2 has the Laplacian -4.
  for (const char* name : {"house_1", "house_3", "floor_1"}) {
    EXPECT_LT(error_of({std::string("tests/mesh/data/") + name + ".msh", "--order", "2", "--source",
                        "4", "--dirichlet", "all=x^2+x*y-3*y^2", "--exact", "x^2+x*y-3*y^2"}),
              1e-9)
        << name;
  }
}

TEST(Materials, ConductInSeriesAcrossCurvedTriangles) {
  const double heat = 80 / (steel + foam);
  const nlohmann::json report =
      solve(insulated_pipe + tight +
            Words{"--dirichlet", "outside=20", "--probe", "0,1.2", "--probe", "-1.2,-1.6"});
  EXPECT_NEAR(report["volume"], 3 * pi, 1e-4);
  EXPECT_NEAR(report["flux"]["inside"], heat, 1e-4 * heat);
  EXPECT_NEAR(report["flux"]["outside"], -heat, 1e-4 * heat);
  EXPECT_NEAR(report["flux"]["all"], 0, 1e-7);
  EXPECT_NEAR(report["probes"][0]["u"], 100 - heat * steel, 1e-4);
  EXPECT_NEAR(report["probes"][1]["u"], 20, 1e-2);
  EXPECT_EQ(report["probes"][1]["position"], nlohmann::json({-1.2, -1.6}));
}

TEST(Materials, MixNumbersAndFormulas) {
  // u = x, and k is continuous. Each formula is negative or NaN outside its own group.
  const Words problem{floor_plan, "--order", "2", "--dirichlet", "all=x", "--exact", "x"};
  EXPECT_LT(error_of(problem + Words{"--diffusivity", "cube=4/2", "--diffusivity", "annex=4*x-2",
                                     "--reaction", "1=sqrt(1-x)^2", "--source", "-4", "--source",
                                     "cube=7", "--source", "CUBE = x*sqrt(1-x)^2"}),
            1e-11);
  EXPECT_TRUE(refused(problem + Words{"--diffusivity", "cube=4*x-2"},
                      {"'cube=4*x-2' is -1.", "in element 3"}));
  EXPECT_TRUE(refused(problem + Words{"--reaction", "annex=-1"}, {"'annex=-1' is -1"}));
  EXPECT_TRUE(
      refused(problem + Words{"--source", "shed=1"}, {"'shed'", "'cube' (1), 'annex' (2)"}));
  const Outcome partial = run_kiln(Words{"solve"} + problem + Words{"--diffusivity", "cube=2"});
  EXPECT_NE(partial.err.find("k is 1 where"), std::string::npos) << partial.err;
}

TEST(Flux, IsSharedRightlyWhereDirichletFacesMeet) {
  // For u = x^2 + x y and k = 1 + y, the flux of each side is the integral of a polynomial.
  const nlohmann::json flux = solve(Words{"box:3x2", "--diffusivity", "1+y", "--source", "-2-2*y-x",
                                          "--dirichlet", "all=x^2+x*y"} +
                                    tight)["flux"];
  EXPECT_NEAR(flux["xmin"], -5.0 / 6, 1e-9);
  EXPECT_NEAR(flux["xmax"], 3 + 5.0 / 6, 1e-9);
  EXPECT_NEAR(flux["ymin"], -0.5, 1e-9);
  EXPECT_NEAR(flux["ymax"], 1, 1e-9);
  EXPECT_NEAR(flux["all"], 3.5, 1e-11);
}

TEST(Flux, BalancesTheSourceOnTheCoarsestMesh) {
  const nlohmann::json flux =
      solve(Words{house, "--order", "2", "--source", "3", "--dirichlet", "floor=0", "--dirichlet",
                  "left=z", "--neumann", "top=5"} +
            tight)["flux"];
  EXPECT_NEAR(flux["top"], 2.5, 1e-12);
  EXPECT_NEAR(flux["floor"].get<double>() + flux["left"].get<double>(), -6 - 2.5, 1e-10);
}

class PartsOn : public DeviceTest {};
KILN_ON_EVERY_BACKEND(PartsOn);

TEST_P(PartsOn, ConvectionCoolsACurvedWall) {
  // The film outside adds the resistance 1 / (h times the area) to those of the rings.
  const double heat = 80 / (steel + foam + 1 / (0.5 * 4 * pi));
  const nlohmann::json report =
      solve(insulated_pipe + tight +
            Words{"--robin", "outside=0.5, 0.5*20", "--probe", "2,0", "--device", GetParam()});
  EXPECT_NEAR(report["flux"]["inside"], heat, 1e-4 * heat);
  EXPECT_NEAR(report["flux"]["outside"], -heat, 1e-4 * heat);
  EXPECT_NEAR(report["probes"][0]["u"], 20 + heat / (0.5 * 4 * pi), 1e-3);
}

TEST(Robin, AloneFixesTheSolution) {
  // u = 1 + z, with k = 1. The cube's ceiling is the one other face with a flux.
  const Words problem{house, "--order", "2", "--exact", "1+z", "--neumann", "all=abs(z-1) < 1e-9"};
  const nlohmann::json report = solve(
      problem + tight +
      Words{"--robin", "floor=max(x,2*x), 2*x - 1", "--robin", "top=1,4", "--neumann", "top=9"});
  EXPECT_LT(report["l2_error"], 1e-11);
  EXPECT_NEAR(report["flux"]["floor"], -1.5, 1e-11);
  EXPECT_NEAR(report["flux"]["top"], 0.5, 1e-11);
  EXPECT_FALSE(report.contains("imbalance"));
}

TEST(Robin, IsCheckedAsOtherDataAre) {
  EXPECT_TRUE(refused({"box:3x2", "--robin", "xmin=max(1,2)"}, {"GROUP=H,G"}));
  EXPECT_TRUE(refused({"box:3x2", "--robin", "xmin=1+,2"}, {"xmin=1+,2\n         ^"}));
  EXPECT_TRUE(refused({"box:3x2", "--robin", "xmin=-1,2"}, {"the H of --robin", "is -1"}));
  EXPECT_TRUE(refused({"box:3x2", "--robin", "xmin=0,2"}, {"not compatible"}));
}

TEST(PureNeumann, IsSolvedWithZeroMean) {
  const nlohmann::json report = solve(
      Words{"box:3x2", "--source", "-2", "--neumann", "xmax=2", "--exact", "x^2 - 1/3"} + tight);
  EXPECT_LT(report["l2_error"], 1e-12);
  EXPECT_LT(report["imbalance"], 1e-14);
  // The hole's mesh is not quite a circle, so these balance only nearly.
  const nlohmann::json nearly = solve({rings, "--source", "2/3", "--neumann", "inside=-1"});
  EXPECT_NEAR(nearly["flux"]["inside"], -2 * pi, 1e-4);
  EXPECT_EQ(solve({"box:3x2", "--neumann", "all=0"})["u_max"], 0);
}

TEST(Probe, MustBeAPointOfTheMesh) {
  for (const char* text :
       {"1", "1,2,3,4", "1,", "1,,2", "1 2", "1;2", "a,b", "nan,0", "0,0,", ""}) {
    EXPECT_TRUE(refused({"box:3x2", "--probe", text}, {"--probe", "commas"})) << text;
  }
  EXPECT_TRUE(refused({"box:1x1000", "--probe", "0.5,1.01"}, {"0.01 outside"}));
  EXPECT_TRUE(refused({"box:3x2", "--probe", "0,0,1"}, {"2 dimensions"}));
  EXPECT_TRUE(refused({house, "--probe", "0,0"}, {"3 coordinates"}));
  EXPECT_TRUE(refused({house, "--probe", "0.5, 0.5, 1.5"}, {"outside", "z from 0 to 2"}));
}

TEST(Cells, ThatTouchWithoutBeingJoinedAreRefusedUnlessMeant) {
  const ScratchFolder folder;
  const std::string path = folder.write(
      "cracked.msh",
      "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n5\n1 0 0 0\n2 1 0 0\n3 1 1 0\n4 0 1 0\n"
      "5 1 1 0\n$EndNodes\n$Elements\n2\n1 2 0 1 2 3\n2 2 0 1 5 4\n$EndElements\n");
  EXPECT_TRUE(refused({path, "--order", "2"}, {"without being joined", "--allow-cracks"}));
  // The two triangles have 6 nodes each, or 19 if they are split, and share one.
  EXPECT_EQ(solve({path, "--order", "2", "--allow-cracks"})["dofs"], 11);
  EXPECT_EQ(solve({path, "--order", "2", "--allow-cracks", "--split"})["dofs"], 37);
}

TEST(Groups, MayHaveAnyName) {
  std::string text = content_of(floor_plan);
  text.replace(text.find("left"), 4, "x=0, \xE9");
  text.replace(text.find("slope"), 5, "all");
  const ScratchFolder folder;
  const nlohmann::json report = solve({folder.write("odd.msh", text), "--order", "2", "--dirichlet",
                                       "x=0, \xE9=0", "--neumann", "all=1==1"});
  EXPECT_NEAR(report["flux"]["all"], std::sqrt(2), 1e-12);
  EXPECT_NEAR(report["flux"]["x=0, \uFFFD"], -std::sqrt(2), 1e-8);
}

}  // namespace
}  // namespace kiln::test
