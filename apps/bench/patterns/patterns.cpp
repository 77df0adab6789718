#include "bench/patterns/patterns.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/measure/check.hpp"
#include "bench/measure/run_log.hpp"
#include "bench/patterns/pattern_cases.hpp"
#include "cli/value_list.hpp"
#include "kiln/patterns.hpp"
#include "kiln/runtime/require_memory.hpp"

namespace kiln::bench {
namespace {

Run measure(const Device& device, const PatternCase& chosen, std::int64_t size, int trials) {
  const bool is_gpu = device.info().is_gpu;
  const NativeVersion& native = is_gpu ? chosen.gpu : chosen.cpu;
  if (size == 0) size = native.default_size;
  require_memory(device, 24.0 * static_cast<double>(size), "patterns/" + chosen.name);
  const auto [work, pattern] = chosen.make(device, size);
  Run run{.name = fmt::format("patterns/{}/n{}", chosen.name, work.size),
          .benchmark = "patterns",
          .series = chosen.name,
          .size = work.size,
          .bytes = work.bytes,
          .flops = work.flops,
          .error = require_rounding_error(work.error(pattern), 8, chosen.name)};
  const Stopwatch stopwatch = device_stopwatch(device);
  const bool has_native =
      device.backend() == "cuda" || device.backend() == "cpu" || device.backend() == "serial";
  const Source source(chosen.name + (is_gpu ? ".cu" : ".cpp"), native.text);
  Action fastest;
  for (const std::string& setting : has_native ? native.settings : std::vector<std::string>{}) {
    Implementation code(device, source, Language::native, setting);
    const Action call = work.bind(code);
    const double error = require_rounding_error(work.error(call), 8, source.name);
    const Statistics time = time_calls(stopwatch, call, std::min(trials, 5));
    if (run.baseline && run.baseline->time.median <= time.median) continue;
    run.baseline = {is_gpu ? "CUDA" : "C++ with OpenMP", setting, time, error};
    fastest = call;
  }
  time_both(run, stopwatch, pattern, fastest, trials);
  return run;
}

/// What the host spends on a triad so short that only its launch counts.
Run measure_launch(const Device& device, int trials) {
  const int n = 8;
  const double s = 3;
  const View<double> a(device, "a", n), b(device, "b", n), c(device, "c", n);
  const Kernel kernel = device.build(
      Source(
          "launch.okl",
          "@kernel void triad(int n, double s, const double* b, const double* c, double* a) {\n"
          "  for (int i = 0; i < n; ++i; @tile(256, @outer, @inner)) a[i] = b[i] + s * c[i];\n}\n"),
      "triad");
  const Stopwatch stopwatch = [&](const Action& action) {
    return host_seconds([&] { action(), device.finish(); });
  };
  Run run{.name = "patterns/launch",
          .benchmark = "patterns",
          .series = "launch",
          .size = n,
          .baseline = Baseline{"a plain launch"}};
  time_both(
      run, stopwatch,
      [&] { parallel_for(n, KILN_LAMBDA((a, b, c, s), (int i) { a(i) = b(i) + s * c(i); })); },
      [&] { kernel(n, s, b.memory(), c.memory(), a.memory()); }, trials);
  return run;
}

}  // namespace

Job plan_patterns(const Device& device, const Options& options) {
  std::vector<PatternCase> known = pattern_cases();
  known.push_back({"launch"});
  return [device, trials = options.trials, cases = cli::choose("--kernel", options.kernels, known),
          sizes = workload_sizes(options.dofs)] {
    RunLog log(cases.size() * sizes.size());
    for (const PatternCase& each : cases) {
      for (const std::int64_t size : sizes) {
        log.add(each.make ? measure(device, each, size, trials) : measure_launch(device, trials));
      }
    }
    return log.runs();
  };
}

}  // namespace kiln::bench
