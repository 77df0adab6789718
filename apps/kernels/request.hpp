#pragma once
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "cli/command.hpp"
#include "modes.hpp"

namespace kiln::kernels {

using occa::detail::Mode;

/// What `kiln translate` and `kiln compile` both take.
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

/// Adds the options of `request`, but for `--output`.
void declare(cli::Command& command, Request& request);

/// Makes `action` the command's work, once the output is known to be writable.
void run_with(cli::Command& command, std::shared_ptr<const Request> request,
              std::function<void()> action);

/// OCCA's properties from several texts, of which the later prevail.
[[nodiscard]] occa::json merged(const std::vector<std::string>& texts);

/// `device_props` is uninitialised unless the device was given in OCCA's way.
[[nodiscard]] BuildOptions options_of(const Request& request, const Mode& mode,
                                      const occa::json& device_props);

}  // namespace kiln::kernels
