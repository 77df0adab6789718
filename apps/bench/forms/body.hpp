#pragma once
#include <array>
#include <vector>

#include "kiln/element/element.hpp"
#include "kiln/element/rule.hpp"
#include "kiln/numbering.hpp"

namespace kiln::bench {

enum class Equation : std::uint8_t { poisson, elasticity, neo_hookean };

/// Lame's parameters.
constexpr double shear_modulus = 0.8;
constexpr double first_modulus = 1.2;

/// A 3 x 3 matrix, by rows.
using Tensor = std::array<double, 9>;

[[nodiscard]] Tensor transposed(const Tensor& a);
[[nodiscard]] Tensor product(const Tensor& a, const Tensor& b);
[[nodiscard]] double determinant(const Tensor& a);
[[nodiscard]] Tensor inverse(const Tensor& a);

/// A cube of `side`^3 cubes with displaced corners, each cut into six tetrahedra from a corner
/// that is drawn at random. Its cells are affine, and no two are alike or alike connected.
[[nodiscard]] Mesh random_tetrahedra(std::int64_t side);

/// An equation on a mesh of one shape, as plain host arrays. Components are interleaved.
struct Body {
  Body(Equation of, const Mesh& on, int order);

  [[nodiscard]] int components() const { return equation == Equation::poisson ? 1 : 3; }
  [[nodiscard]] int points() const { return static_cast<int>(rule.points.size()); }
  [[nodiscard]] bool is_affine() const {
    return rule.cell == Shape::tetrahedron && mesh.geometry_order() == 1;
  }

  /// At one point: [i][d] is the derivative of coordinate i along axis d of the reference cell.
  [[nodiscard]] Tensor jacobian(std::int32_t element, int point) const;
  /// The same of a vector's components.
  [[nodiscard]] Tensor slopes(std::span<const double> vector, std::int32_t element,
                              int point) const;
  /// The deformation gradient at `state`, given the inverse of the Jacobian.
  [[nodiscard]] Tensor deformation(const Tensor& inverse_jacobian, std::int32_t element,
                                   int point) const;

  /// The indices, the vectors, and the least that describes the geometry of a cell or a point.
  [[nodiscard]] double least_bytes(int scalar_bytes) const;

  /// How far `output` is from the operator applied to `input` by plain loops, at a sample of the
  /// nodes. It is NaN if any value of `output` is.
  [[nodiscard]] double error(std::span<const double> input, std::span<const double> output) const;

  Equation equation;
  Mesh mesh;
  int degree;  ///< Of the rule.
  fe::Rule rule;
  Numbering numbering;
  fe::Table table;
  fe::Table geometry_table;
  std::vector<double> state;  ///< The displacement at which the neo-Hookean law is linearised.
};

}  // namespace kiln::bench
