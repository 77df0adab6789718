#include "bench/measure/run_log.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/report/table.hpp"

namespace kiln::bench {

void RunLog::add(Run run) {
  std::string line = fmt::format("{}: {}", run.name, format_seconds(run.time.median));
  if (run.baseline) line += ", baseline " + format_seconds(run.baseline->time.median);
  progress_.announce(static_cast<double>(++done_) / static_cast<double>(expected_), line);
  if (std::ranges::count(runs_, run.name, &Run::name) == 0) runs_.push_back(std::move(run));
}

void time_both(Run& run, const Stopwatch& stopwatch, const Action& ours, const Action& theirs,
               int trials) {
  const std::vector<Statistics> times =
      time_in_turn(stopwatch, run.baseline ? std::vector{ours, theirs} : std::vector{ours}, trials);
  run.time = times.front();
  if (run.baseline) run.baseline->time = times.back();
}

}  // namespace kiln::bench
