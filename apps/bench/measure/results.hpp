#pragma once
#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "bench/measure/timing.hpp"
#include "cli/command.hpp"
#include "kiln/build.hpp"

namespace kiln::bench {

/// A peer doing the same work in the same run.
struct Baseline {
  std::string name;
  std::string setting;
  Statistics time;
  double error = 0;
};

/// One case of one benchmark.
struct Run {
  std::string name;       ///< Unique within the command.
  std::string benchmark;  ///< Runs of one benchmark share a plot,
  std::string series;     ///< and those of one series, which differ in size alone, a curve.
  std::int64_t size = 0;  ///< The DoFs or entries that one call works on.
  Statistics time;        ///< Of one call; for a BP, of one apply.
  double bytes = 0;       ///< The least traffic of one call; 0 if there is no floor.
  double flops = 0;
  bool has_arithmetic_floor = false;    ///< Whether `flops` may set the floor too.
  double error = 0;                     ///< Relative to the plain reference.
  std::optional<Statistics> iteration;  ///< Of one iteration of a BP's solver.
  std::optional<Baseline> baseline;
  KernelResources resources;
  std::string setting;  ///< The kernel's settings.
  JsonObject facts;     ///< More members for the JSON object.
};

/// A benchmark whose options have been checked. Calling it, once, measures.
using Job = std::function<std::vector<Run>()>;

/// What the device can do at best.
struct Ceilings {
  double bytes_per_second = 0;  ///< In the triad a = b + s c, at three scalars for each entry.
  double flops_per_second = 0;  ///< In multiply-adds on registers, at two operations each.
};

struct Results {
  std::string device;
  std::string description;
  int ranks = 1;
  int compute_units = 0;  ///< Of all ranks, as are the ceilings.
  Ceilings ceilings;
  std::vector<Run> runs;

  [[nodiscard]] double floor_seconds(const Run& run) const {
    return std::max(run.bytes / ceilings.bytes_per_second,
                    run.has_arithmetic_floor ? run.flops / ceilings.flops_per_second : 0);
  }
};

}  // namespace kiln::bench
