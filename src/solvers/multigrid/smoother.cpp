#include "solvers/multigrid/smoother.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "embedded/solvers.hpp"
#include "kiln/la/algebra.hpp"

namespace kiln::solvers {
namespace {

/// The largest eigenvalue of a symmetric tridiagonal matrix, by bisection. `beside[i]` couples
/// rows i - 1 and i.
double largest_of_tridiagonal(std::span<const double> diagonal, std::span<const double> beside) {
  double low = 0;
  double high = std::ranges::max(diagonal) + 2 * std::ranges::max(beside);
  for (int halving = 0; halving < 30; ++halving) {
    const double shift = (low + high) / 2;
    double pivot = 1;
    for (std::size_t i = 0; i < diagonal.size() && pivot > 0; ++i) {
      pivot = shift - diagonal[i] - beside[i] * beside[i] / pivot;
    }
    (pivot > 0 ? high : low) = shift;
  }
  return high;
}

/// Step k makes x + momentum (x - the x before) + weight D^-1 (b - A x).
struct Step {
  double momentum, weight;
};

/// For the eigenvalues from `bound` over `ratio` up to `bound`.
Step chebyshev_step(int k, double bound, double ratio) {
  const double centre = bound * (1 + 1 / ratio) / 2, radius = bound - centre;
  double rho = radius / centre;
  Step step{0, 1 / centre};
  for (int i = 0; i < k; ++i) {
    const double next = 1 / (2 * centre / radius - rho);
    step = {next * rho, 2 * next / radius};
    rho = next;
  }
  return step;
}

}  // namespace

SmootherKernels::SmootherKernels(const Device& device, Precision precision) {
  const la::EntryKernels kernels(device, precision, "smoother.okl", embedded::smoother_okl);
  make_scale = kernels["make_scale"];
  draw_vector = kernels["draw_vector"];
  sum_products = kernels["sum_products"];
  lanczos_step = kernels["lanczos_step"];
  begin = kernels["begin"];
  advance = kernels["advance"];
  residual = kernels["residual"];
  clear_fixed = kernels["clear_fixed"];
  narrow = kernels["narrow"];
  widen = kernels["widen"];
}

Smoother::Smoother(const LinearOperator& a, std::span<const std::int32_t> fixed,
                   Relaxation relaxation)
    : kernels_(a.device(), a.precision()),
      a_(a),
      relaxation_(std::move(relaxation)),
      size_(static_cast<std::int64_t>(a.size())),
      groups_(la::group_count(a.device(), size_)),
      scale_(a.allocate_vector()),
      ax_(a.allocate_vector()),
      other_(a.allocate_vector()) {
  if (relaxation_.has_jacobi) a.diagonal(scale_);
  const Buffer<double> parts = a.device().allocate<double>(groups_);
  kernels_.make_scale(size_, groups_, a.precision() == Precision::fp64 ? 1e-290 : 1e-20,
                      relaxation_.has_jacobi, a.device().upload(la::roles_of(a, fixed)), scale_,
                      parts);
  is_in_range_ = total(parts) == 0;
  if (!relaxation_.is_cycle) largest_eigenvalue_ = run_lanczos(parts);
}

double Smoother::total(const Buffer<double>& parts) const {
  const std::vector<double> values = parts.download();
  return a_.gather_scatter().comm().sum(std::accumulate(values.begin(), values.end(), 0.0));
}

void Smoother::add_more(const Memory& r, const Memory& x) const {
  relaxation_.more.value().apply_add(r, x);
  if (relaxation_.touches_fixed) kernels_.clear_fixed(size_, groups_, scale_, x);
}

double Smoother::run_lanczos(const Buffer<double>& parts) const {
  // The last two Lanczos residuals, times their lengths, and what the relaxation makes of the last.
  Memory r = a_.allocate_vector(), before = a_.allocate_vector();
  const Memory& z = other_;
  const auto dot = [&](const Memory& x) {
    kernels_.sum_products(size_, groups_, scale_, x, z, parts);
    return total(parts);
  };
  const auto step = [&](double a, double b, double c) {
    kernels_.lanczos_step(size_, groups_, a, b, c, relaxation_.has_jacobi, scale_, ax_, r, before,
                          z);
    std::swap(r, before);
    if (relaxation_.more) add_more(r, z);
    return std::sqrt(dot(r));
  };
  kernels_.draw_vector(size_, groups_, scale_, r);
  a_.gather_scatter().sum(r);
  before.zero();
  ax_.zero();
  double length = step(0, 1, 0), last_length = 1;

  // An eigenvector that lives in one element starts with a share of 1 / sqrt(n) in the vector.
  const double unknowns = la::comm_of(a_).sum(static_cast<double>(size_));
  const int steps = 4 + static_cast<int>(1.5 * std::log10(unknowns / 3 + 1));
  std::vector<double> diagonal, beside{0};
  while (std::ssize(diagonal) < steps && length > (diagonal.empty() ? 0 : 1e-5 * diagonal[0])) {
    a_.apply(z, ax_);
    diagonal.push_back(dot(ax_) / (length * length));
    const double next = step(1 / length, -diagonal.back() / length, -beside.back() / last_length);
    beside.push_back(next > 0 ? next : 0);
    last_length = std::exchange(length, next);
  }
  if (diagonal.empty()) return 1;
  // The diagonal of the scaled operator is 1, so its largest eigenvalue is no less.
  return std::max(largest_of_tridiagonal(diagonal, beside), relaxation_.has_jacobi ? 1.0 : 0.0);
}

void Smoother::smooth(int degree, bool is_from_zero, const Memory& b, Memory& now,
                      Memory& other) const {
  // Lanczos approaches the eigenvalue from below.
  const double bound = relaxation_.is_cycle ? 1 : 1.1 * largest_eigenvalue_;
  // A low degree halves what is in its interval. A high one is for hard problems, and reaches
  // lower.
  const double ratio =
      relaxation_.is_cycle ? 2 : std::max((degree > 5 ? 4.0 : 2.0) * degree * degree, 3.0);
  for (int k = 0; k < degree; ++k) {
    const auto [momentum, weight] = chebyshev_step(k, bound, ratio);
    const double jacobi = relaxation_.has_jacobi ? weight : 0;
    const bool is_first = is_from_zero && k == 0;
    if (is_first) {
      kernels_.begin(size_, groups_, jacobi, scale_, b, now);
    } else {
      a_.apply(now, ax_);
      kernels_.advance(size_, groups_, jacobi, 1 + momentum, is_from_zero && k == 1 ? 0 : -momentum,
                       relaxation_.more ? weight : 0, scale_, b, ax_, now, other);
      std::swap(now, other);
    }
    if (!relaxation_.more) continue;
    if (is_first) kernels_.residual(size_, groups_, weight, false, scale_, b, ax_);
    add_more(ax_, now);
  }
}

LinearOperator Smoother::as_operator(LinearOperator::Apply apply) const {
  return LinearOperator(a_.device(), a_.size(), std::move(apply), a_.precision())
      .with_gather_scatter(a_.gather_scatter());
}

LinearOperator Smoother::steps(int degree) const {
  return as_operator([*this, degree](const Memory& b, const Memory& x) {
    Memory now = x, other = other_;
    if (degree % 2 == 0) std::swap(now, other);
    smooth(degree, true, b, now, other);
  });
}

LinearOperator Smoother::cycle(int degree, const LinearOperator& from_below,
                               const LinearOperator& below) const {
  const LinearOperator correct = from_below * (below * from_below.transposed());
  return as_operator([*this, degree, correct](const Memory& b, const Memory& x) {
    // The iterate changes places an odd number of times, and so ends in x.
    Memory now = other_, other = x;
    smooth(degree, true, b, now, other);
    a_.apply(now, ax_);
    kernels_.residual(size_, groups_, 1, true, scale_, b, ax_);
    correct.apply_add(ax_, now);
    if (relaxation_.touches_fixed) kernels_.clear_fixed(size_, groups_, scale_, now);
    smooth(degree, false, b, now, other);
  });
}

}  // namespace kiln::solvers
