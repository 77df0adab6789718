#pragma once
#include <memory>
#include <vector>

#include "runtime/state.hpp"

namespace kiln::patterns {

/// The memory that one host thread's reductions and scans reuse. Work on one stream runs in order,
/// so each stream has its own.
class Workspaces {
 public:
  struct Workspace {
    std::shared_ptr<detail::StreamState> stream;
    Memory parts;    ///< A value for each group.
    Memory results;  ///< For those that the host waits for; in its own memory where possible.
  };

  /// That of the device's current stream, with at least these sizes.
  Workspace& get(const std::shared_ptr<detail::DeviceState>& device, std::size_t part_bytes,
                 std::size_t result_bytes);

 private:
  std::vector<Workspace> recent_;
};

}  // namespace kiln::patterns
