#include "mesh/links.hpp"

#include <map>
#include <set>
#include <utility>

#include "mesh/cell_map.hpp"
#include "mesh/pieces.hpp"
#include "mesh/plane.hpp"

#include "support/fail.hpp"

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

const fe::Entity& facet_of(const Skeleton& mesh, Face face) {
  return mesh.cell(face.element).entities[mesh.dimension - 1][face.local];
}

std::vector<std::int32_t> vertices_of(const Skeleton& mesh, Face face) {
  std::vector<std::int32_t> vertices;
  for (const int corner : facet_of(mesh, face).vertices) {
    vertices.push_back(mesh.vertices[face.element][corner]);
  }
  return vertices;
}

class FacePairer {
 public:
  FacePairer(const Topology::State& mesh, std::span<const std::int32_t> vertices)
      : mesh_(mesh), vertices_(vertices) {
    for (const Face face : mesh.boundary) {
      boundary_.emplace(key_of(mesh.vertices[face.element], facet_of(mesh, face)), face);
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
    const int turn = turn_to(facet_of(mesh_, copy).type, places);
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

/// A face of a group that is to be periodic, as all ranks see it.
struct Candidate {
  Face face;
  int rank = 0;
  Shape shape = Shape::point;
  bool is_free = false;  ///< On the boundary, and in no pair yet.
  std::array<Position, 4> corners{};
  double size = 0;

  [[nodiscard]] int count() const { return static_cast<int>(fe::orientations(shape)[0].size()); }
  [[nodiscard]] Position centre() const {
    return 1.0 / count() * (corners[0] + corners[1] + corners[2] + corners[3]);
  }
};

std::vector<Candidate> gather_faces(const Mesh& mesh, std::string_view name) {
  const Arrays& arrays = mesh.state();
  std::set<Face> taken;
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    for (const PeriodicFace& tied : pair.faces) taken.insert(tied.face);
  }
  std::vector<Candidate> faces;
  for (const Face face : mesh.face_group(name).faces) {
    const fe::Entity& facet = facet_of(*arrays.topology, face);
    const bool is_free =
        !taken.contains(face) && std::ranges::binary_search(mesh.boundary_faces(), face);
    Candidate& added = faces.emplace_back(Candidate{face, mesh.comm().rank(), facet.type, is_free});
    const ElementMap element(arrays, face.element);
    for (int i = 0; i < added.count(); ++i) {
      added.corners[i] = arrays.to_space(element.nodes()[element.kind.corners[facet.vertices[i]]]);
    }
    added.size = mesh.dimension() == 1 ? length(element.centre().tangents[0]) : Bounds::far;
    for (int i = 1; i < added.count(); ++i) {
      added.size = std::min(added.size, length(added.corners[i] - added.corners[0]));
    }
  }
  faces = mesh.comm().all_gather(faces);
  require(!faces.empty() && std::ranges::all_of(faces, &Candidate::is_free),
          "the group '{}' cannot be made periodic: it needs faces, all on the boundary and none "
          "periodic already",
          name);
  return faces;
}

Position mean_centre(std::span<const Candidate> faces) {
  Position sum{};
  for (const Candidate& face : faces) sum = sum + face.centre();
  return 1.0 / static_cast<double>(faces.size()) * sum;
}

/// The turn that lays the corners of `copy` on those of `image`, or -1.
int turn_between(const Candidate& image, const Candidate& copy, double reach) {
  if (image.shape != copy.shape) return -1;
  std::vector<int> places(copy.count(), -1);
  for (int i = 0; i < copy.count(); ++i) {
    for (int j = 0; j < copy.count(); ++j) {
      if (length(copy.corners[i] - image.corners[j]) <= reach) places[i] = j;
    }
  }
  return turn_to(copy.shape, places);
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

namespace kiln {

Mesh Mesh::with_periodic(std::string_view source, std::string_view copy,
                         const std::function<Position(const Position&)>& map) const {
  using namespace meshing;
  std::vector<Candidate> images = gather_faces(*this, source);
  const std::vector<Candidate> copies = gather_faces(*this, copy);
  require(images.size() == copies.size(), "'{}' has {} faces and '{}' has {}, so they do not match",
          source, images.size(), copy, copies.size());
  const Position shift = mean_centre(copies) - mean_centre(images);
  std::vector<Position> centres;
  for (Candidate& image : images) {
    for (Position& corner : std::span(image.corners).first(image.count())) {
      corner = map ? map(corner) : corner + shift;
    }
    centres.push_back(image.centre());
    require(std::isfinite(length(centres.back())), "the map of '{}' is not finite", source);
  }
  std::vector<std::int32_t> all(centres.size());
  std::iota(all.begin(), all.end(), 0);
  const PlaceFinder finder(all, centres);

  std::int64_t link = 0;
  for (const PeriodicPair& pair : periodic_pairs()) {
    for (const PeriodicFace& tied : pair.faces) link = std::max(link, tied.link + 1);
  }
  comm().reduce(std::span(&link, 1), Comm::Op::max);
  PeriodicPair pair{{std::string(source), std::string(copy)}};
  for (const Candidate& face : copies) {
    const double reach = 1e-3 * face.size;
    const std::int32_t found = finder.find(face.centre(), reach);
    const int turn = found < 0 ? -1 : turn_between(images[found], face, reach);
    require(
        turn >= 0 && std::exchange(images[found].is_free, false) &&
            std::pair(face.rank, face.face) != std::pair(images[found].rank, images[found].face),
        "the face of '{}' at {} is no copy of another of '{}'; mesh the two alike, as Gmsh's "
        "Periodic does, and give the map between them if it is no translation",
        copy, describe(face.centre(), space_dimension(), plane()), source);
    if (images[found].rank == comm().rank()) pair.faces.push_back({images[found].face, link, 0, 0});
    if (face.rank == comm().rank()) pair.faces.push_back({face.face, link, turn, 1});
    ++link;
  }
  Arrays arrays = *state_;
  arrays.periodic_pairs.push_back(std::move(pair));
  return arrays.topology->has_ghosts() ? finish(add_ghosts(arrays)) : reshaped(std::move(arrays));
}

Mesh Mesh::without_periodic(std::span<const Face> faces) const {
  if (periodic_pairs().empty()) return *this;
  const std::set<Face> named(faces.begin(), faces.end());
  std::vector<std::int64_t> links;
  for (const PeriodicPair& pair : periodic_pairs()) {
    for (const PeriodicFace& tied : pair.faces) {
      if (tied.link >= 0 && named.contains(tied.face)) links.push_back(tied.link);
    }
  }
  links = comm().all_gather(links);
  meshing::sort_distinct(links);
  meshing::Arrays arrays = *state_;
  arrays.periodic_pairs.clear();
  for (PeriodicPair pair : periodic_pairs()) {
    std::erase_if(pair.faces, [&](const PeriodicFace& tied) {
      return named.contains(tied.face) || std::ranges::binary_search(links, tied.link);
    });
    if (comm().total(std::ssize(pair.faces)) > 0) arrays.periodic_pairs.push_back(std::move(pair));
  }
  return meshing::reshaped(std::move(arrays));
}

}  // namespace kiln
