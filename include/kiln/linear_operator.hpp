#pragma once
#include <cstddef>
#include <functional>
#include <optional>

#include "kiln/gather_scatter.hpp"
#include "kiln/operator.hpp"

namespace kiln {

/// A linear map from vectors on a device to vectors of the same size and precision: what the
/// solvers take as a matrix or as a preconditioner. Copies share what they were made from.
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

  /// `a` must be square.
  LinearOperator(const Operator& a);
  LinearOperator(Device device, std::size_t size, Apply apply,
                 Precision precision = Precision::fp64);

  /// The same map with a diagonal, which Jacobi's preconditioner needs.
  [[nodiscard]] LinearOperator with_diagonal(Diagonal diagonal) const;
  /// The same map, on vectors that are spread over ranks. Entries that `joined` joins hold equal
  /// values, in the input and in the output, and solvers count them once.
  [[nodiscard]] LinearOperator with_gather_scatter(GatherScatter joined) const;

  [[nodiscard]] const GatherScatter& gather_scatter() const noexcept { return joined_; }
  [[nodiscard]] const Device& device() const noexcept { return device_; }
  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] Precision precision() const noexcept { return precision_; }

  /// An uninitialised vector of the map's size and precision.
  [[nodiscard]] Memory allocate_vector() const;

  void apply(const Memory& x, const Memory& y) const;

  [[nodiscard]] bool has_diagonal() const noexcept { return static_cast<bool>(diagonal_); }
  void diagonal(const Memory& result) const;

  /// The operator that the map was made from, if it is a single one.
  [[nodiscard]] const std::optional<Operator>& single() const noexcept { return single_; }

 private:
  Device device_;
  std::size_t size_;
  Precision precision_;
  Apply apply_;
  Diagonal diagonal_;
  GatherScatter joined_;
  std::optional<Operator> single_;
};

}  // namespace kiln
