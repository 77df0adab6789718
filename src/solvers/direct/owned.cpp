#include "solvers/direct/owned.hpp"

#include <algorithm>
#include <numeric>

#include "la/entries.hpp"
#include "solvers/method.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace kiln {
namespace {

struct Term {
  std::int64_t row, column;
  double value;
};

/// Sorts each row by column, and sums the entries that share one.
void merge_columns(fe::OwnedRows& matrix) {
  const std::int64_t count = std::ssize(matrix.starts) - 1;
  in_parallel(count, 1024, [&](std::int64_t first, std::int64_t end) {
    std::vector<std::pair<std::int64_t, double>> row;
    for (std::int64_t i = first; i < end; ++i) {
      row.clear();
      for (std::int64_t k = matrix.starts[i]; k < matrix.starts[i + 1]; ++k) {
        row.emplace_back(matrix.columns[k], matrix.values[k]);
      }
      std::ranges::stable_sort(row, {}, &std::pair<std::int64_t, double>::first);
      for (std::int64_t k = matrix.starts[i]; const auto& entry : row) {
        std::tie(matrix.columns[k], matrix.values[k]) = entry;
        ++k;
      }
    }
  });
  std::int64_t kept = 0;
  for (std::int64_t i = 0, k = 0; i < count; ++i) {
    for (const std::int64_t first = kept; k < matrix.starts[i + 1]; ++k) {
      if (kept > first && matrix.columns[kept - 1] == matrix.columns[k]) {
        matrix.values[kept - 1] += matrix.values[k];
      } else {
        matrix.columns[kept] = matrix.columns[k];
        matrix.values[kept++] = matrix.values[k];
      }
    }
    matrix.starts[i + 1] = kept;
  }
  matrix.columns.resize(kept);
  matrix.values.resize(kept);
}

}  // namespace

fe::OwnedRows solvers::sum_rows(const Comm& comm, const Sparse& terms, const fe::Layout& rows,
                                const fe::Layout& columns, std::span<const unsigned char> roles) {
  const auto is_fixed = [&](std::int32_t i) {
    return !roles.empty() && roles[i] == la::fixed_entry;
  };
  const auto is_mine = [&](std::int64_t row) {
    return row >= rows.first && row < rows.first + std::ssize(rows.owned);
  };
  const auto for_terms = [&](bool are_mine, const auto& visit) {
    for (std::int32_t i = 0; i < terms.row_count(); ++i) {
      if (is_fixed(i) || is_mine(rows.numbers[i]) != are_mine) continue;
      terms.for_row(i, [&](std::int32_t j, double value) {
        if (!is_fixed(j)) visit(Term{rows.numbers[i], columns.numbers[j], value});
      });
    }
  };

  const std::vector<std::int64_t> firsts = comm.all_gather(std::vector{rows.first});
  std::vector<std::vector<Term>> outgoing(comm.size());
  for_terms(false, [&](const Term& term) {
    outgoing[std::ranges::upper_bound(firsts, term.row) - firsts.begin() - 1].push_back(term);
  });
  const std::vector<std::vector<Term>> incoming = comm.exchange(outgoing);
  const auto for_all = [&](const auto& visit) {
    for_terms(true, visit);
    for (const auto& list : incoming) std::ranges::for_each(list, visit);
    for (const std::int32_t i : rows.owned) {
      if (is_fixed(i)) visit(Term{rows.numbers[i], rows.numbers[i], 1});
    }
  };

  fe::OwnedRows matrix;
  matrix.starts.resize(rows.owned.size() + 1);
  for_all([&](const Term& term) { ++matrix.starts[term.row - rows.first + 1]; });
  std::partial_sum(matrix.starts.begin(), matrix.starts.end(), matrix.starts.begin());
  matrix.columns.resize(matrix.starts.back());
  matrix.values.resize(matrix.starts.back());
  std::vector<std::int64_t> next = matrix.starts;
  for_all([&](const Term& term) {
    const std::int64_t k = next[term.row - rows.first]++;
    matrix.columns[k] = term.column;
    matrix.values[k] = term.value;
  });
  merge_columns(matrix);
  return matrix;
}

namespace fe {

Layout layout_of(const GatherScatter& joined, std::size_t vector_size) {
  Layout layout{.numbers = joined.number_unknowns(vector_size)};
  std::vector<bool> is_copy(vector_size);
  for (const std::int32_t entry : joined.copies()) is_copy[entry] = true;
  const auto count = static_cast<std::int64_t>(vector_size - joined.copies().size());
  layout.size = joined.comm().total(count);
  layout.first = joined.comm().total_before(count);
  layout.owned.resize(count);
  for (std::int32_t i = 0; i < std::ssize(is_copy); ++i) {
    if (!is_copy[i]) layout.owned[layout.numbers[i] - layout.first] = i;
  }
  return layout;
}

OwnedOperator::OwnedOperator(const LinearOperator& a, std::span<const std::int32_t> fixed)
    : a_(a),
      layout_(layout_of(a.gather_scatter(), a.size())),
      x_(a.allocate_vector()),
      y_(a.allocate_vector()) {
  require(a.precision() == Precision::fp64 && a.size() == a.input_size(),
          "an operator on owned unknowns must be square, and of double precision");
  const std::vector<unsigned char> roles = la::roles_of(a, fixed);
  for (std::int32_t k = 0; k < std::ssize(layout_.owned); ++k) {
    if (roles[layout_.owned[k]] == la::fixed_entry) fixed_.push_back(k);
  }
}

void OwnedOperator::apply(std::span<const double> x, std::span<double> y) const {
  require(x.size() == y.size(), "the input has {} entries, but the output {}", x.size(), y.size());
  std::vector<double> free(x.begin(), x.end());
  for (const std::int32_t k : fixed_) free.at(k) = 0;
  put(free, x_);
  a_.apply(x_, y_);
  take(y_, free);
  for (const std::int32_t k : fixed_) free[k] = x[k];
  std::ranges::copy(free, y.begin());
}

void OwnedOperator::diagonal(std::span<double> result) const {
  a_.diagonal(y_);
  take(y_, result);
  for (const std::int32_t k : fixed_) result[k] = 1;
}

void OwnedOperator::take(const Memory& vector, std::span<double> owned) const {
  solvers::check_vector("the vector", vector, a_);
  require(owned.size() == layout_.owned.size(), "this rank owns {} unknowns, not {}",
          layout_.owned.size(), owned.size());
  const std::vector<double> values = Buffer<double>(vector).download();
  for (std::size_t k = 0; k < owned.size(); ++k) owned[k] = values[layout_.owned[k]];
}

void OwnedOperator::put(std::span<const double> owned, const Memory& vector) const {
  solvers::check_vector("the vector", vector, a_);
  require(owned.size() == layout_.owned.size(), "this rank owns {} unknowns, not {}",
          layout_.owned.size(), owned.size());
  std::vector<double> values(a_.size());
  for (std::size_t k = 0; k < owned.size(); ++k) values[layout_.owned[k]] = owned[k];
  Buffer<double>(vector).write(values);
  a_.gather_scatter().copy_from_owners(vector);
}

}  // namespace fe
}  // namespace kiln
