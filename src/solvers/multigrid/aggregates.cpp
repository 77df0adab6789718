#include "solvers/multigrid/aggregates.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <unordered_map>

namespace kiln::solvers {
namespace {

constexpr std::int32_t no_aggregate = -1;

/// What a coupling must have to be strong, in a row with this strongest and this most positive one.
/// In a flat trilinear element the diagonal neighbours have 1/4 of the strongest, and must not
/// count; they come with positive couplings of twice that.
double threshold_of(double strongest, double positive) {
  return std::clamp(0.7 * positive, 0.1 * strongest, 0.35 * strongest);
}

/// How the entries of a matrix pull on each other: its negative couplings.
struct Couplings {
  explicit Couplings(const Assembled& a) : thresholds(a.size()) {
    const Sparse& matrix = a.part.nodes;
    strong = by_rows(a.size(), a.size(), [&](std::int32_t row, RowWriter& writer) {
      double most = 0, positive = 0;
      matrix.for_row(row, [&](std::int32_t column, double value) {
        if (column == row) return;
        most = std::max(most, -value);
        positive = std::max(positive, value);
      });
      thresholds[row] = threshold_of(most, positive);
      // An entry that a stiff film ties down would tie down its whole aggregate.
      if (most <= 0.1 * a.rounding * a.magnitudes[row] || most <= 1e-3 * a.row_sums[row]) return;
      matrix.for_row(row, [&](std::int32_t column, double value) {
        if (column != row && -value >= thresholds[row]) writer.add(column, -value);
      });
    });
  }

  /// Across a jump in the coefficients a coupling is strong for one side alone.
  [[nodiscard]] bool is_mutual(std::int32_t column, double pull) const {
    return pull >= thresholds[column];
  }

  Sparse strong;
  std::vector<double> thresholds;
};

/// Groups the entries that are this rank's. Those with no strong coupling stay out: the smoother
/// solves for them.
class Aggregates {
 public:
  Aggregates(const Assembled& a, const Couplings& couplings) : of(a.size(), no_aggregate) {
    const auto start = [&](std::int32_t entry) {
      of[entry] = static_cast<std::int32_t>(roots.size());
      roots.push_back(entry);
    };
    // An entry whose mutual neighbours are all free gathers them.
    std::vector<std::int32_t> members;
    for (std::int32_t row = 0; row < a.size(); ++row) {
      if (!a.is_mine[row] || of[row] != no_aggregate) continue;
      members.clear();
      couplings.strong.for_row(row, [&](std::int32_t column, double pull) {
        if (a.is_mine[column] && couplings.is_mutual(column, pull)) members.push_back(column);
      });
      const auto is_free = [&](std::int32_t member) { return of[member] == no_aggregate; };
      if (members.empty() || !std::ranges::all_of(members, is_free)) continue;
      start(row);
      for (const std::int32_t member : members) of[member] = of[row];
    }

    // The rest join the neighbour that pulls hardest: first among the entries gathered above.
    const std::vector<std::int32_t> gathered = of;
    const auto hardest = [&](std::int32_t row, auto is_eligible) {
      std::int32_t best = no_aggregate;
      double most = 0;
      couplings.strong.for_row(row, [&](std::int32_t column, double pull) {
        if (pull <= most || !is_eligible(column)) return;
        most = pull;
        best = column;
      });
      return best;
    };
    for (std::int32_t row = 0; row < a.size(); ++row) {
      const bool is_coupled = couplings.strong.starts[row] < couplings.strong.starts[row + 1];
      if (!a.is_mine[row] || of[row] != no_aggregate || !is_coupled) continue;
      std::int32_t other =
          hardest(row, [&](std::int32_t j) { return gathered[j] != no_aggregate; });
      if (other == no_aggregate)
        other = hardest(row, [&](std::int32_t j) { return a.is_mine[j] != 0; });
      if (other == no_aggregate) other = row;
      if (of[other] == no_aggregate) start(other);
      of[row] = of[other];
    }
  }

  std::vector<std::int32_t> of;     ///< For each entry.
  std::vector<std::int32_t> roots;  ///< An entry of each aggregate.
};

/// The coarse entries of a rank: its own aggregates, and then others' as they are met. A label
/// numbers an aggregate among all ranks'.
class CoarseEntries {
 public:
  CoarseEntries(const Comm& comm, std::size_t own_count)
      : labels(own_count), own_count_(static_cast<std::int64_t>(own_count)) {
    first_ = comm.total_before(own_count_);
    std::iota(labels.begin(), labels.end(), first_);
  }

