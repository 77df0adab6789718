#include "solvers/multigrid/interpolation.hpp"

#include <atomic>
#include <cmath>

#include "engine/restriction_state.hpp"
#include "kiln/transfer.hpp"
#include "la/device_sparse.hpp"
#include "la/entries.hpp"
#include "support/least.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace kiln::solvers {
namespace {

Memory element_shares(const Rung& rung, Precision precision) {
  const auto inverted = [&](auto values) {
    in_parallel(std::ssize(values), 1 << 16, [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t i = first; i < end; ++i) values[i] = values[i] > 1 ? 1 / values[i] : 1;
    });
    return Memory(rung.a.device().upload(values));
  };
  std::vector<float> counts = cells_at_entries(rung);
  return precision == Precision::fp32 ? inverted(std::move(counts))
                                      : inverted(copied_vector<double>(counts));
}

/// From the coarse functions to the fine ones, along one axis of tensor cells.
DenseMatrix along_axis(const Space& from, const Functions& coarse_functions, const Space& to,
                       const Functions& fine_functions) {
  const std::vector<double>& nodes = to.basis().nodes();
  const Basis nodal = nodes.empty() || from.basis().nodes().empty()
                          ? Basis::projection(from.basis(), to.basis())
                          : Basis(1, from.basis().nodes(), {nodes, std::vector(nodes.size(), 0.0)});
  DenseMatrix matrix{nodal.interpolation(), to.basis().order() + 1, from.basis().order() + 1};
  if (coarse_functions) matrix = matrix * *coarse_functions;
  if (fine_functions) matrix = least_squares(*fine_functions, matrix, "a modal basis");
  if (coarse_functions || fine_functions) matrix.entries = symmetrised(matrix.entries);
  return matrix;
}

/// The same for a whole cell.
DenseMatrix tensor_power(const DenseMatrix& line, int dimension) {
  DenseMatrix whole{
      {}, engine::power(line.rows, dimension), engine::power(line.columns, dimension)};
  for (int row = 0; row < whole.rows; ++row) {
    for (int column = 0; column < whole.columns; ++column) {
      double value = 1;
      for (int d = 0, i = row, j = column; d < dimension; ++d, i /= line.rows, j /= line.columns) {
        value *= line(i % line.rows, j % line.columns);
      }
      whole.entries.push_back(value);
    }
  }
  return whole;
}

/// Element by element, with a contraction along each axis.
LinearOperator by_contractions(const Rung& coarse, const Rung& fine, const DenseMatrix& matrix,
                               Precision precision) {
  const Space &from = coarse.tensor.value(), &to = fine.tensor.value();
  const std::vector<double> zeros(to.basis().order() + 1);
  const Basis basis = Basis::from_matrices(to.basis().dimension(), {zeros, zeros}, matrix.entries,
                                           std::vector<double>(matrix.entries.size()));
  const Memory shares = element_shares(fine, precision);
  const Transfer transfer =
      order_transfer(Space(from.restriction(), basis), to.restriction(), shares, {precision});
  transfer.to_fine.prepare();
  transfer.to_coarse.prepare();
  return LinearOperator(transfer.to_fine).with_transpose(transfer.to_coarse);
}

/// A place in an element, packed so that the first element's is the least.
struct Slot {
  static constexpr std::int64_t none = INT64_MAX;

  static Slot of(std::int64_t key) {
    const auto bits = [&](int first, int mask) { return static_cast<int>(key >> first & mask); };
    return {bits(56, 0x7f), bits(25, INT32_MAX), bits(10, 0x7fff), bits(0, 0x3ff)};
  }
  [[nodiscard]] std::int64_t key() const {
    return std::int64_t{block} << 56 | std::int64_t{element} << 25 | node << 10 | component;
  }

  int block, element, node, component;
};

/// For each row of `size` entries, the key of its first slot.
std::vector<std::int64_t> first_slots(const Rung& rung, int size) {
  auto keys = filled_vector(rung.a.input_size() / size, Slot::none);
  for (int block = 0; block < std::ssize(rung.cells); ++block) {
    const engine::RestrictionState& map = rung.cells[block].restriction.state();
    in_parallel(map.elements, 4096, [&](std::int64_t first, std::int64_t end) {
      for (auto e = static_cast<std::int32_t>(first); e < end; ++e) {
        for (int node = 0, nodes = map.nodes_per_element(); node < nodes; ++node) {
          for (int c = 0; c < map.components; c += size) {
            const auto entry = static_cast<std::uint32_t>(map.position(e, node, c));
            lower_to(keys[size == 1 ? entry : entry / size], Slot{block, e, node, c}.key());
          }
        }
      }
    });
  }
  return keys;
}

