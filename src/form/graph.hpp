#pragma once
// Passes over scalars. Each visits a node once, and none recurses.
#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "form/scalar.hpp"

namespace kiln::form {

/// The nodes below some roots, with operands before their users.
struct Graph {
  static constexpr int max_nodes = 1'000'000;

  /// It does not look below a node of which `is_input` holds. Throws past `max_nodes`.
  explicit Graph(std::span<const Scalar> results,
                 const std::function<bool(const Scalar&)>& is_input = {});

  [[nodiscard]] int size() const noexcept { return static_cast<int>(nodes.size()); }

  /// How often each node is an operand or a root.
  [[nodiscard]] std::vector<int> uses() const;

  std::vector<Scalar> nodes;
  std::vector<std::array<int, 3>> operands;  ///< -1 past the last.
  std::vector<int> roots;
};

/// Gives each node a value, by `visit(node, the values of its operands)`.
template <class T, class Visit>
[[nodiscard]] std::vector<T> label_nodes(const Graph& graph, Visit visit) {
  std::vector<T> values(graph.nodes.size());
  for (int i = 0; i < graph.size(); ++i) {
    std::array<T, 3> operands{};
    for (int k = 0; k < 3 && graph.operands[i][k] >= 0; ++k)
      operands[k] = values[graph.operands[i][k]];
    values[i] = visit(graph.nodes[i], operands);
  }
  return values;
}

/// The same, but keeps only the roots' values.
template <class T = Scalar, class Visit>
[[nodiscard]] std::vector<T> map_nodes(const Graph& graph, Visit visit) {
  const std::vector<T> values = label_nodes<T>(graph, visit);
  std::vector<T> results;
  results.reserve(graph.roots.size());
  for (const int root : graph.roots) results.push_back(values[root]);
  return results;
}

/// Gives what stands for a node, or null to leave that to its operands.
using Rule = std::function<Scalar(const Scalar&)>;

/// `roots` with nodes replaced. Replacements are not rewritten in turn.
[[nodiscard]] std::vector<Scalar> rewrite(std::span<const Scalar> roots, const Rule& replacement);
[[nodiscard]] std::vector<Scalar> replaced(std::span<const Scalar> roots,
                                           const std::unordered_map<Scalar, Scalar>& images);
[[nodiscard]] std::vector<Scalar> without_labels(std::span<const Scalar> roots);

/// The changes of the roots, by the chain rule. Leaves for which `change` gives null have none.
[[nodiscard]] std::vector<Scalar> tangents(const Graph& graph, const Rule& change);

/// The derivatives along x, y or z.
[[nodiscard]] std::vector<Scalar> along(const Graph& graph, int axis);

/// As one of the elements at a face sees them.
[[nodiscard]] std::vector<Scalar> on_side(std::span<const Scalar> roots, fe::Side side);

/// `value` with the derivatives and the side of `model`.
[[nodiscard]] Scalar like(const Leaf& model, Scalar value);

}  // namespace kiln::form
