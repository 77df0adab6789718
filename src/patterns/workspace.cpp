#include "patterns/workspace.hpp"

#include <algorithm>
#include <bit>

namespace kiln::patterns {
namespace {

constexpr std::size_t most_workspaces = 16;
constexpr std::size_t least_bytes = 4096;

}  // namespace

Workspaces::Workspace& Workspaces::get(const std::shared_ptr<detail::DeviceState>& device,
                                       std::size_t part_bytes, std::size_t result_bytes) {
  std::shared_ptr<detail::StreamState> stream = device->current_stream();
  auto found = std::find_if(recent_.begin(), recent_.end(),
                            [&](const Workspace& each) { return each.stream == stream; });
  if (found == recent_.end()) {
    if (recent_.size() == most_workspaces) recent_.erase(recent_.begin());
    found = recent_.insert(recent_.end(), {std::move(stream)});
  }
  const auto grow = [&](Memory& memory, std::size_t bytes, MemoryKind kind) {
    if (memory.size_bytes() >= bytes) return;
    memory = detail::Access::device(device).allocate_bytes(
        std::bit_ceil(std::max(bytes, least_bytes)), kind);
  };
  grow(found->parts, part_bytes, MemoryKind::device);
  const bool can_pin = device->hardware->driver->kernels_reach_pinned_memory();
  grow(found->results, result_bytes, can_pin ? MemoryKind::pinned : MemoryKind::device);
  return *found;
}

}  // namespace kiln::patterns
