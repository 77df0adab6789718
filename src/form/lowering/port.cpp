#include "form/lowering/port.hpp"

#include <algorithm>

namespace kiln::form {

Scalar Ports::slot(const Port& port, int entry) {
  const Port::Key& key = port.key;
  std::uint64_t hash = 0;
  for (const int part : {static_cast<int>(key.kind), key.rank, key.field, key.side, key.layer,
                         static_cast<int>(key.evaluation)}) {
    hash = mix(hash, part);
  }
  for (const int axis : key.axes) hash = mix(hash, axis);
  const auto group = static_cast<std::int64_t>(hash);
  ports_.insert_or_assign(group, port);
  return form::slot(group, entry);
}

std::vector<Scalar> Ports::slots_in(const Graph& graph) const {
  std::vector<Scalar> slots = graph.nodes;
  std::erase_if(slots, [](const Scalar& node) { return node->op != Op::slot; });
  std::ranges::sort(slots, {},
                    [&](const Scalar& node) { return std::tie(of(node).key, node->index); });
  return slots;
}

std::vector<Port> Ports::used_in(const Graph& graph) const {
  std::vector<Port> used;
  for (const Scalar& node : slots_in(graph)) {
    if (used.empty() || used.back().key != of(node).key) used.push_back(of(node));
  }
  return used;
}

std::vector<Level> Ports::levels(const Graph& graph) const {
  return label_nodes<Level>(graph, [&](const Scalar& node, const std::array<Level, 3>& operands) {
    return node->op == Op::slot ? of(node).level : std::ranges::max(operands);
  });
}

std::vector<int> frontier(const Graph& graph, const std::vector<Level>& levels, Level level) {
  std::vector<bool> is_needed(graph.size());
  for (const int root : graph.roots) is_needed[root] = true;
  for (int i = 0; i < graph.size(); ++i) {
    for (const int operand : graph.operands[i]) {
      if (operand >= 0 && levels[i] > level) is_needed[operand] = true;
    }
  }
  std::vector<int> found;
  for (int i = 0; i < graph.size(); ++i) {
    if (is_needed[i] && levels[i] <= level) found.push_back(i);
  }
  return found;
}

int flops_of(const Node& node) {
  if (node.op == Op::call) return node.function->flops;
  if (node.op == Op::divide) return 12;
  return node.op <= Op::negate ? 0 : 1;
}

}  // namespace kiln::form
