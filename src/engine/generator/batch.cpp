// The `lanes` and `threads` schedules for tensor elements; kernels/batch.okl has their steps.
#include <algorithm>
#include <utility>

#include "engine/generator/batch_frame.hpp"

namespace kiln::engine {
namespace {

/// The arrays of a channel, each with one block for each component.
struct Arrays {
  std::string values;  ///< Cubes; for a direct input, its nodes.
  std::string slopes;  ///< Cubes of the derivative along S.
  std::string slabs;   ///< The current slab of the derivative along M; for a direct input, of all.
  std::string line;    ///< The current line of the derivative along X, or of values that are late.
  bool has_gradient = false;
};

/// Of a line of one component's array.
struct Contraction {
  LineMatrix matrix;
  std::string from;
  std::string to;
  bool add = false;
};

class BatchWriter : BatchFrame {
 public:
  explicit BatchWriter(Glue& glue) : BatchFrame(glue), last_direction_(plan_.dimension() - 1) {
    const auto has_slopes = [](const Channel& one) {
      return one.needs_cubes() && one.has_gradient;
    };
    if (is_simd_ && plan_.dimension() == 3 && std::ranges::none_of(plan_.in.channels, has_slopes) &&
        std::ranges::none_of(plan_.out.channels, has_slopes)) {
      line_axis_ = axis_m;
    }
  }

  Generated write() {
    return write_kernel(!is_simd_ && plan_.basis.points_per_element() <= 216, {});
  }

 private:
  void write_batch() override {
    declare_arrays();
    for (int i = 0; i < std::ssize(inputs_); ++i) gather(i);
    body_.line("#pragma unroll UNROLL");
    body_.open("for (int s = 0; s < Q; ++s)");
    repeats_ = plan_.q();
    const bool has_few_nodes = plan_.basis.order() <= 2;
    if (has_few_nodes) prefetch_nodes("s");
    begin_slab();
    if (plan_.uses_weight()) {
      body_.line("kiln_Lane weights[SLAB];");
      body_.line("kiln_weigh_slab({}, s, weights);", glue_.table(plan_.basis.rule().weights));
    }
    for (int i = 0; i < std::ssize(inputs_); ++i) {
      if (plan_.in.channels[i].route == Route::direct) evaluate_direct_slab(i);
    }
    differentiate_slab(false);
    // Going line by line lets the loads of point data overlap with contractions.
    const int lines = extent(axis_m, plan_.q(), plan_.dimension());
    body_.line("#pragma unroll UNROLL_LINES");
    body_.open("for (int m = 0; m < {}; ++m)", lines);
    repeats_ *= lines;
    for (const std::string& declaration : line_declarations_) body_.line("{}", declaration);
    if (!has_few_nodes) prefetch_nodes(fmt::format("m + s * {}", lines));
    contract_line(false);
    write_point(glue_, begin_points(line_axis_, [&](const Quantity& quantity, bool is_output) {
                  return place_of((is_output ? outputs_ : inputs_)[quantity.channel],
                                  (is_output ? plan_.out : plan_.in).channels[quantity.channel],
                                  quantity);
                }));
    end_points();
    contract_line(true);
    repeats_ /= lines;
    body_.close();
    differentiate_slab(true);
    end_slab();
    repeats_ = 1;
    body_.close();
    for (int i = 0; i < std::ssize(outputs_); ++i) scatter(i);
  }

