#pragma once
#include <string_view>

#include "kiln/device.hpp"

namespace kiln {

/// Throws `ErrorKind::out_of_memory`, naming `what`, if the device has less than `bytes`.
void require_memory(const Device& device, double bytes, std::string_view what);
void require_host_memory(double bytes, std::string_view what);

}  // namespace kiln
