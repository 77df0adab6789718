#pragma once
#include <string>

#include "bench/bakeoff/cases.hpp"
#include "bench/measure/timing.hpp"

namespace kiln::bench {

/// BK5 computed without a specialised operator, to show what specialising gains.
struct Bk5Variant {
  Action apply;
  KernelResources resources;
  std::string setting;
};

/// The `generic` or `gemm` variant of `c`, from `x` to `y`.
[[nodiscard]] Bk5Variant make_bk5_variant(const Device& device, const Case& c, const Memory& x,
                                          const Memory& y);

}  // namespace kiln::bench
