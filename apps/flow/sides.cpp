#include "flow/sides.hpp"

#include <algorithm>
#include <map>

#include "cli/command.hpp"
#include "cli/text.hpp"
#include "cli/values.hpp"
#include "kiln/locate.hpp"
#include "kiln/mesh/topology.hpp"

namespace kiln::flow {
namespace {

using cli::refuse;

std::string place_of(const Mesh& mesh, Face face) {
  Position middle{};
  middle.at(face.local / 2) = face.local % 2 == 0 ? -1 : 1;
  const Position p = mesh.position(face.element, middle);
  return fmt::format("({:g}, {:g}{})", p[0], p[1],
                     mesh.dimension() == 3 ? fmt::format(", {:g}", p[2]) : "");
}

Mesh in_tensor_cells(const Mesh& mesh) {
  if (mesh.dimension() == 1 || mesh.space_dimension() != mesh.dimension()) {
    refuse("a flow needs a mesh of a solid, or a flat one in a plane of constant z");
  }
  Mesh split = mesh.split();
  if (split.element_count() > mesh.element_count()) {
    cli::note(fmt::format("kiln: note: the mesh's {} cells are split into {} {}",
                          mesh.element_count(), split.element_count(),
                          mesh.dimension() == 2 ? "quadrilaterals" : "hexahedra"));
  }
  return split;
}

Mesh with_group(const Mesh& mesh, std::string name, std::vector<Face> faces) {
  const auto copy = [](auto span) { return std::vector(span.begin(), span.end()); };
  MeshData data{mesh.dimension(),
                mesh.geometry_order(),
                copy(mesh.coordinates()),
                copy(mesh.element_nodes()),
                {},
                copy(mesh.face_groups()),
                copy(mesh.element_groups()),
                copy(mesh.periodic_pairs()),
                mesh.offset()};
  for (std::int32_t e = 0; e < mesh.element_count(); ++e)
    data.element_tags.push_back(mesh.element_tag(e));
  int number = 1;
  for (const FaceGroup& group : data.face_groups) number = std::max(number, group.number + 1);
  data.face_groups.push_back({number, std::move(name), std::move(faces)});
  return Mesh(std::move(data));
}

[[noreturn]] void refuse_bare(const Mesh& mesh, const std::vector<Face>& bare) {
  std::vector<std::string> names;
  for (const FaceGroup& group : mesh.face_groups()) {
    if (std::ranges::any_of(group.faces,
                            [&](Face face) { return std::ranges::binary_search(bare, face); })) {
      names.push_back(group.name.empty() ? std::to_string(group.number) : group.name);
    }
  }
  refuse(
      "{} faces of the boundary have no condition, in {}; one is at {}. Give them --wall, "
      "--inflow, "
      "--outflow or --symmetry; the group 'all' stands for those that are left",
      bare.size(), names.empty() ? "no group" : "the groups " + cli::join(names),
      place_of(mesh, bare[0]));
}

}  // namespace

Mesh with_conditions(Mesh mesh, const std::vector<Condition>& conditions) {
  mesh = in_tensor_cells(mesh);
  const auto is_all = [](const std::string& name) { return cli::lower_case(name) == "all"; };
  const bool has_all = std::ranges::any_of(mesh.face_groups(), is_all, &FaceGroup::name);
  const auto clash = [](const Condition& a, const Condition& b, const std::string& place) {
    refuse("{} {} and {} {} give two conditions to {}", a.option, a.group, b.option, b.group,
           place);
  };
  const Condition* otherwise = nullptr;
  std::map<Face, const Condition*> owners;
  std::vector<Face> named;
  for (const Condition& condition : conditions) {
    if (is_all(condition.group) && !has_all) {
      if (otherwise != nullptr) clash(*otherwise, condition, "the same faces");
      otherwise = &condition;
      continue;
    }
    const std::vector<Face>& faces = mesh.face_group(condition.group).faces;
    if (faces.empty())
      refuse("{} {}: the mesh puts no face in that group", condition.option, condition.group);
    for (const Face face : faces) {
      if (!std::ranges::binary_search(mesh.boundary_faces(), face)) {
        refuse("{} {}: the face at {} lies inside the mesh", condition.option, condition.group,
               place_of(mesh, face));
      }
      const auto [owner, is_new] = owners.emplace(face, &condition);
      if (!is_new) clash(*owner->second, condition, "the face at " + place_of(mesh, face));
      named.push_back(face);
    }
  }
  if (const auto crack = find_crack(mesh); crack && !owners.contains(*crack)) {
    refuse(
        "the mesh touches itself without being joined at {}. Join its parts before meshing, or if "
        "that is a thin wall, name its group",
        place_of(mesh, *crack));
  }
  mesh = mesh.without_periodic(named);
  std::vector<Face> bare;
  std::ranges::copy_if(mesh.periodic_topology().boundary(), std::back_inserter(bare),
                       [&](Face face) { return !owners.contains(face); });
  std::ranges::sort(bare);
  if (otherwise != nullptr) return with_group(mesh, otherwise->group, std::move(bare));
  if (!bare.empty()) refuse_bare(mesh, bare);
  return mesh;
}

}  // namespace kiln::flow
