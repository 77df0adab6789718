#pragma once
#include "cli/command.hpp"

namespace kiln::cli {

void add_solve(Command& kiln);

}  // namespace kiln::cli