/// A row for each node, from the first element that has it and its block's table. On simplices that
/// is fewer numbers than the elements' indices. It needs no kernel of its own.
LinearOperator by_sparse_rows(const Rung& coarse, const Rung& fine,
                              const std::vector<DenseMatrix>& tables, Precision precision) {
  const Device& device = fine.a.device();
  const la::Components components = la::components_of(fine.a);
  const int size = components.are_interleaved ? components.count : 1;
  const std::vector<std::int64_t> slots = first_slots(fine, size);
  std::vector<float> ranks;
  if (fine.solver_joined()) {
    ranks.resize(fine.a.input_size());
    for (std::size_t i = 0; i < ranks.size(); ++i) ranks[i] = slots[i / size] != Slot::none ? 1 : 0;
    ranks = la::combined(device, fine.solver_joined(), std::move(ranks));
  }
  const auto write = [&](std::int32_t row, RowWriter& writer) {
    if (slots[row] == Slot::none) return;
    const auto [block, e, node, component] = Slot::of(slots[row]);
    const engine::RestrictionState& map = coarse.cells[block].restriction.state();
    const double share = ranks.empty() ? 1 : 1.0 / ranks[std::size_t{1} * row * size];
    for (int j = 0; j < tables[block].columns; ++j) {
      const double value = tables[block](node, j);
      if (std::abs(value) < 1e-12) continue;
      writer.add(static_cast<std::int32_t>(map.position(e, j, component)) / size, share * value);
    }
  };
  const Sparse matrix = by_rows(static_cast<std::int32_t>(slots.size()),
                                static_cast<std::int32_t>(coarse.a.input_size() / size), write);
  return la::summed(la::on_device(device, matrix, size, precision), fine.joined, coarse.joined)
      .with_transpose(la::summed(la::on_device(device, transposed(matrix), size, precision),
                                 coarse.joined, fine.joined));
}

LinearOperator in_plain_axes(const Rung& coarse, const Functions& coarse_functions,
                             const Rung& fine, const Functions& fine_functions,
                             Precision precision) {
  std::vector<DenseMatrix> tables;
  if (!fine.tensor) {
    for (const Cells& cells : fine.cells) {
      const fe::Element& from = coarse.cells[tables.size()].element;
      tables.push_back(from.tabulate(cells.element.interpolation_points()).values);
    }
    return by_sparse_rows(coarse, fine, tables, precision);
  }
  const Space& from = coarse.tensor.value();
  const DenseMatrix line = along_axis(from, coarse_functions, *fine.tensor, fine_functions);
  // A GPU multiplies by so few entries as fast as it launches, and then has two kernels fewer to
  // build.
  constexpr std::size_t few = 2'000'000;
  if (!fine.a.device().info().is_gpu || fine.joined.comm().size() > 1 ||
      fine.a.input_size() * from.basis().nodes_per_element() > few) {
    return by_contractions(coarse, fine, line, precision);
  }
  return by_sparse_rows(coarse, fine, {tensor_power(line, from.basis().dimension())}, precision);
}

LinearOperator in_axes(const LinearOperator& plain, const fe::Constraints& from,
                       const fe::Constraints& to) {
  const auto apply = [=, turned = plain.allocate_input()](const Memory& x, const Memory& y) {
    turned.copy_from(x);
    from.from_axes(turned);
    plain.apply(turned, y);
    to.load_to_axes(y);
  };
  return {plain.device(), plain.size(), plain.input_size(), apply, plain.precision()};
}

}  // namespace

std::vector<float> cells_at_entries(const Rung& rung) {
  auto counts = filled_vector<float>(rung.a.input_size());
  for (const Cells& cells : rung.cells) {
    const engine::RestrictionState& map = cells.restriction.state();
    const int nodes = map.nodes_per_element();
    in_parallel(map.elements, 256, [&](std::int64_t first, std::int64_t end) {
      const bool is_alone = end - first == map.elements;
      for (auto e = static_cast<std::int32_t>(first); e < end; ++e) {
        for (int node = 0; node < nodes; ++node) {
          const bool is_contended = !is_alone && !map.is_local() && map.ranks[node] >= 0;
          for (int c = 0; c < map.components; ++c) {
            float& count = counts[map.position(e, node, c)];
            if (is_contended) std::atomic_ref(count).fetch_add(1, std::memory_order_relaxed);
            if (!is_contended) ++count;
          }
        }
      }
    });
  }
  return la::combined(rung.a.device(), rung.solver_joined(), std::move(counts));
}

LinearOperator interpolation(const Rung& coarse, const Functions& coarse_functions,
                             const Rung& fine, const Functions& fine_functions,
                             Precision precision) {
  LinearOperator result = in_plain_axes(coarse, coarse_functions, fine, fine_functions, precision);
  if (fine.axes && coarse.axes) {
    result = in_axes(result, *coarse.axes, *fine.axes)
                 .with_transpose(in_axes(result.transposed(), *fine.axes, *coarse.axes));
  }
  return result.with_gather_scatter(fine.solver_joined(), coarse.solver_joined());
}

}  // namespace kiln::solvers
