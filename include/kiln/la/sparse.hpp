#pragma once
#include <cstdint>
#include <vector>

namespace kiln {

/// A matrix in host memory, by compressed rows. A row's columns are distinct, and in no order.
struct Sparse {
  std::int32_t column_count = 0;
  std::vector<std::int64_t> starts{0};
  std::vector<std::int32_t> columns;
  std::vector<double> values;

  [[nodiscard]] std::int32_t row_count() const {
    return static_cast<std::int32_t>(starts.size() - 1);
  }

  /// Calls `visit(column, value)` for each entry of a row.
  template <class Visit>
  void for_row(std::int32_t row, Visit visit) const {
    for (std::int64_t k = starts[row]; k < starts[row + 1]; ++k) visit(columns[k], values[k]);
  }
};

}  // namespace kiln
