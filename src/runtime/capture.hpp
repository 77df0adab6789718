#pragma once
#include <string_view>
#include <utility>
#include <vector>

#include "runtime/state.hpp"

namespace kiln::detail {

/// The list that this thread is recording for `hardware`, or null outside `Device::capture`.
[[nodiscard]] std::vector<backend::Command>* recording(const Hardware& hardware) noexcept;

/// Throws if this thread is recording for `hardware`. `action` is such as "wait for a stream".
void refuse_in_capture(const Hardware& hardware, std::string_view action);

/// Runs `work(queue)` on the device's current stream, or records it during a capture. It must
/// therefore hold its memory by handle, and take addresses only when it runs.
template <class Work>
void submit(DeviceState& device, Work&& work) {
  if (std::vector<backend::Command>* commands = recording(*device.hardware)) {
    commands->emplace_back(std::forward<Work>(work));
  } else {
    work(device.current_stream()->queue());
  }
}

}  // namespace kiln::detail
