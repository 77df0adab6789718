#include "engine/generator/dense_steps.hpp"

#include <algorithm>

namespace kiln::engine {
namespace {

/// Entries that go to a GPU's constant memory.
constexpr std::size_t most_constants = 6000;

/// A factor of 1 goes first, so that every other term is one fused operation.
std::string sum_of(std::vector<Term> terms, const std::function<std::string(int)>& value_of) {
  std::stable_partition(terms.begin(), terms.end(),
                        [](const Term& term) { return term.factor == 1; });
  std::string sum;
  for (const auto& [column, factor] : terms) {
    if (!sum.empty() || factor < 0) sum += factor < 0 ? " - " : " + ";
    if (std::abs(factor) != 1) sum += fmt::format("(real){:.17g} * ", std::abs(factor));
    sum += value_of(column);
  }
  return sum.empty() ? "(kiln_Lane)(0)" : sum;
}

}  // namespace

std::string DenseSteps::in_memory(const std::string& purpose, const std::vector<double>& entries) {
  const Plan& plan = glue_.plan;
  const std::string name = "table_" + purpose;
  // Which tables are equal must not show in a text that serves many.
  if (!plan.tables_as_data) {
    const auto [known, is_new] = names_.try_emplace(entries, name);
    if (!is_new) return known->second;
  }
  return glue_.parameter("@restrict const real*", name,
                         [values = upload_reals(plan.device, entries, plan.precision)](
                             const Call&) { return values; });
}

std::string DenseSteps::entry(const std::string& purpose, const std::vector<double>& entries,
                              const std::string& index) {
  std::size_t used = entries.size();
  for (const auto& known : constants_) used += known.size();
  if (std::ranges::count(constants_, entries) == 0) {
    if (glue_.plan.tables_as_data || used > most_constants) {
      return fmt::format("{}[{}]", in_memory(purpose, entries), index);
    }
    constants_.push_back(entries);
  }
  return fmt::format("kiln_tables[{} + {}]", glue_.table(entries), index);
}

std::string DenseSteps::weight(const std::string& point) {
  return tables_.weights.empty() ? "1" : entry("weights", tables_.weights, point);
}

// Each value is computed when it is first needed, which keeps few of them alive.
void DenseSteps::multiply(const std::vector<SparseStep>& steps, const Entry& from,
                          const Entry& to) {
  std::map<std::pair<int, int>, std::string> names;
  const std::function<std::string(int, int)> value_of = [&](int step, int row) {
    std::string& name = names[{step, row}];
    if (!name.empty()) return name;
    const std::string value =
        step < 0 ? from(row)
                 : sum_of(steps[step][row], [&](int column) { return value_of(step - 1, column); });
    if (step >= 0 && value.find(' ') == std::string::npos) return name = value;
    name = fmt::format("t{}", temporaries_++);
    glue_.body.line("const kiln_Lane {} = {};", name, value);
    return name;
  };
  for (int row = 0; row < std::ssize(steps.back()); ++row) {
    const std::string value = value_of(static_cast<int>(steps.size()) - 1, row);
    glue_.body.line("{} = {};", to(row), value);
  }
}

void DenseSteps::orient(bool is_output, int number, const std::string& batch,
                        const std::string& nodes) {
  const Plan& plan = glue_.plan;
  const RestrictionState& map = (is_output ? plan.out : plan.in).channels[number].map();
  // In a diagonal, each sign meets itself.
  if (map.factors.empty() || (is_output && plan.is_diagonal())) return;
  const std::string factors = glue_.parameter(
      "@restrict const signed char*", fmt::format("factors{}_{}", +is_output, number),
      [values = map.device_factors](const Call&) { return values; });
  glue_.body.line("kiln_orient({}, {}, {}, {}, {}, {});", factors, batch, map.n, +map.mixes_nodes,
                  +is_output, nodes);
}

void DenseSteps::write_point(const PointAccess& access) {
  if (!glue_.plan.is_diagonal()) return engine::write_point(glue_, access);
  declare_ports(glue_, access);
  for (int block = 0; block < std::ssize(glue_.plan.out.channels); ++block) {
    write_pairs(access, block);
  }
}

/// Finds each pair's factor, by feeding the point function one quantity after another.
void DenseSteps::write_pairs(const PointAccess& access, int block) {
  const Plan& plan = glue_.plan;
  const Stack& stack = tables_.stacks[1][block];
  const bool is_column = plan.purpose == Purpose::block_column;
  const int components = plan.out.channels[block].components();
  glue_.body.line("real pairs{}[{}] = {{0}};", block, components * stack.quantities);
  for (int fed = 0; fed < (is_column ? 1 : components); ++fed) {
    for (const int from : directions_of(plan.in, block)) {
      feed(glue_, block, std::to_string(1 + from), is_column ? "column" : std::to_string(fed));
      for (const Port& port : plan.out.ports) {
        for (int entry = 0; entry < port.size && port.block == block; ++entry) {
          const Quantity to = quantity_of(port, entry);
          if (!is_column && to.component != fed) continue;
          glue_.body.line(
              "pairs{}[{}] += out{}[{}];", block,
              to.component * stack.quantities + stack.pairs.at(std::minmax(from, to.direction)),
              &port - plan.out.ports.data(), entry);
        }
      }
    }
  }
  for (int k = 0; k < components * stack.quantities; ++k) {
    access.write({block, k % stack.quantities, k / stack.quantities},
                 fmt::format("pairs{}[{}]", block, k));
  }
}

}  // namespace kiln::engine
