#include "solvers/multigrid/smoother.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "embedded/solvers.hpp"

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

/// The interval ends at `bound`, and starts so that every degree damps it by about half.
Step chebyshev_step(int k, double bound, int degree) {
  const double ratio = std::max(2.0 * degree * degree, 3.0);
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
  narrow = kernels["narrow"];
  widen = kernels["widen"];
}

Smoother::Smoother(const SmootherKernels& kernels, const LinearOperator& a,
                   std::span<const std::int32_t> fixed)
    : kernels_(kernels),
      a_(a),
      size_(static_cast<std::int64_t>(a.size())),
      groups_(la::group_count(a.device(), size_)),
      scale_(a.allocate_vector()),
      ax_(a.allocate_vector()),
      other_(a.allocate_vector()) {
  a.diagonal(scale_);
  const Buffer<double> parts = a.device().allocate<double>(groups_);
  kernels_.make_scale(size_, groups_, a.precision() == Precision::fp64 ? 1e-290 : 1e-20,
                      a.device().upload(la::roles_of(a, fixed)), scale_, parts);
  is_in_range_ = total(parts) == 0;
  largest_eigenvalue_ = run_lanczos(parts);
}

double Smoother::total(const Buffer<double>& parts) const {
  const std::vector<double> values = parts.download();
  return a_.gather_scatter().comm().sum(std::accumulate(values.begin(), values.end(), 0.0));
}

double Smoother::run_lanczos(const Buffer<double>& parts) const {
  // x and y are the last two Lanczos vectors, times their lengths.
  Memory x = a_.allocate_vector(), y = other_;
  const auto step = [&](double a, double b, double c) {
    kernels_.lanczos_step(size_, groups_, a, b, c, scale_, ax_, x, y, parts);
    std::swap(x, y);
    return std::sqrt(total(parts));
  };
  kernels_.draw_vector(size_, groups_, scale_, x);
  a_.gather_scatter().sum(x);
  y.zero();
  ax_.zero();
  double length = step(0, 1, 0), last_length = 1;

  // An eigenvector that lives in one element starts with a share of 1 / sqrt(n) in the vector.
  const int steps = 4 + static_cast<int>(1.5 * std::log10(length * length + 1));
  std::vector<double> diagonal, beside{0};
  while (std::ssize(diagonal) < steps && length > 1e-5) {
    a_.apply(x, ax_);
    kernels_.sum_products(size_, groups_, scale_, x, ax_, parts);
    diagonal.push_back(total(parts) / (length * length));
    const double next = step(1 / length, -diagonal.back() / length, -beside.back() / last_length);
    beside.push_back(next);
    last_length = std::exchange(length, next);
  }
  // The diagonal of the scaled operator is 1, so its largest eigenvalue is no less.
  return diagonal.empty() ? 1 : std::max(largest_of_tridiagonal(diagonal, beside), 1.0);
}

void Smoother::cycle(int degree, const Memory& b, const Memory& x,
                     const LinearOperator::Apply& correct) const {
  // Lanczos approaches the eigenvalue from below.
  const double bound = 1.1 * largest_eigenvalue_;
  // The iterate changes places an odd number of times, and so ends in x.
  Memory now = other_, before = x;
  const auto advance = [&](int k, bool is_before_zero) {
    const auto [momentum, weight] = chebyshev_step(k, bound, degree);
    a_.apply(now, ax_);
    kernels_.advance(size_, groups_, weight, 1 + momentum, is_before_zero ? 0 : -momentum, scale_,
                     b, ax_, now, before);
    std::swap(now, before);
  };
  kernels_.begin(size_, groups_, chebyshev_step(0, bound, degree).weight, scale_, b, now);
  for (int k = 1; k < degree; ++k) advance(k, k == 1);
  a_.apply(now, ax_);
  kernels_.residual(size_, groups_, scale_, b, ax_);
  correct(ax_, now);
  for (int k = 0; k < degree; ++k) advance(k, false);
}

}  // namespace kiln::solvers
