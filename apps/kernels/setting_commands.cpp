#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "kernels/commands.hpp"
#include "kiln/cache.hpp"
#include "kiln/device.hpp"
#include "modes.hpp"

namespace kiln::cli {
namespace {

struct Variable {
  const char* name;
  const char* meaning;
};

constexpr Variable variables[] = {
    {"KILN_DEVICE", "the default device"},
    {"KILN_CACHE_DIR", "the kernel cache"},
    {"KILN_CXX", "the compiler of CPU kernels"},
    {"KILN_CXXFLAGS", "more flags for it"},
    {"KILN_CUDA_FLAGS", "more flags for CUDA kernels"},
    {"KILN_HIP_FLAGS", "more flags for HIP kernels"},
    {"KILN_OPENCL_FLAGS", "more flags for OpenCL kernels"},
    {"KILN_SYCL_CXX", "the compiler of SYCL kernels"},
    {"KILN_SYCL_FLAGS", "more flags for it"},
    {"KILN_SYCL_PLUGIN", "the path of the SYCL plug-in"},
    {"KILN_OMP_CXX", "the compiler of omp-target kernels"},
    {"KILN_OMP_FLAGS", "more flags for it"},
    {"KILN_CHECK_SHARED_BYTES", "the check device's @shared memory"},
    {"KILN_PROFILE", "reports where kernels spend time"},
    {"KILN_DUMP_DIR", "a folder that receives generated code"},
    {"OMP_NUM_THREADS", "the threads of the cpu device"},
    {"OCCA_DIR", "the prefix that clients' makefiles use"},
    {"OCCA_CACHE_DIR", "the kernel cache of OCCA programs"},
    {"OCCA_CONFIG", "a JSON file of default settings"},
    {"OCCA_KERNEL_PATH", "folders searched for kernel files"},
    {"OCCA_INCLUDE_PATH", "folders searched for headers"},
    {"OCCA_CXX", "the compiler of CPU kernels"},
    {"OCCA_CXXFLAGS", "more flags for it"},
    {"OCCA_CC", "the compiler of native C kernels"},
    {"OCCA_CFLAGS", "more flags for it"},
    {"OCCA_LDFLAGS", "linker flags for CPU kernels"},
    {"OCCA_COMPILER_LANGUAGE", "C, if native CPU kernels are C"},
    {"OCCA_CUDA_COMPILER_FLAGS", "more flags for CUDA kernels"},
    {"OCCA_HIP_COMPILER_FLAGS", "more flags for HIP kernels"},
    {"OCCA_OPENCL_COMPILER_FLAGS", "more flags for OpenCL kernels"},
    {"OCCA_DPCPP_COMPILER_FLAGS", "more flags for SYCL kernels"},
    {"OCCA_VERBOSE", "1 prints a line for each build"},
};

/// What a command prints, in both of its forms.
struct Report {
  std::string text;
  occa::json object;
};

Report list_modes() {
  std::vector<std::string> names = backend_names();
  const std::size_t backends = names.size();
  for (const std::string& dialect : dialect_names()) {
    if (std::count(names.begin(), names.end(), dialect) == 0) names.push_back(dialect);
  }
  Report report{fmt::format("{:<12}{:<12}{}\n", "mode", "in OCCA", "here")};
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string occa_name = occa::detail::mode_named(names[i]).name;
    const std::size_t devices = i < backends ? probe_backend(names[i]).devices.size() : 0;
    const std::string state = devices > 0
                                  ? fmt::format("{} device{}", devices, devices == 1 ? "" : "s")
                              : i < backends ? "no device; `kiln info` says why"
                                             : "translation only";
    report.text += fmt::format("{:<12}{:<12}{}\n", names[i], occa_name, state);
    report.object["modes"].asArray() +=
        {{"name", names[i]}, {"occa_name", occa_name}, {"devices", devices}};
  }
  return report;
}

Report list_variables() {
  Report report;
  for (const auto& [name, meaning] : variables) {
    const std::string value = occa::detail::environment(name);
    report.text +=
        fmt::format("{:<28}{:<40}{}\n", name, meaning, value.empty() ? "(not set)" : value);
    report.object[name] = value.empty() ? occa::json(occa::json::null_) : occa::json(value);
  }
  return report;
}

Report describe_cache(const CacheContents& contents, std::string_view verb) {
  const std::string folder = cache_folder();
  return {fmt::format("{} {} {} binar{}, {:.1f} MiB\n", folder.empty() ? "no cache" : folder, verb,
                      contents.binaries, contents.binaries == 1 ? "y" : "ies",
                      static_cast<double>(contents.bytes) / (1 << 20)),
          {{"folder", folder}, {"binaries", contents.binaries}, {"bytes", contents.bytes}}};
}

void print_on_run(Command command, std::function<Report()> make) {
  const auto as_json = std::make_shared<bool>(false);
  command.flag("--json", *as_json, "Print one JSON object");
  command.on_run([as_json, make = std::move(make)] {
    const Report report = make();
    fmt::print("{}", *as_json ? report.object.dump() + '\n' : report.text);
    return success;
  });
}

/// Adds `--occa` to a command that works on the cache.
void work_on_cache(Command command, Report (*make)()) {
  const auto as_occa = std::make_shared<bool>(false);
  command.flag("--occa", *as_occa, "Use the folder OCCA_CACHE_DIR, if that is set");
  print_on_run(command, [as_occa, make] {
    if (*as_occa) set_cache_folder(occa::detail::environment("OCCA_CACHE_DIR"));
    return make();
  });
}

}  // namespace

void add_setting_commands(Command& kiln) {
  print_on_run(kiln.subcommand("modes", "List the back ends and languages, with OCCA's names"),
               list_modes);
  print_on_run(kiln.subcommand("env", "Show the environment variables that Kiln reads"),
               list_variables);

  Command cache = kiln.subcommand("cache", "Inspect or empty the kernel cache");
  work_on_cache(cache.subcommand("info", "Show where the cache is and what it holds"),
                [] { return describe_cache(cache_contents(), "holds"); });
  Command clear = cache.subcommand("clear", "Remove the cache's binaries, and nothing else");
  static bool ignored = false;
  clear.flag("-a,--all,--kernels,-l,--locks,-y,--yes", ignored,
             "OCCA's flags, which change nothing");
  work_on_cache(clear, [] { return describe_cache(clear_cache(), "is rid of"); });
}

}  // namespace kiln::cli
