#include "fem/program.hpp"

#include <algorithm>

namespace kiln::fem {
namespace {

/// A range of fewer points is not worth waking a thread for.
constexpr std::int64_t least_points_in_range = 4096;
/// Cubes that do not fit in shared memory get this much of a buffer, and as many launches as
/// needed.
constexpr std::size_t global_scratch_bytes = std::size_t{128} << 20;

int count_ranges(const Plan& plan, int lanes) {
  const std::int64_t points = std::int64_t{plan.elements} * plan.basis.points_per_element();
  const std::int64_t most =
      std::min<std::int64_t>(points / least_points_in_range, plan.elements / lanes);
  return static_cast<int>(std::clamp<std::int64_t>(most, 1, plan.device.info().compute_units));
}

}  // namespace

Program::Program(Plan plan, const Mapping& mapping)
    : plan_(std::move(plan)), elements_per_launch_(plan_.elements) {
  Generated generated = generate(plan_, mapping);
  kernel_ = plan_.device.build(generated.source, "kiln_operator", generated.options);
  parameters_ = std::move(generated.parameters);

  const Tuning& tuning = mapping.tuning;
  if (tuning.schedule == Schedule::lanes) ranges_ = count_ranges(plan_, tuning.batch);
  if (mapping.scratch_is_global) {
    const std::size_t fitting =
        global_scratch_bytes / bytes_of(plan_.precision) / mapping.pitches.element;
    elements_per_launch_ =
        static_cast<int>(std::clamp<std::size_t>(fitting, 1, std::max(1, plan_.elements)));
    scratch_ = allocate_reals(plan_.device,
                              std::size_t{1} * elements_per_launch_ * mapping.pitches.element,
                              plan_.precision);
  }

  const std::vector<Channel>& channels = plan_.out.channels;
  for (auto channel = channels.begin(); channel != channels.end(); ++channel) {
    Output& output = outputs_.emplace_back();
    output.follows = std::any_of(channels.begin(), channel, [&](const Channel& earlier) {
      return same_vector(earlier, *channel);
    });
    if (channel->deferred) {
      output.sum = element_sum(channel->restriction, plan_.precision);
    } else if (channel->adds_to_shared_nodes() && tuning.schedule == Schedule::lanes) {
      ScatterRanges ranges =
          plan_ranges(channel->restriction, plan_.precision, tuning.batch, ranges_);
      output.marks = ranges.marks;
      output.sum = std::move(ranges.spill);
    } else if (channel->adds_to_shared_nodes()) {
      output.to_clear = shared_entries(channel->restriction);
      zero_blocks_ = build_zero_blocks(plan_.device, plan_.precision);
    }
  }
}

void Program::launch(Call call) const {
  call.ranges = ranges_;
  call.scratch = scratch_;
  std::vector<Argument> arguments;
  arguments.reserve(parameters_.size());
  for (call.first = 0; call.first < plan_.elements; call.first += call.count) {
    call.count = std::min(elements_per_launch_, plan_.elements - call.first);
    arguments.clear();
    for (const Binder& parameter : parameters_) arguments.push_back(parameter(call));
    kernel_.launch(arguments);
  }
}

void Program::run(Call call, const Memory& y, Update update) const {
  const bool add = update == Update::add;
  std::vector<OutputCall> calls;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Channel& channel = plan_.out.channels[i];
    const Output& output = outputs_[i];
    const Memory vector = channel.values.value_or(y);
    const SharedEntries& shared = output.to_clear;
    if (plan_.elements == 0 && !add) {
      vector.zero();
    } else if (shared.count > 0 && update == Update::overwrite) {
      zero_blocks_(shared.count, shared.blocks, shared.pitch, vector);
    }
    calls.push_back(channel.deferred ? OutputCall{output.sum.values()}
                                     : OutputCall{vector, add, output.marks, output.sum.values()});
  }
  call.outputs = calls;
  launch(std::move(call));
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Channel& channel = plan_.out.channels[i];
    outputs_[i].sum.run(channel.values.value_or(y),
                        add || outputs_[i].follows || !channel.deferred);
  }
}

}  // namespace kiln::fem
