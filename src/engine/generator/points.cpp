// The `points` schedule, for order 1 with two points a side. A thread has one node and one point,
// which leaves its registers to a heavy point function. Along each axis it has one partner, and a
// contraction is one exchange with it.
#include <algorithm>
#include <cmath>

#include "engine/generator/point.hpp"

namespace kiln::engine {
namespace {

class PointsWriter {
 public:
  explicit PointsWriter(Glue& glue)
      : glue_(glue),
        plan_(glue.plan),
        tuning_(glue.mapping.tuning),
        body_(glue.body),
        width_(plan_.basis.points_per_element()),
        threads_(tuning_.batch * width_) {}

  Generated write() {
    glue_.parameter("const int", "first", [](const Call& call) { return call.first; });
    glue_.parameter("const int", "count", [](const Call& call) { return call.count; });
    declare(plan_.in, "u");
    declare(plan_.out, "v");
    if (plan_.purpose == Purpose::energy) body_.line("@exclusive double energy;");
    gather();
    for (int i = 0; i < std::ssize(plan_.in.channels); ++i) evaluate(i);
    at_point();
    for (int i = 0; i < std::ssize(plan_.out.channels); ++i) {
      integrate(i);
      scatter(i);
    }
    if (plan_.purpose == Purpose::energy) glue_.add_group_energy(threads_);
    return glue_.finish(glue_.loop_over_groups("count", threads_), {});
  }

 private:
  /// A channel's array holds its values, and then its derivatives.
  void declare(const Side& side, const char* prefix) {
    for (int i = 0; i < std::ssize(side.channels); ++i) {
      const Channel& channel = side.channels[i];
      body_.line("@exclusive real {}{}[{}];", prefix, i,
                 channel.components() * (channel.has_gradient ? 1 + plan_.dimension() : 1));
      if (&side == &plan_.out && channel.adds_to_shared_nodes())
        body_.line("@exclusive int target{};", i);
    }
  }

  static std::string entry(const Side& side, const char* prefix, const Quantity& quantity) {
    const int components = side.channels[quantity.channel].components();
    return fmt::format("{}{}[{}]", prefix, quantity.channel,
                       (1 + quantity.direction) * components + quantity.component);
  }

  static std::string number(double value) { return "(real)" + Define(value).text(); }

  /// Starts a loop over the group's threads. Threads past the last element repeat it.
  void begin_phase() {
    body_.open("for (int t = 0; t < {}; ++t; @inner)", threads_);
    body_.line("const int index = group * {} + (t >> DIM), live = index < count;", tuning_.batch);
    body_.line("const int e = first + (live ? index : count - 1);");
    body_.line(
        "const int x = DIM > 1 ? t & 1 : 0, m = DIM > 2 ? t >> 1 & 1 : 0, s = t >> (DIM - 1) & 1;");
  }

  void for_each_component(const Channel& channel) {
    body_.line("#pragma unroll");
    body_.open("for (int c = 0; c < {}; ++c)", channel.components());
  }

  /// For each component `c` and axis `a` in [from, to), runs `update`, in which `other` is the
  /// partner's `sent` and `side` is -1 or 1.
  void exchange(const Channel& channel, int from, int to, const std::string& sent,
                const std::string& update, const std::string& before = "") {
    if (from == to) return;
    body_.line("#pragma unroll");
    body_.open("for (int a = {}; a < {}; ++a)", from, to);
    for_each_component(channel);
    body_.open("for (int t = 0; t < {}; ++t; @inner)", threads_);
    body_.line("const real side = t >> a & 1 ? 1 : -1;{}", before);
    body_.line("const real other = sub_group_shuffle({0}, (t ^ 1 << a) & {1} - 1, {1});", sent,
               width_);
    body_.line("{};", update);
    body_.close();
    body_.close();
    body_.close();
  }

  /// Exchanges cost more than arithmetic, so the last axis interpolates and differentiates with
  /// one. The others take one multiply-add each, and leave their scale to it.
  struct Factors {
    int leading_axes;             ///< Those before the last that interpolate.
    std::string ratio;            ///< On them, the partner's share over the thread's own.
    std::string own, far, slope;  ///< On the last axis.
    std::string closeness;        ///< One over the distance between two points.
  };

  [[nodiscard]] Factors factors_of(const Basis& basis) const {
    const Matrix values = interpolation_of(basis);
    const double own = values(0, 0), far = values(0, 1), scale = std::pow(own, last_axis_);
    const double closeness = 0.5 / basis.rule().points[1];
    return {basis.is_collocated() ? 0 : last_axis_,
            number(far / own),
            number(scale * own),
            number(scale * far),
            number(scale * (own - far) * closeness),
            number(closeness)};
  }

  /// Compilers put off the loads of point data to save registers, so it is asked for at once.
  /// Asking for a later element's was measured to gain nothing more.
  void prefetch(int i) {
    body_.line("prefetch({} + ((long)e * {} + (t & {})) * {});", glue_.input(i).values, width_,
               width_ - 1, plan_.in.channels[i].components());
  }

