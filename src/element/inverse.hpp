#pragma once
#include "kiln/dense_matrix.hpp"

namespace kiln::fe {

/// Of a square matrix that is known to have one.
[[nodiscard]] DenseMatrix inverse(DenseMatrix matrix);

}  // namespace kiln::fe
