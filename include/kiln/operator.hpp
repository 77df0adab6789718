#pragma once
#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "kiln/field.hpp"
#include "kiln/operator_options.hpp"
#include "kiln/point_function.hpp"

namespace kiln {

namespace fem {
class OperatorState;
}

/// A matrix-free operator: gather, evaluate the basis, call the point function, and the transposes,
/// as one kernel. Copies share it. It is applied by one host thread at a time.
///
///   Operator mass(function, {value(space), stored(scale)}, {value(space)});
///   mass.apply(x, y);
class Operator {
 public:
  /// All fields have the same device, elements and rule, and at least one has a basis. An output
  /// needs at least as many points as nodes. The kernel is built at its first use.
  Operator(PointFunction function, const std::vector<Field>& inputs,
           const std::vector<Field>& outputs, const OperatorOptions& options = {});

  [[nodiscard]] const Device& device() const;
  [[nodiscard]] const OperatorOptions& options() const;
  /// The entries of the active vectors; 0 where no field is active.
  [[nodiscard]] std::size_t input_size() const;
  [[nodiscard]] std::size_t output_size() const;

  /// Overwrites `y`, and any output that has a vector of its own. Pass `{}` for a side that has no
  /// active field. No output may overlap an input. The call does not wait.
  void apply(const Memory& x = {}, const Memory& y = {}) const;
  /// The same, but adds to the outputs.
  void apply_add(const Memory& x, const Memory& y) const;

  /// The diagonal, found without assembly. The point function must be linear in the active inputs,
  /// and all active fields must belong to one space.
  void diagonal(const Memory& result) const;

  /// Replaces the point function's context, for the calls that follow.
  template <class T>
  void set_context(const T& value) const {
    set_context_bytes(std::as_bytes(std::span(&value, 1)));
  }
  void set_context_bytes(std::span<const std::byte> bytes) const;

  /// Builds the kernel if need be, and gives the settings in use, with none left open.
  [[nodiscard]] Tuning tuning() const;

  /// Times variants of the kernel, checks each against the present one, and keeps the fastest. The
  /// choice is remembered for operators of this shape on this kind of device. Settings fixed by the
  /// options stay. Outputs that have vectors of their own are overwritten.
  Tuning tune() const;

  /// Builds the kernel if need be, and reports its registers, spills and shared memory.
  [[nodiscard]] KernelResources resources() const;

  /// The generated OKL, whose kernel is `kiln_operator`, and the options that it is built with.
  [[nodiscard]] Source source() const;
  [[nodiscard]] BuildOptions build_options() const;

  /// Kiln's own view of it.
  [[nodiscard]] fem::OperatorState& state() const noexcept { return *state_; }

 private:
  std::shared_ptr<fem::OperatorState> state_;
};

/// The sum over all points of the one number that `function` writes. It includes no weight but
/// those that the function applies. Waits for the result.
[[nodiscard]] double sum_over_points(const PointFunction& function,
                                     const std::vector<Field>& inputs);

}  // namespace kiln