  /// An output takes over the arrays of an input like it, which halves the working set.
  void declare_arrays() {
    const auto named = [](const char* prefix, std::size_t i, const Channel& channel) {
      const std::string name = fmt::format("{}{}", prefix, i);
      return Arrays{name, "d" + name, "g" + name, "l" + name, channel.has_gradient};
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
    if (!channel.basis) return;
    if (channel.route == Route::direct) {
      body_.line("kiln_Lane {}[{}], {}[{} * SLAB];", arrays.values,
                 components * channel.map().nodes_per_element(), arrays.slabs,
                 components * (arrays.has_gradient ? 1 + plan_.dimension() : 1));
    } else {
      const int size = components * cube_size_;
      body_.line("kiln_Lane {}[{}];", arrays.values, size);
      line_declarations_.push_back(fmt::format("kiln_Lane {}[{} * Q];", arrays.line, components));
      if (!arrays.has_gradient) return;
      body_.line("kiln_Lane {}[{}], {}[{} * SLAB];", arrays.slopes, size, arrays.slabs, components);
    }
  }

  [[nodiscard]] std::string cube(const std::string& array) const {
    return fmt::format("{} + c * {}", array, cube_size_);
  }

  static std::string slab(const Arrays& arrays, const Channel& channel, int block,
                          const std::string& component) {
    return fmt::format("{} + ({} + {}) * SLAB", arrays.slabs, block * channel.components(),
                       component);
  }

  /// Whether the channel is interpolated along M line by line, beside the point function.
  [[nodiscard]] bool is_late(const Channel& channel) const {
    return line_axis_ == axis_m && channel.interpolates();
  }

  /// Between `n` values and the points, either way.
  [[nodiscard]] LineMatrix timed(std::string matrix, int n) const {
    return {std::move(matrix), n * plan_.q() / 3 + 2};
  }

  /// To the points, or for an output back, along a direction.
  LineMatrix interpolation(const Channel& channel, bool is_output, int direction) {
    if (!channel.interpolates()) return {};
    return timed(is_output ? glue_.to_nodes(channel, direction) : glue_.to_points(channel),
                 channel.map().n);
  }

  /// Contracts each line along `axis`, of an array with `rows` rows in each of `slabs` slabs.
  void sweep(Axis axis, int rows, int slabs, std::vector<Contraction> contractions) {
    std::erase_if(contractions, [](const Contraction& one) { return one.matrix.name.empty(); });
    if (contractions.empty()) return;
    const int q = plan_.q();
    const int lines = (axis == axis_x ? 1 : extent(axis_x, q, plan_.dimension())) *
                      (axis == axis_m ? 1 : extent(axis_m, rows, plan_.dimension()));
    body_.line("#pragma unroll UNROLL_LINES");
    body_.open("for (int slab = 0; slab < {}; ++slab)", slabs);
    body_.line("#pragma unroll UNROLL_LINES");
    body_.open("for (int line = 0; line < {}; ++line)", lines);
    body_.line("const int at = slab * PITCH_S + line * {};", axis == axis_x ? q : 1);
    int cycles = 0;
    for (const Contraction& one : contractions) cycles += one.matrix.cycles;
    // Where only values are wanted there is little data, and the other steps ask for all of it.
    if (line_axis_ == axis_x) look_ahead(cycles, repeats_ * components_ * slabs * lines);
    for (const auto& [matrix, from, to, add] : contractions) {
      body_.line("kiln_contract_line({}, {} + at, {} + at, {}, {});", matrix.name, from, to,
                 std::array{"1", "Q", "PITCH_S"}[axis], add ? 1 : 0);
    }
    body_.close();
    body_.close();
  }

  /// Along M for the current slab; for outputs, the transpose.
  void differentiate_slab(bool is_output) {
    const std::vector<Arrays>& arrays = is_output ? outputs_ : inputs_;
    for (std::size_t i = 0; i < arrays.size() && last_direction_ == 2; ++i) {
      const Channel& channel = (is_output ? plan_.out : plan_.in).channels[i];
      if (!channel.needs_cubes() || !channel.has_gradient) continue;
      for_each_component(channel);
      Contraction step{timed(glue_.derivative(is_output), plan_.q()),
                       cube(arrays[i].values) + " + s * PITCH_S", slab(arrays[i], channel, 0, "c"),
                       is_output};
      if (is_output) std::swap(step.from, step.to);
      sweep(axis_m, plan_.q(), 1, {step});
      body_.close();
    }
  }

  /// What the current line needs just before the point function, or for outputs just after.
  void contract_line(bool is_output) {
    const std::vector<Arrays>& arrays = is_output ? outputs_ : inputs_;
    for (std::size_t i = 0; i < arrays.size() && last_direction_ > 0; ++i) {
      const Channel& channel = (is_output ? plan_.out : plan_.in).channels[i];
      const bool late = is_late(channel);
      if (!late && !(channel.needs_cubes() && channel.has_gradient)) continue;
      const LineMatrix matrix = late ? interpolation(channel, is_output, axis_m)
                                     : timed(glue_.derivative(is_output), plan_.q());
      std::string from =
          fmt::format("{} + s * PITCH_S + {}", cube(arrays[i].values), late ? "m, Q" : "m * Q, 1");
      std::string to = arrays[i].line + " + c * Q, 1";
      if (is_output) std::swap(from, to);
      for_each_component(channel, 3);
      look_ahead(matrix.cycles, repeats_ * components_);
      body_.line("kiln_contract_into({}, {}, {}, {});", matrix.name, from, to,
                 is_output && !late && channel.has_value ? 1 : 0);
      body_.close();
    }
  }

  /// From the nodes along S to the derivative at the points, or for an output back.
  LineMatrix slope_along_s(const Channel& channel, bool is_output) {
    if (!channel.has_gradient) return {};
    if (!channel.interpolates()) return timed(glue_.derivative(is_output), plan_.q());
    const Matrix slopes = derivative_of(channel.basis.value());
    return timed(glue_.matrix(is_output ? slopes.transposed() : slopes), channel.map().n);
  }

  void gather(int number) {
    const Channel& channel = plan_.in.channels[number];
    if (!channel.basis) return;
    const Arrays& arrays = inputs_[number];
    const int n = channel.map().n;
    for_each_component(channel);
    if (channel.route == Route::direct) {
      gather_nodes(number,
                   fmt::format("{} + c * {}", arrays.values, channel.map().nodes_per_element()),
                   channel.map().nodes_per_element(), std::to_string(n),
                   std::to_string(power(n, last_direction_)), {});
      return body_.close();
    }
    const std::string values = cube(arrays.values);
    const LineMatrix matrix = interpolation(channel, false, 0);
    gather_nodes(number, values, cube_size_, "Q", "PITCH_S",
                 last_direction_ > 0 ? matrix : LineMatrix{});
    if (last_direction_ == 2 && !is_late(channel)) sweep(axis_m, n, n, {{matrix, values, values}});
    sweep(axis_s, is_late(channel) ? n : plan_.q(), 1,
          {{slope_along_s(channel, false), values, cube(arrays.slopes)}, {matrix, values, values}});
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

  /// The address at the current point of a quantity that is not stored.
  [[nodiscard]] std::string place_of(const Arrays& arrays, const Channel& channel,
                                     const Quantity& quantity) const {
    const std::string component = std::to_string(quantity.component);
    const int direction = quantity.direction;
    if (channel.route == Route::direct)
      return slab(arrays, channel, 1 + direction, component) + " + p";
    if (is_late(channel) || (direction == 0 && last_direction_ > 0)) {
      return fmt::format("{} + {} * Q + x", arrays.line, component);
    }
    if (direction == 1 && last_direction_ == 2) return slab(arrays, channel, 0, component) + " + p";
    return fmt::format("{} + {} + s * PITCH_S + p",
                       direction == Quantity::value ? arrays.values : arrays.slopes,
                       quantity.component * cube_size_);
  }

  void scatter(int number) {
    const Channel& channel = plan_.out.channels[number];
    if (channel.route == Route::stored) return;
    const std::string values = cube(outputs_[number].values);
    const int n = channel.map().n;
    const auto along = [&](int d) { return interpolation(channel, true, d); };
    const bool has_values = channel.has_value || last_direction_ > 0;
    for_each_component(channel);
    sweep(axis_s, is_late(channel) ? n : plan_.q(), 1,
          {{has_values ? along(last_direction_) : LineMatrix{}, values, values},
           {slope_along_s(channel, true), cube(outputs_[number].slopes), values, has_values}});
    if (last_direction_ == 2 && !is_late(channel))
      sweep(axis_m, n, n, {{along(1), values, values}});
    LineMatrix along_x = last_direction_ > 0 ? along(0) : LineMatrix{};
    if (!scatters_rows(channel))
      sweep(axis_x, n, n, {{std::exchange(along_x, {}), values, values}});
    scatter_nodes(number, values, cube_size_, along_x);
    body_.close();
  }

  int last_direction_;
  Axis line_axis_ = axis_x;  ///< Of the lines that the point function goes along.
  std::vector<std::string> line_declarations_;
  int cube_size_ = glue_.mapping.slab_pitch * plan_.q();
  std::vector<Arrays> inputs_;
  std::vector<Arrays> outputs_;
};

}  // namespace

Generated write_batch_kernel(Glue& glue) { return BatchWriter(glue).write(); }

}  // namespace kiln::engine
