#pragma once
#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <vector>

#include "engine/domain.hpp"
#include "engine/patches.hpp"
#include "engine/reals.hpp"
#include "engine/tensor.hpp"
#include "kiln/restriction.hpp"

namespace kiln::engine {

/// In the order of the enumerators in kernels/element.okl.
enum class RestrictionKind : std::uint8_t {
  local,    ///< No indices: each element has a block of its own.
  indexed,  ///< An index for every node of every element.
  compact,  ///< Indices for the elements' surfaces; interiors follow `first_interior` in order.
};

/// How a local restriction orders an element's values. `lanes` elements are interleaved, value by
/// value; the last batch is only as wide as the elements that are left, so there is no padding.
struct LocalLayout {
  int lanes = 1;
  std::array<int, 3> strides{};  ///< By `Axis`.
  int component_stride = 0;

  /// [lines along `slowest`][component][the other axes][lane]. `slowest` is X or S.
  static LocalLayout by_slabs(int dimension, int n, int components, Axis slowest, int lanes);
  /// The nodes in order, `node_stride` apart.
  static LocalLayout by_nodes(int dimension, int n, int node_stride, int component_stride);
  bool operator==(const LocalLayout&) const = default;
};

/// For each node that elements reach, the slots at which they do. Slots count the nodes of all the
/// elements.
struct NodeSlots {
  Buffer<std::int32_t> nodes;
  Buffer<std::int32_t> starts;
  Buffer<std::int32_t> slots;
};

class ElementMap;

/// What is worked out from a restriction when it is first needed. A copy starts afresh.
struct Derived {
  Derived() = default;
  Derived(const Derived& /*other*/) {}
  Derived& operator=(const Derived&) = delete;

  std::mutex mutex;
  std::array<std::optional<Restriction>, 3> shaped;  ///< In one, two and three dimensions.
  std::optional<Buffer<std::int32_t>> stored_indices;
  std::optional<Buffer<std::int32_t>> all_indices;
  std::optional<NodeSlots> node_slots;
  std::optional<bool> repeats_nodes;
  std::optional<Buffer<std::int32_t>> row_starts;
  std::map<int, Patches> patches;
  std::array<std::shared_ptr<ElementMap>, 2> steps;  ///< By precision; null while in use.
};

/// An element that is not known to be a tensor product counts as a line of all its nodes.
struct RestrictionState {
  Device device;
  RestrictionKind kind = RestrictionKind::local;
  int dimension = 0;
  int n = 0;  ///< Nodes along an axis.
  int components = 1;
  std::int32_t elements = 0;
  std::size_t size = 0;
  /// The entries of a vector before and after the restriction's part. All that follows is about
  /// that part, but for `position`.
  std::size_t offset = 0;
  std::size_t rest = 0;
  /// Whether the entries are just the components of the nodes.
  bool is_exact = true;
  /// Three for each slot, as `Restriction::transformed` takes them; or none.
  std::vector<std::int8_t> factors;
  Buffer<std::int8_t> device_factors;
  bool mixes_nodes = false;  ///< Whether they do more than change signs.

  LocalLayout layout;  ///< For `local`, as is the next; the rest is for the other kinds.
  std::int64_t element_stride = 0;

  int node_stride = 1;
  std::int64_t component_stride = 0;
  /// Whether different components of different nodes have the same entry.
  bool has_aliases = false;
  std::int32_t node_count = 0;
  std::int32_t first_interior = 0;  ///< `node_count` unless compact.
  std::vector<std::int32_t> indices;
  std::vector<std::int32_t> starts;  ///< Of point lists, whose `n` is that of the longest.
  /// For each node of an element: its place among the stored indices, or the one's complement of
  /// its place in the interior.
  std::vector<int> ranks;
  int stored_per_element = 0;

  Domain domain;
  GatherScatter joined;
  std::int32_t border_elements = 0;  ///< No later one touches an entry that other ranks share.

  mutable Derived derived;

