#pragma once
#include <optional>

#include "engine/reals.hpp"
#include "kiln/basis.hpp"

namespace kiln::engine {

/// One evaluation of a basis, or its transpose, as one launch of kernels/contract.okl. Of a basis
/// from tables it takes a single `quantity`.
class Contraction {
 public:
  Contraction(const Basis& basis, Evaluation evaluation, int quantity, bool is_transposed);

  /// Does nothing and returns false until the work is large, or has added up; and always if the
  /// elements are too large, or there is no compiler.
  bool try_run(const Device& device, Precision precision, std::size_t blocks, bool add,
               const Memory& from, const Memory& to);

 private:
  [[nodiscard]] Kernel build(const Device& device, Precision precision) const;

  int dimension_;
  int nodes_;  ///< Along an axis, as is the next.
  int points_;
  bool is_gradient_;
  bool is_transposed_;
  std::vector<double> matrices_;
  std::size_t products_ = 0;  ///< Asked for so far.
  std::optional<Kernel> kernel_;
};

}  // namespace kiln::engine
