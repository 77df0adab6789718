#include "fem/generator/point.hpp"

#include <algorithm>

namespace kiln::fem {
namespace {

void append(std::string& list, const std::string& item, const char* separator) {
  list += list.empty() ? item : separator + item;
}

/// The arguments of `kiln_point` after the context.
std::string port_list(const Plan& plan, const char* input_prefix, const char* output_prefix) {
  std::string list;
  for (std::size_t i = 0; i < plan.in.ports.size(); ++i) {
    append(list, fmt::format("{}in{}", input_prefix, i), ", ");
  }
  for (std::size_t i = 0; i < plan.out.ports.size(); ++i) {
    append(list, fmt::format("{}out{}", output_prefix, i), ", ");
  }
  return list;
}

Quantity quantity_of(const Plan& plan, const Port& port, int entry) {
  if (port.evaluation != Evaluation::gradient) return {port.channel, Quantity::value, entry};
  const int components = port.size / plan.dimension();
  return {port.channel, entry / components, entry % components};
}

void call_point_function(Glue& glue) {
  std::string context;
  if (!glue.plan.function.context.empty()) {
    context = glue.parameter("@restrict const char*", "context", [](const Call& call) {
      return call.context;
    }) + ", ";
  }
  glue.body.line("kiln_point({}{});", context, port_list(glue.plan, "", ""));
}

void declare_ports(Glue& glue, const PointAccess& access) {
  const Plan& plan = glue.plan;
  for (std::size_t i = 0; i < plan.in.ports.size(); ++i) {
    const Port& port = plan.in.ports[i];
    glue.body.line("real in{}[{}];", i, port.size);
    if (port.evaluation == Evaluation::weight) glue.body.line("in{}[0] = {};", i, access.weight);
    for (int entry = 0; entry < port.size && port.channel >= 0; ++entry) {
      glue.body.line("in{}[{}] = {};", i, entry, access.read(quantity_of(plan, port, entry)));
    }
  }
  for (std::size_t i = 0; i < plan.out.ports.size(); ++i) {
    glue.body.line("real out{}[{}] = {{0}};", i, plan.out.ports[i].size);
  }
}

/// Ports that lead to the same quantity are summed.
void write_outputs(Glue& glue, const PointAccess& access) {
  const std::vector<Port>& ports = glue.plan.out.ports;
  for (auto port = ports.begin(); port != ports.end(); ++port) {
    const auto is_twin = [&](const Port& other) {
      return other.channel == port->channel && (other.evaluation == Evaluation::gradient) ==
                                                   (port->evaluation == Evaluation::gradient);
    };
    if (std::any_of(ports.begin(), port, is_twin)) continue;
    for (int entry = 0; entry < port->size; ++entry) {
      std::string sum;
      for (std::size_t i = 0; i < ports.size(); ++i) {
        if (is_twin(ports[i])) append(sum, fmt::format("out{}[{}]", i, entry), " + ");
      }
      access.write(quantity_of(glue.plan, *port, entry), sum);
    }
  }
}

/// x . A x is the sum, over the points, of each output times the input of the same kind.
std::string energy_at_point(const Plan& plan) {
  std::string sum;
  for (std::size_t i = 0; i < plan.out.ports.size(); ++i) {
    const Port& port = plan.out.ports[i];
    for (int entry = 0; entry < port.size; ++entry) {
      append(sum, fmt::format("in{0}[{2}] * out{1}[{2}]", plan.partner(port), i, entry), " + ");
    }
  }
  return sum;
}

/// Feeds the point function 1 in one quantity of one component, and gives the expression for its
/// answer in another quantity of that component.
std::string probe(Glue& glue, int component, const char* fed, const char* read) {
  const Plan& plan = glue.plan;
  const auto selector = [&](const Port& port, int entry, const char* chosen) -> std::string {
    const Quantity quantity = quantity_of(plan, port, entry);
    if (quantity.component != component) return "";
    return fmt::format("(real)({} == {})", chosen, 1 + quantity.direction);
  };
  for (std::size_t i = 0; i < plan.in.ports.size(); ++i) {
    const Port& port = plan.in.ports[i];
    for (int entry = 0; entry < port.size && port.is_active; ++entry) {
      const std::string unit = selector(port, entry, fed);
      glue.body.line("in{}[{}] = {};", i, entry, unit.empty() ? "0" : unit);
    }
  }
  call_point_function(glue);
  std::string sum;
  for (std::size_t i = 0; i < plan.out.ports.size(); ++i) {
    const Port& port = plan.out.ports[i];
    for (int entry = 0; entry < port.size && port.is_active; ++entry) {
      const std::string unit = selector(port, entry, read);
      if (!unit.empty()) append(sum, fmt::format("{} * out{}[{}]", unit, i, entry), " + ");
    }
  }
  return sum;
}

void write_diagonal_point(Glue& glue, const PointAccess& access) {
  for (int c = 0; c < glue.plan.out.channels[0].components(); ++c) {
    const std::string forward = probe(glue, c, "from", "to");
    glue.body.line("const real forward{} = {};", c, forward);
    const std::string back = probe(glue, c, "to", "from");
    access.write({0, Quantity::value, c},
                 fmt::format("forward{} + (real)(from != to) * ({})", c, back));
  }
}

}  // namespace

void write_point(Glue& glue, const PointAccess& access) {
  declare_ports(glue, access);
  if (glue.plan.purpose == Purpose::diagonal) return write_diagonal_point(glue, access);
  call_point_function(glue);
  if (glue.plan.purpose == Purpose::energy) access.add_energy(energy_at_point(glue.plan));
  write_outputs(glue, access);
}

bool uses_weight(const Plan& plan) {
  return std::ranges::any_of(
      plan.in.ports, [](const Port& port) { return port.evaluation == Evaluation::weight; });
}

std::string point_signature(const Plan& plan) {
  return fmt::format("inline void kiln_point({}{})",
                     plan.function.context.empty() ? "" : "const char* kiln_context, ",
                     port_list(plan, "const real* kiln_", "real* kiln_"));
}

std::string point_definition(const Plan& plan) {
  const PointFunction& function = plan.function;
  Code code;
  std::string context;
  if (!function.context.empty()) {
    code.line("typedef char kiln_context_has_the_same_size_on_the_host[sizeof({}) == {} ? 1 : -1];",
              function.context_type, function.context.size());
    context = fmt::format("(const {}*)kiln_context, ", function.context_type);
  }
  code.open("{}", point_signature(plan));
  code.line("{}({}{});", function.name, context, port_list(plan, "kiln_", "kiln_"));
  code.close();
  return code.text();
}

}  // namespace kiln::fem
