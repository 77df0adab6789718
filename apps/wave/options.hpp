#pragma once
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "wave/propagator.hpp"

namespace kiln::wave {

/// The command line of `kiln wave`. An empty text is an option that was not given.
struct Options {
  std::string grid = "128,128,128";
  double spacing = 10;
  std::string velocity;
  std::vector<std::string> layers;
  std::string model_file;
  int absorb = 20;
  std::string source;
  double frequency = 15;
  std::vector<std::string> receivers;
  std::vector<std::string> lines;
  std::string dt;
  std::string end_time;
  std::string steps;
  std::string traces;
  std::string output;
  int output_every = 0;
  std::string tuning;
  std::string device;
  bool json = false;

  void declare(cli::Command& command);

  // Each of these throws, naming the option, at bad input.
  [[nodiscard]] Point extents() const;
  [[nodiscard]] Model model() const;
  [[nodiscard]] Shot shot(const Model& model) const;
  [[nodiscard]] int step_count(const Shot& shot) const;
};

}  // namespace kiln::wave
