// Fluxes come from the discrete equations rather than from the gradient of u, so that they balance
// the source exactly, and converge faster. The residual gives the flux at a node through all its
// faces together. Where those are not alike, each takes its own estimate, and they share the rest
// by their grips.
#include "model/flux.hpp"

#include <algorithm>
#include <cfloat>
#include <cmath>
#include <random>
#include <set>

#include "kiln/mesh/topology.hpp"
#include "model/face_flux.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace kiln::model {
namespace {

/// Values of H: the most for a Robin face, and those that stand for Dirichlet conditions.
constexpr double film_grip = 1e50;
constexpr double point_grip = 1e75;
constexpr double dirichlet_grip = 1e100;

std::uint32_t random_mark(std::size_t seed) { return std::mt19937(seed)(); }

bool is_held(const Wall* wall) {
  return wall != nullptr && (wall->is_dirichlet() || wall->is_film());
}

}  // namespace

FluxMeter::FluxMeter(const Model& model, const Held& held) : model_(model), datum_(held.datum) {
  const Mesh& mesh = model.mesh;
  const int faces = mesh.dimension() - 1;
  const std::span<const Face> boundary = mesh.periodic_topology().boundary();
  for (const Wall& wall : model.walls) {
    const std::uint32_t mark = random_mark(&wall - model.walls.data());
    for (const Face entity : wall.region.entities) {
      sites_.push_back({wall.region.dimension, entity, &wall, mark});
    }
  }
  std::ranges::reverse(sites_);
  for (const Face face : boundary) sites_.push_back({faces, face});
  const auto key = [](const Site& site) { return std::pair(site.dimension, site.entity); };
  std::ranges::stable_sort(sites_, {}, key);
  const auto is_same = [&](const Site& a, const Site& b) { return key(a) == key(b); };
  sites_.erase(std::unique(sites_.begin(), sites_.end(), is_same), sites_.end());

  std::set<std::string> names{""};
  for (const FaceGroup& group : mesh.face_groups()) {
    const std::string name = names.contains(group.name) ? std::to_string(group.number) : group.name;
    if (names.insert(name).second) add_group(name, faces, group.faces);
  }
  for (const Wall& wall : model.walls) {
    if (wall.region.dimension < faces && names.insert(wall.group).second) {
      add_group(wall.group, wall.region.dimension, wall.region.entities);
    }
  }
  if (!names.contains("all")) add_group("all", faces, boundary);

  first_claims_.resize(sites_.size());
  for (const Wall& wall : model.walls) {
    if (!is_held(&wall) && wall.value.number == 0.0) continue;
    for (const auto& patch : fem::patches_of(mesh, wall.region.dimension, wall.region.entities)) {
      add_patch(wall, patch);
    }
  }
  settle_shares(held.constraints.fixed());
  std::vector<std::int32_t> nodes(claims_.size());
  std::ranges::transform(claims_, nodes.begin(), &Claim::node);
  claimed_nodes_ = model.space.device().upload(nodes);
}

std::int32_t FluxMeter::find(int dimension, Face entity) const {
  const auto key = [](const Site& site) { return std::pair(site.dimension, site.entity); };
  const auto found = std::ranges::lower_bound(sites_, std::pair(dimension, entity), {}, key);
  const bool is_known = found != sites_.end() && key(*found) == std::pair(dimension, entity);
  return is_known ? static_cast<std::int32_t>(found - sites_.begin()) : -1;
}

/// A group is left out if it is empty, or if a face lies inside the mesh and has no condition.
void FluxMeter::add_group(const std::string& name, int dimension, std::span<const Face> entities) {
  Group group{name};
  std::array<std::int64_t, 3> counts{};
  auto& [unknown, given, held] = counts;
  for (const Face entity : entities) {
    const std::int32_t site = group.sites.emplace_back(find(dimension, entity));
    ++(site < 0 ? unknown : is_held(sites_[site].wall) ? held : given);
  }
  model_.mesh.comm().reduce(counts);
  if (unknown > 0 || given + held == 0) return;
  group.is_given = held == 0;
  const std::uint32_t mark = random_mark(model_.walls.size() + groups_.size());
  for (const std::int32_t site : group.sites) sites_[site].signature += mark;
  groups_.push_back(std::move(group));
}

void FluxMeter::add_patch(const Wall& wall, const fem::Patch& patch) {
  const std::vector<int> dofs =
      model_.dofs().element(patch.shape).closure_dofs(patch.dimension, patch.index);
  std::vector<double> amounts(patch.elements.size(), point_grip);
  if (patch.facet() >= 0) {
    const FaceIntegrals integrals(model_, wall, patch, wall.is_dirichlet() ? 1 : model_.degree);
    in_parallel(std::ssize(amounts), 256, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first; i < end; ++i) {
        amounts[i] = wall.is_dirichlet() ? dirichlet_grip * integrals.transfer(i)
                     : wall.is_film()    ? std::min(integrals.transfer(i), film_grip)
                                         : integrals.flux(i);
      }
    });
  }
  for (std::size_t i = 0; i < amounts.size(); ++i) {
    const std::int32_t site = find(patch.dimension, {patch.elements[i], patch.index});
    if (!is_held(&wall)) {
      sites_[site].given = amounts[i];
      continue;
    }
    first_claims_[site] = claims_.size();
    const double grip = std::max(amounts[i] / static_cast<double>(dofs.size()), DBL_MIN);
    for (const int dof : dofs) {
      claims_.push_back({site, model_.dofs().nodes(patch.elements[i])[dof], false, grip});
    }
  }
}

