#pragma once
#include "bench/options.hpp"
#include "cli/command.hpp"

namespace kiln::bench {

/// Adds `kiln bench`.
void add_command(cli::Command& kiln);

/// Adds the options that choose an operator and its device, which `kiln tune` has too.
void add_case_options(cli::Command& command, Options& options);

}  // namespace kiln::bench
