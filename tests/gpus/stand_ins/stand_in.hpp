#pragma once
// What a test can see and set in the stand-in for CUDA's driver or HIP's runtime. Each has four
// GPUs, whose memory is the host's, and which record kernels but do not run them.
#include <array>
#include <cstddef>
#include <set>
#include <vector>

namespace kiln::stand_in {

inline constexpr int gpu_count = 4;

struct Launch {
  int gpu;
  std::array<unsigned, 3> grid, group;
  bool is_from_graph = false;
  int fine_grain_flag = 0;  ///< The module's variable `kiln_has_fine_grain`.
};

/// One thread at a time may use it.
struct Machine {
  std::set<int> contexts;  ///< The GPUs whose primary context has been made.
  /// Calls made with no current GPU, or on an object of another GPU than the current one.
  int misplaced_calls = 0;
  int context_changes = 0;
  int products = 0;  ///< By cuBLAS.
  std::vector<Launch> launches;
  int hip_version = 6'00'00000;

  /// The calling thread's GPU; -1 if it has no context.
  int (*current)();
  /// As `cudaSetDevice` does; -1 leaves the thread with no context.
  void (*set_current)(int gpu);
  /// Allocates as another library would.
  void* (*allocate)(std::size_t bytes, bool is_fine_grained);
};

}  // namespace kiln::stand_in

extern "C" kiln::stand_in::Machine* kiln_stand_in();
