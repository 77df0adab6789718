// The forms of kiln/forms.hpp, on the engine's own spaces.

#include "element/catalogue.hpp"
#include "engine/ranks.hpp"
#include "engine/restriction_state.hpp"
#include "fem/assembly/position_names.hpp"
#include "fem/assembly/term.hpp"
#include "fem/symbols.hpp"
#include "kiln/forms.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using fe::Expr;
using Role = form::Symbol::Role;

struct EngineSymbol final : form::Symbol {
  explicit EngineSymbol(Function of) : function(std::move(of)) {}

  [[nodiscard]] std::shared_ptr<const Symbol> as(Role argument) const override {
    auto other = std::make_shared<EngineSymbol>(*this);
    other->role = argument;
    return other;
  }

  Function function;  ///< An argument's has no values.
};

/// The elements of a geometry, with the rule of a space on them.
class EngineZone final : public fem::Zone {
 public:
  EngineZone(const Space& space, const Function& geometry)
      : Zone(space.device(), space.restriction().element_count(), {}),
        rule_(space.basis().rule()),
        geometry_(geometry) {
    const Restriction& nodes = geometry.space.restriction();
    const int dimension = geometry.space.basis().dimension();
    require(space.basis().dimension() == dimension,
            "the space has {} dimensions, but its geometry {}; on faces, both come from `on_faces`",
            space.basis().dimension(), dimension);
    engine::check_same_domain(space.restriction(), "the space", nodes, "its geometry");
    require(count == nodes.element_count(), "the space has {} elements, but its geometry {}", count,
            nodes.element_count());
    require(nodes.components() >= dimension && nodes.components() <= 3,
            "the geometry of elements of {} dimensions has {} to 3 components, not {}", dimension,
            dimension, nodes.components());
    engine::check_vector("the geometry", geometry.values, nodes.size(), ElementType::float64,
                         device);
    domain_->dimension = dimension;
    domain_->space_dimension = reference.space_dimension = nodes.components();
    reference.geometry_order = geometry.space.basis().order();
    reference.sides = {{geometry.space.basis().cell()}};
    points = space.basis().points_per_element();
  }

  /// A vector of the components.
  [[nodiscard]] Expr symbol(Role role, const Function& function) const {
    const auto made = std::make_shared<EngineSymbol>(function);
    made->role = role;
    made->identity = made.get();
    made->domain = domain_;
    made->shape = {function.space.restriction().components()};
    made->fields = {fe::discontinuous(function.space.basis().order(), made->shape)};
    return form::expr_of(made);
  }

  /// Numbers reach a kernel as data, so that new ones need no build.
  [[nodiscard]] Expr coefficient(const Coefficient& given, const char* name,
                                 const std::optional<Function>& parameters,
                                 const std::optional<Function>& u = {}) const {
    if (const double* number = std::get_if<double>(&given)) return fe::Constant(*number);
    const std::optional<Mesh>& mesh = geometry_.space.restriction().state().domain.mesh;
    fe::Names names = fem::position_names(expr_of(form::Geometric::coordinates, domain_),
                                          mesh ? mesh->offset() : Position{});
    if (u) names.emplace_back("u", symbol(Role::function, *u)[0]);
    if (parameters) names.emplace_back("p", symbol(Role::function, *parameters));
    // These limits leave room for text that a program puts together from its users' expressions.
    const Expr value = parse(std::get<std::string>(given), names,
                             {.name = name, .characters = 1 << 24, .nesting = 256});
    const std::optional<double> number = as_number(value);
    return number ? fe::Constant(*number) : value;
  }

  void find_whether_affine() {
    const Shape shape = reference.sides[0].shape;
    reference.sides[0].is_affine = reference.geometry_order == 1 &&
                                   fem::is_affine(geometry_.space.restriction(), coordinates(),
                                                  element_of(fe::Family::lagrange, shape, 1));
  }

