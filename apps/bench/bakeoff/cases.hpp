#pragma once
#include <memory>
#include <string>
#include <vector>

#include "bench/bakeoff/grid.hpp"
#include "bench/options.hpp"
#include "kiln/forms.hpp"

namespace kiln::bench {

/// How a BK5 is computed.
enum class Variant { specialised, generic, gemm };

/// One problem on one mesh with one choice of settings.
struct Case {
  Problem problem;
  std::shared_ptr<const Grid> grid;
  GeometryMode geometry = GeometryMode::stored;
  OperatorOptions options;
  Variant variant = Variant::specialised;
  /// Cases that differ in their settings alone follow each other, and this marks the first.
  bool is_first_of_kind = true;
  /// What tells it from the plain case, such as "/2d/fp32".
  std::string suffix;

  /// Such as "bp5/p7/e27000".
  [[nodiscard]] std::string name() const;
  /// Roughly the device memory that it needs.
  [[nodiscard]] double estimated_bytes() const;
};

/// Every combination that the command line asks for, by order, then size, then problem, so that
/// cases with the same grid are neighbours. `default_dofs` serves where it gives no size.
[[nodiscard]] std::vector<Case> list_cases(const std::vector<Problem>& problems,
                                           const Options& options, std::int64_t default_dofs);

}  // namespace kiln::bench
