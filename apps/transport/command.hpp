#pragma once
#include "cli/command.hpp"

namespace kiln::transport {

void add_command(cli::Command& kiln);

}  // namespace kiln::transport
