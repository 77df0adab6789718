#pragma once
#include <cstdint>
#include <span>

#include "bench/bakeoff/problem.hpp"
#include "kiln/partition.hpp"

namespace kiln::bench {

/// A problem on a mesh, as plain host arrays.
struct Discretisation {
  Problem problem;
  Mesh mesh;
  std::span<const std::int32_t> element_nodes;
  std::int32_t node_count = 0;
  Layout layout;
  /// For each node, whether a Dirichlet condition fixes it. Empty if none does.
  std::span<const std::uint8_t> fixed;
  SharedNodes shared;

  [[nodiscard]] bool is_fixed(std::int32_t node) const {
    return !fixed.empty() && fixed[node] != 0;
  }
};

/// How far `output` is from the operator applied to `input` by plain serial loops, at the nodes
/// that are not fixed. On a large mesh it compares the nodes of eight runs of elements, the first
/// and last among them. It is NaN if any value of `output` is. On a part of a mesh it is
/// collective, and compares a sample of the nodes that ranks share too.
[[nodiscard]] double reference_error(const Discretisation& discretisation,
                                     std::span<const double> input, std::span<const double> output);

}  // namespace kiln::bench
