#include "la/sparse.hpp"

#include <algorithm>
#include <future>
#include <numeric>

namespace kiln {
namespace {

/// Where each key's run starts, once the keys are sorted; and last, their number.
std::vector<std::int64_t> run_starts(std::span<const std::int32_t> keys, std::size_t key_count) {
  std::vector<std::int64_t> starts(key_count + 1);
  for (const std::int32_t key : keys) ++starts[key + 1];
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

}  // namespace

Sparse SparseAlgebra::by_rows(std::int32_t row_count, std::int32_t column_count,
                              const std::function<void(std::int32_t, RowWriter&)>& write) const {
  const std::int64_t parts = std::clamp(row_count / 512, 1, threads_);
  const auto write_part = [&](std::int64_t part) {
    RowWriter writer(column_count);
    for (std::int64_t row = row_count * part / parts; row < row_count * (part + 1) / parts; ++row) {
      write(static_cast<std::int32_t>(row), writer);
      writer.end_row();
    }
    return writer.take();
  };
  std::vector<std::future<Sparse>> others;
  for (std::int64_t part = 1; part < parts; ++part) {
    others.push_back(std::async(std::launch::async | std::launch::deferred, write_part, part));
  }
  Sparse all = write_part(0);
  all.columns.reserve(all.columns.size() * parts * 9 / 8);
  all.values.reserve(all.columns.capacity());
  for (std::future<Sparse>& other : others) {
    const Sparse part = other.get();
    const std::int64_t first = all.starts.back();
    for (std::int32_t row = 1; row <= part.row_count(); ++row) {
      all.starts.push_back(first + part.starts[row]);
    }
    all.columns.insert(all.columns.end(), part.columns.begin(), part.columns.end());
    all.values.insert(all.values.end(), part.values.begin(), part.values.end());
  }
  return all;
}

Sparse SparseAlgebra::assemble(std::span<const std::int32_t> rows,
                               std::span<const std::int32_t> columns,
                               std::span<const double> values,
                               std::span<const unsigned char> kept) const {
  // Elements list a row's entries together, so only the starts of such runs are sorted by row.
  std::vector<std::int32_t> run_rows;
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (k == 0 || rows[k] != rows[k - 1]) run_rows.push_back(rows[k]);
  }
  const std::vector<std::int64_t> starts = run_starts(run_rows, kept.size());
  std::vector<std::int64_t> next = starts;
  std::vector<std::size_t> runs(run_rows.size());
  for (std::size_t k = 0; k < rows.size(); ++k) {
    if (k == 0 || rows[k] != rows[k - 1]) runs[next[rows[k]]++] = k;
  }
  const auto size = static_cast<std::int32_t>(kept.size());
  return by_rows(size, size, [&](std::int32_t row, RowWriter& writer) {
    for (std::int64_t run = starts[row]; kept[row] && run < starts[row + 1]; ++run) {
      for (std::size_t k = runs[run]; k < rows.size() && rows[k] == row; ++k) {
        if (kept[columns[k]]) writer.add(columns[k], values[k]);
      }
    }
  });
}

Sparse SparseAlgebra::product(const Sparse& a, const Sparse& b) const {
  return by_rows(a.row_count(), b.column_count, [&](std::int32_t row, RowWriter& writer) {
    a.for_row(row, [&](std::int32_t middle, double left) {
      b.for_row(middle,
                [&](std::int32_t column, double right) { writer.add(column, left * right); });
    });
  });
}

Sparse transposed(const Sparse& a) {
  Sparse result{a.row_count(), run_starts(a.columns, a.column_count),
                std::vector<std::int32_t>(a.columns.size()), std::vector<double>(a.values.size())};
  std::vector<std::int64_t> next = result.starts;
  for (std::int32_t row = 0; row < a.row_count(); ++row) {
    a.for_row(row, [&](std::int32_t column, double value) {
      result.columns[next[column]] = row;
      result.values[next[column]++] = value;
    });
  }
  return result;
}

std::vector<double> row_sums_of(const Sparse& a) {
  std::vector<double> sums(a.row_count());
  for (std::int32_t row = 0; row < a.row_count(); ++row) {
    a.for_row(row, [&](std::int32_t, double value) { sums[row] += value; });
  }
  return sums;
}

std::vector<double> diagonal_of(const Sparse& a) {
  std::vector<double> diagonal(a.row_count());
  for (std::int32_t row = 0; row < a.row_count(); ++row) {
    a.for_row(row, [&](std::int32_t column, double value) {
      if (column == row) diagonal[row] = value;
    });
  }
  return diagonal;
}

}  // namespace kiln
