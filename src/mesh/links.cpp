#include "mesh/links.hpp"

#include <map>
#include <set>

#include "mesh/vector3.hpp"

namespace kiln::meshing {
namespace {

constexpr Position skew{0.5377, 0.6283, 0.5622};

/// The vertex of the link's frame at which a face's vertex lies.
int place_of(Shape facet, int turn, int vertex) {
  if (facet == Shape::triangle) {
    const std::vector<int>& order = fe::orientations(facet)[turn];
    return static_cast<int>(std::ranges::find(order, vertex) - order.begin());
  }
  return ((turn & 4) != 0 ? vertex / 2 + vertex % 2 * 2 : vertex) ^ (turn & 3);
}

std::vector<std::int32_t> vertices_of(const Skeleton& mesh, Face face) {
  std::vector<std::int32_t> vertices;
  for (const int corner : mesh.facet(face).vertices) {
    vertices.push_back(mesh.vertices[face.element][corner]);
  }
  return vertices;
}

class FacePairer {
 public:
  FacePairer(const Topology::State& mesh, std::span<const std::int32_t> vertices)
      : mesh_(mesh), vertices_(vertices) {
    for (const Face face : mesh.boundary) {
      boundary_.emplace(key_of(mesh.vertices[face.element], mesh.facet(face)), face);
    }
  }

  /// A copy whose source is not on the boundary of the mesh has no faces.
  PeriodicPair pair(const PeriodicNodes& nodes) {
    std::unordered_map<std::int32_t, std::int32_t> sources;
    for (const auto& [copy, source] : nodes.sources) {
      const std::int32_t vertex = source < 0 ? unmatched : vertices_[source];
      if (vertices_[copy] < 0) continue;
      sources.try_emplace(vertices_[copy], source >= 0 && vertex < 0 ? not_copied : vertex);
    }
    std::vector<Face> faces;
    for (const auto& entry : sources) {
      for (auto at = boundary_.lower_bound({entry.first});
           at != boundary_.end() && at->first[0] == entry.first; ++at) {
        faces.push_back(at->second);
      }
    }
    std::sort(faces.begin(), faces.end());
    PeriodicPair result{nodes.names};
    for (const Face face : faces) {
      std::vector<std::int32_t> images = vertices_of(mesh_, face);
      for (std::int32_t& vertex : images) {
        vertex = sources.contains(vertex) ? sources.at(vertex) : not_copied;
      }
      if (std::ranges::count(images, not_copied) == 0) add(face, images, result.faces);
    }
    return result;
  }

 private:
  enum : std::int32_t { not_copied = -2, unmatched = -1 };

  void add(Face copy, std::span<const std::int32_t> images, std::vector<PeriodicFace>& faces) {
    EntityKey key{no_vertex, no_vertex, no_vertex, no_vertex};
    std::ranges::copy(images, key.begin());
    const auto found = boundary_.find(sorted_key(key));
    if (found == boundary_.end()) {
      if (!is_interior(sorted_key(key))) faces.push_back({.face = copy, .side = 1});
      return;
    }
    const Face source = found->second;
    if (source == copy || linked_.contains(source) || linked_.contains(copy)) return;
    const std::vector<std::int32_t> originals = vertices_of(mesh_, source);
    std::vector<int> places;
    for (const std::int32_t image : images) {
      places.push_back(static_cast<int>(std::ranges::find(originals, image) - originals.begin()));
    }
    const int turn = turn_to(mesh_.facet(copy).type, places);
    if (turn < 0) return faces.push_back({.face = copy, .side = 1});
    const std::int64_t link = std::ssize(linked_) / 2;
    linked_.insert({source, copy});
    faces.insert(faces.end(), {{source, link, 0, 0}, {copy, link, turn, 1}});
  }

  /// Few files ask, so the keys of all faces are listed only then.
  bool is_interior(const EntityKey& key) {
    if (all_.empty()) {
      all_ =
          collect<EntityKey>(mesh_.blocks, [&](std::int32_t element, const auto& cell, auto& keys) {
            for (const fe::Entity& facet : cell.entities[mesh_.dimension - 1]) {
              keys.push_back(key_of(mesh_.vertices[element], facet));
            }
          });
      sort_distinct(all_);
    }
    return std::ranges::binary_search(all_, key);
  }

  const Topology::State& mesh_;
  std::span<const std::int32_t> vertices_;
  std::map<EntityKey, Face> boundary_;
  std::vector<EntityKey> all_;
  std::set<Face> linked_;
};

/// The name of the smallest named group that has `face`, in brackets.
std::string group_note(std::span<const FaceGroup> groups, Face face) {
  const FaceGroup* best = nullptr;
  for (const FaceGroup& group : groups) {
    if (group.name.empty() || (best != nullptr && best->faces.size() <= group.faces.size()))
      continue;
    if (std::ranges::binary_search(group.faces, face)) best = &group;
  }
  return best == nullptr ? "" : " (" + best->name + ")";
}

}  // namespace

std::vector<int> link_corners(const fe::ReferenceCell& cell, const PeriodicFace& tied) {
  const fe::Entity& facet = cell.entities[cell.dimension - 1][tied.face.local];
  std::vector<int> corners(facet.vertices.size());
  for (int vertex = 0; vertex < std::ssize(corners); ++vertex) {
    corners[place_of(facet.type, tied.turn, vertex)] = facet.vertices[vertex];
  }
  return corners;
}

int turn_to(Shape facet, std::span<const int> places) {
  for (int turn = 0; turn < std::ssize(fe::orientations(facet)); ++turn) {
    int vertex = 0;
    while (vertex < std::ssize(places) && place_of(facet, turn, vertex) == places[vertex]) ++vertex;
    if (vertex == std::ssize(places)) return turn;
  }
  return -1;
}

std::vector<PeriodicPair> pair_faces(const Arrays& mesh, std::span<const PeriodicNodes> sides,
                                     std::span<const std::int32_t> vertices) {
  std::vector<PeriodicPair> pairs;
  if (sides.empty()) return pairs;
  FacePairer pairer(*mesh.topology, vertices);
  for (const PeriodicNodes& nodes : sides) {
    PeriodicPair pair = pairer.pair(nodes);
    for (const int side : {0, 1}) {
      const auto first = std::ranges::find(pair.faces, side, &PeriodicFace::side);
      if (first == pair.faces.end()) continue;
      pair.names[side] += group_note(mesh.groups[mesh.dimension() - 1], first->face);
    }
    if (!pair.faces.empty()) pairs.push_back(std::move(pair));
  }
  return pairs;
}

PlaceFinder::PlaceFinder(std::span<const std::int32_t> indices, std::span<const Position> places)
    : places_(places) {
  for (const std::int32_t index : indices) by_height_.emplace_back(dot(places[index], skew), index);
  sort_distinct(by_height_);
}

std::int32_t PlaceFinder::find(const Position& place, double reach) const {
  std::int32_t nearest = -1;
  const double height = dot(place, skew);
  for (auto at = std::ranges::lower_bound(by_height_, std::pair(height - reach, 0));
       at != by_height_.end() && at->first <= height + reach; ++at) {
    const double gap = length(places_[at->second] - place);
    if (!(gap <= reach)) continue;
    reach = gap;
    nearest = at->second;
  }
  return nearest;
}

}  // namespace kiln::meshing
