#include <algorithm>

#include "fem/operator_state.hpp"
#include "kiln/tuner.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace fem {

namespace {

/// The default register limit suits a light point function. One that spills gets a looser limit.
std::shared_ptr<const Program> build(const Plan& plan, Mapping& mapping, bool may_loosen) {
  // Spilling this much was measured to cost less than halving the threads does.
  constexpr std::size_t harmless_spill_bytes = 128;
  for (;; mapping.tuning.resident = std::max(256, mapping.tuning.resident / 2)) {
    auto program = std::make_shared<const Program>(plan, mapping);
    if (!may_loosen || mapping.tuning.resident <= 256 ||
        program->kernel().resources().spill_bytes <= harmless_spill_bytes) {
      return program;
    }
  }
}

}  // namespace

OperatorState::OperatorState(Plan plan, const OperatorOptions& options)
    : plan_(std::move(plan)), options_(options) {
  const std::vector<std::byte>& context = plan_.function.context;
  require(context.empty() == plan_.function.context_type.empty(),
          "the context of '{}' needs both a type and a value", plan_.function.name);
  context_ = plan_.device.allocate_bytes(context.size());
  context_.write_bytes(context);

  // Tuned settings round differently, so a deterministic result must not depend on the cache.
  const auto remembered =
      options.deterministic ? std::nullopt : Tuner(plan_.device).recall(tuning_key());
  try {
    retune(Tuning::parse(remembered.value_or("")));
  } catch (const Error&) {
    if (!remembered) throw;
    retune({});
  }
}

void OperatorState::retune(const Tuning& tuning) {
  const Tuning wanted = merged(options_.tuning, tuning);
  mapping_ = map_to_device(plan_, wanted, options_.shared_memory_bytes);
  is_register_limit_open_ = wanted.resident < 0;
  programs_ = {};
}

std::shared_ptr<const Program> OperatorState::program(Purpose purpose) {
  std::shared_ptr<const Program>& program = programs_[static_cast<int>(purpose)];
  if (program) return program;
  if (purpose == Purpose::apply) {
    program = build(plan_, mapping_, is_register_limit_open_);
  } else if (purpose == Purpose::diagonal) {
    const Plan plan = diagonal_plan(plan_);
    Tuning tuning{.schedule = mapping_.tuning.schedule, .resident = 256};
    if (tuning.schedule == Schedule::lanes) tuning.batch = mapping_.tuning.batch;
    program =
        std::make_shared<Program>(plan, map_to_device(plan, tuning, options_.shared_memory_bytes));
  } else if (const auto plan = energy_plan(plan_)) {
    Mapping mapping = mapping_;
    program = build(*plan, mapping, is_register_limit_open_);
  }
  return program;
}

void OperatorState::check_vectors(const Memory& x, const Memory& y) const {
  const ElementType type = type_of(plan_.precision);
  check_vector("the operator's input vector", x, plan_.in.active_size(), type, plan_.device);
  check_vector("the operator's output vector", y, plan_.out.active_size(), type, plan_.device);
  for (const Channel& output : plan_.out.channels) {
    const Memory& written = output.values ? *output.values : y;
    for (const Channel& input : plan_.in.channels) {
      require(!written.overlaps(input.values ? *input.values : x),
              "an output of the operator of '{}' overlaps one of its inputs", plan_.function.name);
    }
    require(output.is_active() || !written.overlaps(y),
            "the output vector overlaps another output of the operator of '{}'",
            plan_.function.name);
  }
}

}  // namespace fem

namespace {

void run(fem::OperatorState& state, const Memory& x, const Memory& y, fem::Update update) {
  state.check_vectors(x, y);
  state.program(fem::Purpose::apply)->run({.x = x, .context = state.context()}, y, update);
}

/// Whether the active fields of `side` include a quantity: 0 is the value, and the rest
/// derivatives.
bool has_quantity(const fem::Side& side, int quantity) {
  return std::ranges::any_of(side.ports, [&](const fem::Port& port) {
    return port.is_active && (port.evaluation == Evaluation::gradient) == (quantity > 0);
  });
}

}  // namespace

Operator::Operator(PointFunction function, const std::vector<Field>& inputs,
                   const std::vector<Field>& outputs, const OperatorOptions& options)
    : state_(std::make_shared<fem::OperatorState>(
          fem::make_plan(std::move(function), inputs, outputs, options), options)) {}

const Device& Operator::device() const { return state_->plan().device; }
const OperatorOptions& Operator::options() const { return state_->options(); }
std::size_t Operator::input_size() const { return state_->plan().in.active_size(); }
std::size_t Operator::output_size() const { return state_->plan().out.active_size(); }

Tuning Operator::tuning() const {
  state_->program(fem::Purpose::apply);
  return state_->mapping().tuning;
}

void Operator::apply(const Memory& x, const Memory& y) const {
  run(*state_, x, y, fem::Update::overwrite);
}

void Operator::apply_add(const Memory& x, const Memory& y) const {
  run(*state_, x, y, fem::Update::add);
}

void Operator::diagonal(const Memory& result) const {
  const fem::Plan& plan = state_->plan();
  const auto program = state_->program(fem::Purpose::diagonal);
  fem::check_vector("the diagonal", result, output_size(), fem::type_of(plan.precision), device());
  fem::Update update = fem::Update::overwrite;
  for (int from = 0; from <= plan.dimension(); ++from) {
    for (int to = from; to <= plan.dimension(); ++to) {
      if ((has_quantity(plan.in, from) && has_quantity(plan.out, to)) ||
          (has_quantity(plan.in, to) && has_quantity(plan.out, from))) {
        program->run({.context = state_->context(), .from = from, .to = to}, result, update);
        update = fem::Update::add;
      }
    }
  }
}

void Operator::set_context_bytes(std::span<const std::byte> bytes) const {
  require(bytes.size() == state_->context().size_bytes(),
          "the context of '{}' has {} bytes, but the new one has {}", state_->plan().function.name,
          state_->context().size_bytes(), bytes.size());
  state_->context().write_bytes(bytes);
}

KernelResources Operator::resources() const {
  return state_->program(fem::Purpose::apply)->kernel().resources();
}

Source Operator::source() const { return fem::generate(state_->plan(), state_->mapping()).source; }

BuildOptions Operator::build_options() const {
  return fem::generate(state_->plan(), state_->mapping()).options;
}

}  // namespace kiln
