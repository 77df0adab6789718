// The `points` schedule, for order 1 with two points a side. A thread has one node and one point,
// which leaves its registers to a heavy point function. Along each axis it has one partner, and a
// contraction is one exchange with it.
#include <algorithm>
#include <cmath>

#include "fem/generator/point.hpp"

namespace kiln::fem {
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
    const int resident = std::clamp(tuning_.resident / ((threads_ + 31) / 32 * 32), 1, 16);
    std::string groups = fmt::format("(count + {0} - 1) / {0}", tuning_.batch);
    declare(plan_.in, "u");
    declare(plan_.out, "v");
    if (plan_.purpose == Purpose::energy) body_.line("@exclusive double energy;");
    if (is_staged()) {
      stride_ = resident * plan_.device.info().compute_units;
      start_staging();
      body_.open("for (int batch = group, stage = 0; batch < {}; batch += {}, stage ^= 1)", groups,
                 stride_);
      body_.line("wait_copies();");
      groups = fmt::format("min({}, {})", groups, stride_);
    } else {
      body_.line("const int batch = group;");
    }
    gather();
    for (int i = 0; i < std::ssize(plan_.in.channels); ++i) evaluate(i);
    at_point();
    for (int i = 0; i < std::ssize(plan_.out.channels); ++i) integrate(i);
    scatter();
    if (plan_.purpose == Purpose::energy) glue_.add_group_energy(threads_);
    if (is_staged()) body_.close();
    return glue_.finish(
        fmt::format("@min_groups({}) for (int group = 0; group < {}; ++group; @outer)", resident,
                    groups),
        {});
  }

 private:
  /// A channel's array holds its values, and then its derivatives.
  void declare(const Side& side, const char* prefix) {
    for (int i = 0; i < std::ssize(side.channels); ++i) {
      const Channel& channel = side.channels[i];
      body_.line("@exclusive real {}{}[{}];", prefix, i,
                 channel.components() * (channel.has_gradient ? 1 + plan_.dimension() : 1));
    }
  }

  static std::string entry(const Side& side, const char* prefix, const Quantity& quantity) {
    const int components = side.channels[quantity.channel].components();
    return fmt::format("{}{}[{}]", prefix, quantity.channel,
                       (1 + quantity.direction) * components + quantity.component);
  }

  /// Starts a loop over the group's threads. Threads past the last element repeat it.
  void begin_phase(const std::string& batch = "batch") {
    body_.open("for (int t = 0; t < {}; ++t; @inner)", threads_);
    body_.line("const int index = ({}) * {} + (t >> DIM), live = index < count;", batch,
               tuning_.batch);
    body_.line("const int e = first + (live ? index : count - 1);");
    body_.line(
        "const int x = DIM > 1 ? t & 1 : 0, m = DIM > 2 ? t >> 1 & 1 : 0, s = t >> (DIM - 1) & 1;");
  }

  void for_each_component(const Channel& channel) {
    body_.line("#pragma unroll");
    body_.open("for (int c = 0; c < {}; ++c)", channel.components());
  }

  static std::string number(double value) { return "(real)" + Define(value).text(); }

  /// For each axis `a` and component `c`, runs `update`, in which `other` is the partner's `sent`.
  void exchange(const Channel& channel, const std::string& sent, const std::string& update) {
    body_.line("#pragma unroll");
    body_.open("for (int a = 0; a < DIM; ++a)");
    for_each_component(channel);
    body_.open("for (int t = 0; t < {}; ++t; @inner)", threads_);
    body_.line("const real other = sub_group_shuffle({0}, (t ^ 1 << a) & {1} - 1, {1});", sent,
               width_);
    body_.line("{};", update);
    body_.close();
    body_.close();
    body_.close();
  }

  /// Each axis takes one multiply-add, and the matrix's diagonal is applied once for them all.
  void contract(const Channel& channel, const Matrix& matrix, const std::string& value) {
    if (channel.basis.value().is_collocated()) return;
    exchange(channel, value,
             fmt::format("{} += {} * other", value, number(matrix(0, 1) / matrix(0, 0))));
    for_each_component(channel);
    body_.line("for (int t = 0; t < {}; ++t; @inner) {} *= {};", threads_, value,
               number(std::pow(matrix(0, 0), plan_.dimension())));
    body_.close();
  }

  /// One over the distance from the partner's point to the thread's own.
  [[nodiscard]] std::string closeness() const {
    const std::vector<double>& points = plan_.basis.rule().points;
    return fmt::format("(t >> a & 1 ? {0} : -{0})", number(1 / (points[1] - points[0])));
  }

  /// With `prefetch`, a group stays and takes batch after batch. It copies the next one's inputs to
  /// shared memory while it works, and looks up the nodes of the one after that.
  [[nodiscard]] bool is_staged() const { return tuning_.prefetch == 1; }

  [[nodiscard]] std::string staged(int channel, const std::string& stage,
                                   const std::string& c) const {
    return fmt::format("staged{}[(({}) * {} + {}) * {} + t]", channel, stage,
                       plan_.in.channels[channel].components(), c, threads_);
  }

  void look_up_nodes(const std::string& batch) {
    begin_phase(batch);
    for (int i = 0; i < std::ssize(plan_.in.channels); ++i) {
      if (plan_.in.channels[i].map().is_local()) continue;
      const Operand operand = glue_.input(i);
      body_.line("next{} = kiln_node({}, {}, e, x, m, s, 0);", i, operand.map, operand.indices);
    }
    body_.close();
  }

  void copy_inputs(const std::string& batch, const std::string& stage) {
    begin_phase(batch);
    for (int i = 0; i < std::ssize(plan_.in.channels); ++i) {
      const Channel& channel = plan_.in.channels[i];
      const Operand operand = glue_.input(i);
      for_each_component(channel);
      body_.line("copy_async(&{}, {} + {}, 1);", staged(i, stage, "c"), operand.values,
                 channel.map().is_local()
                     ? fmt::format("kiln_local_position({}, e, x, m, s, c)", operand.map)
                     : fmt::format("kiln_node_position({}, next{}, c)", operand.map, i));
      body_.close();
    }
    body_.close();
    look_up_nodes(fmt::format("{} + {}", batch, stride_));
  }

  void start_staging() {
    for (int i = 0; i < std::ssize(plan_.in.channels); ++i) {
      const Channel& channel = plan_.in.channels[i];
      body_.line("@shared {} staged{}[{}];", entry_type(channel), i,
                 2 * channel.components() * threads_);
      body_.line("@exclusive int next{};", i);
    }
    look_up_nodes("group");
    copy_inputs("group", "0");
  }

  void gather() {
    if (is_staged()) {
      body_.open("if (batch + {0} < (count + {1} - 1) / {1})", stride_, tuning_.batch);
      copy_inputs(fmt::format("batch + {}", stride_), "stage ^ 1");
      body_.close();
    }
    begin_phase();
    for (int i = 0; i < std::ssize(plan_.in.channels); ++i) {
      const Channel& channel = plan_.in.channels[i];
      if (is_staged() && channel.route == Route::stored) continue;
      const Operand operand = glue_.input(i);
      for_each_component(channel);
      body_.line("u{}[c] = {};", i,
                 is_staged() ? staged(i, "stage", "c")
                             : fmt::format("{}({} + kiln_position({}, {}, e, x, m, s, c, 0))",
                                           channel.route == Route::stored ? "load_streaming" : "*",
                                           operand.values, operand.map, operand.indices));
      body_.close();
    }
    body_.close();
  }

  [[nodiscard]] std::string read(const Quantity& quantity) const {
    if (is_staged() && plan_.in.channels[quantity.channel].route == Route::stored) {
      return staged(quantity.channel, "stage", std::to_string(quantity.component));
    }
    return entry(plan_.in, "u", quantity);
  }

  void evaluate(int i) {
    const Channel& channel = plan_.in.channels[i];
    if (channel.route == Route::stored) return;
    const std::string value = fmt::format("u{}[c]", i);
    contract(channel, interpolation_of(channel.basis.value()), value);
    if (!channel.has_gradient) return;
    exchange(channel, value,
             fmt::format("u{}[(1 + a) * {} + c] = {} * ({} - other)", i, channel.components(),
                         closeness(), value));
  }

  void at_point() {
    begin_phase();
    const std::string weight = number(std::pow(plan_.basis.rule().weights[0], plan_.dimension()));
    write_point(
        glue_,
        {[&](const Quantity& quantity) { return read(quantity); },
         [&](const Quantity& quantity, const std::string& value) {
           body_.line("{} = {};", entry(plan_.out, "v", quantity), value);
         },
         weight, [&](const std::string& value) { body_.line("energy = live ? {} : 0;", value); }});
    body_.close();
  }

  void integrate(int i) {
    const Channel& channel = plan_.out.channels[i];
    if (channel.route == Route::stored) return;
    const std::string value = fmt::format("v{}[c]", i);
    if (channel.has_gradient) {
      const std::string slope = fmt::format("v{}[(1 + a) * {} + c]", i, channel.components());
      const std::string so_far = channel.has_value ? value : fmt::format("(a > 0 ? {} : 0)", value);
      exchange(channel, slope,
               fmt::format("{} = {} + {} * ({} + other)", value, so_far, closeness(), slope));
    }
    contract(channel, interpolation_of(channel.basis.value()).transposed(), value);
  }

  void scatter() {
    begin_phase();
    body_.open("if (live)");
    for (int i = 0; i < std::ssize(plan_.out.channels); ++i) {
      const Channel& channel = plan_.out.channels[i];
      const Operand operand = glue_.output(i);
      for_each_component(channel);
      if (channel.route == Route::stored) {
        body_.line("const long at = kiln_local_position({}, e, x, m, s, c);", operand.map);
        body_.line("{0}[at] = ({1} ? {0}[at] : 0) + v{2}[c];", operand.values, operand.add, i);
      } else {
        body_.line("kiln_deliver({}, e, x, m, s, c, {}, v{}[c]);", operand.arguments(), operand.add,
                   i);
      }
      body_.close();
    }
    body_.close();
    body_.close();
  }

  Glue& glue_;
  const Plan& plan_;
  const Tuning& tuning_;
  Code& body_;
  int width_;  ///< The threads of an element.
  int threads_;
  int stride_ = 0;  ///< The groups that stay on the device.
};

}  // namespace

Generated write_points_kernel(Glue& glue) { return PointsWriter(glue).write(); }

}  // namespace kiln::fem
