#pragma once
#include <cstdint>
#include <span>
#include <vector>

#include "kiln/space.hpp"

namespace kiln::solve {

/// The connected parts of a mesh in which any constant could be added to u. In each, the load is
/// balanced and one vertex is held at zero, which leaves the solver a definite problem; then the
/// solution is shifted to a mean of zero.
class FloatingParts {
 public:
  /// `anchors` says, for each element, whether something in it rules out a constant.
  FloatingParts(Mesh mesh, std::span<const PeriodicFace> joined, const std::vector<bool>& anchors);

  [[nodiscard]] bool empty() const { return first_elements_.empty(); }

  [[nodiscard]] std::vector<std::int32_t> pinned_nodes(const Numbering& numbering) const;

  /// Takes from each part's source the constant that makes its two loads sum to zero. `source` is
  /// the load without the boundary's share. Throws if the imbalance is more than a discretisation
  /// explains, and else returns the greatest, as a fraction of the load's size.
  double balance(const Numbering& numbering, const Space& space, const Function& geometry,
                 std::span<const double> source, const Buffer<double>& film_load,
                 const Buffer<double>& load) const;

  void remove_means(const Numbering& numbering, const Space& space, const Function& geometry,
                    std::span<double> u) const;

 private:
  /// For each node, the index of its floating part, or -1.
  [[nodiscard]] std::vector<std::int32_t> node_parts(const Numbering& numbering) const;

  Mesh mesh_;
  int all_parts_ = 0;                         // Floating or not.
  std::vector<std::int32_t> first_elements_;  // For each floating part; -1 on other ranks.
  std::vector<std::int32_t> element_parts_;   // As `node_parts`.
};

}  // namespace kiln::solve
