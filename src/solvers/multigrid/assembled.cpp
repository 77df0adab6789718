#include "solvers/multigrid/assembled.hpp"

#include <algorithm>
#include <thread>

#include "la/entries.hpp"

namespace kiln::solvers {
namespace {

std::vector<std::int32_t> components_of(const Restriction& restriction) {
  std::vector<std::int32_t> components(restriction.size());
  for (int c = 1; c < restriction.components(); ++c) {
    for (std::int32_t element = 0; element < restriction.element_count(); ++element) {
      for (int node = 0; node < restriction.nodes_per_element(); ++node) {
        components[restriction.position(element, node, c)] = c;
      }
    }
  }
  return components;
}

std::vector<unsigned char> owners(const GatherScatter& joined, std::size_t size) {
  std::vector<unsigned char> is_owner(size, 1);
  for (const std::int32_t copy : joined.copies()) is_owner[copy] = 0;
  return is_owner;
}

}  // namespace

std::vector<double> Assembled::combined(std::vector<double> values, Comm::Op op) const {
  if (is_alone()) return values;
  const Buffer<double> buffer = device.upload(values);
  joined.combine(buffer, op);
  return buffer.download();
}

std::vector<double> Assembled::product(std::span<const double> x) const {
  std::vector<double> y(x.size());
  for (std::int32_t row = 0; row < size(); ++row) {
    part.for_row(
        row, [&](std::int32_t column, double value) { y[row] += value * (x[column] - x[row]); });
    y[row] += row_sums[row] * x[row];
  }
  return y;
}

void Assembled::set_row_sums(std::vector<double> sums) {
  row_sums = std::move(sums);
  for (std::int32_t row = 0; row < size(); ++row) {
    double diagonal = row_sums[row];
    part.for_row(row,
                 [&](std::int32_t column, double value) { diagonal -= column == row ? 0 : value; });
    for (std::int64_t k = part.starts[row]; k < part.starts[row + 1]; ++k) {
      if (part.columns[k] == row) part.values[k] = diagonal;
    }
  }
}

SparseAlgebra Assembled::algebra() const {
  if (!device.info().is_gpu) return SparseAlgebra(device.info().compute_units);
  const auto processors = static_cast<int>(std::thread::hardware_concurrency());
  return SparseAlgebra(std::clamp(processors / joined.comm().size(), 1, 16));
}

Assembled assemble(const MultigridLevel& level) {
  const Operator& a = level.a;
  Assembled result{a.device(), LinearOperator(a).gather_scatter()};
  const Buffer<double> values = a.device().allocate<double>(a.coo_size());
  a.coo_values(values);
  std::vector<std::int32_t> rows(values.size()), columns(values.size());
  a.coo_pattern(rows, columns);
  result.part =
      result.algebra().assemble(rows, columns, values.download(), la::roles_of(a, level.fixed));
  result.row_sums = row_sums_of(result.part);
  result.magnitudes = result.combined(diagonal_of(result.part));
  result.components = components_of(level.space.restriction());
  result.is_mine = owners(result.joined, a.input_size());
  return result;
}

void sharpen(Assembled& a, const MultigridLevel& level) {
  const std::vector<unsigned char> roles = la::roles_of(level.a, level.fixed);
  std::vector<double> sums(roles.size());
  std::ranges::transform(roles, sums.begin(),
                         [](unsigned char role) { return role != la::fixed_entry; });
  const Buffer<double> image = a.device.allocate<double>(sums.size());
  level.a.apply(a.device.upload(sums), image);
  sums = image.download();
  for (std::size_t i = 0; i < sums.size(); ++i) sums[i] = roles[i] == la::owned_entry ? sums[i] : 0;
  a.set_row_sums(std::move(sums));
  a.rounding = 1e-26;
}

Gathered gather(const Assembled& a) {
  const Comm& comm = a.joined.comm();
  const std::vector<std::int64_t> numbers = a.joined.number_unknowns(a.size());
  const std::vector<unsigned char> is_owner = owners(a.joined, a.size());
  std::vector<std::int32_t> rows, columns, components;
  std::vector<double> magnitudes, row_sums;
  const std::vector<double> whole_sums = a.combined(a.row_sums);
  for (std::int32_t row = 0; row < a.size(); ++row) {
    a.part.for_row(row, [&](std::int32_t column, double) {
      rows.push_back(static_cast<std::int32_t>(numbers[row]));
      columns.push_back(static_cast<std::int32_t>(numbers[column]));
    });
    if (!is_owner[row]) continue;
    magnitudes.push_back(a.magnitudes[row]);
    row_sums.push_back(whole_sums[row]);
    components.push_back(a.components[row]);
  }

  Assembled whole{a.device};
  whole.magnitudes = comm.all_gather(magnitudes);
  whole.components = comm.all_gather(components);
  whole.is_mine.assign(whole.components.size(), 1);
  rows = comm.all_gather(rows);
  columns = comm.all_gather(columns);
  const SparseAlgebra algebra = a.algebra();
  whole.part = algebra.assemble(rows, columns, comm.all_gather(a.part.values), whole.is_mine);
  whole.set_row_sums(comm.all_gather(row_sums));
  whole.rounding = a.rounding;
  const auto selection = [&](bool has_copies) {
    return algebra.by_rows(a.size(), whole.size(), [&](std::int32_t row, RowWriter& writer) {
      if (has_copies || is_owner[row]) writer.add(static_cast<std::int32_t>(numbers[row]), 1);
    });
  };
  return {whole, selection(true), transposed(selection(false))};
}

}  // namespace kiln::solvers
