#include "solvers/multigrid/needles.hpp"

#include <algorithm>

#include "embedded/solvers.hpp"
#include "engine/restriction_state.hpp"
#include "la/device_sparse.hpp"
#include "la/entries.hpp"
#include "solvers/multigrid/modal.hpp"
#include "support/parallel.hpp"

namespace kiln::solvers {
namespace {

/// One component of one long cell.
struct Needle {
  const engine::RestrictionState* map;
  const CellFactors* factors;
  double unit;
  std::int32_t element;
  int component, axis;

  /// The node in slice `along`, at the places j and k of the other axes.
  [[nodiscard]] std::int32_t entry(int along, int j, int k) const {
    const int n = map->n;
    const std::array strides{1, n, n * n};
    const int node =
        along * strides[axis] + j * strides[(axis + 1) % 3] + k * strides[(axis + 2) % 3];
    return static_cast<std::int32_t>(map->position(element, node, component));
  }
};

std::vector<Needle> find_needles(const Rung& rung, const Survey& survey) {
  std::vector<Needle> needles;
  const std::vector<Operator> parts = rung.a.parts();
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const Survey::Part& part = survey.parts[i];
    for (std::int32_t index = 0; index < std::ssize(part.factors); ++index) {
      const int axis = needle_axis(part.shape, part.factors[index]);
      if (axis < 0) continue;
      const engine::RestrictionState& map = trial_field(parts[i]).restriction.value().state();
      const std::int32_t e = index / map.components;
      needles.push_back(
          {&map, &part.factors[index], part.units[e], e, index % map.components, axis});
    }
  }
  return needles;
}

/// The `entries` of needles.okl. Each free node goes to the first needle of the first rank.
std::vector<std::int32_t> share_out(const Rung& rung, std::span<const Needle> needles,
                                    std::vector<unsigned char> is_open) {
  const std::int64_t n = rung.order + 1;
  std::vector<std::int32_t> entries(needles.size() * n * n * n);
  in_parallel(std::ssize(needles), 64, [&](std::int64_t first, std::int64_t end) {
    std::int32_t* next = entries.data() + first * n * n * n;
    for (const Needle& needle : needles.subspan(first, end - first)) {
      for (int k = 0; k < n; ++k) {
        for (int j = 0; j < n; ++j) {
          for (int along = 0; along < n; ++along) *next++ = needle.entry(along, j, k);
        }
      }
    }
  });
  if (rung.joined) {
    const auto rank = static_cast<float>(rung.joined.comm().rank());
    std::vector<float> ranks(is_open.size(), HUGE_VALF);
    for (const std::int32_t entry : entries) ranks[entry] = rank;
    ranks = la::combined(rung.a.device(), rung.joined, std::move(ranks), Comm::Op::min);
    for (std::size_t i = 0; i < ranks.size(); ++i) is_open[i] = is_open[i] && ranks[i] == rank;
  }
  for (std::int32_t& entry : entries) entry = std::exchange(is_open[entry], 0) ? entry : -1;
  return entries;
}

/// The nodes of the long edges, each once.
struct Edges {
  Edges(const Rung& rung, std::span<const Needle> needles) {
    const int n = rung.order + 1;
    std::vector<std::int32_t> numbers(rung.a.input_size(), -1);
    for (int corner = 0; corner < 4; ++corner) {
      for (const Needle& needle : needles) {
        for (int along = 0; along < n; ++along) {
          const auto entry = needle.entry(along, corner % 2 * (n - 1), corner / 2 * (n - 1));
          if (numbers[entry] < 0) {
            numbers[entry] = static_cast<std::int32_t>(entries.size());
            entries.push_back(entry);
          }
          places.push_back(numbers[entry]);
        }
      }
    }
    if (!rung.joined) return;
    const std::vector<std::int64_t> unknowns = rung.joined.number_unknowns(numbers.size());
    std::vector<std::int64_t> labels(entries.size());
    std::ranges::transform(entries, labels.begin(), [&](std::int32_t i) { return unknowns[i]; });
    joined = GatherScatter(rung.a.device(), rung.joined.comm(), labels);
  }

