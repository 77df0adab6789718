#include "fem/constraints/normals.hpp"

#include "fem/interpolation.hpp"
#include "kiln/element/rule.hpp"

namespace kiln::fem {

using fe::operator+;
using fe::operator*;

FaceNodes::FaceNodes(const std::shared_ptr<const MeshDomain>& domain, const fe::Element& element,
                     Patch faces)
    : patch(std::move(faces)), dofs(element.closure_dofs(patch.dimension, patch.index)) {
  const fe::ReferenceCell& cell = element.cell();
  for (const int dof : dofs) points.push_back(element.interpolation_points()[dof]);
  const fe::Embedding place = cell.embedding(patch.dimension, patch.index);
  const fe::Rule rule = fe::quadrature(cell.entity(patch.dimension, patch.index).type,
                                       element.order() + 2 * domain->mesh().geometry_order() - 1);
  std::vector<fe::Point> sites;
  for (const fe::Point& point : rule.points) sites.push_back(place(point));
  const DenseMatrix functions = element.tabulate(sites).values;
  sites.insert(sites.end(), points.begin(), points.end());
  const int count = functions.rows;

  // Some functions, as at the corners of a quadratic triangle, have next to no integral. On a
  // curved face its direction is then noise, and the normal at the node stands in.
  const double least =
      0.1 * fe::reference_cell(rule.cell).volume / static_cast<double>(dofs.size());
  std::vector<double> integrals(dofs.size());
  for (std::size_t j = 0; j < dofs.size(); ++j) {
    for (int q = 0; q < count; ++q) integrals[j] += rule.weights[q] * functions(q, dofs[j]);
  }

  // Nanson's formula takes the reference normal to the mesh by the transpose of Piola's pull-back.
  const fe::Point reference =
      length(fe::facet_normal(place.tangents, cell.dimension)) * cell.outward_normal(patch.index);
  const int width = domain->space_dimension;
  normals.resize(patch.elements.size() * dofs.size());
  areas.resize(normals.size());
  const Sampler sampler(domain, {}, fe::Mapping::contravariant);
  sampler.run(patch, sites, [&](const Sampler::Batch& batch) {
    std::vector<fe::Point> scaled(sites.size());
    for (std::size_t i = 0; i < batch.count; ++i) {
      for (std::size_t p = 0; p < sites.size(); ++p) {
        scaled[p] = {};
        for (int k = 0; k < cell.dimension * width; ++k) {
          scaled[p][k % width] += reference[k / width] * batch(k, p, i);
        }
      }
      for (std::size_t j = 0, slot = (batch.first + i) * dofs.size(); j < dofs.size();
           ++j, ++slot) {
        normals[slot] = unit(scaled[count + j]);
        if (integrals[j] < least) areas[slot] = least * scaled[count + j];
        for (int q = 0; q < count && integrals[j] >= least; ++q) {
          areas[slot] = areas[slot] + rule.weights[q] * functions(q, dofs[j]) * scaled[q];
        }
      }
    }
  });
}

void FaceNodes::add_values(const Sampler& sampler, const Mesh& mesh, std::string_view what,
                           std::vector<double>& values) const {
  const std::vector<double> given = sampler.values(patch, points);
  const std::size_t width = given.size() / areas.size();
  for (std::size_t slot = 0; slot < areas.size(); ++slot) {
    fe::Point vector{};
    std::copy_n(&given[slot * width], width, vector.begin());
    values.push_back(width == 1 ? vector[0] : fe::dot(vector, unit(areas[slot])));
    check_finite(values.back(), mesh, patch.elements[slot / dofs.size()],
                 points[slot % dofs.size()], what);
  }
}

}  // namespace kiln::fem
