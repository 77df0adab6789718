#include "kiln/cg.hpp"

#include <algorithm>
#include <cmath>

#include "embedded/solvers.hpp"
#include "fem/operator_state.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// `Scalars` of cg.okl, whose statuses after `running` are those of `SolveStatus`.
struct Scalars {
  static constexpr double running = -1;

  double reduction = 0;
  double max_iterations = 0;
  double first_rr = 0, rr = 0, rz = 0, iterations = 0, status = running;
  double alpha = 0, old_rz = 0, verdict = running;

  [[nodiscard]] SolveResult result() const {
    return {status == running ? SolveStatus::iteration_limit
                              : static_cast<SolveStatus>(static_cast<int>(status)),
            static_cast<std::int64_t>(iterations), std::sqrt(first_rr), std::sqrt(rr)};
  }
};

Buffer<unsigned char> free_entries(const Device& device, std::size_t size,
                                   std::span<const std::int32_t> fixed) {
  if (fixed.empty()) return {};
  std::vector<unsigned char> is_free(size, 1);
  for (const std::int32_t entry : fixed) {
    require(entry >= 0 && static_cast<std::size_t>(entry) < size,
            "entry {} cannot be fixed in a vector of {} entries", entry, size);
    is_free[entry] = 0;
  }
  return device.upload(is_free);
}

}  // namespace

class ConjugateGradient::State {
 public:
  State(const Operator& a, std::span<const std::int32_t> fixed, Preconditioner preconditioner,
        Comm comm)
      : a_(a),
        device_(a.device()),
        comm_(std::move(comm)),
        size_(static_cast<std::int64_t>(a.input_size())),
        is_free_(free_entries(device_, a.input_size(), fixed)) {
    require(a.input_size() == a.output_size(),
            "conjugate gradients need a square operator, but this one maps {} entries to {}",
            a.input_size(), a.output_size());
    const DeviceInfo& info = device_.info();
    const int threads = info.is_gpu ? std::min(512, info.max_group_size) : 1;
    // The order of a sum follows from the groups, so on a CPU they do not depend on the threads.
    const std::int64_t most = info.is_gpu ? 4 * info.compute_units : 256;
    const std::int64_t wanted =
        comm_.size() > 1 ? most : size_ / (info.is_gpu ? threads : 8192) + 1;
    groups_ = static_cast<int>(std::min(wanted, most));

    const Precision precision = a.options().precision;
    const Source source("kiln/cg.okl", embedded::cg_okl);
    const BuildOptions options{
        .defines = {{"real", to_string(fem::type_of(precision))},
                    {"THREADS", threads},
                    {"WIDTH", info.is_gpu ? 1 : 16},
                    {"JACOBI", preconditioner == Preconditioner::jacobi ? 1 : 0},
                    {"MASKED", fixed.empty() ? 0 : 1}}};
    dot_product_ = device_.build(source, "dot_product", options);
    update_residual_ = device_.build(source, "update_residual", options);
    update_direction_ = device_.build(source, "update_direction", options);

    for (Memory* vector : {&r_, &p_, &ap_})
      *vector = fem::allocate_reals(device_, size_, precision);
    energies_ = device_.allocate<double>(std::max(groups_, fem::energy_sums));
    sums_ = device_.allocate<double>(std::size_t{2} * groups_);
    scalars_ = device_.allocate<Scalars>(1);
    if (preconditioner == Preconditioner::jacobi) {
      scale_ = fem::allocate_reals(device_, size_, precision);
      a.diagonal(scale_);
      device_.build(source, "invert", options)(size_, groups_, scale_);
    }
  }

  SolveResult solve(const Memory& b, const Memory& x, const SolveOptions& options) {
    require(options.rtol >= 0, "the tolerance must not be negative, but is {}", options.rtol);
    require(options.max_iterations >= 0, "the iteration limit must not be negative, but is {}",
            options.max_iterations);
    fem::check_vector("the right-hand side", b, size_, r_.element_type(), device_);
    fem::check_vector("the solution", x, size_, r_.element_type(), device_);
    prepare(x);

    // Past this reduction the residual's square would soon underflow.
    const double least = a_.options().precision == Precision::fp64 ? 1e-200 : 1e-24;
    Scalars scalars{std::max(options.rtol * options.rtol, least),
                    static_cast<double>(options.max_iterations)};
    scalars_.write({&scalars, 1});
    r_.copy_from(b);
    p_.zero();
    a_.apply(x, ap_);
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
    auto program = a_.state().program(fem::Purpose::energy);
    has_energy_ = program != nullptr;
    if (!has_energy_) program = a_.state().program(fem::Purpose::apply);
    if (program != program_ || x.address() != x_.address()) graph_ = {};
    program_ = std::move(program);
    x_ = x;
  }

  void update(bool starting) {
    const int energy_count = starting ? 0 : (has_energy_ ? fem::energy_sums : groups_);
    update_residual_(size_, groups_, starting, energy_count, energies_, ap_, scale_, is_free_, r_,
                     sums_, scalars_);
    comm_.sum(sums_);
    const fem::SharedEntries shared =
        has_energy_ ? program_->entries_to_clear() : fem::SharedEntries{};
    update_direction_(size_, groups_, starting, sums_, r_, scale_, x_, p_, energies_.size(),
                      energies_, shared.count, shared.blocks, shared.pitch, ap_, scalars_);
  }

  void iterate() {
    program_->run({.x = p_, .context = a_.state().context(), .sums = energies_}, ap_,
                  has_energy_ ? fem::Update::overwrite_cleared : fem::Update::overwrite);
    if (!has_energy_) dot_product_(size_, groups_, p_, ap_, energies_);
    comm_.sum(energies_);
    update(false);
  }

  /// Queues the iterations until the host's next look. Those that follow convergence change
  /// nothing but cost an application of the operator, so they are kept to a small share.
  void advance(std::int64_t done, std::int64_t left) {
    if (!device_.info().is_gpu || comm_.size() > 1) return iterate();
    const std::int64_t length = std::clamp<std::int64_t>((std::int64_t{1} << 23) / size_, 2, 25);
    if (left < length) {
      for (; left > 0; --left) iterate();
      return;
    }
    if (!graph_) {
      graph_ = device_.capture([&] {
        for (std::int64_t i = 0; i < length; ++i) iterate();
      });
    }
    const std::int64_t replays = std::clamp<std::int64_t>(std::min(done / 8, left) / length, 1, 8);
    for (std::int64_t i = 0; i < replays; ++i) graph_.replay();
  }

  Operator a_;
  Device device_;
  Comm comm_;
  std::int64_t size_;
  int groups_ = 1;
  Buffer<unsigned char> is_free_;
  Kernel dot_product_, update_residual_, update_direction_;
  Memory scale_, r_, p_, ap_, x_;
  Buffer<double> energies_, sums_;
  Buffer<Scalars> scalars_;
  std::shared_ptr<const fem::Program> program_;
  bool has_energy_ = false;
  Graph graph_;
};

ConjugateGradient::ConjugateGradient(const Operator& a, std::span<const std::int32_t> fixed,
                                     Preconditioner preconditioner, Comm comm)
    : state_(std::make_shared<State>(a, fixed, preconditioner, std::move(comm))) {}

SolveResult ConjugateGradient::solve(const Memory& b, const Memory& x,
                                     const SolveOptions& options) const {
  return state_->solve(b, x, options);
}

}  // namespace kiln
