#pragma once
// What the leaves of a form's graph stand for on a mesh. Nodes hold symbols, symbols hold spaces,
// and spaces hold domains; nothing holds anything in the other direction.
#include <memory>
#include <vector>

#include "fem/space_state.hpp"
#include "form/symbol.hpp"
#include "kiln/fem/function.hpp"

namespace kiln::fem {

/// A test or trial function. Its identity is the space's.
struct SpaceSymbol : form::Symbol {
  SpaceSymbol(const fe::FunctionSpace& of, Role as_role);
  [[nodiscard]] std::shared_ptr<const Symbol> as(Role argument) const override;

  fe::FunctionSpace space;  ///< Never a view.
};

struct FunctionSymbol final : SpaceSymbol {
  FunctionSymbol(const fe::FunctionSpace& of, Buffer<double> vector, std::string called);

  Buffer<double> values;
};

/// A constant, or with the role `cell_values` numbers for each element and ghost, as
/// [element][entry]. Only a constant's ever change.
struct NumbersSymbol final : form::Symbol {
  NumbersSymbol(Role as_role, fe::Extents extents, std::vector<double> numbers);
  /// Throws.
  [[nodiscard]] std::shared_ptr<const Symbol> as(Role argument) const override;

  std::vector<double> values;
};

/// The entries of a symbol of the whole space that belong to `view`.
[[nodiscard]] fe::Expr expr_in(const fe::FunctionSpace& view,
                               const std::shared_ptr<const form::Symbol>& symbol);

/// Of a test function, a trial function or a function.
[[nodiscard]] inline const fe::FunctionSpace& space_of(const form::Symbol& symbol) {
  return dynamic_cast<const SpaceSymbol&>(symbol).space;
}
/// Of a function: its whole vector, and the function itself.
[[nodiscard]] inline const Buffer<double>& vector_of(const form::Symbol& symbol) {
  return dynamic_cast<const FunctionSymbol&>(symbol).values;
}
[[nodiscard]] inline fe::Function function_of(const std::shared_ptr<const form::Symbol>& symbol) {
  return {std::dynamic_pointer_cast<const FunctionSymbol>(symbol), space_of(*symbol)};
}
/// Of a constant or of cell values, as they are now.
[[nodiscard]] inline std::span<const double> numbers_of(const form::Symbol& symbol) {
  return dynamic_cast<const NumbersSymbol&>(symbol).values;
}

}  // namespace kiln::fem
