#include "flow/advection.hpp"

#include <algorithm>
#include <cmath>

namespace kiln::flow {
namespace {

/// Kinnmark and Gray's polynomials, of third order or more, which are stable furthest along the
/// imaginary axis. Each is 1 + z/d[0] (1 + z/d[1] (...)).
struct Polynomial {
  double reach;
  std::array<double, 6> divisors;
};
constexpr int least_degree = 3;
constexpr std::array<Polynomial, 4> polynomials{{{1.73, {1, 2, 3}},
                                                 {2.82, {1, 2, 3, 4}},
                                                 {3.87, {1, 2, 3, 5, 5}},
                                                 {4.89, {1, 2, 3, 4, 7.5, 6}}}};

}  // namespace

Advection::Advection(const Masses& masses, int count, Precision precision)
    : masses_(masses), is_single_(precision == Precision::fp32) {
  const fe::FunctionSpace& space = masses.constraints.space();
  const fe::Expr u = trial(space), v = test(space);
  const fe::Measure fine = fe::dx.with_rule(3 * space.fields().front().order);
  for (int k = 0; k < count; ++k) {
    const fe::Function wind(space);
    winds_.push_back({wind, fe::Matrix(dot(dot(grad(u), wind), v) * fine,
                                       {fe::Storage::linearisation, {precision}})});
  }
  const LinearOperator like = winds_.front().matrix;
  stage_ = like.allocate_vector();
  load_ = like.allocate_vector();
  carried_ = fe::Function(space).values();
  inverse_ = like.allocate_vector();
  limit_inflow(carried_, 0);

  // A node's stiffness over its mass is about the square of 2 over its distance from the next.
  const int n = space.shape()[0];
  const fe::Constant opposite(0);
  fe::Expr stiffness = 0;
  for (int c = 0; c < n; ++c) {
    stiffness = stiffness + (1 - opposite) * Dx(u[c], c) * Dx(v[c], c) +
                opposite * Dx(u[c], (c + 1) % n) * Dx(v[c], (c + 2) % n);
  }
  const fe::Matrix matrix(stiffness * at_nodes(space));
  for (Buffer<double>& part : metric_) {
    part = fe::Function(space).values();
    matrix.diagonal(part);
    add_weighted(part, {0, part}, masses.inverse, {0.25, part});
    opposite.set(1);
    matrix.update();
  }
}

double Advection::cfl_rate(const Memory& velocity) const {
  const fe::FunctionSpace& space = masses_.constraints.space();
  const View<double> u = entries(velocity), along = entries(metric_[0]),
                     across = entries(metric_[1]);
  const int n = space.shape()[0];
  const double square = parallel_reduce(
      u.size() / n, Max<double>(), KILN_LAMBDA((u, along, across, n), (int node, double& most) {
        const int i = n * node, last = i + n - 1;
        const double x = u(i), y = u(i + 1), z = u(last);
        double sum = along(i) * x * x + along(i + 1) * y * y + 2 * across(last) * x * y;
        if (n == 3) sum += z * (along(last) * z + 2 * across(i) * y + 2 * across(i + 1) * x);
        most = std::max(most, sum < 1e300 ? sum : INFINITY);
      }));
  return std::sqrt(space.mesh().comm().max(std::max(square, 0.0)));
}

double Advection::blow(std::span<const Term> terms) {
  std::rotate(winds_.begin(), winds_.end() - 1, winds_.end());
  combine(wind(0).values(), terms);
  return renew(0);
}

double Advection::renew(int age) {
  winds_[age].matrix.update();
  return winds_[age].cfl_rate = cfl_rate(wind(age).values());
}

template <class Real>
void Advection::weigh(const Memory& flux, double time) const {
  const View<Real> inverse = entries<Real>(inverse_);
  const View<double> mass = entries(masses_.diagonal), entering = entries(flux);
  parallel_for(mass.size(), KILN_LAMBDA((inverse, mass, entering, time), (int i) {
                 inverse(i) = 1 / std::max(mass(i), time * entering(i));
               }));
}

void Advection::limit_inflow(const Memory& flux, double time) const {
  // Noise in a uniform stream dies away up to this, whatever the viscosity.
  const double flushes = std::min(3.0, 21.0 / masses_.constraints.space().fields().front().order);
  is_single_ ? weigh<float>(flux, time / flushes) : weigh<double>(flux, time / flushes);
}

template <class Real>
void Advection::run(const fe::Matrix& matrix, const Cycles& cycles) const {
  const auto& divisors = polynomials.at(cycles.degree - least_degree).divisors;
  const auto less_load = [&](const Memory& stage, int k) {
    matrix.apply(stage, load_);
    masses_.join(load_);
    return Term{-cycles.time / cycles.count / divisors.at(k), load_};
  };
  for (int cycle = 0; cycle < cycles.count; ++cycle) {
    Memory stage = carried_;
    if constexpr (std::is_same_v<Real, float>) {
      stage = stage_;
      add_weighted<Real, Real>(stage, {1, carried_}, inverse_, {0, inverse_});
    }
    for (int k = cycles.degree - 1; k > 0; --k) {
      add_weighted<Real, Real>(stage_, {1, carried_}, inverse_, less_load(stage, k));
      stage = stage_;
    }
    add_weighted<Real>(carried_, {1, carried_}, inverse_, less_load(stage, 0));
  }
}

int Advection::carry(int age, double time) {
  Wind& wind = winds_[age];
  const fe::FunctionSpace& space = wind.velocity.space();
  // The largest eigenvalue, if the wind blows along the diagonals of the cells.
  const double radius = (1.1 + 1.0 / space.fields().front().order) * std::sqrt(space.shape()[0]) *
                        wind.cfl_rate * time;
  const int count = std::max(1, static_cast<int>(std::ceil(radius / polynomials.back().reach)));
  const auto* enough =
      std::ranges::lower_bound(polynomials, radius / count, {}, &Polynomial::reach);
  const Cycles cycles{count, least_degree + std::min<int>(enough - polynomials.begin(), 3), time};

  const auto work = [&] {
    is_single_ ? run<float>(wind.matrix, cycles) : run<double>(wind.matrix, cycles);
  };
  if (std::exchange(wind.last, cycles) != cycles) {
    wind.graph = {};
  } else if (!wind.graph && space.device().info().is_gpu && space.mesh().comm().size() == 1) {
    wind.graph = space.device().capture(work);
  }
  wind.graph ? wind.graph.replay() : work();
  return cycles.count * cycles.degree;
}

}  // namespace kiln::flow
