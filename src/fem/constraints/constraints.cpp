#include "kiln/fem/constraints.hpp"

#include <algorithm>
#include <cmath>

#include "comm/together.hpp"
#include "embedded/fem.hpp"
#include "engine/reals.hpp"
#include "fem/constraints/sites.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

std::vector<double> times(const Sparse& matrix, std::span<const double> values) {
  std::vector<double> result(matrix.row_count());
  for (std::int32_t row = 0; row < matrix.row_count(); ++row) {
    matrix.for_row(row, [&](int column, double factor) { result[row] += factor * values[column]; });
  }
  return result;
}

/// The entries of each frame, by columns; or those of its transpose, to some power.
std::vector<double> flattened(std::span<const Frame> frames, int power_of_transpose = 0) {
  std::vector<double> entries;
  for (const Frame& frame : frames) {
    for (int i = 0; i < 9; ++i) {
      const double opposite = frame[i % 3][i / 3];
      entries.push_back(power_of_transpose == 0 ? frame[i / 3][i % 3]
                                                : std::pow(opposite, power_of_transpose));
    }
  }
  return entries;
}

/// The view of `other` that has the component of `view`, if that is one.
FunctionSpace like(const FunctionSpace& view, const FunctionSpace& other) {
  const fem::FieldLayout& field = view.state().fields[0];
  if (view.fields().size() > 1 || field.components == field.stride) return other;
  return other.sub(field.offset - view.whole().state().fields[view.state().whole_field].offset);
}

}  // namespace

struct Constraints::State {
  State(const FunctionSpace& of, std::vector<Dirichlet> given)
      : space(of),
        conditions(std::move(given)),
        rows(space, conditions),
        sites(space.state(), rows.take()),
        fixed(sites.fixed),
        has_ties(std::ranges::any_of(space.state().fields, [](auto& f) { return !!f.ties; })),
        has_axes(has_ties || space.mesh().comm().total(std::ssize(sites.turned)) > 0),
        fixed_entries(space.device().upload(sites.fixed)),
        turned(space.device().upload(sites.turned)),
        from_axes(space.device().upload(flattened(sites.axes))),
        to_axes(space.device().upload(flattened(sites.axes, 1))),
        diagonal_to_axes(space.device().upload(flattened(sites.axes, 2))) {
    std::ranges::sort(fixed);
  }

  void check(const Memory& vector) const {
    const bool is_single = vector.element_type() == ElementType::float32;
    engine::check_vector("the constrained vector", vector, space.vector_size(),
                         is_single ? ElementType::float32 : ElementType::float64, space.device());
  }

  [[nodiscard]] const Kernel& kernel(const Memory& vector, const char* name) const {
    const std::lock_guard lock(mutex);
    const std::pair key(vector.element_type(), name);
    if (const auto known = kernels.find(key); known != kernels.end()) return known->second;
    const Kernel built =
        space.device().build(Source("kiln/constraints.okl", embedded::constraints_okl), name,
                             {.defines = {{"real", to_string(key.first)}}});
    return kernels.emplace(key, built).first->second;
  }

  void turn(const Buffer<double>& matrices, const Memory& vector) const {
    check(vector);
    if (turned.empty()) return;
    kernel(vector, "turn_nodes")(turned.size(), space.mesh().space_dimension(), turned, matrices,
                                 vector);
  }

  /// Each rank's copy of a node holds its whole load already, and enters the sum once.
  void sum_over_ties(const Memory& load) const {
    if (!has_ties) return;
    space.gather_scatter().clear_copies(load);
    space.state().tied.sum(load);
  }

  void check_seams(std::span<const double> values) const {
    const Mesh& mesh = space.mesh();
    if (mesh.periodic_pairs().empty()) return;
    double largest = 0;
    for (const double value : values) largest = std::max(largest, std::abs(value));
    const double tolerance = 1e-8 * mesh.comm().max(largest) + 1e-12;
    comm::together(mesh.comm(), [&] {
      const std::vector<double> gaps = times(sites.seam_gaps, values);
      const auto worst = std::ranges::max_element(gaps, {}, [](double x) { return std::abs(x); });
      if (worst == gaps.end() || std::abs(*worst) <= tolerance) return;
      const auto& [both, pair] = sites.seams[worst - gaps.begin()];
      const auto& names = mesh.periodic_pairs()[pair].names;
      fail(ErrorKind::invalid_argument,
           "the values on {} and on {} differ by {:.3g} where the periodic faces {} and {} are "
           "joined; give one value, or make the space with is_periodic false",
           fem::place_of(conditions[both[0]]), fem::place_of(conditions[both[1]]), std::abs(*worst),
           names[0], names[1]);
    });
  }

  FunctionSpace space;
  std::vector<Dirichlet> conditions;
  fem::Rows rows;
  fem::Sites sites;
  std::vector<std::int32_t> fixed;
  bool has_ties;
  bool has_axes;
  Buffer<std::int32_t> fixed_entries, turned;
  Buffer<double> from_axes, to_axes, diagonal_to_axes;
  mutable std::mutex mutex;
  mutable std::map<std::pair<ElementType, std::string_view>, Kernel> kernels;
};

