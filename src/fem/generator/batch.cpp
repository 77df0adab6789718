// The glue of the `lanes` and `threads` schedules; kernels/batch.okl has their steps.
#include <algorithm>

#include "embedded/fem.hpp"
#include "fem/generator/point.hpp"

namespace kiln::fem {
namespace {

/// The arrays of a channel, each with one block for each component.
struct Arrays {
  std::string values;  ///< Cubes; for a direct input, its nodes.
  std::string slopes;  ///< Cubes of the derivative along S.
  std::string slabs;   ///< The current slab of each other derivative; for a direct input, of all.
  bool has_gradient = false;
};

/// Contractions of every line along one axis of one component's array.
struct Sweep {
  Axis axis = axis_x;
  std::string matrix;
  std::string from;
  std::string to;
  bool add = false;
  int slower = 1;  ///< How many values the array has along M, if that is slower than `axis`.
  int slabs = 1;   ///< How many it has along S, if that is.
};

class BatchWriter {
 public:
  explicit BatchWriter(Glue& glue)
      : glue_(glue),
        plan_(glue.plan),
        body_(glue.body),
        tuning_(glue.mapping.tuning),
        is_simd_(tuning_.schedule == Schedule::lanes),
        lanes_(is_simd_ ? tuning_.batch : 1),
        last_direction_(plan_.dimension() - 1) {}

  Generated write() {
    glue_.elements();
    glue_.parameter("const int", "start", [](const Call& call) { return call.first; });
    glue_.parameter("const int", "length", [](const Call& call) { return call.count; });
    glue_.define("LANES", lanes_);
    const bool in_registers = !is_simd_ && plan_.basis.points_per_element() <= 216;
    // Given a count, LLVM would unroll each step that far before it knows the step's lengths.
    glue_.define("UNROLL", in_registers ? "" : "1");
    const std::string loop = is_simd_ ? write_ranges() : write_threads();
    define_look_ahead();
    return glue_.finish(
        loop, {{"batch_nodes.okl", embedded::batch_nodes_okl}, {"batch.okl", embedded::batch_okl}});
  }

 private:
  [[nodiscard]] bool has_energy() const { return plan_.purpose == Purpose::energy; }

  std::string write_ranges() {
    glue_.parameter("const int", "ranges", [](const Call& call) { return call.ranges; });
    body_.open("for (int t = 0; t < 1; ++t; @inner)");
    body_.line("const long batches = ((long)length + LANES - 1) / LANES;");
    body_.line("const int begin = batches * group / ranges, end = batches * (group + 1) / ranges;");
    if (has_energy()) body_.line("double energy = 0;");
    body_.open("for (int batch = begin; batch < end; ++batch)");
    body_.line("const int first = start + batch * LANES;");
    body_.line("const int count = elements - first < LANES ? elements - first : LANES;");
    write_batch();
    body_.close();
    if (has_energy()) body_.line("@atomic sums[group % {}] += energy;", energy_sums);
    body_.close();
    return "for (int group = 0; group < ranges; ++group; @outer)";
  }

  std::string write_threads() {
    const int threads = tuning_.batch;
    if (has_energy()) body_.line("@exclusive double energy;");
    body_.open("for (int t = 0; t < {}; ++t; @inner)", threads);
    if (has_energy()) body_.line("energy = 0;");
    body_.line("const int first = start + group * {} + t, count = 1;", threads);
    body_.open("if (first - start < length)");
    write_batch();
    body_.close();
    body_.close();
    if (has_energy()) glue_.add_group_energy(threads);
    return fmt::format(
        "@min_groups({0}) for (int group = 0; group < (length + {1} - 1) / {1}; ++group; @outer)",
        std::clamp(tuning_.resident / threads, 1, 16), threads);
  }

  /// Spreads the requests for the next batch's point data evenly over this batch's lines of work.
  void define_look_ahead() {
    int bytes = 0;
    if (looks_ahead()) {
      const Channel& data = plan_.in.channels[plan_.largest_stored_input()];
      bytes = (entry_type(data) == "float" ? 4 : 8) * lanes_ * data.components() *
              data.map().nodes_per_element();
    }
    const int streams = std::min((bytes + 64 * lines_ - 1) / (64 * lines_), 16);
    const int stream_bytes = streams == 0 ? 0 : bytes / streams;
    glue_.define("STREAMS", streams);
    glue_.define("STREAM_BYTES", stream_bytes);
    glue_.define("STEP_BYTES", std::min(64, (stream_bytes + lines_ - 1) / lines_));
  }

