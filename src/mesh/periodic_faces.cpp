// From a generator's pairs of nodes to pairs of faces.
#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "mesh/entities.hpp"
#include "mesh/periodic.hpp"

namespace kiln::meshing {
namespace {

/// A vertex is a node of the cells, or after those a centre.
class FacePairer {
 public:
  FacePairer(const CellMesh& cells, const Centres& centres,
             std::span<const std::int32_t> node_of_vertex, const MeshData& data)
      : centres_(centres),
        node_of_vertex_(node_of_vertex),
        first_centre_(static_cast<std::int32_t>(cells.nodes.size())),
        topology_(data),
        match_(topology_, reference_faces(topology_)),
        sides_(2 * data.dimension),
        corners_(1 << (data.dimension - 1)),
        vertex_of_node_(topology_.node_count) {
    for (std::int32_t vertex = 0; vertex < std::ssize(node_of_vertex); ++vertex) {
      if (node_of_vertex[vertex] >= 0) vertex_of_node_[node_of_vertex[vertex]] = vertex;
    }
    for (std::uint32_t slot = 0; slot < match_.slot_count(); ++slot) {
      if (match_.holders(slot) > 1) continue;
      std::int32_t least = INT32_MAX;
      for (int i = 0; i < corners_; ++i) least = std::min(least, vertex_of_node_[node(slot, i)]);
      boundary_.emplace(least, slot);
    }
  }

  /// A copy whose source is not on the boundary of the mesh has no faces.
  PeriodicPair pair(const PeriodicNodes& nodes) {
    Sources sources;
    for (const auto& [copy, source] : nodes.sources) sources.try_emplace(copy, source);
    std::vector<std::uint32_t> slots;
    for (const auto& entry : sources) {
      for (auto [at, end] = boundary_.equal_range(entry.first); at != end; ++at) {
        slots.push_back(at->second);
      }
    }
    std::sort(slots.begin(), slots.end());
    PeriodicPair result{nodes.names};
    for (const std::uint32_t slot : slots) add(slot, sources, result.faces);
    return result;
  }

 private:
  using Sources = std::unordered_map<std::int32_t, std::int32_t>;
  enum : std::int32_t { not_copied = -2, unmatched = -1 };
  static constexpr std::array in_order{0, 1, 2, 3};

  [[nodiscard]] Face face_of(std::uint32_t slot) const {
    return {static_cast<std::int32_t>(slot / sides_), static_cast<std::int32_t>(slot % sides_)};
  }

  [[nodiscard]] std::int32_t node(std::size_t slot, int corner) const {
    return topology_.element_nodes[slot / sides_ * topology_.nodes_per_element() +
                                   match_.entities()[slot % sides_].corners[corner]];
  }

  /// The node of which `copy` is the copy.
  [[nodiscard]] std::int32_t source_of(std::int32_t copy, const Sources& sources) const {
    const std::int32_t vertex = vertex_of_node_[copy];
    const bool is_centre = vertex >= first_centre_;
    std::array<std::int32_t, 4> ends =
        is_centre ? centres_.corners(vertex - first_centre_) : std::array{vertex, -1, -1, -1};
    std::size_t count = 0;
    for (; count < ends.size() && ends[count] >= 0; ++count) {
      const auto found = sources.find(ends[count]);
      if (found == sources.end()) return not_copied;
      ends[count] = found->second;
      if (ends[count] >= 0 && node_of_vertex_[ends[count]] < 0) return not_copied;
    }
    if (std::ranges::min(std::span(ends).first(count)) < 0) return unmatched;
    if (!is_centre) return node_of_vertex_[ends[0]];
    const std::int32_t centre = centres_.find(ends.data(), std::span(in_order).first(count));
    return centre < 0 ? unmatched : node_of_vertex_[first_centre_ + centre];
  }

  void add(std::uint32_t slot, const Sources& sources, std::vector<PeriodicFace>& faces) {
    std::array<std::int32_t, 4> images{};
    for (int i = 0; i < corners_; ++i) images[i] = source_of(node(slot, i), sources);
    if (std::ranges::count(images, not_copied) > 0) return;
    const std::int64_t found =
        match_.find(entity_key(images.data(), std::span(in_order).first(corners_)));
    if (found < 0) return faces.push_back({.face = face_of(slot), .side = 1});
    const auto source = static_cast<std::uint32_t>(found);
    if (source == slot || match_.holders(source) > 1) return;
    if (!linked_.insert(std::minmax(slot, source)).second) return;

    const auto corner_at = [&](std::int32_t image) {
      int corner = 0;
      while (node(source, corner) != image) ++corner;
      return corner;
    };
    const int origin = corner_at(images[0]);
    const bool exchanges = (corner_at(images[1]) ^ origin) == 2;
    const std::int64_t link = std::ssize(linked_) - 1;
    faces.push_back({face_of(source), link, 0, 0});
    faces.push_back({face_of(slot), link, origin + (exchanges ? 4 : 0), 1});
  }

  const Centres& centres_;
  std::span<const std::int32_t> node_of_vertex_;
  std::int32_t first_centre_;
  Topology topology_;
  EntityMatch match_;
  std::uint32_t sides_;
  int corners_;
  std::vector<std::int32_t> vertex_of_node_;
  std::unordered_multimap<std::int32_t, std::uint32_t> boundary_;  // Slots, by least vertex.
  std::set<std::pair<std::uint32_t, std::uint32_t>> linked_;
};

std::map<Face, const FaceGroup*> smallest_named_groups(const MeshData& data) {
  std::map<Face, const FaceGroup*> groups;
  for (const FaceGroup& group : data.face_groups) {
    if (group.name.empty()) continue;
    for (const Face face : group.faces) {
      const FaceGroup*& known = groups[face];
      if (known == nullptr || known->faces.size() > group.faces.size()) known = &group;
    }
  }
  return groups;
}

}  // namespace

std::vector<PeriodicPair> pair_faces(const CellMesh& cells, const Centres& centres,
                                     std::span<const std::int32_t> node_of_vertex,
                                     const MeshData& data) {
  std::vector<PeriodicPair> pairs;
  if (cells.periodic.empty()) return pairs;
  FacePairer pairer(cells, centres, node_of_vertex, data);
  const std::map<Face, const FaceGroup*> groups = smallest_named_groups(data);
  for (const PeriodicNodes& nodes : cells.periodic) {
    PeriodicPair pair = pairer.pair(nodes);
    for (const int side : {0, 1}) {
      const auto first = std::ranges::find(pair.faces, side, &PeriodicFace::side);
      if (first == pair.faces.end() || !groups.contains(first->face)) continue;
      pair.names[side] += " (" + groups.at(first->face)->name + ")";
    }
    if (!pair.faces.empty()) pairs.push_back(std::move(pair));
  }
  return pairs;
}

}  // namespace kiln::meshing