Constraints::Constraints(const FunctionSpace& space, std::vector<Dirichlet> conditions) {
  require(space == space.whole(),
          "constraints are for a whole space; collapse the sub-space first");
  for (const Dirichlet& condition : conditions) {
    require(condition.space().whole() == space,
            "the condition on {} is for another space than the equation's; give it that space, or "
            "one of its sub-spaces",
            fem::place_of(condition));
  }
  state_ = std::make_shared<const State>(space, std::move(conditions));
}

const FunctionSpace& Constraints::space() const noexcept { return state_->space; }
const std::vector<Dirichlet>& Constraints::conditions() const noexcept {
  return state_->conditions;
}
std::span<const std::int32_t> Constraints::fixed() const noexcept { return state_->fixed; }
const GatherScatter& Constraints::gather_scatter() const noexcept { return space().state().tied; }
bool Constraints::has_axes() const noexcept { return state_->has_axes; }

Constraints Constraints::on(const FunctionSpace& other) const {
  require(other.fields().size() == space().fields().size(),
          "constraints on {} fields do not fit a space of {}", space().fields().size(),
          other.fields().size());
  std::vector<Dirichlet> moved;
  for (const Dirichlet& condition : conditions()) {
    const FunctionSpace& view = condition.space();
    const bool is_in_field = view.fields().size() < other.fields().size();
    moved.push_back(
        condition.zero_in(like(view, is_in_field ? other.sub(view.state().whole_field) : other)));
  }
  return {other, std::move(moved)};
}

Constraints Constraints::of_field(int field) const {
  if (space().fields().size() == 1 && field == 0) return on(space());
  require(space().fields().size() > 1, "the space has one field, and so no field {}", field);
  const FunctionSpace other = space().sub(field).collapsed();
  std::vector<Dirichlet> moved;
  for (const Dirichlet& condition : conditions()) {
    const FunctionSpace& view = condition.space();
    if (view.fields().size() > 1 || view.state().whole_field == field) {
      moved.push_back(condition.zero_in(like(view, other)));
    }
  }
  return {other, std::move(moved)};
}

void Constraints::impose(const Memory& values) const {
  const State& state = *state_;
  state.check(values);
  const std::vector<double> given = state.rows.values();
  state.check_seams(given);
  if (state.fixed.empty()) return;
  const Buffer<double> settled = space().device().upload(times(state.sites.fixed_values, given));
  state.kernel(values, "set_entries")(settled.size(), state.fixed_entries, settled, values);
}

Sparse Constraints::axes() const {
  const fem::Sites& sites = state_->sites;
  const auto size = static_cast<std::int32_t>(space().vector_size());
  std::vector<const Frame*> frames(size);
  for (std::size_t i = 0; i < sites.turned.size(); ++i) frames[sites.turned[i]] = &sites.axes[i];
  Sparse matrix{size};
  for (std::int32_t first = 0; first < size; first = matrix.row_count()) {
    const int count = frames[first] == nullptr ? 1 : space().mesh().space_dimension();
    for (int row = 0; row < count; ++row) {
      for (int axis = 0; axis < count; ++axis) {
        matrix.columns.push_back(first + axis);
        matrix.values.push_back(frames[first] == nullptr ? 1 : (*frames[first])[axis][row]);
      }
      matrix.starts.push_back(std::ssize(matrix.columns));
    }
  }
  return matrix;
}

void Constraints::to_axes(const Memory& values) const {
  state_->turn(state_->to_axes, values);
  if (state_->has_ties) gather_scatter().copy_from_owners(values);
}

void Constraints::from_axes(const Memory& values) const { state_->turn(state_->from_axes, values); }

void Constraints::load_to_axes(const Memory& load) const {
  state_->turn(state_->to_axes, load);
  state_->sum_over_ties(load);
}

LinearOperator Constraints::in_axes(const LinearOperator& a) const {
  if (!has_axes()) return a;
  const Memory cartesian = a.allocate_vector();
  const auto turned = [&](const LinearOperator& map) {
    const auto apply = [*this, map, cartesian](const Memory& x, const Memory& y) {
      cartesian.copy_from(x);
      from_axes(cartesian);
      map.apply(cartesian, y);
      load_to_axes(y);
    };
    return LinearOperator(a.device(), a.size(), apply, a.precision())
        .with_gather_scatter(gather_scatter());
  };
  LinearOperator result = turned(a);
  if (a.has_transpose()) result = result.with_transpose(turned(a.transposed()));
  if (!a.has_diagonal()) return result;
  return result.with_diagonal([state = state_, a](const Memory& diagonal) {
    a.diagonal(diagonal);
    state->turn(state->diagonal_to_axes, diagonal);
    state->sum_over_ties(diagonal);
  });
}

}  // namespace kiln::fe
