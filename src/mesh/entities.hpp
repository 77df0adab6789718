#pragma once
#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/numbering.hpp"

namespace kiln::meshing {

/// The elements of a mesh, without their coordinates.
struct TensorCells {
  int dimension;
  int geometry_order;
  std::int32_t node_count;
  std::span<const std::int32_t> element_nodes;

  TensorCells(int dimensions, int order, std::int32_t nodes, std::span<const std::int32_t> indices);
  explicit TensorCells(const MeshData& data);
  explicit TensorCells(const Mesh& mesh);

  [[nodiscard]] int nodes_per_element() const;
  [[nodiscard]] std::int32_t element_count() const;
};

/// `kiln::number_nodes`, for elements that are not yet a mesh.
[[nodiscard]] Numbering number_nodes(const TensorCells& topology, int order);

/// A vertex, an edge or a face of the reference element, or its inside.
struct Entity {
  /// Along each axis: 0 at the low end, 2 at the high end, 1 if the entity extends along it.
  std::array<int, 3> place{};
  /// The axes along which it extends, in increasing order. Their count is its dimension.
  std::vector<int> axes;
  /// Its corners among the element's geometry nodes, in tensor order over `axes`.
  std::vector<int> corners;
};

/// All 3^dimension entities, in tensor order of `place`.
[[nodiscard]] std::vector<Entity> reference_entities(const TensorCells& topology);

/// The 2 * dimension sides, in the order of `Face::local`.
[[nodiscard]] std::vector<Entity> reference_faces(const TensorCells& topology);

/// The places, among an element's nodes, of those inside `entity`; its lower axis runs fastest.
[[nodiscard]] std::vector<int> nodes_inside(const Entity& entity, int order);

/// The vertices of an edge or a quadrilateral, in an order that is the same from every element.
/// The least comes first, and an edge ends in -1, -1.
using EntityKey = std::array<std::int32_t, 4>;

/// The key of the entity whose `corners` (2 or 4, in tensor order) are places in `nodes`.
[[nodiscard]] EntityKey entity_key(const std::int32_t* nodes, std::span<const int> corners);

/// Which elements hold the same edge or face. A slot is element * entities.size() + entity.
class EntityMatch {
 public:
  /// `entities` are all the edges, or all the faces, of the reference element.
  EntityMatch(const TensorCells& topology, std::vector<Entity> entities);

  [[nodiscard]] const std::vector<Entity>& entities() const { return entities_; }
  [[nodiscard]] std::uint32_t slot_count() const { return first_.size(); }

  /// The least slot that holds the same entity as `slot`.
  [[nodiscard]] std::uint32_t first(std::uint32_t slot) const { return first_[slot]; }

  /// How many slots hold the entity of `slot`, where 3 stands for three or more.
  [[nodiscard]] int holders(std::uint32_t slot) const { return holders_[slot]; }

  /// The least slot that holds `key`, or -1.
  [[nodiscard]] std::int64_t find(const EntityKey& key) const;

 private:
  [[nodiscard]] EntityKey key_of(std::uint32_t slot) const;

  TensorCells topology_;
  std::size_t nodes_per_element_;
  std::vector<Entity> entities_;
  // The slots in order of key. Those whose least vertex is v start at bucket_start_[v].
  std::vector<std::uint32_t> sorted_;
  std::vector<std::uint32_t> bucket_start_;
  std::vector<std::uint32_t> first_;
  std::vector<std::uint8_t> holders_;
};

/// Throws if `elements` elements of the given order have 2^31 nodes or more, counting a node once
/// for each of its elements. Below that, every index and slot fits in 32 bits.
void check_index_range(double elements, int dimension, int order);

}  // namespace kiln::meshing
