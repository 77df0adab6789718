#include "solvers/multigrid/chains.hpp"

#include <algorithm>
#include <atomic>
#include <bit>
#include <cmath>

#include "engine/restriction_state.hpp"
#include "kiln/element/rule.hpp"
#include "la/entries.hpp"
#include "support/parallel.hpp"

namespace kiln::solvers {
namespace {

/// A line of nodes in the reference cell, and the integrals of the function that is 1 along it.
struct Line {
  int axis = 0, first = 0, stride = 0;
  double mass = 0;
  std::array<std::array<double, 3>, 3> stiffness{};
};

std::vector<Line> tensor_lines(int dimension, const LineIntegrals& integrals) {
  const std::vector<double>&masses = integrals.masses, &stiffnesses = integrals.stiffnesses;
  const int n = static_cast<int>(masses.size());
  std::vector<Line> lines;
  for (int axis = 0; axis < dimension; ++axis) {
    for (int first = 0; first < engine::power(n, dimension); ++first) {
      const auto place = [&](int d) { return first / engine::power(n, d) % n; };
      if (place(axis) > 0) continue;
      Line line{axis, first, engine::power(n, axis), 2};
      for (int d = 0; d < dimension; ++d) line.mass *= d == axis ? 1 : masses[place(d)];
      for (int d = 0; d < dimension; ++d) {
        if (d != axis) line.stiffness[d][d] = line.mass * stiffnesses[place(d)] / masses[place(d)];
      }
      lines.push_back(line);
    }
  }
  return lines;
}

std::vector<Line> prism_lines(int order) {
  const fe::Rule rule = fe::quadrature(Shape::triangle, 2 * order);
  const fe::Table table =
      fe::Element(fe::Family::lagrange, Shape::triangle, order).tabulate(rule.points);
  const int count = table.values.columns, points = table.values.rows;
  std::vector<Line> lines;
  for (int node = 0; node < count; ++node) {
    Line line{2, node, count};
    for (int q = 0; q < points; ++q) {
      line.mass += 2 * rule.weights[q] * table.values(q, node) * table.values(q, node);
      for (int k = 0; k < 4; ++k) {
        line.stiffness[k / 2][k % 2] += 2 * rule.weights[q] *
                                        table.derivatives(k / 2 * points + q, node) *
                                        table.derivatives(k % 2 * points + q, node);
      }
    }
    lines.push_back(line);
  }
  return lines;
}

/// One component of one cell.
struct Cell {
  const engine::RestrictionState* map;
  const std::vector<Line>* lines;
  const CellFactors* factors;
  double unit;
  std::int32_t element;
  int component, axis;
  float stiffness;  ///< Of `axis` over the rest.

