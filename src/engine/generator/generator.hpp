#pragma once
#include <functional>
#include <span>
#include <vector>

#include "engine/schedule.hpp"
#include "engine/zero_stages.hpp"
#include "kiln/operator.hpp"

namespace kiln::engine {

/// The partial sums that an energy kernel adds into; several, so that its groups rarely collide.
constexpr int energy_sums = 64;

struct OutputCall {
  Memory values;
  bool add = false;
  Memory marks;  ///< `lanes`, for shared nodes: see `ScatterRanges`.
  Memory spill;
};

/// What one launch of a generated kernel is given.
struct Call {
  Memory x;
  std::span<const OutputCall> outputs;
  Memory context;
  int first = 0;  ///< The elements of this launch.
  int count = 0;
  Memory scratch;  ///< `lines`: cubes for those elements, if shared memory is too small.
  int ranges = 1;  ///< `lanes`: the ranges of elements, one for each thread.
  Memory sums;     ///< For an energy.
  int from = 0;    ///< For a diagonal, the two quantities coupled: 0 for the value, 1 + d for the
  int to = 0;      ///< derivative in direction d.
  int column = 0;  ///< For a block column, the component.
  Pause pause;
  ZeroStages zeros;
};

using Binder = std::function<Argument(const Call&)>;

struct Generated {
  Source source;
  BuildOptions options;
  std::vector<Binder> parameters;  ///< Each picks its argument out of a call.
};

/// Writes the kernel `kiln_operator`: calls to the steps in kernels/, around the point function.
[[nodiscard]] Generated generate(const Plan& plan, const Mapping& mapping);

}  // namespace kiln::engine
