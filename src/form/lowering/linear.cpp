#include "form/lowering/linear.hpp"

#include <algorithm>
#include <unordered_map>

#include "form/fingerprint.hpp"

namespace kiln::form {
namespace {

Scalar negation(const Scalar& condition) { return select(condition, number(0), number(1)); }

/// What multiplies a node, and where the result uses that node at all. Elsewhere the factor is 0,
/// and what it meets on its way to the test function may be NaN.
struct Share {
  Scalar factor;
  Scalar is_used;

  void add(const Share& other) {
    factor = factor ? factor + other.factor : other.factor;
    if (!is_used || is_used == other.is_used || is_number(other.is_used, 1)) {
      is_used = other.is_used;
    } else {
      const bool covers = is_used == negation(other.is_used) || other.is_used == negation(is_used);
      is_used = covers ? number(1) : select(is_used, number(1), other.is_used);
    }
  }
  [[nodiscard]] Share times(const Scalar& value) const {
    return {select(is_used, factor * value, number(0)), is_used};
  }
  [[nodiscard]] Share where(const Scalar& condition) const {
    return {select(condition, factor, number(0)), select(is_used, condition, number(0))};
  }
};

std::vector<Scalar> slots_of(Port::Kind kind, const Graph& graph, const Ports& ports) {
  std::vector<Scalar> slots = ports.slots_in(graph);
  std::erase_if(slots, [&](const Scalar& node) { return !ports.of(node).is(kind); });
  return slots;
}

/// Zeros become 0, and each of the others the first that it equals, or the negative of that.
void merge_equal(std::vector<Scalar>& entries) {
  const std::vector<Fingerprint> prints = fingerprints(entries);
  std::unordered_map<Fingerprint, Scalar> known{{0, number(0)}};
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto [first, is_new] = known.try_emplace(prints[i], entries[i]);
    entries[i] = first->second;
    if (is_new) known.try_emplace(negated(prints[i]), -entries[i]);
  }
}

}  // namespace

Fluxes fluxes_of(const Scalar& integrand, const Ports& ports) {
  const Graph graph({&integrand, 1});
  const auto has_test =
      label_nodes<char>(graph, [&](const Scalar& node, const std::array<char, 3>& operands) {
        return node->op == Op::slot ? ports.of(node).is(Port::Kind::test)
                                    : std::ranges::max(operands) != 0;
      });
  std::vector<Share> shares(graph.size());
  shares[graph.roots[0]] = {number(1), number(1)};
  std::unordered_map<Scalar, Scalar> found;
  for (int i = graph.size() - 1; i >= 0; --i) {
    if (has_test[i] == 0 || !shares[i].factor) continue;
    const Scalar& node = graph.nodes[i];
    const Share own = shares[i];
    const auto takes = [&](int k) { return has_test[graph.operands[i][k]] != 0; };
    const auto give = [&](int k, const Share& share) {
      if (takes(k)) shares[graph.operands[i][k]].add(share);
    };
    const auto& [a, b, c] = node->operands;
    switch (node->op) {
      case Op::slot:
        found[node] = own.factor;
        break;
      case Op::negate:
        give(0, {-own.factor, own.is_used});
        break;
      case Op::add:
      case Op::subtract:
        give(0, own);
        give(1, {node->op == Op::add ? own.factor : -own.factor, own.is_used});
        break;
      case Op::multiply:
        takes(0) ? give(0, own.times(b)) : give(1, own.times(a));
        break;
      case Op::divide:
        give(0, own.times(number(1) / b));
        break;
      default:
        give(1, own.where(a));
        give(2, own.where(negation(a)));
    }
  }
  Fluxes result{slots_of(Port::Kind::test, graph, ports), {}};
  for (const Scalar& slot : result.slots) result.values.push_back(found.at(slot));
  return result;
}

std::vector<Scalar> with_factors_gathered(std::span<const Scalar> fluxes, const Ports& ports) {
  const Graph graph(fluxes);
  const std::vector<Level> levels = ports.levels(graph);
  const std::vector<int> uses = graph.uses();
  struct Product {
    Scalar whole, factor, rest;
  };
  std::vector<Product> images(graph.size());
  for (int i = 0; i < graph.size(); ++i) {
    auto [a, b, c] = graph.operands[i];
    if (levels[i] == Level::argument && graph.nodes[i]->op == Op::multiply) {
      if (levels[a] == Level::argument) std::swap(a, b);
      const bool joins = uses[b] == 1 && images[b].factor;
      const Scalar factor = joins ? images[a].whole * images[b].factor : images[a].whole;
      const Scalar rest = joins ? images[b].rest : images[b].whole;
      images[i] = {factor * rest, factor, rest};
      continue;
    }
    const auto image = [&](int operand) { return operand < 0 ? nullptr : images[operand].whole; };
    images[i].whole = with_operands(graph.nodes[i], {image(a), image(b), image(c)});
  }
  std::vector<Scalar> results;
  results.reserve(fluxes.size());
  for (const int root : graph.roots) results.push_back(images[root].whole);
  return results;
}

Scalar as_matrix(const Scalar& integrand, const Scalar& weight, Level unweighted,
                 const Ports& ports) {
  const Fluxes rows = fluxes_of(integrand, ports);
  const Graph graph(rows.values);
  const std::vector<Scalar> columns = slots_of(Port::Kind::trial, graph, ports);
  std::vector<Scalar> entries;
  for (const Scalar& column : columns) {
    const auto unit = [&](const Scalar& node) { return node == column ? number(1) : nullptr; };
    for (Scalar& entry : tangents(graph, unit)) entries.push_back(std::move(entry));
  }
  merge_equal(entries);
  const Graph matrix(entries);
  const std::vector<Level> levels = ports.levels(matrix);
  Scalar sum = number(0);
  for (std::size_t row = 0; row < rows.slots.size(); ++row) {
    Scalar flux = number(0);
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::size_t at = column * rows.slots.size() + row;
      flux =
          flux + (levels[matrix.roots[at]] <= unweighted ? entries[at] * (weight * columns[column])
                                                         : entries[at] * weight * columns[column]);
    }
    sum = sum + rows.slots[row] * flux;
  }
  return sum;
}

}  // namespace kiln::form
