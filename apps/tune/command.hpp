#pragma once
#include "cli/command.hpp"

namespace kiln::tune {

/// Adds `kiln tune`.
void add_command(cli::Command& kiln);

}  // namespace kiln::tune
