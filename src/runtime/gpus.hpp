#pragma once
#include <optional>
#include <string_view>

#include "kiln/device.hpp"

namespace kiln::detail {

/// The GPU that falls to the process with this `turn` on its machine, among those of `backend`, or
/// with no name of the default device's. Nothing if there are none. It opens no other GPU, since an
/// idle context costs memory.
[[nodiscard]] std::optional<Device> gpu_in_turn(std::string_view backend, int turn);

}  // namespace kiln::detail
