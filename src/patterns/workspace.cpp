#include "patterns/workspace.hpp"

#include <algorithm>
#include <bit>

#include "runtime/capture.hpp"

namespace kiln::patterns {
namespace {

constexpr std::size_t most_workspaces = 16;
constexpr std::size_t least_bytes = 4096;

}  // namespace

Workspaces::Workspace& Workspaces::of_stream(const std::shared_ptr<detail::StreamState>& stream) {
  for (Workspace& each : recent_) {
    if (!each.stream.owner_before(stream) && !stream.owner_before(each.stream)) return each;
  }
  std::erase_if(recent_, [](const Workspace& each) { return each.stream.expired(); });
  if (recent_.size() == most_workspaces) recent_.erase(recent_.begin());
  return recent_.emplace_back(Workspace{stream});
}

Workspaces::Workspace& Workspaces::get(const std::shared_ptr<detail::DeviceState>& device,
                                       std::size_t part_bytes, std::size_t result_bytes) {
  const bool is_recorded = detail::recording(*device->hardware) != nullptr;
  if (is_recorded) recorded_ = {};
  Workspace& workspace = is_recorded ? recorded_ : of_stream(device->current_stream());
  const auto grow = [&](Memory& memory, std::size_t bytes, MemoryKind kind) {
    if (memory.size_bytes() >= bytes) return;
    memory = detail::Access::device(device).allocate_bytes(
        std::bit_ceil(std::max(bytes, least_bytes)), kind);
  };
  grow(workspace.parts, part_bytes, MemoryKind::device);
  const bool can_pin = device->hardware->driver->kernels_reach_pinned_memory();
  grow(workspace.results, result_bytes, can_pin ? MemoryKind::pinned : MemoryKind::device);
  return workspace;
}

}  // namespace kiln::patterns
