#include "support/parallel.hpp"

#include <sched.h>

#include <algorithm>
#include <future>
#include <vector>

#include "support/text.hpp"

namespace kiln {
namespace {

/// Set-up is bound by memory, and gains nothing from more.
constexpr int most_threads = 32;

thread_local bool is_working = false;

struct Working {
  Working() { is_working = true; }
  Working(const Working&) = delete;
  Working& operator=(const Working&) = delete;
  ~Working() { is_working = false; }
};

}  // namespace

int host_threads() {
  cpu_set_t allowed;
  std::uint64_t count = count_after(environment_variable("OMP_NUM_THREADS"), "");
  if (count == 0 && sched_getaffinity(0, sizeof(allowed), &allowed) == 0) {
    count = CPU_COUNT(&allowed);
  }
  return static_cast<int>(std::clamp<std::uint64_t>(count, 1, most_threads));
}

void in_parallel(std::int64_t count, std::int64_t grain,
                 const std::function<void(std::int64_t, std::int64_t)>& work) {
  if (count <= 0) return;
  if (is_working || count < 2 * grain) return work(0, count);
  const std::int64_t parts = std::min<std::int64_t>(count / grain, host_threads());
  const auto run = [&](std::int64_t part) {
    const Working working;
    work(count * part / parts, count * (part + 1) / parts);
  };
  std::vector<std::future<void>> others;
  for (std::int64_t part = 1; part < parts; ++part) {
    others.push_back(std::async(std::launch::async | std::launch::deferred, run, part));
  }
  run(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace kiln
