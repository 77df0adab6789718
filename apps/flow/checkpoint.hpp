#pragma once
#include <string>
#include <vector>

namespace kiln::flow {

// docs/flow.md describes the file.

struct Checkpoint {
  std::string flags;  ///< Those that define the run, on one line.
  std::vector<double> numbers;
};

/// An earlier file stays whole until the new one is.
void write_checkpoint(const std::string& path, const Checkpoint& checkpoint);

/// Throws, naming the cause, unless the file is a whole checkpoint of a version that is known.
[[nodiscard]] Checkpoint read_checkpoint(const std::string& path);

/// Throws if writing a checkpoint to `path` would destroy a file of another kind.
void check_checkpoint_path(const std::string& path);

}  // namespace kiln::flow
