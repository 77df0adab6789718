#pragma once
#include <string>
#include <vector>

namespace kiln {

struct ProcessResult {
  bool succeeded = false;
  std::string ending;  ///< Such as "exit status 1" or "signal 9".
  std::string output;  ///< Standard output and standard error together.
};

/// Runs the program at the path `arguments[0]`, with no shell and no input, and waits for it.
/// Its `TMPDIR` is a folder that goes away with it. Throws `ErrorKind::unavailable` if it cannot
/// start.
[[nodiscard]] ProcessResult run_process(const std::vector<std::string>& arguments);

/// The path of a program, sought along `PATH` unless `name` has a slash; empty if there is none.
[[nodiscard]] std::string find_program(const std::string& name);

/// Text that changes when the file is replaced: its real path, size and time. Empty if it is
/// absent.
[[nodiscard]] std::string file_identity(const std::string& path);

}  // namespace kiln
