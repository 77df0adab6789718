#pragma once
#include <memory>

#include "kiln/fem/assemble.hpp"
#include "kiln/fem/constraints.hpp"

namespace kiln::fe {

/// What an operator takes to zero, of the functions that conditions leave free. It looks among the
/// constants of each field and component and the rigid rotations of each vector field, on each
/// connected part of the mesh. Those are its modes. A curl-curl form with no mass has the
/// gradients, and a div-div form the curls, which `balance` and `remove` take out but which are not
/// counted. Vectors are in the nodes' axes. All calls are collective.
class NullSpace {
 public:
  NullSpace(const Matrix& a, const Constraints& constraints);

  [[nodiscard]] int dimension() const noexcept;
  /// The modes are orthonormal in L2, and each is zero but on one part.
  [[nodiscard]] Function mode(int index) const;
  /// That part, as `connected_components` numbers them.
  [[nodiscard]] int part(int index) const;

  /// Takes from a load the projection onto the modes of its source, as a uniform sink does for a
  /// constant. Returns each mode's product with the load, over the sum of its terms' magnitudes.
  std::vector<double> balance(const Memory& load) const;
  /// Makes a function's values orthogonal to the modes in L2.
  void remove(const Memory& values) const;

  struct State;
  [[nodiscard]] const State& state() const noexcept { return *state_; }

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace kiln::fe
