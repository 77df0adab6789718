#include "engine/generator/point.hpp"

#include <algorithm>
#include <cctype>

#include "engine/evaluation.hpp"

namespace kiln::engine {
namespace {

void append(std::string& list, const std::string& item, const char* separator) {
  list += list.empty() ? item : separator + item;
}

/// The arguments of `kiln_point` after the context.
std::string port_list(const Definition& all, const char* input_prefix, const char* output_prefix) {
  std::string list;
  for (std::size_t i = 0; i < all.in.fields.size(); ++i) {
    append(list, fmt::format("{}in{}", input_prefix, i), ", ");
  }
  for (std::size_t i = 0; i < all.out.fields.size(); ++i) {
    append(list, fmt::format("{}out{}", output_prefix, i), ", ");
  }
  return list;
}

bool has_context(const Definition& all) { return !all.function.context_type.empty(); }

const char* context_qualifier(const Definition& all) {
  return all.function.writes_context ? "" : "const ";
}

/// Ports that lead to the same quantity are summed.
void write_outputs(Glue& glue, const PointAccess& access) {
  const std::vector<Port>& ports = glue.plan.out.ports;
  for (auto port = ports.begin(); port != ports.end(); ++port) {
    const auto is_twin = [&](const Port& other) {
      return other.channel == port->channel &&
             is_derivative(other.evaluation) == is_derivative(port->evaluation);
    };
    if (port->channel < 0 || std::any_of(ports.begin(), port, is_twin)) continue;
    for (int entry = 0; entry < port->size; ++entry) {
      std::string sum;
      for (std::size_t i = 0; i < ports.size(); ++i) {
        if (is_twin(ports[i])) append(sum, fmt::format("out{}[{}]", i, entry), " + ");
      }
      access.write(quantity_of(*port, entry), sum);
    }
  }
}

/// x . A x is the sum, over the points, of each output times the input of the same kind.
std::string energy_at_point(const Plan& plan, bool is_spread) {
  std::string sum;
  for (std::size_t i = 0; i < plan.out.ports.size(); ++i) {
    const Port& port = plan.out.ports[i];
    for (int entry = 0; entry < port.size; ++entry) {
      if (is_spread && quantity_of(port, entry).component > 0) continue;
      append(sum, fmt::format("in{0}[{2}] * out{1}[{2}]", plan.partner(port), i, entry), " + ");
    }
  }
  return sum;
}

/// An expression that is 1 if `index`, a number or one of the kernel's parameters, is `wanted`, and
/// else 0. Given a comparison, GCC would branch on it in the point loop, and not vectorise that.
std::string indicator(Glue& glue, const std::string& index, int wanted) {
  if (std::isdigit(static_cast<unsigned char>(index[0])) != 0) {
    return index == std::to_string(wanted) ? "1" : "0";
  }
  int most = 4;
  for (const Channel& output : glue.plan.out.channels) most = std::max(most, output.components());
  std::vector<double> unit(2 * most + 1);
  unit[most] = 1;
  return fmt::format("kiln_tables[{} + {}]", glue.table(unit) + most - wanted, index);
}

/// The expression for the point function's answer in one quantity of one component.
std::string answer(Glue& glue, int block, const char* quantity, int component) {
  std::string sum;
  for (std::size_t i = 0; i < glue.plan.out.ports.size(); ++i) {
    const Port& port = glue.plan.out.ports[i];
    for (int entry = 0; entry < port.size && port.block == block; ++entry) {
      const Quantity own = quantity_of(port, entry);
      if (own.component != component) continue;
      append(sum,
             fmt::format("{} * out{}[{}]", indicator(glue, quantity, 1 + own.direction), i, entry),
             " + ");
    }
  }
  return sum;
}

void write_diagonal_point(Glue& glue, const PointAccess& access, int block) {
  const Plan& plan = glue.plan;
  const bool is_column = plan.purpose == Purpose::block_column;
  if (is_column) feed(glue, block, "from", "column");
  for (int c = 0; c < plan.out.channels[block].components(); ++c) {
    if (is_column) {
      access.write({block, Quantity::value, c}, answer(glue, block, "to", c));
      continue;
    }
    feed(glue, block, "from", std::to_string(c));
    glue.body.line("const real forward{}_{} = {};", block, c, answer(glue, block, "to", c));
    feed(glue, block, "to", std::to_string(c));
    access.write({block, Quantity::value, c},
                 fmt::format("forward{}_{} + (1 - {}) * ({})", block, c,
                             indicator(glue, "from - to", 0), answer(glue, block, "from", c)));
  }
}

/// Where entry `k` of point `p` lies in a local restriction's part of its vector.
std::string place_in(const RestrictionState& map) {
  const int points = map.nodes_per_element(), lanes = map.layout.lanes;
  std::string slot = fmt::format("k * {}L", map.layout.component_stride);
  for (int d = 0; d < map.dimension; ++d) {
    slot += fmt::format(" + (int)(p % {}) / {} % {} * {}", points, power(map.n, d), map.n,
                        map.layout.strides[axis_of(d, map.dimension)]);
  }
  const std::string first = fmt::format("p / {} * {}", std::int64_t{points} * lanes, lanes);
  return fmt::format("{0} * {1} + ({2}) * min({3}L, count / {4} - {0}) + p / {4} % {3}", first,
                     map.element_stride, slot, lanes, points);
}

}  // namespace

void declare_ports(Glue& glue, const PointAccess& access) {
  const Plan& plan = glue.plan;
  for (std::size_t i = 0; i < plan.in.ports.size(); ++i) {
    const Port& port = plan.in.ports[i];
    glue.body.line("real in{}[{}]{};", i, port.size, port.channel < 0 ? " = {0}" : "");
    if (port.evaluation == Evaluation::weight) glue.body.line("in{}[0] = {};", i, access.weight);
    for (int entry = 0; entry < port.size && port.channel >= 0; ++entry) {
      glue.body.line("in{}[{}] = {};", i, entry, access.read(quantity_of(port, entry)));
    }
  }
  for (std::size_t i = 0; i < plan.out.ports.size(); ++i) {
    glue.body.line("real out{}[{}] = {{0}};", i, plan.out.ports[i].size);
  }
}

void feed(Glue& glue, int block, const std::string& quantity, const std::string& component) {
  const Plan& plan = glue.plan;
  for (std::size_t i = 0; i < plan.in.ports.size(); ++i) {
    const Port& port = plan.in.ports[i];
    for (int entry = 0; entry < port.size && port.is_active; ++entry) {
      const Quantity own = quantity_of(port, entry);
      const std::string first = indicator(glue, quantity, 1 + own.direction);
      const std::string second = indicator(glue, component, own.component);
      const bool is_zero = port.block != block || first == "0" || second == "0";
      glue.body.line("in{}[{}] = {};", i, entry,
                     is_zero ? "0" : fmt::format("{} * {}", first, second));
    }
  }
  // The function finds zeros in its outputs, at every call.
  for (std::size_t i = 0; i < plan.out.ports.size(); ++i) {
    for (int entry = 0; entry < plan.out.ports[i].size; ++entry) {
      glue.body.line("out{}[{}] = 0;", i, entry);
    }
  }
  call_point_function(glue);
}

void call_point_function(Glue& glue) {
  const Definition& all = *glue.plan.definition;
  std::string context;
  if (has_context(all)) {
    context = glue.parameter(fmt::format("@restrict {}char*", context_qualifier(all)), "context",
                             [](const Call& call) { return call.context; }) +
              ", ";
  }
  glue.body.line("kiln_point({}{});", context, port_list(all, "", ""));
}

void write_point(Glue& glue, const PointAccess& access) {
  declare_ports(glue, access);
  if (glue.plan.is_diagonal()) {
    for (int block = 0; block < std::ssize(glue.plan.out.channels); ++block) {
      write_diagonal_point(glue, access, block);
    }
    return;
  }
  call_point_function(glue);
  if (glue.plan.purpose == Purpose::energy)
    access.add_energy(energy_at_point(glue.plan, glue.mapping.lines.spread > 1));
  write_outputs(glue, access);
}

std::string include_name(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c == '"' || c == '\\' || c == '\n' || c == '\r'; }, '_');
  return name.empty() ? "point function" : name;
}

