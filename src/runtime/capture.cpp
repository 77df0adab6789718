#include "runtime/capture.hpp"

#include "runtime/profile.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace detail {

struct GraphState {
  std::shared_ptr<DeviceState> device;
  std::vector<backend::Command> commands;

  std::mutex mutex;
  backend::Command fused;
  std::uint64_t fused_at = 0;  ///< The relocation count when `fused` took its addresses.

  ~GraphState() { device->hardware->abandon_if_inherited(fused, commands); }

  void fuse() {
    device->hardware->require_own();
    const std::uint64_t now = relocation_count();
    if (!commands.empty() && !is_profiling()) fused = device->hardware->driver->fuse(commands);
    fused_at = now;
  }
};

namespace {

class Recording;
thread_local Recording* innermost = nullptr;

/// Marks this thread as recording, for its own lifetime.
class Recording {
 public:
  explicit Recording(GraphState& graph) : graph_(graph), outer_(std::exchange(innermost, this)) {}
  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { innermost = outer_; }

  [[nodiscard]] std::vector<backend::Command>* commands_for(const Hardware& hardware) const {
    if (graph_.device->hardware->name == hardware.name) return &graph_.commands;
    return outer_ == nullptr ? nullptr : outer_->commands_for(hardware);
  }

 private:
  GraphState& graph_;
  Recording* outer_;
};

}  // namespace

std::vector<backend::Command>* recording(const Hardware& hardware) noexcept {
  return innermost == nullptr ? nullptr : innermost->commands_for(hardware);
}

void refuse_in_capture(const Hardware& hardware, std::string_view action) {
  require(recording(hardware) == nullptr,
          "cannot {} during a capture on {}: the work is being recorded, not run", action,
          hardware.name);
}

}  // namespace detail

Graph Device::capture(const std::function<void()>& work) const {
  auto graph = std::make_shared<detail::GraphState>();
  graph->device = state_;
  {
    const detail::Recording scope(*graph);
    work();
  }
  graph->fuse();
  return detail::Access::make<Graph>(std::move(graph));
}

void Graph::replay() const {
  require(state_ != nullptr, "this Graph is empty; make one with Device::capture");
  detail::GraphState& graph = *state_;
  if (std::vector<backend::Command>* outer = detail::recording(*graph.device->hardware)) {
    outer->insert(outer->end(), graph.commands.begin(), graph.commands.end());
    return;
  }
  const auto stream = graph.device->current_stream();
  const std::lock_guard lock(graph.mutex);
  if (graph.fused && graph.fused_at != detail::relocation_count()) graph.fuse();
  if (graph.fused) {
    graph.fused(stream->queue());
  } else {
    for (const backend::Command& command : graph.commands) command(stream->queue());
  }
}

}  // namespace kiln
