#pragma once
#include <sys/types.h>

#include "kiln/support/temporaries.hpp"

namespace kiln {

/// Whether `clean_up_on_signals` has been called.
[[nodiscard]] bool cleans_up_on_signals() noexcept;

/// Adds a process group to those that a signal kills before it removes files, or takes it off.
void add_process_group(pid_t leader);
void drop_process_group(pid_t leader);

}  // namespace kiln