std::string point_signature(const Definition& all) {
  return fmt::format(
      "inline void kiln_point({}{})",
      has_context(all) ? fmt::format("{}char* kiln_context, ", context_qualifier(all)) : "",
      port_list(all, "const real* kiln_", "real* kiln_"));
}

Generated with_point_function(Code code, const Definition& all) {
  const PointFunction& function = all.function;
  for (const auto& [name, value] : function.options.defines) {
    std::string text = value.text();
    std::ranges::replace(text, '\n', ' ');
    code.line("#define {} {}", name, text);
  }
  const std::string user_file = include_name(function.source.name);
  code.line("#include \"{}\"\n", user_file);
  std::string context;
  if (has_context(all)) {
    context = fmt::format("({}{}*)kiln_context, ", context_qualifier(all), function.context_type);
  }
  if (has_context(all) && function.context_type != "void") {
    code.line("typedef char kiln_context_has_the_same_size_on_the_host[sizeof({}) == {} ? 1 : -1];",
              function.context_type, function.context.size());
  }
  code.open("{}", point_signature(all));
  code.line("{}({}{});", function.name, context, port_list(all, "kiln_", "kiln_"));
  code.close();

  BuildOptions options = function.options;
  options.defines.clear();
  options.implicit_barriers = false;
  options.headers[user_file] = function.source.text;
  return {Source("<operator of " + function.name + ">", code.text()), options};
}

