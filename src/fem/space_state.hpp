#pragma once
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "fem/mesh_domain.hpp"
#include "kiln/fem/function_space.hpp"

namespace kiln::fem {

/// The nodes that periodic pairs make one, for a field whose map leaves them apart.
struct Ties {
  std::vector<std::int32_t> firsts;  ///< For each node, the first that it is tied to, or itself.
  /// For each node, what takes the vector at its source to its own, and what takes that vector to
  /// itself, as on the axis. Null for no rotation.
  std::vector<const fe::Frame*> turns;
  std::vector<const fe::Frame*> own_turns;
};

/// Where one field lies in a vector of the whole space.
struct FieldLayout {
  std::shared_ptr<const meshing::DofMap> map;
  int components = 1;       ///< Entries of a node: 1 for Nedelec's and Raviart-Thomas's.
  int stride = 1;           ///< More than `components` in a view of one component.
  std::int32_t offset = 0;  ///< Of its first entry.
  fe::Extents shape;        ///< Of its value, on the mesh.
  int value_size = 1;
  int first_value = 0;  ///< Where its value starts among the entries of the whole space's.
  /// Only for vectors or tensors on a mesh with a rotated periodic pair. The map then joins no
  /// pair, and `Constraints` ties them all.
  std::shared_ptr<const Ties> ties;
  std::int64_t unknown_nodes = 0;  ///< On all ranks.

  [[nodiscard]] std::int32_t entry(std::int32_t node, int component = 0) const noexcept {
    return offset + node * stride + component;
  }
  /// The node whose first entry that is, or -1.
  [[nodiscard]] std::int32_t node_at(std::int32_t place) const noexcept {
    const std::int32_t node = (place - offset) / stride;
    return place >= offset && entry(node) == place && node < map->node_count() ? node : -1;
  }
  /// The nodes that each neighbour of `joined` holds too, in an order that both have.
  [[nodiscard]] std::vector<GatherScatter::Neighbour> neighbours(const GatherScatter& joined) const;
};

/// What a `FunctionSpace` is. A view has one field, and the vectors of its `whole`.
class SpaceState {
 public:
  /// Collective.
  SpaceState(const Mesh& mesh, std::vector<fe::ElementKind> elements,
             const fe::SpaceOptions& options);
  /// A field or a component of `parent`.
  SpaceState(const std::shared_ptr<const SpaceState>& parent, int index);

  [[nodiscard]] const Mesh& mesh() const noexcept { return domain->mesh(); }
  [[nodiscard]] const fe::Element& element(int field, Shape cell) const {
    return fields.at(field).map->element(cell);
  }

  /// Into the whole vector, with `FieldLayout::components`, the elements' rows and `joined`: of one
  /// of `Mesh::blocks`, which is made once, or of any elements and ghosts of one shape, in any
  /// order and with repeats. None of these is collective.
  [[nodiscard]] Restriction restriction(int field, int block) const;
  [[nodiscard]] Restriction restriction(int field, Shape cell,
                                        std::span<const std::int32_t> elements) const;
  /// The same from `DofMap::nodes` and `DofMap::rows` (or none), after the caller has changed them.
  [[nodiscard]] Restriction restriction_of_nodes(int field, Shape cell,
                                                 std::span<const std::int32_t> nodes,
                                                 std::span<const std::int8_t> rows = {}) const;

  /// The collapsed space of the view with these entries of the value, which `make` makes once.
  [[nodiscard]] fe::FunctionSpace part(int first_value, int value_size,
                                       const std::function<fe::FunctionSpace()>& make) const;

  std::shared_ptr<const MeshDomain> domain;
  Device device;
  bool is_periodic = true;
  std::vector<fe::ElementKind> kinds;
  std::vector<FieldLayout> fields;
  fe::Extents shape;
  std::size_t vector_size = 0;
  /// The copies on other ranks. On one rank it joins nothing.
  GatherScatter joined;
  /// The same, and the fields' `ties`.
  GatherScatter tied;

  std::shared_ptr<const SpaceState> whole;  ///< Null unless this is a view.
  int whole_field = 0;                      ///< Which of the whole's fields a view lies in.

 private:
  void join();

  mutable std::mutex mutex_;
  mutable std::map<std::pair<int, int>, Restriction> restrictions_;
  mutable std::map<std::pair<int, int>, fe::FunctionSpace> parts_;
};

}  // namespace kiln::fem
