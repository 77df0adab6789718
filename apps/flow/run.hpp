#pragma once
#include <chrono>
#include <cmath>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "flow/history.hpp"
#include "flow/incompressible.hpp"
#include "flow/keeper.hpp"
#include "flow/pace.hpp"
#include "kiln/vectors.hpp"

// What all incompressible flows share: options, steps, statistics, checkpoints and output.
namespace kiln::flow {

struct RunOptions {
  Splitting splitting;
  Pacing pacing;
  std::string advection = "fp64";
  double pressure_residual = 0, velocity_residual = 0;  ///< 0 leaves it to the tolerance.
  std::int64_t max_steps = 0;
  int sample_steps = 1;
  double average_from = INFINITY;
  Keeping keeping{.seconds = 60};
  std::string device, output, history, plot;
  double output_interval = 0;
  bool json = false;

  /// Declares them, and has the command call `action`.
  void add_to(cli::Command& command, const std::function<cli::ExitStatus()>& action);
};

/// What is sampled for the history.
struct Gauges {
  std::vector<std::string> names;
  std::function<std::vector<double>()> read;
};

/// A flow's own part of the report, and its plot.
struct Findings {
  JsonObject json;
  std::string text;
  cli::Chart chart;
};

/// All calls are collective.
class Run {
 public:
  /// Checks the options and reads the checkpoint, which must be of the same `flow` and `flags`.
  /// No output may replace the file `input`.
  Run(const std::string& flow, const std::string& flags, const RunOptions& options,
      const std::string& input = {});

  [[nodiscard]] const Comm& comm() const { return comm_; }
  /// Refuses a mesh that cannot fit, before it is made.
  void check_size(double elements, int dimension) const;

  /// Sets the solver up. `start` gives the first velocity, unless the run is a restart.
  const Incompressible& set_up(const Fluid& fluid, const fe::Expr& start);
  /// Takes the flow as far as it will go, and reports. `conclude` is called if that is the end.
  [[nodiscard]] cli::ExitStatus march(const Gauges& gauges,
                                      const std::function<Findings()>& conclude);

  [[nodiscard]] const History& history() const { return history_; }
  /// The velocity's mean in time, and the time from which that is taken. Before the average has
  /// begun, they are the present ones.
  [[nodiscard]] fe::Expr mean_velocity() const;
  [[nodiscard]] double mean_start() const { return std::min(options_.average_from, time()); }

 private:
  using Clock = std::chrono::steady_clock;

  /// All but the solver's state and the history, as a checkpoint holds it.
  struct Tally {
    double steps = 0, pressure_iterations = 0, velocity_iterations = 0, advections = 0;
    double highest_cfl = 0, average_from = 0;
    Pace pace;
  };
  /// In use from `set_up` on.
  struct Flow {
    Fluid fluid;
    Incompressible solver;
    fe::Function integral;                ///< Of the velocity, over the time of the average.
    std::optional<fe::Functional> drive;  ///< The squares of the data that change in time.
  };

  [[nodiscard]] double time() const { return flow_->fluid.time.values()[0]; }
  [[nodiscard]] Checkpoint state() const;
  void resume(const Checkpoint& checkpoint);
  [[nodiscard]] double next_step();
  [[nodiscard]] double advance(double step, const Gauges& gauges);
  [[nodiscard]] std::string take_steps(const Gauges& gauges);
  [[nodiscard]] fe::NamedFields fields() const;
  void write_frame(bool is_forced);
  void write_history() const;
  void report(const Findings& findings, const std::string& failure) const;

  Clock::time_point start_ = Clock::now();
  RunOptions options_;
  Comm comm_ = Comm::world();
  Keeper keeper_;
  Device device_;
  VectorKernels vectors_{device_};
  std::unique_ptr<Flow> flow_;
  Tally tally_;
  History history_;
  std::optional<fe::Series> series_;
  double frame_time_ = -1;
  /// The first step builds kernels, and so counts as set-up. The rest are of the later steps.
  double setup_seconds_ = 0, step_seconds_ = 0, timed_steps_ = 0, timed_span_ = 0;
};

}  // namespace kiln::flow
