#include "fem/plan.hpp"

#include <algorithm>
#include <cctype>

#include "support/fail.hpp"

namespace kiln::fem {
namespace {

bool is_identifier(const std::string& name) {
  const auto is_letter = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
         std::ranges::all_of(name, is_letter);
}

const Field& leading_field(const std::vector<Field>& inputs, const std::vector<Field>& outputs) {
  for (const bool wants_active : {true, false}) {
    for (const std::vector<Field>* fields : {&outputs, &inputs}) {
      for (const Field& field : *fields) {
        if (field.basis && field.restriction && (!wants_active || !field.values)) return field;
      }
    }
  }
  fail(ErrorKind::invalid_argument,
       "an operator needs a field with a basis: a value or a gradient");
}

void check_field(const Plan& plan, const Field& field, const std::string& name, bool is_output) {
  require(field.restriction.has_value(), "{} has no restriction", name);
  const RestrictionState& map = field.restriction->state();
  require(map.device == plan.device, "{} is on device {}, but the operator is on {}", name,
          map.device.name(), plan.device.name());
  require(map.elements == plan.elements, "{} has {} elements, but the operator has {}", name,
          map.elements, plan.elements);
  require(map.dimension == plan.dimension(), "{} has {} dimensions, but the operator has {}", name,
          map.dimension, plan.dimension());
  ElementType type = type_of(plan.precision);
  if (field.evaluation == Evaluation::stored) {
    require(map.is_local() && map.n == plan.q(),
            "{} is stored data, so it needs an element-local restriction with {} points along an "
            "axis",
            name, plan.q());
    const ElementType held = field.values ? field.values->element_type() : type;
    if (held == ElementType::float32 || held == ElementType::float64) type = held;
  } else {
    require(field.basis && field.basis->order() + 1 == map.n,
            "{} needs a basis with its restriction's {} nodes along an axis", name, map.n);
    require(field.basis->rule() == plan.basis.rule(),
            "{} has another quadrature rule ({} points) than the operator ({} points)", name,
            field.basis->rule().size(), plan.q());
    require(!is_output || map.n <= plan.q(),
            "{} has {} nodes along an axis, and an output needs at least as many points; there are "
            "{}",
            name, map.n, plan.q());
  }
  if (field.values) check_vector(name, *field.values, field.restriction->size(), type, plan.device);
}

Route route_of(const Field& field, bool is_output) {
  if (field.evaluation == Evaluation::stored || !field.basis) return Route::stored;
  const int nodes = field.basis->order() + 1;
  if (!is_output && ((nodes <= 2 && field.values) || nodes > field.basis->rule().size())) {
    return Route::direct;
  }
  return field.basis->is_collocated() ? Route::collocated : Route::interpolated;
}

bool same_space(const Channel& a, const Channel& b) {
  return a.restriction == b.restriction && a.basis == b.basis;
}

Side make_side(const Plan& plan, const std::vector<Field>& fields, bool is_output) {
  Side side;
  for (const Field& field : fields) {
    const std::string name = fmt::format("{} {} of '{}'", is_output ? "output" : "input",
                                         side.ports.size(), plan.function.name);
    Port& port = side.ports.emplace_back(Port{field.evaluation, field.size(plan.dimension())});
    if (field.evaluation == Evaluation::weight) {
      require(!is_output, "{} is the weight, which can only be an input", name);
      continue;
    }
    check_field(plan, field, name, is_output);
    const Route route = route_of(field, is_output);
    const Channel wanted{field.restriction.value(),
                         route == Route::stored ? std::nullopt : field.basis, field.values, route};
    port.is_active = wanted.is_active();
    const bool is_first_active = std::ranges::none_of(side.channels, &Channel::is_active);
    require(!port.is_active || is_first_active || side.active_size() == wanted.restriction.size(),
            "{} needs an active vector of {} entries, but an earlier field needs {}", name,
            wanted.restriction.size(), side.active_size());

    auto channel = std::ranges::find_if(side.channels, [&](const Channel& known) {
      return same_space(known, wanted) && same_vector(known, wanted);
    });
    if (channel == side.channels.end()) channel = side.channels.insert(channel, wanted);
    (field.evaluation == Evaluation::gradient ? channel->has_gradient : channel->has_value) = true;
    port.channel = static_cast<int>(channel - side.channels.begin());
  }
  return side;
}

/// Outputs that share a vector cannot each zero it and own its nodes, so they are summed
/// afterwards.
void defer_outputs(Plan& plan, bool deterministic) {
  for (Channel& output : plan.out.channels) {
    for (const Channel& other : plan.out.channels) {
      const bool overlap = output.values && other.values ? output.values->overlaps(*other.values)
                                                         : same_vector(output, other);
      if (&other == &output || !overlap) continue;
      require(!output.map().is_local() && same_vector(output, other),
              "outputs of '{}' overlap; only indexed restrictions can share a vector, and whole",
              plan.function.name);
      output.deferred = true;
    }
    if (deterministic && !output.map().is_local()) output.deferred = true;
  }
}

void drop_channels(Side& side, bool active) {
  std::vector<Channel> kept;
  std::vector<int> renumbered;
  for (const Channel& channel : side.channels) {
    renumbered.push_back(channel.is_active() == active ? -1 : static_cast<int>(kept.size()));
    if (renumbered.back() >= 0) kept.push_back(channel);
  }
  side.channels = std::move(kept);
  for (Port& port : side.ports) {
    if (port.channel >= 0) port.channel = renumbered[port.channel];
  }
}

}  // namespace

bool same_vector(const Channel& a, const Channel& b) {
  return a.values && b.values ? a.values->address() == b.values->address()
                              : a.is_active() == b.is_active();
}

std::size_t Side::active_size() const noexcept {
  const auto active = std::ranges::find_if(channels, &Channel::is_active);
  return active == channels.end() ? 0 : active->restriction.size();
}

int Side::cubes() const noexcept {
  int count = 0;
  for (const Channel& channel : channels) {
    if (channel.needs_cubes()) count += channel.components() * (channel.has_gradient ? 2 : 1);
  }
  return count;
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

Plan make_plan(PointFunction function, const std::vector<Field>& inputs,
               const std::vector<Field>& outputs, const OperatorOptions& options) {
  require(is_identifier(function.name), "'{}' is not the name of a C function", function.name);
  require(!outputs.empty(), "the operator of '{}' has no output", function.name);
  const Field& leader = leading_field(inputs, outputs);
  const Restriction& restriction = leader.restriction.value();
  Plan plan{restriction.device(), leader.basis.value(), restriction.element_count(),
            options.precision, std::move(function)};
  plan.in = make_side(plan, inputs, false);
  plan.out = make_side(plan, outputs, true);
  defer_outputs(plan, options.deterministic);
  return plan;
}

std::optional<Plan> energy_plan(const Plan& plan) {
  for (const Port& port : plan.out.ports) {
    if (!port.is_active || plan.partner(port) < 0) return std::nullopt;
  }
  if (plan.out.channels.size() != 1 || plan.out.channels[0].deferred) return std::nullopt;
  Plan result = plan;
  result.purpose = Purpose::energy;
  return result;
}

Plan diagonal_plan(const Plan& plan) {
  Plan result = plan;
  result.purpose = Purpose::diagonal;
  drop_channels(result.out, false);
  const auto input = std::ranges::find_if(plan.in.channels, &Channel::is_active);
  require(result.out.channels.size() == 1 &&
              std::ranges::count_if(plan.in.channels, &Channel::is_active) == 1 &&
              same_space(*input, result.out.channels[0]) && input->basis,
          "the diagonal of '{}' needs active inputs and outputs that all belong to one space",
          plan.function.name);
  drop_channels(result.in, true);
  Channel& output = result.out.channels[0];
  output.route = Route::squared;
  output.has_value = true;
  output.has_gradient = false;
  return result;
}

void check_vector(std::string_view what, const Memory& vector, std::size_t size, ElementType type,
                  const Device& device) {
  require(vector.empty() || vector.element_type() == type, "{} must hold {}, but holds {}", what,
          to_string(type), to_string(vector.element_type()));
  require(vector.size_bytes() == size * size_of(type), "{} must have {} entries, but has {}", what,
          size, vector.size_bytes() / size_of(type));
  if (vector.empty() || vector.device() == device) return;
  fail(ErrorKind::invalid_argument, "{} is on device {}, but the operator is on {}", what,
       vector.device().name(), device.name());
}

}  // namespace kiln::fem