  [[nodiscard]] Space space(const form::Port& port, const View& view) override {
    const Space& own = function_of(port).space;
    return port.key.kind <= form::Port::Kind::test
               ? own
               : own.with_rule(view.is_at_centre ? Quadrature::gauss(1) : rule_);
  }
  [[nodiscard]] Memory vector(const form::Port& port) const override {
    return function_of(port).values;
  }
  [[nodiscard]] std::vector<double> numbers(const form::Port& /*port*/) const override {
    return {};
  }
  [[nodiscard]] std::span<const double> coordinates() override {
    if (coordinates_.empty()) coordinates_ = Buffer<double>(geometry_.values).download();
    return coordinates_;
  }

 private:
  [[nodiscard]] const Function& function_of(const form::Port& port) const {
    return port.symbol ? dynamic_cast<const EngineSymbol&>(*port.symbol).function : geometry_;
  }

  Quadrature rule_;
  Function geometry_;
  std::shared_ptr<form::Domain> domain_ = std::make_shared<form::Domain>();
  std::vector<double> coordinates_;
};

double integral(const Function& geometry, const std::optional<Function>& u, const Coefficient& f) {
  EngineZone zone(u ? u->space : geometry.space, geometry);
  const std::optional<fem::Term> term =
      fem::Term::of(zone.coefficient(f, "f", {}, u).entries()[0], zone, {});
  std::vector<Field> fields{value(geometry)};
  if (u) fields.push_back(value(*u));
  return engine::comm_of(fields).sum(term ? term->integral() : 0);
}

}  // namespace

Operator helmholtz(const Space& space, const Function& geometry, const Helmholtz& form,
                   const OperatorOptions& options) {
  EngineZone zone(space, geometry);
  const Expr u = zone.symbol(Role::trial, {space, {}}), v = zone.symbol(Role::test, {space, {}});
  Expr integrand;
  if (form.diffusivity != Coefficient(0.0)) {
    integrand = zone.coefficient(form.diffusivity, "the diffusivity", form.parameters) *
                inner(grad(u), grad(v));
  }
  if (form.reaction != Coefficient(0.0)) {
    integrand =
        integrand + zone.coefficient(form.reaction, "the reaction", form.parameters) * inner(u, v);
  }

  const bool is_plain = zone.reference.geometry_order == 1 &&
                        std::holds_alternative<double>(form.diffusivity) &&
                        std::holds_alternative<double>(form.reaction);
  require(is_plain || form.geometry != GeometryMode::recomputed,
          "geometry can be recomputed only for straight elements and constant coefficients");
  fe::Storage storage = fe::Storage::linearisation;
  if (form.geometry != GeometryMode::stored) {
    zone.find_whether_affine();
    const bool chooses =
        form.geometry == GeometryMode::fastest || zone.reference.sides[0].is_affine;
    storage = chooses ? fe::Storage::automatic : fe::Storage::nothing;
  }
  std::optional<fem::Term> term = fem::Term::of(integrand.entries()[0], zone, {storage, options});
  if (!term)
    term = fem::Term::of((fe::Constant(0) * inner(u, v)).entries()[0], zone, {storage, options});
  return term.value().engine();
}

void add_load(const Space& space, const Function& geometry, const Coefficient& f,
              const Buffer<double>& load, const OperatorOptions& options) {
  add_load(space, geometry, std::nullopt, f, load, options);
}

void add_load(const Space& space, const Function& geometry,
              const std::optional<Function>& parameters, const Coefficient& f,
              const Buffer<double>& load, const OperatorOptions& options) {
  require(space.restriction().components() == 1, "a load needs a space of one component, not {}",
          space.restriction().components());
  EngineZone zone(space, geometry);
  const Expr integrand =
      zone.coefficient(f, "f", parameters) * zone.symbol(Role::test, {space, {}})[0];
  const fe::AssembleOptions how{.engine = {.deterministic = options.deterministic}};
  fem::Term::of(integrand.entries()[0], zone, how).value().engine().apply_add({}, load);
}

double integrate(const Function& geometry, const Coefficient& f) {
  return integral(geometry, {}, f);
}

double integrate(const Function& geometry, const Function& u, const Coefficient& f) {
  require(u.space.restriction().components() == 1, "u must have one component, not {}",
          u.space.restriction().components());
  return integral(geometry, u, f);
}

}  // namespace kiln
