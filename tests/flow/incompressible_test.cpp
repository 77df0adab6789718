// `kiln flow incompressible`, `pipe` and `taylor-green`, as users run them. Most runs have one
// order, so that they share their kernels.
#include <gtest/gtest.h>

#include <cmath>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <sstream>

#include "common/launcher.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

using Json = nlohmann::json;
using Words = std::vector<std::string>;

/// The words of `line`, and then those that may hold spaces.
Words flow(const std::string& line, const Words& more = {}) {
  Words words{"flow"};
  std::istringstream text(line + " --json");
  for (std::string word; text >> word;) words.push_back(word);
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

Json report_of(const Outcome& outcome) {
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return Json::parse(outcome.out);
}

Json run(const std::string& line, const Words& more = {}) {
  return report_of(run_kiln(flow(line, more)));
}

void expect_failure(const Outcome& outcome, int status, const std::string& words) {
  EXPECT_EQ(outcome.status, status) << words;
  EXPECT_NE(outcome.err.find(words), std::string::npos) << outcome.err;
}

TEST(Incompressible, KovasznaysFlowConvergesExponentially) {
  const std::string l = "(20-sqrt(400+4*pi^2))", e = "exp(" + l + "*x)";
  const std::string u = "1-" + e + "*cos(2*pi*y)," + l + "*" + e + "*sin(2*pi*y)/(2*pi)";
  const auto errors = [&](const char* order) {
    return run(
        "incompressible box:2x2 --viscosity 0.025 --end-time 0.02 --dt 2e-4 --rtol 1e-10",
        {"-p", order, "--inflow", "all=" + u, "--initial", u, "--exact", u + ",-" + e + "^2/2"});
  };
  // The best polynomial's error falls as (pi/4)^(p+1) / (p+1)!, by 550 from order 4 to 7.
  const Json low = errors("4"), high = errors("7");
  EXPECT_LT(low["velocity_error"], 5e-3);
  EXPECT_LT(high["velocity_error"], low["velocity_error"].get<double>() / 200);
  EXPECT_LT(high["pressure_error"], low["pressure_error"].get<double>() / 30);
}

TEST(Incompressible, ADriftingVortexConvergesAtTheOrderInTime) {
  const std::string u =
      "1+sin(2*(x-t))*cos(2*y-t)*exp(-0.4*t),0.5-cos(2*(x-t))*sin(2*y-t)*exp(-0.4*t)";
  for (const int order : {2, 3}) {
    const auto error = [&](const char* step) -> double {
      return run("incompressible box:2x2 --viscosity 0.05 --end-time 0.2 --rtol 1e-11",
                 {"--time-order", std::to_string(order), "--dt", step, "--inflow", "all=" + u,
                  "--initial", u, "--exact", u})["velocity_error"];
    };
    EXPECT_GT(std::log2(error("0.01") / error("0.005")), order - 0.25);
  }
}

TEST(Incompressible, AChannelHasPoiseuillesForcesProbesAndProfile) {
  const ScratchFolder folder;
  const std::string stem = folder.path() + "/out";
  // The lower half of a channel, whose inflow grows from nothing.
  const Json report =
      run("incompressible box:2x2 -p 4 --viscosity 1 --end-time 4 --wall all --outflow xmax=3 "
          "--symmetry ymax --inflow xmin=y*(2-y)*tanh(5*t),0 --average-from 3 --forces-on ymin "
          "--probe 0.25,0.5 --profile 0.5,0:0.5,1 --output-interval 2",
          {"--history", stem + ".csv", "--plot", stem + ".svg", "-o", stem + ".pvd"});
  const Json& history = report["history"];
  EXPECT_EQ(report["time"], 4);
  EXPECT_LT(report["max_cfl"], 3);
  EXPECT_NEAR(history["energy"]["last"], 4.0 / 15, 1e-5);
  EXPECT_NEAR(history["force x on ymin"]["min"], 2, 1e-4);
  EXPECT_NEAR(history["force y on ymin"]["mean"], -4, 1e-4);
  EXPECT_NEAR(history["u at 0.25,0.5"]["max"], 0.75, 1e-5);
  EXPECT_NEAR(history["p at 0.25,0.5"]["last"], 4.5, 1e-4);
  EXPECT_NEAR(report["profile"]["u"][50], 0.4375, 1e-5);
  const std::string table = content_of(stem + ".csv");
  EXPECT_TRUE(table.starts_with(R"(time,"energy","force x on ymin",)")) << table.substr(0, 80);
  EXPECT_EQ(std::ranges::count(table, '\n'), report["steps"].get<int>() + 1);
  EXPECT_NE(content_of(stem + ".svg").find("<polyline"), std::string::npos);
  EXPECT_NE(content_of(stem + ".pvd").find("out_000002.vtu"), std::string::npos);
  EXPECT_NE(content_of(stem + "_000002.vtu").find("mean_velocity"), std::string::npos);
}

TEST(Incompressible, ACylinderHasSchaeferAndTureksDragAndLift) {
  const ScopedVariable threads("OMP_NUM_THREADS", "1");  // It is too small to gain from more.
  // Their case 2D-3, with John's values. A force is a twentieth of its coefficient.
  const Json history =
      run("incompressible examples/meshes/cylinder.msh --viscosity 1e-3 --end-time 5.8 --wall all "
          "--inflow inlet=6*sin(pi*t/8)*y*(0.41-y)/0.41^2,0 --outflow outlet --forces-on cylinder "
          "--checkpoint-seconds 1e9")["history"];
  const Json &drag = history["force x on cylinder"], &lift = history["force y on cylinder"];
  EXPECT_NEAR(20 * drag["max"].get<double>() / 2.95092, 1, 1e-3);
  EXPECT_NEAR(20 * lift["max"].get<double>() / 0.47795, 1, 1e-2);
  EXPECT_NEAR(drag["max_time"], 3.936, 0.01);
  EXPECT_NEAR(lift["max_time"], 5.693, 0.01);
}

TEST(Incompressible, StepsShortenBeforeAnInflowStartsAtOnce) {
  const Json report =
      run("incompressible box:2x2 -p 4 --viscosity 0.1 --end-time 25 --max-dt 1 --wall all "
          "--inflow xmin=(t>20)*8*y*(1-y),0 --outflow xmax --exact 8*y*(1-y),0");
  EXPECT_LT(report["max_cfl"], 4);
  EXPECT_LT(report["velocity_error"], 1e-4);
}

TEST(Incompressible, AnInflowIsStableAtTheHighestCflNumber) {
  for (const char* order : {"2", "3"}) {
    const Json report =
        run("incompressible box:4x3 --viscosity 1e-3 --inflow xmin=4*y*(1-y),0 --outflow xmax "
            "--wall all "
            "--initial 4*y*(1-y),0 --exact 4*y*(1-y),0 --end-time 8 --cfl 4 --max-dt 1",
            {"--time-order", order});
    EXPECT_LT(report["velocity_error"], 1e-4);
  }
}

TEST(Incompressible, VorticesLeaveThroughAnOutflow) {
  const Json report = run(
      "incompressible box:6x6 --viscosity 3e-4 --inflow xmin=exp(-100*(y-0.45)^2),0 --outflow xmax "
      "--wall all --end-time 5 --time-order 2");
  // The jet, at full speed from end to end, has 0.063.
  EXPECT_LT(report["history"]["energy"]["max"], 0.15);
}

TEST(Incompressible, BothOrdersFindTheSameCreepingFlow) {
  const auto speed = [](const char* order) -> double {
    return run(
        "incompressible box:3x3 --viscosity 100 --inflow ymax=16*x^2*(1-x)^2,0 --wall all "
        "--end-time 10 --probe 0.5,0.5",
        {"--time-order", order})["history"]["u at 0.5,0.5"]["last"];
  };
  EXPECT_NEAR(speed("3"), speed("2"), 1e-5);
}

TEST(Incompressible, FluidEntersFreelyWhereAPressureOrAWallDrivesIt) {
  const std::string channel =
      "incompressible box:2x2 -p 4 --viscosity 0.05 --end-time 30 --wall all ";
  EXPECT_LT(
      run(channel + "--outflow xmin=0.4 --outflow xmax --exact 4*y*(1-y),0")["velocity_error"],
      1e-5);
  EXPECT_LT(run(channel +
                "--outflow xmin --outflow xmax --inflow ymax=1,0 --exact y,0")["velocity_error"],
            1e-5);
}

TEST(Incompressible, CreepingFlowSettlesOnSplitTriangles) {
  EXPECT_LT(
      run("incompressible examples/meshes/pipe.msh -p 3 --viscosity 1e4 --end-time 1 --dt 0.01 "
          "--inflow all=-y,x --exact -y,x")["velocity_error"],
      1e-3);
}

TEST(Incompressible, TrianglesAreSplit) {
  const Outcome outcome = run_kiln(
      flow("incompressible examples/meshes/pipe.msh -p 4 --viscosity 1 --end-time 0.01 --dt 0.005 "
           "--inflow all=-y,x --initial -y,x --exact -y,x"));
  EXPECT_NE(outcome.err.find("148 cells are split into 444"), std::string::npos) << outcome.err;
  EXPECT_LT(report_of(outcome)["velocity_error"], 1e-3);
}

TEST(Incompressible, ARestartContinuesAsTheUnbrokenRunDoes) {
  const ScratchFolder folder;
  const std::string file = folder.path() + "/run";
  const std::string line =
      "incompressible box:3x2 -p 4 --time-order 3 --viscosity 0.02 --end-time 1 --max-dt 1 --cfl 1 "
      "--periodic xmin=xmax --wall all --force 5*y,sin(2*pi*x)*y --average-from 0.3 --filter 2 "
      "--forces-on ymin --profile 0,0:1,1 --rtol 1e-11";
  const Json whole = run(line).flatten();
  const auto expect_same = [&](const Json& report, double tolerance) {
    const Json found = report.flatten();
    EXPECT_EQ(found["/steps"], whole["/steps"]);
    for (const auto& [name, value] : whole.items()) {
      if (!value.is_number_float() || name.find("seconds") != std::string::npos) continue;
      EXPECT_NEAR(found.at(name), value, tolerance) << name;
    }
  };
  const std::string most = std::to_string(whole["/steps"].get<int>() - 8);
  expect_failure(run_kiln(flow(line, {"--max-steps", most, "--checkpoint", file})), 1, "--restart");
  const std::string copy = folder.write("copy", content_of(file));
  expect_failure(run_kiln(flow(line, {"--restart", file, "--refine", "1"})), 2, "another mesh");
  expect_same(run(line, {"--restart", file}), 1e-10);
  expect_same(run(line, {"--restart", file}), 1e-10);  // No step is left.

  KILN_SKIP_WITHOUT_MPI();
  expect_same(report_of(run_kiln_on_ranks(3, flow(line, {"--restart", copy}))), 1e-7);
}

TEST(Incompressible, ARunThatBlowsUpKeepsItsLastGoodCheckpoint) {
  const ScratchFolder folder;
  const std::string file = folder.path() + "/run", output = folder.path() + "/flow.vtu";
  // Until it is infinite, the velocity is 1 / (1 - t).
  const std::string line =
      "incompressible box:1x1 -p 4 --viscosity 1 --periodic xmin=xmax --periodic ymin=ymax "
      "--initial 1,0 --force 1/(1-t)^2,0";
  const Outcome outcome = run_kiln(flow(line + " --end-time 2 --dt 0.01 --checkpoint-seconds 0",
                                        {"--checkpoint", file, "-o", output}));
  expect_failure(outcome, 1, "blew up");
  expect_failure(outcome, 1, "--restart " + file);
  const Json stopped = Json::parse(outcome.out);
  EXPECT_NEAR(stopped["time"], 1, 0.03);
  EXPECT_FALSE(std::filesystem::exists(output));
  const std::string end = std::to_string(stopped["time"].get<double>() - 0.01);
  const Json kept = run(line, {"--restart", file, "--end-time", end});
  EXPECT_EQ(kept["steps"], stopped["steps"].get<int>() - 1);
  EXPECT_LT(kept["history"]["energy"]["max"], 1e5);
  expect_failure(run_kiln(flow("incompressible box:2x2 -p 4 --viscosity 1 --wall all --end-time 1 "
                               "--force sqrt(0.5-t),0")),
                 1, "not finite");
}

TEST(Incompressible, RefusesBadInput) {
  const std::vector<std::pair<std::string, std::string>> cases{
      {"--wall xmin --wall ymin", "no condition, in the groups xmax, ymax"},
      {"--wall all --wall xmin --outflow xmin", "--outflow xmin and --wall xmin give two"},
      {"--wall all --symmetry all", "two conditions"},
      {"--periodic xmin=xmax --wall xmin --periodic ymin=ymax", "in the groups xmax;"},
      {"--wall lid", "ymax"},
      {"--wall all --inflow xmin", "GROUP=U,V"},
      {"--wall all --inflow xmin=1", "2 dimensions"},
      {"--wall all --inflow xmin=s,0", "--inflow"},
      {"--wall all --inflow xmin=y*(1-y),0", "outflow"},
      {"--wall all --mean-velocity 1,0", "periodic"},
      {"--wall all --initial 1/x,0", "initial velocity"},
      {"--wall all --probe 2,2", "--probe 2,2"},
      {"--wall all --forces-on lid", "lid"},
      {"--wall all --dt 0.1 --cfl 1", "not both"},
      {"--wall all --cfl nan", "--cfl"},
      {"--wall all --history a.svg", "misnamed"},
      {"--wall all --refine 15", "elements of --order 4"}};
  for (const auto& [flags, words] : cases) {
    const Outcome outcome =
        run_kiln(flow("incompressible box:2x2 -p 4 --viscosity 1 --end-time 1 " + flags));
    expect_failure(outcome, flags.ends_with("15") ? 1 : 2, words);
  }
}

TEST(Pipe, ALaminarFlowHasPoiseuillesFrictionAndProfile) {
  const Json report =
      run("pipe -p 3 --mesh 3x2x1 --wall-ring 0.08 --length 1 --reynolds 10 --dt 0.01 --filter 0 "
          "--end-time 1 --average-from 0.8 --advection fp64");
  EXPECT_EQ(report["elements"], 33);
  EXPECT_NEAR(report["friction_velocity"], std::sqrt(8.0 / 10), 2e-3);
  for (const Json& point : report["profile"]) {
    const double y = point["y"];
    EXPECT_NEAR(point["u"], 8 * y * (1 - y), 5e-3);
  }
}

TEST(Pipe, TheTurbulentStartHasTheFrictionOfTurbulence) {
  const Json report = run("pipe -p 3 --mesh 6x4x4 --length 0.8 --start turbulent --end-time 0.06");
  EXPECT_NEAR(report["friction_velocity"], 0.0579, 0.006);
  EXPECT_NEAR(report["history"]["cross_flow"].back(), 0.07, 0.025);
}

TEST(TaylorGreen, TheVortexStartsToDecayAsTheoryHasIt) {
  // The energy is 1/8, and the enstrophy 3/8 (1 - 6 t / Re + 5 t^2 / 48 + ...).
  const Json report = run("taylor-green -p 3 --elements 4 --reynolds 100 --end-time 0.2 --dt 0.01");
  const double dissipation = 0.0075 * (1 - 0.012 + 5 * 0.04 / 48);
  EXPECT_NEAR(report["energy"], 0.125 - 0.1 * (0.0075 + dissipation), 1e-5);
  EXPECT_NEAR(report["dissipation"]["values"].back(), dissipation, 1e-5);
  EXPECT_NEAR(report["energy_decay"]["values"].back(), dissipation, 1e-5);
}

}  // namespace
}  // namespace kiln::test
