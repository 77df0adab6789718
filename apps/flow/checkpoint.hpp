#pragma once
#include <string>
#include <vector>

namespace kiln::flow {

// docs/flow.md describes the file.

struct Checkpoint {
  std::vector<double> numbers;
  std::vector<std::string> functions;  ///< From `fe::Function::to_bytes`.
  std::string flags;                   ///< Those that define the run, on one line.
};

/// The file where one run saves its state. It never destroys the state of another.
class CheckpointFile {
 public:
  /// Throws if `path` is a file of another kind.
  explicit CheckpointFile(std::string path);

  /// Reads the checkpoint at `from`, and takes that state for this run's own. Throws, naming the
  /// cause, unless it is a whole checkpoint of a version that is known.
  [[nodiscard]] Checkpoint resume(const std::string& from);

  /// An earlier file stays whole until the new one is. If it is another run's, the first write
  /// keeps it under a numbered name. If another run takes the file later, this one moves to such a
  /// name. Returns a sentence that says so, or an empty one.
  [[nodiscard]] std::string write(const Checkpoint& checkpoint);

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
  std::string own_;  ///< The checksum of the state that this run last read or wrote.
  bool has_written_ = false;
};

}  // namespace kiln::flow
