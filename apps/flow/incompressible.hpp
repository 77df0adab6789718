#pragma once
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "kiln/fe.hpp"

namespace kiln::flow {

/// What holds on a group of faces. Each face of the boundary that is not periodic is in just one.
/// Where groups meet, the later velocity holds.
struct Side {
  enum class Kind : std::uint8_t {
    velocity,  ///< A wall, or an inflow.
    outflow,   ///< The pressure is given, and the velocity has no normal derivative.
    symmetry,  ///< A plane that the fluid slides along.
  };
  Kind kind;
  std::string group;
  fe::Expr value = 0;  ///< The velocity, for which 0 is a wall at rest, or the pressure.
};

/// A fluid of density 1 on quadrilaterals or hexahedra. Its expressions may name `time`.
struct Fluid {
  Mesh mesh;
  double viscosity;
  fe::Constant time{0};
  std::vector<Side> sides;
  std::optional<fe::Expr> force;
  /// If it is not empty, a uniform force along this vector holds the mean velocity there at it.
  std::vector<double> mean_velocity;
};

struct Splitting {
  int order = 7;       ///< In space, from 2.
  int time_order = 2;  ///< 2 or 3.
  double filter = 0;   ///< The rate at which each element's highest mode decays.
  int guesses = 8;     ///< Earlier pressures that the next is guessed from.
  /// Of the pressure's residual, relative to its load. The velocity's is a hundredth of that.
  double tolerance = 1e-6;
  /// In its place: the root of a residual's sum of squares over the mesh's volume.
  std::optional<double> pressure_residual, velocity_residual;
  Precision advection = Precision::fp64;
};

struct StepReport {
  double cfl = 0;
  int advections = 0;  ///< Applies of the advection operator.
  std::int64_t pressure_iterations = 0, velocity_iterations = 0;
};

/// The flow has left the finite numbers, or a solve has failed. The message says which.
class BlownUp : public std::runtime_error {
  using runtime_error::runtime_error;
};

/// The Navier-Stokes equations by spectral elements. All calls are collective.
class Incompressible {
 public:
  /// At rest.
  Incompressible(const Device& device, const Fluid& fluid, const Splitting& splitting);

  /// Set it before the first step.
  [[nodiscard]] const fe::Function& velocity() const;
  /// With no outflow, its mean is zero.
  [[nodiscard]] const fe::Function& pressure() const;
  /// The size of the force that holds the mean velocity.
  [[nodiscard]] double driving_force() const;

  /// The CFL number of a step of 1, with the velocities that conditions give.
  [[nodiscard]] double cfl_rate() const;
  /// Moves the flow and the fluid's time on. A step that differs from the last costs more, and
  /// should be at most twice as long. After `BlownUp` the state is lost.
  StepReport advance(double step) const;

  /// All that the next step depends on, the time included. The functions are the state itself.
  [[nodiscard]] std::vector<double> numbers() const;
  [[nodiscard]] std::vector<fe::Function> functions() const;
  /// Continues from those numbers, once the functions have their values again.
  void resume(std::span<const double> numbers) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln::flow
