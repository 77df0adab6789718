#include "engine/plan.hpp"

#include <algorithm>

#include "engine/dense_tables.hpp"
#include "engine/evaluation.hpp"
#include "engine/matrix.hpp"

namespace kiln::engine {
namespace {

/// Beyond these, a fused kernel would take long to build and would keep little in registers.
constexpr int most_fused_components = 48;
constexpr std::int64_t most_dense_entries = std::int64_t{1} << 18;
/// Past this, unfused products along the axes beat a fused product with a whole matrix.
constexpr std::int64_t most_entries_to_flatten = std::int64_t{1} << 14;

/// Whether differentiating at the plan's points gives this basis's derivative.
bool is_differentiable_at_points(const Basis& basis, const Quadrature& rule) {
  if (!basis.nodes().empty() && basis.rule().points == rule.points) return true;
  std::vector<double> sorted = rule.points;
  std::ranges::sort(sorted);
  if (std::ranges::adjacent_find(sorted) != sorted.end()) return false;
  const int q = rule.size();
  const Matrix slopes{Basis(1, rule.points, rule).derivative(), q, q};
  return (slopes * Matrix{basis.interpolation(), q, basis.order() + 1})
      .is_near({basis.derivative(), q, basis.order() + 1}, 1e-13);
}

/// The route of a field with a tensor basis, if it has one.
std::optional<Route> tensor_route(const Plan& plan, const Field& field, const Basis& basis,
                                  bool is_output) {
  const int nodes = basis.order() + 1;
  const bool is_plain =
      nodes <= plan.q() && (field.evaluation != Evaluation::gradient ||
                            is_differentiable_at_points(basis, plan.basis.rule()));
  if (!is_output && (!is_plain || (nodes <= 2 && field.values))) return Route::direct;
  if (!is_plain) return std::nullopt;
  return basis.is_collocated() ? Route::collocated : Route::interpolated;
}

/// The basis that takes stored values as nodes.
Basis identity_basis(const Plan& plan) {
  const std::vector<double> ones = Matrix::identity(plan.q()).entries;
  const std::vector<double> zeros(ones.size());
  if (plan.is_dense()) return Basis({1, Conformity::h1, plan.q(), plan.q(), ones, zeros});
  return Basis::from_matrices(plan.dimension(), plan.basis.rule(), ones, zeros);
}

/// Whether the stored fields have indices, as in a transfer. They are then most of the traffic, and
/// lines should run as they do for a collocated basis.
bool has_nodes_as_points(const Definition& all) {
  bool is_found = false;
  for (const FieldList* side : {&all.in, &all.out}) {
    for (const Field& field : side->fields) {
      if (field.evaluation != Evaluation::stored) continue;
      if (field.restriction.value().state().is_local()) return false;
      is_found = true;
    }
  }
  return is_found;
}

std::int64_t entries_of(const Basis& basis) {
  return std::int64_t{basis.points_per_element()} * basis.nodes_per_element();
}

/// The same functions as whole matrices.
Basis flattened(const Basis& basis) {
  if (!basis.is_tensor()) return basis;
  return Basis({basis.dimension(), Conformity::h1, basis.nodes_per_element(),
                basis.points_per_element(), basis.matrix(Evaluation::value),
                basis.matrix(Evaluation::gradient), basis.weights()});
}

/// The basis that leads the plan: a whole matrix unless all fields can go axis by axis.
std::optional<Basis> leading_basis(const Definition& all, const Basis& lead) {
  bool has_table = !lead.is_tensor();
  bool is_irregular = false;
  for (const FieldList* side : {&all.in, &all.out}) {
    for (std::size_t i = 0; i < side->fields.size(); ++i) {
      const Field& field = side->fields[i];
      if (!side->uses_vector(i) || (side == &all.in && is_constant(field))) continue;
      is_irregular |= !field.restriction.value().state().factors.empty();
      if (!needs_basis(field.evaluation)) continue;
      has_table |= !field.basis.value().is_tensor();
      is_irregular |= field.basis.value().dimension() != lead.dimension();
    }
  }
  if (!has_table && !is_irregular) return lead;
  if (entries_of(lead) > (has_table ? most_dense_entries : most_entries_to_flatten)) {
    return std::nullopt;
  }
  return flattened(lead);
}

std::optional<Channel> channel_of(const Plan& plan, const Field& field, bool is_output) {
  const Restriction& restriction = field.restriction.value();
  const RestrictionState& map = restriction.state();
  if (is_output && map.has_aliases) return std::nullopt;
  if (!is_output && is_constant(field)) {
    return Channel{restriction, std::nullopt, field.values, Route::constant};
  }
  const bool is_stored = field.evaluation == Evaluation::stored;
  if (is_stored && map.is_local() && map.factors.empty()) {
    const auto shaped = with_shape(restriction, plan.dimension(), plan.q());
    if (!shaped) return std::nullopt;
    return Channel{*shaped, std::nullopt, field.values, Route::stored};
  }
  if (is_stored && field.values && !field.values->empty() &&
      field.values->element_type() != type_of(plan.precision)) {
    return std::nullopt;
  }
  if (plan.is_dense() && std::int64_t{plan.q()} * map.nodes_per_element() > most_dense_entries) {
    return std::nullopt;
  }
  Basis basis = is_stored ? identity_basis(plan) : field.basis.value();
  if (plan.is_dense()) basis = flattened(basis);
  const auto shaped = with_shape(restriction, plan.dimension(), basis.order() + 1);
  const auto route = plan.is_dense() ? Route::dense : tensor_route(plan, field, basis, is_output);
  if (!shaped || !route) return std::nullopt;
  return Channel{*shaped, basis, field.values, *route};
}

bool same_space(const Channel& a, const Channel& b) {
  return a.restriction == b.restriction && a.basis == b.basis;
}

/// False if a field does not fuse.
bool make_side(const Plan& plan, const FieldList& list, Side& side) {
  int components = 0;
  for (const Field& field : list.fields) {
    const std::size_t number = side.ports.size();
    Port& port = side.ports.emplace_back(Port{
        field.evaluation, field.size(), field.restriction ? field.restriction->components() : 1});
    if (field.evaluation == Evaluation::weight && field.basis &&
        field.basis->weights() != plan.basis.weights()) {
      return false;
    }
    if (!list.uses_vector(number)) continue;
    std::optional<Channel> wanted = channel_of(plan, field, &side == &plan.out);
    if (!wanted) return false;
    wanted->field = number;
    auto channel = std::ranges::find_if(side.channels, [&](const Channel& known) {
      return same_space(known, *wanted) && same_vector(known, *wanted);
    });
    if (channel == side.channels.end()) {
      channel = side.channels.insert(channel, *wanted);
      components += channel->basis ? channel->components() : 0;
    }
    if (channel->route != wanted->route) channel->route = Route::direct;
    (is_derivative(field.evaluation) ? channel->has_gradient : channel->has_value) = true;
    port.is_active = channel->is_active();
    port.channel = static_cast<int>(channel - side.channels.begin());
  }
  return components <= most_fused_components;
}

/// Outputs that overlap, other than in having the same nodes, cannot own their nodes, so they are
/// summed afterwards. False if one of them has no indices to sum by.
bool share_outputs(Plan& plan, bool deterministic) {
  for (Channel& output : plan.out.channels) {
    const auto is_other = [&](bool (*relation)(const Channel&, const Channel&)) {
      return std::ranges::any_of(plan.out.channels, [&](const Channel& other) {
        return &other != &output && relation(output, other);
      });
    };
    if (is_other(clash) && output.map().is_local()) return false;
    output.deferred = (is_other(clash) || deterministic) && !output.map().is_local();
    output.has_partners = !output.deferred && is_other(same_nodes);
    if (output.has_partners) output.restriction = fully_indexed(output.restriction);
  }
  return true;
}

template <class Keeps>
void keep_channels(Side& side, const Keeps& keeps) {
  std::vector<Channel> kept;
  std::vector<int> renumbered;
  for (const Channel& channel : side.channels) {
    renumbered.push_back(keeps(channel) ? static_cast<int>(kept.size()) : -1);
    if (renumbered.back() >= 0) kept.push_back(channel);
  }
  side.channels = std::move(kept);
  for (Port& port : side.ports) {
    if (port.channel >= 0) port.channel = renumbered[port.channel];
  }
}

/// Whether an active input and an active output were given the same space.
bool is_on_diagonal(const Plan& plan, const Channel& input, const Channel& output) {
  const Definition& all = *plan.definition;
  return input.is_active() && output.is_active() && input.basis && input.basis == output.basis &&
         all.in.fields[input.field].restriction == all.out.fields[output.field].restriction;
}

/// Whether only a node's entry with itself, in its own space, lies on the diagonal.
bool has_plain_diagonal(const Plan& plan) {
  for (const Channel& input : plan.in.channels) {
    for (const Channel& output : plan.out.channels) {
      if (!input.is_active() || !output.is_active()) continue;
      const bool is_plain = is_on_diagonal(plan, input, output)
                                ? !input.map().mixes_nodes && !input.map().repeats_nodes()
                                : !may_meet(input.map(), output.map());
      if (!is_plain) return false;
    }
  }
  return true;
}

}  // namespace

Restriction block_column_restriction(const RestrictionState& map) {
  auto state = std::make_shared<RestrictionState>(map);
  state->node_stride = map.components * map.components;
  state->component_stride = map.components;
  state->size = map.size * map.components;
  state->is_exact = false;
  return Restriction(std::move(state));
}

bool same_vector(const Channel& a, const Channel& b) {
  return a.values && b.values ? a.values->address() == b.values->address()
                              : a.is_active() == b.is_active();
}

bool same_nodes(const Channel& a, const Channel& b) {
  return same_vector(a, b) && have_same_nodes(a.map(), b.map());
}

bool clash(const Channel& a, const Channel& b) {
  return same_vector(a, b) && overlap(a.map(), b.map()) && !same_nodes(a, b);
}

Quantity quantity_of(const Port& port, int entry) {
  const int first = is_derivative(port.evaluation) ? 0 : -port.size / port.components;
  return {port.channel, first + entry / port.components, entry % port.components};
}

int Side::cubes() const noexcept {
  int count = 0;
  for (const Channel& channel : channels) {
    if (channel.needs_cubes()) count += channel.components() * (channel.has_gradient ? 2 : 1);
  }
  return count;
}

bool Plan::uses_weight() const noexcept {
  return std::ranges::count(in.ports, Evaluation::weight, &Port::evaluation) > 0;
}

int Plan::largest_stored_input() const noexcept {
  int largest = -1;
  for (int i = 0; i < std::ssize(in.channels); ++i) {
    const Channel& channel = in.channels[i];
    if (channel.route != Route::stored) continue;
    if (largest < 0 || channel.components() > in.channels[largest].components()) largest = i;
  }
  return largest;
}

int Plan::partner(const Port& output) const noexcept {
  const auto found = std::ranges::find_if(in.ports, [&](const Port& input) {
    return input.is_active && input.evaluation == output.evaluation &&
           same_space(in.channels[input.channel], out.channels[output.channel]);
  });
  return found == in.ports.end() ? -1 : static_cast<int>(found - in.ports.begin());
}

std::optional<Plan> fuse(const std::shared_ptr<const Definition>& definition,
                         const OperatorOptions& options) {
  const Definition& all = *definition;
  if (!all.basis || all.points || all.function.host) return std::nullopt;
  const std::optional<Basis> lead = leading_basis(all, *all.basis);
  if (!lead) return std::nullopt;
  Plan plan{definition, all.device, *lead, all.elements, all.precision};
  plan.tables_as_data = options.tables_as_data;
  if (!plan.is_dense() && has_nodes_as_points(all)) plan.basis = identity_basis(plan);
  if (!make_side(plan, all.in, plan.in) || !make_side(plan, all.out, plan.out) ||
      !share_outputs(plan, options.deterministic)) {
    return std::nullopt;
  }
  if (plan.is_dense()) plan.tables = dense_tables(plan);
  return plan;
}

std::optional<Plan> energy_plan(const Plan& plan) {
  if (plan.tables && plan.tables->has_steps) return std::nullopt;
  for (const Port& port : plan.out.ports) {
    if (!port.is_active || plan.partner(port) < 0) return std::nullopt;
  }
  const Channel& output = plan.out.channels.front();
  if (plan.out.channels.size() != 1 || output.deferred || !output.map().is_exact ||
      !output.map().is_whole()) {
    return std::nullopt;
  }
  Plan result = plan;
  result.purpose = Purpose::energy;
  return result;
}

std::optional<Plan> diagonal_plan(const Plan& plan, Purpose purpose) {
  if (!has_plain_diagonal(plan)) return std::nullopt;
  Plan result = plan;
  result.purpose = purpose;
  keep_channels(result.out, [&](const Channel& output) {
    return std::ranges::any_of(plan.in.channels, [&](const Channel& input) {
      return is_on_diagonal(plan, input, output);
    });
  });
  std::vector<Channel>& outputs = result.out.channels;
  for (Port& port : result.out.ports) port.block = port.channel;
  for (Port& port : result.in.ports) {
    for (int i = 0; i < std::ssize(outputs) && port.is_active; ++i) {
      if (is_on_diagonal(plan, plan.in.channels[port.channel], outputs[i])) port.block = i;
    }
  }
  keep_channels(result.in, [](const Channel& input) { return !input.is_active(); });
  if (outputs.empty()) return std::nullopt;
  if (purpose == Purpose::block_column) {
    if (outputs.size() > 1 || outputs[0].map().is_local()) return std::nullopt;
    outputs[0].restriction = block_column_restriction(outputs[0].map());
  }
  if (plan.is_dense()) {
    result.tables = dense_tables(result);
    return result;
  }
  for (Channel& output : outputs) {
    output.route = Route::squared;
    output.has_value = true;
    output.has_gradient = false;
  }
  return result;
}

}  // namespace kiln::engine
