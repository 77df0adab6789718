#pragma once
#include <array>
#include <chrono>

#include "kiln/krylov.hpp"
#include "solvers/equations/null_space.hpp"
#include "solvers/equations/plan.hpp"
#include "solvers/equations/scaling.hpp"

namespace kiln::solvers {

/// Adds its life to a number of seconds.
class Stopwatch {
 public:
  explicit Stopwatch(double& seconds) : seconds_(seconds) {}
  Stopwatch(const Stopwatch&) = delete;
  Stopwatch& operator=(const Stopwatch&) = delete;
  ~Stopwatch() { seconds_ += std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  double& seconds_;
  Clock::time_point start_ = Clock::now();
};

/// Solves with a system by the first attempt of its plan that works, and keeps to that one. The
/// preconditioner stays while the operator changes little, and it does about as well as when new.
class LinearSolver {
 public:
  struct Goal {
    double rtol = 0, atol = 0;
    bool is_transposed = false;
    bool judges_each_field = true;
  };

  LinearSolver(System system, fe::SolverOptions options);
  LinearSolver(const LinearSolver&) = delete;
  LinearSolver& operator=(const LinearSolver&) = delete;

  [[nodiscard]] const System& system() const noexcept { return system_; }

  /// Takes the present values of what the form names. It comes before all the calls below. If
  /// `stays_regular`, an operator that had no null space is taken to have none still.
  void update(bool stays_regular = false);

  [[nodiscard]] const fe::NullSpace& null_space() const { return null_space_.value(); }
  /// That of the transposed operator.
  [[nodiscard]] const fe::NullSpace& left_null_space() const { return left_null_space_.value(); }
  [[nodiscard]] LinearOperator preconditioner();

  /// Solves for the part of `b` that can be balanced, which replaces it, starting from `x`. The
  /// solution is zero at the fixed entries. Adds its work to `report`, or throws `NotConverged`.
  SolveResult solve(const Memory& b, const Memory& x, const Goal& goal, fe::Report& report);

  /// As `LinearProblem::solve_adjoint`. It updates first.
  fe::Report solve_adjoint(const Memory& load, const fe::Function& z);

 private:
  using Run = std::function<SolveResult(const Memory&, const Memory&, const SolveOptions&)>;

  [[nodiscard]] const Attempt& attempt() const { return attempts_.at(present_); }
  [[nodiscard]] std::string method_name() const;
  void move_to(std::size_t attempt);
  void prepare();
  [[nodiscard]] Run make_run(bool is_transposed) const;
  SolveResult iterate(const Memory& b, const Memory& y, double rtol, std::int64_t limit,
                      const Goal& goal, fe::Report& report);
  [[nodiscard]] std::string try_present(const Memory& b, const Memory& x, const Goal& goal,
                                        std::int64_t last_iteration, fe::Report& report,
                                        SolveResult& result);
  [[nodiscard]] bool is_settled(const Goal& goal, double first_residual, fe::Report& report);
  void balance(const Memory& b, const Goal& goal) const;
  /// Leaves the scaled operator's product with a fixed vector in `result`.
  void probe(const Memory& result) const;

  System system_;
  fe::SolverOptions options_;
  Scaling scaling_;
  std::optional<fe::NullSpace> null_space_, left_null_space_;
  std::vector<Attempt> attempts_;
  std::size_t present_ = 0;
  std::string failures_;  ///< Of the attempts before it.
  std::optional<Inverse> inverse_;
  std::array<Run, 2> runs_;  ///< With the operator and with its transpose.

  Memory b_, y_;             ///< The scaled load and solution.
  Memory reference_;         ///< The probe when the preconditioner was last made or updated.
  double drift_ = 0;         ///< How far the probe is from that now.
  double most_drift_ = 0.1;  ///< That a preconditioner is tried with.
  double iterations_per_digit_ = 0;
};

/// Throws unless `u` is a whole function of `space`.
void check_unknown(const fe::Function& u, const fe::FunctionSpace& space);
/// Throws unless the load is a vector of the system.
[[nodiscard]] Memory copy_of_load(const Memory& load, const System& system);
/// The report of a solve that has converged.
[[nodiscard]] fe::Report finished(fe::Report report, const SolveResult& result);

}  // namespace kiln::solvers
