#pragma once
#include <memory>

#include "kiln/device.hpp"

namespace kiln {

/// Level-1 BLAS on one device. The vectors of a call are all `Buffer<double>` or all
/// `Buffer<float>`, and have one size; one that is written may not overlap another.
///
/// A sum is taken in an order that depends only on the size and the kind of device, so it is
/// bit-identical from run to run and at any thread count. Calls that return a number wait for it.
/// Copies share their scratch space, at which host threads and streams take turns.
class VectorKernels {
 public:
  /// The kernels of a precision are built at its first use.
  explicit VectorKernels(const Device& device);

  /// y = x
  void copy(const Memory& x, const Memory& y) const;
  /// x = alpha x
  void scale(double alpha, const Memory& x) const;
  /// y = y + alpha x
  void axpy(double alpha, const Memory& x, const Memory& y) const;

  /// The sum of x y, or of w x y.
  [[nodiscard]] double dot(const Memory& x, const Memory& y) const;
  [[nodiscard]] double weighted_dot(const Memory& w, const Memory& x, const Memory& y) const;

  /// The root of the sum of x x, or of w x x. It is right even if those squares overflow or vanish.
  [[nodiscard]] double norm(const Memory& x) const;
  [[nodiscard]] double weighted_norm(const Memory& w, const Memory& x) const;

  /// y = y + alpha x, and the sum of w y y for the new y, in one pass.
  [[nodiscard]] double axpy_weighted_dot(double alpha, const Memory& x, const Memory& y,
                                         const Memory& w) const;

  /// These leave the sum in `result`, one entry of the vectors' type, and do not wait.
  void dot(const Memory& x, const Memory& y, const Memory& result) const;
  void weighted_dot(const Memory& w, const Memory& x, const Memory& y, const Memory& result) const;
  void axpy_weighted_dot(double alpha, const Memory& x, const Memory& y, const Memory& w,
                         const Memory& result) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln
