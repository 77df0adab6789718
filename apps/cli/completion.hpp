#pragma once
#include "cli/command.hpp"

namespace kiln::cli {

/// Adds `kiln completion`, which prints a script for the shell.
void add_completion(Command& kiln);

}  // namespace kiln::cli
