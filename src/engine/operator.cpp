#include <algorithm>
#include <utility>

#include "engine/diagnosis.hpp"
#include "engine/evaluation.hpp"
#include "engine/generator/point.hpp"
#include "engine/operator_state.hpp"
#include "engine/ranks.hpp"
#include "engine/unfused/blocks.hpp"
#include "engine/unfused/unfused.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using engine::Update;

std::shared_ptr<engine::OperatorState> make_state(PointFunction function, std::vector<Field> inputs,
                                                  std::vector<Field> outputs,
                                                  std::optional<ElementPoints> points,
                                                  const OperatorOptions& options) {
  engine::Definition all =
      engine::define(std::move(function), {std::move(inputs)}, {std::move(outputs)},
                     std::move(points), options.precision);
  const bool is_linear = engine::check_point_function(all) || all.function.is_linear;
  return std::make_shared<engine::OperatorState>(std::move(all), options, is_linear);
}

/// Each part checks its own vectors. This checks what any of them reads against what any writes.
void check_parts_apart(const std::vector<Operator>& parts, const Memory& x, const Memory& y) {
  const auto check_unread = [&](const Memory& written) {
    require(!written.overlaps(x), "an output of a sum of operators overlaps its input vector");
    for (const Operator& reader : parts) {
      for (const Field& input : reader.inputs()) {
        require(!input.values || !input.values->overlaps(written),
                "an output of a sum of operators overlaps an input of its part '{}'",
                reader.function().name);
      }
    }
  };
  check_unread(y);
  for (const Operator& writer : parts) {
    for (const Field& output : writer.outputs()) {
      if (output.values) check_unread(*output.values);
    }
  }
}

/// The first part overwrites what it can, and the others add.
void run_sum(const Operator& sum, const Memory& x, const Memory& y, Update update) {
  const std::vector<Operator>& parts = sum.state().parts();
  const ElementType type = engine::type_of(sum.options().precision);
  engine::check_vector("the operator's input vector", x, sum.input_size(), type, sum.device());
  engine::check_vector("the operator's output vector", y, sum.output_size(), type, sum.device());
  const auto used = [](std::size_t size, const Memory& vector) {
    return size > 0 ? vector : Memory();
  };
  for (const Operator& part : parts) {
    part.state().definition().check_vectors(used(part.input_size(), x),
                                            used(part.output_size(), y));
  }
  check_parts_apart(parts, x, y);
  if (update == Update::overwrite) {
    if (parts.front().output_size() == 0) y.zero();
    for (auto part = parts.begin() + 1; part != parts.end(); ++part) {
      for (const Field& output : part->outputs()) output.values.value_or(Memory()).zero();
    }
  }
  for (const Operator& part : parts) {
    part.state().run(used(part.input_size(), x), used(part.output_size(), y),
                     std::exchange(update, Update::add));
  }
}

void run(const Operator& a, const Memory& x, const Memory& y, Update update, const Pause& pause) {
  require(pause.elements >= 0, "an operator cannot pause after {} elements", pause.elements);
  const auto turn = a.state().take_turn();
  const bool is_sum = !a.state().parts().empty();
  if (!is_sum) a.state().definition().check_vectors(x, y);
  engine::apply_on_ranks(a, y, update, pause, [&](const Pause& here) {
    if (!is_sum) return a.state().run(x, y, update, here);
    run_sum(a, x, y, update);
    if (here.action) here.action();
  });
}

std::size_t active_size(const engine::OperatorState& state,
                        engine::FieldList engine::Definition::*side) {
  if (state.parts().empty()) return (state.definition().*side).active_size;
  std::size_t size = 0;
  for (const Operator& part : state.parts()) {
    size = std::max(size, (part.state().definition().*side).active_size);
  }
  return size;
}

engine::Generated generated(engine::OperatorState& state) {
  const auto turn = state.take_turn();
  const engine::Definition& all = state.definition();
  require(!all.function.host, "'{}' runs on the host, and has no kernel", all.function.name);
  const engine::Plan* plan = state.plan();
  return plan != nullptr ? generate(*plan, state.mapping()) : generate_point_kernel(all);
}

/// Parts that share a vector share its mesh, though each may have other faces of it.
void check_meshes(const std::vector<Operator>& terms,
                  const std::vector<Field>& (Operator::*side)() const) {
  std::optional<Restriction> first;
  for (const Operator& term : terms) {
    for (const Field& field : (term.*side)()) {
      const std::optional<Restriction>& own = field.restriction;
      if (!own || !field.is_active() || !own->state().domain.mesh) continue;
      if (!first) first = own;
      engine::check_same_mesh(*own, "a part of a sum", *first, "an earlier one");
    }
  }
}

}  // namespace

Operator::Operator(PointFunction function, const std::vector<Field>& inputs,
                   const std::vector<Field>& outputs, const OperatorOptions& options)
    : state_(make_state(std::move(function), inputs, outputs, std::nullopt, options)) {}

