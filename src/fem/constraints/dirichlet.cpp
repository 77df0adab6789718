#include <algorithm>

#include "fem/constraints/rows.hpp"
#include "fem/interpolation.hpp"
#include "form/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

void check_field(const ElementKind& kind, const Region& region, int dimension,
                 const std::string& place) {
  require(kind.family != Family::discontinuous_lagrange,
          "a discontinuous field has no values on {} to fix; put the condition in the form, as "
          "terms on ds",
          place);
  const bool is_nedelec = kind.family == Family::nedelec;
  require(kind.family == Family::lagrange || region.dimension >= (is_nedelec ? 1 : dimension - 1),
          "a {} field has no values on {}, whose entities have {} dimensions",
          is_nedelec ? "Nedelec" : "Raviart-Thomas", place, region.dimension);
}

void check_normal(const Dirichlet& condition, const std::string& place) {
  const FunctionSpace& space = condition.space();
  const Mesh& mesh = space.mesh();
  require(space.fields().size() == 1 && space.shape() == Extents{mesh.space_dimension()} &&
              space.fields()[0].family != Family::nedelec,
          "the normal part on {} can be fixed in a Raviart-Thomas field or a Lagrange one of {} "
          "components, and this space is neither",
          place, mesh.space_dimension());
  const Region& region = condition.region();
  const auto is_inside = [&](const Face& face) {
    return !std::ranges::binary_search(mesh.boundary_faces(), face);
  };
  require(region.dimension + 1 == mesh.dimension() &&
              mesh.comm().total(std::ranges::count_if(region.entities, is_inside)) == 0,
          "{} is not all on faces of the boundary, and so has no outward normal", place);
}

/// A group of the space's mesh, where "all" is the boundary that the space has.
Region region_in(const FunctionSpace& space, const std::string& group, bool of_faces) {
  const Mesh& mesh = space.mesh();
  if (group == "all" && !space.state().is_periodic &&
      std::ranges::count(mesh.group_names(), group, &GroupName::name) == 0) {
    const std::span<const Face> boundary = mesh.boundary_faces();
    return {mesh.dimension() - 1, {boundary.begin(), boundary.end()}, group};
  }
  return mesh.region(group, of_faces ? mesh.dimension() - 1 : -1);
}

}  // namespace

struct Dirichlet::State {
  FunctionSpace space;
  Expr value;
  Region region;
  std::string group;  ///< Empty if the region was given.
  bool is_normal = false;
};

Dirichlet::Dirichlet(const FunctionSpace& space, const Expr& value, Region region,
                     std::string group, bool along_normal)
    : state_(std::make_shared<const State>(
          State{space, value, std::move(region), std::move(group), along_normal})) {
  const std::string place = fem::place_of(*this);
  const Mesh& mesh = space.mesh();
  require(!value.scope().test && !value.scope().trial,
          "the value on {} holds a test or trial function", place);
  require(!value.scope().domain || value.scope().domain == space.state().domain,
          "the value on {} lies on another mesh than the space; interpolate it first", place);
  for (int field = 0; field < std::ssize(space.fields()); ++field) {
    check_field(space.fields()[field], state_->region, mesh.dimension(), place);
    static_cast<void>(fem::entries_for(space.state(), field, value, "the value on " + place));
  }
  if (along_normal) check_normal(*this, place);
  // A closed surface, or a box that is periodic all round, has no boundary.
  require(state_->group == "all" || mesh.comm().total(std::ssize(state_->region.entities)) > 0,
          "a condition is on {}, which holds no part of the mesh", place);
}

Dirichlet::Dirichlet(const FunctionSpace& space, const Expr& value, const std::string& group)
    : Dirichlet(space, value, region_in(space, group, false), group, false) {}

Dirichlet::Dirichlet(const FunctionSpace& space, const Expr& value, Region region)
    : Dirichlet(space, value, std::move(region), "", false) {}

Dirichlet Dirichlet::normal(const FunctionSpace& space, const Expr& value,
                            const std::string& group) {
  return {space, value, region_in(space, group, true), group, true};
}

Dirichlet Dirichlet::normal(const FunctionSpace& space, const Expr& value, Region region) {
  return {space, value, std::move(region), "", true};
}

const FunctionSpace& Dirichlet::space() const noexcept { return state_->space; }
const Expr& Dirichlet::value() const noexcept { return state_->value; }
const Region& Dirichlet::region() const noexcept { return state_->region; }
bool Dirichlet::is_normal() const noexcept { return state_->is_normal; }

Dirichlet Dirichlet::zero_in(const FunctionSpace& view) const {
  const State& own = *state_;
  const bool is_same_mesh = view.state().domain == own.space.state().domain;
  require(is_same_mesh || !own.group.empty(),
          "the condition on {} names no group, and so has no place on another mesh",
          fem::place_of(*this));
  return {view, 0, is_same_mesh ? own.region : region_in(view, own.group, own.is_normal), own.group,
          own.is_normal};
}

}  // namespace kiln::fe
