#include "flow/run.hpp"

#include <fmt/core.h>

#include <array>
#include <bit>

#include "cli/output_path.hpp"
#include "cli/progress.hpp"
#include "cli/text.hpp"
#include "cli/values.hpp"
#include "kiln/runtime/require_memory.hpp"
#include "kiln/write_file.hpp"

namespace kiln::flow {
namespace {

using cli::refuse;

const RunOptions& checked(const RunOptions& options, const std::string& input) {
  const auto& [checkpoint, seconds, restart] = options.keeping;
  cli::check_output("--checkpoint", checkpoint, {input});
  cli::check_output("--output", options.output, {input, checkpoint, restart},
                    {".vtu", ".pvtu", ".pvd"});
  cli::check_output("--history", options.history, {input, checkpoint, restart, options.output},
                    {".csv"});
  cli::check_output("--plot", options.plot,
                    {input, checkpoint, restart, options.output, options.history}, {".svg"});
  return options;
}

fe::Form changing_data(const Fluid& fluid) {
  fe::Form squares;
  const auto add = [&](const fe::Expr& value, const fe::Measure& where) {
    if (replace(value, {{fluid.time, 0}}).entries() == value.entries()) return;
    squares = squares + inner(value, value) * where(fluid.mesh);
  };
  for (const Side& side : fluid.sides) add(side.value, fe::ds(side.group));
  if (fluid.force) add(*fluid.force, fe::dx);
  return squares;
}

double seconds_since(std::chrono::steady_clock::time_point start) {
  return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
}

}  // namespace

Run::Run(const std::string& flow, const std::string& flags, const RunOptions& options,
         const std::string& input)
    : options_(checked(options, input)),
      keeper_(comm_, flow,
              fmt::format("{} {} --order {} --time-order {}", flow, flags, options.splitting.order,
                          options.splitting.time_order),
              options.keeping),
      device_(comm_.device(options.device)) {
  if (cli::lower_case(options.output).ends_with(".pvd")) {
    series_.emplace(options.output, !options.keeping.restart.empty());
  }
}

void Run::check_size(double elements, int dimension) const {
  const int order = options_.splitting.order;
  const double nodes = elements * std::pow(order, dimension) / comm_.size();
  const std::string what = fmt::format("{:.0f} elements of --order {}", elements, order);
  require_memory(device_, 150 * dimension * nodes, what);
  if (nodes * dimension > INT32_MAX)
    refuse("{} give a rank more than {} unknowns", what, INT32_MAX);
}

const Incompressible& Run::set_up(const Fluid& fluid, const fe::Expr& start) {
  const Incompressible solver(device_, fluid, options_.splitting);
  flow_ = std::make_unique<Flow>(Flow{fluid, solver, fe::Function(solver.velocity().space())});
  if (const fe::Form squares = changing_data(fluid); !squares.integrals().empty())
    flow_->drive.emplace(squares);
  if (options_.keeping.restart.empty()) {
    try {
      solver.velocity().interpolate(start);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("the initial velocity: {}", error.what()));
    }
  } else {
    resume(keeper_.restore());
  }
  tally_.average_from = options_.average_from;
  return flow_->solver;
}

Checkpoint Run::state() const {
  const auto own = std::bit_cast<std::array<double, sizeof(Tally) / sizeof(double)>>(tally_);
  const std::vector<double> solver = flow_->solver.numbers();
  Checkpoint checkpoint{{own.begin(), own.end()}};
  std::vector<double>& numbers = checkpoint.numbers;
  numbers.push_back(static_cast<double>(solver.size()));
  numbers.insert(numbers.end(), solver.begin(), solver.end());
  numbers.insert(numbers.end(), history_.rows.begin(), history_.rows.end());
  for (const fe::Function& function : flow_->solver.functions()) {
    checkpoint.functions.push_back(function.to_bytes());
  }
  if (time() > tally_.average_from) checkpoint.functions.push_back(flow_->integral.to_bytes());
  return checkpoint;
}

