#pragma once
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "solvers/equations/parts.hpp"

namespace kiln::model {

/// The connected parts of a mesh in which any constant could be added to u. In each, the load is
/// balanced and one vertex is held at zero, which leaves the solver a definite problem; then the
/// solution is shifted to a mean of zero.
class FloatingParts {
 public:
  /// For each element: its part, and whether something in it rules out a constant.
  FloatingParts(fe::FunctionSpace space, const std::vector<std::int32_t>& parts,
                std::span<const std::uint8_t> anchors);

  [[nodiscard]] bool empty() const { return !parts_; }

  [[nodiscard]] Region pinned_vertices() const;

  /// Takes from each part's source the constant that makes its two loads sum to zero. `source` is
  /// the load without the boundary's share. Throws if the imbalance is more than a discretisation
  /// explains, and else returns the greatest, as a fraction of the load's size.
  double balance(std::span<const double> source, const Buffer<double>& film_load,
                 const Buffer<double>& load) const;

  void remove_means(const Buffer<double>& u) const;

 private:
  /// Takes from each floating part of y the multiple of x that has the part's total.
  void remove(std::vector<double> totals, const std::vector<double>& x,
              std::vector<double>& y) const;

  fe::FunctionSpace space_;
  std::optional<solvers::Parts> parts_;  ///< Floating or not; nothing if none floats.
  std::vector<std::int64_t> firsts_;     ///< Each one's first element, or -1 if it is anchored.
  std::vector<std::int32_t> pinned_;     ///< Those of `firsts_` that this rank has.
  std::vector<double> volumes_;          ///< The integral of each basis function.
  std::vector<double> part_volumes_;
};

}  // namespace kiln::model
