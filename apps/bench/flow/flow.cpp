#include "bench/flow/flow.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/measure/check.hpp"
#include "bench/measure/run_log.hpp"
#include "cli/value_list.hpp"
#include "cli/values.hpp"
#include "flow/plate.hpp"
#include "kiln/derivative.hpp"
#include "kiln/runtime/require_memory.hpp"
#include "kiln/vectors.hpp"

namespace kiln::bench {
namespace {

using flow::unknowns;

/// Numbers at a point, laid out as the Jacobian reads them.
struct AtPoints {
  PointData values, slopes;
};

class FlowBenchmark {
 public:
  FlowBenchmark(const Device& device, const flow::Plate& plate, const Options& options)
      : device_(device),
        vectors_(device),
        options_(options),
        mesh_(flow::plate_mesh(plate)),
        space_(device, mesh_, number_nodes(mesh_, plate.order), Quadrature::gauss(plate.order + 1),
               unknowns),
        geometry_(coordinates(device, mesh_, space_.basis().rule())),
        volume_{flow::air(plate.mach, plate.reynolds), static_cast<double>(plate.order), 1},
        state_(random_vector(1, 0.3)),
        offset_(random_vector(2, 1)),
        x_(random_vector(3, 1)),
        y_(random_vector(4, 1)),
        points_(static_cast<double>(mesh_.element_count()) * space_.basis().points_per_element()),
        vector_bytes_(static_cast<double>(x_.size_bytes())) {}

  std::vector<Run> run() {
    std::vector<Run> runs = steps();
    std::vector<std::string> tunings = options_.tunings;
    if (tunings.empty()) tunings.emplace_back();
    for (const std::string& tuning : tunings) runs.push_back(fused(tuning));
    return runs;
  }

 private:
  [[nodiscard]] Buffer<double> random_vector(std::uint64_t seed, double size) const {
    std::vector<double> values = random_values(space_.size(), seed);
    for (double& value : values) value *= size;
    return device_.upload(values);
  }

  [[nodiscard]] Operator residual(const OperatorOptions& options = {}) const {
    return flow::interior_residual(space_, geometry_, offset_, volume_, options);
  }

  /// Of one contraction of every component along one axis: a point takes a line's dot product.
  [[nodiscard]] double sweep_flops() const {
    return points_ * unknowns * (2 * space_.basis().rule().size() - 1);
  }
  [[nodiscard]] double point_bytes(int numbers) const { return points_ * numbers * sizeof(double); }
  [[nodiscard]] double index_bytes() const { return points_ * sizeof(std::int32_t); }

  [[nodiscard]] Run timed(const std::string& name, const Operator& op, const Memory& x,
                          const Memory& y, double bytes, double flops) const {
    if (options_.tune) op.tune();
    return {.name = "flow/" + name,
            .benchmark = "flow",
            .series = name,
            .size = static_cast<std::int64_t>(space_.size()),
            .time = time_calls(
                device_stopwatch(device_), [&] { op.apply(x, y); }, options_.trials),
            .bytes = bytes,
            .flops = flops,
            .has_arithmetic_floor = true,
            .resources = op.resources(),
            .setting = op.tuning().to_string()};
  }

  /// The distance of the Jacobian's product from a central difference of the residual.
  [[nodiscard]] double difference_error(const Operator& residual, const Operator& jacobian) const {
    constexpr double step = 1e-6;
    const auto shifted = device_.allocate<double>(space_.size());
    const auto image = device_.allocate<double>(space_.size());
    jacobian.apply(x_, y_);
    const double size = vectors_.norm(y_);
    for (const double sign : {1.0, -1.0}) {
      shifted.copy_from(state_);
      vectors_.axpy(sign * step, x_, shifted);
      residual.apply(shifted, image);
      vectors_.axpy(-sign / (2 * step), image, y_);
    }
    const double error = vectors_.norm(y_) / size;
    if (error <= 1e-6) return error;
    throw Error(
        ErrorKind::internal,
        fmt::format("the flow's Jacobian is {:.1e} away from its finite difference", error));
  }

  Run fused(const std::string& tuning) {
    const Operator terms =
        residual({.deterministic = options_.deterministic, .tuning = Tuning::parse(tuning)});
    const Operator jacobian = terms.linearize(state_);
    const double error = difference_error(plain_, jacobian);
    // Three sweeps interpolate and three differentiate: the state, the change and the result. The
    // offset is only interpolated.
    const std::string name = options_.deterministic ? "jacobian/deterministic" : "jacobian";
    Run run = timed(tuning.empty() ? name : name + "/" + tuning, jacobian, x_, y_,
                    point_bytes(flow::geometric_factors) + index_bytes() + 4 * vector_bytes_,
                    point_flops() + (3 * 6 + 3) * sweep_flops());
    run.error = error;
    return run;
  }

