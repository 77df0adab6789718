#pragma once
#include <functional>

#include "kiln/fem/constraints.hpp"

namespace kiln::solvers {

/// Arithmetic on host vectors of a space, apart for each connected part of the mesh. Collective.
class Parts {
 public:
  using Vector = std::vector<double>;

  /// The part of each element.
  [[nodiscard]] static std::vector<std::int32_t> find(const Mesh& mesh, bool is_periodic);

  /// `of_elements` comes from `find`.
  Parts(const fe::FunctionSpace& of, std::vector<std::int32_t> of_elements);

  [[nodiscard]] int count() const noexcept { return count_; }
  [[nodiscard]] int of_element(std::int32_t element) const { return of_elements_[element]; }
  [[nodiscard]] int of_entry(std::size_t entry) const {
    return count_ > 1 ? of_entries_[entry] : 0;
  }
  [[nodiscard]] bool is_owned(std::size_t entry) const { return !is_copy_[entry]; }

  /// For each part, the sum of `term(entry)` over its unknowns on all ranks.
  template <class Term>
  [[nodiscard]] Vector sums(const Term& term) const {
    std::vector<long double> own(count_);
    for (std::size_t i = 0; i < is_copy_.size(); ++i) {
      if (is_owned(i)) own[of_entry(i)] += term(i);
    }
    Vector totals(own.begin(), own.end());
    comm_.reduce(totals);
    return totals;
  }
  [[nodiscard]] Vector dots(const Vector& x, const Vector& y) const {
    return sums([&](std::size_t i) { return x[i] * y[i]; });
  }
  /// Takes each part's factor times x from y.
  void subtract(const Vector& factors, const Vector& x, Vector& y) const;

  /// The entry at which each part of x is greatest in size. It is -1 on all ranks but one, and on
  /// all where the part is zero.
  [[nodiscard]] std::vector<std::int32_t> peaks(const Vector& x) const;

 private:
  Comm comm_;
  int count_ = 1;
  std::vector<std::int32_t> of_elements_, of_entries_;
  std::vector<unsigned char> is_copy_;
};

}  // namespace kiln::solvers
