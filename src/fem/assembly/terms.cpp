#include "fem/assembly/terms.hpp"

#include <algorithm>

#include "comm/together.hpp"
#include "fem/symbols.hpp"
#include "form/arguments.hpp"
#include "support/fail.hpp"

namespace kiln::fem {
namespace {

/// All ranks must agree, so regions are one if they are one object or the same group.
bool is_same(const fe::Measure& a, const fe::Measure& b) {
  const bool has_one_region =
      a.region == b.region || (a.region && b.region && a.region->number != 0 &&
                               std::tie(a.region->dimension, a.region->number, a.region->name) ==
                                   std::tie(b.region->dimension, b.region->number, b.region->name));
  return has_one_region && std::tie(a.kind, a.groups, a.degree, a.scheme) ==
                               std::tie(b.kind, b.groups, b.degree, b.scheme);
}

Setting setting_of(const form::Scope& scope, const std::vector<Merged>& integrals) {
  require(
      scope.domain != nullptr,
      "the form names no mesh, since its integrand has only numbers and constants; write dx(mesh)");
  std::vector<const form::Symbol*> symbols{scope.test.get(), scope.trial.get()};
  for (const Merged& integral : integrals) {
    for (const form::Scalar& node : form::leaves_of({&integral.integrand, 1}))
      symbols.push_back(node->leaf->symbol.get());
  }
  std::erase_if(symbols, [](const form::Symbol* symbol) {
    return symbol == nullptr || symbol->fields.empty();
  });

  const auto domain = std::static_pointer_cast<const MeshDomain>(scope.domain);
  const Mesh& mesh = domain->mesh();
  Setting setting{domain, symbols.empty() ? mesh.comm().device() : space_of(*symbols[0]).device()};
  setting.is_periodic = symbols.empty() || space_of(*symbols[0]).state().is_periodic;
  for (const form::Symbol* symbol : symbols) {
    const Device& device = space_of(*symbol).device();
    require(device == setting.device, "the form has spaces on two devices, {} and {}",
            setting.device.name(), device.name());
    if (!scope.test) setting.is_periodic &= space_of(*symbol).state().is_periodic;
  }
  for (int block = 0; block < std::ssize(mesh.blocks()); ++block) {
    const Shape shape = mesh.blocks()[block].shape;
    const bool is_plain = fe::reference_cell(shape).is_simplex() && mesh.geometry_order() == 1;
    const auto holds_here = [&] {
      return is_affine(domain->restriction(setting.device, block), mesh.coordinates(),
                       domain->geometry_element(shape));
    };
    setting.is_affine.at(static_cast<int>(shape)) =
        is_plain || mesh.comm().total(holds_here() ? 0 : 1) == 0;
  }
  return setting;
}

}  // namespace

std::vector<Merged> merged_integrals(const fe::Form& form) {
  std::vector<Merged> merged;
  for (const fe::Integral& integral : form.integrals()) {
    auto same = std::ranges::find_if(
        merged, [&](const Merged& each) { return is_same(each.measure, integral.measure); });
    if (same == merged.end()) same = merged.insert(same, {integral.measure, form::number(0)});
    same->integrand = same->integrand + integral.integrand.entries()[0];
    same->models.push_back(integral.origin.value_or(integral.integrand).entries()[0]);
  }
  return merged;
}

Terms::Terms(const fe::Form& form, int arity, std::string_view user,
             const fe::AssembleOptions& options)
    : scope(form::scope_of(form)) {
  constexpr std::array kinds{"no test or trial function", "a test function alone",
                             "a test and a trial function"};
  const int own = form.arity();
  require(own == arity, "{} takes a form with {}, but this one has {}", user, kinds.at(arity),
          kinds.at(own));
  const std::vector<Merged> integrals = merged_integrals(form);
  const Setting setting = setting_of(scope, integrals);
  const auto add = [&](const form::Scalar& integrand, Zone& zone) {
    if (std::optional<Term> term = Term::of(integrand, zone, options))
      list.push_back(std::move(*term));
  };
  for (const Merged& integral : integrals) {
    const auto for_zones =
        integral.measure.kind == fe::Measure::Kind::cells ? for_cell_zones : for_face_zones;
    // A rank that has none of the faces would not see what is wrong with the integrand.
    comm::together(setting.domain->mesh().comm(), [&] {
      for_zones(setting, integral, [&](Zone& zone) { add(integral.integrand, zone); });
    });
  }
  if (!list.empty() || arity == 0) return;
  // The result still has its size, and this rank still takes part in the sums.
  form::Scalar stand_in = expr_of(scope.test).entries()[0];
  if (scope.trial) stand_in = stand_in * expr_of(scope.trial).entries()[0];
  add(stand_in, *empty_zone(setting, {fe::dx, stand_in, {stand_in}}));
}

void Terms::update() const {
  for (const Term& term : list) term.update();
}

Operator Terms::sum() const {
  std::vector<Operator> parts;
  parts.reserve(list.size());
  for (const Term& term : list) parts.push_back(term.engine());
  return parts.size() == 1 ? parts[0] : Operator::sum(parts);
}

}  // namespace kiln::fem
