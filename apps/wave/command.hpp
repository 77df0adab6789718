#pragma once
#include "cli/command.hpp"

namespace kiln::wave {

void add_command(cli::Command& kiln);

}  // namespace kiln::wave
