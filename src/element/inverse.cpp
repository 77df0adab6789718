// Apart from the rest of the layer, because Eigen is slow to compile.
#include "element/inverse.hpp"

#include <Eigen/LU>

namespace kiln::fe {

DenseMatrix inverse(DenseMatrix matrix) {
  // Eigen sees the transpose, and the inverse of that is the transpose of the inverse.
  Eigen::Map<Eigen::MatrixXd> entries(matrix.entries.data(), matrix.columns, matrix.rows);
  entries = Eigen::PartialPivLU<Eigen::MatrixXd>(entries).inverse().eval();
  return matrix;
}

}  // namespace kiln::fe
