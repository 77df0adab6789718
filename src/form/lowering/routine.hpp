#pragma once
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "form/lowering/port.hpp"
#include "form/tape.hpp"
#include "kiln/point_function.hpp"

namespace kiln::form {

/// One point function. What depends on constants alone is its context, which the host works out.
class Routine {
 public:
  /// `outputs` has the entries of each output. It takes `inputs` even where it does not use them.
  Routine(const std::vector<std::vector<Scalar>>& outputs, const Ports& ports,
          std::vector<Port> inputs = {});

  [[nodiscard]] const std::vector<Port>& inputs() const noexcept { return inputs_; }
  [[nodiscard]] int operations() const noexcept { return operations_; }
  [[nodiscard]] int flops() const noexcept { return flops_; }

  /// As text, and as a twin on the host. Its context holds zeros.
  [[nodiscard]] PointFunction function(const std::string& name) const;

  /// Empty if it has none. `numbers_of` gives a constant's.
  [[nodiscard]] std::vector<double> context(
      const std::function<std::span<const double>(const Symbol&)>& numbers_of) const;
  [[nodiscard]] bool has_context() const noexcept { return !constants_.empty(); }

 private:
  [[nodiscard]] int input_of(const Scalar& slot) const;
  [[nodiscard]] std::string text(const std::string& name) const;
  [[nodiscard]] HostFunction twin() const;

  Ports ports_;
  std::vector<Port> inputs_;
  std::vector<int> output_sizes_;
  std::vector<Scalar> results_;
  std::vector<Scalar> constants_;
  int operations_ = 0;
  int flops_ = 0;
};

}  // namespace kiln::form
