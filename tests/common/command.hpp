#pragma once
#include <string>
#include <vector>

namespace kiln::test {

struct Outcome {
  int status = 0;  ///< The exit status, or 128 plus the signal that ended the program.
  std::string out;
  std::string err;
};

/// Runs a program that was built into the same folder as this test, with no shell and no input.
[[nodiscard]] Outcome run_program(const std::string& name, std::vector<std::string> arguments);

[[nodiscard]] inline Outcome run_kiln(std::vector<std::string> arguments) {
  return run_program("kiln", std::move(arguments));
}

/// A file's bytes; empty if it cannot be read.
[[nodiscard]] std::string content_of(const std::string& path);

}  // namespace kiln::test
