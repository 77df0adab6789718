#include "kiln/runtime/require_memory.hpp"

#include <fmt/core.h>

namespace kiln {

void require_memory(const Device& device, double bytes, std::string_view what) {
  const auto present = static_cast<double>(device.info().memory_bytes);
  if (bytes <= present) return;
  throw Error(
      ErrorKind::out_of_memory,
      fmt::format("not enough memory for {}: {:.3g} GB are needed, and {} has {:.3g} GB", what,
                  bytes / 1e9, device.info().has_separate_memory ? device.name() : "the host",
                  present / 1e9));
}

void require_host_memory(double bytes, std::string_view what) {
  if (const auto host = Device::try_open("serial")) require_memory(*host, bytes, what);
}

}  // namespace kiln
