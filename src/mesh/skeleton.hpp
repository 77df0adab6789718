#pragma once
// The elements of a mesh without their geometry, and the edges and faces that they share.
#include <unordered_map>

#include "comm/labels.hpp"
#include "kiln/mesh/topology.hpp"
#include "mesh/rows.hpp"

namespace kiln::meshing {

/// Where a mesh lies in the whole that several ranks share.
struct Part {
  Comm comm;
  std::vector<std::int64_t> whole_counts;    ///< Of the elements of each block.
  std::vector<std::int64_t> whole_elements;  ///< Of the ghosts too.
  /// For each vertex, a number that it has on all ranks. May be -1 if no other rank has it.
  std::vector<std::int64_t> vertex_names;
  bool has_ghosts = false;
};

struct Skeleton {
  int dimension = 0;
  /// In order of shape; then, on a part with ghosts, as many for those.
  std::vector<ElementBlock> blocks;
  Rows<std::int32_t> vertices;
  std::int32_t vertex_count = 0;
  std::vector<Face> boundary;
  std::optional<Part> part;

  [[nodiscard]] bool has_ghosts() const { return part && part->has_ghosts; }
  [[nodiscard]] Blocks own_blocks() const {
    return Blocks(blocks).first(blocks.size() / (has_ghosts() ? 2 : 1));
  }
  [[nodiscard]] std::int32_t own_count() const { return count_of(own_blocks()); }
  [[nodiscard]] const fe::ReferenceCell& cell(std::int32_t element) const {
    return fe::reference_cell(blocks[block_of(blocks, element)].shape);
  }
  [[nodiscard]] const fe::Entity& facet(Face face) const {
    return cell(face.element).entities[dimension - 1][face.local];
  }
  [[nodiscard]] std::int64_t whole(std::int32_t element) const {
    return part ? part->whole_elements[element] : element;
  }
};

/// A `Face` in 32 bits.
using Slot = std::uint32_t;
inline constexpr std::int64_t most_elements = std::int64_t{1} << 28;

inline Slot slot_of(std::int32_t element, std::size_t local) {
  return static_cast<Slot>(element) << 4U | static_cast<Slot>(local);
}
inline Face face_of(Slot slot) {
  return {static_cast<std::int32_t>(slot >> 4U), static_cast<std::int32_t>(slot & 15U)};
}

/// The entities of one dimension.
struct Entities {
  std::int32_t count = 0;
  Rows<std::int32_t> numbers;
  Rows<std::uint8_t> orientations;
  /// For facets alone: the next of the slots that hold the same one, round and round.
  Rows<Slot> across;
};

/// Which other ranks hold the entities of one dimension.
struct Sharing {
  std::vector<std::int64_t> labels;   ///< Empty on a whole mesh.
  std::vector<comm::Holder> holders;  ///< Their indices are those of entities.
  /// Those that ghosts alone hold here, or that an element of a lower rank has; in order.
  std::vector<std::int32_t> foreign;
};

/// What a periodic topology adds to the one whose entities it ties.
struct Ties {
  std::shared_ptr<const Topology::State> base;
  std::vector<std::array<Face, 2>> faces;  ///< The links that this rank owns.
  std::vector<std::int32_t> tied_facets;   ///< The base's numbers, in order.
  /// By dimension. The first are by the base's numbers.
  std::array<std::unordered_map<std::int32_t, fe::Frame>, 4> turns, own_turns;
  std::string fault;  ///< Why it must not be used, if a pair's sides do not match.
};

/// The vertices of an entity in increasing order, and then `no_vertex`.
using EntityKey = std::array<std::int32_t, 4>;
inline constexpr std::int32_t no_vertex = INT32_MAX;

inline EntityKey sorted_key(EntityKey key) {
  const auto order = [&](int a, int b) {
    const std::int32_t least = std::min(key[a], key[b]);
    key[b] = std::max(key[a], key[b]);
    key[a] = least;
  };
  order(0, 1);
  order(2, 3);
  order(0, 2);
  order(1, 3);
  order(1, 2);
  return key;
}

[[gnu::always_inline]] inline EntityKey key_of(std::span<const std::int32_t> vertices,
                                               const fe::Entity& entity) {
  const auto at = [&](std::size_t i) {
    return i < entity.vertices.size() ? vertices[entity.vertices[i]] : no_vertex;
  };
  return sorted_key({at(0), at(1), at(2), at(3)});
}

[[nodiscard]] Entities match_entities(const Skeleton& mesh, int dimension);

/// For each key, the entity of the first element that has it. Its element is -1 if none has.
[[nodiscard]] std::vector<Face> find_entities(const Skeleton& mesh, int dimension,
                                              std::span<const EntityKey> keys);

}  // namespace kiln::meshing

struct kiln::Topology::State : meshing::Skeleton {
  explicit State(meshing::Skeleton skeleton) : Skeleton(std::move(skeleton)) {}

  [[nodiscard]] const meshing::Entities& entities(int of) const {
    return found[of].get([&] { return meshing::match_entities(*this, of); });
  }
  [[nodiscard]] std::int32_t number(int of, Face entity) const {
    return entities(of).numbers[entity.element][entity.local];
  }
  [[nodiscard]] std::int64_t label(int of, std::int32_t entity) const {
    return sharing[of].labels.empty() ? -1 : sharing[of].labels[entity];
  }
  /// The other side of a face on this rank, or the face itself.
  [[nodiscard]] Face across(Face face) const {
    return meshing::face_of(entities(dimension - 1).across[face.element][face.local]);
  }

  std::array<meshing::Lazy<meshing::Entities>, 4> found;
  meshing::Lazy<std::vector<std::array<Face, 2>>> interior;
  std::array<meshing::Sharing, 4> sharing;
  meshing::Ties ties;
};
