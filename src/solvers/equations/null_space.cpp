#include "solvers/equations/null_space.hpp"

#include <cmath>

#include "engine/plan.hpp"
#include "kiln/vectors.hpp"
#include "solvers/equations/terms.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

using Vector = solvers::Parts::Vector;

/// The imbalance that is put down to quadrature and to the mesh's departure from the true shape.
constexpr double tolerance = 1e-3;

/// A load's products with a layer's modes, and the same as shares of their terms' magnitudes.
struct Imbalance {
  Imbalance(const solvers::Parts& parts, const Vector& mode, const Vector& load)
      : net(parts.dots(mode, load)),
        shares(parts.sums([&](std::size_t i) { return std::abs(mode[i] * load[i]); })) {
    for (int p = 0; p < parts.count(); ++p) shares[p] = net[p] != 0 ? net[p] / shares[p] : 0;
  }

  Vector net, shares;
};

/// A point of a part, for a message.
std::string place_in(const Mesh& mesh, const solvers::Parts& parts, int part) {
  std::int32_t element = 0;
  while (element < mesh.element_count() && parts.of_element(element) != part) ++element;
  std::vector<Position> mine;
  if (element < mesh.element_count()) mine.push_back(mesh.position(element, {}));
  const Position place = mesh.comm().all_gather(mine).at(0);
  return fmt::format("({:g}, {:g}, {:g})", place[0], place[1], place[2]);
}

Vector download(const Memory& vector, const FunctionSpace& space) {
  engine::check_vector("the vector", vector, space.vector_size(), ElementType::float64,
                       space.device());
  return Buffer<double>(vector).download();
}

}  // namespace

NullSpace::State::State(const Matrix& a, const Constraints& of)
    : constraints(of),
      parts(of.space(), solvers::Parts::find(of.space().mesh(), of.space().state().is_periodic)),
      is_held(solvers::is_held(of, parts)),
      has_null_fields(solvers::has_null_fields({a.form(), of})) {
  require(a.test_space() == of.space() && a.trial_space() == of.space(),
          "the matrix and its constraints must be on one space");
  if (!is_held) layers = find_null_modes(a, of, parts);
  for (int part = 0; part < parts.count(); ++part) {
    for (int k = 0; k < std::ssize(layers); ++k) {
      if (layers[k].peaks[part] > 0) modes.push_back({k, part});
    }
  }
}

const solvers::Potentials& NullSpace::State::potentials() const {
  const FunctionSpace& space = constraints.space();
  if (!potentials_)
    potentials_.emplace(solvers::System(dot(trial(space), test(space)) * dx, constraints), false);
  return potentials_.value();
}

std::vector<std::int32_t> NullSpace::State::pins() const {
  std::vector<Vector> rest;
  rest.reserve(layers.size());
  for (const solvers::NullLayer& layer : layers) rest.push_back(layer.values);
  std::vector<std::int32_t> entries;
  for (std::size_t k = 0; k < rest.size(); ++k) {
    std::vector<std::int32_t> peaks = parts.peaks(rest[k]);
    std::erase(peaks, -1);
    entries.insert(entries.end(), peaks.begin(), peaks.end());
    for (std::size_t j = k + 1; j < rest.size(); ++j) {
      Vector factors(parts.count());
      for (const std::int32_t i : peaks) factors[parts.of_entry(i)] = rest[j][i] / rest[k][i];
      constraints.space().mesh().comm().reduce(factors);
      parts.subtract(factors, rest[k], rest[j]);
    }
  }
  return entries;
}

