#pragma once
#include "kiln/solvers/null_space.hpp"
#include "solvers/equations/null_modes.hpp"
#include "solvers/equations/potentials.hpp"

namespace kiln::fe {

struct NullSpace::State {
  struct Mode {
    int layer, part;
  };

  State(const Matrix& a, const Constraints& of);

  [[nodiscard]] bool is_empty() const noexcept { return layers.empty() && !has_null_fields; }
  /// Made at the first call.
  [[nodiscard]] const solvers::Potentials& potentials() const;

  /// Entries that, held at zero, leave a regular problem. Collective.
  [[nodiscard]] std::vector<std::int32_t> pins() const;

  /// Throws unless a load is orthogonal to the modes, but for what a discretisation explains.
  /// `terms` has a test function and the load's terms, and says what rounding explains.
  void check_balance(const Memory& load, const Form& terms) const;

  Constraints constraints;
  solvers::Parts parts;
  bool is_held;  ///< By the conditions, so that no operator has modes.
  std::vector<solvers::NullLayer> layers;
  std::vector<Mode> modes;
  bool has_null_fields;

 private:
  mutable std::optional<solvers::Potentials> potentials_;
};

}  // namespace kiln::fe
