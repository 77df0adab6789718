#include "bench/bakeoff/prepared_case.hpp"

#include <fmt/core.h>

#include <numeric>

#include "bench/bakeoff/bk5_variants.hpp"
#include "bench/measure/check.hpp"
#include "bench/measure/real_vectors.hpp"
#include "kiln/fem/assemble.hpp"

namespace kiln::bench {

CaseData::CaseData(const Case& c) : grid_(c.grid), discretisation_{c.problem, grid_->data().mesh} {
  const Problem& problem = c.problem;
  const Grid::Data& grid = grid_->data();
  if (problem.element_local) {
    local_nodes_.resize(grid.numbering.element_nodes.size());
    std::iota(local_nodes_.begin(), local_nodes_.end(), 0);
    discretisation_.element_nodes = local_nodes_;
    discretisation_.node_count = static_cast<std::int32_t>(local_nodes_.size());
    discretisation_.layout = {problem.components(), problem.element_nodes(),
                              problem.element_nodes()};
  } else {
    discretisation_.element_nodes = grid.numbering.element_nodes;
    discretisation_.node_count = grid.numbering.node_count;
    discretisation_.layout = {problem.components(), 1};
    discretisation_.shared = grid.shared;
  }
  input_ =
      random_values(static_cast<std::size_t>(discretisation_.node_count) * problem.components(),
                    problem.order + 16 * grid.mesh.comm().rank());
  const SharedNodes& shared = discretisation_.shared;
  for (std::size_t i = 0; i < shared.nodes.size(); ++i) {
    const std::vector<double> values = random_values(problem.components(), shared.labels[i]);
    for (int component = 0; component < problem.components(); ++component) {
      input_[discretisation_.layout(shared.nodes[i], component)] = values[component];
    }
  }
  if (!problem.has_dirichlet_boundary()) return;
  discretisation_.fixed = grid.on_boundary;
  for (int component = 0; component < problem.components(); ++component) {
    for (std::int32_t node = 0; node < discretisation_.node_count; ++node) {
      if (!discretisation_.is_fixed(node)) continue;
      fixed_.push_back(static_cast<std::int32_t>(discretisation_.layout(node, component)));
      input_[fixed_.back()] = 0;
    }
  }
}

namespace {

Operator element_operator(const Device& device, const Case& c, const GatherScatter& joined) {
  const Problem& problem = c.problem;
  const Mesh& mesh = c.grid->data().mesh;
  const Basis basis(problem.dimension, problem.order, problem.rule());
  const Restriction own =
      Restriction::element_local(device, basis, mesh.element_count(), problem.components());
  return helmholtz(
      {own.joined_by(joined), basis}, coordinates(device, mesh, basis.rule()),
      {problem.has_stiffness() ? 1.0 : 0.0, problem.has_mass() ? 1.0 : 0.0, c.geometry}, c.options);
}

}  // namespace

Operator make_operator(const Device& device, const Case& c, const GatherScatter& joined) {
  const Problem& problem = c.problem;
  if (problem.element_local) return element_operator(device, c, joined);
  const fe::Extents shape = problem.components() > 1 ? fe::Extents{3} : fe::Extents{};
  const fe::FunctionSpace space(c.grid->data().mesh, fe::lagrange(problem.order, shape),
                                {.device = device, .is_periodic = false});
  const fe::Expr u = trial(space), v = test(space);
  fe::Expr integrand = problem.has_stiffness() ? inner(grad(u), grad(v)) : 0;
  if (problem.has_mass()) integrand = integrand + inner(u, v);
  const fe::Measure dx = problem.is_collocated()
                             ? fe::dx.with_rule(2 * problem.points_1d() - 3, fe::Scheme::lobatto)
                             : fe::dx.with_rule(2 * problem.points_1d() - 1);
  const fe::Storage storage =
      c.geometry == GeometryMode::stored ? fe::Storage::linearisation : fe::Storage::nothing;
  return fe::Matrix(integrand * dx, {storage, c.options}).engine().parts().front();
}

PreparedCase::PreparedCase(Device device, Case c, const Options& options)
    : device_(std::move(device)),
      case_(std::move(c)),
      options_(&options),
      data_(case_),
      x_(upload_reals(device_, data_.input(), options.precision())),
      y_(poisoned_reals(device_, data_.input().size(), options.precision())) {
  if (case_.variant == Variant::specialised) {
    operator_ = make_operator(device_, case_);
    apply_ = [op = *operator_, x = x_, y = y_] { op.apply(x, y); };
  } else {
    Bk5Variant variant = make_bk5_variant(device_, case_, x_, y_);
    apply_ = std::move(variant.apply);
    resources_ = variant.resources;
    setting_ = std::move(variant.setting);
  }
  check();
  if (operator_ && !case_.problem.element_local && !options.apply_only) {
    solver_.emplace(*operator_, x_, data_.fixed(),
                    options.jacobi ? Preconditioner::jacobi : Preconditioner::none);
  }
}

void PreparedCase::check() {
  // This builds the kernel, which a small operator would otherwise do without.
  if (operator_) {
    resources_ = operator_->resources();
    setting_ = operator_->tuning().to_string();
  }
  apply_();
  output_ = download_reals(y_);
  error_ = require_rounding_error(reference_error(data_.discretisation(), data_.input(), output_),
                                  scalar_bytes(options_->precision()), case_.name());
}

void PreparedCase::tune() {
  if (!operator_) return;
  operator_->tune();
  y_.copy_from(poisoned_reals(device_, output_.size(), options_->precision()));
  check();
}

Run PreparedCase::measure() const {
  const Problem& problem = case_.problem;
  const std::int64_t elements = case_.grid->plan().elements;
  const std::size_t copies = operator_ ? operator_->gather_scatter().copies().size() : 0;
  const std::int64_t dofs = Comm::world().total(static_cast<std::int64_t>(output_.size() - copies));
  Run run{.name = case_.name(),
          .benchmark = problem.name(),
          .series = fmt::format("p{}{}", problem.order, case_.suffix),
          .size = dofs,
          .time = time_calls(device_stopwatch(device_), apply_, options_->trials),
          .bytes = problem.least_bytes(elements, dofs, scalar_bytes(options_->precision())),
          .flops = problem.flops(elements),
          .error = error_,
          .resources = resources_,
          .setting = setting_,
          .facts = {{"order", problem.order},
                    {"dimension", problem.dimension},
                    {"elements", elements},
                    {"dofs", dofs},
                    {"precision", options_->precision() == Precision::fp32 ? "fp32" : "fp64"},
                    {"geometry", options_->geometry}}};
  if (!problem.element_local) run.facts.add("apply_seconds", run.time.median);
  if (solver_) solver_->measure(*options_, run);
  return run;
}

}  // namespace kiln::bench
