#pragma once
#include <string>
#include <vector>

#include "cli/chart.hpp"
#include "cli/command.hpp"

namespace kiln::flow {

/// One quantity through time.
struct Signal {
  std::string name;
  std::vector<double> times, values;

  /// What a signal did from some time on. If that is past its end, the last sample alone counts.
  struct Summary {
    double last = 0, mean = 0, least = 0, least_time = 0, greatest = 0, greatest_time = 0;
    [[nodiscard]] JsonObject json() const;
  };
  [[nodiscard]] Summary since(double start) const;

  /// At most `count` of the samples, evenly spread, with the first and the last.
  [[nodiscard]] Signal thinned(std::size_t count) const;
  [[nodiscard]] cli::Curve curve(int colour) const;
};

/// Quantities that were sampled together.
struct History {
  std::vector<std::string> names;
  std::vector<double> rows;  ///< The time and each quantity, sample by sample.

  [[nodiscard]] Signal operator[](std::size_t index) const;
  [[nodiscard]] std::string csv() const;
};

}  // namespace kiln::flow