void NullSpace::State::check_balance(const Memory& load, const Form& terms) const {
  if (is_empty()) return;
  const FunctionSpace& space = constraints.space();
  const Vector values = download(load, space);
  if (has_null_fields) {
    // A coil's facets leave this much of a divergence.
    constexpr double most = 0.05;
    const Buffer<double> copy = space.device().upload(values);
    const double share = potentials().balance(copy);
    const double largest =
        space.mesh().comm().max(VectorKernels(space.device()).norm(space.device().upload(values)));
    require(share <= most || largest <= 1e-11 * solvers::magnitude_of(terms, space, 0),
            "the problem is singular, and its data are not compatible: with no mass term the "
            "source must have no {}, but {:.3g}% of it does",
            space.fields()[0].family == Family::nedelec ? "divergence" : "curl", 100 * share);
  }
  for (const solvers::NullLayer& layer : layers) {
    const Imbalance imbalance(parts, layer.values, values);
    double rounding = -1;
    for (int p = 0; p < parts.count(); ++p) {
      if (!(std::abs(imbalance.shares[p]) > tolerance)) continue;
      if (rounding < 0) rounding = 1e-11 * solvers::magnitude_of(terms, space, layer.field);
      if (std::abs(imbalance.net[p]) <= rounding * layer.peaks[p]) continue;
      const bool is_mixed = space.fields().size() > 1;
      const bool is_scalar = space.state().fields[layer.field].shape.empty();
      fail(ErrorKind::invalid_argument,
           "the problem is singular, and its data are not compatible: nothing fixes {} of {}{}, so "
           "{} must balance, but {:.3g}% of them are left over. Add a Dirichlet condition, or "
           "balance them{}",
           is_scalar ? "the constant" : "a rigid motion",
           is_mixed ? fmt::format("field {}", layer.field) : "the solution",
           parts.count() > 1 ? fmt::format(" on the separate part of the mesh around {}",
                                           place_in(space.mesh(), parts, p))
                             : "",
           !is_scalar ? "the forces and their moments"
           : is_mixed ? "its sources and the flows through the boundary, corners included,"
                      : "the sources and fluxes",
           100 * std::abs(imbalance.shares[p]),
           is_mixed && is_scalar
               ? ". A sliding wall leaks at its ends, unless the walls at rest come after it"
               : "");
    }
  }
}

NullSpace::NullSpace(const Matrix& a, const Constraints& constraints)
    : state_(std::make_shared<State>(a, constraints)) {}

int NullSpace::dimension() const noexcept { return static_cast<int>(state_->modes.size()); }

int NullSpace::part(int index) const {
  require(index >= 0 && index < dimension(), "there is no mode {} in a null space of dimension {}",
          index, dimension());
  return state_->modes[index].part;
}

Function NullSpace::mode(int index) const {
  const int own = part(index);
  Vector values = state_->layers[state_->modes[index].layer].values;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (state_->parts.of_entry(i) != own) values[i] = 0;
  }
  Function result(state_->constraints.space());
  result.values().write(values);
  state_->constraints.from_axes(result.values());
  return result;
}

std::vector<double> NullSpace::balance(const Memory& load) const {
  if (state_->has_null_fields) state_->potentials().balance(load);
  if (state_->layers.empty()) return {};
  Vector values = download(load, state_->constraints.space());
  std::vector<Imbalance> all;
  for (const auto& layer : state_->layers) all.emplace_back(state_->parts, layer.values, values);
  for (std::size_t k = 0; k < all.size(); ++k) {
    state_->parts.subtract(all[k].net, state_->layers[k].load, values);
  }
  Buffer<double>(load).write(values);
  std::vector<double> shares;
  for (const auto& [layer, part] : state_->modes) shares.push_back(all[layer].shares[part]);
  return shares;
}

void NullSpace::remove(const Memory& values) const {
  if (state_->has_null_fields) state_->potentials().remove(values, 1e-10);
  if (state_->layers.empty()) return;
  Vector rest = download(values, state_->constraints.space());
  for (const solvers::NullLayer& layer : state_->layers) {
    state_->parts.subtract(state_->parts.dots(layer.load, rest), layer.values, rest);
  }
  Buffer<double>(values).write(rest);
}

}  // namespace kiln::fe
