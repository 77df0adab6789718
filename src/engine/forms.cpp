#include "kiln/forms.hpp"

#include "embedded/engine.hpp"
#include "engine/domain.hpp"
#include "engine/restriction_state.hpp"
#include "engine/schedule.hpp"
#include "engine/vertices.hpp"
#include "kiln/expression.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// `Numbers` of kernels/forms.okl. Numbers reach a kernel as data, so that new ones need no build.
struct Numbers {
  double diffusivity = 0;
  double reaction = 0;
};

bool is_number(const Coefficient& coefficient) {
  return std::holds_alternative<double>(coefficient);
}
double number_of(const Coefficient& coefficient) {
  return is_number(coefficient) ? std::get<double>(coefficient) : 0;
}
bool is_present(const Coefficient& coefficient) {
  return !is_number(coefficient) || number_of(coefficient) != 0;
}

/// The coefficient in OKL. `number` is where a kernel finds it if it is one.
std::string code_of(const Coefficient& coefficient, const char* name, const char* number,
                    const ExpressionRules& rules) {
  if (is_number(coefficient)) return number;
  const auto& text = std::get<std::string>(coefficient);
  return "(" + parse_expression(name, text, 0, text.size(), rules).code + ")";
}

void check_geometry(const Space& space, const Function& geometry) {
  require(space.basis().dimension() == geometry.space.basis().dimension(),
          "the space has {} dimensions, but its geometry {}; on faces, both come from `on_faces`",
          space.basis().dimension(), geometry.space.basis().dimension());
  const Restriction& elements = geometry.space.restriction();
  engine::check_same_domain(space.restriction(), "the space", elements, "its geometry");
  require(space.restriction().element_count() == elements.element_count(),
          "the space has {} elements, but its geometry {}", space.restriction().element_count(),
          elements.element_count());
}

enum class Use : std::uint8_t { matrix, integral, integral_of_function };

/// The point functions of one form on one geometry.
class Form {
 public:
  Form(const Function& geometry, int components, const Helmholtz& terms, Use use)
      : has_diffusion_(is_present(terms.diffusivity)),
        has_reaction_(is_present(terms.reaction) || !has_diffusion_),
        dimension_(geometry.space.basis().dimension()),
        numbers_{number_of(terms.diffusivity), number_of(terms.reaction)},
        parameters_(is_number(terms.diffusivity) && is_number(terms.reaction) ? std::nullopt
                                                                              : terms.parameters) {
    const int coordinates = geometry.space.restriction().components();
    require(coordinates >= dimension_ && coordinates <= 3,
            "the geometry of elements of {} dimensions has {} to 3 components, not {}", dimension_,
            dimension_, coordinates);
    defines_ = {{"DIM", dimension_},
                {"SPACE", coordinates},
                {"COMPONENTS", components},
                {"DIFFUSION", has_diffusion_ ? 1 : 0},
                {"REACTION", has_reaction_ ? 1 : 0}};
    // These limits leave room for text that a program puts together from its users' expressions.
    const ExpressionRules rules{.has_function = use == Use::integral_of_function,
                                .parameters = parameters_ ? value(*parameters_).size() : 0,
                                .characters = 1 << 24,
                                .nesting = 256};
    coefficients_ = {
        {"DIFFUSIVITY_AT",
         code_of(terms.diffusivity, "the diffusivity", "numbers->diffusivity", rules)},
        {"REACTION_AT", code_of(terms.reaction, use == Use::matrix ? "the reaction" : "f",
                                "numbers->reaction", rules)}};
    const std::optional<Mesh>& mesh = geometry.space.restriction().state().domain.mesh;
    const bool has_formula = !is_number(terms.diffusivity) || !is_number(terms.reaction);
    if (has_formula && coordinates == 2 && mesh && mesh->plane() != Plane{}) {
      coefficients_["PLACE"] = mesh->plane().code("position[0]", "position[1]");
    }
    if (rules.has_function) coefficients_["HAS_FUNCTION"] = 1;
    if (parameters_) coefficients_["HAS_PARAMETERS"] = 1;
  }

  /// The inputs of `geometric_factors` and of `density`.
  [[nodiscard]] std::vector<Field> fields(const Function& geometry, const Quadrature& rule) const {
    const Function at_points{geometry.space.with_rule(rule), geometry.values};
    std::vector<Field> inputs{value(at_points), gradient(at_points), weight()};
    if (parameters_) {
      inputs.push_back(value(Function{parameters_->space.with_rule(rule), parameters_->values}));
    }
    return inputs;
  }

  /// A function that evaluates the coefficients.
  [[nodiscard]] PointFunction evaluating(const char* name) const {
    return with_defines(name, coefficients_).with_context("Numbers", numbers_);
  }

  /// A function that does not, and whose kernel is therefore the same for all coefficients.
  [[nodiscard]] PointFunction applying(const char* name) const {
    return with_defines(name, {{"DIFFUSIVITY_AT", 0}, {"REACTION_AT", 0}});
  }

  [[nodiscard]] int factors() const {
    return (has_diffusion_ ? dimension_ * (dimension_ + 1) / 2 : 0) + (has_reaction_ ? 1 : 0);
  }
  [[nodiscard]] bool has_diffusion() const { return has_diffusion_; }

