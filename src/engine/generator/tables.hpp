#pragma once
#include <string>
#include <vector>

#include "engine/matrix.hpp"

namespace kiln::engine {

/// The constants of one kernel, which become the array `kiln_tables`.
class Tables {
 public:
  /// The offset of `values`, which are added unless they are there already.
  int add(const std::vector<double>& values);

  /// The initialiser of a `kiln_Matrix`, in even and odd parts where that saves work.
  std::string add_matrix(const Matrix& matrix);

  [[nodiscard]] std::string definition() const;

 private:
  std::vector<double> values_;
};

}  // namespace kiln::engine
