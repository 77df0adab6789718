#pragma once
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "form/scalar.hpp"

namespace kiln::form {

/// Evaluates scalars on the host, at many points at once. Threads may share one.
class Tape {
 public:
  explicit Tape(std::span<const Scalar> results);

  /// The leaves, or slots, whose values it needs.
  [[nodiscard]] const std::vector<Scalar>& inputs() const noexcept { return inputs_; }
  [[nodiscard]] std::size_t result_count() const noexcept { return results_.size(); }

  /// Each input and each result is an array of `points` values. No result may overlap an input.
  void run(std::size_t points, std::span<const double* const> inputs,
           std::span<double* const> results) const;

 private:
  /// Values lie in rows: first the inputs', then the numbers', then those that steps reuse.
  struct Step {
    Op op;
    const MathFunction* function;
    std::array<int, 3> operands;
    int row;
  };

  std::vector<Scalar> inputs_;
  std::vector<double> numbers_;
  std::vector<Step> steps_;
  std::vector<int> results_;
  int rows_ = 0;
};

/// The results at one point, where `value_of` gives each input.
[[nodiscard]] std::vector<double> evaluate(const Tape& tape,
                                           const std::function<double(const Scalar&)>& value_of);

}  // namespace kiln::form
