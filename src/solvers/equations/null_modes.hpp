#pragma once
#include "kiln/fem/assemble.hpp"
#include "solvers/equations/parts.hpp"

namespace kiln::solvers {

/// One mode for each of some parts of the mesh, all in one field. It is zero on the other parts.
struct NullLayer {
  int field = 0;
  Parts::Vector values;
  Parts::Vector load;   ///< The mass matrix times the values.
  Parts::Vector peaks;  ///< For each part, the greatest value in size.
};

/// Whether conditions leave no constant or rigid motion free, whatever the operator. Collective.
[[nodiscard]] bool is_held(const fe::Constraints& constraints, const Parts& parts);

/// The modes that `NullSpace` describes. Collective.
[[nodiscard]] std::vector<NullLayer> find_null_modes(const fe::Matrix& a,
                                                     const fe::Constraints& constraints,
                                                     const Parts& parts);

}  // namespace kiln::solvers
