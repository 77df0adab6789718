// `kiln wave`, run as a user runs it. Expected values come from exact solutions.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <span>
#include <sstream>

#include "applications/application.hpp"
#include "common/devices.hpp"
#include "common/scratch.hpp"

namespace kiln::test {
namespace {

using std::numbers::pi;

/// No side is a multiple of a tile. The source is at (340, 300, 320).
const std::string grid = " --grid 69,61,65 --absorb 15 --frequency 20 ";

double ricker(double time) {
  const double a = std::pow(pi * 20 * (time - 0.075), 2);
  return (1 - 2 * a) * std::exp(-a);
}

struct Trace {
  std::vector<double> times;
  std::vector<double> values;

  /// What an unbounded medium of 1500 m/s gives at a distance.
  [[nodiscard]] std::vector<double> exact(double distance, double strength = 1) const {
    std::vector<double> result(times.size());
    std::ranges::transform(times, result.begin(), [&](double time) {
      return strength * ricker(time - distance / 1500) / (4 * pi * distance);
    });
    return result;
  }
};

/// The first receiver's.
Trace trace_of(const std::string& text, std::vector<std::string> more = {},
               const std::string& medium = grid) {
  const ScratchFolder folder;
  more.insert(more.end(), {"--traces", folder.path() + "/p.csv"});
  const Outcome outcome = run_kiln(line("wave" + medium + text, more));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  std::istringstream rows(content_of(more.back()));
  Trace trace;
  std::string row;
  for (std::getline(rows, row); std::getline(rows, row);) {
    trace.times.push_back(std::strtod(row.c_str(), nullptr));
    trace.values.push_back(std::strtod(row.c_str() + row.find(',') + 1, nullptr));
  }
  return trace;
}

class Wave : public DeviceTest {
 protected:
  [[nodiscard]] std::string here() const { return " --device " + device().name() + " "; }
};
KILN_ON_EVERY_BACKEND(Wave);

TEST_P(Wave, PointSourceConvergesAtSecondOrderInTime) {
  std::vector<double> errors;
  for (const char* step : {"0.002", "0.001", "0.0005"}) {
    // It ends before any echo.
    const Trace trace = trace_of(here() + "--receiver 400,260,440 --end-time 0.23 --dt " + step, {},
                                 " --grid 69,61,65 --absorb 0 --frequency 20 ");
    errors.push_back(distance(trace.values, trace.exact(140)));
  }
  EXPECT_NEAR(std::log2(errors[0] / errors[1]), 2, 0.1);
  EXPECT_NEAR(std::log2(errors[1] / errors[2]), 2, 0.1);
  EXPECT_LT(errors[2], 0.005);
}

// Rounding in single precision would hide the error, so this builds the kernel in double.
TEST_P(Wave, StencilConvergesAtSixteenthOrderInSpace) {
  constexpr int side = 18;
  constexpr int centre = 8 * (1 + side + side * side);
  const Kernel step = device().build("apps/wave/wave.okl", "wave_step",
                                     {{"float", "double"},
                                      {"RUN", 2},
                                      {"ALIGNED", 1},
                                      {"NX", 2},
                                      {"NY", 1},
                                      {"NZ", 1},
                                      {"BX", 1},
                                      {"BY", 1},
                                      {"BZ", 1},
                                      {"CLIMB", 1},
                                      {"UNROLL", 1},
                                      {"GROUPS", 1},
                                      {"PITCH", side},
                                      {"PLANE", side * side},
                                      {"ORIGIN", centre}});
  const auto ones = device().upload(std::vector(side * side * side, 1.0));
  // The Laplacian of a plane wave is -|k|^2 times it. The step gives that plus 2 now - previous.
  const auto error = [&](double k) {
    std::vector<double> now;
    for (int z = -8; z < side - 8; ++z) {
      for (int i = 0; i < side * side; ++i) {
        const int y = i / side - 8;
        now.push_back(std::cos(k * (i % side - 8 - y + z)));
      }
    }
    const auto field = device().upload(now);
    step(device().upload(now), ones, ones, field);
    return std::abs((field.download()[centre] - 1) / (-3 * k * k) - 1);
  };
  EXPECT_NEAR(std::log(error(0.6) / error(0.45)) / std::log(0.6 / 0.45), 16, 0.5);
  EXPECT_LT(error(0.45), 2e-12);
}

TEST(WaveCommand, GpuTilesRunOnTheCpu) {
  const std::string shot = "--device cpu --receiver 400,260,440 --steps 150";
  EXPECT_LT(distance(trace_of(shot, {"--tuning", "gpu"}).values, trace_of(shot).values), 1e-4);
}

TEST_P(Wave, EdgesAbsorb) {
  // Without absorption, echoes would be a third as strong as the direct wave, which is over by 0.3
  // s.
  const Trace trace = trace_of(here() + "--receiver 400,260,440 --end-time 0.56 --dt 0.002");
  ASSERT_EQ(trace.values.size(), 281U);
  const auto [low, high] = std::ranges::minmax(std::span(trace.values).subspan(150));
  EXPECT_LT(std::max(-low, high) * 4 * pi * 140, 1e-3);
}

TEST(WaveCommand, TheDefaultStepIsCutUntilItIsAccurate) {
  // Whole steps would be 3% off.
  const Trace trace = trace_of("--receiver 400,260,440 --steps 160");
  ASSERT_EQ(trace.times.size(), 161U);
  EXPECT_NEAR(trace.times[1], 0.0028247 / 2, 1e-7);
  EXPECT_LT(distance(trace.values, trace.exact(140)), 0.01);
}

TEST(WaveCommand, EdgesAbsorbWavesThatAreLongOrGrazeThem) {
  // The waves are longer than the layer is thick, and run along it.
  const Trace trace = trace_of("--source 50,50,50 --receiver 250,50,50 --end-time 0.3", {},
                               " --grid 121,41,41 --spacing 2.5 --frequency 20 ");
  EXPECT_LT(distance(trace.values, trace.exact(200)), 0.01);
}

TEST(WaveCommand, EdgesStayStableInALayeredMedium) {
  const Trace trace = trace_of(
      "--layer 100:500 --layer 140:1500 --receiver 110,110,120 --dt 0.0028247 --steps 2000", {},
      " --grid 24,24,24 --absorb 8 --frequency 6 ");
  ASSERT_EQ(trace.values.size(), 2001U);
  EXPECT_LT(std::abs(trace.values.back()), 1e-5 * std::ranges::max(trace.values));
}

TEST(WaveCommand, LayerReflectsAsAMirrorImageOfTheSource) {
  // The interface lies midway between the points at 440 and 450 m.
  const std::string shot = "--source 340,300,200 --receiver 340,300,250 --end-time 0.42 --dt 0.001";
  Trace layered = trace_of(shot + " --layer 450:1800");
  const Trace uniform = trace_of(shot + " --layer 640:1800");
  std::vector<double> echo = layered.values;
  for (std::size_t i = 0; i < echo.size(); ++i) echo[i] -= uniform.values[i];
  EXPECT_LT(distance(echo, layered.exact(245 + 195, 300.0 / 3300)), 0.2);

  std::vector<float> model(69 * 61 * 65, 1800);
  std::fill_n(model.begin(), 69 * 61 * 45, 1500.0F);
  const ScratchFolder folder;
  const std::string path =
      folder.write("v.raw", {reinterpret_cast<const char*>(model.data()), 4 * model.size()});
  EXPECT_EQ(trace_of(shot, {"--model", path}).values, layered.values);
}

TEST(WaveCommand, LargestStableStepIsNamedAndStable) {
  // 2 h / (v sqrt(3 s)), where s = 7.4269... is the sum of the weights' sizes.
  EXPECT_TRUE(
      says(run_kiln(line("wave --dt 0.002825")), "largest stable time step is 0.0028247 s"));
  const Trace trace = trace_of("--receiver 400,260,440 --steps 400 --dt 0.0028247");
  EXPECT_LT(std::abs(trace.values.at(400)), 1e-5);
}

TEST(WaveCommand, SnapshotsAndTracesAgree) {
  const ScratchFolder folder;
  const Trace trace = trace_of("--line 400,260,440,200,260,440,3 --steps 120 --output-every 50",
                               {"-o", folder.path() + "/shot.vti"});
  for (const int step : {50, 100, 120}) {
    const std::vector<double> pressure =
        image_values<float>(fmt::format("{}/shot_{:03}.vti", folder.path(), step), "pressure");
    ASSERT_EQ(pressure.size(), 69U * 61 * 65);
    EXPECT_NE(trace.values.at(step), 0);
    EXPECT_EQ(pressure[(44 * 61 + 26) * 69 + 40], static_cast<float>(trace.values[step]));
  }
}

TEST(WaveInput, BadOptionsAreRefusedByName) {
  for (const auto& [text, message] : std::map<std::string, std::string>{
           {"--grid 64,64", "--grid takes 3 whole numbers"},
           {"--grid 40,64,64", "--absorb 20 leaves nothing"},
           {"--spacing 0", "--spacing must be"},
           {"--frequency nan", "--frequency must be"},
           {"--frequency 25", "about 24.2 Hz would disperse"},
           {"--velocity -3", "--velocity must be"},
           {"--layer 500", "--layer takes 2 numbers"},
           {"--layer 500:2000 --layer 400:3000", "--layer 400:3000 must start below"},
           {"--source 10,640,640", "x runs from 200 to 1070 m"},
           {"--receiver 640,640,640", "need --traces"},
           {"--steps 5 --end-time 1", "not both"},
           {"--output-every 5", "needs --output"},
           {"--model missing.raw", "cannot read missing.raw"},
           {"--model README.md", "needs 8388608 bytes"},
           {"--tuning run=3", "run is 2, 4, 8 or 16"}}) {
    EXPECT_TRUE(says(run_kiln(line("wave " + text)), message)) << text;
  }
  EXPECT_TRUE(says(run_kiln(line("wave --grid 30000,30000,30000")), "not enough memory", 1));
  const ScratchFolder folder;
  const std::string zeros = folder.write("v.raw", std::string(4 * 8, '\0'));
  EXPECT_TRUE(says(run_kiln(line("wave --grid 2,2,2 --model", {zeros})), "point 0,0,0 is 0"));
}

}  // namespace
}  // namespace kiln::test
