#pragma once
#include <cstddef>
#include <span>

#include "kiln/basis.hpp"
#include "kiln/mesh.hpp"
#include "kiln/numbering.hpp"
#include "kiln/restriction.hpp"

namespace kiln {

/// What gives a vector its meaning as a function on a mesh: a restriction and a basis.
class Space {
 public:
  Space(Restriction restriction, Basis basis);

  /// Continuous polynomials of the given order, integrated with order + 2 Gauss points. The cells
  /// are all of one shape; on simplices, `Basis::on_cell` says what a rule stands for.
  Space(const Device& device, const Mesh& mesh, int order, int components = 1);

  /// Continuous polynomials on nodes that are numbered already, with any rule.
  Space(const Device& device, const Mesh& mesh, const Numbering& numbering, const Quadrature& rule,
        int components = 1, ComponentOrder order = ComponentOrder::blocked);

  [[nodiscard]] const Restriction& restriction() const noexcept { return restriction_; }
  [[nodiscard]] const Basis& basis() const noexcept { return basis_; }
  [[nodiscard]] const Device& device() const noexcept { return restriction_.device(); }
  /// On a part of a mesh, this joins each node to its copies on other ranks.
  [[nodiscard]] const GatherScatter& gather_scatter() const noexcept {
    return restriction_.gather_scatter();
  }
  /// The entries of a vector.
  [[nodiscard]] std::size_t size() const noexcept { return restriction_.size(); }

  /// The same vectors, evaluated at other points.
  [[nodiscard]] Space with_rule(const Quadrature& rule) const;

  /// The same vectors, seen on some of the elements' faces: a space of one dimension less.
  [[nodiscard]] Space on_faces(std::span<const Face> faces) const;

 private:
  Restriction restriction_;
  Basis basis_;
};

/// A function on a mesh: a vector and its space.
struct Function {
  Space space;
  Memory values;

  [[nodiscard]] Function on_faces(std::span<const Face> faces) const {
    return {space.on_faces(faces), values};
  }
};

/// The map from the reference element into the mesh, evaluated at the points of `rule`. Its value
/// is the position, and its gradient the transposed Jacobian: [d][c] is dx_c / dX_d.
[[nodiscard]] Function coordinates(const Device& device, const Mesh& mesh, const Quadrature& rule);

/// Values that are stored at quadrature points, such as geometric factors.
struct PointData {
  /// Uninitialised values at the points of `space`, laid out for operators with `options`.
  PointData(const Space& space, int components, const OperatorOptions& options = {});
  PointData(Restriction layout, Memory memory)
      : restriction(std::move(layout)), values(std::move(memory)) {}

  Restriction restriction;
  Memory values;  ///< Of double or float.
};

}  // namespace kiln
