#include "flow/incompressible.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "flow/advection.hpp"
#include "flow/openings.hpp"
#include "flow/stokes.hpp"

namespace kiln::flow {
namespace {

constexpr double largest_cfl = 50;

/// At `t`, the polynomial that is 1 at times[j] and 0 at the others.
double weight(std::span<const double> times, std::size_t j, double t) {
  double product = 1;
  for (std::size_t k = 0; k < times.size(); ++k) {
    if (k != j) product *= (t - times[k]) / (times[j] - times[k]);
  }
  return product;
}

/// The masses by Gauss's rule and by Lobatto's, with as many points, differ in each element's
/// highest Legendre mode alone.
struct Filter {
  explicit Filter(const fe::FunctionSpace& space)
      : order(space.fields()[0].order),
        mass(dot(trial(space), test(space)) * fe::dx.with_rule(2 * order + 1)),
        row_sums(fe::Function(space).values()) {
    mass.apply(space.device().upload(std::vector(space.vector_size(), 1.0)), row_sums);
  }

  /// Removes that share of the mode.
  void apply(double share, const Masses& lumped, const Memory& u, const Memory& scratch) const {
    mass.apply(u, scratch);
    add_weighted(scratch, {1, scratch}, row_sums, {-1, u});
    lumped.add_function(u, {1, u}, {share * (2 * order + 1) / (order + 1), scratch});
  }

  int order;
  fe::Matrix mass;
  Buffer<double> row_sums;
};

/// A uniform force that holds the mean velocity.
struct Drive {
  Drive(const Stokes& stokes, const std::vector<double>& mean)
      : direction(stokes.vectors), velocity(stokes.vectors), pressure(stokes.scalars) {
    for (const double part : mean) speed = std::hypot(speed, part);
    std::vector<double> values(stokes.vectors.vector_size());
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = mean[i % mean.size()] / speed;
    direction.values().write(values);
    add_weighted(weights, {0, weights}, stokes.masses.diagonal, {1, direction.values()});
    stokes.masses.vectors.scale(1 / stokes.masses.dot(weights, direction.values()), weights);
  }

  fe::Function direction;
  Buffer<double> weights = fe::Function(direction.space()).values();  ///< Of the mean.
  double speed = 0;
  /// What a force of 1 adds to a step, and the mean of that velocity.
  fe::Function velocity, pressure;
  double response = 0;
};

}  // namespace

class Incompressible::State {
 public:
  State(const Device& device, const Fluid& fluid, const Splitting& splitting)
      : time(fluid.time),
        filter_rate(splitting.filter),
        stokes(device, fluid, splitting),
        openings(fluid, stokes.foreseen),
        pieces(splitting.time_order - 1),
        advection(stokes.masses, pieces * splitting.time_order, splitting.advection),
        lengths(splitting.time_order) {
    for (int k = 1; k < splitting.time_order; ++k) earlier.emplace_back(stokes.vectors);
    if (splitting.filter > 0) filter.emplace(stokes.vectors);
    if (fluid.force)
      force.emplace(dot(*fluid.force, test(stokes.vectors)) * at_nodes(stokes.vectors));
    if (!fluid.mean_velocity.empty()) drive.emplace(stokes, fluid.mean_velocity);
  }

  [[nodiscard]] const Memory& velocity(std::size_t age) const {
    return (age == 0 ? stokes.velocity : earlier[age - 1]).values();
  }

  /// The sum of these multiples of the velocity that is foreseen at these times.
  [[nodiscard]] std::vector<Term> foresee(
      std::span<const double> times, std::initializer_list<std::array<double, 2>> samples) const {
    std::vector<Term> terms;
    for (std::size_t j = 0; j < times.size(); ++j) {
      terms.push_back({0, velocity(j)});
      for (const auto [factor, t] : samples) terms[j].factor += factor * weight(times, j, t);
    }
    return terms;
  }

  /// Constant winds that carry a field as the changing one does, to the scheme's order: that of the
  /// step's middle, or the two of the commutator-free Magnus method.
  double blow(std::span<const double> times, double step) {
    if (pieces == 1) return advection.blow(foresee(times, {{1, -step / 2}}));
    const double more = 0.5 + std::numbers::inv_sqrt3, less = 1 - more;
    const double early = -step * (0.5 + std::numbers::inv_sqrt3 / 2), late = -step - early;
    const double first = advection.blow(foresee(times, {{more, early}, {less, late}}));
    return std::max(first, advection.blow(foresee(times, {{less, early}, {more, late}})));
  }

  /// Finds the drive's response to a new shift.
  void respond(Drive& to, double shift) {
    combine(advection.carried(), {{1 / shift, to.direction.values()}});
    stokes.solve_homogeneous(advection.carried(), to.velocity.values(), to.pressure.values());
    to.response = stokes.masses.dot(to.weights, to.velocity.values());
    if (!(to.response * shift > 1e-4)) {
      throw Error(ErrorKind::invalid_argument,
                  "no force can hold the mean velocity, as the fluid has no way through along it");
    }
  }

