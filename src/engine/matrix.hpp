#pragma once
#include "kiln/dense_matrix.hpp"

namespace kiln::engine {

using Matrix = DenseMatrix;

}  // namespace kiln::engine
