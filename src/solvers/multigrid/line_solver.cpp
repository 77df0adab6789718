#include "solvers/multigrid/line_solver.hpp"

#include <algorithm>
#include <cmath>

#include "embedded/solvers.hpp"
#include "engine/reals.hpp"
#include "kiln/element/line.hpp"
#include "kiln/la/algebra.hpp"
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

/// How the ranks' lines meet, for each entry. Empty on one rank.
struct Meetings {
  Meetings(const Rung& rung, const Chains& chains, const Surroundings& around) {
    if (!rung.joined) return;
    const auto combine = [&](std::vector<float>& values, Comm::Op op) {
      values = la::combined(rung.a.device(), rung.joined, std::move(values), op);
    };
    ranks.resize(around.cells.size());
    covered = is_joint = ranks;
    std::vector<float> seen = ranks;
    for (const std::int32_t entry : chains.between) ranks[entry] = 1;
    for (std::size_t i = 0; i < chains.segments.size(); ++i) {
      for (const std::int32_t end : chains.segments[i].ends) {
        ranks[end] = 1;
        covered[end] += static_cast<float>(chains.segments[i].cells);
        seen[end] += around.cells[chains.between[i * chains.inner]];
      }
    }
    combine(ranks, Comm::Op::sum);
    combine(covered, Comm::Op::sum);
    for (std::size_t i = 0; i < seen.size(); ++i) {
      const bool goes_on = seen[i] > 0 && covered[i] > seen[i];
      is_joint[i] = goes_on && around.roles[i] != la::fixed_entry ? 1 : 0;
    }
    combine(is_joint, Comm::Op::max);
  }

  std::vector<float> ranks;     ///< Those that have it on a line.
  std::vector<float> covered;   ///< The cells of all ranks whose segments end there.
  std::vector<float> is_joint;  ///< Whether a line goes on there into another rank.
};

/// The lines' own solves hold their joints at zero. Each joint has a function of least energy that
/// falls from 1 there along its lines: this is one rank's term of that.
struct JointFunction {
  std::int32_t joint = 0;
  double energy = 0;
  std::vector<std::pair<std::int32_t, double>> values;
};

/// The arrays of line_solver.okl.
class Slots {
 public:
  Slots(const Chains& chains, const Surroundings& around, const Meetings& meetings,
        const LineIntegrals& line)
      : chains_(chains), around_(around), meetings_(meetings), line_(line) {
    const std::vector<std::vector<Stop>> lines = walk(chains);
    for (std::size_t first = 0; first < lines.size(); first += lanes) {
      starts.push_back(starts.back() + lanes * static_cast<std::int32_t>(lines[first].size()));
    }
    ends.assign(starts.back(), none);
    between.assign(ends.size() * chains.inner, none);
    ratios.resize(ends.size());
    reciprocals.resize(ends.size());
    joints.resize(lines.size());
    in_parallel(std::ssize(lines), 2 * lanes, [&](std::int64_t first, std::int64_t end) {
      for (std::int64_t i = first; i < end; ++i)
        place(lines[i], starts[i / lanes] + i % lanes, joints[i]);
    });
  }

  std::vector<std::int32_t> starts{0}, ends, between;
  std::vector<double> ratios, reciprocals;
  std::vector<std::vector<JointFunction>> joints;  ///< By line.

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
    const double ranks = meetings_.ranks.empty() ? 1 : meetings_.ranks[*inside];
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

  /// A stop's row of the matrix. `after` leads to the next.
  struct Row {
    std::int32_t entry;
    std::size_t slot;
    Terms after;
    double rest;
    bool is_held;
  };

  /// What a value of 1 at `entry` costs outside the segments, which cover so many of its cells.
  /// Into any other, the function falls as steeply as the node's own.
  [[nodiscard]] double outside(std::int32_t entry, double covered) const {
    const double cut = std::max(1 - covered / around_.cells[entry], 0.0);
    return around_.other(entry) + cut * around_.diagonal[entry];
  }

  [[nodiscard]] bool is_joint(std::int32_t entry) const {
    return !meetings_.is_joint.empty() && meetings_.is_joint[entry] > 0;
  }

