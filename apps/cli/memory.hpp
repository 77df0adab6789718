#pragma once
#include <fmt/core.h>

#include <string_view>

#include "kiln/device.hpp"

namespace kiln::cli {

/// Throws `ErrorKind::out_of_memory`, naming `what`, if the device has less than `bytes`.
inline void require_memory(const Device& device, double bytes, std::string_view what) {
  const auto present = static_cast<double>(device.info().memory_bytes);
  if (bytes <= present) return;
  throw Error(ErrorKind::out_of_memory,
              fmt::format("not enough memory for {}: {:.3g} GB are needed, and {} has {:.3g} GB",
                          what, bytes / 1e9, device.name(), present / 1e9));
}

}  // namespace kiln::cli
