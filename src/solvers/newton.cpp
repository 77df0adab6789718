#include "kiln/newton.hpp"

#include <optional>

#include "runtime/turns.hpp"
#include "solvers/flexible_gmres.hpp"
#include "solvers/nonlinear.hpp"
#include "support/fail.hpp"

namespace kiln {

class Newton::State final : solvers::NonlinearSystem {
 public:
  State(const Operator& residual, std::span<const std::int32_t> fixed, MakePreconditioner make,
        int restart)
      : residual_(residual),
        shape_(residual),
        fixed_(fixed.begin(), fixed.end()),
        make_(std::move(make)),
        u_(shape_.allocate_vector()),
        jacobian_(residual.linearize(u_)),
        iteration_(*this, jacobian_, fixed),
        gmres_(solvers::flexible_gmres(
            jacobian_, fixed,
            LinearOperator(
                shape_.device(), shape_.size(),
                [this](const Memory& x, const Memory& y) { preconditioner_.value().apply(x, y); },
                shape_.precision()),
            restart)) {
    require(static_cast<bool>(make_),
            "Newton's method needs a function that makes a preconditioner");
  }

  [[nodiscard]] const Operator& equations() const noexcept { return residual_; }

  /// Gives `work` the iteration, when it is this thread's turn.
  template <class Work>
  auto in_turn(const Memory& u, const Work& work) {
    solvers::check_vector("the solution", u, shape_);
    const auto turn = turns_.take(shape_.device());
    return work(iteration_);
  }

 private:
  void residual(const Memory& u, const Memory& r) override { residual_.apply(u, r); }
  void linearise(const Memory& u) override { u_.copy_from(u); }

  SolveResult find_step(const Memory& r, const Memory& step, const Request& request) override {
    if (is_stale_ || request.is_first) {
      preconditioner_.reset();
      preconditioner_ = make_(jacobian_, fixed_);
    }
    const SolveOptions options{request.rtol, request.options.max_linear_iterations};
    const SolveResult linear =
        request.is_accurate ? gmres_->solve(r, step, options) : gmres_->iterate(r, step, options);
    is_stale_ = linear.iterations > request.options.keep_preconditioner_up_to;
    return linear;
  }

  detail::Turns turns_;
  Operator residual_;
  LinearOperator shape_;
  std::vector<std::int32_t> fixed_;
  MakePreconditioner make_;
  Memory u_;
  Operator jacobian_;  ///< At `u_`.
  solvers::NewtonIteration iteration_;
  std::optional<LinearOperator> preconditioner_;
  bool is_stale_ = true;
  std::shared_ptr<solvers::Method> gmres_;
};

Newton::Newton(const Operator& residual, std::span<const std::int32_t> fixed,
               MakePreconditioner preconditioner, int restart)
    : state_(std::make_shared<State>(residual, fixed, std::move(preconditioner), restart)) {}

NewtonResult Newton::solve(const Memory& u, const NewtonOptions& options) const {
  return pursue(Goal::both, u, options);
}

NewtonResult Newton::pursue(Goal goal, const Memory& u, const NewtonOptions& options) const {
  return state_->in_turn(u, [&](auto& iteration) { return iteration.solve(u, options, goal); });
}

bool Newton::is_near(const Memory& u, double rtol, double& first_magnitude) const {
  return state_->in_turn(
      u, [&](auto& iteration) { return iteration.is_near(u, rtol, first_magnitude); });
}

double Newton::residual_norm(const Memory& u) const {
  return state_->in_turn(u, [&](auto& iteration) { return iteration.residual_norm(u); });
}

const Operator& Newton::residual() const noexcept { return state_->equations(); }

}  // namespace kiln
