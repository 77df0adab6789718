#include "kiln/element/element.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>

#include "element/definition.hpp"
#include "element/inverse.hpp"
#include "kiln/quadrature.hpp"
#include "support/fail.hpp"

namespace kiln::fe {
namespace {

/// The columns of J^-T.
Frame dual_frame(const Frame& t) {
  const double scale = 1 / determinant(t);
  return {scale * cross(t[1], t[2]), scale * cross(t[2], t[0]), scale * cross(t[0], t[1])};
}

Point combination(const Frame& frame, const Point& factors) {
  return Embedding{{}, frame}(factors);
}

Point products(const Frame& frame, const Point& vector) {
  return {dot(frame[0], vector), dot(frame[1], vector), dot(frame[2], vector)};
}

Mapping mapping_of(Family family) {
  if (family == Family::nedelec) return Mapping::covariant;
  return family == Family::raviart_thomas ? Mapping::contravariant : Mapping::identity;
}

Definition define(Family family, const ReferenceCell& cell, int order, Spacing spacing) {
  const Mapping mapping = mapping_of(family);
  constexpr std::array names{"Lagrange", "discontinuous Lagrange", "Nedelec", "Raviart-Thomas"};
  const char* name = names.at(static_cast<std::size_t>(family));
  const int least = family == Family::discontinuous_lagrange ? 0 : 1;
  const int max_tensor_order = spacing == Spacing::equispaced ? 255 : Quadrature::max_points - 1;
  int most = cell.is_tensor() ? max_tensor_order : Element::max_lagrange_order;
  if (mapping != Mapping::identity) most = Element::max_vector_order;
  require(order >= least && order <= most, "a {} element has order {} to {}, not {}", name, least,
          most, order);
  if (mapping == Mapping::identity) {
    require(family != Family::lagrange || spacing != Spacing::gauss,
            "Gauss's nodes are all inside the cell, so they need a discontinuous element");
    return define_lagrange(cell, order, spacing, family == Family::lagrange);
  }
  require(cell.dimension >= 2 && (cell.is_simplex() || cell.is_tensor()),
          "{} elements are for triangles, quadrilaterals, tetrahedra and hexahedra, not for the {}",
          name, cell.name);
  require(spacing == Spacing::lobatto, "a {} element has no nodes to give a spacing", name);
  return define_by_moments(cell, order, mapping);
}

Table tabulate_span(const Definition& element, int components, int dimension,
                    std::span<const Point> points) {
  const std::size_t columns = element.dof_count;
  const std::size_t rows = components * points.size();
  require(3 * rows * columns <= std::numeric_limits<int>::max(),
          "a table of {} functions at {} points is too large: tabulate fewer points at a time",
          columns, points.size());
  const auto zeros = [&](std::size_t count) {
    return DenseMatrix{std::vector<double>(count * columns), static_cast<int>(count),
                       element.dof_count};
  };
  Table table{zeros(rows), zeros(dimension * rows)};
  std::vector<Jet> functions(columns * components);
  for (std::size_t p = 0; p < points.size(); ++p) {
    element.span(points[p], functions);
    for (int c = 0; c < components; ++c) {
      double* row = &table.values.entries[(c * points.size() + p) * columns];
      for (std::size_t f = 0; f < columns; ++f) row[f] = functions[f * components + c].value;
      for (int d = 0; d < dimension; ++d) {
        row = &table.derivatives.entries[((c * dimension + d) * points.size() + p) * columns];
        for (std::size_t f = 0; f < columns; ++f) row[f] = functions[f * components + c].slope[d];
      }
    }
  }
  return table;
}

}  // namespace

Point push_forward(Mapping mapping, const Frame& tangents, const Point& value) {
  if (mapping == Mapping::identity) return value;
  if (mapping == Mapping::covariant) return combination(dual_frame(tangents), value);
  return 1 / determinant(tangents) * combination(tangents, value);
}

Point pull_back(Mapping mapping, const Frame& tangents, const Point& value) {
  if (mapping == Mapping::identity) return value;
  if (mapping == Mapping::covariant) return products(tangents, value);
  return determinant(tangents) * products(dual_frame(tangents), value);
}

struct Element::State : Definition {
  Family family;
  const ReferenceCell* cell;
  int order;
  Spacing spacing;
  DenseMatrix coefficients;  ///< A column for each basis function, unless the span is the basis.
};

Element::Element(Family family, Shape cell, int order, Spacing spacing) {
  const ReferenceCell& reference = reference_cell(cell);
  const auto state = std::make_shared<State>(
      State{define(family, reference, order, spacing), family, &reference, order, spacing});
  state_ = state;
  if (state->span_is_basis) return;
  DenseMatrix dofs = tabulate_span(*state, components(), 0, state->points).values;
  if (state->interpolation.rows > 0) dofs = state->interpolation * dofs;
  state->coefficients = inverse(std::move(dofs));
}

Family Element::family() const noexcept { return state_->family; }
const ReferenceCell& Element::cell() const noexcept { return *state_->cell; }
int Element::order() const noexcept { return state_->order; }
Spacing Element::spacing() const noexcept { return state_->spacing; }
Mapping Element::mapping() const noexcept { return mapping_of(family()); }
int Element::dof_count() const noexcept { return state_->dof_count; }
const std::vector<Point>& Element::interpolation_points() const noexcept { return state_->points; }

int Element::components() const noexcept {
  return mapping() == Mapping::identity ? 1 : cell().dimension;
}

DenseMatrix Element::interpolation_matrix() const {
  return state_->interpolation.rows > 0 ? state_->interpolation
                                        : DenseMatrix::identity(dof_count());
}

const std::vector<int>& Element::entity_dofs(int dimension, int index) const {
  static_cast<void>(cell().entity(dimension, index));
  return state_->entity_dofs[dimension][index];
}

std::vector<int> Element::closure_dofs(int dimension, int index) const {
  const std::vector<int>& vertices = cell().entity(dimension, index).vertices;
  std::vector<int> dofs;
  for (int d = 0; d <= dimension; ++d) {
    for (int i = 0; i < std::ssize(cell().entities[d]); ++i) {
      if (!std::ranges::includes(vertices, cell().entities[d][i].vertices)) continue;
      dofs.insert(dofs.end(), entity_dofs(d, i).begin(), entity_dofs(d, i).end());
    }
  }
  std::ranges::sort(dofs);
  return dofs;
}

DofTransformation Element::transformation(Shape entity, int orientation) const {
  const ReferenceCell& own = reference_cell(entity);
  require(own.dimension < cell().dimension &&
              std::ranges::count(cell().entities[own.dimension], entity, &Entity::type) > 0,
          "the {} has no {} on its surface", cell().name, own.name);
  Embedding turn = own.embedding(own.dimension, 0, orientation);
  for (int axis = own.dimension; axis < 3; ++axis) turn.tangents[axis] = unit_frame[axis];
  const Frame dual = dual_frame(turn.tangents);
  const auto found = state_->sites.find(entity);
  if (found == state_->sites.end()) return {};
  const std::vector<Site>& sites = found->second;

  // In order along a direction that no lattice has, the sites at one place are found by bisection.
  constexpr Point slant{1, std::numbers::pi, 0};
  constexpr double near = 1e-10;
  std::vector<std::pair<double, int>> sorted;
  sorted.reserve(sites.size());
  for (int j = 0; j < std::ssize(sites); ++j) {
    sorted.emplace_back(dot(slant, turn(sites[j].point)), j);
  }
  std::ranges::sort(sorted);

  DofTransformation result;
  for (const Site& local : sites) {
    std::vector<int> shared;  // The DoFs at this place: one, or one for each axis.
    const double along = dot(slant, local.point);
    for (auto at = std::ranges::lower_bound(sorted, std::pair(along - near, 0));
         at != sorted.end() && at->first < along + near; ++at) {
      const Point gap = turn(sites[at->second].point) - local.point;
      if (dot(gap, gap) < near * near) shared.push_back(at->second);
    }
    const int slot = shared.size() > 1 ? local.axis : 0;
    result.order.push_back(shared.at(slot));
    std::array<std::int8_t, 3> row{};
    for (int k = 0; k < std::ssize(shared); ++k) {
      double factor = 1;
      if (mapping() == Mapping::covariant) factor = dual[sites[shared[k]].axis][local.axis];
      if (mapping() == Mapping::contravariant) factor = determinant(turn.tangents);
      row[1 + k - slot] = static_cast<std::int8_t>(std::lround(factor));
    }
    for (const std::int8_t factor : row) result.rows.push_back(factor);
  }
  return result;
}

Table Element::tabulate(std::span<const Point> points) const {
  Table table = tabulate_span(*state_, components(), cell().dimension, points);
  if (state_->span_is_basis) return table;
  return {table.values * state_->coefficients, table.derivatives * state_->coefficients};
}

bool Element::operator==(const Element& other) const noexcept {
  return family() == other.family() && &cell() == &other.cell() && order() == other.order() &&
         spacing() == other.spacing();
}

}  // namespace kiln::fe
