#include "kiln/cg.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "embedded/solvers.hpp"
#include "engine/operator_state.hpp"
#include "engine/ranks.hpp"
#include "solvers/method.hpp"

namespace kiln::solvers {
namespace {

/// `Scalars` of cg.okl, whose statuses after `running` are those of `SolveStatus`.
struct Scalars {
  static constexpr double running = -1;

  double reduction = 0, enough = 0;
  double max_iterations = 0;
  double first_rr = 0, rr = 0, rz = 0, iterations = 0, status = running;
  double alpha = 0, old_rz = 0, verdict = running;

  [[nodiscard]] SolveResult result() const {
    return {status == running ? SolveStatus::iteration_limit
                              : static_cast<SolveStatus>(static_cast<int>(status)),
            static_cast<std::int64_t>(iterations), std::sqrt(first_rr), std::sqrt(rr)};
  }
};

/// Jacobi's preconditioner is part of the passes; any other, `general`, runs between them.
class Cg final : public Method {
 public:
  Cg(const LinearOperator& a, std::span<const std::int32_t> fixed, Preconditioner preconditioner,
     std::optional<LinearOperator> general = {})
      : Method(a, fixed),
        general_(std::move(general)),
        device_(a.device()),
        comm_(la::comm_of(a)),
        size_(static_cast<std::int64_t>(a.size())) {
    if (general_) check_preconditioner(a, *general_);
    const bool has_ghosts = comm_.size() > 1 || !a.gather_scatter().copies().empty();
    const bool is_masked = has_ghosts || !fixed.empty();
    if (is_masked) roles_ = device_.upload(la::roles_of(a, fixed));
    groups_ = la::group_count(device_, size_);

    const la::EntryKernels kernels(device_, a.precision(), "cg.okl", embedded::cg_okl,
                                   {{"JACOBI", preconditioner == Preconditioner::jacobi ? 1 : 0},
                                    {"MASKED", is_masked ? 1 : 0},
                                    {"GHOSTS", has_ghosts ? 1 : 0}});
    dot_product_ = kernels["dot_product"];
    meet_preconditioned_ = kernels["meet_preconditioned"];
    update_residual_ = kernels["update_residual"];
    update_direction_ = kernels["update_direction"];

    for (Memory* vector : {&r_, &p_, &ap_}) *vector = a.allocate_vector();
    energies_ = device_.allocate<double>(std::max(groups_, engine::energy_sums));
    energies_.zero();
    sums_ = device_.allocate<double>(std::size_t{3} * groups_);
    if (general_) z_ = a.allocate_vector();
    scalars_ = device_.allocate<Scalars>(1);
    if (preconditioner == Preconditioner::jacobi) {
      scale_ = a.allocate_vector();
      a.diagonal(scale_);
      kernels["invert"](size_, groups_, scale_);
    }
  }

  SolveResult iterate(const Memory& b, const Memory& x, const SolveOptions& options) override {
    prepare(x);

    const double tolerance = attainable_tolerance(matrix(), options);
    Scalars scalars{tolerance * tolerance, options.atol * options.atol,
                    static_cast<double>(options.max_iterations)};
    scalars_.write({&scalars, 1});
    r_.copy_from(b);
    p_.zero();
    matrix().apply(x, ap_);
    update(true);
    for (;;) {
      scalars_.read({&scalars, 1});
      const SolveResult result = scalars.result();
      if (options.progress) options.progress(result);
      if (scalars.status != Scalars::running) return result;
      advance(result.iterations, options.max_iterations - result.iterations);
    }
  }

 private:
  /// A recorded graph holds for one solution vector and one build of the operator.
  void prepare(const Memory& x) {
    // Beside a general preconditioner, a kernel that sums the energy would not repay its build.
    const bool is_fused = matrix().single() && !general_;
    std::shared_ptr<const engine::Program> program;
    if (is_fused) program = matrix().single()->state().program(engine::Purpose::energy);
    has_energy_ = program != nullptr;
    if (is_fused && !has_energy_)
      program = matrix().single()->state().program(engine::Purpose::apply);
    if (program != program_ || x.address() != x_.address()) graph_ = {};
    program_ = std::move(program);
    x_ = x;
  }

  /// `parts` holds `count` runs of partial sums. Ranks differ in how long these are, so each run
  /// becomes its total over all ranks, and zeros.
  void sum_over_ranks(const Buffer<double>& parts, std::size_t count) const {
    if (comm_.size() == 1) return;
    std::vector<double> values = parts.download();
    const std::size_t length = values.size() / count;
    std::vector<double> totals(count);
    for (std::size_t i = 0; i < values.size(); ++i)
      totals[i / length] += std::exchange(values[i], 0);
    comm_.reduce(totals);
    for (std::size_t run = 0; run < count; ++run) values[run * length] = totals[run];
    parts.write(values);
  }