bool is_read_in_place(const Definition& all, std::size_t input) {
  const Field& field = all.in.fields[input];
  if (all.function.host || all.points || !all.in.uses_vector(input) || !field.values) return false;
  const RestrictionState& map = field.restriction.value().state();
  return field.evaluation == Evaluation::stored && map.is_local() && map.factors.empty() &&
         field.values->element_type() == type_of(all.precision);
}

Generated generate_point_kernel(const Definition& all, bool as_twin) {
  const char* held = as_twin ? "double" : "real";
  std::string parameters =
      fmt::format("const long count, @restrict {}char* context", context_qualifier(all));
  Code before(2);
  Code after(2);
  // Left as loops, the moves would keep the points out of SIMD lanes.
  const auto for_entries = [](Code& code, const Field& field, const std::string& move) {
    if (field.size() <= 64) code.line("#pragma unroll");
    code.line("for (int k = 0; k < {}; ++k) {};", field.size(), move);
  };
  for (std::size_t i = 0; i < all.in.fields.size(); ++i) {
    parameters += fmt::format(", @restrict const {}* x{}", held, i);
    before.line("real in{}[{}];", i, all.in.fields[i].size());
    const std::string place = !as_twin && is_read_in_place(all, i)
                                  ? place_in(all.in.fields[i].restriction.value().state())
                                  : "k * count + p";
    for_entries(before, all.in.fields[i], fmt::format("in{0}[k] = x{0}[{1}]", i, place));
  }
  for (std::size_t i = 0; i < all.out.fields.size(); ++i) {
    parameters += fmt::format(", @restrict {}* y{}", held, i);
    before.line("real out{}[{}] = {{0}};", i, all.out.fields[i].size());
    for_entries(after, all.out.fields[i], fmt::format("y{0}[k * count + p] = out{0}[k]", i));
  }
  Code code;
  code.line("typedef {} real;\n{};\n", to_string(type_of(all.precision)), point_signature(all));
  code.open("@kernel void kiln_operator({})", parameters);
  if (as_twin) {
    code.line("for (int t = 0; t < 1; ++t; @tile(1, @outer, @inner))");
    code.open("@simd for (long p = 0; p < count; ++p)");
  } else {
    code.open("for (long p = 0; p < count; ++p; @tile(128, @outer, @inner))");
  }
  code.line("{}kiln_point({}{});\n{}", before.text(), has_context(all) ? "context, " : "",
            port_list(all, "", ""), after.text());
  code.close();
  code.close();
  return with_point_function(std::move(code), all);
}

}  // namespace kiln::engine