  [[nodiscard]] bool looks_ahead() const {
    return tuning_.prefetch == 1 && plan_.largest_stored_input() >= 0;
  }

  void write_batch() {
    if (looks_ahead()) {
      const Operand data = glue_.input(plan_.largest_stored_input());
      body_.line("const char* ahead = (const char*)({} + ((long)first + count) * {}.size);",
                 data.values, data.map);
    } else {
      body_.line("const char* ahead = 0;");
    }
    declare_arrays();
    for (int i = 0; i < std::ssize(inputs_); ++i) gather(i);
    if (has_energy()) body_.line("kiln_Lane energies[SLAB] = {{(kiln_Lane)(0)}};");
    body_.line("#pragma unroll UNROLL");
    body_.open("for (int s = 0; s < Q; ++s)");
    repeats_ = plan_.q();
    for (int i = 0; i < std::ssize(inputs_); ++i) evaluate_slab(i);
    differentiate(plan_.in, inputs_, axis_m);
    if (uses_weight(plan_)) {
      body_.line("kiln_Lane weights[SLAB];");
      body_.line("kiln_weigh_slab({}, s, weights);", glue_.table(plan_.basis.rule().weights));
    }
    // Going row by row lets the loads of point data overlap with contractions.
    const int rows = extent(axis_m, plan_.q(), plan_.dimension());
    body_.line("#pragma unroll UNROLL");
    body_.open("for (int m = 0; m < {}; ++m)", rows);
    repeats_ *= rows;
    prefetch_nodes(plan_.in);
    differentiate(plan_.in, inputs_, axis_x);
    at_points();
    prefetch_nodes(plan_.out);
    differentiate(plan_.out, outputs_, axis_x);
    repeats_ /= rows;
    body_.close();
    differentiate(plan_.out, outputs_, axis_m);
    for (int i = 0; i < std::ssize(outputs_); ++i) store_slab(i);
    repeats_ = 1;
    body_.close();
    if (has_energy()) body_.line("energy += kiln_sum_slab(energies, count);");
    for (int i = 0; i < std::ssize(outputs_); ++i) scatter(i);
  }

  /// An output takes over the arrays of an input like it, which halves the working set.
  void declare_arrays() {
    const auto named = [](const char* prefix, std::size_t i, const Channel& channel) {
      const std::string name = fmt::format("{}{}", prefix, i);
      return Arrays{name, "d" + name, "g" + name, channel.has_gradient};
    };
    for (const Channel& input : plan_.in.channels)
      inputs_.push_back(named("u", inputs_.size(), input));
    std::vector<bool> is_taken(inputs_.size());
    for (const Channel& output : plan_.out.channels) {
      std::size_t i = 0;
      while (i < inputs_.size() && (is_taken[i] || !plan_.in.channels[i].needs_cubes() ||
                                    plan_.in.channels[i].components() != output.components())) {
        ++i;
      }
      if (i < inputs_.size() && output.needs_cubes()) {
        is_taken[i] = true;
        inputs_[i].has_gradient |= output.has_gradient;
        outputs_.push_back(inputs_[i]);
      } else {
        outputs_.push_back(named("v", outputs_.size(), output));
        declare(outputs_.back(), output);
      }
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i) declare(inputs_[i], plan_.in.channels[i]);
  }

  void declare(const Arrays& arrays, const Channel& channel) {
    const int components = channel.components();
    if (channel.route == Route::stored) {
      if (is_simd_) {
        body_.line("{} {}[{} * SLAB * LANES];", entry_type(channel), arrays.slabs, components);
      }
    } else if (channel.route == Route::direct) {
      body_.line("kiln_Lane {}[{}], {}[{} * SLAB];", arrays.values,
                 components * channel.map().nodes_per_element(), arrays.slabs,
                 components * (arrays.has_gradient ? 1 + plan_.dimension() : 1));
    } else {
      const int size = components * glue_.mapping.pitches.cube;
      body_.line("kiln_Lane {}[{}];", arrays.values, size);
      if (!arrays.has_gradient) return;
      body_.line("kiln_Lane {}[{}], {}[{} * SLAB];", arrays.slopes, size, arrays.slabs,
                 components * std::max(1, last_direction_));
    }
  }

  void for_each_component(const Channel& channel) {
    body_.line("#pragma unroll {}", channel.components() == 1 ? "" : "UNROLL");
    body_.open("for (int c = 0; c < {}; ++c)", channel.components());
    components_ = channel.components();
  }

