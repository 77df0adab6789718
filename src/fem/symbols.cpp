// The leaves of expressions that a mesh gives.
#include "fem/symbols.hpp"

#include <algorithm>
#include <cmath>

#include "comm/together.hpp"
#include "form/tensor.hpp"
#include "kiln/form/form.hpp"
#include "support/fail.hpp"

namespace kiln::fem {

SpaceSymbol::SpaceSymbol(const fe::FunctionSpace& of, Role as_role) : space(of.whole()) {
  role = as_role;
  identity = &space.state();
  domain = space.state().domain;
  fields = space.fields();
  shape = space.shape();
}

std::shared_ptr<const form::Symbol> SpaceSymbol::as(Role argument) const {
  return std::make_shared<const SpaceSymbol>(space, argument);
}

FunctionSymbol::FunctionSymbol(const fe::FunctionSpace& of, Buffer<double> vector,
                               std::string called)
    : SpaceSymbol(of, Role::function), values(std::move(vector)) {
  identity = this;
  name = std::move(called);
}

NumbersSymbol::NumbersSymbol(Role as_role, fe::Extents extents, std::vector<double> numbers)
    : values(std::move(numbers)) {
  role = as_role;
  identity = this;
  shape = std::move(extents);
}

std::shared_ptr<const form::Symbol> NumbersSymbol::as(Role /*argument*/) const {
  fail(ErrorKind::invalid_argument,
       "a constant or a value by material has no space, so a derivative by it needs a direction");
}

fe::Expr expr_in(const fe::FunctionSpace& view, const std::shared_ptr<const form::Symbol>& symbol) {
  const fe::Expr all = form::expr_of(symbol);
  const int first = view.state().fields[0].first_value;
  return form::tabulate(view.shape(), all.scope(), [&](int i) { return all.entries()[first + i]; });
}

}  // namespace kiln::fem

namespace kiln::fe {
namespace {

using form::Geometric;
using form::Symbol;

Expr geometric(Geometric quantity, const Mesh& mesh) {
  return form::expr_of(quantity, fem::MeshDomain::of(mesh));
}

bool is_numbers(const Expr& value) {
  return std::ranges::all_of(value.entries(), [](auto& entry) { return form::is_number(entry); });
}

/// For each element and ghost, the last of the groups that holds it, or else their count.
std::vector<int> last_groups(const Mesh& mesh, const NamedFields& groups) {
  std::vector<int> found(mesh.element_count() + mesh.ghost_count(), std::ssize(groups));
  for (int i = 0; i < std::ssize(groups); ++i) {
    const Region region = mesh.region(groups[i].first, mesh.dimension());
    for (const Face& cell : region.entities) found[cell.element] = i;
    for (const Face& cell : region.copies) found[cell.element] = i;
  }
  return found;
}

/// The shape that all have, but for plain zeros.
Extents common_shape(const NamedFields& values) {
  const auto model = std::ranges::find_if(
      values, [](const auto& value) { return !form::is_plain_zero(value.second); });
  if (model == values.end()) return {};
  for (const auto& [name, value] : values) {
    require(form::is_plain_zero(value) || value.shape() == model->second.shape(),
            "the value for '{}' is {}, but that for '{}' is {}", name,
            form::describe(value.shape()), model->first, form::describe(model->second.shape()));
  }
  return model->second.shape();
}

Expr cell_values(const Mesh& mesh, Extents shape, std::vector<double> values) {
  const auto symbol = std::make_shared<fem::NumbersSymbol>(Symbol::Role::cell_values,
                                                           std::move(shape), std::move(values));
  symbol->domain = fem::MeshDomain::of(mesh);
  return form::expr_of(symbol);
}

}  // namespace

Constant::Constant(double value) : Constant({}, {value}) {}

Constant::Constant(Extents shape, std::vector<double> values)
    : symbol_(std::make_shared<fem::NumbersSymbol>(Symbol::Role::constant, std::move(shape),
                                                   std::move(values))) {
  set(symbol_->values);
}

void Constant::set(double value) const { set({&value, 1}); }

void Constant::set(std::span<const double> values) const {
  require(std::ssize(values) == form::entry_count(symbol_->shape),
          "the constant is {}, but {} numbers were given", form::describe(symbol_->shape),
          values.size());
  for (const double value : values) {
    require(!std::isnan(value), "a constant's value is not a number");
  }
  for (std::size_t i = 0; i < values.size(); ++i) symbol_->values[i] = values[i];
}

std::span<const double> Constant::values() const noexcept { return symbol_->values; }

Constant::operator Expr() const { return form::expr_of(symbol_); }

Expr by_material(const Mesh& mesh, const NamedFields& values,
                 const std::optional<Expr>& otherwise) {
  const std::vector<int> choices = last_groups(mesh, values);
  NamedFields all = values;
  if (otherwise) all.emplace_back("the other elements", *otherwise);
  comm::together(mesh.comm(), [&] {
    const auto bare = std::ranges::find(choices, std::ssize(all));
    if (bare == choices.end()) return;
    fail(ErrorKind::invalid_argument,
         "element {} is in none of the groups that have a value; name its group, or give a value "
         "for all other elements",
         mesh.element_tag(static_cast<std::int32_t>(bare - choices.begin())));
  });

  const Extents shape = common_shape(all);
  const std::size_t width = form::entry_count(shape);
  std::vector<double> numbers(choices.size() * width);
  for (std::size_t e = 0; e < choices.size(); ++e) {
    const std::vector<form::Scalar>& entries = all[choices[e]].second.entries();
    for (std::size_t i = 0; i < entries.size(); ++i) numbers[e * width + i] = entries[i]->value;
  }
  std::optional<Expr> result;
  if (std::ranges::any_of(all, is_numbers, &NamedFields::value_type::second) || all.empty()) {
    result = cell_values(mesh, shape, std::move(numbers));
  }
  const Expr choice = cell_values(mesh, {}, {choices.begin(), choices.end()});
  for (int i = 0; i < std::ssize(all); ++i) {
    const Expr& value = all[i].second;
    if (!is_numbers(value))
      result = conditional(eq(choice, i), value, result.value_or(zero(shape)));
  }
  return result.value_or(0);
}

Expr spatial_coordinate(const Mesh& mesh) { return geometric(Geometric::coordinates, mesh); }
Expr facet_normal(const Mesh& mesh) { return geometric(Geometric::facet_normal, mesh); }
Expr cell_normal(const Mesh& mesh) { return geometric(Geometric::cell_normal, mesh); }
Expr cell_volume(const Mesh& mesh) { return geometric(Geometric::cell_volume, mesh); }
Expr cell_diameter(const Mesh& mesh) { return geometric(Geometric::cell_diameter, mesh); }
Expr circumradius(const Mesh& mesh) { return geometric(Geometric::circumradius, mesh); }
Expr facet_area(const Mesh& mesh) { return geometric(Geometric::facet_area, mesh); }
Expr shortest_edge(const Mesh& mesh) { return geometric(Geometric::shortest_edge, mesh); }
Expr longest_edge(const Mesh& mesh) { return geometric(Geometric::longest_edge, mesh); }

Measure Measure::operator()(const Region& part) const {
  Measure result = *this;
  result.groups.clear();
  result.region = std::make_shared<const Region>(part);
  return result;
}

Measure Measure::operator()(const Mesh& mesh) const {
  Measure result = *this;
  result.domain = fem::MeshDomain::of(mesh);
  return result;
}

}  // namespace kiln::fe
