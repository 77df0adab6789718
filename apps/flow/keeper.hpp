#pragma once
#include <chrono>
#include <functional>
#include <optional>
#include <string>

#include "cli/command.hpp"
#include "flow/checkpoint.hpp"
#include "kiln/comm.hpp"

namespace kiln::flow {

/// The options for checkpoints.
struct Keeping {
  std::string checkpoint;  ///< Empty for the default, which only a long run writes.
  double seconds = 0;      ///< The least time between two.
  std::string restart;

  void add_to(cli::Command& command);
};

/// Saves and restores the state of a run.
class Keeper {
 public:
  /// Reads the file to restart from, and throws if it does not suit the run or if no checkpoint
  /// could be written. It needs no mesh, so it can come before the set-up.
  Keeper(Comm comm, const std::string& flow, std::string flags, const Keeping& settings);

  /// The state to restart from, once; it has no numbers unless the run is a restart. Rank 0 alone
  /// gets the functions. Collective.
  [[nodiscard]] Checkpoint restore();

  /// Writes the state if that is due, and says whether it was. The last is written if the user
  /// asked for any, or has one. Collective.
  bool keep(const std::function<Checkpoint()>& state, bool is_last);

  /// Tells the user why the run has stopped short, and how to resume it.
  [[nodiscard]] cli::ExitStatus stop(std::int64_t steps, const std::string& cause) const;

 private:
  Comm comm_;
  std::string latest_;  ///< The file that holds the last state, on rank 0; empty if none does.
  std::optional<CheckpointFile> file_;  ///< On rank 0.
  bool is_named_;
  bool is_wanted_ = is_named_;
  double interval_;
  std::string flags_;
  Checkpoint stored_;  ///< On rank 0, until it is restored.
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace kiln::flow
