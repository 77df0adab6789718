#include "engine/dense_tables.hpp"

#include <algorithm>

#include "engine/evaluation.hpp"

namespace kiln::engine {
namespace {

/// What a call of a point function is taken to cost, in multiplications for each of its numbers.
constexpr std::size_t cost_of_a_number = 2;

Stack stack_of(const Basis& basis, bool has_value, bool has_derivative) {
  std::vector<double> all;
  if (has_value) all = basis.matrix(Evaluation::value);
  if (has_derivative) {
    const std::vector<double> slopes = basis.matrix(derivative_in(basis.conformity()));
    all.insert(all.end(), slopes.begin(), slopes.end());
  }
  const int points = basis.points_per_element();
  const int nodes = basis.nodes_per_element();
  const auto quantities = static_cast<int>(all.size() / points / nodes);
  Stack stack{nodes,
              quantities,
              has_value ? -basis.quantities(Evaluation::value) : 0,
              {{}, quantities * points, nodes}};
  for (int row = 0; row < stack.matrix.rows; ++row) {
    const auto from = all.begin() + (row % quantities * points + row / quantities) * nodes;
    stack.matrix.entries.insert(stack.matrix.entries.end(), from, from + nodes);
  }
  return stack;
}

void keep_one_point_if_uniform(Stack& stack) {
  Matrix repeated = stack.matrix;
  const std::size_t period = std::size_t{1} * stack.quantities * stack.nodes;
  for (std::size_t i = period; i < repeated.entries.size(); ++i) {
    repeated.entries[i] = repeated.entries[i - period];
  }
  stack.is_uniform = repeated.is_near(stack.matrix, 1e-14);
  if (!stack.is_uniform) return;
  stack.matrix.rows = stack.quantities;
  stack.matrix.entries.resize(period);
}

/// A diagonal has a quantity for each pair that the operator couples, either way round. With
/// `weights`, one point has their sums over all.
Stack stack_of_products(const Plan& plan, int block, const std::vector<double>* weights) {
  const Stack all = stack_of(plan.out.channels[block].basis.value(), true, true);
  Stack stack{all.nodes};
  for (const int from : directions_of(plan.in, block)) {
    for (const int to : directions_of(plan.out, block)) {
      stack.quantities += stack.pairs.try_emplace(std::minmax(from, to), stack.quantities).second;
    }
  }
  const int rows = stack.quantities * (weights != nullptr ? 1 : plan.q());
  stack.matrix = {std::vector<double>(std::size_t{1} * rows * all.nodes), rows, all.nodes};
  for (int point = 0; point < plan.q(); ++point) {
    const int zero = point * all.quantities - all.first_direction;
    const double weight = weights != nullptr ? (*weights)[point] : 1;
    for (const auto& [pair, number] : stack.pairs) {
      const int row = (point * stack.quantities + number) % rows;
      for (int n = 0; n < all.nodes; ++n) {
        stack.matrix.entries[row * all.nodes + n] +=
            weight * all.matrix(zero + pair.first, n) * all.matrix(zero + pair.second, n);
      }
    }
  }
  return stack;
}

/// Whether the function is one matrix throughout an element, times the weight.
bool is_cellwise(const Plan& plan, const std::vector<Stack>& inputs) {
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Channel& input = plan.in.channels[i];
    const bool suits = input.is_active() ? input.route == Route::dense
                                         : input.route == Route::constant || inputs[i].is_uniform;
    if (!suits) return false;
  }
  return plan.function().is_linear && !plan.function().writes_context &&
         std::ranges::all_of(plan.out.channels, [](const Channel& output) {
           return output.is_active() && output.route == Route::dense;
         });
}

/// Goes through Bernstein's polynomials in place of the points, where that is possible and quicker.
void try_steps(const Plan& plan, const std::vector<double>& weights, DenseTables& tables) {
  std::vector<Tabulated> fields;
  std::vector<std::pair<Stack*, std::size_t>> stacks;
  for (const bool is_output : {false, true}) {
    const Side& side = is_output ? plan.out : plan.in;
    for (std::size_t i = 0; i < side.channels.size(); ++i) {
      const Channel& channel = side.channels[i];
      if (!channel.is_active()) continue;
      fields.push_back({channel.basis.value(), channel.has_value, channel.has_gradient, is_output});
      stacks.emplace_back(&tables.stacks[is_output][i], channel.components());
    }
  }
  std::optional<BernsteinSteps> found = bernstein_steps(fields, weights);
  if (!found) return;
  std::size_t before = 0;
  std::size_t after = 0;
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    const auto& [stack, components] = stacks[i];
    const std::size_t each = cost_of_a_number * stack->quantities;
    before += components * (stack->matrix.entries.size() + each * tables.points);
    after += components * (operations_of(found->steps[i]) + each * found->coefficients);
  }
  if (after > before) return;
  for (std::size_t i = 0; i < stacks.size(); ++i) {
    stacks[i].first->steps = std::move(found->steps[i]);
    stacks[i].first->matrix = {};
  }
  tables.points = found->coefficients;
  tables.weights.clear();
  tables.has_steps = true;
}

