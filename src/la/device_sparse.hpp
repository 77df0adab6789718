#pragma once
#include "kiln/device.hpp"
#include "la/sparse.hpp"

namespace kiln::la {

/// Copies sparse matrices to a device, where they multiply vectors of doubles.
class SparseUploader {
 public:
  using Multiply = std::function<void(const Memory& x, const Memory& y)>;

  explicit SparseUploader(Device device);

  /// y = A x, or else y += A x.
  [[nodiscard]] Multiply operator()(const Sparse& a, bool adds = false) const;

 private:
  Device device_;
  Kernel multiply_;
};

}  // namespace kiln::la
