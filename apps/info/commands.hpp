#pragma once
#include "cli/command.hpp"

// The subcommands that describe the machine and the settings.
namespace kiln::info {

void add_info(cli::Command& kiln);
void add_modes(cli::Command& kiln);
void add_env(cli::Command& kiln);

}  // namespace kiln::info
