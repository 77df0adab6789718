#pragma once
#include "solvers/equations/system.hpp"

namespace kiln::solvers {

/// What random vectors show of the blocks between a system's fields, as [test][trial].
struct Survey {
  explicit Survey(const System& system);

  /// 1 if a field's own block is positive, or else -1.
  [[nodiscard]] double sign(int field = 0) const { return energies[field][field] < 0 ? -1 : 1; }

  /// The same for what eliminating one field adds to another's block.
  [[nodiscard]] double schur_sign(int eliminated, int field) const {
    return (energies[eliminated][field] * energies[field][eliminated] < 0 ? 1 : -1) *
           sign(eliminated);
  }
  [[nodiscard]] double schur_size(int eliminated, int field) const {
    const double pivot = sizes[eliminated][eliminated];
    return pivot > 0 ? sizes[field][eliminated] / pivot * sizes[eliminated][field] : 0;
  }

  std::vector<std::vector<double>> sizes;     ///< The root mean square of the rows' sizes.
  std::vector<std::vector<double>> energies;  ///< Between the same vectors, so near the trace.
};

/// For each field, the one whose divergence it is the multiplier of; else -1.
[[nodiscard]] std::vector<int> velocities_of(const System& system, const Survey& survey);

/// Units for the fields of a mixed space, in which their blocks or Schur complements are of one
/// size. A solver that works in them gives the same result in whatever units the user does. With
/// one field nothing is scaled. Results are zero at the fixed entries.
class Scaling {
 public:
  explicit Scaling(System system);

  /// Chooses the units from the operator as it is now. Scaled operators follow.
  void measure() const;

  /// A load is scaled as a function is unscaled.
  void scale(const Memory& values, const Memory& result) const;
  void unscale(const Memory& values, const Memory& result) const;

  [[nodiscard]] LinearOperator of_operator(const LinearOperator& a) const;
  [[nodiscard]] LinearOperator of_inverse(const LinearOperator& inverse) const;

  /// How much further a residual must fall for each field of a scaled vector to be as accurate,
  /// against its own range, as the whole was. It is from `deepest` to 1.
  [[nodiscard]] double further_reduction(const Memory& scaled, double deepest = 1e-6) const;

 private:
  [[nodiscard]] LinearOperator between(const LinearOperator& a, const Memory& divisors) const;

  System system_;
  Buffer<double> units_, inverse_units_;
};

}  // namespace kiln::solvers
