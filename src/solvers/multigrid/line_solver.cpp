#include "solvers/multigrid/line_solver.hpp"

#include <algorithm>

#include "embedded/solvers.hpp"
#include "engine/reals.hpp"
#include "kiln/element/line.hpp"
#include "la/device_sparse.hpp"
#include "la/entries.hpp"
#include "solvers/multigrid/chains.hpp"
#include "support/parallel.hpp"

namespace kiln::solvers {
namespace {

constexpr std::int32_t none = Chains::none;

/// An end of a segment, and the segment that leads on from there.
struct Stop {
  std::int32_t entry, segment;
};

/// The stops of each line, from the longest down. A ring is opened, and loses a segment.
std::vector<std::vector<Stop>> walk(const Chains& chains) {
  std::vector<std::vector<Stop>> lines;
  std::vector<unsigned char> is_seen(chains.at.size());
  const auto far_end = [&](std::int32_t segment, std::int32_t entry) {
    const auto [one, other] = chains.segments[segment].ends;
    return one == entry ? other : one;
  };
  const auto follow = [&](std::int32_t entry) {
    std::vector<Stop>& line = lines.emplace_back();
    for (;;) {
      is_seen[entry] = 1;
      const auto* const next = std::ranges::find_if(chains.at[entry], [&](std::int32_t segment) {
        return segment != none && !is_seen[far_end(segment, entry)];
      });
      line.push_back({entry, next == chains.at[entry].end() ? none : *next});
      if (line.back().segment == none) return;
      entry = far_end(*next, entry);
    }
  };
  for (const bool takes_rings : {false, true}) {
    for (const Segment& segment : chains.segments) {
      for (const std::int32_t end : segment.ends) {
        if (!is_seen[end] && (takes_rings || chains.at[end][1] == none)) follow(end);
      }
    }
  }
  std::ranges::stable_sort(lines, std::greater(), &std::vector<Stop>::size);
  return lines;
}

/// The coefficients, between the ends, of the function that falls from 1 to 0.
std::vector<double> hat_of(const Rung& rung, const Functions& functions) {
  DenseMatrix hat{
      rung.tensor ? rung.tensor->basis().nodes() : fe::line_nodes(rung.order, fe::Spacing::lobatto),
      rung.order + 1, 1};
  for (double& place : hat.entries) place = (1 - place) / 2;
  if (functions) hat = least_squares(*functions, hat, "a modal basis");
  return {hat.entries.begin() + 1, hat.entries.end() - 1};
}

/// What the matrices of the lines take from outside the segments.
struct Surroundings {
  Surroundings(const Rung& rung, const Survey& survey, const Chains& chains) {
    const Device& device = rung.a.device();
    const Memory vector = rung.matrix().allocate_vector();
    rung.a.diagonal(vector);
    diagonal = engine::download_reals(vector);
    vector.zero();
    const std::vector<Operator> parts = rung.a.parts();
    for (std::size_t i = 0; i < parts.size(); ++i) {
      if (survey.parts[i].shape == Shape::point) parts[i].add_diagonal(vector);
    }
    others = engine::download_reals(vector);
    cells = chains.cells_at;
    if (!rung.joined) return;
    const Buffer<float> counts = device.upload(cells);
    rung.joined.sum(counts);
    cells = counts.download();
    ranks.resize(cells.size());
    for (const std::int32_t entry : chains.between) ranks[entry] = 1;
    counts.write(ranks);
    rung.joined.sum(counts);
    ranks = counts.download();
  }

  std::vector<double> diagonal;
  std::vector<double> others;  ///< The diagonal of the parts that have no lines.
  std::vector<float> cells;    ///< On all ranks.
  std::vector<float> ranks;    ///< Those that have the entry inside a segment. Empty on one rank.
};

/// The arrays of line_solver.okl.
class Slots {
 public:
  Slots(const Chains& chains, const Surroundings& around, std::span<const unsigned char> roles,
        std::span<const double> hat, int lanes)
      : chains_(chains), around_(around), roles_(roles), hat_(hat), lanes_(lanes) {
    const std::vector<std::vector<Stop>> lines = walk(chains);
    for (std::size_t first = 0; first < lines.size(); first += lanes) {
      starts.push_back(starts.back() + lanes * static_cast<std::int32_t>(lines[first].size()));
    }
    ends.assign(starts.back(), none);
    between.assign(ends.size() * chains.inner, none);
    ratios.resize(ends.size());
    reciprocals.resize(ends.size());
    in_parallel(std::ssize(lines), 2 * lanes, [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t i = first; i < end; ++i) place(lines[i], starts[i / lanes] + i % lanes);
    });
  }

