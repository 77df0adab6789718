#include <algorithm>

#include "cli/text.hpp"
#include "cli/values.hpp"
#include "kernels/commands.hpp"
#include "kernels/request.hpp"
#include "kiln/write_file.hpp"

namespace kiln::kernels {
namespace {

struct TranslateRequest : Request {
  std::string mode = "serial";
  bool dumps_passes = false;
  bool explains = false;
  bool wants_launcher = false;
};

void run_translate(const TranslateRequest& request) {
  const Mode mode = occa::detail::mode_named(request.mode);
  const std::vector<std::string> dialects = dialect_names();
  if (std::count(dialects.begin(), dialects.end(), mode.backend) == 0) {
    cli::refuse("there is no mode '{}'; the modes are {}", request.mode, cli::join(dialects));
  }
  if (request.wants_launcher) {
    cli::refuse(
        "there is no launcher to show: Kiln runs a kernel's host code without compiling it");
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
    fmt::print(stderr, "{} for {}: {}\n", request.file, mode.backend, cli::join(result.kernels));
  for (const std::string& line : result.explanations) {
    if (request.explains) fmt::print(stderr, "{}\n", line);
  }
  if (!request.output.empty()) return write_file(request.output, result.text);
  fmt::print("{}{}", request.dumps_passes ? fmt::format("// ---- as {} ----\n", mode.backend) : "",
             result.text);
}

}  // namespace

void add_translate(cli::Command& kiln) {
  cli::Command command = kiln.subcommand("translate", "Print an OKL file in a back end's language");
  const auto request = std::make_shared<TranslateRequest>();
  declare(command, *request);
  command.option("-m,--mode", request->mode, "The language; `kiln modes` lists them")
      .value_name("MODE");
  command.option("-o,--output", request->output, "Write the translation to a file")
      .value_name("FILE");
  command.flag("--dump-passes", request->dumps_passes, "First print the program after each pass");
  command.flag("--explain", request->explains, "Say what the optimising passes did, and why not");
  command.flag("-l,--launcher", request->wants_launcher, "Refused: Kiln generates no launcher");
  run_with(command, request, [request] { run_translate(*request); });
}

}  // namespace kiln::kernels
