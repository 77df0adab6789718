#include "engine/unfused/block_steps.hpp"

#include <algorithm>
#include <set>
#include <utility>

#include "engine/matrix.hpp"
#include "support/multiversion.hpp"

namespace kiln::engine {
namespace {

using Half [[gnu::vector_size(row_multiple / 2 * sizeof(double)), gnu::aligned(sizeof(double))]] =
    double;

/// `Outputs` outputs at once, whose sums stay in registers. Lines have their values `length` apart.
template <int Outputs>
[[gnu::always_inline]] inline void multiply_some(const Product& p, int first, std::size_t length,
                                                 const double* from, double* to) {
  const int inputs = p.inputs;
  const bool adds = p.adds;
  const double* matrix = p.matrix.data() + std::ptrdiff_t{first} * inputs;
  to += first * length;
  for (int a = p.outer; a > 0; --a, from += inputs * length, to += p.outputs * length) {
    for (std::size_t b = 0; b < length; b += row_multiple) {
      Half low[Outputs] = {};   // NOLINT(modernize-avoid-c-arrays): a template drops the attributes
      Half high[Outputs] = {};  // NOLINT(modernize-avoid-c-arrays)
      for (int k = 0; k < inputs; ++k) {
        const Half* values = reinterpret_cast<const Half*>(from + k * length + b);
#pragma GCC unroll 8
        for (int o = 0; o < Outputs; ++o) {
          low[o] += matrix[o * inputs + k] * values[0];
          high[o] += matrix[o * inputs + k] * values[1];
        }
      }
#pragma GCC unroll 8
      for (int o = 0; o < Outputs; ++o) {
        Half* sums = reinterpret_cast<Half*>(to + o * length + b);
        sums[0] = adds ? sums[0] + low[o] : low[o];
        sums[1] = adds ? sums[1] + high[o] : high[o];
      }
    }
  }
}

KILN_FOR_EACH_CPU void multiply_one(const Product& p, const Block& block) {
  const std::size_t length = p.inner * block.width;
  const double* from = block.row(p.from);
  double* to = block.row(p.to);
  int first = 0;
  for (; p.outputs - first > 5; first += 4) multiply_some<4>(p, first, length, from, to);
  switch (p.outputs - first) {
    case 1:
      return multiply_some<1>(p, first, length, from, to);
    case 2:
      return multiply_some<2>(p, first, length, from, to);
    case 3:
      return multiply_some<3>(p, first, length, from, to);
    case 4:
      return multiply_some<4>(p, first, length, from, to);
    default:
      return multiply_some<5>(p, first, length, from, to);
  }
}

void orient(const RestrictionState& map, const Block& block, std::size_t row) {
  const int nodes = map.nodes_per_element();
  for (int c = 0; c < map.components; ++c, row += nodes) {
    for (int lane = 0; lane < block.count; ++lane) {
      const std::int8_t* factors = &map.factors[3 * map.first_slot(block.first + lane)];
      double* value = block.row(row) + lane;
      double before = 0;
      for (int node = 0; node < nodes; ++node, factors += 3, value += block.width) {
        double sum = factors[1] * *value;
        if (factors[0] != 0) sum += factors[0] * before;
        if (factors[2] != 0) sum += factors[2] * value[block.width];
        before = std::exchange(*value, sum);
      }
    }
  }
}

}  // namespace

Restriction by_element_like(const RestrictionState& map) {
  const int nodes = map.nodes_per_element();
  return Restriction::strided(map.device, map.elements, nodes, map.components,
                              {1, static_cast<std::int64_t>(map.slots()), nodes},
                              map.slots() * map.components);
}

std::vector<double> factor_of(const Basis& basis, Evaluation evaluation, int quantity, int axis) {
  const bool is_value = evaluation == Evaluation::value;
  if (basis.is_tensor()) {
    return is_value || quantity != axis ? basis.interpolation() : basis.derivative();
  }
  const std::vector<double> all = is_value ? basis.interpolation() : basis.derivative();
  const std::ptrdiff_t size = std::ssize(all) / basis.quantities(evaluation);
  return {all.begin() + quantity * size, all.begin() + (quantity + 1) * size};
}

Product along(const Basis& basis, int axis, std::vector<double> matrix, std::size_t from,
              std::size_t to) {
  const int nodes = basis.is_tensor() ? basis.order() + 1 : basis.nodes_per_element();
  const int points = basis.is_tensor() ? basis.rule().size() : basis.points_per_element();
  return {std::move(matrix),   nodes, points, power(nodes, axes_of(basis) - 1 - axis),
          power(points, axis), from,  to};
}

void multiply(const std::vector<Product>& products, const Block& block) {
  for (const Product& product : products) multiply_one(product, block);
}

std::vector<Product> transposed(const std::vector<Product>& forward) {
  std::vector<Product> backward;
  std::set<std::size_t> written;
  for (auto p = forward.rbegin(); p != forward.rend(); ++p) {
    written.erase(p->to);
    backward.push_back({Matrix{p->matrix, p->outputs, p->inputs}.transposed().entries, p->outputs,
                        p->inputs, p->outer, p->inner, p->to, p->from,
                        !written.insert(p->from).second});
  }
  return backward;
}

BlockMap::BlockMap(Restriction restriction) : restriction_(std::move(restriction)) {
  if (!map().is_local()) {
    nodes_ = map().slot_nodes_on_device();
    return;
  }
  for (std::size_t c = 0; c < static_cast<std::size_t>(map().components); ++c) {
    for (int node = 0; node < map().nodes_per_element(); ++node) {
      places_.emplace_back(c * map().layout.component_stride + map().place_of(node),
                           places_.size());
    }
  }
  std::ranges::sort(places_);
}

template <class Real, class Move>
void BlockMap::visit(Real* vector, const Block& block, std::size_t row, const Move& move) const {
  const RestrictionState& m = map();
  const std::size_t pitch = block.width;
  vector += m.offset;
  if (!m.is_local()) {
    const int nodes = m.nodes_per_element();
    const std::size_t stride = m.node_stride;
    const auto* index = static_cast<const std::int32_t*>(nodes_.address());
    index += m.first_slot(block.first);
    for (int lane = 0; lane < block.count; ++lane, index += nodes) {
      double* value = block.row(row) + lane;
      for (int c = 0; c < m.components; ++c) {
        Real* component = vector + c * m.component_stride;
        for (int n = 0; n < nodes; ++n, value += pitch) move(component[index[n] * stride], *value);
      }
    }
    return;
  }
  for (int lane = 0; lane < block.count;) {
    const int skipped = (block.first + lane) % m.layout.lanes;
    const std::int64_t batch = block.first + lane - skipped;
    const std::size_t width = std::min<std::int64_t>(m.layout.lanes, m.elements - batch);
    const int run = std::min(static_cast<int>(width) - skipped, block.count - lane);
    constexpr int together = 4;
    const int taken = run >= together ? together : 1;
    Real* entries = vector + batch * m.element_stride + skipped;
    double* const first = block.row(row) + lane;
    for (const auto& [place, index] : places_) {
      constexpr std::uintptr_t bytes_ahead = 4096;
      // NOLINTNEXTLINE(performance-no-int-to-ptr): it may lie past the vector.
      __builtin_prefetch(reinterpret_cast<const void*>(
          reinterpret_cast<std::uintptr_t>(entries + place * width) + bytes_ahead));
      double* const values = first + index * pitch;
      if (taken == 1) {
        move(entries[place * width], *values);
      } else {
#pragma GCC ivdep
        for (int k = 0; k < together; ++k) move(entries[place * width + k], values[k]);
      }
    }
    lane += taken;
  }
}

void BlockMap::gather(const Memory& vector, const Block& block, std::size_t row) const {
  with_reals(vector, [&](const auto* entries) {
    visit(entries, block, row, [](auto entry, double& value) { value = entry; });
  });
  if (!map().factors.empty()) orient(map(), block, row);
}

void BlockMap::scatter(const Block& block, std::size_t row, const Memory& vector, bool adds) const {
  with_reals(vector, [&]<class Real>(Real* entries) {
    if (adds) {
      visit(entries, block, row, [](Real& sum, double value) { sum += static_cast<Real>(value); });
    } else {
      visit(entries, block, row, [](Real& to, double value) { to = static_cast<Real>(value); });
    }
  });
}

}  // namespace kiln::engine
