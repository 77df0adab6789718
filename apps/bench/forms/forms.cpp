#include "bench/forms/forms.hpp"

#include <fmt/core.h>

#include <cmath>
#include <future>

#include "bench/bakeoff/bakeoff.hpp"
#include "bench/forms/hand_written.hpp"
#include "bench/measure/check.hpp"
#include "bench/measure/real_vectors.hpp"
#include "bench/measure/run_log.hpp"
#include "cli/value_list.hpp"
#include "cli/values.hpp"
#include "kiln/fem/assemble.hpp"
#include "kiln/runtime/require_memory.hpp"

namespace kiln::bench {
namespace {

constexpr int highest_order = 8;
/// By `Equation`.
constexpr std::array<const char*, 3> names{"poisson", "elasticity", "neo-hookean"};

struct NamedShape {
  std::string name;
  Shape shape;
};

/// One way to build the operator.
struct Setting {
  std::string name;
  fe::AssembleOptions options;
};

struct FormCase {
  Equation equation;
  NamedShape cell;
  int order;
  std::int64_t dofs;  ///< 0 takes the user's mesh as it is.
  std::optional<Mesh> given;

  [[nodiscard]] int components() const { return equation == Equation::poisson ? 1 : 3; }
  /// The cubes along a side of a box of the wanted size.
  [[nodiscard]] std::int64_t side() const {
    const double nodes = std::cbrt(static_cast<double>(dofs) / components());
    return std::max<std::int64_t>(1, std::llround((nodes - 1) / order));
  }

  [[nodiscard]] Mesh mesh() const {
    if (!given) {
      return cell.shape == Shape::tetrahedron ? random_tetrahedra(side())
                                              : distorted(Mesh::box(side(), side(), side()));
    }
    const double cells = std::pow(side(), 3) * (cell.shape == Shape::tetrahedron ? 6 : 1);
    Mesh refined = *given;
    while (dofs > 0 && refined.element_count() * std::sqrt(8) < cells) refined = refined.refined();
    return refined;
  }
};

fe::Form form_of(Body& body, const Device& device) {
  using namespace fe;  // NOLINT(google-build-using-namespace): the vocabulary of forms.
  const Extents shape = body.components() > 1 ? Extents{3} : Extents{};
  const FunctionSpace space(body.mesh, lagrange(body.numbering.order, shape),
                            {.device = device, .is_periodic = false});
  const Expr u = trial(space), v = test(space);
  const Measure cells = dx.with_rule(body.degree);
  const Constant mu(shear_modulus), lambda(first_modulus);
  if (body.equation == bench::Equation::poisson) return inner(grad(u), grad(v)) * cells;
  if (body.equation == bench::Equation::elasticity) {
    return (2 * mu * inner(sym(grad(u)), sym(grad(v))) + lambda * div(u) * div(v)) * cells;
  }
  const fe::Function w(space);
  const Expr x = spatial_coordinate(body.mesh);
  w.interpolate(0.2 * as_vector({sin(x[0] + x[1]), sin(x[1] - x[2]), cos(x[2] + x[0])}));
  body.state = w.values().download();
  const Expr f = identity(3) + grad(w), dilation = ln(det(f));
  const Form energy =
      (mu / 2 * (inner(f, f) - 3) - mu * dilation + lambda / 2 * dilation * dilation) * cells;
  return derivative(derivative(energy, w), w);
}

/// A case's operators, built and checked, and its baseline.
class PreparedForm {
 public:
  PreparedForm(Device device, const FormCase& c, const std::vector<Setting>& settings,
               const HandWritten* peer)
      : device_(std::move(device)), body_(c.equation, c.mesh(), c.order) {
    const Precision precision = settings.front().options.engine.precision;
    const fe::Form form = form_of(body_, device_);
    const std::vector<double> input =
        random_values(std::size_t{1} * body_.numbering.node_count * c.components(), c.order);
    x_ = upload_reals(device_, input, precision);
    for (const auto& [suffix, options] : settings) {
      const fe::Matrix matrix(form, options);
      const Operator& a = operators_.emplace_back(matrix.engine().parts().front());
      const std::string series = fmt::format("{}/p{}", c.cell.name, c.order);
      const char* name = names[static_cast<int>(c.equation)];
      Run& run = runs_.emplace_back(
          Run{.name = fmt::format("{}/{}/e{}{}", name, series, body_.mesh.element_count(), suffix),
              .benchmark = name,
              .series = series + suffix,
              .size = std::ssize(input),
              .bytes = body_.least_bytes(scalar_bytes(precision)),
              .resources = a.resources(),
              .setting = a.tuning().to_string(),
              .facts = {{"order", c.order},
                        {"cell", c.cell.name},
                        {"elements", body_.mesh.element_count()},
                        {"points", body_.points()},
                        {"dofs", std::ssize(input)},
                        {"explanation", matrix.explain()}}});
      y_ = poisoned_reals(device_, input.size(), precision);
      a.apply(x_, y_);
      output_ = download_reals(y_);
      run.error =
          require_rounding_error(body_.error(input, output_), scalar_bytes(precision), run.name);
    }
    const bool is_box = !c.given && c.cell.shape == Shape::hexahedron;
    if (peer != nullptr)
      theirs_ = peer->baseline(body_, std::vector(is_box ? 3 : 0, c.side()), input);
  }

