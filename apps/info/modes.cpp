#include "modes.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cli/command.hpp"
#include "info/commands.hpp"
#include "kiln/device.hpp"

namespace kiln::info {
namespace {

void print_modes(bool as_json) {
  std::vector<std::string> names = backend_names();
  const std::size_t backends = names.size();
  for (const std::string& dialect : dialect_names()) {
    if (std::ranges::count(names, dialect) == 0) names.push_back(dialect);
  }
  std::string text = fmt::format("{:<12}{:<12}{}\n", "mode", "in OCCA", "here");
  std::vector<JsonObject> modes;
  for (std::size_t i = 0; i < names.size(); ++i) {
    const std::string occa_name = occa::detail::mode_named(names[i]).name;
    const std::size_t devices = i < backends ? probe_backend(names[i]).devices.size() : 0;
    const std::string state = devices > 0
                                  ? fmt::format("{} device{}", devices, devices == 1 ? "" : "s")
                              : i < backends ? "no device; `kiln info` says why"
                                             : "translation only";
    text += fmt::format("{:<12}{:<12}{}\n", names[i], occa_name, state);
    modes.push_back({{"name", names[i]}, {"occa_name", occa_name}, {"device_count", devices}});
  }
  as_json ? cli::print_json({{"modes", modes}}) : fmt::print("{}", text);
}

}  // namespace

void add_modes(cli::Command& kiln) {
  kiln.subcommand("modes", "List the back ends and languages, with OCCA's names")
      .on_report(print_modes);
}

}  // namespace kiln::info
