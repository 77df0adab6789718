#pragma once
#include <span>
#include <vector>

#include "model/system.hpp"

namespace kiln::model {

/// Integrals over the faces of a patch that have one condition, on the host.
class FaceIntegrals {
 public:
  FaceIntegrals(const Model& model, const Wall& wall, const fem::Patch& patch, int degree);

  /// Of G, or of H, over the face of the patch's element `index`. Dirichlet faces have an H of 1.
  [[nodiscard]] double flux(std::size_t index) const;
  [[nodiscard]] double transfer(std::size_t index) const;

  /// The face's estimate of the flux at each of its nodes, where u at the element's nodes is `v`
  /// plus the datum. That is G - H u; but where H is far above the element's own conductance, the
  /// difference is all rounding and discretisation, so the gradient stands in, as it does on a
  /// Dirichlet face.
  [[nodiscard]] std::vector<double> flows(std::size_t index, std::span<const double> v,
                                          double datum) const;

 private:
  struct Place {
    fe::Frame tangents;
    fe::Point normal;  ///< As long as the area that the point stands for.
    double area;
  };

  [[nodiscard]] Place place(std::size_t index, std::size_t point) const;
  [[nodiscard]] double integral(std::size_t index, std::span<const double> values) const;
  [[nodiscard]] bool is_stiff(std::size_t index) const;

  const Model& model_;
  const Wall& wall_;
  const fem::Patch& patch_;
  fe::Rule rule_;
  fe::Point normal_;  ///< In the reference cell, as long as a unit of the rule's weights.
  fe::Table table_;
  std::vector<int> dofs_;          ///< On the face.
  std::vector<double> g_, h_, k_;  ///< [element][point]
};

}  // namespace kiln::model
