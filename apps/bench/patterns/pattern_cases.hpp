#pragma once
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "bench/measure/workload.hpp"

namespace kiln::bench {

/// The hand-written version of a case, for one kind of device.
struct NativeVersion {
  std::string_view text;
  std::vector<std::string> settings;  ///< The fastest is the baseline.
  std::int64_t default_size = 0;
};

/// A pattern, and data that both it and the native version work on.
struct PatternWork {
  Workload work;
  Action pattern;
};

struct PatternCase {
  std::string name;
  /// Rounds `size`, the entries in the largest array, to what the native versions take.
  std::function<PatternWork(const Device&, std::int64_t size)> make;
  NativeVersion gpu;
  NativeVersion cpu;
};

[[nodiscard]] std::vector<PatternCase> pattern_cases();

}  // namespace kiln::bench