  void step(double length, double end, StepReport& report) {
    std::shift_right(lengths.begin(), lengths.end(), 1);
    lengths[0] = length;
    // Of the velocities that are known, from the step's end.
    std::vector<double> times;
    double shift = 0;
    for (std::size_t j = 0; j < lengths.size() && lengths[j] > 0; ++j) {
      times.push_back((j == 0 ? 0 : times.back()) - lengths[j]);
      shift -= 1 / times.back();
    }
    const double cfl = blow(times, length) * length;
    report.cfl = std::max(report.cfl, cfl);
    if (!(cfl <= largest_cfl)) {
      throw BlownUp(std::isfinite(cfl) ? fmt::format("the CFL number has reached {:.3g}", cfl)
                                       : "the velocity is not finite");
    }
    if (stokes.set_shift(shift) && drive) respond(*drive, shift);

    const Memory& start = advection.carried();
    // A line keeps the velocity's third order, and a parabola is unstable in a viscous flow. So is
    // a line, once viscosity reaches across many nodes in a step.
    const double slope =
        times.size() < 2 ? 0
                         : length / lengths[1] / (1 + std::pow(stokes.viscous_number() / 100, 2));
    combine(stokes.foreseen.values(), {{1 + slope, velocity(0)}, {-slope, velocity(1)}});
    openings.limit_inflow(advection, -times.back());
    // The backward difference along characteristics: each earlier velocity joins at its own time.
    for (int j = static_cast<int>(times.size()) - 1; j >= 0; --j) {
      const Term joining{-weight(times, j, 0) / (times[j] * shift), velocity(j)};
      j + 1 == std::ssize(times) ? combine(start, {joining})
                                 : combine(start, {{1, start}, joining});
      for (int piece = pieces - 1; piece >= 0; --piece) {
        report.advections += advection.carry(pieces * j + piece, lengths[j] / pieces);
      }
    }
    std::rotate(earlier.begin(), earlier.end() - 1, earlier.end());
    earlier[0].values().copy_from(velocity(0));

    time.set(end);
    const Memory& u = velocity(0);  // Scratch, until the solve.
    if (filter) filter->apply(filter_rate / (shift + filter_rate), stokes.masses, start, u);
    if (force) {
      (*force)(u);
      stokes.masses.add_function(start, {1, start}, {1 / shift, u});
    }
    if (drive) combine(start, {{1, start}, {driving_force / shift, drive->direction.values()}});
    openings.brake_backflow(stokes.masses, 1 / shift, start, u);
    stokes.follow_conditions();
    stokes.solve(start, report);
    if (!drive) return;
    const double more = (drive->speed - stokes.masses.dot(drive->weights, u)) / drive->response;
    stokes.masses.vectors.axpy(more, drive->velocity.values(), u);
    stokes.masses.vectors.axpy(more, drive->pressure.values(), stokes.pressure.values());
    driving_force += more;
  }

  fe::Constant time;
  double filter_rate;
  Stokes stokes;
  Openings openings;
  int pieces;  ///< The winds of a step.
  Advection advection;
  std::vector<double> lengths;  ///< Of the last steps, newest first; 0 before the start.
  std::vector<fe::Function> earlier;
  std::optional<Filter> filter;
  std::optional<fe::Load> force;
  std::optional<Drive> drive;
  double driving_force = 0;
};

Incompressible::Incompressible(const Device& device, const Fluid& fluid, const Splitting& splitting)
    : state_(std::make_shared<State>(device, fluid, splitting)) {}

const fe::Function& Incompressible::velocity() const { return state_->stokes.velocity; }
const fe::Function& Incompressible::pressure() const { return state_->stokes.pressure; }
double Incompressible::driving_force() const { return state_->driving_force; }

double Incompressible::cfl_rate() const {
  State& own = *state_;
  if (own.lengths[0] > 0) return own.advection.cfl_rate(own.velocity(0));
  const Memory& u = own.advection.carried();
  u.copy_from(own.velocity(0));
  own.stokes.follow_conditions();
  own.stokes.masses.constraints.to_axes(u);
  own.stokes.impose(u);
  own.stokes.masses.constraints.from_axes(u);
  return own.advection.cfl_rate(u);
}

StepReport Incompressible::advance(double step) const {
  State& own = *state_;
  StepReport report;
  const double start = own.time.values()[0];
  // The first steps are of lower order, so the third order starts with shorter ones.
  const int halvings = own.lengths.size() == 3 && own.lengths[0] == 0 ? 6 : 0;
  for (int k = halvings; k >= 0; --k) {
    const double done = std::ldexp(step, -k);
    own.step(k == halvings ? done : done / 2, start + done, report);
  }
  return report;
}

std::vector<double> Incompressible::numbers() const {
  std::vector<double> all{state_->time.values()[0], state_->driving_force};
  std::ranges::copy(state_->lengths, std::back_inserter(all));
  std::ranges::copy(state_->stokes.guesses.products(), std::back_inserter(all));
  return all;
}

std::vector<fe::Function> Incompressible::functions() const {
  const State& own = *state_;
  std::vector all{velocity(), pressure(), own.stokes.viscous};
  std::ranges::copy(own.earlier, std::back_inserter(all));
  for (int age = 0; age < own.pieces * own.pieces; ++age) all.push_back(own.advection.wind(age));
  for (const Memory& change : own.stokes.guesses.changes()) {
    all.emplace_back(own.stokes.scalars, Buffer<double>(change));
  }
  return all;
}

void Incompressible::resume(std::span<const double> numbers) const {
  State& own = *state_;
  own.time.set(numbers[0]);
  own.driving_force = numbers[1];
  std::ranges::copy(numbers.subspan(2, own.lengths.size()), own.lengths.begin());
  const std::span<double> products = own.stokes.guesses.products();
  std::ranges::copy(numbers.subspan(2 + own.lengths.size(), products.size()), products.begin());
  for (int age = 0; age < own.pieces * own.pieces; ++age) own.advection.renew(age);
}

}  // namespace kiln::flow