  [[nodiscard]] std::int32_t entry(const Line& line, int place) const {
    return static_cast<std::int32_t>(
        map->position(element, line.first + place * line.stride, component));
  }
};

/// Stiffer cells choose first. `is_inside` marks the entries between the ends of a segment.
void claim_segments(std::span<const Cell> cells, std::span<const unsigned char> roles,
                    Chains& chains) {
  std::vector<const Cell*> order;
  for (const Cell& cell : cells) {
    if (cell.axis >= 0) order.push_back(&cell);
  }
  std::ranges::stable_sort(order, std::greater(),
                           [](const Cell* cell) { return std::ilogb(cell->stiffness) / 2; });
  std::vector<unsigned char> is_inside(roles.size());
  std::vector<std::int32_t> entries(chains.inner + 2);
  const std::span<const std::int32_t> inside = std::span(entries).subspan(1, chains.inner);
  const auto is_open = [&](std::int32_t end) {
    return !is_inside[end] && chains.at[end][1] == Chains::none;
  };
  const auto is_untouched = [&](std::int32_t entry) {
    return !is_inside[entry] && chains.at[entry][0] == Chains::none &&
           roles[entry] != la::fixed_entry;
  };
  for (const Cell* cell : order) {
    for (const Line& line : *cell->lines) {
      if (line.axis != cell->axis || is_inside[cell->entry(line, 1)]) continue;
      for (int k = 0; k < std::ssize(entries); ++k) entries[k] = cell->entry(line, k);
      const std::array ends{entries.front(), entries.back()};
      if (ends[0] == ends[1] || !std::ranges::all_of(ends, is_open) ||
          !std::ranges::all_of(inside, is_untouched)) {
        continue;
      }
      for (const std::int32_t end : ends) {
        chains.at[end][chains.at[end][0] == Chains::none ? 0 : 1] =
            static_cast<std::int32_t>(chains.segments.size());
      }
      for (const std::int32_t entry : inside) is_inside[entry] = 1;
      chains.segments.push_back({ends});
      chains.between.insert(chains.between.end(), inside.begin(), inside.end());
    }
  }
}

/// Terms are cut to 16 bits, so that a few that matter add up exactly, in whatever order they come.
void add(double& sum, double term) {
  const auto bits = std::bit_cast<std::uint64_t>(term) & ~((std::uint64_t{1} << 36) - 1);
  std::atomic_ref(sum).fetch_add(std::bit_cast<double>(bits), std::memory_order_relaxed);
}

/// Every cell that has a segment adds to it, whatever its own stiff axis.
void add_energies(const Cell& cell, Chains& chains) {
  const CellFactors& factors = *cell.factors;
  for (const Line& line : *cell.lines) {
    const std::int32_t start = cell.entry(line, 0), next = cell.entry(line, 1);
    for (const std::int32_t index : chains.at[start]) {
      if (index == Chains::none) break;
      Segment& segment = chains.segments[index];
      const int beside = segment.ends[0] == start ? 0 : chains.inner - 1;
      if (chains.between[std::size_t{1} * index * chains.inner + beside] != next) continue;
      double across = factors.value * line.mass;
      for (int k = 0; k < 9; ++k) {
        across += factors.gradients[k / 3][k % 3] * line.stiffness[k / 3][k % 3];
      }
      add(segment.link, cell.unit * factors.gradients[line.axis][line.axis] * line.mass / 4);
      add(segment.rest, cell.unit * std::max(across, 0.0) / 2);
      std::atomic_ref(segment.cells).fetch_add(1, std::memory_order_relaxed);
    }
  }
}

}  // namespace

Chains find_chains(const Rung& rung, const Survey& survey, const LineIntegrals& line,
                   std::span<const unsigned char> roles) {
  const std::vector<Operator> parts = rung.a.parts();
  std::vector<std::vector<Line>> lines(parts.size());
  std::vector<Cell> cells;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Survey::Part& part = survey.parts[i];
    if (part.shape == Shape::point) continue;
    const Field& trial = trial_field(parts[i]);
    const engine::RestrictionState& map = trial.restriction.value().state();
    lines[i] = part.shape == Shape::prism ? prism_lines(rung.order)
                                          : tensor_lines(trial.basis.value().dimension(), line);
    for (const CellFactors& factors : part.factors) {
      const auto index = static_cast<std::int32_t>(&factors - part.factors.data());
      const std::int32_t e = index / map.components;
      const int axis = line_axis(part.shape, factors);
      const auto& g = factors.gradients;
      const float stiffness = axis < 0
                                  ? 0
                                  : g[axis][axis] / (g[(axis + 1) % 3][(axis + 1) % 3] +
                                                     g[(axis + 2) % 3][(axis + 2) % 3] + 1e-30F);
      cells.push_back(
          {&map, &lines[i], &factors, part.units[e], e, index % map.components, axis, stiffness});
    }
  }
  Chains chains{.inner = rung.order - 1};
  chains.at.assign(roles.size(), {Chains::none, Chains::none});
  claim_segments(cells, roles, chains);
  in_parallel(std::ssize(cells), 256, [&](std::int64_t first, std::int64_t end) {
    for (std::int64_t i = first; i < end; ++i) add_energies(cells[i], chains);
  });
  return chains;
}

}  // namespace kiln::solvers
