#include "form/lowering/routine.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "form/fingerprint.hpp"
#include "support/fail.hpp"

namespace kiln::form {
namespace {

const Port context_port{.key = {.kind = Port::Kind::constant, .rank = -1},
                        .level = Level::constant};

/// Where a GPU gives each component a thread, each of those repeats what they have in common.
constexpr int most_operations_to_spread = 200;

std::string spelling(const Node& node, const std::array<std::string, 3>& operands) {
  const auto& [a, b, c] = operands;
  const auto truth = [&, &a = a, &b = b](const char* sign) {
    return fmt::format("{} {} {} ? (real)1 : (real)0", a, sign, b);
  };
  switch (node.op) {
    case Op::negate:
      return "-" + a;
    case Op::add:
      return a + " + " + b;
    case Op::subtract:
      return a + " - " + b;
    case Op::multiply:
      return a + " * " + b;
    case Op::divide:
      return a + " / " + b;
    case Op::less:
      return truth("<");
    case Op::less_equal:
      return truth("<=");
    case Op::equal:
      return truth("==");
    case Op::select:
      return fmt::format("{} != 0 ? {} : {}", a, b, c);
    default:
      return fmt::format("{}({}{}{})", node.function->name, a, b.empty() ? "" : ", ", b);
  }
}

/// Whether each of so many components of the results is one and the same function of that component
/// of the trial function alone. Entries have their components fastest.
bool is_componentwise(const std::vector<Scalar>& results, Ports ports, int components) {
  std::vector<Scalar> trial = ports.slots_in(Graph(results));
  std::erase_if(trial, [&](const Scalar& slot) { return !ports.of(slot).is(Port::Kind::trial); });
  const auto divides = [&](const Scalar& slot) { return ports.of(slot).size % components == 0; };
  if (trial.empty() || !std::ranges::all_of(trial, divides)) return false;
  const auto part = [&](int component) {
    std::vector<Scalar> own;
    for (std::size_t i = component; i < results.size(); i += components) own.push_back(results[i]);
    return own;
  };
  for (int c = 0; c < components; ++c) {
    std::unordered_map<Scalar, Scalar> images;
    for (const Scalar& slot : trial) {
      const Port port = ports.of(slot);
      images[slot] = ports.slot(port, slot->index - slot->index % components + c);
    }
    if (!are_equivalent(replaced(part(0), images), part(c))) return false;
  }
  return true;
}

}  // namespace

Routine::Routine(const std::vector<std::vector<Scalar>>& outputs, const Ports& ports,
                 std::vector<Port> inputs)
    : ports_(ports), inputs_(std::move(inputs)) {
  for (const std::vector<Scalar>& output : outputs) {
    output_sizes_.push_back(static_cast<int>(output.size()));
    results_.insert(results_.end(), output.begin(), output.end());
  }
  const Graph whole(results_);
  std::unordered_map<Scalar, Scalar> hoisted;
  for (const int i : frontier(whole, ports_.levels(whole), Level::constant)) {
    const Scalar& node = whole.nodes[i];
    if (is_number(node) && std::isfinite(node->value)) continue;
    hoisted[node] = ports_.slot(context_port, static_cast<int>(constants_.size()));
    constants_.push_back(node);
  }
  results_ = replaced(results_, hoisted);
  const Graph graph(results_);
  for (const Port& port : ports_.used_in(graph)) {
    if (!port.is(Port::Kind::constant) && std::ranges::count(inputs_, port.key, &Port::key) == 0)
      inputs_.push_back(port);
  }
  operations_ = graph.size();
  for (const Scalar& node : graph.nodes) flops_ += flops_of(*node);
}

int Routine::input_of(const Scalar& slot) const {
  const auto found = std::ranges::find(inputs_, ports_.of(slot).key, &Port::key);
  return found == inputs_.end() ? -1 : static_cast<int>(found - inputs_.begin());
}

std::string Routine::text(const std::string& name) const {
  const Graph graph(results_);

  std::string head, parameters, body;
  if (has_context()) {
    head = fmt::format("typedef struct {{\n  double at[{}];\n}} kiln_constants;\n\n",
                       constants_.size());
    parameters = "const kiln_constants* constants, ";
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i)
    parameters += fmt::format("const real* in{}, ", i);
  int count = 0;
  const auto declare = [&](const Scalar& node, const std::array<std::string, 3>& operands) {
    if (is_number(node)) return fmt::format("(real){:#}", node->value);
    if (node->op != Op::slot) {
      body += fmt::format("  const real t{} = {};\n", count, spelling(*node, operands));
      return fmt::format("t{}", count++);
    }
    const int input = input_of(node);
    return input < 0 ? fmt::format("(real)constants->at[{}]", node->index)
                     : fmt::format("in{}[{}]", input, node->index);
  };
  const std::vector<std::string> names = map_nodes<std::string>(graph, declare);
  auto next = names.begin();
  for (std::size_t i = 0; i < output_sizes_.size(); ++i) {
    parameters += fmt::format("{}real* out{}", i == 0 ? "" : ", ", i);
    for (int k = 0; k < output_sizes_[i]; ++k)
      body += fmt::format("  out{}[{}] = {};\n", i, k, *next++);
  }
  return fmt::format("{}inline void {}({}) {{\n{}}}\n", head, name, parameters, body);
}

HostFunction Routine::twin() const {
  const auto tape = std::make_shared<const Tape>(results_);
  std::vector<std::pair<int, int>> places;
  for (const Scalar& slot : tape->inputs()) places.emplace_back(input_of(slot), slot->index);
  return
      [tape, places, sizes = output_sizes_, constants = constants_.size()](
          void* context, std::int32_t points, const double* const* inputs, double* const* outputs) {
        const std::size_t count = points;
        thread_local std::vector<double> spread;
        spread.resize(constants * count);
        for (std::size_t i = 0; i < constants; ++i)
          std::fill_n(spread.data() + i * count, count, static_cast<const double*>(context)[i]);
        std::vector<const double*> from;
        from.reserve(places.size());
        for (const auto& [input, entry] : places)
          from.push_back((input < 0 ? spread.data() : inputs[input]) + entry * count);
        std::vector<double*> to;
        for (std::size_t i = 0; i < sizes.size(); ++i) {
          for (int entry = 0; entry < sizes[i]; ++entry) to.push_back(outputs[i] + entry * count);
        }
        tape->run(count, from, to);
      };
}

PointFunction Routine::function(const std::string& name) const {
  PointFunction result{Source("kiln/form.okl", text(name)), name};
  result.twin = twin();
  constexpr int components = 3;
  const auto divides = [](int size) { return size % components == 0; };
  if (operations_ <= most_operations_to_spread && std::ranges::all_of(output_sizes_, divides) &&
      is_componentwise(results_, ports_, components)) {
    result.options.defines["kiln_componentwise"] = components;
  }
  if (has_context()) result.context_type = "kiln_constants";
  result.context.resize(constants_.size() * sizeof(double));
  return result;
}

std::vector<double> Routine::context(
    const std::function<std::span<const double>(const Symbol&)>& numbers_of) const {
  return evaluate(Tape(constants_), [&](const Scalar& slot) {
    return numbers_of(*ports_.of(slot).symbol)[slot->index];
  });
}

}  // namespace kiln::form
