#pragma once
#include <string>
#include <vector>

#include "bench/measure/results.hpp"

namespace kiln::bench {

struct Column {
  std::vector<std::string> cells;  ///< The heading, then one for each run.
  bool is_text = false;            ///< Text is set to the left, numbers to the right.
};

/// The columns that have something to say.
[[nodiscard]] std::vector<Column> tabulate(const Results& results);

/// One line on the device and its ceilings.
[[nodiscard]] std::string heading(const Results& results);

/// Lines on the baselines, and the geometric means.
[[nodiscard]] std::vector<std::string> summary(const Results& results);

/// Such as "12.35 us".
[[nodiscard]] std::string format_seconds(double seconds);

}  // namespace kiln::bench