  [[nodiscard]] std::string cube(const std::string& array) const {
    return fmt::format("{} + c * {}", array, glue_.mapping.pitches.cube);
  }

  static std::string slab(const Arrays& arrays, const Channel& channel, int block,
                          const std::string& component) {
    return fmt::format("{} + ({} + {}) * SLAB", arrays.slabs, block * channel.components(),
                       component);
  }

  void sweep(const Sweep& sweep) {
    const int q = plan_.q();
    const int pitch = glue_.mapping.pitches.s;
    int lines = plan_.slab();
    if (sweep.axis == axis_x) lines = extent(axis_m, sweep.slower, plan_.dimension());
    if (sweep.axis == axis_m) lines = q;
    const int slabs = sweep.axis == axis_s ? 1 : sweep.slabs;
    const std::array<int, 3> strides{1, q, pitch};
    body_.line("ahead = kiln_sweep({}, {}, {}, {}, {}, {}, PITCH_S, {}, {}, ahead);", sweep.matrix,
               sweep.from, sweep.to, strides[sweep.axis], sweep.add ? 1 : 0, slabs, lines,
               sweep.axis == axis_x ? q : 1);
    lines_ += repeats_ * components_ * slabs * lines;
  }

  void count_rows(const Channel& channel) {
    const int n = channel.map().n;
    lines_ += channel.components() * n * extent(axis_m, n, plan_.dimension());
  }

  void prefetch_nodes(const Side& side) {
    for (int i = 0; i < std::ssize(side.channels) && tuning_.prefetch == 1; ++i) {
      const Channel& channel = side.channels[i];
      if (!channel.needs_cubes()) continue;
      const Operand operand = &side == &plan_.in ? glue_.input(i) : glue_.output(i);
      for_each_component(channel);
      body_.line(
          "if (elements - first >= 2 * LANES) "
          "kiln_prefetch_nodes({}, first + LANES, m + s * {}, {}, c);",
          operand.arguments(), repeats_ / plan_.q(), repeats_);
      body_.close();
    }
  }

  /// Along M for the current slab, or along X for its current row; for outputs, the transpose.
  void differentiate(const Side& side, const std::vector<Arrays>& arrays, Axis axis) {
    if (axis >= last_direction_) return;
    const std::string row = axis == axis_x ? " + m * Q" : "";
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const Channel& channel = side.channels[i];
      if (!channel.needs_cubes() || !channel.has_gradient) continue;
      for_each_component(channel);
      const std::string values = cube(arrays[i].values) + " + s * PITCH_S" + row;
      const std::string slopes = slab(arrays[i], channel, axis, "c") + row;
      if (&side == &plan_.in) {
        sweep({axis, glue_.derivative(false), values, slopes});
      } else {
        sweep({axis, glue_.derivative(true), slopes, values, channel.has_value || axis == axis_m});
      }
      body_.close();
    }
  }

  void gather(int number) {
    const Channel& channel = plan_.in.channels[number];
    if (channel.route == Route::stored) return;
    const Arrays& arrays = inputs_[number];
    const std::string operand = glue_.input(number).arguments();
    const int n = channel.map().n;
    for_each_component(channel);
    count_rows(channel);
    if (channel.route == Route::direct) {
      body_.line("ahead = kiln_gather({}, first, count, c, {} + c * {}, {}, {}, ahead);", operand,
                 arrays.values, channel.map().nodes_per_element(), n, power(n, last_direction_));
      return body_.close();
    }
    const std::string values = cube(arrays.values);
    body_.line("ahead = kiln_gather({}, first, count, c, {}, Q, PITCH_S, ahead);", operand, values);
    for (int d = 0; d <= last_direction_ && channel.route == Route::interpolated; ++d) {
      sweep({axis_of(d, plan_.dimension()), glue_.to_points(channel), values, values, false, n, n});
    }
    if (channel.has_gradient) sweep({axis_s, glue_.derivative(false), values, cube(arrays.slopes)});
    body_.close();
  }

  /// Whether a whole batch of this point data lies as the point loop reads it.
  [[nodiscard]] bool is_in_batch_order(const Channel& channel) const {
    return channel.map().element_stride ==
               channel.map().nodes_per_element() * channel.components() &&
           channel.map().layout == LocalLayout::by_slabs(plan_.dimension(), plan_.q(),
                                                         channel.components(), axis_s, lanes_);
  }

