#pragma once
#include "cli/command.hpp"

// The subcommands that work on a user's kernels.
namespace kiln::kernels {

void add_translate(cli::Command& kiln);
void add_compile(cli::Command& kiln);
void add_cache(cli::Command& kiln);

}  // namespace kiln::kernels
