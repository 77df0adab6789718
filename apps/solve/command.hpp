#pragma once
#include "cli/command.hpp"

namespace kiln::solve {

void add_command(cli::Command& kiln);

}  // namespace kiln::solve
