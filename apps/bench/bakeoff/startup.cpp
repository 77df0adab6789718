#include <fmt/core.h>

#include <cstdlib>
#include <filesystem>

#include "bench/bakeoff/bakeoff.hpp"
#include "bench/bakeoff/child_process.hpp"
#include "bench/bakeoff/prepared_case.hpp"
#include "bench/measure/real_vectors.hpp"
#include "bench/measure/run_log.hpp"
#include "kiln/temporaries.hpp"

namespace kiln::bench {
namespace {

/// A new folder for Kiln's cache and the GPU driver's, removed at the end of its life.
class EmptyCaches {
 public:
  EmptyCaches() : path_(std::filesystem::temp_directory_path() / "kiln-startup-XXXXXX") {
    const SignalDelay delay;
    if (mkdtemp(path_.data()) == nullptr) {
      throw Error(ErrorKind::io, fmt::format("cannot create the folder '{}'", path_));
    }
    add_temporary(path_);
  }
  EmptyCaches(const EmptyCaches&) = delete;
  EmptyCaches& operator=(const EmptyCaches&) = delete;
  ~EmptyCaches() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
    drop_temporary(path_);
  }

  /// Runs `measure` in a new process that uses these caches.
  [[nodiscard]] Statistics seconds(const std::function<double()>& measure) const {
    const std::optional<double> seconds = in_child_process([&] {
      add_temporary(path_);  // The child may write to it after its parent has gone.
      setenv("KILN_CACHE_DIR", (path_ + "/kiln").c_str(), 1);
      setenv("CUDA_CACHE_PATH", (path_ + "/cuda").c_str(), 1);
      return measure();
    });
    if (!seconds) throw Error(ErrorKind::internal, "the process that measures start-up died");
    return {*seconds, *seconds, *seconds, *seconds, 0, 1};
  }

 private:
  std::string path_;
};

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
    baseline.emplace(libceed.value(), data.discretisation(), std::span<const std::int64_t>(),
                     data.input());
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
    const EmptyCaches ours;
    const EmptyCaches theirs;
    for (const std::string state : {"cold", "cached"}) {
      Run run{.name = fmt::format("startup/{}/{}", c.name(), state),
              .benchmark = "startup",
              .series = state,
              .size = std::ssize(data.input()),
              .time = ours.seconds([&] { return kiln_startup(c, data, options); })};
      if (!options.libceed.empty() && has_ceed_baseline(c.problem, /*for_startup=*/true)) {
        run.baseline = {.name = "libCEED",
                        .time = theirs.seconds([&] { return ceed_startup(data, options); })};
      }
      log.add(std::move(run));
    }
  }
  return log.runs();
}

}  // namespace kiln::bench
