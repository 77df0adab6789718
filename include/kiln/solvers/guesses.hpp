#pragma once
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kiln/linear_operator.hpp"

namespace kiln {

/// First guesses for a sequence of systems with one symmetric positive semidefinite operator, as a
/// time step has for its pressure (Fischer's projection). Copies share it. Calls are collective.
///
///   guesses.improve(b, x);   // x is the last solution
///   solver.solve(b, x, options);
///   guesses.remember(x);
class Guesses {
 public:
  /// It keeps the last `count` changes of the solution, up to 64. The operator is in FP64.
  Guesses(const LinearOperator& a, std::span<const std::int32_t> fixed, int count);

  /// Adds to the free entries of `x` the mix of those changes that leaves the least energy in its
  /// error.
  void improve(const Memory& b, const Memory& x) const;
  /// Keeps what `x` has changed by since `improve` was given it, in place of the oldest change.
  void remember(const Memory& x) const;

  /// The changes themselves, newest first. To resume a run, restore their values and the products.
  [[nodiscard]] std::vector<Memory> changes() const;
  /// Of each pair of them, through the operator.
  [[nodiscard]] std::span<double> products() const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln
