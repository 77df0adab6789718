#include <fmt/core.h>

#include <cstdlib>

#include "bench/bakeoff/bakeoff.hpp"
#include "bench/bakeoff/prepared_case.hpp"
#include "bench/measure/real_vectors.hpp"
#include "bench/measure/run_log.hpp"
#include "cli/child_process.hpp"
#include "kiln/support/temporaries.hpp"

namespace kiln::bench {
namespace {

/// Runs `measure` in a new process that keeps Kiln's cache and the GPU driver's in `caches`.
Statistics seconds_with(const TemporaryFolder& caches, const std::function<double()>& measure) {
  const std::optional<double> seconds = cli::in_child_process([&] {
    add_temporary(caches.path());  // The child may write to it after its parent has gone.
    setenv("KILN_CACHE_DIR", (caches.path() + "/kiln").c_str(), 1);
    setenv("CUDA_CACHE_PATH", (caches.path() + "/cuda").c_str(), 1);
    return measure();
  });
  if (!seconds) throw Error(ErrorKind::internal, "the process that measures start-up died");
  return {*seconds, *seconds, *seconds, *seconds, 0, 1};
}

double kiln_startup(const Case& c, const CaseData& data, const Options& options) {
  const Device device(options.device);
  const Memory x = upload_reals(device, data.input(), options.precision());
  const Memory y = poisoned_reals(device, data.input().size(), options.precision());
  std::optional<Operator> op;
  return host_seconds([&] {
    op = make_operator(device, c);
    op->apply(x, y);
    device.finish();
  });
}

double ceed_startup(const CaseData& data, const Options& options) {
  const Device device(options.device);
  const std::optional<LibCeed> libceed = open_libceed(options, device);
  std::optional<CeedBaseline> baseline;
  return host_seconds([&] {
    baseline = gallery_baseline(libceed.value(), data.discretisation(), {}, data.input());
    baseline->apply_once();
  });
}

}  // namespace

std::vector<Run> run_startup(const std::vector<Problem>& problems, const Options& options) {
  constexpr std::int64_t default_dofs = 30'000;
  const std::vector<Case> cases = list_cases(problems, options, default_dofs);
  RunLog log(2 * cases.size());
  for (const Case& c : cases) {
    const CaseData data(c);
    const TemporaryFolder ours;
    const TemporaryFolder theirs;
    for (const std::string state : {"cold", "cached"}) {
      Run run{.name = fmt::format("startup/{}/{}", c.name(), state),
              .benchmark = "startup",
              .series = state,
              .size = std::ssize(data.input()),
              .time = seconds_with(ours, [&] { return kiln_startup(c, data, options); })};
      if (!options.libceed.empty() && has_ceed_baseline(c.problem, /*for_startup=*/true)) {
        run.baseline = {.name = "libCEED",
                        .time = seconds_with(theirs, [&] { return ceed_startup(data, options); })};
      }
      log.add(std::move(run));
    }
  }
  return log.runs();
}

}  // namespace kiln::bench
