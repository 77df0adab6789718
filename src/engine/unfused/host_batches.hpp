#pragma once
#include <memory>

#include "engine/operator_state.hpp"

namespace kiln::engine {

/// Runs an operator whose function is on the host, on a CPU: one fused kernel takes the inputs to
/// the points, and another takes the outputs back. In between, the data lies as `lanes` reads it,
/// where each slab of each batch is the [entry][point] that the function takes.
class HostBatches {
 public:
  /// Null if the operator is too small to pay for two builds, or if they fail or do not fuse.
  /// `definition` must outlive the result.
  [[nodiscard]] static std::unique_ptr<HostBatches> make(const Definition& definition);
  explicit HostBatches(const Definition& definition);

  void run(const Memory& x, const Memory& y, const Memory& context, Update update);

 private:
  /// The fields of one side at the points, and the kernel that takes them there or back.
  struct Half {
    std::vector<Field> at_points;    ///< With no values where the field's own vector serves.
    std::vector<std::size_t> moved;  ///< The fields that the kernel has.
    std::unique_ptr<OperatorState> kernel;
  };

  [[nodiscard]] Half make_half(const FieldList& side, bool is_output) const;
  void call_function(const Memory& context) const;

  const Definition& all_;
  Half in_, out_;
};

}  // namespace kiln::engine
