#include "flow/openings.hpp"

namespace kiln::flow {

Openings::Openings(const Fluid& fluid, const fe::Function& velocity) {
  const fe::Measure faces = at_nodes(velocity.space(), fe::ds);
  const fe::Expr outward = dot(velocity, fe::facet_normal(fluid.mesh));
  const fe::Expr influx = max(-outward, 0) * sum_of(test(velocity.space()));
  std::optional<fe::Measure> all;
  fe::Form traffic, backflow;
  for (const auto& [kind, group, value] : fluid.sides) {
    if (kind == Side::Kind::outflow || !is_zero(value)) all = all.value_or(faces)(group);
    if (kind != Side::Kind::outflow) continue;
    outflows_.push_back({fe::Functional(outward * faces(group))});
    traffic = traffic + abs(outward) * faces(group);
    backflow = backflow + outflows_.back().is_braked * influx * faces(group);
  }
  if (all) influx_.emplace(influx * *all);
  if (outflows_.empty()) return;
  traffic_.emplace(traffic);
  backflow_.emplace(backflow);
}

void Openings::limit_inflow(const Advection& advection, double time) const {
  if (!influx_) return;
  (*influx_)(advection.carried());
  advection.limit_inflow(advection.carried(), time);
}

void Openings::brake_backflow(const Masses& masses, double time, const Memory& velocity,
                              const Memory& scratch) const {
  if (!backflow_ || !traffic_) return;
  double net = 0;
  for (const Outflow& outflow : outflows_) {
    const double flux = outflow.flux();
    outflow.is_braked.set(flux > 0 ? 1 : 0);
    net += flux;
  }
  const double traffic = (*traffic_)();
  if (net <= 0.02 * traffic || net >= traffic) return;
  (*backflow_)(scratch);
  const View<double> u = entries(velocity), flux = entries(scratch),
                     inverse = entries(masses.inverse);
  parallel_for(u.size(), KILN_LAMBDA((u, flux, inverse, time),
                                     (int i) { u(i) /= 1 + time / 2 * inverse(i) * flux(i); }));
}

}  // namespace kiln::flow
