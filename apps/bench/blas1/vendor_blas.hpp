#pragma once
#include <memory>
#include <string>

#include "kiln/device.hpp"

namespace kiln::bench {

/// The level-1 routines of the BLAS that a device's vendor tunes, on vectors of float or double.
class VendorBlas {
 public:
  /// cuBLAS or OpenBLAS. Throws `ErrorKind::unavailable` if the device has neither.
  [[nodiscard]] static std::unique_ptr<VendorBlas> open(const Device& device, ElementType type);
  virtual ~VendorBlas() = default;

  [[nodiscard]] virtual std::string name() const = 0;
  virtual void copy(const Memory& x, const Memory& y) const = 0;
  virtual void scal(double alpha, const Memory& x) const = 0;
  virtual void axpy(double alpha, const Memory& x, const Memory& y) const = 0;
  [[nodiscard]] virtual double dot(const Memory& x, const Memory& y) const = 0;
  [[nodiscard]] virtual double nrm2(const Memory& x) const = 0;
  /// y = diag(w) x, which BLAS needs for any weighted sum.
  virtual void multiply(const Memory& w, const Memory& x, const Memory& y) const = 0;
};

}  // namespace kiln::bench
