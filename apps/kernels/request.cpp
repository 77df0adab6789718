#include "kernels/request.hpp"

#include "cli/output_path.hpp"
#include "cli/values.hpp"
#include "kiln/cache.hpp"

namespace kiln::kernels {

void declare(cli::Command& command, Request& request) {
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

void run_with(cli::Command& command, std::shared_ptr<const Request> request,
              std::function<void()> action) {
  command.on_run([request = std::move(request), action = std::move(action)] {
    cli::check_output("--output", request->output, {request->file});
    try {
      action();
    } catch (const occa::exception& error) {
      cli::refuse("{}", error.what());
    }
    return cli::success;
  });
}

occa::json merged(const std::vector<std::string>& texts) {
  occa::json props;
  for (const std::string& text : texts) props += occa::json::parse(text);
  return props;
}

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
  options.disabled_passes.insert(options.disabled_passes.end(), request.disabled_passes.begin(),
                                 request.disabled_passes.end());
  return options;
}

}  // namespace kiln::kernels
