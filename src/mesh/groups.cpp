// Finding groups by name, and the regions that they stand for.
#include "mesh/cell_map.hpp"
#include "mesh/text.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// A group, as its dimension and its place among the groups of that.
struct Entry : GroupName {
  std::size_t index = 0;
};

const char* plural(int dimension, const Mesh& mesh) {
  constexpr std::array names{"points", "edges", "faces"};
  return dimension == mesh.dimension() ? "elements" : names[dimension];
}

/// Those of one dimension, or with -1 all: facets first, and elements last.
std::vector<Entry> list_groups(const Mesh& mesh, int dimension) {
  std::vector<Entry> entries;
  const auto add = [&](int own, const auto& groups) {
    for (std::size_t i = 0; i < groups.size() && (dimension < 0 || dimension == own); ++i) {
      entries.push_back({{own, groups[i].number, groups[i].name}, i});
    }
  };
  for (int own = mesh.dimension(); own-- > 0;) add(own, mesh.state().groups[own]);
  add(mesh.dimension(), mesh.element_groups());
  return entries;
}

std::optional<Entry> match(std::span<const Entry> groups, std::string_view name_or_number) {
  for (const Entry& group : groups) {
    if (!group.name.empty() && group.name == name_or_number) return group;
  }
  for (const Entry& group : groups) {
    if (std::to_string(group.number) == name_or_number) return group;
  }
  const auto similar = [&](const Entry& group) {
    return !group.name.empty() && meshing::equal_but_for_case(group.name, name_or_number);
  };
  const auto first = std::ranges::find_if(groups, similar);
  const auto is_rival = [&](const Entry& group) {
    return similar(group) && group.name != first->name;
  };
  if (first == groups.end() || std::ranges::any_of(groups, is_rival)) return std::nullopt;
  return *first;
}

void check_on_mesh(const Mesh& mesh, const Entry& entry, std::string_view name_or_number) {
  if (entry.dimension == mesh.dimension()) return;
  constexpr std::array kinds{"Point", "Curve", "Surface", "Volume"};
  const std::int64_t off = mesh.state().groups[entry.dimension][entry.index].faces_off_mesh;
  require(off == 0,
          "the group '{0}' has {1} {2} that are off the mesh, where no condition can hold. Embed "
          "them before meshing ({3}{{...}} In {4}{{...}}, or BooleanFragments), add the body that "
          "they bound to a Physical {4}, or take them out of the group",
          name_or_number, off, plural(entry.dimension, mesh), kinds[entry.dimension],
          kinds[mesh.dimension()]);
}

Entry find_group(const Mesh& mesh, std::string_view name_or_number, int dimension) {
  const std::vector<Entry> groups = list_groups(mesh, dimension);
  if (const std::optional<Entry> found = match(groups, name_or_number)) {
    check_on_mesh(mesh, *found, name_or_number);
    return *found;
  }
  const std::string kind = dimension < 0 ? "" : fmt::format(" of {}", plural(dimension, mesh));
  require(!groups.empty(), "unknown group '{}': the mesh has no groups{}", name_or_number, kind);
  std::string list;
  for (const Entry& group : groups) {
    if (!list.empty()) list += ", ";
    list += group.name.empty() ? std::to_string(group.number)
                               : fmt::format("'{}' ({})", group.name, group.number);
  }
  fail(ErrorKind::invalid_argument, "unknown group '{}': the mesh's groups{} are {}",
       name_or_number, kind, list);
}

/// The entities that `wants(face, number)`, each as the first element that has it sees it.
template <class Wants>
std::vector<Face> first_holders(const Topology::State& mesh, int dimension, const Wants& wants) {
  const meshing::Entities& entities = mesh.entities(dimension);
  std::vector<bool> is_seen(entities.count);
  std::vector<Face> faces;
  for (std::int32_t element = 0; element < meshing::count_of(mesh.blocks); ++element) {
    int local = 0;
    for (const std::int32_t number : entities.numbers[element]) {
      const Face face{element, local++};
      if (!is_seen[number] && wants(face, number)) faces.push_back(face);
      is_seen[number] = true;
    }
  }
  return faces;
}

