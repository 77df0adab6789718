// `kiln solve`, run as a user runs it. Expected values come from exact solutions.
#include <fmt/core.h>
#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "common/devices.hpp"
#include "common/scratch.hpp"
#include "run.hpp"

namespace kiln::test {
namespace {

/// u = sin(2x + y) exp(z) has the Laplacian -4u.
const Words smooth{"--source", "4*sin(2*x+y)*exp(z)", "--dirichlet", "all=sin(2*x+y)*exp(z)",
                   "--exact",  "sin(2*x+y)*exp(z)"};

TEST(Solve, ErrorFallsExponentiallyWithOrder) {
  double before = error_of(Words{block, "--order", "2"} + smooth);
  for (const char* order : {"4", "6"}) {
    const double error = error_of(Words{block, "--order", order} + smooth);
    EXPECT_LT(error, before / 100) << "order " << order;
    before = error;
  }
  EXPECT_LT(before, 1e-8);
}

TEST(Solve, ErrorFallsAsThePowerOfTheElementSize) {
  for (const int order : {1, 2}) {
    const Words problem = Words{block, "--order", std::to_string(order)} + smooth;
    const double rate = std::log2(error_of(problem + Words{"--refine", "1"}) /
                                  error_of(problem + Words{"--refine", "2"}));
    EXPECT_NEAR(rate, order + 1, 0.15);
  }
}

class SolveOn : public DeviceTest {};
KILN_ON_EVERY_BACKEND(SolveOn);

TEST_P(SolveOn, AgreesWithTheSerialDeviceOnACurvedMesh) {
  // u = x y + sin z, with k = 1 + x. At the inlet the outward normal is -y.
  const Words problem{bend,
                      "--order",
                      "3",
                      "--rtol",
                      "1e-13",
                      "--diffusivity",
                      "1 + x",
                      "--reaction",
                      "2",
                      "--exact",
                      "x*y+sin(z)",
                      "--source",
                      "-y + (3+x)*sin(z) + 2*x*y",
                      "--dirichlet",
                      "all=x*y+sin(z)",
                      "--neumann",
                      "inlet=-(1+x)*x"};
  const nlohmann::json found = solve(problem + Words{"--device", GetParam()});
  const nlohmann::json reference = solve(problem + Words{"--device", "serial"});
  EXPECT_EQ(found["device"], device().name());
  EXPECT_EQ(found["elements"], 144);
  EXPECT_EQ(found["converged"], true);
  EXPECT_NEAR(found["volume"], 3 * std::pow(std::numbers::pi, 2) / 16, 5e-4);
  EXPECT_LT(found["l2_error"], 5e-5);
  for (const char* key : {"volume", "l2_error", "u_min", "u_max"}) {
    EXPECT_NEAR(found[key], reference[key], 1e-10) << key;
  }
}

TEST(Solve, TakesAFluxOnACurvedEdge) {
  // u = log r is harmonic. On the hole, of radius 1/2, the outward normal points to the centre.
  EXPECT_LT(error_of({plate, "--dirichlet", "all=log(hypot(x,y))", "--neumann", "hole=-2",
                      "--exact", "log(hypot(x,y))"}),
            1e-4);
}

TEST(Solve, HoldsTheBoundaryAtZeroByDefault) {
  const nlohmann::json report = solve({"box:3x2", "--source", "2*(x-x^2) + 2*(y-y^2)", "--exact",
                                       "(x-x^2)*(y-y^2)", "--rtol", "1e-13"});
  EXPECT_EQ(report["dofs"], 13 * 9);
  EXPECT_LT(report["l2_error"], 1e-14);
  EXPECT_NEAR(report["u_max"], 1.0 / 16, 1e-13);
  EXPECT_EQ(solve({"box:3x2"})["iterations"], 0);
}

TEST(Solve, ReachesOrder15) {
  EXPECT_LT(error_of({"box:1x1", "--order", "15", "--dirichlet", "all=exp(x)*sin(y)", "--exact",
                      "exp(x)*sin(y)"}),
            1e-12);
}

TEST(Solve, RanksBoundaryConditions) {
  // Each states u = x, with the sides ymin and ymax insulated.
  const Words exact{"box:3x2", "--exact", "x"};
  for (const Words& conditions : std::vector<Words>{
           {"--dirichlet", "xmin=0", "--neumann", "2 = 1"},
           {"--dirichlet", "xmin=0", "--dirichlet", "xmax=1", "--neumann", "xmax=7"},
           {"--dirichlet", "xmin=5", "--dirichlet", "xmin=0", "--dirichlet", "xmax=1"},
           {"--neumann", "ymin=0", "--neumann", "ymax=0", "--dirichlet", "xmin=0", "--dirichlet",
            "all=1"},
           {"--neumann", "xmax=1", "--neumann", "xmax=1", "--neumann", "all=0", "--dirichlet",
            "xmin=0"}}) {
    EXPECT_LT(error_of(exact + conditions), 1e-12) << testing::PrintToString(conditions);
  }
}

TEST(Solve, TakesAFluxOnInteriorFacesAsASource) {
  // A unit source on z = 1, between two ends at zero: u rises to 1/2 there.
  EXPECT_LT(error_of({"tests/mesh/data/wedge_41.msh", "--order", "1", "--dirichlet", "both ends=0",
                      "--neumann", "middle=1", "--exact", "min(z, 2 - z) / 2"}),
            1e-9);
}

TEST(Solve, NeedsNoDirichletFaceWithAReaction) {
  EXPECT_LT(error_of({"box:3x2", "--reaction", "1/2", "--source", "3", "--neumann", "all=0",
                      "--exact", "6"}),
            1e-11);
}

TEST(Expression, FollowsMathematics) {
  // The solution is 0 on the unit square, so the error is the size of a constant `--exact`. One
  // sum of squares keeps this to one build.
  const std::vector<std::pair<std::string, double>> cases{
      {"1/2", 0.5},
      {"-3^2", -9},
      {"2^3^2", 512},
      {"2^-1", 0.5},
      {"(-2)^3", -8},
      {"2**3*2", 16},
      {"8/4/2", 1},
      {"8-4-2", 2},
      {"1--1", 2},
      {"1+2*3", 7},
      {"010", 10},
      {".5e+1 + 2.", 7},
      {"(1<2)/(2>=2)/2", .5},
      {"1<2 == 3<4", 1},
      {"!0 + !5", 1},
      {"1 || 0 && 0", 1},
      {"0 ? 1 : 2 ? 3 : 4", 3},
      {"1 != 1 ? 5 : 6", 6},
      {"abs(-1.5)", 1.5},
      {"max(1, min(3, 2))", 2},
      {"4*atan2(1,1)/pi", 1},
      {"fmod(7, 4)", 3},
      {"tgamma(5)", 24},
      {"erf(1) + erfc(1)", 1},
      {"exp(lgamma(4))", 6},
      {"cbrt(27)+sqrt(4)", 5},
      {"log2(exp2(3)) + log10(100)", 5},
      {"log1p(expm1(1)) + log(1)", 1},
      {"asinh(sinh(1)) + acosh(cosh(1)) + atanh(tanh(1))", 3},
      {"asin(sin(1)) + acos(cos(1)) + atan(tan(1))", 3},
      {"copysign(hypot(3, 4), -1)", -5},
      {"floor(1.5) + 2*ceil(1.5) + 4*round(2.5) + 8*trunc(-1.5)", 9},
      {"z", 0}};
  std::string sum = "0";
  for (const auto& [text, value] : cases) sum += fmt::format(" + (({}) - ({}))^2", text, value);
  EXPECT_LT(error_of({"box:3x2", "--exact", sum}), 1e-24);
  // The integral of (1 - x^2)^2 is 8/15.
  EXPECT_NEAR(error_of({"box:3x2", "--exact", "-x^2 + 1"}), std::sqrt(8.0 / 15), 1e-14);
}

TEST(Expression, ErrorsPointAtTheFault) {
  const auto marks = [](const std::string& text, std::size_t column, const std::string& message) {
    return refused(
        {"box:1x1", "--source", text},
        {"--source: ", message, "\n  " + text + "\n  " + std::string(column, ' ') + "^"});
  };
  EXPECT_TRUE(marks("x +", 3, "expected a number"));
  EXPECT_TRUE(marks("", 0, "expected a number"));
  EXPECT_TRUE(marks("2x", 1, "expected an operator"));
  EXPECT_TRUE(marks("sin(x", 5, "expected ')'"));
  EXPECT_TRUE(marks("sin x", 4, "expected '('"));
  EXPECT_TRUE(marks("1 + sine(x)", 4, "unknown name 'sine'"));
  EXPECT_TRUE(marks("pow(x)", 5, "two arguments"));
  EXPECT_TRUE(marks("cos(x, y)", 5, "one argument"));
  EXPECT_TRUE(marks("0 < x < 1", 6, "do not chain"));
  EXPECT_TRUE(refused({"box:1x1", "--source", "x = 1"}, {"unknown group 'x'", "=="}));
  EXPECT_TRUE(marks("1,5", 1, "decimal point"));
  EXPECT_TRUE(marks("1e999", 0, "range"));
  EXPECT_TRUE(marks("x ? 1", 5, "expected ':'"));
  EXPECT_TRUE(marks("1); }", 1, "no '('"));
  EXPECT_TRUE(marks("1 /* */", 3, "expected a number"));
  EXPECT_TRUE(marks("u", 0, "unknown name 'u'"));
  EXPECT_TRUE(marks(std::string(3000, '('), 48, "deeper than 48"));
  EXPECT_TRUE(refused({"box:1x1", "--source", std::string(30000, '1')}, {"limit is 4000"}));
  EXPECT_TRUE(refused({"box:1x1", "--dirichlet", "côté=1+"}, {"côté=1+\n         ^"}));
}

TEST(Expression, WorksUpToItsLimits) {
  std::string text = "x";
  for (int level = 0; level < 22; ++level) text = fmt::format("(0<1 && 1 ? {} : 0)*1", text);
  while (text.size() < 3990) text += "+y-y";
  EXPECT_NEAR(error_of({"box:3x2", "--exact", text}), std::sqrt(1.0 / 3), 1e-12);
}

TEST(BadInput, NamesTheOption) {
  EXPECT_TRUE(refused({bend, "--dirichlet", "walls=0"}, {"'walls'", "'inlet' (1)", "'wall' (3)"}));
  EXPECT_TRUE(refused({bend, "--neumann", "inlet"}, {"--neumann 'inlet'", "GROUP=EXPR"}));
  EXPECT_TRUE(refused({bend, "--order", "16"}, {"--order", "16"}));
  EXPECT_TRUE(refused({bend, "--rtol", "nan"}, {"--rtol"}));
  EXPECT_TRUE(refused({bend, "--max-iterations", "-1"}, {"--max-iterations"}));
  EXPECT_TRUE(refused({bend, "--device", "abacus"}, {"abacus", "cpu"}));
  EXPECT_TRUE(refused({"absent.msh"}, {"absent.msh", "No such file"}));
  EXPECT_TRUE(refused({"examples/meshes/bend.geo"}, {"bend.geo", "gmsh -3"}));
}

TEST(BadInput, NamesTheValueAndPlaceOfBadData) {
  const Words box{"box:3x2"};
  EXPECT_TRUE(
      refused(box + Words{"--diffusivity", "-1"}, {"--diffusivity '-1' is -1", "negative"}));
  EXPECT_TRUE(refused(box + Words{"--reaction", "0/0"}, {"--reaction '0/0' is NaN"}));
  EXPECT_TRUE(refused(box + Words{"--diffusivity", "x > 2/3 && y > 1/2 ? -4 : 1"},
                      {"--diffusivity", "is -4 at (0.67", "in element 6"}));
  EXPECT_TRUE(
      refused(box + Words{"--source", "sqrt(0.5 - y)"}, {"--source", "NaN at (", "element 4"}));
  EXPECT_TRUE(refused(box + Words{"--dirichlet", "all=1/x"}, {"'all=1/x' is inf at (0, "}));
  EXPECT_TRUE(refused(box + Words{"--reaction", "1", "--neumann", "ymax=log(x - 0.5)"},
                      {"--neumann", "NaN at (", ", 1) in element 4"}));
}

TEST(BadInput, RefusesASingularProblem) {
  EXPECT_TRUE(refused({"box:3x2", "--neumann", "all=1", "--source", "1"},
                      {"singular", "not compatible", "--dirichlet", "Adding -5 to --source"}));
  EXPECT_TRUE(refused({"box:3x2", "--diffusivity", "0"}, {"singular", "both zero"}));
  EXPECT_TRUE(refused({"box:3x2", "--dirichlet", "all=0", "--neumann", "1=0", "--neumann", "2=0",
                       "--neumann", "3=0", "--neumann", "4=1"},
                      {"singular"}));

  const ScratchFolder folder;
  const std::string apart = folder.write(
      "apart.msh",
      "$MeshFormat\n2.2 0 8\n$EndMeshFormat\n$Nodes\n8\n1 0 0 0\n2 1 0 0\n3 1 1 0\n4 0 1 0\n"
      "5 2 0 0\n6 3 0 0\n7 3 1 0\n8 2 1 0\n$EndNodes\n$Elements\n3\n1 1 1 1 1 4\n"
      "2 3 0 1 2 3 4\n3 3 0 5 6 7 8\n$EndElements\n");
  EXPECT_TRUE(refused({apart, "--dirichlet", "1=1", "--source", "1"},
                      {"2 separate parts", "(2.5, 0.5) in element 3"}));
  EXPECT_LT(error_of({apart, "--dirichlet", "1=1", "--exact", "x < 2"}), 1e-11);
  EXPECT_LT(error_of({apart, "--dirichlet", "1=1", "--reaction", "x > 2", "--source", "x > 2",
                      "--exact", "1"}),
            1e-11);
}

TEST(BadInput, RefusesAProblemTooLargeForMemory) {
  EXPECT_TRUE(refused({"box:5000x5000x5000"}, {"not enough memory", "GB"}, 1));
  EXPECT_TRUE(refused({bend, "--refine", "15"}, {"not enough memory", "GB"}, 1));
}

TEST(Output, IsWrittenOnSuccessAlone) {
  const ScratchFolder folder;
  const std::string path = folder.write("u.vtu", "earlier");
  const Words problem = Words{"solve"} + Words{"box:3x2", "--source", "1", "--output", path};
  const Outcome stopped =
      run_kiln(problem + Words{"--max-iterations", "2", "--preconditioner", "none", "--json"});
  EXPECT_EQ(stopped.status, 1);
  EXPECT_EQ(nlohmann::json::parse(stopped.out)["converged"], false);
  EXPECT_EQ(nlohmann::json::parse(stopped.out)["iterations"], 2);
  EXPECT_NE(stopped.err.find("did not converge in 2 iterations"), std::string::npos);
  EXPECT_EQ(run_kiln(problem + Words{"--diffusivity", "-1"}).status, 2);
  EXPECT_EQ(content_of(path), "earlier");

  EXPECT_EQ(run_kiln(problem).status, 0);
  EXPECT_NE(content_of(path).find(R"(NumberOfPoints="117" NumberOfCells="6")"), std::string::npos);
}

TEST(Output, IsCheckedBeforeTheWork) {
  const ScratchFolder folder;
  EXPECT_TRUE(refused({"absent.msh", "--output", folder.path() + "/no/u.vtu"}, {"/no/u.vtu"}));
  const std::string mesh = folder.write("block.msh", content_of(block));
  EXPECT_TRUE(refused({mesh, "--output", mesh}, {"would overwrite"}));
}

}  // namespace
}  // namespace kiln::test
