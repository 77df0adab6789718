#pragma once
#include "flow/advection.hpp"
#include "flow/incompressible.hpp"

namespace kiln::flow {

/// The sides that fluid may enter through, at the present values of a velocity.
class Openings {
 public:
  Openings(const Fluid& fluid, const fe::Function& velocity);

  /// For fields that are carried so long.
  void limit_inflow(const Advection& advection, double time) const;

  /// Where a given inflow drives the fluid out, what flows back in eddies comes from fluid at rest,
  /// and so brings no energy. A side that a pressure or a force drives fluid through is left free.
  void brake_backflow(const Masses& masses, double time, const Memory& velocity,
                      const Memory& scratch) const;

 private:
  struct Outflow {
    fe::Functional flux;
    fe::Constant is_braked{0};
  };
  std::vector<Outflow> outflows_;
  std::optional<fe::Functional> traffic_;  ///< Through them all, either way.
  std::optional<fe::Load> influx_, backflow_;
};

}  // namespace kiln::flow
