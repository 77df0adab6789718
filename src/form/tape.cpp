#include "form/tape.hpp"

#include <algorithm>

#include "form/graph.hpp"
#include "support/multiversion.hpp"

namespace kiln::form {
namespace {

/// Points in a pass over the steps: enough to hide their dispatch, and few enough for the cache.
constexpr std::size_t chunk = 128;

KILN_FOR_EACH_CPU void run_step(Op op, const MathFunction* function, std::size_t count,
                                const double* a, const double* b, const double* c,
                                double* __restrict result) {
  const auto each = [&](auto value) __attribute__((always_inline)) {
    for (std::size_t i = 0; i < count; ++i) result[i] = value(i);
  };
  switch (op) {
    case Op::negate:
      return each([&](auto i) { return -a[i]; });
    case Op::add:
      return each([&](auto i) { return a[i] + b[i]; });
    case Op::subtract:
      return each([&](auto i) { return a[i] - b[i]; });
    case Op::multiply:
      return each([&](auto i) { return a[i] * b[i]; });
    case Op::divide:
      return each([&](auto i) { return a[i] / b[i]; });
    case Op::less:
      return each([&](auto i) { return a[i] < b[i] ? 1.0 : 0.0; });
    case Op::less_equal:
      return each([&](auto i) { return a[i] <= b[i] ? 1.0 : 0.0; });
    case Op::equal:
      return each([&](auto i) { return a[i] == b[i] ? 1.0 : 0.0; });
    case Op::select:
      return each([&](auto i) { return a[i] != 0 ? b[i] : c[i]; });
    default:
      return each([&](auto i) { return function->evaluate(a[i], b[i]); });
  }
}

}  // namespace

Tape::Tape(std::span<const Scalar> results) {
  const Graph graph(without_labels(results));
  std::vector<int> row(graph.size());
  std::vector<int> uses = graph.uses();
  for (int i = 0; i < graph.size(); ++i) {
    if (graph.nodes[i]->op != Op::leaf && graph.nodes[i]->op != Op::slot) continue;
    row[i] = rows_++;
    inputs_.push_back(graph.nodes[i]);
  }
  for (int i = 0; i < graph.size(); ++i) {
    if (!is_number(graph.nodes[i])) continue;
    row[i] = rows_++;
    numbers_.push_back(graph.nodes[i]->value);
  }

  const int first_reused = rows_;
  std::vector<int> unused;
  for (int i = 0; i < graph.size(); ++i) {
    const std::array<int, 3>& operands = graph.operands[i];
    if (operands[0] < 0) continue;
    if (unused.empty()) unused.push_back(rows_++);
    row[i] = unused.back();
    unused.pop_back();
    Step step{graph.nodes[i]->op, graph.nodes[i]->function, {}, row[i]};
    for (int k = 0; k < 3; ++k) {
      step.operands[k] = row[operands[operands[k] < 0 ? 0 : k]];
      if (operands[k] >= 0 && --uses[operands[k]] == 0 && step.operands[k] >= first_reused) {
        unused.push_back(step.operands[k]);
      }
    }
    steps_.push_back(step);
  }
  for (const int root : graph.roots) results_.push_back(row[root]);
}

void Tape::run(std::size_t points, std::span<const double* const> inputs,
               std::span<double* const> results) const {
  const std::size_t width = std::min(points, chunk), given = inputs_.size();
  const auto memory = std::make_unique_for_overwrite<double[]>((rows_ - given) * width);
  const auto own = [&](std::size_t row) { return memory.get() + (row - given) * width; };
  for (std::size_t i = 0; i < numbers_.size(); ++i) std::fill_n(own(given + i), width, numbers_[i]);
  for (std::size_t first = 0; first < points; first += width) {
    const std::size_t count = std::min(width, points - first);
    const auto at = [&](std::size_t row) { return row < given ? inputs[row] + first : own(row); };
    for (const auto& [op, function, operands, row] : steps_) {
      run_step(op, function, count, at(operands[0]), at(operands[1]), at(operands[2]), own(row));
    }
    for (std::size_t i = 0; i < results_.size(); ++i)
      std::copy_n(at(results_[i]), count, results[i] + first);
  }
}

std::vector<double> evaluate(const Tape& tape,
                             const std::function<double(const Scalar&)>& value_of) {
  std::vector<double> values(tape.inputs().size()), results(tape.result_count());
  std::vector<const double*> inputs(values.size());
  std::vector<double*> outputs(results.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = value_of(tape.inputs()[i]);
    inputs[i] = &values[i];
  }
  for (std::size_t i = 0; i < results.size(); ++i) outputs[i] = &results[i];
  tape.run(1, inputs, outputs);
  return results;
}

}  // namespace kiln::form
