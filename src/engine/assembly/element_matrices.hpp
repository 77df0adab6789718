#pragma once
#include "engine/operator_state.hpp"

namespace kiln::engine {

/// The elements' matrices, over all the active fields. A column of all of them is one application
/// of the operator, with every element given the same unit vector and an output of its own. That
/// costs no more than a sum-factorised assembly, and runs at the speed of the fused kernel.
class ElementMatrices {
 public:
  explicit ElementMatrices(OperatorState& owner);

  /// The restrictions of the active fields, each once.
  [[nodiscard]] const std::vector<Restriction>& inputs() const noexcept { return inputs_; }
  [[nodiscard]] const std::vector<Restriction>& outputs() const noexcept { return outputs_; }

  /// The columns go input by input, and in each as [node][component].
  [[nodiscard]] int columns() const noexcept { return columns_; }
  [[nodiscard]] std::size_t column_size() const noexcept { return column_size_; }
  /// The place in a column of one value of an element's output.
  [[nodiscard]] std::size_t place(std::size_t output, std::int32_t element, int node,
                                  int component) const noexcept {
    return own_outputs_[output].state().position(element, node, component);
  }

  /// Takes over the owner's present vectors and context.
  void refresh();
  void compute(int column, const Memory& values);

 private:
  OperatorState& owner_;
  std::vector<Restriction> inputs_;
  std::vector<Restriction> outputs_;
  std::vector<Restriction> own_outputs_;
  int columns_ = 0;
  std::size_t column_size_ = 0;
  std::unique_ptr<OperatorState> probe_;
  Memory units_;  ///< A 1 among so many zeros that each unit vector is a slice.
};

}  // namespace kiln::engine