  std::vector<std::int32_t> starts{0}, ends, between;
  std::vector<double> ratios, reciprocals;

 private:
  /// A segment's terms, as if this rank had all its cells and its share of the solve.
  struct Terms {
    double link = 0, cells = 0, ranks = 1;
    std::array<double, 2> rests{};
  };

  Terms place_segment(const Stop& stop, std::size_t slot) {
    if (stop.segment == none) return {};
    const Segment& segment = chains_.segments[stop.segment];
    const int inner = chains_.inner;
    const std::int32_t* const inside = &chains_.between[std::size_t{1} * stop.segment * inner];
    const double ranks = around_.ranks.empty() ? 1 : around_.ranks[*inside];
    const double cells = around_.cells[*inside], scale = ranks * cells / segment.cells;
    Terms terms{scale * segment.link, cells, ranks, {scale * segment.rest, scale * segment.rest}};
    for (int k = 0; k < inner; ++k) {
      const std::int32_t entry = inside[segment.ends[0] == stop.entry ? k : inner - 1 - k];
      between[k * ends.size() + slot] = entry;
      const double other = 2 * ranks * around_.others[entry];
      terms.rests[0] += other * hat_[k] * hat_[k];
      terms.rests[1] += other * hat_[inner - 1 - k] * hat_[inner - 1 - k];
    }
    return terms;
  }

  /// The elimination carries row sums, which are far smaller than the links.
  void place(std::span<const Stop> line, std::size_t slot) {
    Terms before;
    double carried = 0;
    for (const Stop& stop : line) {
      const Terms after = place_segment(stop, slot);
      // Where the line is cut, its function falls to zero within the next node's reach.
      const double cut = 1 - (before.cells + after.cells) / around_.cells[stop.entry];
      const double outside =
          around_.others[stop.entry] + std::max(cut, 0.0) * around_.diagonal[stop.entry];
      const double rest = carried + before.rests[1] + after.rests[0] +
                          std::max(before.ranks, after.ranks) * outside;
      carried = after.link;
      if (roles_[stop.entry] != la::fixed_entry && rest + after.link > 0) {
        ends[slot] = stop.entry;
        reciprocals[slot] = 1 / (rest + after.link);
        ratios[slot] = after.link * reciprocals[slot];
        carried = rest * ratios[slot];
      }
      before = after;
      slot += lanes_;
    }
  }

  const Chains& chains_;
  const Surroundings& around_;
  std::span<const unsigned char> roles_;
  std::span<const double> hat_;
  int lanes_;
};

}  // namespace

LinearOperator line_solver(const Rung& rung, const Functions& functions, const Survey& survey) {
  const LinearOperator a = rung.matrix();
  const Device& device = a.device();
  const Precision precision = a.precision();
  const int lanes = device.info().is_gpu ? 32 : 8;
  const std::vector<unsigned char> roles = la::roles_of(a, rung.fixed);
  const std::vector<double> hat = hat_of(rung, functions);
  const Chains chains = find_chains(rung, survey, roles);
  const Slots slots(chains, Surroundings(rung, survey, chains), roles, hat, lanes);

  const auto build = [&](std::string_view name) {
    return device.build(
        Source("kiln/line_solver.okl", embedded::line_solver_okl), name,
        {.defines = {{"real", to_string(engine::type_of(precision))}, {"LANES", lanes}}});
  };
  const auto reals = [&](const std::vector<double>& values) {
    return engine::upload_reals(device, values, precision);
  };
  const auto scratch = [&] { return engine::allocate_reals(device, slots.ends.size(), precision); };
  const auto add = [collect = build("collect"), solve = build("solve"), spread = build("spread"),
                    count = slots.ends.size(), inner = chains.inner,
                    batches = slots.starts.size() - 1, starts = device.upload(slots.starts),
                    ends = device.upload(slots.ends), between = device.upload(slots.between),
                    hat = reals(hat), ratios = reals(slots.ratios),
                    reciprocals = reals(slots.reciprocals), own = scratch(), passed = scratch(),
                    halfway = scratch(), solution = scratch()](const Memory& r, const Memory& x) {
    collect(count, inner, ends, between, hat, r, own, passed);
    solve(batches, starts, ratios, reciprocals, own, passed, halfway, solution);
    spread(count, inner, ends, between, hat, solution, x);
  };
  const auto apply = [add](const Memory& r, const Memory& x) {
    x.zero();
    add(r, x);
  };
  return la::summed(LinearOperator(device, a.size(), apply, precision).with_apply_add(add),
                    rung.joined, rung.joined);
}

}  // namespace kiln::solvers
