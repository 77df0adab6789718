// The `lanes` and `threads` schedules for tensor elements; kernels/batch.okl has their steps.
#include <algorithm>

#include "engine/generator/batch_frame.hpp"

namespace kiln::engine {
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

class BatchWriter : BatchFrame {
 public:
  explicit BatchWriter(Glue& glue) : BatchFrame(glue), last_direction_(plan_.dimension() - 1) {}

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
    begin_slab();
    if (plan_.uses_weight()) {
      body_.line("kiln_Lane weights[SLAB];");
      body_.line("kiln_weigh_slab({}, s, weights);", glue_.table(plan_.basis.rule().weights));
    }
    for (int i = 0; i < std::ssize(inputs_); ++i) {
      if (plan_.in.channels[i].route == Route::direct) evaluate_direct_slab(i);
    }
    differentiate(plan_.in, inputs_, axis_m);
    // Going row by row lets the loads of point data overlap with contractions.
    const int rows = extent(axis_m, plan_.q(), plan_.dimension());
    body_.line("#pragma unroll UNROLL");
    body_.open("for (int m = 0; m < {}; ++m)", rows);
    repeats_ *= rows;
    prefetch_nodes(plan_.in);
    differentiate(plan_.in, inputs_, axis_x);
    write_point(glue_, begin_points([&](const Quantity& quantity, bool is_output) {
                  return slab_of((is_output ? outputs_ : inputs_)[quantity.channel],
                                 (is_output ? plan_.out : plan_.in).channels[quantity.channel],
                                 quantity);
                }));
    body_.close();
    prefetch_nodes(plan_.out);
    differentiate(plan_.out, outputs_, axis_x);
    repeats_ /= rows;
    body_.close();
    differentiate(plan_.out, outputs_, axis_m);
    end_slab();
    repeats_ = 1;
    body_.close();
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
    if (!channel.basis) return;
    if (channel.route == Route::direct) {
      body_.line("kiln_Lane {}[{}], {}[{} * SLAB];", arrays.values,
                 components * channel.map().nodes_per_element(), arrays.slabs,
                 components * (arrays.has_gradient ? 1 + plan_.dimension() : 1));
    } else {
      const int size = components * cube_size_;
      body_.line("kiln_Lane {}[{}];", arrays.values, size);
      if (!arrays.has_gradient) return;
      body_.line("kiln_Lane {}[{}], {}[{} * SLAB];", arrays.slopes, size, arrays.slabs,
                 components * std::max(1, last_direction_));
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

  void sweep(const Sweep& sweep) {
    const int q = plan_.q();
    const int pitch = glue_.mapping.slab_pitch;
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
    if (!channel.basis) return;
    const Arrays& arrays = inputs_[number];
    const int n = channel.map().n;
    for_each_component(channel);
    if (channel.route == Route::direct) {
      gather_nodes(number,
                   fmt::format("{} + c * {}", arrays.values, channel.map().nodes_per_element()),
                   channel.map().nodes_per_element(), std::to_string(n),
                   std::to_string(power(n, last_direction_)));
      return body_.close();
    }
    const std::string values = cube(arrays.values);
    gather_nodes(number, values, cube_size_, "Q", "PITCH_S");
    for (int d = 0; d <= last_direction_ && channel.route == Route::interpolated; ++d) {
      sweep({axis_of(d, plan_.dimension()), glue_.to_points(channel), values, values, false, n, n});
    }
    if (channel.has_gradient) sweep({axis_s, glue_.derivative(false), values, cube(arrays.slopes)});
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
                       quantity.component * cube_size_);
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
    scatter_nodes(number, values, cube_size_);
    body_.close();
  }

  int last_direction_;
  int cube_size_ = glue_.mapping.slab_pitch * plan_.q();
  std::vector<Arrays> inputs_;
  std::vector<Arrays> outputs_;
};

}  // namespace

Generated write_batch_kernel(Glue& glue) { return BatchWriter(glue).write(); }

}  // namespace kiln::engine
