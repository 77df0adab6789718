#include "model/boundary.hpp"

#include <algorithm>
#include <set>

#include "kiln/mesh/topology.hpp"

namespace kiln::model {
namespace {

using Kind = fe::Condition::Kind;

bool names_the_boundary(const fe::Condition& condition, const Mesh& mesh) {
  return condition.group == "all" &&
         std::ranges::count(mesh.face_groups(), "all", &FaceGroup::name) == 0;
}

Region boundary_of(const Mesh& mesh, std::span<const Face> faces) {
  return {mesh.dimension() - 1, {faces.begin(), faces.end()}, "all"};
}

Region region_of(const fe::Condition& condition, const Mesh& mesh) {
  if (names_the_boundary(condition, mesh)) return boundary_of(mesh, mesh.boundary_faces());
  const std::string origin =
      fmt::format("{} '{}'", option_of(condition.kind), condition.value.text);
  const auto is_lower = [&](const GroupName& group) {
    return group.dimension < mesh.dimension() - 1 &&
           (group.name == condition.group || std::to_string(group.number) == condition.group);
  };
  const bool may_be_lower =
      condition.kind == Kind::dirichlet && std::ranges::any_of(mesh.group_names(), is_lower);
  Region region;
  try {
    region = mesh.region(condition.group, may_be_lower ? -1 : mesh.dimension() - 1);
  } catch (const Error& error) {
    const bool is_unknown = std::string_view(error.what()).starts_with("unknown");
    refuse("{}: {}{}", origin, error.what(), is_unknown ? "; 'all' is the whole boundary" : "");
  }
  if (mesh.comm().total(std::ssize(region.entities)) == 0) {
    refuse_empty_group(origin, condition.group);
  }
  return region;
}

void note_insulated(const Mesh& mesh, const std::set<Face>& named, const fe::Conduction& problem) {
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    std::vector<std::int64_t> links;
    for (const PeriodicFace& tied : pair.faces) {
      if (tied.link >= 0 && named.contains(tied.face)) links.push_back(tied.link);
    }
    links = mesh.comm().gather(links);
    if (2 * std::set(links.begin(), links.end()).size() == links.size() || !problem.note) continue;
    problem.note(fmt::format(
        "{} is a periodic copy of {}, but where a condition names one of them they are not joined, "
        "and the other is insulated",
        pair.names[1], pair.names[0]));
  }
}

}  // namespace

std::string option_of(Kind kind) {
  return std::array{"--neumann", "--robin", "--dirichlet"}.at(static_cast<std::size_t>(kind));
}

Mesh join_unnamed(const Mesh& mesh, const fe::Conduction& problem) {
  if (mesh.periodic_pairs().empty() || problem.conditions.empty()) return mesh;
  std::set<Face> named;
  for (const fe::Condition& condition : problem.conditions) {
    const Region region = region_of(condition, mesh);
    if (region.dimension + 1 == mesh.dimension()) {
      named.insert(region.entities.begin(), region.entities.end());
    }
  }
  note_insulated(mesh, named, problem);
  return mesh.without_periodic(std::vector(named.begin(), named.end()));
}

std::vector<Wall> assign_faces(std::vector<fe::Condition> conditions, const Mesh& mesh) {
  const bool is_default = conditions.empty();
  if (is_default) conditions.emplace_back();
  std::stable_sort(conditions.begin(), conditions.end(), [&](const auto& a, const auto& b) {
    return std::pair(!names_the_boundary(a, mesh), a.kind) <
           std::pair(!names_the_boundary(b, mesh), b.kind);
  });
  constexpr std::size_t most_sides = 6;
  std::vector<bool> is_taken(mesh.element_count() * most_sides);
  const auto take = [&](Face face) {
    auto mark = is_taken[face.element * most_sides + face.local];
    const bool was_taken = mark;
    mark = true;
    return was_taken;
  };
  std::vector<Wall> walls;
  for (auto condition = conditions.rbegin(); condition != conditions.rend(); ++condition) {
    const std::string option = option_of(condition->kind);
    Wall wall{condition->kind,
              is_default || names_the_boundary(*condition, mesh) ? "" : condition->group,
              {condition->value, option, mesh},
              {condition->kind == Kind::robin ? condition->transfer : 0.0, option, mesh,
               Range::not_negative, "the H of "},
              is_default ? boundary_of(mesh, mesh.periodic_topology().boundary())
                         : region_of(*condition, mesh)};
    if (wall.region.dimension + 1 == mesh.dimension()) std::erase_if(wall.region.entities, take);
    wall.region.copies.clear();
    if (mesh.comm().total(std::ssize(wall.region.entities)) > 0) walls.push_back(std::move(wall));
  }
  std::ranges::reverse(walls);
  return walls;
}

}  // namespace kiln::model