  /// Whether the residual that was just found ends the run, so that it needs no preconditioning.
  [[nodiscard]] bool is_ending(bool starting) const {
    const Scalars now = scalars_.download().front();
    const std::vector<double> parts = sums_.slice(0, groups_).download();
    const double rr = std::accumulate(parts.begin(), parts.end(), 0.0);
    return now.verdict != Scalars::running || !std::isfinite(rr) || rr < now.enough ||
           rr <= now.reduction * (starting ? rr : now.first_rr) ||
           now.iterations + (starting ? 0 : 1) >= now.max_iterations;
  }

  void update(bool starting) {
    const int energy_count = starting ? 0 : (has_energy_ ? engine::energy_sums : groups_);
    update_residual_(size_, groups_, starting, energy_count, energies_, ap_, scale_, roles_, r_,
                     sums_, scalars_);
    sum_over_ranks(sums_.slice(0, std::size_t{2} * groups_), 2);
    const bool is_flexible = general_ && !is_ending(starting);
    if (is_flexible) {
      const Buffer<double> products = sums_.slice(groups_, std::size_t{2} * groups_);
      general_->apply(r_, z_);
      meet_preconditioned_(size_, groups_, r_, ap_, roles_, z_, products);
      sum_over_ranks(products, 2);
    }
    const engine::SharedEntries shared =
        has_energy_ ? program_->entries_to_clear() : engine::SharedEntries{};
    update_direction_(size_, groups_, starting, is_flexible, sums_, is_flexible ? z_ : r_, scale_,
                      x_, p_, energies_.size(), energies_, shared.count, shared.blocks,
                      shared.pitch, ap_, scalars_);
  }

  void step() {
    if (has_energy_) {
      // Each element's share of the energy counts once, so that needs no word from other ranks.
      const Operator& a = *matrix().single();
      constexpr engine::Update update = engine::Update::overwrite_cleared;
      engine::apply_on_ranks(a, ap_, update, {}, [&](const Pause& pause) {
        program_->run({.x = p_, .context = a.context(), .sums = energies_, .pause = pause}, ap_,
                      update);
      });
    } else {
      matrix().apply(p_, ap_);
      dot_product_(size_, groups_, p_, ap_, roles_, energies_);
    }
    sum_over_ranks(energies_, 1);
    update(false);
  }

  /// Queues the iterations until the host's next look. Those that follow convergence change
  /// nothing but cost an application of the operator, so they are kept to a small share.
  void advance(std::int64_t done, std::int64_t left) {
    if (!device_.info().is_gpu || comm_.size() > 1 || !program_) return step();
    const std::int64_t length = std::clamp<std::int64_t>((std::int64_t{1} << 23) / size_, 2, 25);
    if (left < length) {
      for (; left > 0; --left) step();
      return;
    }
    // A replay does not pass through the operator, so it takes the operator's turn here.
    const auto turn = matrix().single().value().state().take_turn();
    if (!graph_) {
      graph_ = device_.capture([&] {
        for (std::int64_t i = 0; i < length; ++i) step();
      });
    }
    const std::int64_t replays = std::clamp<std::int64_t>(std::min(done / 8, left) / length, 1, 8);
    for (std::int64_t i = 0; i < replays; ++i) graph_.replay();
  }

  std::optional<LinearOperator> general_;
  Device device_;
  Comm comm_;
  std::int64_t size_;
  int groups_ = 1;
  Buffer<unsigned char> roles_;
  Kernel dot_product_, meet_preconditioned_, update_residual_, update_direction_;
  Memory scale_, r_, z_, p_, ap_, x_;
  Buffer<double> energies_, sums_;
  Buffer<Scalars> scalars_;
  std::shared_ptr<const engine::Program> program_;
  bool has_energy_ = false;
  Graph graph_;
};

}  // namespace

}  // namespace kiln::solvers

namespace kiln {

ConjugateGradient::ConjugateGradient(const LinearOperator& a, std::span<const std::int32_t> fixed,
                                     Preconditioner preconditioner)
    : method_(std::make_shared<solvers::Cg>(a, fixed, preconditioner)) {}

ConjugateGradient::ConjugateGradient(const LinearOperator& a, std::span<const std::int32_t> fixed,
                                     const LinearOperator& preconditioner)
    : method_(std::make_shared<solvers::Cg>(a, fixed, Preconditioner::none, preconditioner)) {}

SolveResult ConjugateGradient::solve(const Memory& b, const Memory& x,
                                     const SolveOptions& options) const {
  return method_->solve(b, x, options);
}

}  // namespace kiln
