#pragma once
#include "bench/bakeoff/reference.hpp"
#include "bench/ceed/baseline.hpp"

namespace kiln::bench {

/// A bake-off problem with the point functions of libCEED's gallery. `box` holds the elements along
/// each axis if the mesh is a box, and is empty otherwise.
[[nodiscard]] CeedBaseline gallery_baseline(const LibCeed& libceed,
                                            const Discretisation& discretisation,
                                            std::span<const std::int64_t> box,
                                            std::span<const double> input);

}  // namespace kiln::bench