  /// Opens a loop over the entries of a stored channel's current slab.
  void for_each_entry(const Channel& channel, const Operand& data) {
    body_.open("for (int k = 0; k < {} * SLAB * LANES; ++k)", channel.components());
    body_.line(
        "const long at = kiln_slab_position({}, first, count, s, k % (SLAB * LANES), "
        "k / (SLAB * LANES));",
        data.map);
  }

  /// Points `slab<number>` at the data itself if it can, and else at a copy in the right order.
  void locate_stored_slab(int number) {
    const Channel& channel = plan_.in.channels[number];
    const Operand data = glue_.input(number);
    // Under OpenCL, one pointer cannot reach both the data and a copy on the stack.
    if (plan_.device.info().has_separate_memory) {
      for_each_entry(channel, data);
      body_.line("{}[k] = {}[at];", inputs_[number].slabs, data.values);
      body_.close();
      body_.line("const {}* slab{} = {};", entry_type(channel), number, inputs_[number].slabs);
      return;
    }
    body_.line("const {}* slab{} = {} + (long)first * {}.size + s * {} * SLAB * LANES;",
               entry_type(channel), number, data.values, data.map, channel.components());
    body_.open("if ({})", is_in_batch_order(channel) ? "count < LANES" : "1");
    for_each_entry(channel, data);
    body_.line("{}[k] = {}[at];", inputs_[number].slabs, data.values);
    body_.close();
    body_.line("slab{} = {};", number, inputs_[number].slabs);
    body_.close();
  }

  void evaluate_direct_slab(int number) {
    const Channel& channel = plan_.in.channels[number];
    const Arrays& arrays = inputs_[number];
    const int n = channel.map().n;
    for_each_component(channel);
    const int last = channel.has_gradient ? last_direction_ : Quantity::value;
    for (int direction = channel.has_value ? Quantity::value : 0; direction <= last; ++direction) {
      const auto along = [&](Axis axis) {
        const bool differentiates = direction >= 0 && axis_of(direction, plan_.dimension()) == axis;
        return (differentiates ? derivative_of : interpolation_of)(channel.basis.value());
      };
      body_.line("kiln_evaluate_slab({} + c * {}, {}, {} + s * {}, {}, {}, {});", arrays.values,
                 channel.map().nodes_per_element(), n, glue_.table(along(axis_s).entries), n,
                 glue_.matrix(along(axis_m)), glue_.matrix(along(axis_x)),
                 slab(arrays, channel, 1 + direction, "c"));
    }
    body_.close();
  }

  void evaluate_slab(int number) {
    const Channel& channel = plan_.in.channels[number];
    if (channel.route == Route::stored && is_simd_) locate_stored_slab(number);
    if (channel.route == Route::direct) evaluate_direct_slab(number);
  }

  /// The current slab of a quantity that is not stored.
  [[nodiscard]] std::string slab_of(const Arrays& arrays, const Channel& channel,
                                    const Quantity& quantity) const {
    const std::string component = std::to_string(quantity.component);
    if (channel.route == Route::direct)
      return slab(arrays, channel, 1 + quantity.direction, component);
    if (quantity.direction != Quantity::value && quantity.direction != last_direction_) {
      return slab(arrays, channel, quantity.direction, component);
    }
    return fmt::format("{} + {} + s * PITCH_S",
                       quantity.direction == Quantity::value ? arrays.values : arrays.slopes,
                       quantity.component * glue_.mapping.pitches.cube);
  }

  static std::string stored_position(const Operand& data, int component) {
    return fmt::format("kiln_slab_position({}, first, count, s, i, {})", data.map, component);
  }

  std::string read(const Quantity& quantity) {
    const Channel& channel = plan_.in.channels[quantity.channel];
    if (channel.route != Route::stored) {
      return fmt::format("kiln_get({}, i)", slab_of(inputs_[quantity.channel], channel, quantity));
    }
    if (is_simd_) {
      return fmt::format("slab{}[{} * SLAB * LANES + i]", quantity.channel, quantity.component);
    }
    const Operand data = glue_.input(quantity.channel);
    return fmt::format("load_streaming({} + {})", data.values,
                       stored_position(data, quantity.component));
  }

  void write(const Quantity& quantity, const std::string& value) {
    const Channel& channel = plan_.out.channels[quantity.channel];
    const Arrays& arrays = outputs_[quantity.channel];
    if (channel.route != Route::stored) {
      body_.line("kiln_set({}, i, {});", slab_of(arrays, channel, quantity), value);
    } else if (is_simd_) {
      body_.line("{}[{} * SLAB * LANES + i] = {};", arrays.slabs, quantity.component, value);
    } else {
      const Operand data = glue_.output(quantity.channel);
      body_.line("{0}[{1}] = ({2} ? {0}[{1}] : 0) + {3};", data.values,
                 stored_position(data, quantity.component), data.add, value);
    }
  }