void FluxMeter::settle_shares(std::span<const std::int32_t> fixed) {
  const std::size_t nodes = model_.dofs().interior_start();
  auto values = filled_vector<double>(nodes);
  const auto clear = [&] {
    if (model_.mesh.comm().size() > 1) std::ranges::fill(values, 0);
    for (const Claim& claim : claims_) values[claim.node] = 0;
  };
  const auto combined = [&](Comm::Op op, const auto& value_of) {
    clear();
    for (const Claim& claim : claims_) {
      double& value = values[claim.node];
      value = op == Comm::Op::sum ? value + value_of(claim) : std::max(value, value_of(claim));
    }
    model_.combine(values, op);
  };
  combined(Comm::Op::sum, [](const Claim& claim) { return claim.grip; });
  for (Claim& claim : claims_) claim.share = claim.grip / values[claim.node];
  const auto signature = [&](const Claim& claim) { return 1.0 * sites_[claim.site].signature; };
  combined(Comm::Op::max, signature);
  for (Claim& claim : claims_) claim.is_border = values[claim.node] != signature(claim);
  combined(Comm::Op::max, [](const Claim& claim) { return claim.is_border ? 1.0 : 0.0; });
  for (Claim& claim : claims_) claim.is_border = values[claim.node] > 0;
  clear();
  for (const std::int32_t node : fixed) values[node] = 1;
  for (Claim& claim : claims_) claim.is_fixed = values[claim.node] > 0;
}

std::vector<double> FluxMeter::estimates(const Buffer<double>& v) const {
  const int dimension = model_.mesh.dimension() - 1;
  std::vector<std::vector<Face>> borders(model_.walls.size());
  for (const Claim& claim : claims_) {
    const Site& site = sites_[claim.site];
    std::vector<Face>& faces = borders[site.wall - model_.walls.data()];
    const bool is_new = faces.empty() || faces.back() != site.entity;
    if (claim.is_border && site.dimension == dimension && is_new) faces.push_back(site.entity);
  }
  std::vector<double> found(claims_.size());
  for (std::size_t wall = 0; wall < borders.size(); ++wall) {
    for (const fem::Patch& patch : fem::patches_of(model_.mesh, dimension, borders[wall])) {
      const FaceIntegrals integrals(model_, model_.walls[wall], patch, model_.degree);
      std::vector<std::int32_t> nodes;
      for (const std::int32_t element : patch.elements) {
        std::ranges::copy(model_.dofs().nodes(element), std::back_inserter(nodes));
      }
      const std::vector<double> values = model_.passes.pick(v, v.device().upload(nodes));
      const std::size_t each = values.size() / patch.elements.size();
      in_parallel(std::ssize(patch.elements), 16, [&](std::size_t first, std::size_t end) {
        for (std::size_t i = first; i < end; ++i) {
          std::size_t claim = first_claims_[find(dimension, {patch.elements[i], patch.index})];
          for (const double flow :
               integrals.flows(i, std::span(values).subspan(i * each, each), datum_)) {
            found[claim] = claims_[claim].is_border ? flow : 0;
            ++claim;
          }
        }
      });
    }
  }
  return found;
}

Fluxes FluxMeter::operator()(const Iterate& iterate) const {
  const std::vector<double> own = estimates(iterate.v);
  auto claimed = filled_vector<double>(model_.dofs().interior_start());
  for (std::size_t i = 0; i < own.size(); ++i) claimed[claims_[i].node] += own[i];
  model_.combine(claimed, Comm::Op::sum);
  const std::vector<double> inner = model_.passes.pick(iterate.inner, claimed_nodes_);
  const std::vector<double> film = iterate.film.empty()
                                       ? std::vector<double>()
                                       : model_.passes.pick(iterate.film, claimed_nodes_);
  std::vector<double> by_site(sites_.size());
  std::ranges::transform(sites_, by_site.begin(), &Site::given);
  for (std::size_t i = 0; i < own.size(); ++i) {
    const Claim& claim = claims_[i];
    const double whole = claim.is_fixed ? -inner[i] : film[i];
    by_site[claim.site] += whole * claim.share + (own[i] - claimed[claim.node] * claim.share);
  }

  std::vector<double> sums(groups_.size() + 1);
  for (std::size_t group = 0; group < groups_.size(); ++group) {
    for (const std::int32_t site : groups_[group].sites) sums[group] += by_site[site];
  }
  for (const double flux : by_site) sums.back() += std::abs(flux);
  model_.mesh.comm().reduce(sums);
  Fluxes fluxes{.traffic = sums.back()};
  for (const Group& group : groups_) {
    fluxes.groups.push_back({group.name, sums[fluxes.groups.size()], group.is_given});
  }
  return fluxes;
}

}  // namespace kiln::model
