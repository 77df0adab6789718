#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "kiln/gather_scatter.hpp"
#include "kiln/preconditioners.hpp"
#include "la/entries.hpp"
#include "la/sparse.hpp"
#include "solvers/direct/factors.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

struct Entry {
  std::int32_t row, column;
  double value;
};
using Entries = std::vector<Entry>;

/// Adds what other ranks' elements contribute between unknowns that this rank holds.
void add_neighbours_entries(const GatherScatter& joins, std::size_t size, Entries& entries) {
  if (joins.comm().size() == 1) return;
  std::vector<Entries> outgoing(joins.comm().size());
  for (const GatherScatter::Neighbour& neighbour : joins.neighbours()) {
    std::vector<int> place(size, -1);
    for (int k = 0; k < std::ssize(neighbour.entries); ++k) place[neighbour.entries[k]] = k;
    for (const auto& entry : entries) {
      if (place[entry.row] < 0 || place[entry.column] < 0) continue;
      outgoing[neighbour.rank].push_back({place[entry.row], place[entry.column], entry.value});
    }
  }
  const std::vector<Entries> incoming = joins.comm().exchange(outgoing);
  for (const GatherScatter::Neighbour& neighbour : joins.neighbours()) {
    for (const auto& entry : incoming[neighbour.rank]) {
      entries.push_back(
          {neighbour.entries[entry.row], neighbour.entries[entry.column], entry.value});
    }
  }
}

/// For each entry, the first on this rank that is joined to it, or else itself. Collective.
std::vector<std::int32_t> first_entries(const GatherScatter& joins, std::size_t size) {
  std::vector<std::int32_t> firsts(size);
  std::iota(firsts.begin(), firsts.end(), 0);
  if (!joins) return firsts;
  const std::vector<std::int64_t> numbers = joins.number_unknowns(size);
  std::unordered_map<std::int64_t, std::int32_t> seen;
  for (std::int32_t& entry : firsts) entry = seen.try_emplace(numbers[entry], entry).first->second;
  return firsts;
}

/// The matrix, in which the first of this rank's entries for an unknown stands for all of them. The
/// others, and the fixed ones, have a row and a column of the identity.
Sparse assemble(const Operator& a, const GatherScatter& joins,
                const std::vector<unsigned char>& roles) {
  std::vector<std::int32_t> rows(a.coo_size()), columns(a.coo_size());
  a.coo_pattern(rows, columns);
  const auto on_device = a.device().allocate<double>(a.coo_size());
  a.coo_values(on_device);
  const std::vector<double> values = on_device.download();
  const auto is_fixed = [&](std::int32_t entry) { return roles[entry] == la::fixed_entry; };
  const std::vector<std::int32_t> firsts = first_entries(joins, roles.size());
  Entries entries;
  for (std::size_t k = 0; k < values.size(); ++k) {
    if (is_fixed(rows[k]) || is_fixed(columns[k])) continue;
    entries.push_back({firsts[rows[k]], firsts[columns[k]], values[k]});
  }
  add_neighbours_entries(joins, roles.size(), entries);
  const auto size = static_cast<std::int32_t>(roles.size());
  for (std::int32_t i = 0; i < size; ++i) {
    if (is_fixed(i) || firsts[i] != i) entries.push_back({i, i, 1.0});
  }
  rows.clear();
  for (const Entry& entry : entries) rows.push_back(entry.row);
  const Buckets by_row(rows, size);
  return by_rows(size, size, [&](std::int32_t row, RowWriter& writer) {
    for (const std::int64_t k : by_row.of(row)) writer.add(entries[k].column, entries[k].value);
  });
}

}  // namespace

LinearOperator sparse_lu(const Operator& a, std::span<const std::int32_t> fixed) {
  const LinearOperator shape(a);
  require(shape.precision() == Precision::fp64, "sparse LU needs an operator of double precision");
  require(a.coo_size() <= INT32_MAX, "sparse LU takes up to {} entries, and this operator has {}",
          INT32_MAX, a.coo_size());
  const solvers::Factors factors =
      solvers::factorise(assemble(a, shape.gather_scatter(), la::roles_of(shape, fixed)),
                         solvers::Factorisation::pivoted_lu);
  return {a.device(), shape.size(),
          [factors, joins = shape.gather_scatter()](const Memory& x, const Memory& y) {
            std::vector<double> values = Buffer<double>(x).download();
            factors(values, false);
            Buffer<double>(y).write(values);
            joins.copy_from_owners(y);
          }};
}

}  // namespace kiln
