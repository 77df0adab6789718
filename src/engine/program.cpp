#include "engine/program.hpp"

#include <algorithm>
#include <utility>

#include "engine/diagnosis.hpp"

namespace kiln::engine {
namespace {

/// A range of fewer points is not worth waking a thread for.
constexpr std::int64_t least_points_in_range = 4096;
/// Cubes that do not fit in shared memory get this much of a buffer, and as many launches as
/// needed.
constexpr std::size_t global_scratch_bytes = std::size_t{128} << 20;

int count_ranges(const Plan& plan, int elements, int lanes) {
  if (lanes == 0) return 1;
  const std::int64_t points = std::int64_t{elements} * plan.basis.points_per_element();
  const std::int64_t most =
      std::min<std::int64_t>(points / least_points_in_range, elements / lanes);
  return static_cast<int>(std::clamp<std::int64_t>(most, 1, plan.device.info().compute_units));
}

}  // namespace

Program::Program(Plan plan, const Mapping& mapping)
    : plan_(std::move(plan)),
      elements_per_launch_(plan_.elements),
      group_elements_(mapping.tuning.batch),
      zeros_(plan_zero_stages(plan_, mapping)) {
  Generated generated = generate(plan_, mapping);
  kernel_ = build_operator_kernel(plan_.device, *plan_.definition, generated);
  parameters_ = std::move(generated.parameters);

  const Tuning& tuning = mapping.tuning;
  if (tuning.schedule == Schedule::lanes) lanes_ = tuning.batch;
  if (lanes_ > 0 || mapping.group.most_staged > 0) batch_ = tuning.batch;
  if (mapping.scratch_is_global) {
    const std::size_t fitting =
        global_scratch_bytes / bytes_of(plan_.precision) / mapping.lines.size;
    elements_per_launch_ =
        static_cast<int>(std::clamp<std::size_t>(fitting, 1, std::max(1, plan_.elements)));
    scratch_ = allocate_reals(
        plan_.device, std::size_t{1} * elements_per_launch_ * mapping.lines.size, plan_.precision);
  }

  const std::vector<Channel>& channels = plan_.out.channels;
  for (auto channel = channels.begin(); channel != channels.end(); ++channel) {
    Output& output = outputs_.emplace_back();
    const auto follows = [&](const Channel& earlier) { return same_nodes(earlier, *channel); };
    const auto clashes = [&](const Channel& other) {
      return &other != &*channel && clash(other, *channel);
    };
    output.adds = plan_.elements == 0 || !channel->map().is_exact ||
                  std::any_of(channels.begin(), channel, follows) ||
                  std::ranges::any_of(channels, clashes);
    if (channel->deferred) {
      output.sum = element_sum(channel->restriction, plan_.precision);
    } else if (channel->adds_to_shared_nodes() && lanes_ == 0 && !output.adds) {
      output.to_clear = shared_entries(channel->restriction);
      zero_blocks_ = build_zero_blocks(plan_.device, plan_.precision);
    }
  }
  find_gaps();
}

/// The first output to each vector zeroes all of it that no output overwrites.
void Program::find_gaps() {
  const std::vector<Channel>& channels = plan_.out.channels;
  for (auto channel = channels.begin(); channel != channels.end(); ++channel) {
    const auto shares = [&](const Channel& other) { return same_vector(other, *channel); };
    if (std::any_of(channels.begin(), channel, shares)) continue;
    std::map<std::size_t, std::size_t> written{{channel->map().size, channel->map().size}};
    for (std::size_t i = 0; i < channels.size(); ++i) {
      const RestrictionState& map = channels[i].map();
      if (!shares(channels[i]) || outputs_[i].adds) continue;
      written[map.offset] = map.size - map.rest - (channels[i].deferred ? 0 : map.tail());
    }
    std::size_t done = 0;
    for (const auto& [first, end] : written) {
      if (first > done) outputs_[channel - channels.begin()].gaps.emplace_back(done, first);
      done = end;
    }
  }
}

const std::vector<Program::Leg>& Program::legs(int split) const {
  const std::int64_t batch = batch_;
  split =
      static_cast<int>(std::min<std::int64_t>((split + batch - 1) / batch * batch, plan_.elements));
  if (const auto known = legs_.find(split); known != legs_.end()) return known->second;
  std::vector<Leg> made;
  for (const auto& [first, end] : {std::pair{0, split}, std::pair{split, plan_.elements}}) {
    Leg& leg = made.emplace_back();
    leg.stretch = {first, end - first, count_ranges(plan_, end - first, lanes_)};
    for (const Channel& channel : plan_.out.channels) {
      const bool has_ranges = lanes_ > 0 && end > first && channel.adds_to_shared_nodes();
      std::vector<Restriction> sharers;
      for (const Channel& other : plan_.out.channels) {
        if (&other == &channel || same_nodes(other, channel)) sharers.push_back(other.restriction);
      }
      leg.ranges.push_back(has_ranges ? plan_ranges(channel.restriction, sharers, plan_.precision,
                                                    lanes_, leg.stretch)
                                      : ScatterRanges{});
    }
  }
  return legs_[split] = std::move(made);
}

void Program::launch(Call call, const Leg& leg, std::vector<OutputCall> outputs) const {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].marks = leg.ranges[i].marks;
    outputs[i].spill = leg.ranges[i].spill.values();
  }
  call.outputs = outputs;
  call.ranges = leg.stretch.ranges;
  call.scratch = scratch_;
  std::vector<Argument> arguments;
  arguments.reserve(parameters_.size());
  const int end = leg.stretch.first + leg.stretch.count;
  for (call.first = leg.stretch.first; call.first < end; call.first += call.count) {
    call.count = std::min(elements_per_launch_, end - call.first);
    if (call.zeros.zeroing == 0) call.zeros.working = (call.count - 1) / group_elements_ + 1;
    arguments.clear();
    for (const Binder& parameter : parameters_) arguments.push_back(parameter(call));
    kernel_.launch(arguments);
  }
  for (std::size_t i = 0; i < outputs.size(); ++i) leg.ranges[i].spill.run(outputs[i].values, true);
}

