#pragma once
#include "kiln/multigrid.hpp"
#include "runtime/turns.hpp"

namespace kiln::solvers {

/// A V-cycle from its bottom up.
struct Cycle {
  LinearOperator map;
  std::vector<Multigrid::Summary> levels;  ///< From the top down.
  bool waits = false;                      ///< Whether `map` may, so that it cannot be captured.
};

/// `map` on vectors of `precision`. One of the two precisions is FP64.
[[nodiscard]] LinearOperator in_precision(const LinearOperator& map, Precision precision);

/// The cycle on a solver's FP64 vectors. It works on vectors of its own, so that a GPU can replay
/// it as a graph, and in units of the residual's norm, so that any residual fits FP32.
[[nodiscard]] LinearOperator entrance(const Cycle& cycle);

/// What is behind the handle.
class MultigridState {
 public:
  /// `build` is called again at each update, if `follows`.
  MultigridState(std::function<Cycle()> build, bool follows);

  void update();
  void apply(const Memory& r, const Memory& z);
  [[nodiscard]] const Cycle& cycle() const { return cycle_.value(); }

 private:
  std::function<Cycle()> build_;
  std::optional<Cycle> cycle_;
  detail::Turns turns_;
  std::optional<Device> device_;
};

}  // namespace kiln::solvers
