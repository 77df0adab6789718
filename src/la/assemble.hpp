#pragma once
#include "kiln/operator.hpp"
#include "la/entries.hpp"
#include "la/sparse.hpp"

namespace kiln::la {

/// The elements' matrices of an FP64 operator, where the host can read them.
class ElementValues {
 public:
  explicit ElementValues(Operator a);

  [[nodiscard]] const Operator& owner() const { return a_; }
  /// In the order of the part's `engine::ElementMatrices`.
  [[nodiscard]] const double* of_part(std::size_t part) const;

 private:
  Operator a_;
  Buffer<double> values_;
  std::vector<double> copy_;  ///< In place of those, if the host cannot reach them.
};

/// This rank's terms of the operator, with a block for each pair of nodes. The components are
/// those of its input and of its output; one component suits any operator.
[[nodiscard]] BlockSparse assemble(const ElementValues& values, const Components& components = {});

}  // namespace kiln::la
