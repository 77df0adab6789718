#pragma once
#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "kiln/element/element.hpp"
#include "kiln/mesh/topology.hpp"

namespace kiln::meshing {

/// Where the DoFs of one element lie on a cell, and how they meet those that its neighbours share.
struct CellLayout {
  /// A vertex, an edge or a face that has DoFs.
  struct Piece {
    int dimension = 0;
    int index = 0;
    std::vector<int> dofs;
    /// By orientation, as is the inverse of each `order`.
    std::vector<fe::DofTransformation> transformations;
    std::vector<std::vector<int>> inverses;
  };

  explicit CellLayout(fe::Element of);

  fe::Element element;
  std::vector<Piece> pieces;  ///< In order of their first DoF.
  std::vector<int> interior;
  std::array<bool, 3> has_dofs{};  ///< On any vertex, edge or face.
};

/// Numbers the DoFs of one family and order on a mesh, entity by entity. These are its "nodes":
///
///   [0, interior_start)           on the surfaces, in order of first use, and inside the ghosts
///   [interior_start, node_count)  inside this rank's elements, element by element
///
/// It needs no message, and is the same on any number of threads.
class DofMap {
 public:
  struct Options {
    fe::Family family = fe::Family::lagrange;
    int order = 1;
    fe::Spacing spacing = fe::Spacing::lobatto;  ///< It changes no number.
    bool is_periodic = false;
    bool has_ghosts = false;

    auto operator<=>(const Options&) const = default;
  };

  /// Throws if the elements' nodes, counted for each, are 2^31 or more.
  DofMap(Mesh mesh, const Options& options);

  [[nodiscard]] const Mesh& mesh() const noexcept { return mesh_; }
  [[nodiscard]] const Options& options() const noexcept { return options_; }
  [[nodiscard]] const Topology& topology() const noexcept { return *topology_; }
  /// With the ghosts, if it has them.
  [[nodiscard]] std::int32_t element_count() const noexcept { return element_count_; }
  [[nodiscard]] std::int32_t node_count() const noexcept { return node_count_; }
  [[nodiscard]] std::int32_t interior_start() const noexcept { return interior_start_; }

  /// For the shapes of the mesh's blocks.
  [[nodiscard]] const CellLayout& layout(Shape shape) const {
    return *layouts_[static_cast<std::size_t>(shape)];
  }
  [[nodiscard]] const fe::Element& element(Shape shape) const { return layout(shape).element; }

  /// The node that each DoF of an element gathers; of several elements, one after another.
  [[nodiscard]] std::span<const std::int32_t> nodes(std::int32_t element, int count = 1) const {
    return std::span(nodes_).subspan(starts_[element], starts_[element + count] - starts_[element]);
  }
  [[nodiscard]] std::vector<std::int32_t> take_nodes() && { return std::move(nodes_); }

  /// Whether an element's DoFs can differ from what it gathers, as Nedelec's and Raviart-Thomas's.
  [[nodiscard]] bool has_rows() const noexcept { return options_.family >= fe::Family::nedelec; }
  /// Sets three factors for each DoF of an element, as `Restriction::transformed` takes them.
  void rows(std::int32_t element, std::span<std::int8_t> factors) const;
  /// In place: from what an element gathers to its DoFs, and the reverse.
  void to_element(std::int32_t element, std::span<double> values) const;
  void from_element(std::int32_t element, std::span<double> values) const;

  /// For each node, a number that it has on all ranks that hold it; -1 if no other does.
  [[nodiscard]] std::vector<std::int64_t> labels() const;

 private:
  Mesh mesh_;
  Options options_;
  const Topology* topology_;
  std::array<std::shared_ptr<const CellLayout>, 8> layouts_;
  std::int32_t element_count_;
  std::int32_t node_count_ = 0;
  std::int32_t interior_start_ = 0;
  std::vector<std::int32_t> starts_;
  std::vector<std::int32_t> nodes_;
};

}  // namespace kiln::meshing
