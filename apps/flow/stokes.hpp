#pragma once
#include "flow/incompressible.hpp"
#include "flow/nodal.hpp"
#include "kiln/cg.hpp"
#include "kiln/multigrid.hpp"
#include "kiln/solvers/guesses.hpp"

namespace kiln::flow {

/// The implicit part of a step, shift (u - start) = viscosity div grad u - grad p with div u = 0,
/// split into a Poisson problem for p and a Helmholtz problem for u.
class Stokes {
 public:
  Stokes(const Device& device, const Fluid& fluid, const Splitting& splitting);

  /// Returns whether it differs from the last.
  bool set_shift(double value);
  /// The square of the nodes that viscosity reaches across in a step, where they are closest.
  [[nodiscard]] double viscous_number() const;
  /// Evaluates the conditions at the fluid's time, if they name it.
  void follow_conditions();
  /// Gives a velocity the values that conditions hold.
  void impose(const Memory& values) const;

  /// Finds `velocity` and `pressure`. It overwrites `start`, and reads `foreseen`.
  void solve(const Memory& start, StepReport& report);
  /// The same with conditions of zero, into other vectors.
  void solve_homogeneous(const Memory& start, const Memory& u, const Memory& p);

  const fe::FunctionSpace vectors, scalars;
  const fe::Function velocity{vectors, "velocity"}, pressure{scalars, "pressure"};
  /// An estimate of the new velocity, for the vorticity at the walls.
  const fe::Function foreseen{vectors};
  /// What viscosity added to the velocity in the last step, as a guess for the next.
  const fe::Function viscous{vectors};
  const Masses masses, scalar_masses;

 private:
  [[nodiscard]] double norm(const Masses& of, const Memory& x) const;
  void check_flux() const;
  void balance();
  void remove_mean(const Memory& p) const;
  void start_velocity(const Memory& start, const Memory& p);

  Fluid fluid_;
  Splitting splitting_;
  fe::Constant shift_{1};
  fe::Matrix laplacian_, helmholtz_, divergence_, gradient_;
  ConjugateGradient pressure_solver_;
  std::optional<Multigrid> velocity_cycle_;
  std::optional<ConjugateGradient> velocity_solver_;
  const fe::Function given_{vectors};  ///< The conditions' values, and 0 elsewhere.
  Buffer<double> held_;                ///< Those of the fixed entries, in the nodes' axes.
  Buffer<std::int32_t> fixed_;
  std::optional<fe::Load> wall_load_;
  std::vector<fe::Functional> fluxes_;  ///< Net and at most, if the fluid is enclosed.
  bool is_enclosed_, has_conditions_ = false;
  double volume_, spacing_, least_spacing_;
  Buffer<double> load_, scalar_load_, scalar_scratch_, ones_;

 public:
  const Guesses guesses;
};

}  // namespace kiln::flow
