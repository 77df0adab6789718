#pragma once
#include "kiln/device.hpp"

namespace kiln::solve {

/// What decides how much memory a problem takes. It is known before a box is made.
struct ProblemSize {
  int dimension = 3;
  int geometry_order = 1;
  double elements = 0;
  int order = 1;
  bool has_reaction = false;
  bool has_constant_coefficients = false;
  bool has_multigrid = false;
};

/// Throws `ErrorKind::out_of_memory` if the problem cannot fit in the device or in the host.
void check_memory(const Device& device, const ProblemSize& size);

}  // namespace kiln::solve
