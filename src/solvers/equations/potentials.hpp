#pragma once
#include "solvers/equations/system.hpp"

namespace kiln::solvers {

class LinearSolver;

/// Whether the system is a curl-curl or a div-div with no mass, so that the fields of all
/// potentials are null.
[[nodiscard]] bool has_null_fields(const System& system);

/// Projections against those fields, in the product of a mass. Each solves for a potential.
class Potentials {
 public:
  Potentials(const System& mass, bool may_factorise);

  /// Takes the nearest such field from the free entries of a function's values.
  void remove(const Memory& values, double rtol) const;
  /// Takes from a load what does work on them, and gives that as a share of the load.
  double balance(const Memory& load) const;

 private:
  /// Leaves in `field_` the one that does the same work on all as a load does.
  void match(const Memory& load, double rtol) const;

  System mass_, laplacian_;
  LinearOperator derivative_;
  std::shared_ptr<LinearSolver> solver_;
  Memory field_, load_;
};

}  // namespace kiln::solvers
