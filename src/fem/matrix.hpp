#pragma once
#include "kiln/dense_matrix.hpp"

namespace kiln::fem {

using Matrix = DenseMatrix;

}  // namespace kiln::fem
