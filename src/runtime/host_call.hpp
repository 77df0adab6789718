#pragma once
#include <span>

#include "kiln/kernel.hpp"

namespace kiln::detail {

/// Runs an OKL kernel of `serial` at once on this thread, given the address of each argument. It is
/// neither checked, profiled nor captured, so it can be a part of work that is.
void call_on_host(const Kernel& kernel, std::span<void* const> addresses);

}  // namespace kiln::detail
