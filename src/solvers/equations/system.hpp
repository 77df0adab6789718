#pragma once
#include <memory>

#include "fem/space_state.hpp"
#include "kiln/fem/assemble.hpp"
#include "kiln/solvers/solve.hpp"
#include "la/unknowns.hpp"

namespace kiln::solvers {

/// A bilinear form on one space, with the places where it is held. Its vectors are in the nodes'
/// axes. The operator is made at its first use. Copies share it, and all calls are collective.
class System {
 public:
  System(const fe::Form& form, const fe::FunctionSpace& space, const fe::Conditions& conditions);
  System(const fe::Form& form, const fe::Constraints& constraints);

  /// Another form, held in the same places.
  [[nodiscard]] System with(const fe::Form& form) const { return {form, constraints()}; }
  /// The terms within one field of a mixed space, on its collapsed space.
  [[nodiscard]] System field(int index) const;
  /// Zero for all components of `other`, wherever a condition holds here.
  [[nodiscard]] fe::Conditions conditions_on(const fe::FunctionSpace& other) const;

  [[nodiscard]] const fe::Form& form() const noexcept;
  [[nodiscard]] const fe::Constraints& constraints() const noexcept;
  [[nodiscard]] const fe::FunctionSpace& space() const noexcept { return constraints().space(); }
  [[nodiscard]] std::span<const std::int32_t> fixed() const { return constraints().fixed(); }
  [[nodiscard]] const Comm& comm() const noexcept { return space().mesh().comm(); }
  [[nodiscard]] int field_count() const { return static_cast<int>(space().fields().size()); }
  [[nodiscard]] const fem::FieldLayout& layout(int field = 0) const {
    return space().state().fields[field];
  }

  [[nodiscard]] const fe::Matrix& matrix() const;
  [[nodiscard]] const LinearOperator& a() const;
  [[nodiscard]] const LinearOperator& transposed() const;
  [[nodiscard]] la::Unknowns& unknowns() const;

  /// Has the operator take the present values of what the form names. Returns false if they are
  /// sure to be those that it had.
  bool update() const;

  [[nodiscard]] Buffer<double> zeros() const;
  [[nodiscard]] Buffer<double> slice(const Memory& vector, int field) const;
  /// Random numbers of about 1 in size at the free entries, and zero at the others.
  void draw(unsigned seed, const Memory& x) const;

 private:
  struct State;
  std::shared_ptr<State> state_;
};

/// The space of a form's test function. Throws unless the form has `arity`, with both arguments in
/// that space. `what` names the form.
[[nodiscard]] fe::FunctionSpace space_of(const fe::Form& form, int arity, const char* what);

/// This rank's terms of a matrix, in the nodes' axes.
[[nodiscard]] Sparse terms_of(const fe::Matrix& a, const fe::Constraints& constraints);

/// The diagonal of the mesh's bounding box.
[[nodiscard]] double extent_of(const Mesh& mesh);

}  // namespace kiln::solvers