std::vector<Face> copies_of(const Mesh& mesh, int dimension, std::size_t group,
                            std::span<const std::int32_t> left_out = {}) {
  if (mesh.part() == nullptr || mesh.state().copies[dimension][group].empty()) return {};
  const std::vector<std::int32_t>& copies = mesh.state().copies[dimension][group];
  return first_holders(*mesh.state().topology, dimension, [&](Face, std::int32_t number) {
    return std::ranges::binary_search(copies, number) &&
           !std::ranges::binary_search(left_out, number);
  });
}

void check_dimension(const Mesh& mesh, int dimension) {
  require(dimension >= 0 && dimension <= mesh.dimension(),
          "a mesh of {} dimensions has no entities of dimension {}", mesh.dimension(), dimension);
}

}  // namespace

std::span<const FaceGroup> Mesh::face_groups() const noexcept {
  return state_->groups[dimension() - 1];
}

const FaceGroup& Mesh::face_group(std::string_view name_or_number) const {
  return face_groups()[find_group(*this, name_or_number, dimension() - 1).index];
}

std::span<const ElementGroup> Mesh::element_groups() const noexcept {
  return state_->element_groups;
}

const ElementGroup& Mesh::element_group(std::string_view name_or_number) const {
  return element_groups()[find_group(*this, name_or_number, dimension()).index];
}

std::vector<GroupName> Mesh::group_names() const {
  const std::vector<Entry> entries = list_groups(*this, -1);
  return {entries.begin(), entries.end()};
}

Region Mesh::region(std::string_view name_or_number, int of) const {
  if (of != -1) check_dimension(*this, of);
  const int facets = dimension() - 1;
  // A group of elements that is named so does not hide the boundary.
  if (meshing::equal_but_for_case(name_or_number, "all") && (of < 0 || of >= facets) &&
      !match(list_groups(*this, of < 0 ? facets : of), name_or_number)) {
    Region all =
        of == dimension() ? region(of, [](const Position&) { return true; }) : Region{facets};
    all.name = "all";
    if (of == dimension()) return all;
    const std::span<const Face> boundary = periodic_topology().boundary();
    all.entities.assign(boundary.begin(), boundary.end());
    all.copies = copies_of(*this, facets, face_groups().size(), state_->tied()->ties.tied_facets);
    return all;
  }
  const Entry group = find_group(*this, name_or_number, of);
  Region found{group.dimension,
               {},
               std::string(name_or_number),
               group.number,
               copies_of(*this, group.dimension, group.index)};
  if (group.dimension < dimension()) {
    found.entities = state_->groups[group.dimension][group.index].faces;
    return found;
  }
  for (const std::int32_t element : element_groups()[group.index].elements) {
    found.entities.push_back({element, 0});
  }
  return found;
}

Region Mesh::region(int of, const std::function<bool(const Position&)>& has) const {
  check_dimension(*this, of);
  const Topology::State& mesh = *state_->topology;
  std::vector<std::optional<bool>> passes(mesh.vertex_count);
  const std::vector<Face> entities = first_holders(mesh, of, [&](Face face, std::int32_t) {
    const meshing::CellMap& kind = meshing::cell_map(shape(face.element), geometry_order());
    return std::ranges::all_of(kind.cell().entities[of][face.local].vertices, [&](int corner) {
      std::optional<bool>& known = passes[mesh.vertices[face.element][corner]];
      const std::int32_t node = state_->nodes[face.element][kind.corners[corner]];
      if (!known) known = has(state_->to_space(state_->node(node)));
      return *known;
    });
  });
  Region found{.dimension = of, .name = "the region"};
  for (const Face face : entities) {
    const bool is_copy =
        std::ranges::binary_search(mesh.sharing[of].foreign, mesh.number(of, face));
    (is_copy ? found.copies : found.entities).push_back(face);
  }
  return found;
}

}  // namespace kiln
