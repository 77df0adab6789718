#include "mesh/sharing.hpp"

namespace kiln::meshing {
namespace {

/// The entities that other ranks may hold: those whose vertices all have names.
struct Candidates {
  Candidates(const Topology::State& mesh, int dimension) : places(mesh.entities(dimension).count) {
    if (dimension == mesh.dimension && !mesh.has_ghosts()) return;
    const auto is_named = [&](std::int32_t vertex) { return mesh.part->vertex_names[vertex] >= 0; };
    for (std::int32_t element = 0; element < count_of(mesh.blocks); ++element) {
      const std::span<const std::int32_t> vertices = mesh.vertices[element];
      if (std::ranges::none_of(vertices, is_named)) continue;
      const std::vector<fe::Entity>& entities = mesh.cell(element).entities[dimension];
      for (int i = 0; i < std::ssize(entities); ++i) {
        const std::vector<int>& corners = entities[i].vertices;
        if (!std::ranges::all_of(corners, [&](int at) { return is_named(vertices[at]); }) ||
            places(mesh.number(dimension, {element, i})) < std::ssize(keys)) {
          continue;
        }
        comm::Key& key = keys.emplace_back(comm::Key{mesh.whole(element), -1, -1, -1});
        for (std::size_t j = 0; j < corners.size() && dimension < mesh.dimension; ++j) {
          key[j] = mesh.part->vertex_names[vertices[corners[j]]];
        }
        std::ranges::sort(key);
        is_own.push_back(element < mesh.own_count());
      }
    }
  }

  Renumbering places;
  std::vector<comm::Key> keys;
  std::vector<bool> is_own;  ///< Whether an element that is no ghost has it.
};

Sharing find_sharing(const Topology::State& mesh, int dimension) {
  const Comm& comm = mesh.part->comm;
  const Candidates candidates(mesh, dimension);
  Sharing sharing{std::vector<std::int64_t>(mesh.entities(dimension).count, -1),
                  comm::find_holders(comm, candidates.keys)};
  const std::vector<std::int64_t> is_theirs =
      swap_values(comm, sharing.holders, [&](std::int32_t i) { return candidates.is_own[i]; });
  for (std::size_t i = 0; i < sharing.holders.size(); ++i) {
    comm::Holder& holder = sharing.holders[i];
    const bool is_own = candidates.is_own[holder.index];
    holder.index = candidates.places.originals[holder.index];
    sharing.labels[holder.index] = holder.label;
    if (!is_own || (is_theirs[i] != 0 && holder.rank < comm.rank())) {
      sharing.foreign.push_back(holder.index);
    }
  }
  sort_distinct(sharing.foreign);
  return sharing;
}

/// For each of `lists` of entities, those that other ranks list and this one holds.
std::vector<std::vector<std::int32_t>> find_copies(
    const Comm& comm, const Sharing& sharing, std::span<const std::vector<std::int32_t>> lists) {
  std::unordered_multimap<std::int32_t, int> ranks;
  std::unordered_map<std::int64_t, std::int32_t> entities;
  for (const comm::Holder& holder : sharing.holders) {
    ranks.emplace(holder.index, holder.rank);
    entities[holder.label] = holder.index;
  }
  std::vector<std::vector<std::array<std::int64_t, 2>>> outgoing(comm.size());
  for (std::int64_t list = 0; list < std::ssize(lists); ++list) {
    for (const std::int32_t entity : lists[list]) {
      if (sharing.labels[entity] < 0) continue;
      for (auto [at, end] = ranks.equal_range(entity); at != end; ++at) {
        outgoing[at->second].push_back({list, sharing.labels[entity]});
      }
    }
  }
  std::vector<std::vector<std::int32_t>> copies(lists.size());
  for (const auto& message : comm.exchange(outgoing)) {
    for (const auto [list, label] : message) copies[list].push_back(entities.at(label));
  }
  for (std::vector<std::int32_t>& list : copies) sort_distinct(list);
  return copies;
}

}  // namespace

const Comm& comm_of(const Skeleton& mesh) {
  static const Comm alone;
  return mesh.part ? mesh.part->comm : alone;
}

std::vector<std::int64_t> swap_values(const Comm& comm, std::span<const comm::Holder> holders,
                                      const std::function<std::int64_t(std::int32_t)>& own) {
  // Two ranks list what they share in the same order.
  std::vector<std::vector<std::int64_t>> outgoing(comm.size());
  for (const comm::Holder& holder : holders) outgoing[holder.rank].push_back(own(holder.index));
  std::vector<std::int64_t> theirs;
  for (const std::vector<std::int64_t>& values : comm.exchange(outgoing)) {
    theirs.insert(theirs.end(), values.begin(), values.end());
  }
  return theirs;
}

void share(Arrays& part) {
  Topology::State& mesh = *part.topology;
  for (int dimension = 0; dimension <= mesh.dimension; ++dimension) {
    mesh.sharing[dimension] = find_sharing(mesh, dimension);
    std::vector<std::vector<std::int32_t>> lists;
    const auto add = [&](std::span<const Face> entities) {
      std::vector<std::int32_t>& list = lists.emplace_back();
      for (const Face entity : entities) list.push_back(mesh.number(dimension, entity));
    };
    if (dimension == mesh.dimension) {
      for (const ElementGroup& group : part.element_groups) lists.push_back(group.elements);
    } else {
      for (const FaceGroup& group : part.groups[dimension]) add(group.faces);
    }
    if (dimension == mesh.dimension - 1) add(mesh.boundary);
    part.copies[dimension] = find_copies(mesh.part->comm, mesh.sharing[dimension], lists);
  }
}

}  // namespace kiln::meshing
