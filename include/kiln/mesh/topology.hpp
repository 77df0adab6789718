#pragma once
#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "kiln/mesh.hpp"

namespace kiln {

/// The vertices, edges and faces of a mesh's elements and ghosts, apart from the geometry's nodes.
/// Those of each dimension are numbered from 0, and an element is its own entity.
///
/// A dimension is found when it is first asked for. Any thread may ask, but only a call from
/// outside a parallel loop gets all cores: call `count` before the loop. No call is collective.
class Topology {
 public:
  [[nodiscard]] std::int32_t count(int dimension) const;

  /// An element's entities, in the order of its reference cell's. Those of a block's elements
  /// follow one another in memory.
  [[nodiscard]] std::span<const std::int32_t> entities(std::int32_t element, int dimension) const;
  /// For each of its edges or faces, what `ReferenceCell::embedding` and `Element::transformation`
  /// take. All elements on all ranks agree on the shared entity.
  [[nodiscard]] std::span<const std::uint8_t> orientations(std::int32_t element,
                                                           int dimension) const;
  /// Takes a vector at a periodic entity's source to this element's copy of it. Null unless that is
  /// a rotation.
  [[nodiscard]] const fe::Frame* turn(std::int32_t element, int dimension, int index) const;
  /// The rotation that takes an entity to itself, as on the axis of a sector, or null. A periodic
  /// vector there is one that this leaves as it is.
  [[nodiscard]] const fe::Frame* own_turn(int dimension, std::int32_t entity) const;

  /// A number that the entity has on all ranks that hold it; -1 if no other does. Entities of
  /// different dimensions may have the same.
  [[nodiscard]] std::int64_t label(int dimension, std::int32_t entity) const;

  /// This rank's share of the faces that belong to one element of the whole mesh.
  [[nodiscard]] std::span<const Face> boundary() const noexcept;
  /// The other faces that this rank owns, from both sides. The first side is the element with the
  /// lower index in the whole mesh; the second may be a ghost. Throws on a part with no ghosts.
  [[nodiscard]] std::span<const std::array<Face, 2>> interior_faces() const;

  struct State;
  explicit Topology(std::shared_ptr<const State> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<const State> state_;
};

}  // namespace kiln
