#pragma once
#include "bench/ceed/baseline.hpp"
#include "bench/forms/body.hpp"
#include "kiln/support/temporaries.hpp"

namespace kiln::bench {

/// libCEED with the point functions of bench/ceed/solids.h. A GPU's back end compiles their text
/// itself; for a CPU's, the system's C compiler builds them for this processor.
class HandWritten {
 public:
  explicit HandWritten(LibCeed libceed);

  /// `box` holds the elements along each axis if the mesh is a box, and is empty otherwise.
  [[nodiscard]] CeedBaseline baseline(const Body& body, std::span<const std::int64_t> box,
                                      std::span<const double> input) const;

 private:
  LibCeed libceed_;
  TemporaryFolder folder_;
  std::string source_;
  std::optional<Library> compiled_;
};

}  // namespace kiln::bench