void Run::resume(const Checkpoint& checkpoint) {
  const std::string& path = options_.keeping.restart;
  const auto load = [&](const fe::Function& function, std::size_t index) {
    function.from_bytes(
        index < checkpoint.functions.size() ? checkpoint.functions[index] : std::string_view(),
        path);
  };
  std::array<double, sizeof(Tally) / sizeof(double)> own{};
  std::span numbers = checkpoint.numbers;
  if (numbers.size() <= own.size() ||
      !(numbers[own.size()] < 1.0 * (numbers.size() - own.size()))) {
    refuse("the checkpoint {} has too few numbers", path);
  }
  std::copy_n(numbers.begin(), own.size(), own.begin());
  tally_ = std::bit_cast<Tally>(own);
  const auto count = static_cast<std::size_t>(numbers[own.size()]);
  numbers = numbers.subspan(own.size() + 1);
  std::size_t index = 0;
  for (const fe::Function& function : flow_->solver.functions()) load(function, index++);
  flow_->solver.resume(numbers.first(count));
  history_.rows.assign(numbers.begin() + static_cast<std::ptrdiff_t>(count), numbers.end());

  if (time() - options_.pacing.end_time > 1e-5 * tally_.pace.last) {
    refuse("the checkpoint {} is at time {:g}, which is past --end-time {:g}", path, time(),
           options_.pacing.end_time);
  }
  if (options_.average_from >= time() - 1e-5 * tally_.pace.last) return;
  if (options_.average_from != tally_.average_from) {
    refuse("the checkpoint {} has --average-from {:g}; give that, or a time from {:g} on", path,
           tally_.average_from, time());
  }
  load(flow_->integral, index);
}

double Run::next_step() {
  const double now = time();
  const auto drive = [&](double when) {
    if (!flow_->drive) return 0.0;
    flow_->fluid.time.set(when);
    const double size = std::sqrt((*flow_->drive)());
    flow_->fluid.time.set(now);
    return size;
  };
  return tally_.pace.next(options_.pacing, now, flow_->solver.cfl_rate(), drive);
}

/// Returns the next step, whose choice shows that the flow is still sound.
double Run::advance(double step, const Gauges& gauges) {
  const StepReport taken = flow_->solver.advance(step);
  tally_.pace.last = step;
  tally_.pace.longest_taken = std::max(tally_.pace.longest_taken, step);
  tally_.steps += 1;
  tally_.pressure_iterations += static_cast<double>(taken.pressure_iterations);
  tally_.velocity_iterations += static_cast<double>(taken.velocity_iterations);
  tally_.advections += taken.advections;
  tally_.highest_cfl = std::max(tally_.highest_cfl, taken.cfl);
  const double next = next_step();
  if (const double weight = std::min(step, time() - options_.average_from); weight > 0) {
    vectors_.axpy(weight, flow_->solver.velocity().values(), flow_->integral.values());
  }
  if (next == 0 || std::fmod(tally_.steps - 1, options_.sample_steps) == 0) {
    history_.rows.push_back(time());
    for (const double value : gauges.read()) history_.rows.push_back(value);
  }
  return next;
}

/// Returns why the run has stopped short, if it has.
std::string Run::take_steps(const Gauges& gauges) {
  cli::Progress progress("stepping");
  const auto keep = [&](bool is_last) { return keeper_.keep([&] { return state(); }, is_last); };
  const auto most = static_cast<double>(options_.max_steps > 0 ? options_.max_steps : INT64_MAX);
  double step = next_step();
  write_frame(time() == 0);
  while (step > 0 && tally_.steps < most) {
    const Clock::time_point before = Clock::now();
    step = advance(step, gauges);
    if (setup_seconds_ == 0) {
      setup_seconds_ = seconds_since(start_);
    } else {
      step_seconds_ += seconds_since(before);
      timed_steps_ += 1;
      timed_span_ += tally_.pace.last;
    }
    write_frame(false);
    if (step > 0 && keep(false)) write_history();
    progress.show(
        time() / options_.pacing.end_time,
        fmt::format("step {}, time {:.4g}, dt {:.3g}", tally_.steps, time(), tally_.pace.last));
  }
  keep(true);
  return step > 0 ? "raise --max-steps" : "";
}

