#pragma once
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "kiln/fem/function_space.hpp"

namespace kiln::model {

/// The connected parts of a mesh in which any constant could be added to u. In each, the load is
/// balanced and one vertex is held at zero, which leaves the solver a definite problem; then the
/// solution is shifted to a mean of zero.
class FloatingParts {
 public:
  /// `anchors` says, for each element, whether something in it rules out a constant.
  FloatingParts(fe::FunctionSpace space, std::span<const std::uint8_t> anchors);

  [[nodiscard]] bool empty() const { return first_elements_.empty(); }

  [[nodiscard]] Region pinned_vertices() const;

  /// Takes from each part's source the constant that makes its two loads sum to zero. `source` is
  /// the load without the boundary's share. Throws if the imbalance is more than a discretisation
  /// explains, and else returns the greatest, as a fraction of the load's size.
  double balance(std::span<const double> source, const Buffer<double>& film_load,
                 const Buffer<double>& load) const;

  void remove_means(std::span<double> u) const;

 private:
  /// For each part, the sum of `term` over its nodes on all ranks.
  [[nodiscard]] std::vector<double> sums(const std::function<double(std::size_t)>& term) const;

  fe::FunctionSpace space_;
  int all_parts_ = 0;                         ///< Floating or not.
  std::vector<std::int32_t> first_elements_;  ///< For each floating part; -1 on other ranks.
  std::vector<std::int32_t> node_parts_;      ///< The index of each node's floating part, or -1.
  std::vector<double> volumes_;               ///< The integral of each basis function.
};

}  // namespace kiln::model
