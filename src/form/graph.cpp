#include "form/graph.hpp"

#include <algorithm>
#include <unordered_map>

#include "okl/derivative/rule_table.hpp"
#include "support/fail.hpp"

namespace kiln::form {
namespace {

/// A scalar as the table of derivatives wants it.
struct Term {
  Scalar node;

  [[nodiscard]] static Term number(double value) { return {form::number(value)}; }
  [[nodiscard]] static Term nothing() { return number(0); }
  [[nodiscard]] Term equals(const Term& b) const { return {compare(Op::equal, node, b.node)}; }
  [[nodiscard]] Term is_below(const Term& b) const { return {compare(Op::less, node, b.node)}; }
  [[nodiscard]] Term call(std::string_view name, const Term& second = {}) const {
    return {form::call(name, node, second.node)};
  }

  friend Term operator-(const Term& a) { return {-a.node}; }
  friend Term operator+(const Term& a, const Term& b) { return {a.node + b.node}; }
  friend Term operator-(const Term& a, const Term& b) { return {a.node - b.node}; }
  friend Term operator*(const Term& a, const Term& b) { return {a.node * b.node}; }
  friend Term operator/(const Term& a, const Term& b) { return {a.node / b.node}; }
  friend Term choose(const Term& condition, const Term& yes, const Term& no) {
    return {select(condition.node, yes.node, no.node)};
  }
};

Scalar change_of_call(const Scalar& node, const Scalar& dx, const Scalar& dy) {
  const std::string_view name = node->function->name;
  const Term x{node->operands[0]}, y{node->operands[1]}, result{node};
  std::optional<Term> change;
  if (y.node) {
    change = okl::change_of(name, x, {dx}, y, {dy}, result);
  } else if (const std::optional<Term> slope = okl::slope_of(name, x, result)) {
    change = *slope * Term{dx};
  }
  if (!change)
    fail(ErrorKind::invalid_argument, "cannot differentiate '{}' of a value that varies", name);
  return change->node;
}

Scalar change_of(const Scalar& node, const std::array<Scalar, 3>& changes) {
  const auto& [a, b, c] = node->operands;
  const auto& [da, db, dc] = changes;
  switch (node->op) {
    case Op::label:
      return da;
    case Op::negate:
    case Op::add:
    case Op::subtract:
      return with_operands(node, changes);
    case Op::multiply:
      return da * b + a * db;
    case Op::divide:
      return okl::change_of_quotient<Term>({da}, {b}, {db}, {node}).node;
    case Op::call:
      return change_of_call(node, da, db);
    case Op::select:
      return select(a, db, dc);
    default:
      return number(0);
  }
}

Scalar leaf_along(const Leaf& value, int axis) {
  if (!value.domain || value.has_role(Symbol::Role::constant) ||
      value.has_role(Symbol::Role::cell_values)) {
    return number(0);
  }
  const bool is_flat = value.domain->dimension == value.domain->space_dimension;
  if (!value.symbol) {
    if (value.quantity == Geometric::coordinates) {
      if (is_flat) return number(value.entry == axis ? 1 : 0);
    } else if (value.quantity != Geometric::facet_normal &&
               value.quantity != Geometric::cell_normal) {
      return number(0);
    }
  }
  Leaf result = value;
  result.axes.push_back(axis);
  if (is_flat) std::ranges::sort(result.axes);  // Derivatives along a surface do not commute.
  return leaf(std::move(result));
}

}  // namespace

Graph::Graph(std::span<const Scalar> results, const std::function<bool(const Scalar&)>& is_input) {
  struct Visit {
    const Scalar* node;
    std::array<int, 3> operands{-1, -1, -1};
    int done = 0;
  };
  std::unordered_map<const Node*, int> places;
  std::vector<Visit> path;
  const auto enter = [&](const Scalar& node) {
    path.push_back({.node = &node, .done = is_input && is_input(node) ? 3 : 0});
    require(nodes.size() + path.size() <= max_nodes,
            "the expression has more than {} distinct operations, which is the limit", max_nodes);
  };
  for (const Scalar& root : results) {
    if (!places.contains(root.get())) enter(root);
    while (!path.empty()) {
      Visit& visit = path.back();
      const Scalar& node = *visit.node;
      if (visit.done == 3 || !node->operands[visit.done]) {
        places.emplace(node.get(), size());
        nodes.push_back(node);
        operands.push_back(visit.operands);
        path.pop_back();
      } else if (const auto known = places.find(node->operands[visit.done].get());
                 known != places.end()) {
        visit.operands[visit.done++] = known->second;
      } else {
        enter(node->operands[visit.done]);
      }
    }
    roots.push_back(places.at(root.get()));
  }
}

std::vector<int> Graph::uses() const {
  std::vector<int> counts(nodes.size());
  for (const std::array<int, 3>& own : operands) {
    for (const int operand : own) {
      if (operand >= 0) ++counts[operand];
    }
  }
  for (const int root : roots) ++counts[root];
  return counts;
}

std::vector<Scalar> rewrite(std::span<const Scalar> roots, const Rule& replacement) {
  return map_nodes(Graph(roots), [&](const Scalar& node, const std::array<Scalar, 3>& operands) {
    const Scalar image = replacement(node);
    return image ? image : with_operands(node, operands);
  });
}

std::vector<Scalar> replaced(std::span<const Scalar> roots,
                             const std::unordered_map<Scalar, Scalar>& images) {
  return rewrite(roots, [&](const Scalar& node) {
    const auto found = images.find(node);
    return found == images.end() ? nullptr : found->second;
  });
}

std::vector<Scalar> without_labels(std::span<const Scalar> roots) {
  return map_nodes(Graph(roots), [](const Scalar& node, const std::array<Scalar, 3>& operands) {
    return node->op == Op::label ? operands[0] : with_operands(node, operands);
  });
}

std::vector<Scalar> tangents(const Graph& graph, const Rule& change) {
  const Scalar zero = number(0);
  return map_nodes(graph, [&](const Scalar& node, const std::array<Scalar, 3>& changes) {
    if (Scalar given = change(node)) return given;
    const bool varies =
        std::ranges::any_of(changes, [&](const Scalar& d) { return d && d != zero; });
    return varies ? change_of(node, changes) : zero;
  });
}

std::vector<Scalar> along(const Graph& graph, int axis) {
  return tangents(graph, [&](const Scalar& node) {
    return node->leaf ? leaf_along(*node->leaf, axis) : nullptr;
  });
}

std::vector<Scalar> on_side(std::span<const Scalar> roots, fe::Side side) {
  return rewrite(roots, [&](const Scalar& node) -> Scalar {
    if (!node->leaf || node->leaf->has_role(Symbol::Role::constant)) return nullptr;
    Leaf result = *node->leaf;
    require(!result.side, "{} already has a side, and cannot be given another",
            result.description());
    result.side = side;
    return leaf(std::move(result));
  });
}

Scalar like(const Leaf& model, Scalar value) {
  for (const int axis : model.axes) value = along(Graph({&value, 1}), axis)[0];
  return model.side ? on_side({&value, 1}, *model.side)[0] : value;
}

}  // namespace kiln::form
