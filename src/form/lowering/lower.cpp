#include "form/lowering/lower.hpp"

#include <algorithm>

#include "form/lowering/linear.hpp"
#include "form/lowering/pull_back.hpp"
#include "support/fail.hpp"

namespace kiln::form {
namespace {

using fe::Storage;
using Kind = Port::Kind;

const Port weight_port{.key = {.kind = Kind::weight}};

constexpr int max_operations = 50'000;

void check_operations(int count) {
  require(count <= max_operations,
          "the form needs {} operations at each point, and the limit is {}", count, max_operations);
}

class Lowering {
 public:
  Lowering(const Reference& reference, Storage storage, const Prices& prices)
      : reference_(reference), storage_(storage), prices_(prices) {}

  std::optional<Lowered> run(const Scalar& physical) {
    const Scalar integrand = pull_back(physical, reference_, ports_);
    const Scalar weight = ports_.slot(weight_port, 0);
    if (is_zero(integrand)) return std::nullopt;
    const Graph graph({&integrand, 1});
    check_operations(graph.size());
    if (physical->terms == terms::plain) {
      return Lowered{.main = Routine({{layered(weight * integrand)}}, ports_)};
    }
    if (physical->terms == terms::test) return split(weight * integrand, false);
    if (storage_ == Storage::linearisation)
      return split(as_matrix(integrand, weight, Level::constant, ports_));

    std::vector<Scalar> ways{weight * integrand,
                             weight * pull_back(physical, reference_, ports_, Division::last)};
    const auto is_trial = [&](const Scalar& slot) { return ports_.of(slot).is(Kind::trial); };
    // Each column of the matrix at a point may take as many operations as the whole integrand.
    const std::int64_t columns = std::ranges::count_if(ports_.slots_in(graph), is_trial);
    if (storage_ != Storage::intermediates && columns * graph.size() <= max_operations) {
      ways.insert(ways.begin(), as_matrix(integrand, weight, Level::cell, ports_));
    }
    std::optional<Lowered> best;
    for (const Scalar& way : ways) {
      std::optional<Lowered> choice = split(way);
      if (!choice) return choice;
      if (!best || price_of(*choice) < price_of(*best)) best = std::move(choice);
    }
    return best;
  }

 private:
  Scalar layered(const Scalar& value) {
    return reference_.is_layered ? in_layers({&value, 1}, reference_, ports_)[0] : value;
  }

  [[nodiscard]] std::int64_t price_of(const Lowered& choice) const {
    std::int64_t price = std::int64_t{choice.main.flops()} * prices_.points +
                         choice.cell_numbers * prices_.stored(Level::cell) +
                         choice.point_numbers * prices_.stored(Level::point);
    for (const Port& port : choice.main.inputs()) {
      if (!port.is(Kind::cell_data) && !port.is(Kind::point_data)) price += prices_.read(port);
    }
    return price;
  }

  [[nodiscard]] std::vector<int> nodes_to_store(const Graph& graph,
                                                const std::vector<Level>& levels) const {
    if (storage_ == Storage::automatic || storage_ == Storage::intermediates)
      return cheapest_cut(graph, levels, ports_, prices_);
    std::vector<int> stored;
    if (storage_ == Storage::linearisation) {
      stored = frontier(graph, levels, Level::point);
      std::erase_if(stored, [&](int i) { return levels[i] == Level::constant; });
      return stored;
    }
    for (int i = 0; i < graph.size(); ++i) {
      const Scalar& node = graph.nodes[i];
      if (node->op == Op::slot && prices_.read(ports_.of(node)) >= Prices::forbidden)
        stored.push_back(i);
    }
    return stored;
  }

  /// Hoists what does not depend on the trial function out of the fluxes.
  std::array<std::vector<Scalar>, 2> hoist(std::vector<Scalar>& fluxes) {
    fluxes = with_factors_gathered(fluxes, ports_);
    const Graph graph(fluxes);
    const std::vector<Level> levels = ports_.levels(graph);
    std::array<std::vector<Scalar>, 2> stored;
    for (const int i : nodes_to_store(graph, levels))
      stored[levels[i] == Level::cell ? 0 : 1].push_back(graph.nodes[i]);
    std::unordered_map<Scalar, Scalar> slots;
    for (const int list : {0, 1}) {
      const Port port{.key = {.kind = list == 0 ? Kind::cell_data : Kind::point_data},
                      .size = static_cast<int>(stored[list].size()),
                      .level = list == 0 ? Level::cell : Level::point};
      for (int i = 0; i < port.size; ++i) slots[stored[list][i]] = ports_.slot(port, i);
    }
    fluxes = replaced(fluxes, slots);
    return stored;
  }

  std::optional<Lowered> split(const Scalar& integrand, bool is_bilinear = true) {
    Fluxes fluxes = fluxes_of(integrand, ports_);
    std::array<std::vector<Scalar>, 2> stored;
    if (is_bilinear) stored = hoist(fluxes.values);
    if (reference_.is_layered) {
      Scalar sum = number(0);
      for (std::size_t i = 0; i < fluxes.slots.size(); ++i)
        sum = sum + fluxes.slots[i] * fluxes.values[i];
      fluxes = fluxes_of(layered(sum), ports_);
    }

    std::vector<Port> outputs;
    std::vector<std::vector<Scalar>> entries;
    for (std::size_t i = 0; i < fluxes.slots.size(); ++i) {
      if (is_zero(fluxes.values[i])) continue;
      const Port& port = ports_.of(fluxes.slots[i]);
      if (outputs.empty() || outputs.back().key != port.key) {
        outputs.push_back(port);
        entries.emplace_back(port.size, number(0));
      }
      entries.back()[fluxes.slots[i]->index] = fluxes.values[i];
    }
    if (outputs.empty()) return std::nullopt;
    const auto writer = [&](std::vector<Scalar> values) -> std::optional<Routine> {
      if (values.empty()) return std::nullopt;
      if (reference_.is_layered) values = in_layers(values, reference_, ports_);
      return Routine({values}, ports_, {weight_port});
    };
    return Lowered{writer(stored[0]),
                   writer(stored[1]),
                   Routine(entries, ports_),
                   outputs,
                   static_cast<int>(stored[0].size()),
                   static_cast<int>(stored[1].size())};
  }

  const Reference& reference_;
  Storage storage_;
  const Prices& prices_;
  Ports ports_;
};

}  // namespace

std::optional<Lowered> lower(const Scalar& integrand, const Reference& reference,
                             fe::Storage storage, const Prices& prices) {
  std::optional<Lowered> result = Lowering(reference, storage, prices).run(integrand);
  if (result && result->for_points) check_operations(result->for_points->operations());
  if (result) check_operations(result->main.operations());
  return result;
}

}  // namespace kiln::form
