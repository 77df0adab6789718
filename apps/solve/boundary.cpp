#include "solve/boundary.hpp"

#include <algorithm>

#include "kiln/comm.hpp"
#include "solve/refuse.hpp"

namespace kiln::solve {
namespace {

/// The first comma from `start` on that is outside parentheses.
std::size_t find_separator(std::string_view argument, std::size_t start) {
  int depth = 0;
  for (std::size_t at = start; at < argument.size(); ++at) {
    if (argument[at] == ',' && depth == 0) return at;
    if (argument[at] == '(') ++depth;
    if (argument[at] == ')') --depth;
  }
  return std::string_view::npos;
}

Condition parse_condition(ConditionKind kind, std::string_view option, std::string_view argument) {
  const std::optional<GroupPrefix> prefix = find_group_prefix(argument);
  if (kind != ConditionKind::robin) {
    if (!prefix) refuse("{} '{}': write GROUP=EXPR, such as wall=0 or all=x*y", option, argument);
    return {kind, prefix->group, parse_expression(option, argument, prefix->end),
            parse_expression(option, "0")};
  }
  const std::size_t comma = prefix ? find_separator(argument, prefix->end) : std::string_view::npos;
  if (!prefix || comma == std::string_view::npos) {
    refuse("{} '{}': write GROUP=H,G for k du/dn + H u = G, such as wall=25,25*293", option,
           argument);
  }
  Expression transfer = parse_expression(option, argument, prefix->end, comma);
  transfer.origin.insert(0, "the H of ");
  return {kind, prefix->group, parse_expression(option, argument, comma + 1), std::move(transfer)};
}

bool is_named(const Condition& condition) { return !condition.group.empty(); }

std::span<const Face> faces_named_by(const Condition& condition, const Mesh& mesh) {
  if (!is_named(condition)) return mesh.boundary_faces();
  std::span<const Face> faces;
  try {
    faces = mesh.face_group(condition.group).faces;
  } catch (const Error& error) {
    const bool is_unknown = std::string_view(error.what()).starts_with("unknown");
    refuse("{}: {}{}", condition.value.origin, error.what(),
           is_unknown ? "; 'all' is the whole boundary" : "");
  }
  if (mesh.comm().total(std::ssize(faces)) == 0)
    refuse_empty_group(condition.value.origin, condition.group);
  return faces;
}

}  // namespace

std::vector<Condition> parse_conditions(const ConditionArguments& arguments) {
  std::vector<Condition> conditions;
  const auto add = [&](ConditionKind kind, const char* option,
                       const std::vector<std::string>& list) {
    for (const std::string& text : list) conditions.push_back(parse_condition(kind, option, text));
  };
  add(ConditionKind::dirichlet, "--dirichlet", arguments.dirichlet);
  add(ConditionKind::neumann, "--neumann", arguments.neumann);
  add(ConditionKind::robin, "--robin", arguments.robin);
  if (conditions.empty()) {
    add(ConditionKind::dirichlet, "--dirichlet", {"all=0"});
    conditions[0].group.clear();
    conditions[0].is_default = true;
  }
  return conditions;
}

std::vector<Condition> assign_faces(std::vector<Condition> conditions, const Mesh& mesh) {
  if (std::ranges::count(mesh.face_groups(), "all", &FaceGroup::name) == 0) {
    for (Condition& condition : conditions) {
      if (condition.group == "all") condition.group.clear();
    }
  }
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
  std::erase_if(conditions, [&](const Condition& condition) {
    return mesh.comm().total(std::ssize(condition.faces)) == 0;
  });
  return conditions;
}

}  // namespace kiln::solve
