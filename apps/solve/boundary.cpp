#include "solve/boundary.hpp"

#include <algorithm>

#include "solve/data.hpp"
#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

Condition parse_condition(ConditionKind kind, const std::string& argument) {
  const char* option = kind == ConditionKind::dirichlet ? "--dirichlet" : "--neumann";
  const std::size_t equals = argument.find('=');
  const std::size_t first = argument.find_first_not_of(' ');
  if (equals == std::string::npos || equals == first) {
    refuse("{} '{}': write GROUP=EXPR, such as wall=0 or all=x*y", option, argument);
  }
  const std::size_t last = argument.find_last_not_of(' ', equals - 1);
  return {kind, argument.substr(first, last + 1 - first),
          parse_expression(option, argument, equals + 1)};
}

bool is_named(const Condition& condition) { return condition.group != "all"; }

std::span<const Face> faces_named_by(const Condition& condition, const Mesh& mesh) {
  if (!is_named(condition)) return mesh.boundary_faces();
  std::span<const Face> faces;
  try {
    faces = mesh.group(condition.group).faces;
  } catch (const Error& error) {
    refuse("{}: {}; 'all' is the whole boundary", condition.value.origin, error.what());
  }
  if (faces.empty()) {
    refuse(
        "{}: the mesh names the group '{}' but puts no face in it; MSH 2.2 loses the groups "
        "when Mesh.SaveAll is set",
        condition.value.origin, condition.group);
  }
  return faces;
}

}  // namespace

std::vector<Condition> parse_conditions(const std::vector<std::string>& dirichlet,
                                        const std::vector<std::string>& neumann) {
  std::vector<Condition> conditions;
  conditions.reserve(dirichlet.size() + neumann.size());
  for (const std::string& argument : dirichlet) {
    conditions.push_back(parse_condition(ConditionKind::dirichlet, argument));
  }
  for (const std::string& argument : neumann) {
    conditions.push_back(parse_condition(ConditionKind::neumann, argument));
  }
  if (conditions.empty()) conditions.push_back(parse_condition(ConditionKind::dirichlet, "all=0"));
  return conditions;
}

std::vector<Condition> assign_faces(std::vector<Condition> conditions, const Mesh& mesh) {
  std::stable_sort(conditions.begin(), conditions.end(), [](const auto& a, const auto& b) {
    return std::pair(is_named(a), a.kind) < std::pair(is_named(b), b.kind);
  });
  const std::size_t sides = 2 * mesh.dimension();
  std::vector<bool> taken(mesh.element_count() * sides);
  for (auto condition = conditions.rbegin(); condition != conditions.rend(); ++condition) {
    for (const Face face : faces_named_by(*condition, mesh)) {
      if (taken[face.element * sides + face.local]) continue;
      taken[face.element * sides + face.local] = true;
      condition->faces.push_back(face);
    }
  }
  std::erase_if(conditions, [](const Condition& condition) { return condition.faces.empty(); });
  return conditions;
}

void check_not_singular(const Mesh& mesh, const std::vector<Condition>& conditions,
                        const std::vector<bool>& diffuses, const std::vector<bool>& reacts) {
  const auto place_of = [&](std::int32_t element) {
    return describe_place(mesh, element, mesh.position(element, {}));
  };
  // In each connected part, a Dirichlet face or a reaction must rule out adding a constant to u.
  const std::vector<std::int32_t> parts = connected_parts(mesh);
  std::vector<bool> anchored(*std::max_element(parts.begin(), parts.end()) + 1);
  for (std::int32_t element = 0; element < std::ssize(parts); ++element) {
    if (reacts[element]) {
      anchored[parts[element]] = true;
    } else if (!diffuses[element]) {
      refuse("the problem is singular: --diffusivity and --reaction are both zero around {}",
             place_of(element));
    }
  }
  for (const Condition& condition : conditions) {
    if (condition.kind != ConditionKind::dirichlet) continue;
    for (const Face face : condition.faces) anchored[parts[face.element]] = true;
  }
  for (std::int32_t element = 0; element < std::ssize(parts); ++element) {
    if (anchored[parts[element]]) continue;
    refuse(
        "the problem is singular: {} has no --dirichlet face and no --reaction, so any constant "
        "could be added to u there",
        anchored.size() == 1
            ? "the mesh"
            : fmt::format("the mesh is in {} separate parts, and the one around {}",
                          anchored.size(), place_of(element)));
  }
}

}  // namespace kiln::solve
