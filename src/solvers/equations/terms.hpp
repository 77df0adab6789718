#pragma once
#include <optional>

#include "form/symbol.hpp"
#include "solvers/equations/system.hpp"

// What can be read off a bilinear form, whichever way it was written. A coefficient is that of the
// integrals over cells, as a mean over the components, and is the number 0 if there is none.
namespace kiln::solvers {

/// Each once.
[[nodiscard]] std::vector<std::shared_ptr<const form::Symbol>> symbols_of(const fe::Form& form);

[[nodiscard]] bool is_zero(const fe::Expr& value);
[[nodiscard]] bool is_zero(const fe::Form& form);

/// Whether it has no derivative of an argument, and no interior face.
[[nodiscard]] bool is_mass_like(const fe::Form& form);

/// For a system of one field, as in -div(stiffness grad u) + wind . grad u + reaction u. The
/// stiffness of a vector is that against compression, or for Nedelec's elements that of the curl.
[[nodiscard]] fe::Expr stiffness_of(const System& system);
[[nodiscard]] fe::Expr wind_of(const System& system);
[[nodiscard]] fe::Expr reaction_of(const System& system);

/// The product of the coefficients of p div v and q div u, where p and u are fields.
[[nodiscard]] fe::Expr coupling_of(const System& system, int velocity, int pressure);

/// The most that the wind outweighs the other terms, at any length that the mesh resolves.
[[nodiscard]] double skewness_of(const System& system);

/// The terms within one field, on `own`.
[[nodiscard]] fe::Form field_terms(const System& system, int field, const fe::FunctionSpace& own);

/// The terms with no derivative of an argument, but for those on interior faces.
[[nodiscard]] fe::Form value_terms(const fe::Form& form);

/// A symmetric form like `sign` times the system's, with no wind and with a positive reaction.
[[nodiscard]] fe::Form definite_terms(const System& system, double sign);

/// What a form with a test function would come to for a function of size 1 in one field, if none
/// of its terms cancelled. Rounding leaves a share of that.
[[nodiscard]] double magnitude_of(const fe::Form& form, const fe::FunctionSpace& space, int field);

/// Over all cells, with a rule that is exact for the space's mass.
[[nodiscard]] fe::Measure cells_of(const fe::FunctionSpace& space);

}  // namespace kiln::solvers