  void measure(const Options& options, RunLog& log) {
    std::optional<Baseline> baseline;
    if (theirs_) {
      baseline = theirs_->measure(output_, options.trials);
      require_rounding_error(baseline->error, scalar_bytes(options.precision()),
                             runs_.back().name + " beside libCEED");
    }
    for (std::size_t i = 0; i < runs_.size(); ++i) {
      runs_[i].time = time_calls(
          device_stopwatch(device_), [&] { operators_[i].apply(x_, y_); }, options.trials);
      runs_[i].baseline = baseline;
      log.add(runs_[i]);
    }
  }

 private:
  Device device_;
  Body body_;
  Memory x_;
  Memory y_;
  std::vector<double> output_;
  std::vector<Operator> operators_;
  std::vector<Run> runs_;
  std::optional<CeedBaseline> theirs_;
};

std::vector<Setting> list_settings(const Options& options) {
  using enum fe::Storage;
  std::vector<Setting> settings;
  for (const Setting& storage :
       cli::choose<Setting>("--storage", options.storages.empty() ? "automatic" : options.storages,
                            {{"automatic", {automatic}},
                             {"linearisation", {linearisation}},
                             {"intermediates", {intermediates}},
                             {"nothing", {nothing}}})) {
    for (const std::string& tuning :
         options.tunings.empty() ? std::vector<std::string>(1) : options.tunings) {
      Setting& setting = settings.emplace_back(storage);
      setting.options.engine = {options.precision(), options.deterministic, Tuning::parse(tuning)};
      setting.name = fmt::format(
          "{}{}{}{}{}", options.precision() == Precision::fp32 ? "/fp32" : "",
          options.deterministic ? "/deterministic" : "",
          options.storages.empty() ? "" : "/" + storage.name, tuning.empty() ? "" : "/", tuning);
    }
  }
  return settings;
}

std::vector<FormCase> list_forms(Equation equation, const Device& device, const Options& options) {
  std::vector<NamedShape> cells = cli::choose<NamedShape>(
      "--cell", options.cells.empty() ? "all" : options.cells,
      {{"tetrahedron", Shape::tetrahedron}, {"hexahedron", Shape::hexahedron}});
  std::optional<Mesh> given;
  if (!options.mesh.empty()) {
    const Mesh& mesh = given.emplace(Mesh::open(options.mesh));
    std::erase_if(cells, [&](const NamedShape& cell) {
      return mesh.blocks().size() != 1 || mesh.blocks()[0].shape != cell.shape;
    });
    if (cells.empty()) {
      cli::refuse("{} must have one kind of cell: {}", options.mesh,
                  options.cells.empty() ? "tetrahedra or hexahedra" : options.cells);
    }
  }
  std::vector<std::int64_t> sizes{given ? 0 : large_dofs(device)};
  if (!options.dofs.empty()) {
    sizes = cli::parse_values("--dofs", options.dofs, cli::Spacing::doubling, cli::largest_size);
  }
  std::vector<FormCase> cases;
  for (const NamedShape& cell : cells) {
    for (const std::int64_t order :
         cli::parse_values("--order", options.orders.empty() ? "2,3" : options.orders,
                           cli::Spacing::every_value, highest_order)) {
      for (const std::int64_t dofs : sizes) {
        cases.push_back({equation, cell, static_cast<int>(order), dofs, given});
      }
    }
  }
  return cases;
}

}  // namespace

Job plan_form(Equation equation, const Device& device, const Options& options) {
  // Generous for a DoF's share of the mesh, the stored data and the baseline, at order 2.
  constexpr double bytes_for_a_dof = 600;
  const std::vector<FormCase> cases = list_forms(equation, device, options);
  const std::vector<Setting> settings = list_settings(options);
  double all_bytes = 0;
  for (const FormCase& c : cases) {
    const double bytes = static_cast<double>(c.dofs) * bytes_for_a_dof * (c.order == 1 ? 4 : 1);
    require_memory(device, bytes, fmt::format("{} DoFs", c.dofs));
    all_bytes += bytes * static_cast<double>(settings.size());
  }
  // While a GPU's case is set up most cores would be idle. All are ready before any is timed.
  const bool are_together =
      device.info().is_gpu && all_bytes < 0.75 * static_cast<double>(device.info().memory_bytes);
  std::shared_ptr<const HandWritten> peer;
  if (const auto libceed = open_libceed(options, device))
    peer = std::make_shared<HandWritten>(*libceed);
  return [=] {
    std::vector<std::future<PreparedForm>> prepared;
    prepared.reserve(cases.size());
    for (const FormCase& c : cases) {
      prepared.push_back(std::async(are_together ? std::launch::async : std::launch::deferred, [&] {
        return PreparedForm(Device(device.name()), c, settings, peer.get());
      }));
    }
    for (std::size_t i = 0; i < prepared.size() && are_together; ++i) prepared[i].wait();
    RunLog log(cases.size() * settings.size());
    for (std::future<PreparedForm>& one : prepared) one.get().measure(options, log);
    return log.runs();
  };
}

}  // namespace kiln::bench
