#pragma once
#include <cstddef>
#include <functional>
#include <optional>

#include "kiln/gather_scatter.hpp"
#include "kiln/operator.hpp"

namespace kiln {

/// A linear map between vectors of one precision on a device: what the solvers take as a matrix or
/// as a preconditioner. Copies share what they were made from. `kiln/la/algebra.hpp` combines them.
///
///   const LinearOperator shifted(device, n, [=](const Memory& x, const Memory& y) {
///     a.apply(x, y);
///     vectors.axpy(shift, x, y);
///   });
class LinearOperator {
 public:
  /// Overwrites y with the image of x, in order on the device's stream. They do not overlap.
  using Apply = std::function<void(const Memory& x, const Memory& y)>;
  /// Overwrites its argument with the diagonal.
  using Diagonal = std::function<void(const Memory& result)>;

  LinearOperator(const Operator& a);
  /// A square map.
  LinearOperator(Device device, std::size_t size, Apply apply,
                 Precision precision = Precision::fp64);
  LinearOperator(Device device, std::size_t output_size, std::size_t input_size, Apply apply,
                 Precision precision = Precision::fp64);

  /// The same map with a diagonal, which Jacobi's preconditioner needs.
  [[nodiscard]] LinearOperator with_diagonal(Diagonal diagonal) const;
  /// The same map with a way to add its image to y that needs no vector in between.
  [[nodiscard]] LinearOperator with_apply_add(Apply apply_add) const;
  /// The same map with a transpose. A symmetric map may give itself.
  [[nodiscard]] LinearOperator with_transpose(const LinearOperator& transpose) const;
  /// The same map, on vectors that are spread over ranks. Entries that `joined` joins hold equal
  /// values, in the input and in the output, and solvers count them once.
  [[nodiscard]] LinearOperator with_gather_scatter(GatherScatter joined) const;
  [[nodiscard]] LinearOperator with_gather_scatter(GatherScatter output, GatherScatter input) const;

  [[nodiscard]] const Device& device() const noexcept { return device_; }
  [[nodiscard]] Precision precision() const noexcept { return precision_; }
  /// Of the output.
  [[nodiscard]] std::size_t size() const noexcept { return output_size_; }
  [[nodiscard]] const GatherScatter& gather_scatter() const noexcept { return output_joined_; }
  [[nodiscard]] std::size_t input_size() const noexcept { return input_size_; }
  [[nodiscard]] const GatherScatter& input_gather_scatter() const noexcept { return input_joined_; }

  /// An uninitialised vector of the map's precision, for its output or its input.
  [[nodiscard]] Memory allocate_vector() const;
  [[nodiscard]] Memory allocate_input() const;

  void apply(const Memory& x, const Memory& y) const;
  void apply_add(const Memory& x, const Memory& y) const;

  [[nodiscard]] bool has_diagonal() const noexcept { return static_cast<bool>(diagonal_); }
  void diagonal(const Memory& result) const;

  [[nodiscard]] bool has_transpose() const noexcept { return static_cast<bool>(transpose_); }
  [[nodiscard]] LinearOperator transposed() const;

  /// The operator that the map was made from, if it is a single one.
  [[nodiscard]] const std::optional<Operator>& single() const noexcept { return single_; }

 private:
  struct Scratch;
  void check_vectors(const Memory& x, const Memory& y) const;

  Device device_;
  std::size_t output_size_, input_size_;
  Precision precision_;
  Apply apply_, apply_add_;
  Diagonal diagonal_;
  GatherScatter output_joined_, input_joined_;
  std::optional<Operator> single_;
  std::shared_ptr<const LinearOperator> transpose_;
  std::shared_ptr<Scratch> scratch_;
};

}  // namespace kiln
