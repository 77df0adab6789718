#include "form/symbol.hpp"

#include "form/scalar.hpp"
#include "support/fail.hpp"

namespace kiln::fe {

ElementKind lagrange(int order, Extents shape) {
  return {Family::lagrange, order, std::move(shape)};
}

ElementKind discontinuous(int order, Extents shape) {
  return {Family::discontinuous_lagrange, order, std::move(shape)};
}

ElementKind nedelec(int order) { return {Family::nedelec, order, {}}; }

ElementKind raviart_thomas(int order) { return {Family::raviart_thomas, order, {}}; }

}  // namespace kiln::fe

namespace kiln::form {
namespace {

fe::Expr with_entries(Leaf model, const fe::Extents& shape, Scope scope) {
  std::vector<Scalar> entries;
  for (const int count = entry_count(shape); model.entry < count; ++model.entry) {
    entries.push_back(leaf(model));
  }
  return {shape, std::move(entries), std::move(scope)};
}

}  // namespace

bool Leaf::has_source_of(const Leaf& other) const {
  if (!symbol || !other.symbol) {
    return symbol == other.symbol && quantity == other.quantity &&
           domain->identity == other.domain->identity;
  }
  return is_same(*symbol, *other.symbol);
}

bool is_same(const Symbol& a, const Symbol& b) {
  return a.identity == b.identity && a.role == b.role && a.fields == b.fields && a.shape == b.shape;
}

std::string Leaf::description() const {
  constexpr std::array roles{"the test function", "the trial function", "a function", "a constant",
                             "a value by material"};
  constexpr std::array quantities{"the coordinate",  "the facet normal",  "the cell normal",
                                  "the cell volume", "the cell diameter", "the circumradius",
                                  "the facet area",  "the shortest edge", "the longest edge"};
  const std::string prefix = axes.empty() ? "" : "a derivative of ";
  if (!symbol) return prefix + quantities.at(static_cast<int>(quantity));
  if (has_role(Symbol::Role::function) && !symbol->name.empty()) {
    return fmt::format("{}the function '{}'", prefix, symbol->name);
  }
  return prefix + roles.at(static_cast<int>(symbol->role));
}

int entry_count(const fe::Extents& shape) {
  std::int64_t count = 1;
  for (const int extent : shape) {
    require(extent > 0, "a tensor's axis has at least 1 entry, not {}", extent);
    count *= extent;
    require(count <= fe::Expr::max_entries, "a tensor has at most {} entries",
            fe::Expr::max_entries);
  }
  return static_cast<int>(count);
}

fe::Extents field_shape(const Symbol& symbol, int field) {
  const fe::ElementKind& kind = symbol.fields.at(field);
  const bool is_vector =
      kind.family == fe::Family::nedelec || kind.family == fe::Family::raviart_thomas;
  return is_vector ? fe::Extents{symbol.domain->space_dimension} : kind.shape;
}

FieldEntry field_entry(const Symbol& symbol, int entry) {
  for (int field = 0;; ++field) {
    const int count = entry_count(field_shape(symbol, field));
    if (entry < count) return {field, entry};
    entry -= count;
  }
}

fe::Expr expr_of(const std::shared_ptr<const Symbol>& symbol) {
  return with_entries({.symbol = symbol, .domain = symbol->domain}, symbol->shape,
                      {symbol->domain, symbol->role == Symbol::Role::test ? symbol : nullptr,
                       symbol->role == Symbol::Role::trial ? symbol : nullptr});
}

fe::Expr expr_of(Geometric quantity, const std::shared_ptr<const Domain>& domain) {
  require(quantity != Geometric::cell_normal || domain->dimension + 1 == domain->space_dimension,
          "only a surface in space or a curve in a plane has a cell normal, and this mesh has {} "
          "dimensions in {}",
          domain->dimension, domain->space_dimension);
  const bool is_vector = quantity == Geometric::coordinates ||
                         quantity == Geometric::facet_normal || quantity == Geometric::cell_normal;
  return with_entries({.quantity = quantity, .domain = domain},
                      is_vector ? fe::Extents{domain->space_dimension} : fe::Extents{}, {domain});
}

}  // namespace kiln::form
