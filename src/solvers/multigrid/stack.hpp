#pragma once
#include <map>
#include <mutex>

#include "solvers/multigrid/coarse.hpp"
#include "solvers/multigrid/cycle.hpp"
#include "solvers/multigrid/interpolation.hpp"
#include "solvers/multigrid/plan.hpp"
#include "solvers/multigrid/smoother.hpp"

namespace kiln::solvers {

/// Interpolations, which outlast a change in the problem's values.
struct Transfers {
  std::mutex mutex;
  /// By the finer rung's index, precision, and the decay of its modal basis or 0.
  std::map<std::tuple<int, Precision, double>, LinearOperator> known;
};

/// The smoothed levels of a cycle, in one precision. Each part starts once what it needs is there,
/// so they are made while the lowest rung is assembled and aggregated.
class Stack {
 public:
  /// What the lowest rung gives the others.
  struct Base {
    std::shared_future<Rung> lowest;
    std::shared_future<std::optional<Plan>> plan;
  };

  /// It refers to the ladder and the transfers.
  Stack(const Ladder& ladder, Base base, Precision precision, Transfers& transfers);
  Stack(const Stack&) = delete;
  Stack& operator=(const Stack&) = delete;

  /// Nothing, if the levels are in FP32 and their numbers do not fit it. A `degree` of 0 is left to
  /// the plan. Collective.
  [[nodiscard]] std::optional<Cycle> on(const CoarseSolve& bottom, int degree) const;

 private:
  struct Level {
    Rung rung;
    Functions functions;
  };
  struct Smoothing {
    Smoother smoother;
    bool has_lines, has_needles;
  };

  [[nodiscard]] const Plan& plan() const { return base_.plan.get().value(); }
  [[nodiscard]] Level make_level(int index) const;
  /// To the level from the one below; at -1, to the solver's basis from the modal one of the top.
  [[nodiscard]] std::optional<LinearOperator> make_transfer(int index) const;
  [[nodiscard]] Smoothing make_smoothing(int index) const;

  const Ladder& ladder_;
  Base base_;
  Precision precision_;
  Transfers& known_;
  std::vector<std::shared_future<Level>> levels_;
  std::vector<std::shared_future<std::optional<LinearOperator>>> transfers_;  ///< From -1 on.
  std::vector<std::shared_future<Smoothing>> smoothings_;
};

}  // namespace kiln::solvers
