#pragma once
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kiln/quadrature.hpp"

namespace kiln::bench {

/// One of the CEED bake-off problems BP1 to BP6, or of their kernels BK1 to BK6.
struct Problem {
  int number = 1;
  /// A BK: every element has nodes of its own, and there is no solver.
  bool element_local = false;
  /// Poisson plus a mass term, which stores one more value at each point.
  bool mass_term = false;
  int dimension = 3;
  int order = 1;

  /// Reads a name such as "bp5".
  [[nodiscard]] static std::optional<Problem> named(std::string_view name);
  [[nodiscard]] static std::vector<std::string> names();
  [[nodiscard]] std::string name() const;

  [[nodiscard]] int components() const { return number % 2 == 0 ? 3 : 1; }
  [[nodiscard]] bool has_stiffness() const { return number >= 3; }
  [[nodiscard]] bool has_mass() const { return !has_stiffness() || mass_term; }
  [[nodiscard]] bool has_dirichlet_boundary() const { return has_stiffness() && !element_local; }
  /// Lobatto points at the nodes, instead of Gauss points.
  [[nodiscard]] bool is_collocated() const { return number >= 5; }
  [[nodiscard]] int points_1d() const { return is_collocated() ? order + 1 : order + 2; }
  [[nodiscard]] Quadrature rule() const;
  [[nodiscard]] int element_nodes() const;
  [[nodiscard]] int element_points() const;
  [[nodiscard]] int values_per_point() const;

  /// The least traffic of one apply with stored geometry: the point data, one 32-bit index for each
  /// element node (none for a BK), the input and the output.
  [[nodiscard]] double least_bytes(std::int64_t elements, std::int64_t dofs,
                                   int scalar_bytes) const;

  /// The operations of one apply by plain sum factorisation, with derivatives taken at the points.
  [[nodiscard]] double flops(std::int64_t elements) const;
};

/// Where the components of a node lie in a vector.
struct Layout {
  std::int64_t node_stride = 1;
  std::int64_t component_stride = 0;
  /// If not 0, each element's nodes are together, as [element][component][node]; this is their
  /// count, and `node_stride` is that of the first node of each element.
  std::int64_t element_nodes = 0;

  [[nodiscard]] std::size_t operator()(std::int64_t node, int component) const {
    const std::int64_t within = element_nodes == 0 ? 0 : node % element_nodes;
    return static_cast<std::size_t>((node - within) * node_stride + within +
                                    component * component_stride);
  }
};

/// `base` to a small power.
[[nodiscard]] constexpr int power(int base, int exponent) {
  return exponent == 0 ? 1 : base * power(base, exponent - 1);
}

}  // namespace kiln::bench