  void gather() {
    begin_phase();
    for (int i = 0; i < std::ssize(plan_.in.channels) && tuning_.prefetch == 1; ++i) {
      const Channel& channel = plan_.in.channels[i];
      const bool is_packed =
          channel.map().size == std::size_t{1} * plan_.elements * width_ * channel.components();
      if (channel.route == Route::stored && is_packed) prefetch(i);
    }
    for (const bool is_stored : {true, false}) {
      for (int i = 0; i < std::ssize(plan_.in.channels); ++i) {
        const Channel& channel = plan_.in.channels[i];
        if ((channel.route == Route::stored) != is_stored) continue;
        const Operand operand = glue_.input(i);
        for_each_component(channel);
        body_.line("u{}[c] = {}({} + kiln_position({}, {}, e, {}, c, 0));", i,
                   is_stored ? "load_streaming" : "*", operand.values, operand.map, operand.indices,
                   channel.route == Route::constant ? "0, 0, 0" : "x, m, s");
        body_.close();
      }
    }
    for (int i = 0; i < std::ssize(plan_.out.channels); ++i) {
      if (!plan_.out.channels[i].adds_to_shared_nodes()) continue;
      const Operand operand = glue_.output(i);
      body_.line("const int node{} = kiln_node({}, {}, e, x, m, s, 0);", i, operand.map,
                 operand.indices);
      body_.line("target{0} = live ? node{0} : -1;", i);
    }
    body_.close();
  }

  void evaluate(int i) {
    const Channel& channel = plan_.in.channels[i];
    if (!channel.basis) return;
    const Factors f = factors_of(channel.basis.value());
    const std::string value = fmt::format("u{}[c]", i);
    const std::string slope = fmt::format("u{}[(1 + a) * {} + c]", i, channel.components());
    exchange(channel, 0, f.leading_axes, value, fmt::format("{} += {} * other", value, f.ratio));
    std::string update = fmt::format("{0} = {1} * {0} + {2} * other", value, f.own, f.far);
    if (channel.has_gradient) {
      update = fmt::format("{} = side * {} * ({} - other); {}", slope, f.slope, value, update);
    }
    exchange(channel, last_axis_, last_axis_ + 1, value, update);
    if (!channel.has_gradient) return;
    exchange(channel, 0, last_axis_, value,
             fmt::format("{} = side * {} * ({} - other)", slope, f.closeness, value));
  }

  void at_point() {
    begin_phase();
    write_point(glue_,
                {[&](const Quantity& quantity) { return entry(plan_.in, "u", quantity); },
                 [&](const Quantity& quantity, const std::string& value) {
                   body_.line("{} = {};", entry(plan_.out, "v", quantity), value);
                 },
                 number(std::pow(plan_.basis.rule().weights[0], plan_.dimension())),
                 [&](const std::string& value) { body_.line("energy = live ? {} : 0;", value); }});
    for (int i = 0; i < std::ssize(plan_.out.channels); ++i) {
      const Channel& channel = plan_.out.channels[i];
      if (!channel.has_gradient || channel.has_value) continue;
      for (int c = 0; c < channel.components(); ++c) body_.line("v{}[{}] = 0;", i, c);
    }
    body_.close();
  }

  void integrate(int i) {
    const Channel& channel = plan_.out.channels[i];
    if (channel.route == Route::stored) return;
    const Factors f = factors_of(channel.basis.value());
    const std::string value = fmt::format("v{}[c]", i);
    const std::string slope = fmt::format("v{}[(1 + a) * {} + c]", i, channel.components());
    if (channel.has_gradient) {
      exchange(channel, 0, last_axis_, slope,
               fmt::format("{} += side * {} * ({} + other)", value, f.closeness, slope));
      exchange(channel, last_axis_, last_axis_ + 1, fmt::format("{} * {} - part", f.far, value),
               fmt::format("{0} = {1} * {0} + part + other", value, f.own),
               fmt::format(" const real part = side * {} * {};", f.slope, slope));
    } else {
      exchange(channel, last_axis_, last_axis_ + 1, value,
               fmt::format("{0} = {1} * {0} + {2} * other", value, f.own, f.far));
    }
    exchange(channel, 0, f.leading_axes, value, fmt::format("{} += {} * other", value, f.ratio));
  }

  /// Where the next element begins with the node at which this one ends, the two add to it once.
  void merge_neighbours(int i) {
    const std::string neighbour = fmt::format("(t & 1 ? t + {0} : t - {0}) & 31", width_ - 1);
    body_.line("@exclusive int twin{};", i);
    body_.line(
        "for (int t = 0; t < {0}; ++t; @inner) twin{1} = sub_group_shuffle(target{1}, {2}, 32);",
        threads_, i, neighbour);
    for_each_component(plan_.out.channels[i]);
    body_.open("for (int t = 0; t < {}; ++t; @inner)", threads_);
    body_.line("const real other = sub_group_shuffle(v{}[c], {}, 32);", i, neighbour);
    body_.line("if (twin{0} == target{0}) v{0}[c] += other;", i);
    body_.close();
    body_.close();
    body_.line(
        "for (int t = 0; t < {0}; ++t; @inner) if (twin{1} == target{1} && t & 1) target{1} = -1;",
        threads_, i);
  }

  void scatter(int i) {
    const Channel& channel = plan_.out.channels[i];
    const Operand operand = glue_.output(i);
    const bool shares = channel.adds_to_shared_nodes();
    if (shares && threads_ % 32 == 0) merge_neighbours(i);
    begin_phase();
    body_.open("if ({})", shares ? fmt::format("target{} >= 0", i) : "live");
    for_each_component(channel);
    if (shares) {
      body_.line("@atomic {0}[kiln_node_position({1}, target{2}, c)] += v{2}[c];", operand.values,
                 operand.map, i);
    } else {
      body_.line("const long at = kiln_local_position({}, e, x, m, s, c);", operand.map);
      body_.line("{0}[at] = ({1} ? {0}[at] : 0) + v{2}[c];", operand.values, operand.add, i);
    }
    body_.close();
    body_.close();
    body_.close();
  }

  Glue& glue_;
  const Plan& plan_;
  const Tuning& tuning_;
  Code& body_;
  int width_;  ///< The threads of an element.
  int threads_;
  int last_axis_ = plan_.dimension() - 1;
};

}  // namespace

Generated write_points_kernel(Glue& glue) { return PointsWriter(glue).write(); }

}  // namespace kiln::engine
