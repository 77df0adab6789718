#include "la/sparse.hpp"

#include <algorithm>
#include <array>
#include <numeric>

#include "support/fail.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace kiln {
namespace {

/// Calls `visit(index)` for each of `keys`, in order among those of one key. Every thread reads
/// them all and takes a range of keys, so none writes where another does.
template <class Visit>
void for_keys(std::span<const std::int32_t> keys, std::size_t key_count, const Visit& visit) {
  in_parallel(static_cast<std::int64_t>(key_count), 8192, [&](std::int64_t low, std::int64_t end) {
    for (std::size_t k = 0; k < keys.size(); ++k) {
      if (keys[k] >= low && keys[k] < end) visit(k);
    }
  });
}

/// Adds the product of two blocks to a third.
template <class Size>
[[gnu::always_inline]] inline void add_product(Size height, Size depth, Size width,
                                               const double* __restrict a,
                                               const double* __restrict b, double* __restrict sum) {
  for (Size i = 0; i < height; ++i) {
    for (Size k = 0; k < depth; ++k) {
      for (Size j = 0; j < width; ++j) sum[i * width + j] += a[i * depth + k] * b[k * width + j];
    }
  }
}

/// A size of 0 is left to the matrices.
template <int Height, int Depth, int Width>
BlockSparse sized_product(const BlockSparse& a, const BlockSparse& b) {
  const auto write = [&](std::int32_t row, RowWriter& writer) {
    a.for_row(row, [&](std::int32_t middle, const double* left) {
      b.for_row(middle, [&](std::int32_t column, const double* right) {
        add_product(Height > 0 ? Height : a.height, Depth > 0 ? Depth : a.width,
                    Width > 0 ? Width : b.width, left, right, writer.at(column));
      });
    });
  };
  return {by_rows(a.nodes.row_count(), b.nodes.column_count, write, a.height * b.width), a.height,
          b.width};
}

Sparse transposed(const Sparse& a, int height, int width) {
  Buckets buckets(a.columns, a.column_count);
  auto rows = filled_vector<std::int32_t>(a.columns.size());
  in_parallel(a.row_count(), 8192, [&](std::int64_t first, std::int64_t end) {
    for (auto row = static_cast<std::int32_t>(first); row < end; ++row) {
      std::fill(rows.begin() + a.starts[row], rows.begin() + a.starts[row + 1], row);
    }
  });
  Sparse result{a.row_count(), std::move(buckets.starts), filled_vector<std::int32_t>(rows.size()),
                filled_vector<double>(a.values.size())};
  in_parallel(std::ssize(rows), 16384, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t k = first; k < end; ++k) {
      const std::int64_t from = buckets.indices[k];
      result.columns[k] = rows[from];
      for (int i = 0; i < height; ++i) {
        for (int j = 0; j < width; ++j) {
          result.values[(k * width + j) * height + i] = a.values[(from * height + i) * width + j];
        }
      }
    }
  });
  return result;
}

std::vector<double> diagonal_of(const Sparse& a, std::int64_t size) {
  std::vector<double> diagonal(a.row_count() * size);
  in_parallel(a.row_count(), 8192, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t row = first; row < end; ++row) {
      for (std::int64_t k = a.starts[row]; k < a.starts[row + 1]; ++k) {
        for (int i = 0; a.columns[k] == row && i < size; ++i) {
          diagonal[row * size + i] = a.values[(k * size + i) * size + i];
        }
      }
    }
  });
  return diagonal;
}

}  // namespace

void check_sparse(const Sparse& a) {
  const bool has_rows = !a.starts.empty() && a.starts.front() == 0 &&
                        std::ranges::is_sorted(a.starts) &&
                        a.starts.back() == std::ssize(a.columns);
  require(has_rows && a.values.size() == a.columns.size(),
          "the starts of a sparse matrix rise from 0 to the number of its columns and values");
  for (const std::int32_t column : a.columns) {
    require(column >= 0 && column < a.column_count,
            "a sparse matrix of {} columns has an entry in column {}", a.column_count, column);
  }
}

Buckets::Buckets(std::span<const std::int32_t> keys, std::size_t key_count)
    : starts(key_count + 1), indices(filled_vector<std::int64_t>(keys.size())) {
  for_keys(keys, key_count, [&](std::size_t k) { ++starts[keys[k] + 1]; });
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  std::vector<std::int64_t> next = starts;
  for_keys(keys, key_count,
           [&](std::size_t k) { indices[next[keys[k]]++] = static_cast<std::int64_t>(k); });
}

