#pragma once
// What a binding to another language needs.
#include <cstddef>
#include <memory>

#include "kiln/device.hpp"

namespace kiln {

/// `Device::wrap_bytes`, but holds `owner` for as long as any handle refers to the memory, and
/// until the device's work is done.
[[nodiscard]] Memory wrap_owned(const Device& device, void* address, std::size_t bytes,
                                std::shared_ptr<const void> owner);

/// False if the kernel's signature shows that it cannot write through that parameter.
[[nodiscard]] bool may_write(const Kernel& kernel, std::size_t parameter);

}  // namespace kiln
