#pragma once
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "kiln/basis.hpp"
#include "kiln/device.hpp"
#include "kiln/operator_options.hpp"

namespace kiln {

namespace fem {
struct RestrictionState;
}

/// Where the components of a node lie in a vector.
enum class ComponentOrder : std::uint8_t {
  blocked,      ///< At node + component * node_count.
  interleaved,  ///< At node * components + component.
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

  [[nodiscard]] const Device& device() const noexcept;
  [[nodiscard]] std::int32_t element_count() const noexcept;
  [[nodiscard]] int nodes_per_element() const noexcept;
  [[nodiscard]] int components() const noexcept;
  /// The entries of a vector.
  [[nodiscard]] std::size_t size() const noexcept;

  /// The entry that holds one value; `node` counts within the element, with x fastest.
  [[nodiscard]] std::size_t position(std::int32_t element, int node, int component = 0) const;

  /// Whether the two are copies of one restriction.
  bool operator==(const Restriction&) const noexcept = default;

  /// Kiln's own view of it.
  [[nodiscard]] const fem::RestrictionState& state() const noexcept { return *state_; }

 private:
  explicit Restriction(std::shared_ptr<const fem::RestrictionState> state)
      : state_(std::move(state)) {}
  std::shared_ptr<const fem::RestrictionState> state_;
};

}  // namespace kiln
