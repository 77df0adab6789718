#pragma once
// What a binding to another language or library needs.
#include <cstddef>
#include <memory>

#include "kiln/device.hpp"

namespace kiln {

/// `Device::wrap_bytes`, but holds `owner` for as long as any handle refers to the memory, and
/// until the device's work is done.
[[nodiscard]] Memory wrap_owned(const Device& device, void* address, std::size_t bytes,
                                std::shared_ptr<const void> owner);

/// Makes `device` this thread's current GPU, for CUDA's or HIP's own calls, until the result is
/// dropped, which must be on the same thread. It does nothing on other back ends.
[[nodiscard]] std::shared_ptr<void> make_current(const Device& device);

/// False if the kernel's signature shows that it cannot write through that parameter.
[[nodiscard]] bool may_write(const Kernel& kernel, std::size_t parameter);

}  // namespace kiln