  void at_points() {
    body_.line("ahead = kiln_look_ahead(ahead);");
    lines_ += repeats_;
    const int row = extent(axis_x, plan_.q(), plan_.dimension()) * lanes_;
    if (!is_simd_) body_.line("#pragma unroll UNROLL");
    body_.open("{}for (int k = 0; k < {}; ++k)", is_simd_ ? "@simd " : "", row);
    body_.line("const int i = m * {} + k;", row);
    write_point(
        glue_, {[&](const Quantity& quantity) { return read(quantity); },
                [&](const Quantity& quantity, const std::string& value) { write(quantity, value); },
                "kiln_get(weights, i)",
                [&](const std::string& value) {
                  body_.line("kiln_set(energies, {0}, kiln_get(energies, {0}) + {1});",
                             is_simd_ ? "i" : "0", value);
                }});
    body_.close();
  }

  void store_slab(int number) {
    const Channel& channel = plan_.out.channels[number];
    if (channel.route != Route::stored || !is_simd_) return;
    const Operand data = glue_.output(number);
    for_each_entry(channel, data);
    body_.line("if (k % LANES < count) {0}[at] = ({1} ? {0}[at] : 0) + {2}[k];", data.values,
               data.add, outputs_[number].slabs);
    body_.close();
  }

  /// Zeroes the nodes that the batch is first to reach, and gives where it spills.
  std::string claim_nodes(int number, const Operand& operand) {
    const std::string marks =
        glue_.parameter("@restrict const int*", fmt::format("marks{}", number),
                        [number](const Call& call) { return call.outputs[number].marks; });
    const std::string spill =
        glue_.parameter("@restrict real*", fmt::format("spill{}", number),
                        [number](const Call& call) { return call.outputs[number].spill; });
    body_.line("const int* mark = {} + 2 * (long)batch;", marks);
    body_.line("if (!{}) kiln_zero_nodes({}, {}, mark[0], mark[2], c);", operand.add, operand.map,
               operand.values);
    body_.line(
        "const kiln_Spill plan = {{mark[3] > mark[1], group == 0 ? 0 : {}[2 * (long)begin], {}}};",
        marks, components_);
    return fmt::format("{} + (long)mark[1] * plan.stride + c", spill);
  }

  void scatter(int number) {
    const Channel& channel = plan_.out.channels[number];
    if (channel.route == Route::stored) return;
    const std::string values = cube(outputs_[number].values);
    const int n = channel.map().n;
    for_each_component(channel);
    if (channel.has_gradient) {
      sweep({axis_s, glue_.derivative(true), cube(outputs_[number].slopes), values,
             channel.has_value || last_direction_ > 0});
    }
    for (int d = last_direction_; d >= 0 && channel.route != Route::collocated; --d) {
      sweep(
          {axis_of(d, plan_.dimension()), glue_.to_nodes(channel, d), values, values, false, n, n});
    }
    const Operand operand = glue_.output(number);
    if (is_simd_ && channel.map().layout.lanes == 1) {
      const bool shares = channel.adds_to_shared_nodes();
      if (!shares) body_.line("const kiln_Spill plan = {{0, 0, 0}};");
      const std::string spill = shares ? claim_nodes(number, operand) : "0";
      body_.line("ahead = kiln_scatter_rows({}, first, count, c, {}, {}, plan, {}, ahead);",
                 operand.arguments(), operand.add, values, spill);
      count_rows(channel);
    } else {
      body_.line("kiln_scatter({}, first, count, c, {}, {});", operand.arguments(), operand.add,
                 values);
    }
    body_.close();
  }

  Glue& glue_;
  const Plan& plan_;
  Code& body_;
  const Tuning& tuning_;
  bool is_simd_;
  int lanes_;
  int last_direction_;
  std::vector<Arrays> inputs_;
  std::vector<Arrays> outputs_;
  int repeats_ = 1;     ///< How often the loop over slabs runs what is being written.
  int components_ = 1;  ///< The same for the loop over components.
  int lines_ = 0;       ///< The lines of work in one batch.
};

}  // namespace

Generated write_batch_kernel(Glue& glue) { return BatchWriter(glue).write(); }

}  // namespace kiln::fem
