#include "bench/portability/portability.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/measure/check.hpp"
#include "bench/measure/run_log.hpp"
#include "bench/portability/portable_kernels.hpp"
#include "bench/portability/transport.hpp"
#include "bench/report/table.hpp"
#include "cli/value_list.hpp"
#include "cli/values.hpp"
#include "kiln/runtime/require_memory.hpp"
#include "kiln/tuner.hpp"

namespace kiln::bench {
namespace {

/// One source of a kernel, with the settings that it may have.
struct Version {
  Source source;
  Language language;
  std::string constants;
  Settings settings;
  std::string defaults;  ///< For the macros that a setting leaves out.
};

/// A version that is built and checked.
struct Checked {
  std::string setting;
  Action call;
  double error = 0;
  KernelResources resources;
};

Checked check(const Device& device, const Workload& work, const Version& version,
              const std::string& setting) {
  Implementation code(
      device, version.source, version.language,
      version.defaults + " " + setting + " " + version.constants + " " + work.constants);
  const Action call = work.bind(code);
  return {setting, call,
          require_rounding_error(work.error(call), work.is_fp32() ? 4 : 8, version.source.name),
          code.resources()};
}

/// The version with its remembered setting, after a new search if `tune` is set.
Checked best_of(const Device& device, const Workload& work, const Version& version, bool tune) {
  const Tuner tuner(device);
  const std::string key = "portability " + version.source.name;
  if (tune) {
    const TuningReport report =
        tuner.search(key, version.settings, [&](const std::string& setting) {
          return tuner.time(check(device, work, version, setting).call);
        });
    for (const TuningTrial& trial : report.trials) {
      fmt::print(stderr, "{} {}: {}\n", version.source.name, trial.setting,
                 trial.rejection.empty() ? format_seconds(trial.seconds) : trial.rejection);
    }
  }
  const auto remembered =
      std::find(version.settings.begin(), version.settings.end(), tuner.recall(key));
  return check(device, work, version,
               remembered == version.settings.end() ? version.settings.front() : *remembered);
}

struct Native {
  std::string language;
  Source source;
};

/// The hand-written version for a device; its text is empty if there is none.
Native native_version(const Device& device, const PortableKernel& kernel) {
  if (device.backend() == "cuda") return {"CUDA", {kernel.name + ".cu", kernel.gpu.native_text}};
  if (device.backend() == "sycl")
    return {"SYCL", {kernel.name + ".sycl", sycl_version(kernel.name)}};
  if (device.info().has_separate_memory) return {"", {"", ""}};
  return {"C++ with OpenMP", {kernel.name + ".cpp", kernel.cpu.native_text}};
}

Run measure(const Device& device, const PortableKernel& kernel, std::int64_t size,
            const Options& options) {
  if (!kernel.make) return measure_transport(device, size, options);
  const bool is_gpu = device.info().is_gpu;
  // A CPU behind OpenCL or SYCL has a GPU's limits on groups, so it takes a GPU's settings.
  const Platform& platform = device.info().has_separate_memory ? kernel.gpu : kernel.cpu;
  if (size == 0) size = (is_gpu ? kernel.gpu : kernel.cpu).default_size;
  require_memory(device, 24.0 * static_cast<double>(size), "portability/" + kernel.name);
  const Workload work = kernel.make(device, size);
  const Checked ours = best_of(device, work,
                               {{kernel.name + ".okl", kernel.okl_text},
                                Language::okl,
                                kernel.constants,
                                options.tunings.empty() ? platform.okl_settings : options.tunings,
                                platform.okl_settings.front()},
                               options.tune);
  Run run{.name = fmt::format("portability/{}/n{}", kernel.name, work.size),
          .benchmark = "portability",
          .series = kernel.name,
          .size = work.size,
          .bytes = work.bytes,
          .flops = work.flops,
          .error = ours.error,
          .resources = ours.resources,
          .setting = ours.setting};
  Action theirs;
  if (const auto [language, source] = native_version(device, kernel); !source.text.empty()) {
    const Checked native = best_of(
        device, work, {source, Language::native, kernel.constants, platform.native_settings},
        options.tune);
    run.baseline = {language, native.setting, {}, native.error};
    theirs = native.call;
  }
  time_both(run, device_stopwatch(device), ours.call, theirs, options.trials);
  return run;
}

}  // namespace

Job plan_portability(const Device& device, const Options& options) {
  if (options.tunings.size() > 1 && !options.tune) {
    cli::refuse("portability takes one --tuning, or several for --tune to choose from");
  }
  return [device, options, kernels = cli::choose("--kernel", options.kernels, portable_kernels()),
          sizes = workload_sizes(options.dofs)] {
    RunLog log(kernels.size() * sizes.size());
    for (const PortableKernel& kernel : kernels) {
      for (const std::int64_t size : sizes) log.add(measure(device, kernel, size, options));
    }
    return log.runs();
  };
}

}  // namespace kiln::bench
