#include "wave/options.hpp"

#include <algorithm>
#include <cmath>

#include "cli/values.hpp"

namespace kiln::wave {
namespace {

using cli::refuse;

constexpr int most_points_along = 32768;
constexpr int most_receivers = 1'000'000;
constexpr int most_steps = 1'000'000'000;

double positive(const char* option, double value) {
  return cli::require_range(option, value, 1e-12, 1e12);
}

double read_positive(const char* option, const std::string& text) {
  return positive(option, cli::read_numbers(option, text, 1)[0]);
}

/// The grid point nearest to a position in metres, which must be clear of the absorbing layer.
Point nearest_point(const Model& model, int margin, const std::string& what,
                    const double* position) {
  Point point{};
  for (int axis = 0; axis < 3; ++axis) {
    const double index = std::round(position[axis] / model.spacing);
    const int last = model.extents[axis] - 1 - margin;
    if (index < margin || index > last) {
      refuse("{} is outside the undamped part of the grid, where {} runs from {:g} to {:g} m", what,
             "xyz"[axis], margin * model.spacing, last * model.spacing);
    }
    point[axis] = static_cast<int>(index);
  }
  return point;
}

void add_line(const Model& model, const std::string& text, Shot& shot) {
  const std::vector<double> values = cli::read_numbers("--line", text, 7);
  const double count = values[6];
  if (count < 2 || count != std::floor(count) ||
      count + std::ssize(shot.receivers) > most_receivers) {
    refuse("--line {} must end in a count of 2 or more, and {} receivers is the most", text,
           most_receivers);
  }
  for (int i = 0; i < count; ++i) {
    std::array<double, 3> position{};
    for (int axis = 0; axis < 3; ++axis) {
      position[axis] = std::lerp(values[axis], values[3 + axis], i / (count - 1));
    }
    shot.receivers.push_back(
        nearest_point(model, shot.absorbing_points, "--line " + text, position.data()));
  }
}

/// Cut to six digits, so that the printed value is stable too.
double rounded_down(double value) {
  const double unit = std::pow(10.0, std::floor(std::log10(value)) - 5);
  return std::floor(value / unit) * unit;
}

/// How long the wavelet travels. With absorbing sides, it is gone once it has crossed and come
/// back.
double travel_time(const Model& model, const Shot& shot, int steps) {
  const double run = std::max(0.0, steps * shot.time_step - 1 / shot.frequency);
  if (shot.absorbing_points == 0) return run;
  const auto [x, y, z] = model.extents;
  return std::min(run, 2 * std::hypot(x, y, z) * model.spacing / model.slowest);
}

/// Refuses a wavelet that the grid would distort by over 5% of its peak.
void check_resolution(const Model& model, const Shot& shot, double seconds) {
  double points = seconds * model.slowest / model.spacing;
  if (shot.absorbing_points > 0) points = std::min<double>(points, std::ranges::max(model.extents));
  // A fit to the stencil's dispersion along an axis: the points that the peak's wavelength needs.
  const double needed = 6.5 * std::pow(std::max(points, 14.0) / 100, 0.08);
  const double highest = model.slowest / (needed * model.spacing);
  if (shot.frequency <= highest) return;
  refuse(
      "--frequency {:g} is too high: at {:g} m/s and a spacing of {:g} m, a wavelet of over about "
      "{:.3g} Hz would disperse; lower it, or --spacing",
      shot.frequency, model.slowest, model.spacing, highest);
}

/// The parts into which a step must be cut, for the wavelet to stay within 1% of its peak.
int substeps_for(const Shot& shot, double seconds) {
  // Each frequency w runs ahead by the phase w^3 dt^2 t / 24. This is the effect on the wavelet.
  const double error = 21 * std::pow(shot.frequency, 3) * std::pow(shot.time_step, 2) * seconds;
  return static_cast<int>(std::ceil(std::sqrt(std::max(1.0, error / 0.01))));
}

}  // namespace

void Options::declare(cli::Command& command) {
  command.option("--grid", grid, "Points, with the absorbing layer; z is depth")
      .value_name("X,Y,Z");
  command.option("--spacing", spacing, "Between points, in m");
  command.option("--velocity", velocity, "Above the first --layer, in m/s; 1500")
      .value_name("FLOAT");
  command.option("--layer", layers, "The velocity from a depth down; may be repeated")
      .value_name("DEPTH:VELOCITY");
  command.option("--model", model_file, "Velocities as raw 32-bit floats, with x fastest")
      .value_name("FILE");
  command.option("--absorb", absorb, "Points that absorb at each edge").range(0, most_points_along);
  command.option("--source", source, "In m; by default, the centre").value_name("X,Y,Z");
  command.option("--frequency", frequency, "The Ricker wavelet's peak frequency, in Hz");
  command.option("--receiver", receivers, "In m; may be repeated").value_name("X,Y,Z");
  command.option("--line", lines, "N receivers from one place to another; may be repeated")
      .value_name("X,Y,Z,X,Y,Z,N");
  command
      .option(
          "--dt", dt,
          "The time step, in s; half the largest stable one, in as many parts as accuracy needs")
      .value_name("FLOAT");
  command.option("--end-time", end_time, "In s; 0.4").value_name("FLOAT");
  command.option("--steps", steps, "Time steps, in place of --end-time").value_name("INT");
  command.option("--traces", traces, "Write the pressure at the receivers as CSV")
      .value_name("FILE");
  command.option("-o,--output", output, "Write the last pressure as a .vti file, for ParaView")
      .value_name("FILE");
  command
      .option("--output-every", output_every, "Write numbered files instead, every so many steps")
      .range(1, most_steps);
  command.option("--tuning", tuning, "Tile sizes, such as \"y=8 z=64\"")
      .value_name("SETTINGS")
      .may_be_empty();
  command.device_option(device);
  command.json_flag(json);
}

Point Options::extents() const { return cli::read_extents("--grid", grid, most_points_along); }

Model Options::model() const {
  positive("--spacing", spacing);
  if (!model_file.empty()) {
    if (!velocity.empty() || !layers.empty()) {
      refuse("--model gives the velocities, so leave out --velocity and --layer");
    }
    return read_model(model_file, extents(), spacing);
  }
  std::vector<Layer> stack{{-1, velocity.empty() ? 1500 : read_positive("--velocity", velocity)}};
  for (const std::string& text : layers) {
    const std::vector<double> values = cli::read_numbers("--layer", text, 2, ':');
    const double bottom = (extents()[2] - 1) * spacing;
    if (values[0] < 0 || values[0] > bottom || values[0] <= stack.back().top) {
      refuse("--layer {} must start below the layer before it, at a depth from 0 to {:g} m", text,
             bottom);
    }
    stack.push_back({values[0], positive("--layer's velocity", values[1])});
  }
  return layered_model(extents(), spacing, stack);
}

Shot Options::shot(const Model& model) const {
  const double limit = model.largest_stable_step();
  Shot shot{dt.empty() ? limit / 2 : read_positive("--dt", dt), positive("--frequency", frequency),
            absorb};
  if (shot.time_step > limit) {
    refuse(
        "--dt {} is unstable: at {:g} m/s and a spacing of {:g} m, the largest stable time step "
        "is {:.6g} s",
        dt, model.fastest, spacing, rounded_down(limit));
  }
  if (2 * absorb >= std::ranges::min(model.extents)) {
    refuse("--absorb {} leaves nothing of --grid {}; lower it, or enlarge the grid", absorb, grid);
  }
  const auto place = [&](const char* option, const std::string& text) {
    return nearest_point(model, absorb, option + (" " + text),
                         cli::read_numbers(option, text, 3).data());
  };
  shot.source = source.empty()
                    ? Point{model.extents[0] / 2, model.extents[1] / 2, model.extents[2] / 2}
                    : place("--source", source);
  for (const std::string& text : receivers) shot.receivers.push_back(place("--receiver", text));
  for (const std::string& text : lines) add_line(model, text, shot);
  if (traces.empty() != shot.receivers.empty()) {
    refuse("--traces needs a --receiver or a --line, and they need --traces");
  }
  if (output_every > 0 && output.empty()) refuse("--output-every needs --output");
  const double seconds = travel_time(model, shot, step_count(shot));
  check_resolution(model, shot, seconds);
  if (dt.empty()) shot.substeps = substeps_for(shot, seconds);
  return shot;
}

int Options::step_count(const Shot& shot) const {
  if (!steps.empty()) {
    if (!end_time.empty()) refuse("give --steps or --end-time, not both");
    return cli::read_integers("--steps", steps, 1, 1, most_steps)[0];
  }
  const double seconds = end_time.empty() ? 0.4 : read_positive("--end-time", end_time);
  const double count = std::ceil(seconds / shot.time_step * (1 - 1e-12));
  if (count > most_steps) refuse("--end-time {:g} would take over {} steps", seconds, most_steps);
  return static_cast<int>(count);
}

}  // namespace kiln::wave
