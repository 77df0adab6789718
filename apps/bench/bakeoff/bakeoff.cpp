#include "bench/bakeoff/bakeoff.hpp"

#include <algorithm>
#include <future>
#include <thread>

#include "bench/bakeoff/prepared_case.hpp"
#include "bench/measure/check.hpp"
#include "bench/measure/real_vectors.hpp"
#include "bench/measure/run_log.hpp"
#include "kiln/runtime/require_memory.hpp"

namespace kiln::bench {
namespace {

/// A case being prepared, with its baseline.
struct Preparation {
  std::future<std::unique_ptr<PreparedCase>> ours;
  std::future<CeedBaseline> theirs;
};

/// Ranks must make their collective calls in one order.
bool prepares_on_threads(const Device& device) {
  return device.info().is_gpu && Comm::world().size() == 1;
}

/// How many of `cases` to prepare at once. While a GPU case is set up most cores would be idle, so
/// it gets company as far as memory allows. All of them are ready before any is timed.
std::size_t group_size(const Device& device, std::span<const Case> cases, bool with_baseline) {
  const auto memory = static_cast<double>(device.info().memory_bytes);
  const auto bytes_of = [&](const Case& c) {
    const double copies = device.info().is_gpu ? 2.2 : 3.2;
    return c.estimated_bytes() * (with_baseline && c.is_first_of_kind ? copies : 1);
  };
  double bytes = bytes_of(cases.front());
  require_memory(device, bytes / Comm::world().size(), cases.front().name());
  if (!prepares_on_threads(device)) return 1;
  const std::size_t most = std::min<std::size_t>(cases.size(), std::thread::hardware_concurrency());
  std::size_t count = 1;
  while (count < most && (bytes += bytes_of(cases[count])) < 0.75 * memory) ++count;
  return count;
}

Preparation prepare(const Device& device, const Case& c, const Options& options,
                    const std::optional<LibCeed>& libceed) {
  const auto policy = prepares_on_threads(device) ? std::launch::async : std::launch::deferred;
  Preparation preparation{std::async(policy, [&device, c, &options] {
    return std::make_unique<PreparedCase>(Device(device.name()), c, options);
  })};
  if (libceed && c.is_first_of_kind && has_ceed_baseline(c.problem, /*for_startup=*/false)) {
    preparation.theirs = std::async(policy, [&libceed, c] {
      const CaseData data(c);
      return gallery_baseline(*libceed, data.discretisation(), c.grid->plan().box, data.input());
    });
  }
  return preparation;
}

std::vector<Run> measure_cases(const Device& device, std::vector<Case> cases,
                               const Options& options, const std::optional<LibCeed>& libceed) {
  RunLog log(cases.size());
  for (std::span<Case> left = cases; !left.empty();) {
    const std::span<Case> group = left.first(group_size(device, left, libceed.has_value()));
    left = left.subspan(group.size());
    std::vector<Preparation> preparations;
    for (const Case& c : group) preparations.push_back(prepare(device, c, options, libceed));
    for (const Preparation& preparation : preparations) {
      preparation.ours.wait();
      if (preparation.theirs.valid()) preparation.theirs.wait();
    }
    for (std::size_t i = 0; i < group.size(); ++i) {
      const std::unique_ptr<PreparedCase> prepared = preparations[i].ours.get();
      if (options.tune) prepared->tune();
      Run run = prepared->measure();
      if (preparations[i].theirs.valid()) {
        run.baseline = preparations[i].theirs.get().measure(prepared->output(), options.trials);
        require_rounding_error(run.baseline->error, scalar_bytes(options.precision()),
                               run.name + " beside libCEED");
      } else if (!group[i].is_first_of_kind) {
        run.baseline = log.runs().back().baseline;
      }
      log.add(std::move(run));
      group[i].grid.reset();
    }
  }
  std::vector<Run> runs = log.runs();
  std::stable_sort(runs.begin(), runs.end(),
                   [](const Run& a, const Run& b) { return a.benchmark < b.benchmark; });
  return runs;
}

}  // namespace

std::int64_t large_dofs(const Device& device) {
  return device.info().is_gpu ? std::int64_t{9'000'000} * Comm::world().size() : 2'000'000;
}

Job plan_bakeoff(const Device& device, const std::vector<Problem>& problems,
                 const Options& options) {
  return [device, options, cases = list_cases(problems, options, large_dofs(device)),
          libceed = open_libceed(options, device)]() mutable {
    return measure_cases(device, std::move(cases), options, libceed);
  };
}

}  // namespace kiln::bench