  std::int32_t entry(double label) {
    const auto number = static_cast<std::int64_t>(label);
    if (number >= first_ && number < first_ + own_count_) {
      return static_cast<std::int32_t>(number - first_);
    }
    const auto [place, is_new] = others_.try_emplace(number, size());
    if (is_new) labels.push_back(number);
    return place->second;
  }
  [[nodiscard]] std::int32_t size() const { return static_cast<std::int32_t>(labels.size()); }

  std::vector<std::int64_t> labels;

 private:
  std::int64_t own_count_, first_ = 0;
  std::unordered_map<std::int64_t, std::int32_t> others_;
};

/// For each entry, the coarse entry of its aggregate, whichever rank made that.
std::vector<std::int32_t> share_aggregates(const Assembled& a, std::vector<std::int32_t> of,
                                           CoarseEntries& entries) {
  std::vector<double> labels(of.size());
  std::ranges::transform(of, labels.begin(), [&](std::int32_t aggregate) {
    return aggregate == no_aggregate ? -1 : static_cast<double>(entries.labels[aggregate]);
  });
  std::ranges::transform(a.combined(labels, Comm::Op::max), of.begin(), [&](double label) {
    return label < 0 ? no_aggregate : entries.entry(label);
  });
  return of;
}

/// This rank's terms of the weights. An entry keeps some of its aggregate's value, and takes the
/// rest from its strong neighbours.
Sparse smoothed_terms(const Assembled& a, const Couplings& couplings, std::span<const double> pulls,
                      std::span<const std::int32_t> aggregates, std::int32_t coarse_count) {
  return by_rows(a.size(), coarse_count, [&](std::int32_t row, RowWriter& writer) {
    if (a.is_mine[row] && aggregates[row] != no_aggregate) {
      writer.add(aggregates[row], pulls[row] > 0 ? 1 - damping : 1);
    }
    couplings.strong.for_row(row, [&](std::int32_t column, double pull) {
      if (aggregates[column] != no_aggregate)
        writer.add(aggregates[column], damping * pull / pulls[row]);
    });
  });
}

/// Sums the rows of entries that are joined. Each round, those agree on their next column.
Sparse joined_rows(const Assembled& a, const Sparse& terms, CoarseEntries& entries) {
  constexpr double no_more = std::numeric_limits<double>::max();
  std::vector<std::vector<std::pair<std::int32_t, double>>> rows(a.size());
  const std::vector<double> copies = a.combined(std::vector<double>(a.size(), 1));
  const auto for_joined_terms = [&](auto visit) {
    for (std::int32_t row = 0; row < a.size(); ++row) {
      if (copies[row] == 1) continue;
      terms.for_row(row, [&](std::int32_t column, double value) {
        visit(row, static_cast<double>(entries.labels[column]), value);
      });
    }
  };
  for (std::vector<double> last(a.size(), -1);;) {
    std::vector<double> next(a.size(), no_more), sums(a.size());
    for_joined_terms([&](std::int32_t row, double label, double) {
      if (label > last[row]) next[row] = std::min(next[row], label);
    });
    last = a.combined(next, Comm::Op::min);
    const bool has_more = std::ranges::any_of(last, [](double label) { return label < no_more; });
    if (a.joined.comm().total(has_more ? 1 : 0) == 0) break;
    for_joined_terms([&](std::int32_t row, double label, double value) {
      if (label == last[row]) sums[row] = value;
    });
    sums = a.combined(sums);
    for (std::int32_t row = 0; row < a.size(); ++row) {
      if (last[row] < no_more) rows[row].emplace_back(entries.entry(last[row]), sums[row]);
    }
  }
  return by_rows(a.size(), entries.size(), [&](std::int32_t row, RowWriter& writer) {
    if (copies[row] == 1) {
      terms.for_row(row, [&](std::int32_t column, double value) { writer.add(column, value); });
    }
    for (const auto& [column, value] : rows[row]) writer.add(column, value);
  });
}

}  // namespace

Weights aggregate(const Assembled& a) {
  const Couplings couplings(a);
  const Aggregates aggregates(a, couplings);
  CoarseEntries entries(a.joined.comm(), aggregates.roots.size());
  const std::vector<std::int32_t> of = share_aggregates(a, aggregates.of, entries);
  std::vector<double> pulls = a.combined(row_sums_of(couplings.strong));
  Sparse terms = smoothed_terms(a, couplings, pulls, of, entries.size());
  if (!a.is_alone()) terms = joined_rows(a, terms, entries);
  return {std::move(terms), entries.labels, aggregates.roots.size(), std::move(pulls)};
}

}  // namespace kiln::solvers
