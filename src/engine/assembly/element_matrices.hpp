#pragma once
#include "engine/operator_state.hpp"

namespace kiln::engine {

/// The elements' matrices that couple the active fields of one input restriction with those of one
/// output restriction. A column of all of them is one application of the operator, with every
/// element given the same unit vector and an output of its own. That costs no more than a
/// sum-factorised assembly, and runs at the speed of the fused kernel.
class ElementMatrices {
 public:
  ElementMatrices(OperatorState& owner, Restriction input, Restriction output);

  [[nodiscard]] const Restriction& input() const noexcept { return input_; }
  [[nodiscard]] const Restriction& output() const noexcept { return output_; }

  /// Column j belongs to node j / components and component j % components.
  [[nodiscard]] int columns() const noexcept {
    return input_.nodes_per_element() * input_.components();
  }
  [[nodiscard]] std::size_t column_size() const noexcept { return output_.size_by_element(); }
  /// The place in a column of one value of an element's output.
  [[nodiscard]] std::size_t place(std::int32_t element, int node, int component) const noexcept {
    return own_output_.state().position(element, node, component);
  }

  /// Takes over the owner's present vectors and context.
  void refresh();
  void compute(int column, const Memory& values);

 private:
  OperatorState& owner_;
  Restriction input_;
  Restriction output_;
  Restriction own_output_;
  std::unique_ptr<OperatorState> probe_;
  Memory units_;  ///< A 1 among so many zeros that each unit vector is a slice.
};

}  // namespace kiln::engine
