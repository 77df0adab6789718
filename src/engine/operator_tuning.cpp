// The search for an operator's fastest settings.
#include <algorithm>
#include <map>
#include <random>

#include "engine/operator_state.hpp"
#include "kiln/tuner.hpp"
#include "support/fail.hpp"
#include "support/hash.hpp"

namespace kiln {
namespace engine {

Tuning merged(Tuning fixed, const Tuning& rest) {
  // One schedule's settings mean nothing to another.
  if (fixed.schedule == Schedule::automatic) fixed.schedule = rest.schedule;
  if (rest.schedule != Schedule::automatic && rest.schedule != fixed.schedule) return fixed;
  for (int Tuning::*setting : {&Tuning::batch, &Tuning::resident, &Tuning::padding,
                               &Tuning::prefetch, &Tuning::tensor_cores}) {
    if (fixed.*setting < 0) fixed.*setting = rest.*setting;
  }
  return fixed;
}

std::string OperatorState::tuning_key() const {
  const Plan& plan = plan_.value();
  const PointFunction& function = plan.function();
  std::string shape = fmt::format("{}\n{}\n{}\n", function.source.text, options_.tuning.to_string(),
                                  options_.shared_memory_bytes);
  for (const auto& [name, value] : function.options.defines)
    shape += name + "=" + value.text() + "\n";
  for (const Side* side : {&plan.in, &plan.out}) {
    for (const Channel& channel : side->channels) {
      const RestrictionState& map = channel.map();
      shape += fmt::format("{} {} {} {} {} {} {} {} {} {}\n", static_cast<int>(channel.route),
                           channel.has_value, channel.has_gradient, channel.deferred,
                           static_cast<int>(map.kind), static_cast<int>(map.order()), map.n,
                           map.components, map.layout.lanes, map.layout.strides[axis_x]);
    }
    shape += "->\n";
  }
  return fmt::format("operator {} {}D order {} points {} {} {}", function.name, plan.dimension(),
                     plan.basis.order(), plan.q(), to_string(type_of(plan.precision)),
                     hash_of(shape).substr(0, 16));
}

}  // namespace engine

namespace {

template <class Real>
Memory random_vector(const Device& device, std::size_t size) {
  std::minstd_rand engine(1);
  std::vector<Real> values(size);
  for (Real& value : values) value = static_cast<Real>(engine()) / static_cast<Real>(1 << 30) - 1;
  return device.upload(values);
}

/// Changes one setting at a time, and keeps each change that helps. A product of all the choices
/// would take hundreds of builds.
class Search {
 public:
  explicit Search(engine::OperatorState& state)
      : state_(state), plan_(*state.plan()), tuner_(plan_.device) {
    const engine::Plan& plan = plan_;
    x_ = (plan.precision == Precision::fp64
              ? random_vector<double>
              : random_vector<float>)(plan.device, plan.definition->in.active_size);
    y_ = engine::allocate_reals(plan.device, plan.definition->out.active_size, plan.precision);
    best_ = resolved({});
    best_seconds_ = measure(best_.to_string());
  }

  void run() {
    const bool is_gpu = plan_.device.info().is_gpu;
    if (is_gpu && (plan_.is_dense() || plan_.basis.points_per_element() <= 125)) {
      consider({Schedule::lines});
      consider({Schedule::threads});
      consider({Schedule::points});
    }
    const int slab = plan_.slab();
    if (best_.schedule == Schedule::lanes) {
      vary(&Tuning::batch, {std::max(1, best_.batch / 2), std::min(16, best_.batch * 2)});
    } else if (best_.schedule == Schedule::points) {
      vary(&Tuning::batch, {4, 8, 16, 32});
    } else if (best_.schedule == Schedule::threads) {
      vary(&Tuning::batch, {64, 128, 256});
    } else {
      vary(&Tuning::batch, {std::max(1, 32 / slab), std::max(1, 64 / slab), std::max(2, 128 / slab),
                            std::max(3, 256 / slab)});
      vary(&Tuning::tensor_cores, {0, 1});
    }
    if (is_gpu) vary(&Tuning::resident, {256, 384, 512, 768, 1024});
    vary(&Tuning::prefetch, {0, 1});
    vary(&Tuning::padding, {0, 1});
  }

  /// Hands the measurements to the tuner, which picks the winner and remembers it.
  Tuning finish() {
    const TuningReport report = tuner_.search(
        state_.tuning_key(), tried_, [&](const std::string& text) { return seconds_.at(text); });
    return Tuning::parse(report.best);
  }

 private:
  [[nodiscard]] engine::Mapping mapping(const Tuning& tuning) const {
    const OperatorOptions& options = state_.options();
    return engine::map_to_device(plan_, engine::merged(options.tuning, tuning),
                                 options.shared_memory_bytes);
  }
  [[nodiscard]] Tuning resolved(const Tuning& tuning) const { return mapping(tuning).tuning; }

  /// The first call records the outputs; later ones must reproduce them.
  double measure(const std::string& text) {
    const engine::Plan& plan = plan_;
    const engine::Program program(plan, mapping(Tuning::parse(text)));
    const auto apply = [&] {
      program.run({.x = x_, .context = state_.context()}, y_, engine::Update::overwrite);
    };
    apply();
    for (std::size_t i = 0; i < plan.out.channels.size(); ++i) {
      const Memory result =
          plan.definition->out.fields[plan.out.channels[i].field].values.value_or(y_);
      if (i < expected_.size()) {
        Tuner::require_same(result, expected_[i]);
      } else {
        expected_.push_back(plan.device.allocate_bytes(result.size_bytes())
                                .with_element_type(result.element_type()));
        expected_[i].copy_from(result);
      }
    }
    const double seconds = tuner_.time(apply);
    tried_.push_back(text);
    return seconds_[text] = seconds;
  }

  void consider(const Tuning& candidate) {
    try {
      const Tuning tuning = resolved(candidate);
      if (seconds_.contains(tuning.to_string())) return;
      const double seconds = measure(tuning.to_string());
      if (seconds < 0.99 * best_seconds_) {
        best_ = tuning;
        best_seconds_ = seconds;
      }
    } catch (const Error& error) {
      // A variant that does not fit, build or agree is only out of the race.
      if (error.kind() == ErrorKind::device) throw;
    }
  }

  void vary(int Tuning::*setting, std::initializer_list<int> values) {
    Tuning candidate = best_;
    for (const int value : values) {
      candidate.*setting = value;
      consider(candidate);
    }
  }

  engine::OperatorState& state_;
  const engine::Plan& plan_;
  Tuner tuner_;
  Memory x_;
  Memory y_;
  std::vector<Memory> expected_;
  std::vector<std::string> tried_;
  std::map<std::string, double> seconds_;
  Tuning best_;
  double best_seconds_ = 0;
};

}  // namespace

Tuning Operator::tune() const {
  const auto turn = state_->take_turn();
  const Tuning first = tuning();
  if (state_->definition().elements == 0 || first.schedule == Schedule::unfused) return first;
  Search search(*state_);
  search.run();
  state_->retune(search.finish());
  return tuning();
}

}  // namespace kiln
