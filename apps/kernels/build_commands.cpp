#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/output_path.hpp"
#include "cli/values.hpp"
#include "kernels/commands.hpp"
#include "kiln/cache.hpp"
#include "kiln/device.hpp"
#include "kiln/write_file.hpp"
#include "modes.hpp"

namespace kiln::cli {
namespace {

using occa::detail::Mode;

/// What both commands take.
struct Request {
  std::string file;
  std::string output;
  std::vector<std::string> defines;
  std::vector<std::string> include_paths;
  std::vector<std::string> kernel_props;
  std::vector<std::string> disabled_passes;
  bool as_occa = false;
  bool is_verbose = false;
};

struct TranslateRequest : Request {
  std::string mode = "serial";
  bool dumps_passes = false;
  bool explains = false;
  bool wants_launcher = false;
};

struct CompileRequest : Request {
  std::string kernel;
  std::vector<std::string> device;
  std::vector<std::string> flags;
  bool as_json = false;
};

std::string join(const std::vector<std::string>& words) {
  std::string text;
  for (const std::string& word : words) text += (text.empty() ? "" : ", ") + word;
  return text;
}

void declare(Command& command, Request& request) {
  command.option("FILE", request.file, "The kernel file").required();
  command.option("-D,--define", request.defines, "Define a macro").value_name("NAME[=VALUE]");
  command.option("-I,--include-path", request.include_paths, "Search a folder for headers")
      .value_name("FOLDER");
  command.option("--disable-pass", request.disabled_passes, "Leave out an optimising pass, or all")
      .value_name("NAME");
  command.flag("--occa", request.as_occa,
               "Build as the OCCA adapter does, with its macros, ## rule and variables");
  command
      .option("-k,--kernel-props", request.kernel_props, "OCCA kernel properties; implies --occa")
      .value_name("JSON");
  command.flag("-v,--verbose", request.is_verbose, "Say more on standard error");
}

occa::json merged(const std::vector<std::string>& texts) {
  occa::json props;
  for (const std::string& text : texts) props += occa::json::parse(text);
  return props;
}

/// `device_props` is uninitialised unless the device was given in OCCA's way.
BuildOptions options_of(const Request& request, const Mode& mode, const occa::json& device_props) {
  using occa::detail::for_mode;
  BuildOptions options;
  if (request.as_occa || !request.kernel_props.empty() || device_props.isInitialized()) {
    const occa::json defaults = for_mode(for_mode(device_props, mode).getPathValue("kernel"), mode);
    options = build_options(mode, defaults + for_mode(merged(request.kernel_props), mode));
    set_cache_folder(occa::detail::environment("OCCA_CACHE_DIR"));
  }
  for (const std::string& define : request.defines) {
    const std::size_t equals = define.find('=');
    options.defines[define.substr(0, equals)] =
        equals == std::string::npos ? "1" : define.substr(equals + 1);
  }
  options.include_paths.insert(options.include_paths.end(), request.include_paths.begin(),
                               request.include_paths.end());
  options.disabled_passes = request.disabled_passes;
  return options;
}

void run_translate(const TranslateRequest& request) {
  const Mode mode = occa::detail::mode_named(request.mode);
  const std::vector<std::string> dialects = dialect_names();
  if (std::count(dialects.begin(), dialects.end(), mode.backend) == 0) {
    refuse("there is no mode '{}'; the modes are {}", request.mode, join(dialects));
  }
  if (request.wants_launcher) {
    refuse("there is no launcher to show: Kiln runs a kernel's host code without compiling it");
  }
  PassObserver observer;
  if (request.dumps_passes) {
    observer = [&](std::string_view pass, std::string_view program) {
      fmt::print("// ---- after {} ----\n{}\n", pass, program);
    };
  }
  const Translation result = translate(Source::from_file(request.file),
                                       options_of(request, mode, {}), mode.backend, observer);
  for (const std::string& warning : result.warnings) fmt::print(stderr, "{}\n", warning);
  if (request.is_verbose)
    fmt::print(stderr, "{} for {}: {}\n", request.file, mode.backend, join(result.kernels));
  for (const std::string& line : result.explanations) {
    if (request.explains) fmt::print(stderr, "{}\n", line);
  }
  if (!request.output.empty()) return write_file(request.output, result.text);
  fmt::print("{}{}", request.dumps_passes ? fmt::format("// ---- as {} ----\n", mode.backend) : "",
             result.text);
}

void report(const CompileRequest& request, const std::string& target, const Binary& binary) {
  const bool was_cached = compilation_count() == 0;
  if (request.is_verbose) fmt::print(stderr, "{}", binary.log);
  occa::json summary{{"device", target}, {"cached", was_cached}, {"cache", cache_folder()}};
  summary["kernels"].asObject();
  std::string text = fmt::format("{} for {}: {}\n", request.file, target,
                                 was_cached ? "found in the cache" : "compiled");
  for (const auto& [name, used] : binary.kernels) {
    if (!request.kernel.empty() && name != request.kernel) continue;
    summary["kernels"][name] = {{"registers", used.registers},
                                {"spill_bytes", used.spill_bytes},
                                {"stack_bytes", used.stack_bytes},
                                {"shared_bytes", used.shared_bytes}};
    text += used.registers == 0
                ? fmt::format("  {}\n", name)
                : fmt::format("  {}: {} registers, {} bytes spilled, {} bytes shared\n", name,
                              used.registers, used.spill_bytes, used.shared_bytes);
  }
  fmt::print("{}", request.as_json ? summary.dump() + '\n' : text);
}

void run_compile(const CompileRequest& request) {
  occa::json device_props;
  std::string target = request.device.empty() ? Device().name() : request.device.back();
  if (target.find('{') != std::string::npos) {
    device_props = merged(request.device);
    if (!device_props["mode"].isString())
      refuse("the device's properties need a mode, as in {{mode: 'Serial'}}");
    target = device_name(occa::detail::mode_named(device_props["mode"].string()), device_props);
  }
  const std::size_t colon = std::min(target.find_first_of(":@"), target.size());
  const Mode mode = occa::detail::mode_named(target.substr(0, colon));
  target.replace(0, colon, mode.backend);
  BuildOptions options = options_of(request, mode, device_props);
  options.flags.insert(options.flags.end(), request.flags.begin(), request.flags.end());

  const Source source = Source::from_file(request.file);
  const bool names_architecture =
      target.find_first_not_of(":@/.0123456789", mode.backend.size()) != std::string::npos;
  const Binary binary = names_architecture ? compile(source, options, target)
                                           : Device(target).compile(source, options);
  if (!request.kernel.empty() && options.language == Language::okl &&
      !binary.kernels.contains(request.kernel)) {
    std::vector<std::string> names;
    for (const auto& kernel : binary.kernels) names.push_back(kernel.first);
    refuse("'{}' has no @kernel '{}'; it has {}", request.file, request.kernel, join(names));
  }
  if (!request.output.empty()) write_file(request.output, binary.bytes);
  report(request, target, binary);
}

template <class R>
void run_with(Command& command, const std::shared_ptr<R>& request, void (*action)(const R&)) {
  command.on_run([request, action] {
    check_output("--output", request->output, {request->file});
    try {
      action(*request);
    } catch (const occa::exception& error) {
      refuse("{}", error.what());
    }
    return success;
  });
}

void add_translate(Command& kiln) {
  Command command = kiln.subcommand("translate", "Print an OKL file in a back end's language");
  const auto request = std::make_shared<TranslateRequest>();
  declare(command, *request);
  command.option("-m,--mode", request->mode, "The language; `kiln modes` lists them")
      .value_name("MODE");
  command.option("-o,--output", request->output, "Write the translation to a file")
      .value_name("FILE");
  command.flag("--dump-passes", request->dumps_passes, "First print the program after each pass");
  command.flag("--explain", request->explains, "Say what the optimising passes did, and why not");
  command.flag("-l,--launcher", request->wants_launcher, "Refused: Kiln generates no launcher");
  run_with(command, request, run_translate);
}

void add_compile(Command& kiln) {
  Command command = kiln.subcommand("compile", "Compile an OKL file into the kernel cache");
  const auto request = std::make_shared<CompileRequest>();
  declare(command, *request);
  command.option("KERNEL", request->kernel, "A kernel that the file must hold; all are compiled");
  command
      .option("-d,--device,--device-props", request->device,
              "A device (cpu, cuda:0), an architecture (cuda:sm_90), or OCCA's JSON, which implies "
              "--occa")
      .value_name("DEVICE");
  command.option("--flag", request->flags, "Pass a flag to the back end's compiler")
      .value_name("FLAG");
  command.option("-o,--output", request->output, "Also write the binary, for Device::load")
      .value_name("FILE");
  command.flag("--json", request->as_json, "Print one JSON object");
  run_with(command, request, run_compile);
}

}  // namespace

void add_build_commands(Command& kiln) {
  add_translate(kiln);
  add_compile(kiln);
}

}  // namespace kiln::cli
