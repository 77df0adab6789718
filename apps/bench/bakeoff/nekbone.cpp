#include "bench/bakeoff/nekbone.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <unordered_map>

#include "bench/bakeoff/prepared_case.hpp"
#include "bench/measure/check.hpp"
#include "bench/measure/real_vectors.hpp"
#include "bench/measure/run_log.hpp"
#include "kiln/runtime/require_memory.hpp"

namespace kiln::bench {
namespace {

/// Labels each element's copy of a surface node. The nodes inside elements have no other copies.
GatherScatter join_copies(const Device& device, const Grid::Data& grid) {
  const Comm& comm = grid.mesh.comm();
  std::vector<std::int64_t> node_labels(grid.numbering.node_count, -1);
  for (std::int64_t node = 0; node < grid.numbering.interior_start; ++node) {
    node_labels[node] = 2 * (node * comm.size() + comm.rank());
  }
  for (std::size_t i = 0; i < grid.shared.nodes.size(); ++i) {
    node_labels[grid.shared.nodes[i]] = 2 * grid.shared.labels[i] + 1;
  }
  std::vector<std::int64_t> labels;
  labels.reserve(grid.numbering.element_nodes.size());
  for (const std::int32_t node : grid.numbering.element_nodes) labels.push_back(node_labels[node]);
  return {device, comm, labels};
}

/// One case's gather-scatter and solver.
class Assembled {
 public:
  Assembled(Device device, const Case& c, const Options& options)
      : device_(std::move(device)),
        case_(c),
        options_(options),
        grid_(c.grid->data()),
        joined_(join_copies(device_, grid_)),
        input_(random_values(grid_.numbering.element_nodes.size(), grid_.mesh.comm().rank())) {}

  /// `kernel` is the run of the Helmholtz kernel, whose sizes these share.
  [[nodiscard]] Run measure_gather_scatter(const Run& kernel) const {
    Run run = like(kernel);
    const Memory values = upload_reals(device_, input_, options_.precision());
    joined_.sum(values);
    run.error = require_rounding_error(relative_error(download_reals(values), plain_sum(), comm()),
                                       scalar_bytes(options_.precision()), kernel.name + ", gs");
    values.zero();  // Any other values would grow with each sum, and overflow.
    run.time = time_calls(
        device_stopwatch(device_), [&] { joined_.sum(values); }, options_.trials);
    run.bytes = gather_scatter_bytes();
    std::int64_t sent = 0;
    for (const auto& neighbour : joined_.neighbours()) sent += std::ssize(neighbour.entries);
    run.facts.add("most_neighbours", most(std::ssize(joined_.neighbours())));
    run.facts.add("most_values_sent", most(sent));
    return run;
  }

  [[nodiscard]] Run measure_solver(const Run& kernel) const {
    const Operator a = make_operator(device_, case_, joined_);
    const Memory b = upload_reals(device_, right_hand_side(), options_.precision());
    joined_.copy_from_owners(b);
    const Memory y = allocate_reals(device_, input_.size(), options_.precision());
    Run run = like(kernel);
    run.time = time_calls(
        device_stopwatch(device_), [&] { a.apply(b, y); }, options_.trials);
    run.bytes = kernel.bytes + gather_scatter_bytes();
    run.flops = kernel.flops;
    run.setting = kernel.setting;
    run.facts.add("apply_seconds", run.time.median);
    TimedSolver(a, b, boundary_entries(), Preconditioner::jacobi).measure(options_, run);
    return run;
  }

 private:
  [[nodiscard]] const Comm& comm() const { return grid_.mesh.comm(); }
  [[nodiscard]] std::int64_t most(std::int64_t value) const {
    comm().reduce({&value, 1}, Comm::Op::max);
    return value;
  }

  [[nodiscard]] Run like(const Run& kernel) const {
    Run run{
        .name = kernel.name, .series = kernel.series, .size = kernel.size, .facts = kernel.facts};
    run.facts.add("unique_dofs", joined_.count_unknowns(input_.size()));
    return run;
  }

