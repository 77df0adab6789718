#include "bench/measure/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "bench/report/table.hpp"
#include "cli/command.hpp"

namespace kiln::bench {

void Progress::done(const Run& run) {
  ++done_;
  std::string line =
      fmt::format("{}/{} {}: {}", done_, total_, run.name, format_seconds(run.time.median));
  if (run.baseline) line += ", baseline " + format_seconds(run.baseline->time.median);
  if (isatty(STDERR_FILENO) != 0) {
    bar_.show(static_cast<double>(done_) / static_cast<double>(total_), run.name);
  } else {
    cli::note(line);
  }
}

}  // namespace kiln::bench
