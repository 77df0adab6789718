#pragma once
#include "cli/command.hpp"

namespace kiln::flow {

void add_command(cli::Command& kiln);

}  // namespace kiln::flow
