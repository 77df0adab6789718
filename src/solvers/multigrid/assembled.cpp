#include "solvers/multigrid/assembled.hpp"

#include <algorithm>
#include <cmath>

#include "la/device_sparse.hpp"
#include "la/entries.hpp"
#include "support/parallel.hpp"

namespace kiln::solvers {
namespace {

std::vector<unsigned char> owners(const GatherScatter& joined, std::size_t size) {
  std::vector<unsigned char> is_owner(size, 1);
  for (const std::int32_t copy : joined.copies()) is_owner[copy] = 0;
  return is_owner;
}

/// A node goes to the first rank that has a fair share of its row. Its owner may have none: that
/// may see it on a ghost alone.
std::vector<unsigned char> choose_ranks(const Assembled& a, const std::vector<double>& diagonal) {
  std::vector<unsigned char> is_mine(a.node_count(), 1);
  if (a.is_alone()) return is_mine;
  const std::vector<double> most = a.combined(diagonal, Comm::Op::max);
  const int size = a.part.height;
  std::vector<double> names(a.size(), HUGE_VAL);
  const auto name = [&](std::size_t node) { return 0x1p31 * a.joined.comm().rank() + 1.0 * node; };
  for (std::size_t entry = 0; entry < names.size(); entry += size) {
    double lead = 0;
    for (int i = 0; i < size; ++i) lead += std::abs(diagonal[entry + i]) - 0.3 * most[entry + i];
    if (lead >= 0) names[entry] = name(entry / size);
  }
  names = a.combined(names, Comm::Op::min);
  for (std::size_t node = 0; node < is_mine.size(); ++node) {
    is_mine[node] = names[node * size] == name(node);
  }
  return is_mine;
}

void drop_fixed(BlockSparse& a, std::span<const unsigned char> roles) {
  const int size = a.height;
  in_parallel(a.nodes.row_count(), 4096, [&](std::int64_t first, std::int64_t end) {
    double* value = a.nodes.values.data() + a.nodes.starts[first] * a.depth();
    for (std::int64_t row = first; row < end; ++row) {
      for (std::int64_t k = a.nodes.starts[row]; k < a.nodes.starts[row + 1]; ++k) {
        for (int i = 0; i < size; ++i) {
          for (int j = 0; j < size; ++j, ++value) {
            const bool is_free = roles[row * size + i] != la::fixed_entry &&
                                 roles[a.nodes.columns[k] * size + j] != la::fixed_entry;
            if (!is_free) *value = 0;
          }
        }
      }
    }
  });
}

}  // namespace

std::vector<double> Assembled::combined(std::vector<double> values, Comm::Op op) const {
  return la::combined(device, joined, std::move(values), op);
}

std::vector<double> Assembled::product(std::span<const double> x) const {
  std::vector<double> y(x.size());
  in_parallel(size(), 8192, [&](std::int64_t first, std::int64_t end) {
    for (auto row = static_cast<std::int32_t>(first); row < end; ++row) {
      part.nodes.for_row(
          row, [&](std::int32_t column, double value) { y[row] += value * (x[column] - x[row]); });
      y[row] += row_sums[row] * x[row];
    }
  });
  return y;
}

void Assembled::set_row_sums(std::vector<double> sums) {
  row_sums = std::move(sums);
  Sparse& a = part.nodes;
  in_parallel(size(), 8192, [&](std::int64_t first, std::int64_t end) {
    for (auto row = static_cast<std::int32_t>(first); row < end; ++row) {
      double diagonal = row_sums[row];
      a.for_row(row, [&](std::int32_t j, double value) { diagonal -= j == row ? 0 : value; });
      for (std::int64_t k = a.starts[row]; k < a.starts[row + 1]; ++k) {
        if (a.columns[k] == row) a.values[k] = diagonal;
      }
    }
  });
}

Assembled constrained(const Device& device, const GatherScatter& joined, BlockSparse part,
                      std::span<const std::int32_t> fixed, NearNullSpace modes) {
  Assembled a{device, joined, std::move(part), std::move(modes)};
  const std::vector<unsigned char> roles = la::roles_of(joined, a.size(), fixed);
  drop_fixed(a.part, roles);
  const int size = a.part.height;
  if (a.is_scalar() && size > 1) {
    a.modes = {size, size, std::vector<double>(roles.size() * size)};
    for (std::size_t i = 0; i < roles.size(); ++i) a.modes.values[i * size + i % size] = 1;
  }
  for (std::size_t i = 0; i < a.modes.values.size(); ++i) {
    if (roles[i / a.modes.count] == la::fixed_entry) a.modes.values[i] = 0;
  }
  if (a.is_scalar()) a.row_sums = row_sums_of(a.part.nodes);
  const std::vector<double> diagonal = diagonal_of(a.part);
  a.magnitudes = a.combined(diagonal);
  a.is_mine = choose_ranks(a, diagonal);
  return a;
}

void sharpen(Assembled& a, const LinearOperator& exact) {
  std::vector<double> is_free(a.size());
  std::ranges::transform(a.magnitudes, is_free.begin(), [](double size) { return size != 0; });
  const Buffer<double> image = a.device.allocate<double>(is_free.size());
  exact.apply(a.device.upload(is_free), image);
  std::vector<double> sums = image.download();
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] *= is_free[i] * a.is_mine[i];
  a.set_row_sums(std::move(sums));
  a.rounding = 1e-26;
}

Gathered gather(const Assembled& a) {
  const Comm& comm = a.joined.comm();
  const std::vector<std::int64_t> numbers = a.joined.number_unknowns(a.size());
  const std::vector<unsigned char> is_owner = owners(a.joined, a.size());
  const auto of_owners = [&](const std::vector<double>& values) {
    std::vector<double> owned;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (is_owner[i / (values.size() / is_owner.size())]) owned.push_back(values[i]);
    }
    return comm.all_gather(owned);
  };
  Assembled whole{.device = a.device,
                  .modes = {a.modes.count, a.modes.constants, of_owners(a.modes.values)},
                  .rounding = a.rounding,
                  .magnitudes = of_owners(a.magnitudes)};
  const auto size = static_cast<std::int32_t>(whole.magnitudes.size());

  const Sparse own = unblocked(a.part);
  std::vector<std::int32_t> rows, columns;
  for (std::int32_t row = 0; row < a.size(); ++row) {
    own.for_row(row, [&](std::int32_t column, double) {
      rows.push_back(static_cast<std::int32_t>(numbers[row]));
      columns.push_back(static_cast<std::int32_t>(numbers[column]));
    });
  }
  rows = comm.all_gather(rows);
  columns = comm.all_gather(columns);
  whole.part =
      blocked(from_entries(size, size, rows, columns, comm.all_gather(own.values)), a.part.height);
  whole.is_mine.assign(whole.node_count(), 1);
  if (a.is_scalar()) whole.set_row_sums(of_owners(a.combined(a.row_sums)));
  const auto selection = [&](bool has_copies) {
    return by_rows(a.size(), size, [&](std::int32_t row, RowWriter& writer) {
      if (has_copies || is_owner[row]) writer.add(static_cast<std::int32_t>(numbers[row]), 1);
    });
  };
  return {whole, selection(true), transposed(selection(false))};
}

}  // namespace kiln::solvers