  /// Each joined entry is read and written once, and has a 32-bit index.
  [[nodiscard]] double gather_scatter_bytes() const {
    std::vector<std::uint8_t> copies(grid_.numbering.node_count);
    for (const std::int32_t node : grid_.shared.nodes) copies[node] = 1;
    for (const std::int32_t node : grid_.numbering.element_nodes) {
      copies[node] = std::min(2, copies[node] + 1);
    }
    const auto entries = std::ranges::count_if(grid_.numbering.element_nodes,
                                               [&](std::int32_t node) { return copies[node] > 1; });
    return comm().sum(static_cast<double>(entries)) * (2 * scalar_bytes(options_.precision()) + 4);
  }

  /// The sum by plain loops and one all-to-all, which sends each shared node to a rank that adds.
  [[nodiscard]] std::vector<double> plain_sum() const {
    struct Term {
      std::int64_t label;
      double value;
    };
    const std::vector<std::int32_t>& nodes = grid_.numbering.element_nodes;
    const SharedNodes& shared = grid_.shared;
    std::vector<double> sums(grid_.numbering.node_count);
    for (std::size_t i = 0; i < nodes.size(); ++i) sums[nodes[i]] += input_[i];

    std::vector<std::vector<Term>> terms(comm().size());
    for (std::size_t i = 0; i < shared.nodes.size(); ++i) {
      terms[shared.labels[i] % comm().size()].push_back({shared.labels[i], sums[shared.nodes[i]]});
    }
    terms = comm().exchange(terms);
    std::unordered_map<std::int64_t, double> totals;
    for (const std::vector<Term>& list : terms) {
      for (const Term& term : list) totals[term.label] += term.value;
    }
    for (std::vector<Term>& list : terms) {
      for (Term& term : list) term.value = totals[term.label];
    }
    for (const std::vector<Term>& list : comm().exchange(terms)) {
      for (const Term& term : list) totals[term.label] = term.value;
    }
    for (std::size_t i = 0; i < shared.nodes.size(); ++i) {
      sums[shared.nodes[i]] = totals[shared.labels[i]];
    }

    std::vector<double> result(nodes.size());
    std::ranges::transform(nodes, result.begin(), [&](std::int32_t node) { return sums[node]; });
    return result;
  }

  [[nodiscard]] std::vector<std::int32_t> boundary_entries() const {
    std::vector<std::int32_t> entries;
    for (std::int32_t i = 0; i < std::ssize(input_); ++i) {
      if (grid_.on_boundary[grid_.numbering.element_nodes[i]] != 0) entries.push_back(i);
    }
    return entries;
  }

  [[nodiscard]] std::vector<double> right_hand_side() const {
    std::vector<double> values = input_;
    for (const std::int32_t entry : boundary_entries()) values[entry] = 0;
    return values;
  }

  Device device_;
  const Case& case_;
  const Options& options_;
  const Grid::Data& grid_;
  GatherScatter joined_;
  std::vector<double> input_;
};

std::vector<Run> measure_parts(const Device& device, std::vector<Case> cases,
                               const Options& settings) {
  RunLog log(3 * cases.size());
  for (Case& c : cases) {
    c.suffix.erase(c.suffix.find("/mass-term"), std::string_view("/mass-term").size());
    const auto add = [&](Run run, std::string_view part) {
      run.benchmark = fmt::format("nekbone/{}", part);
      run.name.replace(0, run.name.find('/'), run.benchmark);
      log.add(std::move(run));
    };
    require_memory(device, 2 * c.estimated_bytes() / Comm::world().size(), "nekbone");
    const Run kernel = [&] {
      PreparedCase prepared(device, c, settings);
      if (settings.tune) prepared.tune();
      return prepared.measure();
    }();
    add(kernel, "axhelm");
    const Assembled assembled(device, c, settings);
    add(assembled.measure_gather_scatter(kernel), "gs");
    add(assembled.measure_solver(kernel), "cg");
    c.grid.reset();
  }
  return log.runs();
}

}  // namespace

Job plan_nekbone(const Device& device, const Options& options) {
  Options settings = options;
  settings.mass_term = true;
  settings.variants.clear();
  if (settings.orders.empty()) settings.orders = "7";
  if (settings.dofs.empty() && settings.elements.empty() && settings.mesh.empty()) {
    settings.elements = std::to_string(8000 * (device.info().is_gpu ? Comm::world().size() : 1));
  }
  std::vector<Case> cases = list_cases({Problem{.number = 5, .element_local = true}}, settings, 0);
  return [device, settings, cases = std::move(cases)]() mutable {
    return measure_parts(device, std::move(cases), settings);
  };
}

}  // namespace kiln::bench
