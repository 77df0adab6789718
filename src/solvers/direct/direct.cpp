#include "solvers/direct/direct.hpp"

#include <numeric>

#include "comm/together.hpp"
#include "la/entries.hpp"
#include "solvers/direct/downwind.hpp"
#include "solvers/direct/owned.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {
namespace {

/// An error on any rank is thrown on all.
Factors on_all_ranks(const Comm& comm, const std::function<Factors()>& make) {
  Factors factors;
  comm::together(comm, [&] {
    try {
      factors = make();
    } catch (const std::bad_alloc&) {
      fail(ErrorKind::out_of_memory, "the factors do not fit in the host's memory");
    }
  });
  return factors;
}

/// The rows of the owned unknowns, and a way to solve with them.
class OwnedSystem {
 public:
  OwnedSystem(const LinearOperator& a, std::span<const std::int32_t> fixed)
      : vectors_(std::make_shared<fe::OwnedOperator>(a)),
        roles_(std::make_shared<std::vector<unsigned char>>(la::roles_of(a, fixed))) {}

  [[nodiscard]] const fe::Layout& layout() const { return vectors_->layout(); }
  [[nodiscard]] fe::OwnedRows rows(const Sparse& terms) const {
    return sum_rows(la::comm_of(vectors_->whole()), terms, layout(), layout(), *roles_);
  }

  [[nodiscard]] LinearOperator inverse(const Factors& factors) const {
    const auto one_way = [&](bool is_transposed) {
      const auto apply = [*this, factors, is_transposed](const Memory& r, const Memory& z) {
        std::vector<double> values(layout().owned.size());
        vectors_->take(r, values);
        for (std::size_t k = 0; k < values.size(); ++k) {
          if ((*roles_)[layout().owned[k]] == la::fixed_entry) values[k] = 0;
        }
        factors(values, is_transposed);
        vectors_->put(values, z);
      };
      const LinearOperator& a = vectors_->whole();
      return LinearOperator(a.device(), a.size(), apply).with_gather_scatter(a.gather_scatter());
    };
    return one_way(false).with_transpose(one_way(true));
  }

 private:
  std::shared_ptr<const fe::OwnedOperator> vectors_;
  std::shared_ptr<const std::vector<unsigned char>> roles_;
};

/// All the rows on rank 0, and none elsewhere.
Sparse gathered(const Comm& comm, const fe::OwnedRows& rows) {
  std::vector<std::int64_t> lengths(rows.starts.size());
  std::adjacent_difference(rows.starts.begin(), rows.starts.end(), lengths.begin());
  lengths.erase(lengths.begin());
  Sparse whole;
  for (const std::int64_t length : comm.gather(lengths)) {
    whole.starts.push_back(whole.starts.back() + length);
  }
  whole.column_count = whole.row_count();
  whole.columns = comm.gather(std::vector<std::int32_t>(rows.columns.begin(), rows.columns.end()));
  whole.values = comm.gather(rows.values);
  return whole;
}

}  // namespace

LinearOperator direct_inverse(const LinearOperator& a, const Sparse& terms,
                              std::span<const std::int32_t> fixed, Factorisation kind) {
  const OwnedSystem system(a, fixed);
  if (system.layout().size > INT32_MAX) {
    fail(ErrorKind::out_of_memory, "{} unknowns are too many for a direct solver",
         system.layout().size);
  }
  const Comm comm = la::comm_of(a);
  const Sparse whole = gathered(comm, system.rows(terms));
  const Factors factors = on_all_ranks(comm, [&] { return factorise(whole, kind); });
  if (comm.size() == 1) return system.inverse(factors);

  const auto counts = comm.gather(std::vector{std::ssize(system.layout().owned)});
  return system.inverse([=](std::span<double> mine, bool is_transposed) {
    std::vector<double> all = comm.gather(std::vector(mine.begin(), mine.end()));
    factors(all, is_transposed);
    std::vector<std::vector<double>> shares(comm.size());
    auto next = all.begin();
    for (std::size_t rank = 0; rank < counts.size(); next += counts[rank++]) {
      shares[rank].assign(next, next + counts[rank]);
    }
    std::ranges::copy(comm.exchange(shares).front(), mine.begin());
  });
}

LinearOperator incomplete_inverse(const LinearOperator& a, const Sparse& terms,
                                  std::span<const std::int32_t> fixed,
                                  std::span<const std::int32_t> groups) {
  const OwnedSystem system(a, fixed);
  const fe::Layout& layout = system.layout();
  const fe::OwnedRows rows = system.rows(terms);
  Sparse block{.column_count = static_cast<std::int32_t>(layout.owned.size())};
  std::vector<std::int32_t> owned_groups;
  for (std::int32_t i = 0; i < block.column_count; ++i) {
    for (std::int64_t k = rows.starts[i]; k < rows.starts[i + 1]; ++k) {
      const std::int64_t column = rows.columns[k] - layout.first;
      if (column < 0 || column >= block.column_count) continue;
      block.columns.push_back(static_cast<std::int32_t>(column));
      block.values.push_back(rows.values[k]);
    }
    block.starts.push_back(std::ssize(block.columns));
    owned_groups.push_back(groups[layout.owned[i]]);
  }
  return system.inverse(on_all_ranks(la::comm_of(a), [&] {
    return factorise_incompletely(block, downwind_order(block, owned_groups));
  }));
}

}  // namespace kiln::solvers
