// Nedelec's and Raviart-Thomas's elements. A DoF projects a tangential or normal part onto the
// polynomials of an entity, and takes the value at a node. Being moments, the DoFs commute with the
// derivatives; lying at symmetric nodes, they are only permuted when the entity is turned.
#include <algorithm>

#include "element/definition.hpp"
#include "element/nodes.hpp"
#include "kiln/element/rule.hpp"

namespace kiln::fe {
namespace {

Index degrees(int axis, int along, int across) {
  Index result{across, across, across};
  result[axis] = along;
  return result;
}

/// An orthogonal polynomial times a vector field: the unit vector e along `axis` or, if it is
/// raised, x cross e for Nedelec's space and x for Raviart-Thomas's.
struct Generator {
  Index degrees{};
  int axis = 0;
  bool is_raised = false;
};

std::vector<Generator> generators(const ReferenceCell& cell, int order, bool is_nedelec) {
  const Collapse collapse(cell.type);
  const int extra = cell.is_tensor() ? 1 : 0;
  std::vector<Generator> found;
  for (int axis = 0; axis < cell.dimension; ++axis) {
    const int along = order - 1 + (is_nedelec ? 0 : extra);
    const int across = order - 1 + (is_nedelec ? extra : 0);
    for (const Index& index : collapse.lattice(degrees(axis, along, across))) {
      found.push_back({index, axis});
    }
  }
  if (cell.is_tensor()) return found;
  for (const Index& index : collapse.lattice(order - 1)) {
    if (index[0] + index[1] + index[2] < order - 1) continue;
    // As x cross x is 0, multiples of z about the third axis would repeat the other two.
    if (!is_nedelec || index[2] == 0) found.push_back({index, 2, true});
    if (is_nedelec && cell.dimension == 3) {
      found.insert(found.end(), {{index, 0, true}, {index, 1, true}});
    }
  }
  return found;
}

std::array<Jet, 3> field(const Generator& generator, const Point& point, bool is_nedelec) {
  std::array<Jet, 3> result{};
  const int next = (generator.axis + 1) % 3;
  const int last = (generator.axis + 2) % 3;
  if (!generator.is_raised) {
    result[generator.axis] = {1};
  } else if (is_nedelec) {
    result[next] = coordinate(point, last);
    result[last] = -1 * coordinate(point, next);
  } else {
    for (int axis = 0; axis < 3; ++axis) result[axis] = coordinate(point, axis);
  }
  return result;
}

/// A DoF of some entity, with the weight that it gives to each point of that entity's rule.
struct Moment {
  Site site;
  std::vector<double> weights;
};

std::vector<Moment> moments_on(const Rule& rule, int cell_dimension, int order, bool is_nedelec) {
  const ReferenceCell& entity = reference_cell(rule.cell);
  const Collapse collapse(rule.cell);
  const bool is_inside = entity.dimension == cell_dimension;
  const bool is_facet = entity.dimension == cell_dimension - 1;
  std::vector<Moment> moments;
  for (int axis = 0; axis < (is_nedelec || is_inside ? entity.dimension : is_facet); ++axis) {
    int along = order - (is_inside ? 2 : 1);
    if (is_nedelec) along = order - (entity.is_tensor() ? 1 : entity.dimension);
    int across = along;
    if (entity.is_tensor()) across = order - (is_nedelec && entity.dimension > 1 ? 2 : 1);
    const Index steps = degrees(axis, along, across);
    if (std::ranges::min(steps) < 0) continue;
    const std::size_t first = moments.size();
    for (const Point& node : lattice_nodes(rule.cell, steps, Spacing::gauss)) {
      moments.push_back({{node, axis}, std::vector<double>(rule.points.size())});
    }
    for (const Index& index : collapse.lattice(steps)) {
      std::vector<double> weighted = rule.weights;
      for (std::size_t p = 0; p < weighted.size(); ++p) {
        weighted[p] *= collapse.orthogonal(index, rule.points[p]).value;
      }
      for (Moment& moment : std::span(moments).subspan(first)) {
        const double at_node = collapse.orthogonal(index, moment.site.point).value;
        for (std::size_t p = 0; p < weighted.size(); ++p)
          moment.weights[p] += at_node * weighted[p];
      }
    }
  }
  std::ranges::sort(moments, {}, [](const Moment& moment) {
    return std::pair(moment.site.point, moment.site.axis);
  });
  return moments;
}

}  // namespace

Definition define_by_moments(const ReferenceCell& cell, int order, Mapping mapping) {
  const bool is_nedelec = mapping == Mapping::covariant;
  const std::vector<Generator> all = generators(cell, order, is_nedelec);
  Definition element{static_cast<int>(all.size())};
  element.span = [all, is_nedelec, collapse = Collapse(cell.type), components = cell.dimension](
                     const Point& point, std::span<Jet> functions) {
    auto next = functions.begin();
    for (const Generator& generator : all) {
      const Jet scale = collapse.orthogonal(generator.degrees, point);
      const std::array<Jet, 3> vector = field(generator, point, is_nedelec);
      for (int c = 0; c < components; ++c) *next++ = scale * vector[c];
    }
  };

  std::vector<std::vector<Point>> rows;  // For each DoF, a vector at each point so far.
  for (int dimension = 0; dimension <= cell.dimension; ++dimension) {
    const Rule rule = quadrature(cell.entities[dimension][0].type, 2 * order);
    const std::vector<Moment> moments = moments_on(rule, cell.dimension, order, is_nedelec);
    for (const Moment& moment : moments) element.sites[rule.cell].push_back(moment.site);
    for (int index = 0; index < std::ssize(cell.entities[dimension]); ++index) {
      const Embedding map = cell.embedding(dimension, index);
      std::vector<int>& dofs = element.entity_dofs[dimension].emplace_back();
      for (const auto& [site, weights] : moments) {
        const Point direction = is_nedelec || dimension == cell.dimension
                                    ? map.tangents[site.axis]
                                    : facet_normal(map.tangents, cell.dimension);
        dofs.push_back(static_cast<int>(rows.size()));
        std::vector<Point>& row = rows.emplace_back(element.points.size());
        for (const double weight : weights) row.push_back(weight * direction);
      }
      if (moments.empty()) continue;
      for (const Point& point : rule.points) element.points.push_back(map(point));
    }
  }
  element.interpolation = {
      {}, element.dof_count, cell.dimension * static_cast<int>(element.points.size())};
  for (std::vector<Point>& row : rows) {
    row.resize(element.points.size());
    for (int c = 0; c < cell.dimension; ++c) {
      for (const Point& vector : row) element.interpolation.entries.push_back(vector[c]);
    }
  }
  return element;
}

}  // namespace kiln::fe
