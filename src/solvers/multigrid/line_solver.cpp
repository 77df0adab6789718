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
/// `LANES` of line_solver.okl.
constexpr int lanes = 32;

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

/// For each entry, the ranks that have it inside a segment. Empty on one rank.
std::vector<float> count_ranks(const Rung& rung, const Chains& chains) {
  if (!rung.joined) return {};
  std::vector<float> ranks(rung.a.input_size());
  for (const std::int32_t entry : chains.between) ranks[entry] = 1;
  return la::combined(rung.a.device(), rung.joined, std::move(ranks));
}

/// The arrays of line_solver.okl.
class Slots {
 public:
  Slots(const Chains& chains, const Surroundings& around, std::vector<float> ranks,
        const LineIntegrals& line)
      : chains_(chains), around_(around), ranks_(std::move(ranks)), line_(line) {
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
    const double ranks = ranks_.empty() ? 1 : ranks_[*inside];
    std::array<double, 2> others{};
    double modelled = 0, actual = 0;
    for (int k = 1; k <= inner; ++k) {
      const std::int32_t entry = inside[segment.ends[0] == stop.entry ? k - 1 : inner - k];
      between[(k - 1) * ends.size() + slot] = entry;
      modelled += 2 * segment.link * line_.stiffnesses[k] + segment.rest * line_.masses[k];
      actual += around_.diagonal[entry] - around_.other(entry);
      others[0] += 2 * around_.other(entry) * line_.hat[k] * line_.hat[k];
      others[1] += 2 * around_.other(entry) * line_.hat[inner + 1 - k] * line_.hat[inner + 1 - k];
    }
    // The diagonal knows what the cells' means do not: other ranks' cells, and changes across one.
    const double cells = around_.cells[*inside];
    const double scale = actual > 0 && modelled > 0 ? actual / modelled : 1;
    const double rest = std::max(scale, cells / segment.cells) * segment.rest;
    const Terms terms{ranks * scale * segment.link,
                      cells,
                      ranks,
                      {ranks * (rest + others[0]), ranks * (rest + others[1])}};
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
          around_.other(stop.entry) + std::max(cut, 0.0) * around_.diagonal[stop.entry];
      const double rest = carried + before.rests[1] + after.rests[0] +
                          std::max(before.ranks, after.ranks) * outside;
      carried = after.link;
      if (around_.roles[stop.entry] != la::fixed_entry && rest + after.link > 0) {
        ends[slot] = stop.entry;
        reciprocals[slot] = 1 / (rest + after.link);
        ratios[slot] = after.link * reciprocals[slot];
        carried = rest * ratios[slot];
      }
      before = after;
      slot += lanes;
    }
  }

  const Chains& chains_;
  const Surroundings& around_;
  std::vector<float> ranks_;
  const LineIntegrals& line_;
};

}  // namespace

LinearOperator line_solver(const Rung& rung, const Functions& functions, const Survey& survey,
                           const Surroundings& around) {
  const LinearOperator a = rung.matrix();
  const Device& device = a.device();
  const Precision precision = a.precision();
  const LineIntegrals line = line_integrals(
      rung.tensor ? rung.tensor->basis().nodes() : fe::line_nodes(rung.order, fe::Spacing::lobatto),
      functions);
  const std::vector<double> hat(line.hat.begin() + 1, line.hat.end() - 1);
  const Chains chains = find_chains(rung, survey, line, around.roles);
  const Slots slots(chains, around, count_ranks(rung, chains), line);

  const auto build = [&](std::string_view name) {
    return device.build(
        Source("kiln/line_solver.okl", embedded::line_solver_okl), name,
        {.defines = {{"real", to_string(engine::type_of(precision))},
                     {"PARTS", device.info().is_gpu
                                   ? std::clamp(device.info().max_group_size / lanes, 1, 16)
                                   : 1}}});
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
  return la::summed(la::adding(a, add), rung.joined, rung.joined);
}

}  // namespace kiln::solvers
