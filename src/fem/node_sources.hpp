#pragma once
#include <span>
#include <vector>

#include "fem/space_state.hpp"

namespace kiln::fem {

/// The same entity of some elements of one shape.
struct Patch {
  Shape shape = Shape::point;
  int dimension = 0;
  int index = 0;
  std::vector<std::int32_t> elements;

  /// `index`, if the entity is a facet; else -1.
  [[nodiscard]] int facet() const {
    return dimension + 1 == fe::reference_cell(shape).dimension ? index : -1;
  }
};

/// This rank's elements, block by block.
[[nodiscard]] std::vector<Patch> patches_of(const Mesh& mesh);
/// Throws if the mesh lacks one of the entities.
[[nodiscard]] std::vector<Patch> patches_of(const Mesh& mesh, int dimension,
                                            std::span<const Face> entities);

/// Chooses the one element that gives each node on some entities its value: the first in the whole
/// mesh, so that the choice is the same on any number of ranks.
class NodeSources {
 public:
  /// A patch without the elements that give nothing.
  struct Source : Patch {
    std::vector<int> dofs;  ///< Those on the entity.
    /// [element][dof]: the place among `nodes()` that it gives, or -1.
    std::vector<std::int32_t> places;
  };

  /// `joined` says which nodes the ranks share. Collective.
  NodeSources(const FieldLayout& field, const GatherScatter& joined, std::vector<Patch> patches);

  /// This rank's nodes that lie on any rank's entities, in order.
  [[nodiscard]] const std::vector<std::int32_t>& nodes() const noexcept { return nodes_; }
  [[nodiscard]] const std::vector<Source>& sources() const noexcept { return sources_; }

  /// Completes `values`, which are [place][component], with those that other ranks give.
  /// Collective.
  void share(std::span<double> values, std::size_t components) const;

 private:
  Comm comm_;
  std::vector<std::int32_t> nodes_;
  std::vector<Source> sources_;
  std::vector<std::vector<std::int32_t>> sent_, received_;  ///< Places, by rank.
};

}  // namespace kiln::fem
