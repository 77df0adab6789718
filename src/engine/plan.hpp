#pragma once
#include <optional>
#include <vector>

#include "engine/definition.hpp"
#include "engine/restriction_state.hpp"

namespace kiln::engine {

/// How values get from a vector to the points, or back.
enum class Route : std::uint8_t {
  stored,        ///< They are at the points already, and are not differentiated.
  collocated,    ///< The nodes are the points.
  interpolated,  ///< Axis by axis to the points, where they are differentiated.
  direct,        ///< Inputs with few nodes, or more nodes than points: each point from the nodes.
  squared,       ///< The output of a diagonal: as `interpolated`, with products of two matrices.
  dense,         ///< By the whole matrices of a basis.
  constant,      ///< Inputs that all the points of an element share.
};

/// One vector on its way through an operator. A value and a gradient of the same vector in the same
/// space share a channel, and so its gather and interpolation.
struct Channel {
  Restriction restriction;
  std::optional<Basis> basis;
  std::optional<Memory> values;  ///< As it was when the plan was made; none if active.
  Route route = Route::stored;
  bool has_value = false;
  bool has_gradient = false;  ///< Or a divergence, or a curl.
  /// An output that the kernel leaves element by element, to be summed in a second pass.
  bool deferred = false;
  /// An output that shares its nodes with other outputs, and adds to them as they do.
  bool has_partners = false;
  std::size_t field = 0;  ///< The first that uses it.

  [[nodiscard]] const RestrictionState& map() const noexcept { return restriction.state(); }
  [[nodiscard]] int components() const noexcept { return restriction.components(); }
  [[nodiscard]] bool is_active() const noexcept { return !values; }
  /// Whether whole elements of it pass through scratch memory.
  [[nodiscard]] bool needs_cubes() const noexcept {
    return route != Route::stored && route != Route::direct && route != Route::constant;
  }
  [[nodiscard]] bool interpolates() const noexcept {
    return route == Route::interpolated || route == Route::squared;
  }
  /// Whether the kernel itself adds into nodes that elements share.
  [[nodiscard]] bool adds_to_shared_nodes() const noexcept {
    return !deferred && !map().is_local();
  }
};

[[nodiscard]] bool same_vector(const Channel& a, const Channel& b);
/// Whether two outputs add into the same nodes.
[[nodiscard]] bool same_nodes(const Channel& a, const Channel& b);
/// Whether two outputs overlap in any other way.
[[nodiscard]] bool clash(const Channel& a, const Channel& b);

/// One argument of the point function.
struct Port {
  Evaluation evaluation = Evaluation::weight;
  int size = 1;
  int components = 1;
  int channel = -1;  ///< -1 for the weight, and for what is not read or written.
  bool is_active = false;
  int block = -1;  ///< In a diagonal: the output channel of an active port's space.
};

/// One number at a point.
struct Quantity {
  static constexpr int value = -1;

  int channel = 0;
  int direction = value;  ///< That of a derivative, or `value`; a vector's values end at -1.
  int component = 0;
};

[[nodiscard]] Quantity quantity_of(const Port& port, int entry);

struct Side {
  std::vector<Channel> channels;
  std::vector<Port> ports;

  /// The cubes that one thread needs for whole elements: one for each component's value, and one
  /// for its derivative along S.
  [[nodiscard]] int cubes() const noexcept;
};

enum class Purpose : std::uint8_t {
  apply,
  energy,        ///< Applies, and adds x . A x into a few partial sums.
  diagonal,      ///< Adds the part of the diagonal that couples two of the value and derivatives.
  block_column,  ///< The same, one way only, for a column of each node's block.
};

struct DenseTables;

/// How an operator's fields pass through one kernel, with no word on how the work is scheduled.
struct Plan {
  std::shared_ptr<const Definition> definition;
  Device device;
  /// The basis that sets the dimension, the rule and the direction of lines: an active field's.
  Basis basis;
  std::int32_t elements = 0;
  Precision precision = Precision::fp64;
  Side in;
  Side out;
  Purpose purpose = Purpose::apply;
  bool tables_as_data = false;
  std::shared_ptr<const DenseTables> tables;  ///< Of a dense plan.

  [[nodiscard]] const PointFunction& function() const noexcept { return definition->function; }
  /// An element that is no tensor product counts as a line of all its nodes, and of all its points.
  [[nodiscard]] bool is_dense() const noexcept { return !basis.is_tensor(); }
  [[nodiscard]] bool is_diagonal() const noexcept {
    return purpose == Purpose::diagonal || purpose == Purpose::block_column;
  }
  [[nodiscard]] int dimension() const noexcept { return is_dense() ? 1 : basis.dimension(); }
  [[nodiscard]] int q() const noexcept {
    return is_dense() ? basis.points_per_element() : basis.rule().size();
  }
  [[nodiscard]] int slab() const noexcept { return power(q(), dimension() - 1); }
  [[nodiscard]] bool uses_weight() const noexcept;
  /// The stored input with the most bytes, or -1.
  [[nodiscard]] int largest_stored_input() const noexcept;
  /// The active input port that pairs with an active output port in x . A x, or -1.
  [[nodiscard]] int partner(const Port& output) const noexcept;
};

/// Nothing if the operator does not fuse.
[[nodiscard]] std::optional<Plan> fuse(const std::shared_ptr<const Definition>& definition,
                                       const OperatorOptions& options);

/// The same operator with x . A x summed at the points, if its fields allow that.
[[nodiscard]] std::optional<Plan> energy_plan(const Plan& plan);

/// Where one column of each node's block lies, counted from that column's first entry.
[[nodiscard]] Restriction block_column_restriction(const RestrictionState& map);

/// For a diagonal or a block column. Nothing unless that is the sum of the elements' diagonals,
/// each between an input and an output of one space.
[[nodiscard]] std::optional<Plan> diagonal_plan(const Plan& plan, Purpose purpose);

}  // namespace kiln::engine
