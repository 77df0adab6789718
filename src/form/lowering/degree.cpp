#include "form/lowering/degree.hpp"

#include <algorithm>

#include "form/graph.hpp"

namespace kiln::form {
namespace {

struct Degree {
  int value = 0;
  bool is_polynomial = true;
  bool varies = false;
};

class Estimate {
 public:
  Estimate(std::span<const Scalar> integrands, const Reference& reference)
      : graph_(integrands), reference_(reference) {
    for (const Reference::Cell& cell : reference.sides) {
      is_simplex_ = is_simplex_ && fe::reference_cell(cell.shape).is_simplex();
      is_affine_ = is_affine_ && cell.is_affine;
    }
    for (const Scalar& node : graph_.nodes) {
      if (const fe::ElementKind* kind = kind_of(node)) order_ = std::max(order_, kind->order);
    }
  }

  [[nodiscard]] int degree() const {
    int result = of_roots(0, 0);
    if (!is_affine_) {
      // The measure raises the degree, and each inverse Jacobian takes some of that back.
      const int g = reference_.geometry_order;
      const int n = reference_.dimension() - (reference_.kind == fe::Measure::Kind::cells ? 0 : 1);
      const int measure = is_simplex_ ? n * (g - 1) : n * g - 1;
      result = std::clamp(of_roots(is_simplex_ ? g - 1 : g, measure), result,
                          std::max(result + 3, measure + g));
    }
    // With fewer points than nodes, a tensor basis would not fuse.
    const bool is_tensor = fe::reference_cell(reference_.sides[0].shape).is_tensor();
    return std::min(is_tensor ? std::max(result, 2 * order_) : result, fe::Rule::max_degree);
  }

  [[nodiscard]] bool is_polynomial() const {
    return std::ranges::all_of(root_degrees(0), &Degree::is_polynomial);
  }

 private:
  static const fe::ElementKind* kind_of(const Scalar& node) {
    const Leaf* leaf = node->leaf.get();
    if (leaf == nullptr || !leaf->symbol || leaf->symbol->fields.empty()) return nullptr;
    return &leaf->symbol->fields[field_entry(*leaf->symbol, leaf->entry).field];
  }

  [[nodiscard]] int rough_cap() const { return order_ < 0 ? 8 : 2 * std::max(order_, 1) + 2; }

  [[nodiscard]] std::vector<Degree> root_degrees(int loss) const {
    const auto visit = [&](const Scalar& node, const std::array<Degree, 3>& operands) {
      return node->leaf ? of_leaf(node, loss) : of_operation(*node, operands);
    };
    return map_nodes<Degree>(graph_, visit);
  }

  [[nodiscard]] int of_roots(int loss, int measure) const {
    int most = 0;
    for (const Degree& root : root_degrees(loss)) {
      most = std::max(most, root.is_polynomial ? root.value + measure
                                               : std::min(root.value + measure, rough_cap()));
      most = std::max({most, root.value, measure});
    }
    return most;
  }

  [[nodiscard]] Degree of_leaf(const Scalar& node, int loss) const {
    const Leaf& leaf = *node->leaf;
    const int derivatives = static_cast<int>(leaf.axes.size());
    int order = 0, inverses = derivatives;
    if (const fe::ElementKind* kind = kind_of(node)) {
      order = kind->order;
      if (kind->family >= fe::Family::nedelec) inverses = std::max(inverses, 1);
    } else if (!leaf.symbol && leaf.quantity == Geometric::coordinates) {
      order = !is_affine_ ? reference_.geometry_order : derivatives == 0 ? 1 : 0;
    } else if (!leaf.symbol && leaf.quantity <= Geometric::cell_normal) {
      return {0, true, !is_affine_};
    }
    const int own = order - (is_simplex_ ? derivatives : 0);
    return {std::max(0, own - loss * inverses), true, own > 0 || (!is_affine_ && inverses > 0)};
  }

  [[nodiscard]] Degree of_operation(const Node& node, const std::array<Degree, 3>& operands) const {
    const auto [a, b, c] = operands;
    const Degree widest{std::max({a.value, b.value, c.value}),
                        a.is_polynomial && b.is_polynomial && c.is_polynomial,
                        a.varies || b.varies || c.varies};
    const auto capped = [&](int value, bool is_polynomial) {
      const int cap =
          is_polynomial ? std::max(12, 3 * order_) : std::max(rough_cap(), widest.value);
      return Degree{std::min(value, cap), is_polynomial, widest.varies};
    };
    switch (node.op) {
      case Op::multiply:
        return capped(a.value + b.value, widest.is_polynomial);
      case Op::divide:
        return b.varies ? capped(a.value + b.value + 2, false) : a;
      case Op::call:
        return widest.varies ? capped(widest.value + 2, false) : widest;
      case Op::less:
      case Op::less_equal:
      case Op::equal:
        return {widest.varies ? 2 : 0, !widest.varies, widest.varies};
      default:
        return widest;
    }
  }

  Graph graph_;
  const Reference& reference_;
  bool is_simplex_ = true;
  bool is_affine_ = true;
  int order_ = -1;  ///< The highest of any field.
};

}  // namespace

bool are_polynomials(std::span<const Scalar> integrands, const Reference& reference) {
  return Estimate(integrands, reference).is_polynomial();
}

int rule_degree(std::span<const Scalar> integrands, const Reference& reference) {
  return Estimate(integrands, reference).degree();
}

}  // namespace kiln::form
