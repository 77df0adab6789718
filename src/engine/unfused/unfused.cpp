#include "engine/unfused/unfused.hpp"

#include <algorithm>

#include "engine/diagnosis.hpp"
#include "engine/generator/point.hpp"
#include "support/fail.hpp"

namespace kiln::engine {
namespace {

/// Memory where the host can reach it: itself, or a copy.
class HostView {
 public:
  HostView(Memory memory, bool is_read) : memory_(std::move(memory)) {
    if (memory_.empty() || memory_.is_host_accessible()) return;
    copy_.resize(memory_.size_bytes());
    if (is_read) memory_.read_bytes(copy_);
  }

  [[nodiscard]] void* address() { return copy_.empty() ? memory_.address() : copy_.data(); }
  void write_back() const {
    if (!copy_.empty()) memory_.write_bytes(copy_);
  }

 private:
  Memory memory_;
  std::vector<std::byte> copy_;
};

}  // namespace

Unfused::Unfused(const Definition& definition)
    : all_(definition), steps_(definition.device, definition.precision) {}

Unfused::~Unfused() = default;

void Unfused::prepare_stages() {
  if (!outputs_.empty()) return;
  inputs_ = make_stages(all_.in);
  outputs_ = make_stages(all_.out);
}

std::vector<Unfused::Stage> Unfused::make_stages(const FieldList& side) const {
  std::vector<Stage> stages(side.fields.size());
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const Field& field = side.fields[i];
    if (&side == &all_.in && is_read_in_place(all_, i)) continue;
    stages[i].at_points =
        allocate_reals(all_.device, all_.all_points * field.size(), all_.precision);
    stages[i].at_points.zero();
    if (!side.uses_vector(i)) continue;
    const bool has_type = field.values && !field.values->empty();
    stages[i].map.emplace(field.restriction.value(), all_.precision,
                          has_type ? precision_of("a field", *field.values) : all_.precision);
  }
  return stages;
}

Evaluator& Unfused::evaluator(Stage& stage, const Field& field) const {
  if (!stage.evaluator) {
    const Basis& basis = field.basis ? *field.basis : all_.basis.value();
    stage.evaluator = all_.points ? Evaluator(basis, *all_.points) : Evaluator(all_.device, basis);
  }
  return *stage.evaluator;
}

void Unfused::forget_points() {
  for (std::vector<Stage>* side : {&inputs_, &outputs_}) {
    for (Stage& stage : *side) stage.evaluator.reset();
  }
}

/// With no `x`, the active inputs are zero.
void Unfused::evaluate_inputs(const Memory* x) {
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const Field& field = all_.in.fields[i];
    Stage& stage = inputs_[i];
    const Memory* vector = field.values ? &*field.values : x;
    if (is_read_in_place(all_, i)) {
      stage.at_points = field.restriction.value().state().part_of(field.values.value());
    } else if (field.evaluation == Evaluation::weight && all_.points) {
      steps_.set_to_one(stage.at_points);
    } else if (field.evaluation == Evaluation::weight) {
      evaluator(stage, field).evaluate(field.evaluation, {}, stage.at_points);
    } else if (!stage.map || vector == nullptr) {
      stage.at_points.zero();
    } else if (field.evaluation == Evaluation::stored) {
      stage.map->gather(*vector, stage.at_points);
    } else {
      const Memory nodes = steps_.reserve(by_element_, field.restriction.value().size_by_element());
      stage.map->gather(*vector, nodes);
      evaluator(stage, field).evaluate(field.evaluation, nodes, stage.at_points);
    }
  }
}

const Kernel& Unfused::kernel() {
  if (!kernel_) kernel_ = build_operator_kernel(all_.device, all_, generate_point_kernel(all_));
  return kernel_;
}

KernelResources Unfused::resources() {
  return all_.function.host ? KernelResources{} : kernel().resources();
}

void Unfused::call_on_host(const Memory& context) {
  all_.device.finish();
  std::vector<HostView> views;
  views.reserve(inputs_.size() + outputs_.size());
  std::vector<double*> addresses;
  for (const std::vector<Stage>* side : {&inputs_, &outputs_}) {
    for (const Stage& stage : *side) {
      require(stage.at_points.size_bytes() / sizeof(double) <= INT32_MAX,
              "'{}' runs on the host, where a field has fewer than 2^31 values",
              all_.function.name);
      addresses.push_back(
          static_cast<double*>(views.emplace_back(stage.at_points, side == &inputs_).address()));
    }
  }
  HostView context_view(context, true);
  all_.function.host(context_view.address(), static_cast<std::int32_t>(all_.all_points),
                     addresses.data(), addresses.data() + inputs_.size());
  for (std::size_t i = inputs_.size(); i < views.size(); ++i) views[i].write_back();
  if (all_.function.writes_context) context_view.write_back();
}

void Unfused::call_function(const Memory& context) {
  if (all_.function.host) return call_on_host(context);
  std::vector<Argument> arguments{all_.all_points, context};
  for (const std::vector<Stage>* side : {&inputs_, &outputs_}) {
    for (const Stage& stage : *side) arguments.emplace_back(stage.at_points);
  }
  kernel().launch(arguments);
}

void Unfused::run(const Memory& x, const Memory& y, const Memory& context, bool add) {
  prepare_stages();
  if (all_.all_points > 0) {
    evaluate_inputs(&x);
    call_function(context);
  }
  if (!add) y.zero();
  for (std::size_t i = 0; i < outputs_.size() && !add; ++i) {
    if (outputs_[i].map) all_.out.fields[i].values.value_or(Memory()).zero();
  }
  for (std::size_t i = 0; i < outputs_.size() && all_.all_points > 0; ++i) {
    const Field& field = all_.out.fields[i];
    Stage& stage = outputs_[i];
    if (!stage.map) continue;
    Memory nodes = stage.at_points;
    if (field.evaluation != Evaluation::stored) {
      nodes = steps_.reserve(by_element_, field.restriction.value().size_by_element());
      evaluator(stage, field).integrate(field.evaluation, stage.at_points, nodes);
    }
    stage.map->scatter_add(nodes, field.values.value_or(y));
  }
}

void Unfused::point_matrices(const Memory& context, const Memory& result) {
  const std::size_t points = all_.all_points;
  if (points == 0) return;
  prepare_stages();
  Buffer<std::int32_t> owners;
  Buffer<std::int32_t> starts;
  if (all_.points) {
    owners = slot_owners(all_.points->lists.state());
    starts = all_.device.upload(all_.points->lists.state().starts);
  }
  const int entries = all_.in.active_entries() * all_.out.active_entries();
  int placed = 0;
  evaluate_inputs(nullptr);
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    for (int k = 0; k < all_.in.fields[i].size() && all_.in.fields[i].is_active(); ++k) {
      const Memory unit = steps_.slice(inputs_[i].at_points, k * points, points);
      steps_.set_to_one(unit);
      call_function(context);
      unit.zero();
      for (std::size_t o = 0; o < outputs_.size(); ++o) {
        const Field& output = all_.out.fields[o];
        if (!output.is_active()) continue;
        steps_.run(Step::place_entries, points * output.size(),
                   {points, all_.points_per_element, owners, starts, placed, entries,
                    outputs_[o].at_points, result});
        placed += output.size();
      }
    }
  }
}

}  // namespace kiln::engine
