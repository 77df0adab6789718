#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "kiln/basis.hpp"
#include "kiln/device.hpp"
#include "kiln/gather_scatter.hpp"
#include "kiln/operator_options.hpp"

namespace kiln {

namespace engine {
struct RestrictionState;
}

/// Where the components of a node lie in a vector.
enum class ComponentOrder : std::uint8_t {
  blocked,      ///< At node + component * node_count.
  interleaved,  ///< At node * components + component.
};

struct Strides {
  std::int64_t node = 0;
  std::int64_t component = 0;
  std::int64_t element = 0;
};

/// Says where in a vector each element finds its values. It never changes; copies share it.
class Restriction {
 public:
  /// Elements that share nodes. `indices` has `basis.nodes_per_element()` entries for each element,
  /// each in [0, node_count).
  ///
  /// Operators are fastest when the nodes inside the elements come last, element by element, as
  /// `number_nodes` puts them: these need no stored index, no zeroing and no atomic addition.
  [[nodiscard]] static Restriction indexed(const Device& device, const Basis& basis,
                                           std::span<const std::int32_t> indices,
                                           std::int32_t node_count, int components = 1,
                                           ComponentOrder order = ComponentOrder::blocked);

  /// Each element has nodes of its own, stored as [element][component][node].
  [[nodiscard]] static Restriction element_local(const Device& device, const Basis& basis,
                                                 std::int32_t elements, int components = 1);

  /// Values at the points of `basis`, in the order in which an operator with this basis and these
  /// options reads them fastest. The order is fixed from here on, and any operator can read it.
  [[nodiscard]] static Restriction at_points(const Device& device, const Basis& basis,
                                             std::int32_t elements, int components = 1,
                                             const OperatorOptions& options = {});

  /// One node for each element, in an order that every schedule reads fast. As a stored input, any
  /// restriction with one node for each element gives its values to all the element's points.
  [[nodiscard]] static Restriction per_element(const Device& device, std::int32_t elements,
                                               int components = 1);

  /// Any numbering into a vector of `size` entries: a value lies at
  /// offsets[element * nodes + node] + component * component_stride.
  [[nodiscard]] static Restriction from_offsets(const Device& device, int nodes,
                                                std::span<const std::int32_t> offsets,
                                                int components, std::int64_t component_stride,
                                                std::size_t size);

  /// No indices: a value's position is the sum of its node, component and element times `strides`.
  [[nodiscard]] static Restriction strided(const Device& device, std::int32_t elements, int nodes,
                                           int components, const Strides& strides,
                                           std::size_t size);

  /// Any number of points in each element: element e has `points[starts[e]]` up to, and without,
  /// `points[starts[e + 1]]`. A value lies at point * components + component.
  [[nodiscard]] static Restriction point_lists(const Device& device,
                                               std::span<const std::int32_t> starts,
                                               std::span<const std::int32_t> points, int components,
                                               std::size_t size);

  /// The same, but an element sees the negative of each node whose entry in `flips` is not 0.
  [[nodiscard]] Restriction oriented(std::span<const std::uint8_t> flips) const;
  /// The same, but an element sees a tridiagonal matrix times its nodes, as H(curl) needs. `rows`
  /// has three factors for each node of each element: of the node before, itself, and the next.
  [[nodiscard]] Restriction transformed(std::span<const std::int8_t> rows) const;
  /// The same with the magnitudes of those signs or factors.
  [[nodiscard]] Restriction without_signs() const;

  /// The same, for the entries from `offset` on of a vector of `size` entries, as for one field of
  /// a mixed space. It is as fast as a whole vector's, and is joined by nothing.
  [[nodiscard]] Restriction within(std::size_t offset, std::size_t size) const;

  /// The same, for vectors in which the entries that `joined` joins are one unknown and hold one
  /// value. An operator sums over them after it has written such a vector, so all ranks apply it
  /// together. `gather`, `scatter_add` and `multiplicity` do not.
  [[nodiscard]] Restriction joined_by(GatherScatter joined) const;
  [[nodiscard]] const GatherScatter& gather_scatter() const noexcept;

  [[nodiscard]] const Device& device() const noexcept;
  [[nodiscard]] std::int32_t element_count() const noexcept;
  /// For point lists, the most that an element has.
  [[nodiscard]] int nodes_per_element() const noexcept;
  /// The nodes of all the elements before `element`, which may be `element_count()`.
  [[nodiscard]] std::size_t nodes_before(std::int32_t element) const;
  [[nodiscard]] int components() const noexcept;
  /// The entries of a vector.
  [[nodiscard]] std::size_t size() const noexcept;

  /// The entry that holds one value; `node` counts within the element, with x fastest.
  [[nodiscard]] std::size_t position(std::int32_t element, int node, int component = 0) const;

  /// The entries of a vector that is stored by element: [component][element][node].
  [[nodiscard]] std::size_t size_by_element() const noexcept;
  /// Overwrites `by_element` with each element's values. Both hold double, or both float.
  void gather(const Memory& vector, const Memory& by_element) const;
  /// The transpose, which adds to `vector`, in a fixed order.
  void scatter_add(const Memory& by_element, const Memory& vector) const;
  /// Sets each entry of `vector` to the number of element nodes that lie there.
  void multiplicity(const Memory& vector) const;

  /// Whether the two are copies of one restriction.
  bool operator==(const Restriction&) const noexcept = default;

  /// Kiln's own view of it.
  [[nodiscard]] const engine::RestrictionState& state() const noexcept { return *state_; }
  explicit Restriction(std::shared_ptr<const engine::RestrictionState> state)
      : state_(std::move(state)) {}

 private:
  std::shared_ptr<const engine::RestrictionState> state_;
};

}  // namespace kiln
