#include "kiln/fem/function_space.hpp"

#include "fem/symbols.hpp"
#include "kiln/form/algebra.hpp"

namespace kiln::fe {
namespace {

Expr argument(const FunctionSpace& space, form::Symbol::Role role) {
  return fem::expr_in(space, std::make_shared<const fem::SpaceSymbol>(space.whole(), role));
}

std::vector<Expr> arguments(const FunctionSpace& space, form::Symbol::Role role) {
  if (space.fields().size() == 1) return {argument(space, role)};
  std::vector<Expr> parts;
  parts.reserve(space.fields().size());
  for (int field = 0; field < std::ssize(space.fields()); ++field) {
    parts.push_back(argument(space.sub(field), role));
  }
  return parts;
}

}  // namespace

FunctionSpace::FunctionSpace(const Mesh& mesh, const ElementKind& element,
                             const SpaceOptions& options)
    : FunctionSpace(mesh, std::vector{element}, options) {}

FunctionSpace::FunctionSpace(const Mesh& mesh, const std::vector<ElementKind>& fields,
                             const SpaceOptions& options)
    : state_(std::make_shared<const fem::SpaceState>(mesh, fields, options)) {}

const Mesh& FunctionSpace::mesh() const noexcept { return state_->mesh(); }
const Device& FunctionSpace::device() const noexcept { return state_->device; }
const std::vector<ElementKind>& FunctionSpace::fields() const noexcept { return state_->kinds; }
const Extents& FunctionSpace::shape() const noexcept { return state_->shape; }
std::size_t FunctionSpace::vector_size() const noexcept { return state_->vector_size; }
const GatherScatter& FunctionSpace::gather_scatter() const noexcept { return state_->joined; }

std::int64_t FunctionSpace::size() const {
  std::int64_t count = 0;
  for (const fem::FieldLayout& field : state_->fields) {
    count += field.unknown_nodes * field.components;
  }
  return count;
}

FunctionSpace FunctionSpace::sub(int index) const {
  return FunctionSpace(std::make_shared<const fem::SpaceState>(state_, index));
}

FunctionSpace FunctionSpace::whole() const {
  return state_->whole ? FunctionSpace(state_->whole) : *this;
}

FunctionSpace FunctionSpace::collapsed() const {
  if (!state_->whole) return *this;
  const fem::FieldLayout& field = state_->fields[0];
  // A component of a turned vector differs between the faces of a pair.
  const bool is_periodic = state_->is_periodic && !(field.ties && field.shape.empty());
  return state_->whole->part(field.first_value, field.value_size, [&] {
    return FunctionSpace(mesh(), fields(), {device(), is_periodic});
  });
}

std::vector<std::int32_t> FunctionSpace::entries() const {
  std::vector<std::int32_t> places;
  for (const fem::FieldLayout& field : state_->fields) {
    for (std::int32_t node = 0; node < field.map->node_count(); ++node) {
      for (int c = 0; c < field.components; ++c) places.push_back(field.entry(node, c));
    }
  }
  return places;
}

FunctionSpace FunctionSpace::with_fields(const std::vector<ElementKind>& others) const {
  return {mesh(), others, {device(), state_->is_periodic}};
}

bool FunctionSpace::operator==(const FunctionSpace& other) const noexcept {
  return whole().state_ == other.whole().state_ && fields() == other.fields() &&
         state_->fields[0].first_value == other.state_->fields[0].first_value;
}

Expr trial(const FunctionSpace& space) { return argument(space, form::Symbol::Role::trial); }
Expr test(const FunctionSpace& space) { return argument(space, form::Symbol::Role::test); }

std::vector<Expr> trials(const FunctionSpace& space) {
  return arguments(space, form::Symbol::Role::trial);
}

std::vector<Expr> tests(const FunctionSpace& space) {
  return arguments(space, form::Symbol::Role::test);
}

}  // namespace kiln::fe
