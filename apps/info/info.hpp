#pragma once
#include "cli/command.hpp"

namespace kiln::cli {

/// Declares `kiln info`, which lists the devices and says why a back end has none.
void add_info(Command& kiln);

}  // namespace kiln::cli