cli::ExitStatus Run::march(const Gauges& gauges, const std::function<Findings()>& conclude) {
  history_.names = gauges.names;
  std::string failure;
  try {
    failure = take_steps(gauges);
  } catch (const BlownUp& error) {
    failure = fmt::format(
        "it blew up at time {:g}: {}. Try shorter steps, a finer mesh or a stronger --filter",
        time(), error.what());
  }
  write_history();
  if (!failure.empty()) {
    report({}, failure);
    return keeper_.stop(std::llround(tally_.steps), failure);
  }
  const Findings findings = conclude();
  report(findings, failure);
  if (series_) {
    write_frame(true);
  } else if (!options_.output.empty()) {
    fe::write(options_.output, fields());
  }
  if (!options_.plot.empty() && comm_.rank() == 0)
    write_file(options_.plot, cli::to_svg_file(findings.chart));
  return cli::success;
}

fe::Expr Run::mean_velocity() const {
  const double span = time() - mean_start();
  return span > 1e-5 * tally_.pace.last ? flow_->integral / span : flow_->solver.velocity();
}

fe::NamedFields Run::fields() const {
  fe::NamedFields all{{"velocity", flow_->solver.velocity()},
                      {"pressure", flow_->solver.pressure()}};
  if (std::isfinite(options_.average_from)) all.emplace_back("mean_velocity", mean_velocity());
  return all;
}

/// A frame is due after the first step that reaches each multiple of the interval.
void Run::write_frame(bool is_forced) {
  const auto frame = [&](double t) { return std::floor(t / options_.output_interval + 1e-8); };
  const bool is_due = is_forced || frame(time()) > frame(time() - tally_.pace.last);
  if (!series_ || !is_due || time() == frame_time_) return;
  frame_time_ = time();
  series_->write(time(), fields());
}

void Run::write_history() const {
  if (!options_.history.empty() && comm_.rank() == 0) write_file(options_.history, history_.csv());
}

void Run::report(const Findings& findings, const std::string& failure) const {
  const fe::FunctionSpace& space = flow_->solver.pressure().space();
  const std::int64_t elements = space.mesh().whole_element_count(), nodes = space.size();
  const double end = failure.empty() ? options_.pacing.end_time : time();
  const double steps = std::max(tally_.steps, 1.0), seconds = seconds_since(start_);
  if (options_.json) {
    JsonObject all{{"device", device_.name()},
                   {"ranks", comm_.size()},
                   {"elements", elements},
                   {"order", options_.splitting.order},
                   {"nodes", nodes},
                   {"converged", failure.empty()},
                   {"time", end},
                   {"steps", std::llround(tally_.steps)},
                   {"dt", tally_.pace.held},
                   {"max_cfl", tally_.highest_cfl},
                   {"pressure_iterations", std::llround(tally_.pressure_iterations)},
                   {"velocity_iterations", std::llround(tally_.velocity_iterations)},
                   {"advections", std::llround(tally_.advections)},
                   {"seconds", seconds},
                   {"setup_seconds", setup_seconds_},
                   {"seconds_per_step", step_seconds_ / timed_steps_},
                   {"seconds_per_unit_time", step_seconds_ / timed_span_}};
    if (!failure.empty()) all.add("failure", failure);
    all.add_all(findings.json);
    return cli::print_json(all);
  }
  fmt::print("device    {}{}\n", device_.name(),
             comm_.size() > 1 ? fmt::format(", on {} ranks", comm_.size()) : "");
  fmt::print("mesh      {} elements of order {}, {} nodes\n", elements, options_.splitting.order,
             nodes);
  fmt::print("steps     {} to time {:g}, lately of {:.3g}; CFL number up to {:.2f}\n", tally_.steps,
             end, tally_.pace.held, tally_.highest_cfl);
  fmt::print("a step    {:.1f} iterations for pressure, {:.1f} for velocity, {:.1f} advections\n",
             tally_.pressure_iterations / steps, tally_.velocity_iterations / steps,
             tally_.advections / steps);
  fmt::print("time      {:.2f} s", seconds);
  if (timed_steps_ > 0) {
    fmt::print(": {:.2f} s to set up, then {:.3g} ms a step and {:.3g} s a unit of time",
               setup_seconds_, 1e3 * step_seconds_ / timed_steps_, step_seconds_ / timed_span_);
  }
  fmt::print("\n{}", findings.text);
}

}  // namespace kiln::flow