  [[nodiscard]] bool is_local() const noexcept { return kind == RestrictionKind::local; }
  [[nodiscard]] bool is_whole() const noexcept { return offset == 0 && rest == 0; }
  [[nodiscard]] std::size_t part_size() const noexcept { return size - offset - rest; }
  /// The entries at the end of the part that follow the interiors of a compact restriction.
  [[nodiscard]] std::size_t tail() const noexcept {
    if (kind != RestrictionKind::compact) return 0;
    const std::size_t interiors = slots() - indices.size();
    return (node_count - first_interior - interiors) * components;
  }
  [[nodiscard]] Memory part_of(const Memory& vector) const;
  [[nodiscard]] int nodes_per_element() const noexcept { return power(n, dimension); }
  [[nodiscard]] ComponentOrder order() const noexcept {
    return node_stride == 1 ? ComponentOrder::blocked : ComponentOrder::interleaved;
  }
  [[nodiscard]] std::size_t first_slot(std::int32_t element) const noexcept {
    return starts.empty() ? std::size_t{1} * element * nodes_per_element() : starts[element];
  }
  [[nodiscard]] std::size_t slots() const noexcept { return first_slot(elements); }
  [[nodiscard]] int nodes_of(std::int32_t element) const noexcept {
    return starts.empty() ? nodes_per_element() : starts[element + 1] - starts[element];
  }
  [[nodiscard]] std::int32_t node(std::int32_t element, int local) const noexcept {
    if (!starts.empty()) return indices[starts[element] + local];
    const int rank = ranks[local];
    if (rank >= 0) return indices[std::size_t{1} * element * stored_per_element + rank];
    return first_interior + element * (static_cast<int>(ranks.size()) - stored_per_element) + ~rank;
  }
  /// `Restriction::position`, unchecked.
  [[nodiscard]] std::size_t position(std::int32_t element, int local,
                                     int component) const noexcept {
    if (is_local()) return offset + local_position(element, local, component);
    return offset + std::size_t{1} * node(element, local) * node_stride +
           component * component_stride;
  }
  [[nodiscard]] std::size_t local_position(std::int32_t element, int local,
                                           int component) const noexcept;
  /// Where a node's first component lies in an element of a local restriction, with one lane.
  [[nodiscard]] int place_of(int local) const noexcept;

  /// The node at each slot.
  [[nodiscard]] std::vector<std::int32_t> slot_nodes() const;
  [[nodiscard]] Buffer<std::int32_t> slot_nodes_on_device() const;
  [[nodiscard]] Buffer<std::int32_t> indices_on_device() const;
  [[nodiscard]] NodeSlots node_slots() const;
  [[nodiscard]] Patches patches(int elements_in_patch) const;
  /// Whether some element has one node in two places.
  [[nodiscard]] bool repeats_nodes() const;
  /// The first node of each row along X; empty unless the nodes of every row are consecutive.
  [[nodiscard]] Buffer<std::int32_t> row_starts() const;
};

/// With `every_node`, nodes that have no slot are listed too.
[[nodiscard]] NodeSlots sort_slots(const RestrictionState& map,
                                   const std::vector<std::int32_t>& slot_nodes, bool every_node);

/// Sets the kind and the stored indices, which are as few as the numbering allows.
void store_indices(RestrictionState& state, std::span<const std::int32_t> indices);

/// The same restriction with an index for every node.
[[nodiscard]] Restriction fully_indexed(const Restriction& restriction);

/// Whether the parts that the two have of one vector overlap.
[[nodiscard]] bool overlap(const RestrictionState& a, const RestrictionState& b);
/// Whether their indices count the same nodes of one vector.
[[nodiscard]] bool have_same_nodes(const RestrictionState& a, const RestrictionState& b);
/// False if no element reaches an entry through both.
[[nodiscard]] bool may_meet(const RestrictionState& a, const RestrictionState& b);

/// The same restriction for elements with `n` nodes along each axis, unless it has another shape.
[[nodiscard]] std::optional<Restriction> with_shape(const Restriction& restriction, int dimension,
                                                    int n);

}  // namespace kiln::engine
