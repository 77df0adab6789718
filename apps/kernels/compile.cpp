#include <fmt/core.h>

#include <algorithm>
#include <memory>

#include "cli/command.hpp"
#include "cli/text.hpp"
#include "cli/values.hpp"
#include "kernels/commands.hpp"
#include "kernels/request.hpp"
#include "kiln/cache.hpp"
#include "kiln/device.hpp"
#include "kiln/write_file.hpp"

namespace kiln::kernels {
namespace {

struct CompileRequest : Request {
  std::string kernel;
  std::vector<std::string> device;
  std::vector<std::string> flags;
  bool as_json = false;
};

void report(const CompileRequest& request, const std::string& target, const Binary& binary) {
  const bool was_cached = compilation_count() == 0;
  if (request.is_verbose) fmt::print(stderr, "{}", binary.log);
  JsonObject kernels;
  std::string text = fmt::format("{} for {}: {}\n", request.file, target,
                                 was_cached ? "found in the cache" : "compiled");
  for (const auto& [name, used] : binary.kernels) {
    if (!request.kernel.empty() && name != request.kernel) continue;
    kernels.add(name, JsonObject{{"registers", used.registers},
                                 {"spill_bytes", used.spill_bytes},
                                 {"stack_bytes", used.stack_bytes},
                                 {"shared_bytes", used.shared_bytes}});
    text += used.registers == 0
                ? fmt::format("  {}\n", name)
                : fmt::format("  {}: {} registers, {} bytes spilled, {} bytes shared\n", name,
                              used.registers, used.spill_bytes, used.shared_bytes);
  }
  if (!request.as_json) return fmt::print("{}", text);
  cli::print_json({{"device", target},
                   {"cached", was_cached},
                   {"cache_folder", cache_folder()},
                   {"kernels", kernels}});
}

void run_compile(const CompileRequest& request) {
  occa::json device_props;
  std::string target = request.device.empty() ? Device().name() : request.device.back();
  if (target.find('{') != std::string::npos) {
    device_props = merged(request.device);
    if (!device_props["mode"].isString())
      cli::refuse("the device's properties need a mode, as in {{mode: 'Serial'}}");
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
    cli::refuse("'{}' has no @kernel '{}'; it has {}", request.file, request.kernel,
                cli::join(names));
  }
  if (!request.output.empty()) write_file(request.output, binary.bytes);
  report(request, target, binary);
}

}  // namespace

void add_compile(cli::Command& kiln) {
  cli::Command command = kiln.subcommand("compile", "Compile an OKL file into the kernel cache");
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
  command.json_flag(request->as_json);
  run_with(command, request, [request] { run_compile(*request); });
}

}  // namespace kiln::kernels