Operator::Operator(PointFunction function, const std::vector<Field>& inputs,
                   const std::vector<Field>& outputs, const ElementPoints& points,
                   const OperatorOptions& options)
    : state_(make_state(std::move(function), inputs, outputs, points, options)) {}

Operator Operator::sum(const std::vector<Operator>& parts) {
  require(!parts.empty(), "a sum of operators needs at least one part");
  std::vector<Operator> terms;
  std::size_t columns = 0;
  std::size_t rows = 0;
  const auto agrees = [](std::size_t& known, std::size_t size) {
    if (known == 0) known = size;
    return size == 0 || size == known;
  };
  for (const Operator& part : parts) {
    const std::size_t number = &part - parts.data();
    require(part.device() == parts[0].device() &&
                part.options().precision == parts[0].options().precision,
            "part {} of a sum has another device or precision than part 0", number);
    const bool fits = agrees(columns, part.input_size()) && agrees(rows, part.output_size());
    require(fits, "part {} of a sum maps {} entries to {}, but earlier parts map {} to {}", number,
            part.input_size(), part.output_size(), columns, rows);
    for (const Operator& term : part.parts()) terms.push_back(term);
  }
  check_meshes(terms, &Operator::inputs);
  check_meshes(terms, &Operator::outputs);
  return Operator(std::make_shared<engine::OperatorState>(std::move(terms)));
}

const Device& Operator::device() const {
  return (state_->parts().empty() ? *state_ : state_->parts().front().state()).definition().device;
}

const OperatorOptions& Operator::options() const { return state_->options(); }
std::size_t Operator::input_size() const { return active_size(*state_, &engine::Definition::in); }
std::size_t Operator::output_size() const { return active_size(*state_, &engine::Definition::out); }

std::vector<Operator> Operator::parts() const {
  return state_->parts().empty() ? std::vector{*this} : state_->parts();
}

const PointFunction& Operator::function() const { return state_->definition().function; }
const std::vector<Field>& Operator::inputs() const { return state_->definition().in.fields; }
const std::vector<Field>& Operator::outputs() const { return state_->definition().out.fields; }
const std::optional<ElementPoints>& Operator::points() const { return state_->definition().points; }

Operator Operator::on_space(const Space& space) const {
  const auto moved = [&](std::vector<Field> fields) {
    for (Field& field : fields) {
      if (!field.is_active() || !engine::needs_basis(field.evaluation)) continue;
      field.restriction = space.restriction();
      field.basis = space.basis();
    }
    return fields;
  };
  Operator result(make_state(function(), moved(inputs()), moved(outputs()), points(), options()));
  result.bind_context(context());
  return result;
}

void Operator::apply(const Memory& x, const Memory& y) const {
  run(*this, x, y, Update::overwrite, {});
}

void Operator::apply(const Memory& x, const Memory& y, const Pause& pause) const {
  run(*this, x, y, Update::overwrite, pause);
}

void Operator::apply_add(const Memory& x, const Memory& y) const {
  run(*this, x, y, Update::add, {});
}

void Operator::set_context_bytes(std::span<const std::byte> bytes) const {
  const auto turn = state_->take_turn();
  require(bytes.size() == context().size_bytes(),
          "the context of '{}' has {} bytes, but the new one has {}", function().name,
          context().size_bytes(), bytes.size());
  context().write_bytes(bytes);
}

const Memory& Operator::context() const {
  (void)state_->definition();
  return state_->context();
}

void Operator::bind_context(const Memory& memory) const { state_->bind_context(memory); }

void Operator::bind_input(std::size_t field, const Memory& values) const {
  state_->bind_field(false, field, values);
}

void Operator::bind_output(std::size_t field, const Memory& values) const {
  state_->bind_field(true, field, values);
}

void Operator::bind_points(const Memory& coordinates) const { state_->bind_points(coordinates); }

void Operator::prepare(const OperatorUses& uses) const {
  for (const Operator& part : parts()) {
    if (uses.apply) part.state().prepare(engine::Purpose::apply);
    if (uses.diagonal) part.state().prepare(engine::Purpose::diagonal);
    if (uses.point_blocks) part.state().prepare(engine::Purpose::block_column);
  }
}

bool Operator::deserves_kernel() const {
  return std::ranges::any_of(parts(), [](const Operator& part) {
    return part.state().deserves_kernel(engine::Purpose::apply);
  });
}

Tuning Operator::tuning() const {
  const auto turn = state_->take_turn();
  (void)state_->definition();
  state_->ask_for_kernel();
  return state_->program(engine::Purpose::apply) ? state_->mapping().tuning
                                                 : Tuning{Schedule::unfused};
}

KernelResources Operator::resources() const {
  const auto turn = state_->take_turn();
  state_->ask_for_kernel();
  if (const auto program = state_->program(engine::Purpose::apply)) {
    return program->kernel().resources();
  }
  return state_->blocks() != nullptr ? state_->blocks()->resources()
                                     : state_->unfused().resources();
}

Source Operator::source() const { return generated(*state_).source; }
BuildOptions Operator::build_options() const { return generated(*state_).options; }

}  // namespace kiln
