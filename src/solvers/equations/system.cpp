#include "solvers/equations/system.hpp"

#include <array>
#include <cmath>

#include "fem/symbols.hpp"
#include "form/arguments.hpp"
#include "la/sparse.hpp"
#include "solvers/direct/owned.hpp"
#include "solvers/equations/terms.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {

struct System::State {
  State(fe::Form of, fe::Constraints places)
      : form(std::move(of)), constraints(std::move(places)) {}

  /// Those of the form's constants; none if it names a function, which may change at any time.
  [[nodiscard]] std::optional<std::vector<double>> present_numbers() const {
    std::vector<double> all;
    for (const auto& symbol : symbols) {
      if (symbol->role == form::Symbol::Role::function) return std::nullopt;
      if (symbol->role != form::Symbol::Role::constant) continue;
      std::ranges::copy(fem::numbers_of(*symbol), std::back_inserter(all));
    }
    return all;
  }

  fe::Form form;
  fe::Constraints constraints;
  std::vector<std::shared_ptr<const form::Symbol>> symbols = symbols_of(form);
  std::optional<std::vector<double>> numbers;
  std::optional<fe::Matrix> matrix, transposed_matrix;
  std::optional<LinearOperator> a, transposed;
  bool is_transposed_stale = false;
  std::optional<la::Unknowns> unknowns;
};

System::System(const fe::Form& form, const fe::FunctionSpace& space,
               const fe::Conditions& conditions)
    : System(form, fe::Constraints(space, conditions)) {}

System::System(const fe::Form& form, const fe::Constraints& constraints)
    : state_(std::make_shared<State>(form, constraints)) {}

System System::field(int index) const {
  const fe::Constraints own = constraints().of_field(index);
  return {field_terms(*this, index, own.space()), own};
}

fe::Conditions System::conditions_on(const fe::FunctionSpace& other) const {
  fe::Conditions held;
  for (const fe::Dirichlet& condition : constraints().conditions()) {
    held.emplace_back(other, 0, condition.region());
  }
  return held;
}

const fe::Form& System::form() const noexcept { return state_->form; }
const fe::Constraints& System::constraints() const noexcept { return state_->constraints; }

const fe::Matrix& System::matrix() const {
  if (!state_->matrix) {
    state_->matrix.emplace(form());
    state_->numbers = state_->present_numbers();
  }
  return state_->matrix.value();
}

const LinearOperator& System::a() const {
  if (!state_->a) state_->a = constraints().in_axes(matrix().engine());
  return state_->a.value();
}

const LinearOperator& System::transposed() const {
  if (matrix().is_symmetric()) return a();
  if (!state_->transposed) {
    state_->transposed_matrix = matrix().transposed();
    state_->transposed = constraints().in_axes(state_->transposed_matrix.value().engine());
  } else if (state_->is_transposed_stale) {
    state_->transposed_matrix.value().update();
  }
  state_->is_transposed_stale = false;
  return state_->transposed.value();
}

la::Unknowns& System::unknowns() const {
  if (!state_->unknowns) state_->unknowns.emplace(a(), fixed());
  return state_->unknowns.value();
}

bool System::update() const {
  if (!state_->matrix) return true;
  const auto numbers = state_->present_numbers();
  if (numbers && numbers == state_->numbers) return false;
  state_->matrix.value().update();
  state_->numbers = numbers;
  state_->is_transposed_stale = true;
  return true;
}

Buffer<double> System::zeros() const {
  auto vector = space().device().allocate<double>(space().vector_size());
  vector.zero();
  return vector;
}

Buffer<double> System::slice(const Memory& vector, int field) const {
  const fem::FieldLayout& own = layout(field);
  return Buffer<double>(vector).slice(own.offset, own.entry(own.map->node_count()) - own.offset);
}

void System::draw(unsigned seed, const Memory& x) const {
  unknowns().draw(0x9e3779b9U * seed, x);
  a().gather_scatter().sum(x);
}

fe::FunctionSpace space_of(const fe::Form& form, int arity, const char* what) {
  constexpr std::array has{"neither a test nor a trial function", "a test function alone",
                           "a test and a trial function"};
  require(form.arity() == arity, "{} must have {}, but has {}", what, has.at(arity),
          has.at(form.arity()));
  const form::Scope scope = form::scope_of(form);
  const fe::FunctionSpace& space = fem::space_of(*scope.test);
  require(arity == 1 || fem::space_of(*scope.trial) == space,
          "the test and trial functions of {} must be in one space", what);
  return space;
}

Sparse terms_of(const fe::Matrix& a, const fe::Constraints& constraints) {
  if (!constraints.has_axes()) return a.sparse();
  const BlockSparse axes{constraints.axes()};
  return product(transposed(axes), product(BlockSparse{a.sparse()}, axes)).nodes;
}

double extent_of(const Mesh& mesh) {
  const std::span<const double> coordinates = mesh.coordinates();
  double square = 0;
  for (int axis = 0; axis < mesh.space_dimension(); ++axis) {
    double least = HUGE_VAL, greatest = -HUGE_VAL;
    for (std::size_t i = axis; i < coordinates.size(); i += mesh.space_dimension()) {
      least = std::min(least, coordinates[i]);
      greatest = std::max(greatest, coordinates[i]);
    }
    const double end = mesh.comm().max(greatest);
    square += std::pow(end - mesh.comm().min(least), 2);
  }
  return std::sqrt(square);
}

}  // namespace kiln::solvers

namespace kiln::fe {

Layout layout_of(const FunctionSpace& space) {
  return layout_of(space.gather_scatter(), space.vector_size());
}

OwnedRows owned_rows(const Matrix& a) {
  const Layout rows = layout_of(a.test_space());
  return solvers::sum_rows(a.test_space().mesh().comm(), a.sparse(), rows,
                           layout_of(a.trial_space()));
}

OwnedRows owned_rows(const Matrix& a, const Constraints& constraints) {
  require(a.test_space() == constraints.space() && a.trial_space() == constraints.space(),
          "the matrix and its constraints must be on one space");
  const LinearOperator shape = constraints.in_axes(a.engine());
  const Layout layout = layout_of(shape.gather_scatter(), shape.size());
  return solvers::sum_rows(la::comm_of(shape), solvers::terms_of(a, constraints), layout, layout,
                           la::roles_of(shape, constraints.fixed()));
}

}  // namespace kiln::fe
