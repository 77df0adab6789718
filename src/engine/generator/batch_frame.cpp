#include "engine/generator/batch_frame.hpp"

#include <algorithm>
#include <utility>

#include "embedded/engine.hpp"

namespace kiln::engine {
namespace {

/// Whether a whole batch of this point data lies as the point loop reads it.
bool is_in_batch_order(const Plan& plan, const Channel& channel, int lanes) {
  const RestrictionState& map = channel.map();
  const LocalLayout plain = LocalLayout::by_nodes(plan.dimension(), plan.q(), map.components, 1);
  return map.element_stride == map.nodes_per_element() * map.components &&
         map.layout == LocalLayout{lanes, plain.strides, 1};
}

bool has_few_lines(const Plan& plan) {
  return !plan.is_dense() && plan.q() <= 3 && plan.basis.order() == 1 &&
         std::max(plan.in.cubes(), plan.out.cubes()) <= 2;
}

std::string slab_entry(const char* array, const Side& side, const Quantity& quantity) {
  return fmt::format("{}{}[(p * {} + {}) * LANES + lane]", array, quantity.channel,
                     side.channels[quantity.channel].components(), quantity.component);
}

std::string stored_position(const Operand& data, int component) {
  return fmt::format("kiln_slab_position({}, first, count, s, i, {})", data.map, component);
}

}  // namespace

BatchFrame::BatchFrame(Glue& glue)
    : glue_(glue),
      plan_(glue.plan),
      body_(glue.body),
      tuning_(glue.mapping.tuning),
      is_simd_(tuning_.schedule == Schedule::lanes),
      lanes_(is_simd_ ? tuning_.batch : 1) {}

Generated BatchFrame::write_kernel(bool in_registers, std::vector<Source> steps) {
  glue_.elements();
  glue_.parameter("const int", "start", [](const Call& call) { return call.first; });
  glue_.parameter("const int", "length", [](const Call& call) { return call.count; });
  glue_.define("LANES", lanes_);
  glue_.define("PITCH_S", glue_.mapping.slab_pitch);
  // Given a count, LLVM would unroll each step that far before it knows the step's lengths.
  glue_.define("UNROLL", in_registers ? "" : "1");
  glue_.define("UNROLL_LINES", in_registers || has_few_lines(plan_) ? "" : "1");
  const std::string loop = is_simd_ ? write_ranges() : write_threads();
  define_look_ahead();
  steps.insert(steps.begin(), {{"batch_nodes.okl", embedded::batch_nodes_okl},
                               {"batch.okl", embedded::batch_okl}});
  return glue_.finish(loop, std::move(steps));
}

void BatchFrame::frame_batch() {
  if (looks_ahead()) {
    body_.line("const char* ahead = kiln_start_ahead((const char*){}, first);",
               glue_.input(plan_.largest_stored_input()).values);
  } else {
    body_.line("const char* ahead = 0;");
  }
  for (const Side* side : {&plan_.in, &plan_.out}) {
    for (std::size_t i = 0; i < side->channels.size() && is_simd_; ++i) {
      const Channel& channel = side->channels[i];
      if (channel.route != Route::stored) continue;
      body_.line("{} {}{}[{} * SLAB * LANES];", entry_type(channel),
                 side == &plan_.in ? "copy" : "result", i, channel.components());
    }
  }
  if (has_energy()) body_.line("kiln_Lane energies[SLAB] = {{(kiln_Lane)(0)}};");
  load_constants();
  write_batch();
  if (has_energy()) body_.line("energy += kiln_sum_slab(energies, count);");
}

void BatchFrame::load_constants() {
  for (int i = 0; i < std::ssize(plan_.in.channels); ++i) {
    const Channel& channel = plan_.in.channels[i];
    if (channel.route != Route::constant) continue;
    body_.line("kiln_Lane cell{}[{}];", i, channel.components());
    body_.line("kiln_load_constants({}, first, count, {}, cell{});", glue_.input(i).arguments(),
               channel.components(), i);
  }
}

std::string BatchFrame::write_ranges() {
  glue_.parameter("const int", "ranges", [](const Call& call) { return call.ranges; });
  body_.open("for (int t = 0; t < 1; ++t; @inner)");
  body_.line("const long batches = ((long)length + LANES - 1) / LANES;");
  body_.line("const int begin = batches * group / ranges, end = batches * (group + 1) / ranges;");
  if (has_energy()) body_.line("double energy = 0;");
  body_.open("for (int batch = begin; batch < end; ++batch)");
  body_.line("const int first = start + batch * LANES;");
  body_.line("const int count = elements - first < LANES ? elements - first : LANES;");
  frame_batch();
  body_.close();
  if (has_energy()) body_.line("@atomic sums[group % {}] += energy;", energy_sums);
  body_.close();
  return "for (int group = 0; group < ranges; ++group; @outer)";
}

std::string BatchFrame::write_threads() {
  const int threads = tuning_.batch;
  const int dealt = glue_.mapping.dealt_entries;
  if (dealt > 0) {
    body_.line("@shared real dealt[{}];", dealt);
    body_.line("@shared int dealt_nodes[{}];", dealt / plan_.out.channels[0].components());
  }
  if (has_energy()) body_.line("@exclusive double energy;");
  body_.open("for (int t = 0; t < {}; ++t; @inner)", threads);
  if (has_energy()) body_.line("energy = 0;");
  body_.line("const int first = start + group * {} + t, count = 1;", threads);
  body_.open("if (first - start < length)");
  if (dealt > 0) {
    const Operand y = glue_.output(0);
    body_.line("kiln_deal_nodes({}, {}, first, {}, t, dealt_nodes);", y.map, y.indices, threads);
  }
  frame_batch();
  body_.close();
  body_.close();
  if (dealt > 0) {
    const Operand y = glue_.output(0);
    body_.line("@barrier;");
    body_.open("for (int t = 0; t < {}; ++t; @inner)", threads);
    glue_.await_zeros();
    body_.line(
        "kiln_scatter_dealt({0}, {1}, length - group * {2}, {3}, {2}, t, dealt_nodes, dealt);",
        y.map, y.values, threads, y.add);
    body_.close();
  }
  if (has_energy()) glue_.add_group_energy(threads);
  return glue_.loop_over_groups("length", threads);
}

bool BatchFrame::looks_ahead() const {
  return tuning_.prefetch == 1 && plan_.largest_stored_input() >= 0;
}

void BatchFrame::define_look_ahead() {
  int bytes = 0;
  int streams = 1;
  if (looks_ahead()) {
    const Channel& data = plan_.in.channels[plan_.largest_stored_input()];
    bytes = (entry_type(data) == "float" ? 4 : 8) * lanes_ * data.components() *
            data.map().nodes_per_element();
    if (data.components() > 1) streams = 2;
  }
  glue_.define("BYTES", bytes);
  glue_.define("STREAMS", streams);
  glue_.define("CYCLES", std::max<std::int64_t>(cycles_, 1));
}

void BatchFrame::look_ahead(int cycles, int times) {
  body_.line("ahead = kiln_look_ahead(ahead, {});", cycles);
  cycles_ += std::int64_t{cycles} * times;
}

void BatchFrame::for_each_component(const Channel& channel, int most_unrolled) {
  body_.line("#pragma unroll {}", channel.components() <= most_unrolled ? "" : "UNROLL");
  body_.open("for (int c = 0; c < {}; ++c)", channel.components());
  components_ = channel.components();
}

/// The components that go to and from a vector at once.
int BatchFrame::together(const Channel& channel) const {
  return is_simd_ && is_dealt(channel) && channel.components() <= 4 ? channel.components() : 1;
}

/// The last arguments of a step that moves rows, each of whose values takes `node_cycles`.
std::string BatchFrame::row_arguments(const Channel& channel, const LineMatrix& along_x,
                                      int node_cycles) {
  const int n = channel.map().n;
  const int cycles = node_cycles * extent(axis_x, n, plan_.dimension()) + along_x.cycles;
  cycles_ += std::int64_t{cycles} * channel.components() * n * extent(axis_m, n, plan_.dimension());
  return fmt::format("{}, {}, ahead", along_x.name.empty() ? glue_.matrix({}) : along_x.name,
                     cycles * together(channel));
}

void BatchFrame::prefetch_nodes(const std::string& part) {
  if (tuning_.prefetch != 1) return;
  body_.open("if (!kiln_rarely(elements - first < 2 * LANES))");
  std::string last_indices;
  for (const Side* side : {&plan_.in, &plan_.out}) {
    for (int i = 0; i < std::ssize(side->channels); ++i) {
      const Channel& channel = side->channels[i];
      if (!channel.needs_cubes()) continue;
      const Operand operand = side == &plan_.in ? glue_.input(i) : glue_.output(i);
      const bool is_new = std::exchange(last_indices, operand.indices) != operand.indices;
      body_.line("for (int c = 0; c < {}; ++c)", is_dealt(channel) ? 1 : channel.components());
      body_.line("  kiln_prefetch_nodes({}, first + LANES, {}, {}, c, {});", operand.arguments(),
                 part, repeats_, is_new ? 1 : 0);
    }
  }
  body_.close();
}

/// Opens a loop over the entries of a stored channel's current slab.
void BatchFrame::for_each_entry(const Channel& channel, const Operand& data) {
  body_.open("for (int k = 0; k < {} * SLAB * LANES; ++k)", channel.components());
  body_.line(
      "const long at = kiln_slab_position({0}, first, count, s, k / LANES / {1} * LANES + k % "
      "LANES, "
      "k / LANES % {1});",
      data.map, channel.components());
}

/// Points `slab<number>` at the data itself if it can, and else at a copy in the right order.
void BatchFrame::locate_stored_slab(int number) {
  const Channel& channel = plan_.in.channels[number];
  const Operand data = glue_.input(number);
  const std::string copy = fmt::format("copy{}", number);
  // Under OpenCL, one pointer cannot reach both the data and a copy on the stack.
  if (plan_.device.info().has_separate_memory || !is_in_batch_order(plan_, channel, lanes_)) {
    for_each_entry(channel, data);
    body_.line("{}[k] = {}[at];", copy, data.values);
    body_.close();
    body_.line("const {}* slab{} = {};", entry_type(channel), number, copy);
    return;
  }
  body_.line("const {}* slab{} = {} + (long)first * {}.size + s * {} * SLAB * count;",
             entry_type(channel), number, data.values, data.map, channel.components());
  body_.open("if (kiln_rarely(count < LANES))");
  body_.line("kiln_widen(slab{}, {} * SLAB, count, {});", number, channel.components(), copy);
  body_.line("slab{} = {};", number, copy);
  body_.close();
}

/// Zeroes the nodes that the batch is first to reach, and gives where it spills.
std::string BatchFrame::claim_nodes(int number, const Operand& operand) {
  const std::string marks =
      glue_.parameter("@restrict const int*", fmt::format("marks{}", number),
                      [number](const Call& call) { return call.outputs[number].marks; });
  const std::string spill =
      glue_.parameter("@restrict real*", fmt::format("spill{}", number),
                      [number](const Call& call) { return call.outputs[number].spill; });
  body_.line("const int* mark = {} + 2 * (long)batch;", marks);
  body_.line("if (!{}) kiln_zero_nodes({}, {}, mark[0], mark[2], lowest, all);", operand.add,
             operand.map, operand.values);
  body_.line(
      "const kiln_Spill plan = {{mark[3] > mark[1], group == 0 ? 0 : {}[2 * (long)begin], {}}};",
      marks, components_);
  return fmt::format("{} + (long)mark[1] * plan.stride + lowest", spill);
}

void BatchFrame::gather_nodes(int number, const std::string& to, int pitch_c,
                              const std::string& pitch_m, const std::string& pitch_s,
                              const LineMatrix& along_x) {
  const Channel& channel = plan_.in.channels[number];
  body_.line("const kiln_Together all = {{{}, {}}};", together(channel), pitch_c);
  const std::string rest = row_arguments(channel, along_x, 3);
  body_.line(
      "if (c % all.count == 0) ahead = kiln_gather({}, first, count, c, all, {}, {}, {}, {});",
      glue_.input(number).arguments(), to, pitch_m, pitch_s, rest);
}

bool BatchFrame::scatters_rows(const Channel& channel) const {
  return is_simd_ && channel.map().layout.lanes <= 1;
}

void BatchFrame::scatter_nodes(int number, const std::string& from, int pitch_c,
                               const LineMatrix& along_x) {
  const Channel& channel = plan_.out.channels[number];
  const Operand operand = glue_.output(number);
  if (glue_.mapping.dealt_entries > 0) {
    return body_.line("kiln_deal({}, c, {}, t, {}, dealt);", operand.map, tuning_.batch, from);
  }
  if (!scatters_rows(channel)) {
    glue_.await_zeros();
    return body_.line("kiln_scatter({}, first, count, c, {}, {});", operand.arguments(),
                      operand.add, from);
  }
  body_.line("const kiln_Together all = {{{}, {}}};", together(channel), pitch_c);
  body_.open("if ((c + 1) % all.count == 0)");
  body_.line("const int lowest = c + 1 - all.count;");
  const bool shares = channel.adds_to_shared_nodes();
  if (!shares) body_.line("const kiln_Spill plan = {{0, 0, 0}};");
  const std::string spill = shares ? claim_nodes(number, operand) : "0";
  body_.line(
      "ahead = kiln_scatter_rows({}, first, count, lowest, all, {}, {} - (c - lowest) * all.pitch, "
      "plan, {}, {});",
      operand.arguments(), operand.add, from, spill, row_arguments(channel, along_x, 5));
  body_.close();
}

void BatchFrame::begin_slab() {
  for (int i = 0; i < std::ssize(plan_.in.channels) && is_simd_; ++i) {
    if (plan_.in.channels[i].route == Route::stored) locate_stored_slab(i);
  }
}

void BatchFrame::end_slab() {
  for (int i = 0; i < std::ssize(plan_.out.channels) && is_simd_; ++i) {
    if (plan_.out.channels[i].route != Route::stored) continue;
    const Channel& channel = plan_.out.channels[i];
    const Operand data = glue_.output(i);
    const bool is_in_order = is_in_batch_order(plan_, channel, lanes_);
    if (is_in_order) {
      body_.open("if (count == LANES)");
      body_.line("const long at = (long)first * {}.size + s * {} * SLAB * LANES;", data.map,
                 channel.components());
      body_.line(
          "for (int k = 0; k < {3} * SLAB * LANES; ++k) "
          "{0}[at + k] = ({1} ? {0}[at + k] : 0) + result{2}[k];",
          data.values, data.add, i, channel.components());
      body_.close();
    }
    body_.open("if ({})", is_in_order ? "count < LANES" : "1");
    for_each_entry(channel, data);
    body_.line("if (k % LANES < count) {0}[at] = ({1} ? {0}[at] : 0) + result{2}[k];", data.values,
               data.add, i);
    body_.close();
    body_.close();
  }
}

std::string BatchFrame::read_stored(const Quantity& quantity) {
  if (is_simd_) {
    return slab_entry("slab", plan_.in, quantity);
  }
  const Operand data = glue_.input(quantity.channel);
  return fmt::format("load_streaming({} + {})", data.values,
                     stored_position(data, quantity.component));
}

void BatchFrame::write_stored(const Quantity& quantity, const std::string& value) {
  if (is_simd_) {
    return body_.line("{} = {};", slab_entry("result", plan_.out, quantity), value);
  }
  const Operand data = glue_.output(quantity.channel);
  body_.line("{0}[{1}] = ({2} ? {0}[{1}] : 0) + {3};", data.values,
             stored_position(data, quantity.component), data.add, value);
}

/// A function does a few operations with each number that it is given, and more with stored ones.
int BatchFrame::point_cycles() const {
  int thirds = 0;
  for (const Side* side : {&plan_.in, &plan_.out}) {
    for (const Port& port : side->ports) {
      const bool is_stored =
          port.channel >= 0 && side->channels[port.channel].route == Route::stored;
      thirds += port.size * (is_stored ? 2 : 1);
    }
  }
  return (thirds + 2) / 3;
}

PointAccess BatchFrame::begin_points(Axis axis, const PlaceOf& place_of) {
  const int length = extent(axis, plan_.q(), plan_.dimension());
  const int cycles = point_cycles();
  const bool is_light = cycles <= 12;
  if (is_light) look_ahead(cycles * length, repeats_);
  if (is_light || !is_simd_) body_.line("#pragma unroll {}", is_simd_ ? "" : "UNROLL");
  body_.open("for (int x = 0; x < {}; ++x)", length);
  if (!is_light) look_ahead(cycles, repeats_ * length);
  body_.line("const int p = {};", axis == axis_x ? "m * Q + x" : "x * Q + m");
  // GCC would unroll a short loop of a light function at once, and then fail to vectorise it.
  if (is_simd_) body_.line("#pragma unroll 1");
  body_.open("{}for (int lane = 0; lane < LANES; ++lane)", is_simd_ ? "@simd " : "");
  body_.line("const int i = p * LANES + lane;");
  const auto read = [this, place_of](const Quantity& quantity) {
    const Route route = plan_.in.channels[quantity.channel].route;
    if (route == Route::stored) return read_stored(quantity);
    if (route == Route::constant) {
      return fmt::format("kiln_get(cell{} + {}, lane)", quantity.channel, quantity.component);
    }
    return fmt::format("kiln_get({}, lane)", place_of(quantity, false));
  };
  const auto write = [this, place_of](const Quantity& quantity, const std::string& value) {
    if (plan_.out.channels[quantity.channel].route == Route::stored) {
      return write_stored(quantity, value);
    }
    body_.line("kiln_set({}, lane, {});", place_of(quantity, true), value);
  };
  return {read, write, "kiln_get(weights, i)", [this](const std::string& value) {
            body_.line("kiln_set(energies, {0}, kiln_get(energies, {0}) + {1});",
                       is_simd_ ? "i" : "0", value);
          }};
}

void BatchFrame::end_points() {
  body_.close();
  body_.close();
}

}  // namespace kiln::engine
