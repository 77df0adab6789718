#pragma once
#include <memory>
#include <vector>

#include "runtime/state.hpp"

namespace kiln::patterns {

/// The memory that one host thread's reductions and scans reuse. Work on one stream runs in order,
/// so each stream has its own. So has each call in a graph, which any thread may replay on any
/// stream.
class Workspaces {
 public:
  struct Workspace {
    std::weak_ptr<detail::StreamState> stream;  ///< A borrowed queue may go once its handles have.
    Memory parts;                               ///< A value for each group.
    Memory results;  ///< For those that the host waits for; in its own memory where possible.
  };

  /// That of the device's current stream, with at least these sizes.
  Workspace& get(const std::shared_ptr<detail::DeviceState>& device, std::size_t part_bytes,
                 std::size_t result_bytes);

 private:
  Workspace& of_stream(const std::shared_ptr<detail::StreamState>& stream);

  std::vector<Workspace> recent_;
  Workspace recorded_;  // That of the last call in a capture.
};

}  // namespace kiln::patterns
