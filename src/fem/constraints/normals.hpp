#pragma once
#include <cmath>

#include "element/algebra.hpp"
#include "fem/sampler.hpp"

namespace kiln::fem {

[[nodiscard]] inline double length(const fe::Point& vector) {
  return std::sqrt(fe::dot(vector, vector));
}
[[nodiscard]] inline fe::Point unit(const fe::Point& vector) {
  return fe::operator*(1 / length(vector), vector);
}

/// The normals at the nodes of a Lagrange element on some faces.
struct FaceNodes {
  FaceNodes(const std::shared_ptr<const MeshDomain>& domain, const fe::Element& element,
            Patch faces);

  /// Appends the scalar of `sampler` at each node, or its vector's part along `areas`.
  void add_values(const Sampler& sampler, const Mesh& mesh, std::string_view what,
                  std::vector<double>& values) const;

  Patch patch;
  std::vector<int> dofs;
  std::vector<fe::Point> points;
  /// Both are [face][dof]. The second is the integral of the normal times the node's function, so
  /// that a velocity across their sum carries no flux, and a uniform pressure exerts no force.
  std::vector<fe::Point> normals;
  std::vector<fe::Point> areas;
};

}  // namespace kiln::fem
