// For (nu grad u, grad v) + (w . grad u + sigma u, v), the inverse of the Schur complement is about
//
//   (M / nu)^-1 + L^-1 (w . grad + sigma) M^-1,
//
// with the pressure's mass M and Laplacian L. That is Cahouet and Chabard's form if there is no
// wind, and else that of Kay, Loghin and Wathen, in Elman and Tuminaro's order.
#include "kiln/la/algebra.hpp"
#include "solvers/equations/inverse.hpp"
#include "solvers/equations/terms.hpp"
#include "support/fail.hpp"

namespace kiln::solvers {
namespace {

using fe::Expr;
using fe::Form;

class Schur {
 public:
  Schur(const System& system, int velocity, int pressure, double sign, const Style& style)
      : whole_(system),
        velocity_field_(velocity),
        pressure_field_(pressure),
        velocity_(system.field(velocity)),
        pressure_(system.field(pressure)),
        style_(style),
        own_(is_zero(wind_of(pressure_)) ? sign * pressure_.form()
                                         : definite_terms(pressure_, sign)),
        coupling_(abs(coupling_of(system, velocity, pressure))) {}

  /// The terms of the sum.
  [[nodiscard]] std::vector<Inverse> terms() const {
    const Expr viscosity = abs(stiffness_of(velocity_)), reaction = abs(reaction_of(velocity_));
    const Expr wind = wind_of(velocity_);
    std::vector<Inverse> all;
    if (!is_zero(viscosity)) {
      all.push_back(inverse("mass", coupling_ / viscosity * p_ * q_ * dx_ + own_));
    }
    if (!is_zero(wind) && !style_.is_definite) {
      all.push_back(convection(wind, reaction));
    } else if (!is_zero(reaction)) {
      const Expr inertia = reaction + 1e-3 / (extent_ * extent_) * viscosity;
      all.push_back(inverse("Laplacian", laplacian(1 / inertia) + own_));
    }
    return all;
  }

 private:
  [[nodiscard]] Inverse inverse(const char* name, const Form& form) const {
    const System system = pressure_.with(form);
    Inverse result = owning(system, inner_inverse(system));
    result.name = name;
    return result;
  }

  [[nodiscard]] bool is_broken() const {
    return pressure_.space().fields()[0].family == fe::Family::discontinuous_lagrange;
  }

  /// The velocity that a constant pressure drives against a unit mass. It is zero but where the
  /// boundary is open, however the conditions and the form say so.
  [[nodiscard]] fe::Function outflow() const {
    const Memory constant = whole_.zeros(), force = whole_.zeros(), masses = velocity_.zeros();
    const Buffer<double> ones = whole_.slice(constant, pressure_field_);
    ones.write(std::vector(ones.size(), 1.0));
    whole_.a().apply(constant, force);
    const fe::FunctionSpace& space = velocity_.space();
    const System mass = velocity_.with(inner(trial(space), test(space)) * cells_of(space));
    mass.a().diagonal(masses);
    fe::Function result(space);
    mass.unknowns().divide(whole_.slice(force, velocity_field_), masses, result.values());
    mass.constraints().from_axes(result.values());
    return result;
  }

  /// What div(weight grad p) is in the velocity's space. A little mass keeps it regular.
  [[nodiscard]] Form laplacian(const Expr& weight) const {
    const Mesh& mesh = pressure_.space().mesh();
    const int order = pressure_.space().fields()[0].order;
    const Expr k = coupling_ * weight;
    Form form = k * (dot(grad(p_), grad(q_)) + 1e-3 / (extent_ * extent_) * p_ * q_) * dx_ +
                sqrt(coupling_) * weight * abs(dot(outflow(), fe::facet_normal(mesh))) * p_ * q_ *
                    fe::ds.with_rule(2 * velocity_.space().fields()[0].order + 2 * order);
    if (!is_broken()) return form;
    const Expr distance = avg(fe::cell_volume(mesh) / k) / fe::facet_area(mesh)(fe::Side::plus);
    return form + (order + 1) * (order + 1) / distance * jump(p_) * jump(q_) *
                      fe::dS.with_rule(dx_.degree);
  }

  [[nodiscard]] Inverse convection(const Expr& wind, const Expr& reaction) const {
    const Expr across = dot(wind, fe::facet_normal(pressure_.space().mesh()));
    const int degree = dx_.degree + 1;
    Form form = (dot(wind, grad(p_)) + reaction * p_) * q_ * fe::dx.with_rule(degree) -
                min(across, 0) * p_ * q_ * fe::ds.with_rule(degree);
    if (is_broken()) {
      form = form - jump(across) / 2 * jump(p_) * avg(q_) * fe::dS.with_rule(degree);
    }
    const System transport = pressure_.with(form);
    const Inverse mass = inverse("", p_ * q_ * dx_), potential = inverse("", laplacian(1));
    const auto apply = [=, between = pressure_.zeros()](const Memory& r, const Memory& z,
                                                        bool is_transposed) {
      (is_transposed ? potential : mass).apply(r, z);
      (is_transposed ? transport.transposed() : transport.a()).apply(z, between);
      transport.unknowns().scale(1, between, between);
      (is_transposed ? mass : potential).apply(between, z);
    };
    return {"convection", map_of(pressure_, apply), [transport] { transport.update(); }};
  }

  System whole_;
  int velocity_field_, pressure_field_;
  System velocity_, pressure_;
  Style style_;
  Form own_;
  Expr coupling_;
  Expr p_ = trial(pressure_.space()), q_ = test(pressure_.space());
  fe::Measure dx_ = cells_of(pressure_.space());
  double extent_ = extent_of(pressure_.space().mesh());
};

}  // namespace

Inverse schur_inverse(const System& system, int velocity, int pressure, double sign,
                      const Style& style) {
  const std::vector<Inverse> terms = Schur(system, velocity, pressure, sign, style).terms();
  require(!terms.empty(), "field {} has neither a viscosity nor a mass", velocity);
  Inverse sum = terms.front();
  sum.name = "Schur complement by " + sum.name;
  if (terms.size() == 1) return sum;
  return {sum.name + " and " + terms.back().name, sum.map + terms.back().map, [terms] {
            for (const Inverse& term : terms) term.update();
          }};
}

}  // namespace kiln::solvers
