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
    glue_.define("LANES", lanes_);
    const bool in_registers = !is_simd_ && plan_.basis.points_per_element() <= 216;
    glue_.define("UNROLL", in_registers ? 64 : 1);
    const std::string loop = is_simd_ ? write_ranges() : write_threads();
    glue_.define("AHEAD", tuning_.prefetch == 1 ? prefetch_step() : 0);
    return glue_.finish(loop, "batch.okl", embedded::batch_okl);
  }

 private:
  [[nodiscard]] bool has_energy() const { return plan_.purpose == Purpose::energy; }

  std::string write_ranges() {
    glue_.parameter("const int", "ranges", [](const Call& call) { return call.ranges; });
    body_.open("for (int t = 0; t < 1; ++t; @inner)");
    body_.line("const long batches = ((long)elements + LANES - 1) / LANES;");
    body_.line("const int begin = batches * group / ranges, end = batches * (group + 1) / ranges;");
    if (has_energy()) body_.line("double energy = 0;");
    body_.open("for (int batch = begin; batch < end; ++batch)");
    body_.line("const int first = batch * LANES;");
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
    body_.line("const int first = group * {} + t, count = 1;", threads);
    body_.open("if (first < elements)");
    write_batch();
    body_.close();
    body_.close();
    if (has_energy()) glue_.add_group_energy(threads);
    return fmt::format(
        "@min_groups({0}) for (int group = 0; group < (elements + {1} - 1) / {1}; ++group; @outer)",
        std::clamp(tuning_.resident / threads, 1, 16), threads);
  }

  /// Spreads the requests for the next batch's point data evenly over this batch's contractions.
  [[nodiscard]] int prefetch_step() const {
    const Channel& data = plan_.in.channels[plan_.largest_stored_input()];
    const std::size_t entry = data.values && !data.values->empty()
                                  ? size_of(data.values->element_type())
                                  : bytes_of(plan_.precision);
    const std::size_t bytes = entry * lanes_ * data.components() * data.map().nodes_per_element();
    return lines_ == 0 ? 0 : static_cast<int>(std::min<std::size_t>(bytes / lines_ + 1, 1024));
  }

  void write_batch() {
    if (tuning_.prefetch == 1) {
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
    at_points();
    for (int i = 0; i < std::ssize(outputs_); ++i) integrate_slab(i);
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
    body_.line("#pragma unroll UNROLL");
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

  void gather(int number) {
    const Channel& channel = plan_.in.channels[number];
    if (channel.route == Route::stored) return;
    const Arrays& arrays = inputs_[number];
    const std::string operand = glue_.input(number).arguments();
    const int n = channel.map().n;
    for_each_component(channel);
    if (channel.route == Route::direct) {
      body_.line("kiln_gather({}, first, count, c, {} + c * {}, {}, {});", operand, arrays.values,
                 channel.map().nodes_per_element(), n, power(n, last_direction_));
      return body_.close();
    }
    const std::string values = cube(arrays.values);
    body_.line("kiln_gather({}, first, count, c, {}, Q, PITCH_S);", operand, values);
    for (int d = 0; d <= last_direction_ && channel.route == Route::interpolated; ++d) {
      sweep({axis_of(d, plan_.dimension()), glue_.to_points(channel), values, values, false, n, n});
    }
    if (channel.has_gradient) sweep({axis_s, glue_.derivative(false), values, cube(arrays.slopes)});
    body_.close();
  }

  /// Whether a whole batch of this point data lies as the point loop reads it.
  [[nodiscard]] bool is_in_batch_order(const Channel& channel) const {
    return channel.map().layout == LocalLayout::by_slabs(plan_.dimension(), plan_.q(),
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
    if (!channel.needs_cubes() || !channel.has_gradient) return;
    for_each_component(channel);
    for (int d = 0; d < last_direction_; ++d) {
      sweep({static_cast<Axis>(d), glue_.derivative(false),
             cube(inputs_[number].values) + " + s * PITCH_S",
             slab(inputs_[number], channel, d, "c"), false, plan_.q()});
    }
    body_.close();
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
    if (uses_weight(plan_)) {
      body_.line("kiln_Lane weights[SLAB];");
      body_.line("kiln_weigh_slab({}, s, weights);", glue_.table(plan_.basis.rule().weights));
    }
    if (!is_simd_) body_.line("#pragma unroll UNROLL");
    body_.open("{}for (int i = 0; i < SLAB * LANES; ++i)", is_simd_ ? "@simd " : "");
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

  void integrate_slab(int number) {
    const Channel& channel = plan_.out.channels[number];
    const Arrays& arrays = outputs_[number];
    if (channel.route == Route::stored && is_simd_) {
      const Operand data = glue_.output(number);
      for_each_entry(channel, data);
      body_.line("if (k % LANES < count) {0}[at] = ({1} ? {0}[at] : 0) + {2}[k];", data.values,
                 data.add, arrays.slabs);
      body_.close();
    }
    if (!channel.has_gradient) return;
    for_each_component(channel);
    for (int d = 0; d < last_direction_; ++d) {
      sweep({static_cast<Axis>(d), glue_.derivative(true), slab(arrays, channel, d, "c"),
             cube(arrays.values) + " + s * PITCH_S", channel.has_value || d > 0, plan_.q()});
    }
    body_.close();
  }

  void scatter_owned(int number, const Operand& operand, const std::string& values) {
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
        "kiln_scatter_owned({0}, first, count, c, {1}, {2}, mark[3] > mark[1], "
        "{3}[2 * (long)begin], {4} + (long)mark[1] * {5} + c, {5});",
        operand.arguments(), operand.add, values, marks, spill, components_);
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
    if (is_simd_ && channel.adds_to_shared_nodes()) {
      scatter_owned(number, operand, values);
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
  int lines_ = 0;       ///< The lines that one batch contracts.
};

}  // namespace

Generated write_batch_kernel(Glue& glue) { return BatchWriter(glue).write(); }

}  // namespace kiln::fem