  std::vector<std::int32_t> entries;
  std::vector<std::int32_t> places;  ///< Those of needles.okl.
  GatherScatter joined;
};

/// From the cells' sums to the values on the edges: each over the energy of its function.
Sparse over_energies(const Device& device, std::span<const Needle> needles, const Edges& edges,
                     const LineIntegrals& line, const Surroundings& around) {
  const std::size_t n = line.masses.size();
  std::vector<double> energies(edges.entries.size()), counts(energies.size());
  for (std::size_t i = 0; i < edges.places.size(); ++i) {
    const Needle& needle = needles[i / n % needles.size()];
    const auto along = [&](int d) { return needle.factors->gradients[d % 3][d % 3]; };
    const double mass = line.masses[i % n];
    // A hat has a mass of 2/3 and a stiffness of 1/2.
    const double across = (along(needle.axis + 1) + along(needle.axis + 2)) * mass / 3;
    const double rest = along(needle.axis) * line.stiffnesses[i % n] + needle.factors->value * mass;
    energies[edges.places[i]] += needle.unit * (across + rest * 4 / 9);
    counts[edges.places[i]] += 1;
  }
  energies = la::combined(device, edges.joined, std::move(energies));
  counts = la::combined(device, edges.joined, std::move(counts));
  // Into any other cell the function falls as steeply as a node's own, but over a hat's width.
  const double widening = 2.0 / 3 / line.masses.front();
  const Buckets sums(edges.places, edges.entries.size());
  const auto write = [&](std::int32_t place, RowWriter& writer) {
    const std::int32_t entry = edges.entries[place];
    if (around.roles[entry] == la::fixed_entry) return;
    const double cut = std::max(1 - counts[place] / around.cells[entry], 0.0);
    const double outside = cut * around.diagonal[entry] + widening * around.other(entry);
    for (const std::int64_t i : sums.of(place)) {
      writer.add(static_cast<std::int32_t>(i), 1 / (energies[place] + widening * outside));
    }
  };
  return by_rows(static_cast<std::int32_t>(energies.size()),
                 static_cast<std::int32_t>(edges.places.size()), write);
}

}  // namespace

LinearOperator needle_smoother(const Rung& rung, const Functions& functions, const Survey& survey,
                               const Surroundings& around) {
  const LinearOperator a = rung.matrix();
  const Device& device = a.device();
  const Precision precision = a.precision();
  const int n = rung.order + 1;
  const LineIntegrals line = line_integrals(rung.tensor.value().basis().nodes(), functions);
  const std::vector<Needle> needles = find_needles(rung, survey);
  const Edges edges(rung, needles);
  const LinearOperator solve = la::summed(
      la::on_device(device, over_energies(device, needles, edges, line, around), 1, precision),
      edges.joined, {});

  const auto build = [&](std::string_view name) {
    return device.build(Source("kiln/needles.okl", embedded::needles_okl), name,
                        {.defines = {{"real", to_string(engine::type_of(precision))},
                                     {"N", n},
                                     {"WIDTH", device.info().is_gpu ? 1 : n}}});
  };
  const auto add = [collect = build("collect_slices"), spread = build("spread_slices"), solve,
                    slices = needles.size() * n, places = device.upload(edges.places),
                    entries = device.upload(share_out(rung, needles, around.roles)),
                    hat = engine::upload_reals(device, line.hat, precision),
                    parts = solve.allocate_input(),
                    values = solve.allocate_vector()](const Memory& r, const Memory& x) {
    collect(slices, entries, hat, r, parts);
    solve.apply(parts, values);
    spread(slices, entries, hat, places, values, x);
  };
  return la::summed(la::adding(a, add), rung.joined, rung.joined);
}

}  // namespace kiln::solvers