void try_lowering(const Channel& channel, bool is_output, Stack& stack) {
  if (!channel.basis || channel.has_value || stack.is_uniform) return;
  std::optional<LoweredGradient> found = lowered_gradient(*channel.basis, is_output);
  if (!found || operations_of(found->steps) + stack.quantities * found->at_points.entries.size() >
                    stack.matrix.entries.size() * 7 / 8) {
    return;
  }
  stack.steps = std::move(found->steps);
  stack.matrix = std::move(found->at_points);
}

}  // namespace

std::vector<int> directions_of(const Side& side, int block) {
  std::vector<int> directions;
  for (const Port& port : side.ports) {
    for (int entry = 0; entry < port.size && port.block == block; ++entry) {
      const int direction = quantity_of(port, entry).direction;
      if (std::ranges::count(directions, direction) == 0) directions.push_back(direction);
    }
  }
  return directions;
}

std::shared_ptr<const DenseTables> dense_tables(const Plan& plan) {
  auto tables = std::make_shared<DenseTables>(DenseTables{plan.q()});
  if (plan.uses_weight()) tables->weights = plan.basis.weights();
  for (const Channel& input : plan.in.channels) {
    Stack& stack = tables->stacks[0].emplace_back();
    if (!input.basis) continue;
    stack = stack_of(*input.basis, input.has_value, input.has_gradient);
    if (!input.is_active()) keep_one_point_if_uniform(stack);
  }
  const bool is_same_throughout = is_cellwise(plan, tables->stacks[0]);
  const std::vector<double> weights =
      plan.uses_weight() ? tables->weights : std::vector<double>(plan.q(), 1.0);
  for (int i = 0; i < std::ssize(plan.out.channels); ++i) {
    const Channel& output = plan.out.channels[i];
    Stack& stack = tables->stacks[1].emplace_back();
    if (!output.basis) continue;
    stack = plan.is_diagonal() ? stack_of_products(plan, i, is_same_throughout ? &weights : nullptr)
                               : stack_of(*output.basis, output.has_value, output.has_gradient);
  }
  if (is_same_throughout && plan.is_diagonal()) {
    tables->points = 1;
    tables->weights.clear();
  } else if (is_same_throughout && !plan.tables_as_data) {
    try_steps(plan, weights, *tables);
  }
  if (tables->has_steps || plan.tables_as_data) return tables;
  for (std::size_t i = 0; i < plan.in.channels.size(); ++i) {
    try_lowering(plan.in.channels[i], false, tables->stacks[0][i]);
  }
  for (std::size_t i = 0; i < plan.out.channels.size() && !plan.is_diagonal(); ++i) {
    try_lowering(plan.out.channels[i], true, tables->stacks[1][i]);
  }
  return tables;
}

}  // namespace kiln::engine
