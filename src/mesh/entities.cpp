#include "mesh/entities.hpp"

#include <algorithm>
#include <limits>
#include <numeric>

#include "mesh/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {

TensorCells::TensorCells(int dimensions, int order, std::int32_t nodes,
                         std::span<const std::int32_t> indices)
    : dimension(dimensions), geometry_order(order), node_count(nodes), element_nodes(indices) {}

TensorCells::TensorCells(const MeshData& data)
    : TensorCells(data.dimension, data.geometry_order,
                  static_cast<std::int32_t>(data.coordinates.size() / data.dimension),
                  data.element_nodes) {}

TensorCells::TensorCells(const Mesh& mesh)
    : TensorCells(mesh.dimension(), mesh.geometry_order(), mesh.node_count(),
                  mesh.element_nodes()) {}

int TensorCells::nodes_per_element() const { return power(geometry_order + 1, dimension); }

std::int32_t TensorCells::element_count() const {
  return static_cast<std::int32_t>(element_nodes.size() / nodes_per_element());
}

std::vector<Entity> reference_entities(const TensorCells& topology) {
  std::vector<Entity> entities(power(3, topology.dimension));
  for (int index = 0; index < std::ssize(entities); ++index) {
    Entity& entity = entities[index];
    entity.place = grid_place(index, 3);
    for (int axis = 0; axis < topology.dimension; ++axis) {
      if (entity.place[axis] == 1) entity.axes.push_back(axis);
    }
    for (int corner = 0; corner < 1 << topology.dimension; ++corner) {
      const auto sides = grid_place(corner, 2);
      const bool on_entity = std::equal(sides.begin(), sides.end(), entity.place.begin(),
                                        [](int side, int at) { return at == 1 || at == 2 * side; });
      if (on_entity) entity.corners.push_back(corner_node(corner, topology.geometry_order));
    }
  }
  return entities;
}

std::vector<Entity> reference_faces(const TensorCells& topology) {
  const std::vector<Entity> entities = reference_entities(topology);
  const std::size_t centre = entities.size() / 2;
  std::vector<Entity> faces;
  for (int axis = 0; axis < topology.dimension; ++axis) {
    faces.push_back(entities[centre - power(3, axis)]);
    faces.push_back(entities[centre + power(3, axis)]);
  }
  return faces;
}

std::vector<int> nodes_inside(const Entity& entity, int order) {
  std::vector<int> nodes(power(order - 1, static_cast<int>(entity.axes.size())));
  for (int i = 0; i < std::ssize(nodes); ++i) {
    std::array<int, 3> place{};
    for (int axis = 0; axis < 3; ++axis) place[axis] = entity.place[axis] / 2 * order;
    int rest = i;
    for (const int axis : entity.axes) {
      place[axis] = 1 + rest % (order - 1);
      rest /= order - 1;
    }
    nodes[i] = meshing::grid_index(place, order + 1);
  }
  return nodes;
}

EntityKey entity_key(const std::int32_t* nodes, std::span<const int> corners) {
  const auto vertex = [&](std::size_t corner) { return nodes[corners[corner]]; };
  std::size_t least = 0;
  for (std::size_t corner = 1; corner < corners.size(); ++corner) {
    if (vertex(corner) < vertex(least)) least = corner;
  }
  if (corners.size() == 2) return {vertex(least), vertex(least ^ 1U), -1, -1};
  const std::int32_t along = vertex(least ^ 1U);
  const std::int32_t across = vertex(least ^ 2U);
  return {vertex(least), std::min(along, across), std::max(along, across), vertex(least ^ 3U)};
}

EntityMatch::EntityMatch(const TensorCells& topology, std::vector<Entity> entities)
    : topology_(topology),
      nodes_per_element_(topology.nodes_per_element()),
      entities_(std::move(entities)),
      sorted_(topology.element_count() * entities_.size()),
      bucket_start_(static_cast<std::size_t>(topology.node_count) + 1),
      first_(sorted_.size()),
      holders_(sorted_.size()) {
  // A counting sort by least vertex, which first_ holds until the matches replace it.
  for (std::uint32_t slot = 0; slot < slot_count(); ++slot) {
    first_[slot] = key_of(slot)[0];
    ++bucket_start_[first_[slot]];
  }
  std::partial_sum(bucket_start_.begin(), bucket_start_.end(), bucket_start_.begin());
  for (std::uint32_t slot = slot_count(); slot-- > 0;)
    sorted_[--bucket_start_[first_[slot]]] = slot;

  std::vector<std::pair<EntityKey, std::uint32_t>> bucket;
  for (std::int32_t vertex = 0; vertex < topology.node_count; ++vertex) {
    std::uint32_t next = bucket_start_[vertex];
    bucket.clear();
    for (std::uint32_t i = next; i < bucket_start_[vertex + 1]; ++i) {
      bucket.emplace_back(key_of(sorted_[i]), sorted_[i]);
    }
    std::sort(bucket.begin(), bucket.end());
    for (auto run = bucket.begin(); run != bucket.end();) {
      const auto end = std::find_if(run, bucket.end(),
                                    [&](const auto& other) { return other.first != run->first; });
      for (auto holder = run; holder != end; ++holder) {
        sorted_[next++] = holder->second;
        first_[holder->second] = run->second;
        holders_[holder->second] = std::min<std::ptrdiff_t>(end - run, 3);
      }
      run = end;
    }
  }
}

std::int64_t EntityMatch::find(const EntityKey& key) const {
  if (key[0] < 0) return -1;
  const auto end = sorted_.begin() + bucket_start_[key[0] + 1];
  const auto found = std::partition_point(sorted_.begin() + bucket_start_[key[0]], end,
                                          [&](std::uint32_t slot) { return key_of(slot) < key; });
  if (found == end || key_of(*found) != key) return -1;
  return *found;
}

EntityKey EntityMatch::key_of(std::uint32_t slot) const {
  const std::uint32_t count = entities_.size();
  return entity_key(&topology_.element_nodes[slot / count * nodes_per_element_],
                    entities_[slot % count].corners);
}

void check_index_range(double elements, int dimension, int order) {
  double entries = elements;
  for (int axis = 0; axis < dimension; ++axis) entries *= order + 1.0;
  require(entries <= std::numeric_limits<std::int32_t>::max(),
          "{:.0f} elements of order {} have {:.0f} element nodes, but indices have 32 bits and the "
          "limit is 2147483647; use fewer elements or a lower order",
          elements, order, entries);
}

}  // namespace kiln::meshing