void Program::run(Call call, const Memory& y, Update update) const {
  const auto vector_of = [&](const Channel& channel) -> const Memory& {
    const std::optional<Memory>& own = plan_.definition->out.fields[channel.field].values;
    return own ? *own : y;
  };
  const bool add = update == Update::add;
  bool defers = false;
  std::vector<OutputCall> calls;
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Channel& channel = plan_.out.channels[i];
    const Output& output = outputs_[i];
    const SharedEntries& shared = output.to_clear;
    const Memory& whole = vector_of(channel);
    const Memory part = channel.map().part_of(whole);
    const std::size_t bytes = size_of(whole.element_type());
    for (const auto& [first, end] : output.gaps) {
      if (!add) whole.slice_bytes(first * bytes, (end - first) * bytes).zero();
    }
    if (shared.count > 0 && update == Update::overwrite) {
      if (zeros_.zeroing > 0 && !call.pause.action && can_count_stages(plan_.device)) {
        call.zeros = zeros_;
        call.zeros.needed += zeros_.zeroing;
      } else {
        zero_blocks_(shared.count, shared.blocks, shared.pitch, part);
      }
    }
    defers |= channel.deferred;
    calls.push_back(channel.deferred ? OutputCall{output.sum.values()}
                                     : OutputCall{part, add || output.adds});
  }
  const Pause pause = std::exchange(call.pause, {});
  const bool pauses_midway = pause.action && !defers;
  const std::vector<Leg>& both = legs(pauses_midway ? pause.elements : plan_.elements);
  launch(call, both[0], calls);
  zeros_.needed += call.zeros.zeroing;
  if (pauses_midway) {
    pause.action();
    launch(call, both[1], calls);
  }
  for (std::size_t i = 0; i < outputs_.size(); ++i) {
    const Channel& channel = plan_.out.channels[i];
    if (!channel.deferred) continue;
    outputs_[i].sum.run(channel.map().part_of(vector_of(channel)), add || outputs_[i].adds);
  }
  if (pause.action && defers) pause.action();
}

}  // namespace kiln::engine
