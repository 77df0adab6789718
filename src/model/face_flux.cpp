#include "model/face_flux.hpp"

#include <algorithm>
#include <cmath>

#include "element/algebra.hpp"

namespace kiln::model {
namespace {

double length(const fe::Point& a) { return std::hypot(a[0], a[1], a[2]); }

fe::Point weighted_normal(const fem::Patch& patch) {
  const fe::ReferenceCell& cell = fe::reference_cell(patch.shape);
  const fe::Frame sides = cell.embedding(patch.dimension, patch.index).tangents;
  const double scale = patch.dimension == 0   ? 1
                       : patch.dimension == 1 ? length(sides[0])
                                              : length(fe::cross(sides[0], sides[1]));
  fe::Point normal = cell.outward_normal(patch.index);
  for (double& entry : normal) entry *= scale;
  return normal;
}

}  // namespace

FaceIntegrals::FaceIntegrals(const Model& model, const Wall& wall, const fem::Patch& patch,
                             int degree)
    : model_(model),
      wall_(wall),
      patch_(patch),
      rule_(rule_on(patch, degree)),
      normal_(weighted_normal(patch)),
      table_(model.dofs().element(patch.shape).tabulate(rule_.points)),
      dofs_(model.dofs().element(patch.shape).closure_dofs(patch.dimension, patch.index)),
      g_(sample(wall.is_dirichlet() ? 0 : wall.value.value, model.mesh, patch, rule_.points)),
      h_(sample(wall.is_dirichlet() ? 1 : wall.transfer.value, model.mesh, patch, rule_.points)) {
  // k may jump at the face, and is wanted as its own element sees it.
  const fe::Point centre = centre_of(patch.shape, patch.dimension + 1, 0);
  std::vector<fe::Point> inside = rule_.points;
  for (fe::Point& point : inside) {
    for (int axis = 0; axis < 3; ++axis) point[axis] += 1e-10 * (centre[axis] - point[axis]);
  }
  k_ = sample(model.diffusivity.coefficient(), model.mesh, patch, inside);
}

FaceIntegrals::Place FaceIntegrals::place(std::size_t index, std::size_t point) const {
  Place here{model_.mesh.tangents(patch_.elements[index], rule_.points[point])};
  for (int axis = 0; axis < 3; ++axis) {
    const fe::Point side = fe::cross(here.tangents[(axis + 1) % 3], here.tangents[(axis + 2) % 3]);
    for (int i = 0; i < 3; ++i) here.normal[i] += rule_.weights[point] * normal_[axis] * side[i];
  }
  here.area = length(here.normal);
  return here;
}

double FaceIntegrals::integral(std::size_t index, std::span<const double> values) const {
  const std::size_t points = rule_.points.size();
  double sum = 0;
  for (std::size_t q = 0; q < points; ++q) sum += place(index, q).area * values[index * points + q];
  return sum;
}

double FaceIntegrals::flux(std::size_t index) const { return integral(index, g_); }
double FaceIntegrals::transfer(std::size_t index) const { return integral(index, h_); }

bool FaceIntegrals::is_stiff(std::size_t index) const {
  constexpr double stiff = 100;
  const std::size_t points = rule_.points.size();
  double area = 0;
  for (std::size_t q = 0; q < points; ++q) area += place(index, q).area;
  const fe::Frame frame = model_.mesh.tangents(patch_.elements[index],
                                               centre_of(patch_.shape, patch_.dimension + 1, 0));
  const double volume =
      fe::reference_cell(patch_.shape).volume * fe::dot(frame[0], fe::cross(frame[1], frame[2]));
  const double k = std::ranges::max(std::span(k_).subspan(index * points, points));
  return transfer(index) * volume > stiff * area * area * k;
}

std::vector<double> FaceIntegrals::flows(std::size_t index, std::span<const double> v,
                                         double datum) const {
  const auto points = static_cast<int>(rule_.points.size());
  const bool uses_gradient = wall_.is_dirichlet() || is_stiff(index);
  std::vector<double> flows(dofs_.size());
  for (int q = 0; q < points; ++q) {
    const Place here = place(index, q);
    const std::size_t at = index * points + q;
    double flux = 0;
    if (uses_gradient) {
      fe::Point slope{};
      for (int axis = 0; axis <= patch_.dimension; ++axis) {
        for (int n = 0; n < std::ssize(v); ++n) {
          slope[axis] += table_.derivatives(axis * points + q, n) * (v[n] - v[0]);
        }
      }
      flux =
          k_[at] * fe::dot(push_forward(fe::Mapping::covariant, here.tangents, slope), here.normal);
    } else {
      flux = std::fma(-h_[at], datum, g_[at]);
      for (const int dof : dofs_) flux -= h_[at] * table_.values(q, dof) * v[dof];
      flux *= here.area;
    }
    if (!std::isfinite(flux)) continue;
    for (std::size_t i = 0; i < dofs_.size(); ++i) flows[i] += table_.values(q, dofs_[i]) * flux;
  }
  return flows;
}

}  // namespace kiln::model
