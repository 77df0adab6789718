#include "engine/generator/glue.hpp"

#include <algorithm>

#include "embedded/engine.hpp"
#include "engine/generator/point.hpp"

namespace kiln::engine {
namespace {

int longest_line(const Plan& plan) {
  int longest = plan.q();
  for (const Channel& channel : plan.in.channels) longest = std::max(longest, channel.map().n);
  return longest;
}

}  // namespace

Matrix interpolation_of(const Basis& basis) {
  return {basis.interpolation(), basis.rule().size(), basis.order() + 1};
}

Matrix derivative_of(const Basis& basis) {
  return {basis.derivative(), basis.rule().size(), basis.order() + 1};
}

Matrix derivative_at_points(const Quadrature& rule, bool transposed) {
  const Matrix slopes = derivative_of(Basis(1, rule.points, rule));
  return transposed ? slopes.transposed() : slopes;
}

std::string entry_type(const Channel& channel) {
  if (!channel.values || channel.values->empty()) return "real";
  return std::string(to_string(channel.values->element_type()));
}

Glue::Glue(const Plan& for_plan, const Mapping& for_mapping)
    : plan(for_plan), mapping(for_mapping) {
  define("DIM", plan.dimension());
  define("Q", plan.q());
  define("LONGEST", longest_line(plan));
  define("SLAB", plan.slab());
}

std::string Glue::parameter(const std::string& type, const std::string& name, Binder binder) {
  const std::string declaration = type + " " + name;
  if (std::ranges::find(declarations_, declaration) == declarations_.end()) {
    declarations_.push_back(declaration);
    binders_.push_back(std::move(binder));
  }
  return name;
}

std::string Glue::constant(const std::string& type, const std::string& prefix,
                           const std::string& value) {
  const auto [entry, is_new] =
      constant_names_.try_emplace(value, fmt::format("{}{}", prefix, constant_names_.size()));
  if (is_new) constants_.line("const {} {} = {};", type, entry->second, value);
  return entry->second;
}

std::string Glue::elements() {
  return parameter("const int", "elements", [count = plan.elements](const Call&) { return count; });
}

std::string Glue::local_map(const RestrictionState& map, const LocalLayout& layout,
                            std::int64_t element_stride) {
  return constant(
      "kiln_Map", "map",
      fmt::format("{{kiln_local, {}, {}, {}, {}, {}, {}, 0, {}, {}, 0}}", map.n, element_stride,
                  layout.lanes, layout.strides[axis_x], layout.strides[axis_m],
                  layout.strides[axis_s], layout.component_stride, elements()));
}

Operand Glue::indexed_operand(const Restriction& restriction) {
  const auto number = std::ranges::find(indexed_, restriction) - indexed_.begin();
  if (number == std::ssize(indexed_)) indexed_.push_back(restriction);
  const RestrictionState& map = restriction.state();
  const auto fixed = [&](const char* type, const char* name, const Argument& value) {
    return parameter(type, fmt::format("{}{}", name, number),
                     [value](const Call&) { return value; });
  };
  const bool is_compact = map.kind == RestrictionKind::compact;
  const bool has_blocks = map.components > 1 && map.order() == ComponentOrder::blocked;
  const std::string block = has_blocks
                                ? fixed("const long", "nodes", map.component_stride)
                                : std::to_string(map.components > 1 ? map.component_stride : 1);
  const std::string interior =
      is_compact ? fixed("const int", "interior", map.first_interior) : "0";
  // A CPU would add to whole rows at once, and stall where neighbouring elements' rows overlap.
  const Memory rows = mapping.tuning.schedule == Schedule::lanes ? Memory() : map.row_starts();
  const char* kind = rows.empty() ? "kiln_indexed" : "kiln_rows";
  const std::string value = fmt::format(
      "{{{}, {}, {}, 1, 0, 0, 0, {}, {}, 0, {}}}", is_compact ? "kiln_compact" : kind, map.n,
      map.stored_per_element / (rows.empty() ? 1 : map.n), map.node_stride, block, interior);
  return {constant("kiln_Map", "map", value),
          fixed("@restrict const int*", "indices", rows.empty() ? map.indices_on_device() : rows)};
}

Operand Glue::input(int channel) {
  const Channel& input = plan.in.channels[channel];
  Operand operand =
      input.map().is_local()
          ? Operand{local_map(input.map(), input.map().layout, input.map().element_stride), "0"}
          : indexed_operand(input.restriction);
  operand.values =
      parameter("@restrict const " + entry_type(input) + "*", fmt::format("x{}", channel),
                [all = plan.definition, field = input.field](const Call& call) {
                  const Field& own = all->in.fields[field];
                  return own.restriction->state().part_of(own.values ? *own.values : call.x);
                });
  return operand;
}

Operand Glue::output(int channel) {
  const Channel& output = plan.out.channels[channel];
  const RestrictionState& map = output.map();
  const LocalLayout layout =
      output.deferred ? LocalLayout::by_nodes(map.dimension, map.n, map.components, 1) : map.layout;
  const std::int64_t stride =
      output.deferred ? map.nodes_per_element() * map.components : map.element_stride;
  Operand operand = output.adds_to_shared_nodes() ? indexed_operand(output.restriction)
                                                  : Operand{local_map(map, layout, stride), "0"};
  operand.values = parameter((output.has_partners ? "" : "@restrict ") + entry_type(output) + "*",
                             fmt::format("y{}", channel),
                             [channel](const Call& call) { return call.outputs[channel].values; });
  operand.add = parameter("const int", fmt::format("add{}", channel), [channel](const Call& call) {
    return call.outputs[channel].add ? 1 : 0;
  });
  return operand;
}

PatchNames Glue::patches(const Channel& channel) {
  const auto number = std::ranges::find(patched_, channel.restriction) - patched_.begin();
  if (number == std::ssize(patched_)) patched_.push_back(channel.restriction);
  const Patches all = channel.map().patches(mapping.tuning.batch);
  const auto array = [&](const char* type, const char* name, const Memory& values) {
    return parameter(fmt::format("@restrict const {}*", type), fmt::format("{}{}", name, number),
                     [values](const Call&) { return values; });
  };
  return {array("int", "firsts", all.firsts), array("int", "members", all.nodes),
          array("unsigned", "runs", all.runs), array("unsigned", "slots", all.slots)};
}

std::string Glue::matrix(const Matrix& matrix) {
  return constant("kiln_Matrix", "matrix", tables_.add_matrix(matrix));
}

std::string Glue::to_points(const Channel& channel) {
  return matrix(interpolation_of(channel.basis.value()));
}

std::string Glue::to_nodes(const Channel& channel, int direction) {
  const Matrix values = interpolation_of(channel.basis.value()).transposed();
  if (channel.route != Route::squared) return matrix(values);

  // Three matrices in a row, by how many of the two coupled quantities differentiate this way.
  const Matrix slopes = derivative_of(channel.basis.value()).transposed();
  std::vector<double> products;
  for (int derivatives = 0; derivatives < 3; ++derivatives) {
    for (std::size_t i = 0; i < values.entries.size(); ++i) {
      products.push_back((derivatives > 0 ? slopes : values).entries[i] *
                         (derivatives > 1 ? slopes : values).entries[i]);
    }
  }
  return constant("kiln_Matrix", "matrix",
                  fmt::format("{{{0} + {1} * ((from == {2}) + (to == {2})), {3}, {4}, 0, 0, 0}}",
                              table(products), values.entries.size(), 1 + direction, values.columns,
                              values.rows));
}

std::string Glue::derivative(bool transposed) {
  return matrix(derivative_at_points(plan.basis.rule(), transposed));
}

std::string Glue::matrix_in_memory(const Matrix& matrix) {
  const std::string name = fmt::format("dense{}_{}", table(matrix.entries), matrix.entries.size());
  return parameter("@restrict const double*", name,
                   [entries = plan.device.upload(matrix.entries)](const Call&) { return entries; });
}

std::string Glue::numbers_in_memory(const std::vector<std::int32_t>& numbers) {
  const auto number = std::ranges::find(lists_, numbers) - lists_.begin();
  if (number == std::ssize(lists_)) lists_.push_back(numbers);
  return parameter("@restrict const int*", fmt::format("list{}", number),
                   [list = plan.device.upload(numbers)](const Call&) { return list; });
}

std::string Glue::constant_input(int channel, int component) {
  const Operand data = input(channel);
  return fmt::format("{}[kiln_position({}, {}, e, 0, 0, 0, {}, 0)]", data.values, data.map,
                     data.indices, component);
}

std::string Glue::loop_over_groups(const std::string& count, int threads) {
  const int resident = std::clamp(mapping.tuning.resident / ((threads + 31) / 32 * 32), 1, 16);
  const std::string groups = fmt::format("({0} + {1} - 1) / {1}", count, mapping.tuning.batch);
  if (!has_stages_) {
    return fmt::format("@min_groups({}) for (int group = 0; group < {}; ++group; @outer)", resident,
                       groups);
  }
  define("THREADS", threads);
  define("PITCH", ZeroStages::counter_pitch);
  parameter("const int", "stages", [](const Call& call) { return call.zeros.stages; });
  parameter("const int", "working", [](const Call& call) { return call.zeros.working; });
  parameter("const int", "zeroing", [](const Call& call) { return call.zeros.zeroing; });
  parameter("@restrict const long*", "marks", [](const Call& call) { return call.zeros.marks; });
  parameter("int*", "counters", [](const Call& call) { return call.zeros.counters; });
  parameter("const unsigned", "needed", [](const Call& call) { return call.zeros.needed; });
  Code& code = before_body_;
  code.line("const int group = epoch * working + member - zeroing;");
  code.open("if (member < zeroing)");
  code.open("for (int next = epoch > 0 ? epoch + 1 : 0; next < min(epoch + 2, stages); ++next)");
  code.line("kiln_zero_share(next, member, zeroing, marks, {}, counters, needed);",
            output(0).values);
  code.close();
  code.close();
  code.open("else if (group < {})", groups);
  body.line("}}");
  return fmt::format(
      "@min_groups({}) for (int epoch = 0; epoch < stages; ++epoch; @outer)\n"
      "  for (int member = 0; member < zeroing + working; ++member; @outer)",
      resident);
}

void Glue::await_zeros() {
  if (has_stages_)
    body.line("if (zeroing > 0) kiln_await_zeros(counters + epoch * PITCH, needed);");
}

void Glue::add_group_energy(int threads) {
  body.line("const double total = group_sum(energy);");
  body.open("for (int t = 0; t < {}; ++t; @inner)", threads);
  body.open("if (t == 0)");
  body.line("@atomic sums[group % {}] += total;", energy_sums);
  body.close();
  body.close();
}

Generated Glue::finish(const std::string& loop, std::vector<Source> steps) {
  steps.emplace(steps.begin(), "element.okl", embedded::element_okl);
  if (has_stages_) steps.emplace_back("zero_stages.okl", embedded::zero_stages_okl);
  const std::string real(to_string(type_of(plan.precision)));
  const int lanes = mapping.tuning.schedule == Schedule::lanes ? mapping.tuning.batch : 1;
  Code code;
  for (const auto& [name, value] : macros_) code.line("#define {} {}", name, value.text());
  code.line("typedef {} real;", real);
  code.line("typedef {}{} kiln_Lane;", real, lanes > 1 ? std::to_string(lanes) : "");
  code.line("{}", tables_.definition());
  for (const Source& file : steps) code.line("#include \"kiln/{}\"", file.name);
  code.line("{};\n", point_signature(*plan.definition));

  std::string parameters;
  for (const std::string& declaration : declarations_) {
    parameters += (parameters.empty() ? "\n    " : ",\n    ") + declaration;
  }
  code.line("@kernel void kiln_operator({}) {{\n  {} {{\n{}{}  }}\n}}\n", parameters, loop,
            constants_.text() + before_body_.text(), body.text());

  for (const auto& macro : macros_) code.line("#undef {}", macro.first);
  Generated generated = with_point_function(std::move(code), *plan.definition);
  for (const Source& file : steps) generated.options.headers["kiln/" + file.name] = file.text;
  generated.parameters = binders_;
  return generated;
}

Generated generate(const Plan& plan, const Mapping& mapping) {
  Glue glue(plan, mapping);
  if (plan.purpose == Purpose::energy) {
    glue.parameter("double*", "sums", [](const Call& call) { return call.sums; });
  } else if (plan.purpose != Purpose::apply && !plan.is_dense()) {
    glue.parameter("const int", "from", [](const Call& call) { return call.from; });
    glue.parameter("const int", "to", [](const Call& call) { return call.to; });
  }
  if (plan.purpose == Purpose::block_column) {
    glue.parameter("const int", "column", [](const Call& call) { return call.column; });
  }
  if (plan.is_dense()) {
    return mapping.tuning.schedule == Schedule::lanes ? write_dense_lanes_kernel(glue)
                                                      : write_dense_group_kernel(glue);
  }
  if (mapping.tuning.schedule == Schedule::points) return write_points_kernel(glue);
  return mapping.tuning.schedule == Schedule::lines ? write_lines_kernel(glue)
                                                    : write_batch_kernel(glue);
}

}  // namespace kiln::engine
