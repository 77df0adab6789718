#pragma once
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kiln/evaluator.hpp"
#include "kiln/field.hpp"
#include "kiln/operator_options.hpp"
#include "kiln/point_function.hpp"

namespace kiln {

namespace engine {
class OperatorState;
}

/// A break in an application, in which to start sending what is finished.
struct Pause {
  std::int32_t elements = 0;
  /// Called once. The work queued by then completes every entry of the output that no element from
  /// `elements` on touches. The rest of the work follows; it may be none.
  std::function<void()> action;
};

/// What an operator is about to be asked for.
struct OperatorUses {
  bool apply = true;
  bool diagonal = false;
  bool point_blocks = false;
};

/// A matrix-free operator: gather, evaluate the basis, call the point function, and the transposes,
/// as one kernel where that is possible. Copies share it. Host threads that use it take turns.
///
///   Operator mass(function, {value(space), stored(scale)}, {value(space)});
///   mass.apply(x, y);
class Operator {
 public:
  /// All fields have the same device, elements and points. Throws if the function is seen to reach
  /// outside a field, or to leave an output unset. Kernels are built at their first use.
  Operator(PointFunction function, const std::vector<Field>& inputs,
           const std::vector<Field>& outputs, const OperatorOptions& options = {});

  /// An operator at points of its own in each element, in place of those of its tensor bases. The
  /// weight is 1, and stored fields have point lists as long as those of `points`.
  Operator(PointFunction function, const std::vector<Field>& inputs,
           const std::vector<Field>& outputs, const ElementPoints& points,
           const OperatorOptions& options = {});

  /// The sum of one or more operators, such as a volume's and a boundary's. It shares them, and has
  /// no function, fields or kernel of its own.
  [[nodiscard]] static Operator sum(const std::vector<Operator>& parts);

  [[nodiscard]] const Device& device() const;
  [[nodiscard]] const OperatorOptions& options() const;
  /// The entries of the active vectors; 0 where no field is active.
  [[nodiscard]] std::size_t input_size() const;
  [[nodiscard]] std::size_t output_size() const;

  /// That of the active output. Applications and `diagonal` sum over it, so they are collective;
  /// point blocks and the entries of the matrix are those of this rank's elements alone.
  [[nodiscard]] GatherScatter gather_scatter() const;

  /// The terms of a sum, none of which is a sum; of any other operator, itself.
  [[nodiscard]] std::vector<Operator> parts() const;
  /// What the operator was made from. The function holds the first context, not the present one.
  [[nodiscard]] const PointFunction& function() const;
  [[nodiscard]] const std::vector<Field>& inputs() const;
  [[nodiscard]] const std::vector<Field>& outputs() const;
  [[nodiscard]] const std::optional<ElementPoints>& points() const;

  /// A new operator with `space` in each active field that has a basis, as on a coarser level. It
  /// has the same point data and the same context memory.
  [[nodiscard]] Operator on_space(const Space& space) const;

  /// The Jacobian of the active outputs with respect to the active inputs, as a new operator. It
  /// reads `u` at each apply, and shares this operator's context and other vectors. Throws
  /// `ErrorKind::compilation`, with the place, for what cannot be differentiated.
  [[nodiscard]] Operator linearize(const Memory& u) const;

  /// Overwrites `y`, and any output that has a vector of its own. Pass `{}` for a side that has no
  /// active field. No output may overlap an input. The call does not wait.
  void apply(const Memory& x = {}, const Memory& y = {}) const;
  void apply(const Memory& x, const Memory& y, const Pause& pause) const;
  /// The same, but adds to the outputs.
  void apply_add(const Memory& x, const Memory& y) const;

  // What follows treats the operator as a matrix, and throws if it is not linear in the
  // active inputs. Results are on the device. Outputs with vectors of their own are left alone.

  void diagonal(const Memory& result) const;
  void add_diagonal(const Memory& result) const;

  /// The blocks that couple the components of each node, as [node][output][input]: `output_size()`
  /// times `block_size()` entries. All active fields have that many components, in the same order.
  void point_block_diagonal(const Memory& result) const;
  void add_point_block_diagonal(const Memory& result) const;
  [[nodiscard]] int block_size() const;

  /// The matrix as `coo_size()` entries, of which those with the same row and column are to be
  /// summed. The pattern is made on the host, and stays right when the values change.
  [[nodiscard]] std::size_t coo_size() const;
  void coo_pattern(std::span<std::int32_t> rows, std::span<std::int32_t> columns) const;
  void coo_values(const Memory& values) const;

  /// The point function's matrix at each point, as [element][input][output][point], over the
  /// numbers of all the active fields.
  [[nodiscard]] std::size_t point_matrices_size() const;
  void point_matrices(const Memory& result) const;

  /// Replaces the point function's context, for the calls that follow.
  template <class T>
  void set_context(const T& value) const {
    set_context_bytes(std::as_bytes(std::span(&value, 1)));
  }
  void set_context_bytes(std::span<const std::byte> bytes) const;
  /// The memory that holds the context.
  [[nodiscard]] const Memory& context() const;

  /// These give the operator other memory for its context, for a field that has a vector of its
  /// own, or for its points' coordinates. They are cheap, and need no new build.
  void bind_context(const Memory& memory) const;
  void bind_input(std::size_t field, const Memory& values) const;
  void bind_output(std::size_t field, const Memory& values) const;
  void bind_points(const Memory& coordinates) const;

  /// Starts to build, on other cores, the kernels that these uses will need. It does not wait.
  void prepare(const OperatorUses& uses = {}) const;
  /// Whether the next `apply` would use a kernel of the operator's own, had its function both a
  /// source and a twin: its work, past and expected, would pay for the build.
  [[nodiscard]] bool deserves_kernel() const;

  /// Builds the kernel if need be, and gives the settings in use, with none left open.
  [[nodiscard]] Tuning tuning() const;

  /// Times variants of the kernel, checks each against the present one, and keeps the fastest. The
  /// choice is remembered for operators of this shape on this kind of device. Settings fixed by the
  /// options stay. Outputs that have vectors of their own are overwritten.
  Tuning tune() const;

  /// Builds the kernel if need be, and reports its registers, spills and shared memory.
  [[nodiscard]] KernelResources resources() const;

  /// The generated OKL, whose kernel is `kiln_operator`, and the options that it is built with. An
  /// unfused operator's holds the point function alone.
  [[nodiscard]] Source source() const;
  [[nodiscard]] BuildOptions build_options() const;

  /// Kiln's own view of it.
  [[nodiscard]] engine::OperatorState& state() const noexcept { return *state_; }
  explicit Operator(std::shared_ptr<engine::OperatorState> state) : state_(std::move(state)) {}

 private:
  std::shared_ptr<engine::OperatorState> state_;
};

/// The sum over all points of the one number that `function` writes. It includes no weight but
/// those that the function applies. Waits for the result. On a part of a mesh it is collective, and
/// sums over all ranks.
[[nodiscard]] double sum_over_points(const PointFunction& function,
                                     const std::vector<Field>& inputs);

}  // namespace kiln