Sparse by_rows(std::int32_t row_count, std::int32_t column_count,
               const std::function<void(std::int32_t, RowWriter&)>& write, int depth) {
  const std::int64_t count = std::clamp(row_count / (depth > 1 ? 64 : 512), 1, host_threads());
  std::vector<Sparse> parts(count);
  const auto for_parts = [&](const auto& work) {
    in_parallel(count, 1, [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t part = first; part < end; ++part) work(part, row_count * part / count);
    });
  };
  for_parts([&](std::int64_t part, std::int64_t row) {
    RowWriter writer(column_count, depth);
    for (; row < row_count * (part + 1) / count; ++row) {
      write(static_cast<std::int32_t>(row), writer);
      writer.end_row();
    }
    parts[part] = writer.take();
  });
  if (count == 1) return std::move(parts.front());

  std::vector<std::int64_t> firsts{0};
  for (const Sparse& part : parts) firsts.push_back(firsts.back() + part.starts.back());
  Sparse all{column_count, filled_vector<std::int64_t>(row_count + 1),
             filled_vector<std::int32_t>(firsts.back()),
             filled_vector<double>(firsts.back() * depth)};
  for_parts([&](std::int64_t part, std::int64_t row) {
    const Sparse own = std::move(parts[part]);
    for (std::int32_t i = 1; i <= own.row_count(); ++i) {
      all.starts[row + i] = firsts[part] + own.starts[i];
    }
    std::ranges::copy(own.columns, all.columns.begin() + firsts[part]);
    std::ranges::copy(own.values, all.values.begin() + firsts[part] * depth);
  });
  return all;
}

Sparse from_entries(std::int32_t row_count, std::int32_t column_count,
                    std::span<const std::int32_t> rows, std::span<const std::int32_t> columns,
                    std::span<const double> values) {
  const Buckets buckets(rows, row_count);
  return by_rows(row_count, column_count, [&](std::int32_t row, RowWriter& writer) {
    for (const std::int64_t k : buckets.of(row)) writer.add(columns[k], values[k]);
  });
}

BlockSparse blocked(const Sparse& a, int size) {
  const auto write = [&](std::int32_t node, RowWriter& writer) {
    for (int i = 0; i < size; ++i) {
      a.for_row(node * size + i, [&](std::int32_t column, double value) {
        writer.at(column / size)[i * size + column % size] += value;
      });
    }
  };
  return {by_rows(a.row_count() / size, a.column_count / size, write, size * size), size, size};
}

Sparse unblocked(const BlockSparse& a) {
  const auto write = [&](std::int32_t row, RowWriter& writer) {
    a.for_row(row / a.height, [&](std::int32_t column, const double* block) {
      for (int j = 0; j < a.width; ++j) {
        const double value = block[row % a.height * a.width + j];
        if (value != 0) writer.add(column * a.width + j, value);
      }
    });
  };
  return by_rows(a.nodes.row_count() * a.height, a.nodes.column_count * a.width, write);
}

BlockSparse product(const BlockSparse& a, const BlockSparse& b) {
  const std::array sizes{a.height, a.width, b.width};
  if (sizes == std::array{1, 1, 1}) return sized_product<1, 1, 1>(a, b);
  if (sizes == std::array{3, 3, 6}) return sized_product<3, 3, 6>(a, b);
  if (sizes == std::array{6, 3, 6}) return sized_product<6, 3, 6>(a, b);
  if (sizes == std::array{6, 6, 6}) return sized_product<6, 6, 6>(a, b);
  if (b.width == 3) return sized_product<0, 0, 3>(a, b);
  return sized_product<0, 0, 0>(a, b);
}

Sparse product(const Sparse& a, const Sparse& b) {
  return product(BlockSparse{a}, BlockSparse{b}).nodes;
}

Sparse transposed(const Sparse& a) { return transposed(a, 1, 1); }

BlockSparse transposed(const BlockSparse& a) {
  return {transposed(a.nodes, a.height, a.width), a.width, a.height};
}

std::vector<double> row_sums_of(const Sparse& a) {
  std::vector<double> sums(a.row_count());
  in_parallel(a.row_count(), 8192, [&](std::int64_t first, std::int64_t end) {
    for (auto row = static_cast<std::int32_t>(first); row < end; ++row) {
      a.for_row(row, [&](std::int32_t, double value) { sums[row] += value; });
    }
  });
  return sums;
}

std::vector<double> diagonal_of(const Sparse& a) { return diagonal_of(a, 1); }
std::vector<double> diagonal_of(const BlockSparse& a) { return diagonal_of(a.nodes, a.height); }

}  // namespace kiln
