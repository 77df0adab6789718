#include <algorithm>
#include <numeric>

#include "element/definition.hpp"
#include "element/nodes.hpp"

namespace kiln::fe {
namespace {

/// The basis in closed form, where the nodes lie on planes: a product of one polynomial in each
/// centred coordinate and one in each barycentric coordinate of the remaining axes.
class Products {
 public:
  Products(const ReferenceCell& cell, int order, Spacing spacing)
      : collapse_(cell.type),
        dimension_(cell.dimension),
        order_(order),
        line_(line_nodes(order, spacing)),
        layers_(order + 1) {
    std::iota(layers_.begin(), layers_.end(), 0);
    for (const Index& index : collapse_.lattice(order)) {
      int rest = cell.is_tensor() ? 0 : order;
      for (int axis = 0; axis < 3; ++axis) rest -= collapse_.is_centred(axis) ? 0 : index[axis];
      nodes_.push_back({index[0], index[1], index[2], rest});
    }
  }

  void operator()(const Point& point, std::span<Jet> functions) const {
    const std::size_t side = order_ + 1;
    std::vector<ValueAndSlope<double>> all(4 * side);
    const std::array factors{all.data(), &all[side], &all[2 * side], &all[3 * side]};
    Jet rest{1};
    for (int axis = 0; axis < dimension_; ++axis) {
      const bool is_centred = collapse_.is_centred(axis);
      if (!is_centred) rest = rest - coordinate(point, axis);
      for (int i = 0; i <= order_; ++i) {
        factors[axis][i] =
            is_centred ? lagrange_polynomial(line_, i, point[axis]) : ramp(i, point[axis]);
      }
    }
    for (int i = 0; i <= order_; ++i) factors[3][i] = ramp(i, rest.value);
    for (std::size_t n = 0; n < nodes_.size(); ++n) {
      const auto [x, dx] = factors[0][nodes_[n][0]];
      const auto [y, dy] = factors[1][nodes_[n][1]];
      const auto [z, dz] = factors[2][nodes_[n][2]];
      const auto [r, dr] = factors[3][nodes_[n][3]];
      functions[n] = Jet{x * y * z, {dx * y * z, x * dy * z, x * y * dz}} * Jet{r, dr * rest.slope};
    }
  }

 private:
  /// 1 on a layer of nodes, and 0 on all between that and the facet where `x` is 0.
  [[nodiscard]] ValueAndSlope<double> ramp(int layer, double x) const {
    const auto [value, slope] =
        lagrange_polynomial(std::span(layers_).first(layer + 1), layer, order_ * x);
    return {value, order_ * slope};
  }

  Collapse collapse_;
  int dimension_;
  int order_;
  std::vector<double> line_;
  std::vector<double> layers_;
  std::vector<std::array<int, 4>> nodes_;
};

/// Gives each node to the least entity that holds it, in the order of that entity's own lattice.
void share_out(const ReferenceCell& cell, int order, Spacing spacing,
               const std::vector<Index>& lattice, Definition& element) {
  std::map<Index, int> unclaimed;
  for (int node = 0; node < element.dof_count; ++node) unclaimed[lattice[node]] = node;
  for (int dimension = 0; dimension < cell.dimension; ++dimension) {
    for (const Entity& entity : cell.entities[dimension]) {
      const auto corner = [&](int vertex, int axis) -> int {
        return vertex <= dimension && cell.vertices[entity.vertices[vertex]][axis] == 1;
      };
      const std::vector<Index> own = Collapse(entity.type).lattice(order);
      const std::vector<Point> points = lattice_nodes(entity.type, {order, order, order}, spacing);
      std::vector<int>& dofs = element.entity_dofs[dimension].emplace_back();
      std::vector<Site>& sites = element.sites[entity.type];
      sites.clear();
      for (std::size_t i = 0; i < own.size(); ++i) {
        const auto [s, t, unused] = own[i];
        Index index{};
        for (int axis = 0; axis < 3; ++axis) {
          index[axis] =
              (order - s - t) * corner(0, axis) + s * corner(1, axis) + t * corner(2, axis);
        }
        if (const auto node = unclaimed.extract(index)) {
          dofs.push_back(node.mapped());
          sites.push_back({points[i]});
        }
      }
    }
  }
  std::vector<int>& inside = element.entity_dofs[cell.dimension].emplace_back();
  for (const auto& [index, node] : unclaimed) inside.push_back(node);
  std::ranges::sort(inside);
}

}  // namespace

Definition define_lagrange(const ReferenceCell& cell, int order, Spacing spacing,
                           bool is_continuous) {
  // Up to order 2 the two spacings are the same, and the closed form has exact tables.
  if (order <= 2 && spacing == Spacing::lobatto) spacing = Spacing::equispaced;
  const Collapse collapse(cell.type);
  const std::vector<Index> lattice = collapse.lattice(order);
  Definition element{static_cast<int>(lattice.size())};
  element.points = lattice_nodes(cell.type, {order, order, order}, spacing);
  element.span_is_basis =
      cell.is_tensor() || (spacing == Spacing::equispaced && cell.type != Shape::pyramid);
  if (element.span_is_basis) {
    element.span = Products(cell, order, spacing);
  } else {
    element.span = [collapse, lattice](const Point& point, std::span<Jet> functions) {
      for (std::size_t i = 0; i < lattice.size(); ++i) {
        functions[i] = collapse.orthogonal(lattice[i], point);
      }
    };
  }
  if (is_continuous) {
    share_out(cell, order, spacing, lattice, element);
    return element;
  }
  for (int d = 0; d <= cell.dimension; ++d) element.entity_dofs[d].resize(cell.entities[d].size());
  std::vector<int>& inside = element.entity_dofs[cell.dimension][0];
  inside.resize(lattice.size());
  std::iota(inside.begin(), inside.end(), 0);
  return element;
}

}  // namespace kiln::fe
