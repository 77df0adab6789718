#pragma once
#include "cli/command.hpp"

namespace kiln::cli {

/// Declares `kiln translate` and `kiln compile`.
void add_build_commands(Command& kiln);

/// Declares `kiln modes`, `kiln env` and `kiln cache`.
void add_setting_commands(Command& kiln);

/// Declares `kiln completion`.
void add_completion(Command& kiln);

}  // namespace kiln::cli
