#pragma once
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "flow/checkpoint.hpp"
#include "flow/march.hpp"

namespace kiln::flow {

/// Saves and restores the state of a run, which is some numbers and some vectors.
class Keeper {
 public:
  /// Reads the file to restart from, and throws if it does not suit the run or if no checkpoint
  /// could be written. It needs no mesh, so it can come before the set-up.
  Keeper(Comm comm, const Plate& plate, const Marching& settings);

  /// Fills `vectors` and gives `count` numbers, if the run is a restart. Else it gives none.
  std::vector<double> restore(const Discretisation& flow, std::size_t count,
                              const std::vector<Memory>& vectors);

  /// Writes the state if that is due. The last is written if the user asked for any, or has one.
  void keep(const Discretisation& flow, std::vector<double> numbers,
            const std::vector<Memory>& vectors, bool is_last);

  /// The file that holds the last state, on rank 0; empty if none does.
  [[nodiscard]] std::string written() const { return is_written_ && file_ ? file_->path() : ""; }

 private:
  Comm comm_;
  std::string restart_;
  std::optional<CheckpointFile> file_;  ///< On rank 0.
  bool is_named_;
  bool is_wanted_ = is_named_;
  bool is_written_ = false;
  double interval_;
  std::string flags_;
  std::vector<double> stored_;  ///< The restart's numbers, on rank 0, until they are restored.
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
};

}  // namespace kiln::flow
