#include "engine/operator_state.hpp"

#include <algorithm>
#include <utility>

#include "engine/assembly/assembly.hpp"
#include "engine/unfused/blocks.hpp"
#include "engine/unfused/choice.hpp"
#include "engine/unfused/unfused.hpp"
#include "kiln/cache.hpp"
#include "kiln/tuner.hpp"
#include "runtime/capture.hpp"
#include "support/fail.hpp"

namespace kiln::engine {
namespace {

bool is_compiled_in(const PointFunction& function) { return function.twin || function.host; }

/// The default register limit suits a light point function. One that spills gets a looser limit.
std::shared_ptr<const Program> build_loosening(const Plan& plan, Mapping& mapping,
                                               bool may_loosen) {
  // Spilling this much was measured to cost less than halving the threads does. Spills are written
  // through to the L2 cache.
  const std::size_t harmless_spill_bytes = plan.is_dense() ? 256 : 104;
  const auto looser = [&](int resident) {
    if (plan.is_dense()) return (resident + 255) / 256 * 128;
    return resident > 512 ? std::max(512, resident / 2) : resident - 128;
  };
  for (;; mapping.tuning.resident = std::max(256, looser(mapping.tuning.resident))) {
    auto program = std::make_shared<const Program>(plan, mapping);
    if (!may_loosen || mapping.tuning.resident <= 256 ||
        program->kernel().resources().spill_bytes <= harmless_spill_bytes) {
      return program;
    }
  }
}

}  // namespace

OperatorState::OperatorState(Definition definition, const OperatorOptions& options, bool is_linear)
    : definition_(std::make_shared<Definition>(std::move(definition))),
      options_(options),
      is_linear_(is_linear) {
  const std::vector<std::byte>& context = definition_->function.context;
  context_ = definition_->device.allocate_bytes(context.size());
  context_.write_bytes(context);
  make_plan();
}

OperatorState::OperatorState(std::vector<Operator> parts)
    : parts_(std::move(parts)), options_(parts_.front().options()) {}

OperatorState::~OperatorState() = default;

const Definition& OperatorState::definition() const {
  require(parts_.empty(), "a sum of operators has no function, fields or kernel; its parts do");
  return *definition_;
}

detail::Turns::Turn OperatorState::take_turn() {
  return turns_.take(parts_.empty() ? definition_->device : parts_.front().device());
}

void OperatorState::make_plan() {
  sharing_ = {definition_->in.sharing(), definition_->out.sharing()};
  unfused_.reset();
  blocks_.reset();
  programs_ = {};
  plan_.reset();
  if (options_.tuning.schedule != Schedule::unfused) {
    plan_ = fuse(definition_, options_);
  }
  if (plan_ && options_.tuning.schedule == Schedule::automatic && !fits_device(*plan_))
    plan_.reset();
  if (!plan_) return;
  // Tuned settings round differently, so a deterministic result must not depend on the cache.
  const auto remembered =
      options_.deterministic ? std::nullopt : Tuner(plan_->device).recall(tuning_key());
  try {
    retune(Tuning::parse(remembered.value_or("")));
  } catch (const Error&) {
    if (!remembered) throw;
    retune({});
  }
}

const Plan* OperatorState::plan() {
  if (std::exchange(was_rebound_, false) &&
      sharing_ != std::array{definition_->in.sharing(), definition_->out.sharing()}) {
    make_plan();
  }
  return plan_ ? &*plan_ : nullptr;
}

void OperatorState::retune(const Tuning& tuning) {
  const Tuning wanted = merged(options_.tuning, tuning);
  mapping_ = map_to_device(plan_.value(), wanted, options_.shared_memory_bytes);
  is_register_limit_open_ = wanted.resident < 0;
  programs_ = {};
}

void OperatorState::bind_context(const Memory& memory) {
  const auto turn = take_turn();
  const Definition& all = definition();
  require(all.function.context_type == "void" || all.function.host ||
              memory.size_bytes() == context_.size_bytes(),
          "the context of '{}' has {} bytes, but the new one has {}", all.function.name,
          context_.size_bytes(), memory.size_bytes());
  require(memory.empty() || memory.device() == all.device,
          "the context of '{}' is on another device than the operator", all.function.name);
  context_ = memory.empty() ? Memory() : memory.with_element_type(ElementType::opaque);
}

void OperatorState::bind_field(bool is_output, std::size_t field, const Memory& values) {
  const auto turn = take_turn();
  const Definition& all = definition();
  FieldList& side = is_output ? definition_->out : definition_->in;
  require(field < side.fields.size() && side.fields[field].values,
          "{} is not a field with a vector of its own", all.name_of(side, field));
  all.check_values(side, field, values);
  side.fields[field].values = values;
  was_rebound_ = true;
}

void OperatorState::bind_points(const Memory& coordinates) {
  const auto turn = take_turn();
  const Definition& all = definition();
  require(all.points.has_value(), "the operator of '{}' has no points of its own",
          all.function.name);
  ElementPoints& points = definition_->points.value();
  check_vector("the points' coordinates", coordinates, points.lists.size(), type_of(all.precision),
               all.device);
  if (coordinates.address() != points.coordinates.address() && unfused_) unfused_->forget_points();
  points.coordinates = coordinates;
}

std::optional<std::pair<Plan, Mapping>> OperatorState::design(Purpose purpose) const {
  const Plan& plan = plan_.value();
  if (purpose == Purpose::apply) return std::pair(plan, mapping_);
  if (purpose == Purpose::energy) {
    const auto energy = energy_plan(plan);
    return energy ? std::optional(std::pair(*energy, mapping_)) : std::nullopt;
  }
  const auto diagonal = diagonal_plan(plan, purpose);
  if (!diagonal) return std::nullopt;
  Tuning tuning{.schedule = mapping_.tuning.schedule, .resident = 256};
  if (tuning.schedule == Schedule::lanes) tuning.batch = mapping_.tuning.batch;
  return std::pair(*diagonal, map_to_device(*diagonal, tuning, options_.shared_memory_bytes));
}

std::shared_ptr<const Program> OperatorState::build(Purpose purpose) {
  auto made = design(purpose);
  if (!made) return nullptr;
  return build_loosening(made->first, purpose == Purpose::apply ? mapping_ : made->second,
                         is_register_limit_open_);
}

bool OperatorState::must_fuse() const {
  const Tuning& tuning = options_.tuning;
  return forced_path() == ForcedPath::kernel || tuning.schedule != Schedule::automatic ||
         tuning.batch > 0;
}

bool OperatorState::deserves_kernel(Purpose purpose) {
  const auto turn = take_turn();
  if (blocks() == nullptr || !is_compiled_in(definition().function)) return true;
  if (must_fuse() || is_kernel_asked_for_) return true;
  if (forced_path() == ForcedPath::twin) return false;
  const Definition& all = definition();
  const bool is_diagonal = purpose == Purpose::diagonal || purpose == Purpose::block_column;
  // A deterministic result must not change with the calls before it, and a capture cannot build.
  const bool is_counted =
      !is_diagonal && !options_.deterministic &&
      detail::recording(*detail::Access::state(all.device)->hardware) == nullptr;
  return pays_for_kernel(blocks_->seconds(is_diagonal), is_counted ? blocks_->applications() : 0,
                         !is_diagonal && all.in.active_size > 0 && all.out.active_size > 0);
}

std::shared_ptr<const Program> OperatorState::program(Purpose purpose) {
  const auto turn = take_turn();
  if (plan() == nullptr) return nullptr;
  auto& program = programs_[static_cast<int>(purpose)];
  if (program) return *program;
  if (!deserves_kernel(purpose)) return nullptr;
  try {
    program = build(purpose);
  } catch (const Error& error) {
    if (blocks() == nullptr || must_fuse() || !excuse_failed_build(error)) throw;
    program = nullptr;
  }
  return *program;
}

void OperatorState::prepare(Purpose purpose) {
  const auto turn = take_turn();
  if (plan() == nullptr || programs_[static_cast<int>(purpose)] || !deserves_kernel(purpose))
    return;
  if (const auto made = design(purpose)) {
    Generated generated = generate(made->first, made->second);
    early_builds_.push_back(start_build(definition_->device, std::move(generated.source),
                                        std::move(generated.options)));
  }
}

Blocks* OperatorState::blocks() {
  const bool is_wanted = plan() == nullptr || is_compiled_in(definition().function);
  if (!blocks_ && is_wanted && Blocks::can_run(definition())) {
    blocks_ = std::make_shared<Blocks>(definition_, options_.deterministic);
  }
  return blocks_.get();
}

Unfused& OperatorState::unfused() {
  plan();
  if (!unfused_) unfused_ = std::make_unique<Unfused>(definition());
  return *unfused_;
}

Assembly& OperatorState::assembly() {
  const auto turn = take_turn();
  if (!assembly_) assembly_ = std::make_unique<Assembly>(*this);
  return *assembly_;
}

void OperatorState::run(const Memory& x, const Memory& y, Update update, const Pause& pause) {
  const auto turn = take_turn();
  if (const auto fused = program(Purpose::apply)) {
    return fused->run({.x = x, .context = context_, .pause = pause}, y, update);
  }
  if (blocks() != nullptr) {
    blocks_->run(x, y, context_, update == Update::add);
  } else {
    unfused().run(x, y, context_, update == Update::add);
  }
  if (pause.action) pause.action();
}

}  // namespace kiln::engine