  [[nodiscard]] Operator make_operator(const PointFunction& function, const Space& space,
                                       const std::vector<Field>& data,
                                       const OperatorOptions& options) const {
    std::vector<Field> active;
    if (has_diffusion_) active.push_back(gradient(space));
    if (has_reaction_) active.push_back(value(space));
    std::vector<Field> inputs = active;
    inputs.insert(inputs.end(), data.begin(), data.end());
    return {function, inputs, active, options};
  }

 private:
  [[nodiscard]] PointFunction with_defines(const char* name, Defines defines) const {
    defines.insert(defines_.begin(), defines_.end());
    return {Source("kiln/forms.okl", embedded::forms_okl), name, {.defines = defines}};
  }

  bool has_diffusion_;
  bool has_reaction_;
  int dimension_;
  Numbers numbers_;
  std::optional<Function> parameters_;
  Defines defines_;
  Defines coefficients_;
};

Operator stored_operator(const Form& form, const Space& space, const Function& geometry,
                         const OperatorOptions& options) {
  OperatorOptions layout = options;
  if (layout.tuning.schedule == Schedule::automatic) {
    const int cubes = space.restriction().components() * (form.has_diffusion() ? 2 : 1);
    layout.tuning.schedule = engine::default_schedule(space.device().info(), space.basis(), cubes);
  }
  const PointData factors(space, form.factors(), layout);
  Operator(form.evaluating("geometric_factors"), form.fields(geometry, space.basis().rule()),
           {stored(factors)}, {.tuning = {.resident = 256}})
      .apply();
  return form.make_operator(form.applying("apply_stored"), space, {stored(factors)}, options);
}

Operator affine_operator(const Form& form, const Space& space, const Function& geometry,
                         const OperatorOptions& options) {
  const Basis constant(space.basis().dimension(), 0, space.basis().rule());
  const Restriction restriction = Restriction::element_local(
      space.device(), constant, space.restriction().element_count(), form.factors());
  const PointData factors(
      restriction, engine::allocate_reals(space.device(), restriction.size(), options.precision));
  const Quadrature centre{{0.0}, {1.0}};
  Operator(form.evaluating("geometric_factors"), form.fields(geometry, centre), {stored(factors)})
      .apply();
  return form.make_operator(
      form.applying("apply_affine"), space,
      {value(Function{Space(restriction, constant), factors.values}), weight()}, options);
}

/// Recomputing trades loads for arithmetic. A GPU has that to spare for the factors of diffusion;
/// a CPU core has only the little that affine elements take.
bool recomputing_pays(const Form& form, const Space& space, bool is_affine) {
  return form.has_diffusion() && (is_affine || space.device().info().is_gpu);
}

}  // namespace

Operator helmholtz(const Space& space, const Function& geometry, const Helmholtz& form,
                   const OperatorOptions& options) {
  check_geometry(space, geometry);
  const Form terms(geometry, space.restriction().components(), form, Use::matrix);
  const bool can_recompute = geometry.space.basis().order() == 1 && is_number(form.diffusivity) &&
                             is_number(form.reaction);
  require(can_recompute || form.geometry != GeometryMode::recomputed,
          "geometry can be recomputed only for straight elements and constant coefficients");
  if (!can_recompute || form.geometry == GeometryMode::stored) {
    return stored_operator(terms, space, geometry, options);
  }
  engine::check_vector("the geometry", geometry.values, geometry.space.size(), ElementType::float64,
                       space.device());
  const engine::Vertices vertices = engine::element_vertices(
      {geometry.space.with_rule(space.basis().rule()), geometry.values}, options.precision);
  if (form.geometry == GeometryMode::fastest &&
      !recomputing_pays(terms, space, vertices.is_affine)) {
    return stored_operator(terms, space, geometry, options);
  }
  if (vertices.is_affine) return affine_operator(terms, space, geometry, options);
  return terms.make_operator(terms.evaluating("apply_recomputed"), space,
                             {gradient(vertices.function), weight()}, options);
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
  check_geometry(space, geometry);
  const Form form(geometry, 1, {.diffusivity = 0.0, .reaction = f, .parameters = parameters},
                  Use::integral);
  const Operator density(form.evaluating("density"), form.fields(geometry, space.basis().rule()),
                         {value(space)}, {.deterministic = options.deterministic});
  density.apply_add({}, load);
}

double integrate(const Function& geometry, const Coefficient& f) {
  const Form form(geometry, 1, {0.0, f}, Use::integral);
  return sum_over_points(form.evaluating("density"),
                         form.fields(geometry, geometry.space.basis().rule()));
}

double integrate(const Function& geometry, const Function& u, const Coefficient& f) {
  require(u.space.restriction().components() == 1, "u must have one component, not {}",
          u.space.restriction().components());
  check_geometry(u.space, geometry);
  const Form form(geometry, 1, {0.0, f}, Use::integral_of_function);
  std::vector<Field> inputs = form.fields(geometry, u.space.basis().rule());
  inputs.push_back(value(u));
  return sum_over_points(form.evaluating("density"), inputs);
}

}  // namespace kiln