  [[nodiscard]] double point_flops() const {
    return points_ * static_cast<double>(derivative_.flops.value());
  }

  /// They are checked together: tested against x, the point function's results must give x . J x.
  std::vector<Run> steps() {
    const auto copier = [&](const Field& field, const PointData& to) {
      const char* text =
          "inline void copy(const real* from, real* to) {\n"
          "#pragma unroll\n  for (int i = 0; i < COUNT; ++i) to[i] = from[i];\n}\n";
      return Operator(
          {Source("copy.okl", text), "copy", {.defines = {{"COUNT", to.restriction.components()}}}},
          {field}, {stored(to)});
    };
    const auto at_points = [&] { return AtPoints{{space_, unknowns}, {space_, 3 * unknowns}}; };
    const AtPoints state = at_points(), change = at_points(), result = at_points();
    const PointData offset(space_, unknowns);
    copier(value(space_), state.values).apply(state_);
    copier(gradient(space_), state.slopes).apply(state_);
    copier(value(space_), offset).apply(offset_);
    // An operator fuses only if it has a basis, which the weight brings.
    PointFunction alone = derivative_.function;
    alone.source.text += fmt::format(
        "inline void alone(const {0}* context, const real* y, const real* dy, const real* g, const "
        "real* dg,\n"
        "    const real* offset, const real* factors, const real* weight, real* v, real* gv) {{\n"
        "  {1}(context, y, dy, g, dg, offset, factors, v, gv);\n}}\n",
        alone.context_type, alone.name);
    alone.name = "alone";
    const Operator point(
        alone,
        {stored(state.values), stored(change.values), stored(state.slopes), stored(change.slopes),
         stored(offset), plain_.inputs().back(), weight(space_.basis())},
        {stored(result.values), stored(result.slopes)});
    const double gathered = index_bytes() + vector_bytes_;
    std::vector<Run> runs{
        timed("interpolation", copier(value(space_), change.values), x_, {},
              gathered + point_bytes(unknowns), 3 * sweep_flops()),
        timed("gradient", copier(gradient(space_), change.slopes), x_, {},
              gathered + point_bytes(3 * unknowns), 6 * sweep_flops()),
        timed("point-function", point, {}, {}, point_bytes(13 * unknowns + flow::geometric_factors),
              point_flops())};

    plain_.linearize(state_).apply(x_, y_);
    const double expected = vectors_.dot(x_, y_);
    const double found = vectors_.dot(change.values.values, result.values.values) +
                         vectors_.dot(change.slopes.values, result.slopes.values);
    const double error = std::abs(found - expected) / (vectors_.norm(x_) * vectors_.norm(y_));
    for (Run& run : runs) run.error = require_rounding_error(error, sizeof(double), run.name);
    return runs;
  }

  Device device_;
  VectorKernels vectors_;
  const Options& options_;
  Mesh mesh_;
  Space space_;
  Function geometry_;
  flow::Volume volume_;
  Buffer<double> state_, offset_, x_, y_;
  double points_, vector_bytes_;
  Operator plain_ = residual();
  Derivative derivative_ = differentiate(plain_.function(), plain_.inputs(), plain_.outputs());
};

}  // namespace

Job plan_flow(const Device& device, const Options& options) {
  const std::vector<std::int64_t> counts =
      box_counts(options.mesh.empty() ? "box:10x190x141" : options.mesh);
  if (counts.size() != 3 || counts[0] < 2) {
    cli::refuse("flow takes --mesh box:NXxNYxNZ with NX above 1, not {}", options.mesh);
  }
  std::vector<flow::Plate> plates;
  for (const std::int64_t order :
       cli::parse_values("--order", options.orders.empty() ? "1" : options.orders,
                         cli::Spacing::every_value, 3)) {
    plates.push_back(
        {.elements = {counts[0], counts[1], counts[2]}, .order = static_cast<int>(order)});
    double points = 1;
    for (const std::int64_t count : counts) points *= static_cast<double>(count * (order + 1));
    require_memory(device, 110 * sizeof(double) * points, "flow");
  }
  return [device, options, plates] {
    constexpr std::size_t steps = 3;
    RunLog log(plates.size() * (steps + std::max<std::size_t>(options.tunings.size(), 1)));
    for (const flow::Plate& plate : plates) {
      for (Run& run : FlowBenchmark(device, plate, options).run()) {
        if (plate.order > 1) run.series += fmt::format("/p{}", plate.order);
        run.name = "flow/" + run.series;
        log.add(std::move(run));
      }
    }
    return log.runs();
  };
}

}  // namespace kiln::bench