  /// The elimination carries row sums, which are far smaller than the links.
  void place(std::span<const Stop> line, std::size_t slot, std::vector<JointFunction>& functions) {
    std::vector<Row> rows;
    Terms before;
    double carried = 0;
    for (const Stop& stop : line) {
      const Terms after = place_segment(stop, slot);
      const double own =
          before.rests[1] + after.rests[0] +
          std::max(before.ranks, after.ranks) * outside(stop.entry, before.cells + after.cells);
      const double rest = carried + own;
      const bool is_held = around_.roles[stop.entry] == la::fixed_entry || is_joint(stop.entry) ||
                           !(rest + after.link > 0);
      rows.push_back({stop.entry, slot, after, own, is_held});
      carried = after.link;
      if (!is_held) {
        ends[slot] = stop.entry;
        reciprocals[slot] = 1 / (rest + after.link);
        ratios[slot] = after.link * reciprocals[slot];
        carried = rest * ratios[slot];
      }
      before = after;
      slot += lanes;
    }
    for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
      const std::int32_t entry = rows[i].entry;
      if (!is_joint(entry)) continue;
      const double share = 1.0 / meetings_.ranks[entry];
      functions.push_back(
          {entry, share * outside(entry, meetings_.covered[entry]), {{entry, share}}});
      for (const int step : {-1, 1}) extend(rows, i, step, functions.back());
    }
  }

  void extend(std::span<const Row> rows, std::int64_t joint, int step,
              JointFunction& function) const {
    const auto leading = [&](std::int64_t i) -> const Row& { return rows[std::min(i, i - step)]; };
    std::int64_t last = joint;
    while (last + step >= 0 && last + step < std::ssize(rows) &&
           (last == joint || !rows[last].is_held)) {
      last += step;
    }
    if (last == joint) return;
    std::vector<double> falls(rows.size());
    double carried = 0;
    for (std::int64_t i = last; i != joint; i -= step) {
      const double link = leading(i).after.link, rest = carried + rows[i].rest;
      falls[i] = rows[i].is_held ? 0 : link / (link + rest);
      carried = rows[i].is_held ? link : rest * falls[i];
    }
    const Terms& first = leading(joint + step).after;
    function.energy += (carried + first.rests[step > 0 ? 0 : 1]) / (first.ranks * first.ranks);
    const int inner = chains_.inner;
    double near = 1;
    for (std::int64_t i = joint + step; i != last + step; near *= falls[i], i += step) {
      const double far = near * falls[i], share = 1 / leading(i).after.ranks;
      if (!rows[i].is_held) function.values.emplace_back(rows[i].entry, share * far);
      for (int k = 1; k <= inner; ++k) {
        const int place = step > 0 ? k : inner + 1 - k;
        function.values.emplace_back(
            between[(place - 1) * ends.size() + leading(i).slot],
            share * (near * line_.hat[k] + far * line_.hat[inner + 1 - k]));
      }
    }
  }

  const Chains& chains_;
  const Surroundings& around_;
  const Meetings& meetings_;
  const LineIntegrals& line_;
};

/// Jacobi's method on the functions of the joints. Collective.
LinearOperator joint_smoother(const Rung& rung, const Slots& slots) {
  const Device& device = rung.a.device();
  const std::vector<std::int64_t> unknowns = rung.joined.number_unknowns(rung.a.input_size());
  std::vector<const JointFunction*> functions;
  std::vector<std::int64_t> labels;
  std::vector<double> energies;
  for (const std::vector<JointFunction>& line : slots.joints) {
    for (const JointFunction& function : line) {
      functions.push_back(&function);
      labels.push_back(unknowns[function.joint]);
      energies.push_back(function.energy);
    }
  }
  const GatherScatter joined(device, rung.joined.comm(), labels);
  energies = la::combined(device, joined, std::move(energies));
  const auto write = [&](std::int32_t i, RowWriter& writer) {
    for (const auto& [entry, value] : functions[i]->values) {
      writer.add(entry, energies[i] > 0 ? value / std::sqrt(energies[i]) : 0);
    }
  };
  const Sparse rows = by_rows(static_cast<std::int32_t>(labels.size()),
                              static_cast<std::int32_t>(unknowns.size()), write);
  const Precision precision = rung.a.options().precision;
  return la::on_device(device, transposed(rows), 1, precision) *
         la::summed(la::on_device(device, rows, 1, precision), joined, {});
}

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
  const Meetings meetings(rung, chains, around);
  const Slots slots(chains, around, meetings, line);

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
  if (!rung.joined) return la::adding(a, add);
  return la::summed(la::adding(a, add) + joint_smoother(rung, slots), rung.joined, rung.joined);
}

}  // namespace kiln::solvers
