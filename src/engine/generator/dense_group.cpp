// The `threads` and `lines` schedules for elements that are no tensor product. A thread holds the
// nodes of all of an element's components, or of one. In the second case the element's threads pass
// a round of points through shared memory, and each calls the point function at some of them.
#include <algorithm>

#include "embedded/engine.hpp"
#include "engine/generator/dense_steps.hpp"

namespace kiln::engine {
namespace {

/// A thread keeps this many values of nodes in registers, if not without spills.
constexpr int most_in_registers = 256;
/// With up to this many products, a thread's loop over the points is unrolled. The matrices'
/// entries are then operands of the arithmetic, and need no loads.
constexpr std::size_t most_unrolled = 12000;

std::string node_entry(int i) { return fmt::format("nodes[{}]", i); }
std::string coefficient_entry(int i) { return fmt::format("coefficients[{}]", i); }

class DenseGroupWriter {
 public:
  explicit DenseGroupWriter(Glue& glue)
      : glue_(glue),
        plan_(glue.plan),
        tables_(*plan_.tables),
        group_(glue.mapping.group),
        body_(glue.body),
        steps_(glue),
        batch_(glue.mapping.tuning.batch),
        threads_(batch_ * group_.width) {}

  Generated write() {
    glue_.parameter("const int", "start", [](const Call& call) { return call.first; });
    glue_.parameter("const int", "length", [](const Call& call) { return call.count; });
    declare();
    begin_phase();
    if (has_energy()) body_.line("energy = 0;");
    load_constants();
    steps_.for_each_stack(false, [&](int i, const Channel& channel, const Stack& stack) {
      if (!stack.is_uniform) gather(i, channel, stack);
    });
    write_rounds();
    steps_.for_each_stack(true, [&](int i, const Channel& channel, const Stack& stack) {
      scatter(i, channel, stack);
    });
    body_.close();
    if (has_energy()) glue_.add_group_energy(threads_);
    return glue_.finish(
        glue_.loop_over_groups("length", threads_),
        {{"dense.okl", embedded::dense_okl}, {"dense_group.okl", embedded::dense_group_okl}});
  }

 private:
  [[nodiscard]] bool has_energy() const { return plan_.purpose == Purpose::energy; }
  [[nodiscard]] bool shares_points() const { return group_.width > 1; }
  [[nodiscard]] bool is_unrolled() const { return products_ <= most_unrolled; }
  /// Where only some threads have an output, unrolled rounds take eight times as long to build. A
  /// load seldom repays that.
  [[nodiscard]] bool unrolls_rounds() const {
    const auto is_narrow = [&](const Channel& output) {
      return output.basis && output.components() < group_.width;
    };
    return is_unrolled() && (plan_.definition->in.active_size > 0 ||
                             std::ranges::none_of(plan_.out.channels, is_narrow));
  }
  /// The components of a channel that one thread holds.
  [[nodiscard]] int held(const Channel& channel) const {
    return (channel.components() + group_.width - 1) / group_.width;
  }
  static std::string name(bool is_output, int number) {
    return fmt::format("{}{}", is_output ? "v" : "u", number);
  }

  void declare() {
    int values = 0;
    for (const bool is_output : {false, true}) {
      int first = 0;
      firsts_[is_output].resize(tables_.stacks[is_output].size());
      steps_.for_each_stack(is_output, [&](int i, const Channel& channel, const Stack& stack) {
        if (stack.is_uniform) return;
        body_.line("@exclusive real {}[{}];", name(is_output, i), held(channel) * stack.nodes);
        if (stack.is_lowered()) {
          body_.line("@exclusive real c{}[{}];", name(is_output, i),
                     held(channel) * stack.coefficients());
        }
        values += held(channel) * std::max(stack.nodes, stack.coefficients());
        products_ += held(channel) * stack.products();
        firsts_[is_output][i] = first;
        first += channel.components() * stack.quantities;
      });
    }
    for (int i = 0; i < std::ssize(plan_.in.channels); ++i) {
      if (!is_constant(i)) continue;
      body_.line("@exclusive real cell{}[{}];", i,
                 plan_.in.channels[i].components() * std::max(1, tables_.stacks[0][i].quantities));
    }
    if (group_.shared_entries > 0) body_.line("@shared real stage[{}];", group_.shared_entries);
    if (has_energy()) body_.line("@exclusive double energy;");
    glue_.define("LANES", 1);
    glue_.define("UNROLL", values <= most_in_registers ? "" : "1");
    glue_.define("BATCH", batch_);
    glue_.define("THREADS", threads_);
    glue_.define("LONGEST_RUN", Patches::longest_run);
  }

  /// Starts a loop over the group's threads. Threads past the last element repeat it.
  void begin_phase() {
    body_.open("for (int t = 0; t < THREADS; ++t; @inner)");
    body_.line(
        "const int first = start + group * BATCH, count = min(BATCH, start + length - first);");
    body_.line("const int own = {}, slot = t - own * BATCH;", shares_points() ? "t / BATCH" : "0");
    body_.line("const int live = slot < count, e = first + (live ? slot : count - 1);");
  }

  void next_phase() {
    body_.close();
    body_.line("@barrier;");
    begin_phase();
  }

  /// Goes before writes to shared memory: waits until what it held has been read.
  void claim_stage() {
    if (std::exchange(is_stage_used_, true)) next_phase();
  }

  /// Writes `work` for each component `c` that the thread holds, whose values are in `nodes`.
  template <class Work>
  void for_each_held(bool is_output, int number, const Work& work) {
    const Channel& channel = (is_output ? plan_.out : plan_.in).channels[number];
    body_.line("#pragma unroll {}", held(channel) == 1 ? "" : "UNROLL");
    body_.open("for (int h = 0; h < {}; ++h)", held(channel));
    body_.line("const int c = own + h * {};", group_.width);
    body_.line("real* nodes = {} + h * {};", name(is_output, number), channel.map().n);
    if (const Stack& stack = tables_.stacks[is_output][number]; stack.is_lowered()) {
      body_.line("real* coefficients = c{} + h * {};", name(is_output, number),
                 stack.coefficients());
    }
    body_.open("if ({})", channel.components() % group_.width == 0
                              ? "1"
                              : fmt::format("c < {}", channel.components()));
    work();
    body_.close();
    body_.close();
  }

  void for_each_node(const Stack& stack, const std::string& statement) {
    body_.line("#pragma unroll UNROLL");
    body_.line("for (int n = 0; n < {}; ++n) {};", stack.nodes, statement);
  }

  [[nodiscard]] bool is_constant(int number) const {
    return plan_.in.channels[number].route == Route::constant ||
           tables_.stacks[0][number].is_uniform;
  }

  std::string gathered(int number) {
    const Operand x = glue_.input(number);
    return fmt::format("{}[kiln_position({}, {}, e, 0, 0, n, c, 0)]", x.values, x.map, x.indices);
  }

  /// Every thread of an element has all that is the same at its points.
  void load_constants() {
    for (int i = 0; i < std::ssize(plan_.in.channels); ++i) {
      const Channel& channel = plan_.in.channels[i];
      const Stack& stack = tables_.stacks[0][i];
      for (int c = 0; c < channel.components() && channel.route == Route::constant; ++c) {
        body_.line("cell{}[{}] = {};", i, c, glue_.constant_input(i, c));
      }
      if (!stack.is_uniform) continue;
      body_.line("#pragma unroll");
      body_.open("for (int c = 0; c < {}; ++c)", channel.components());
      body_.line("real nodes[{}];", stack.nodes);
      for_each_node(stack, "nodes[n] = " + gathered(i));
      steps_.orient(false, i, "e, 1", "nodes");
      for (int k = 0; k < stack.quantities; ++k) {
        const std::string sum = fmt::format("cell{}[{} + c]", i, k * channel.components());
        body_.line("{} = 0;", sum);
        for_each_node(stack, fmt::format("{} += {} * nodes[n]", sum,
                                         steps_.entry(name(false, i), stack.matrix.entries,
                                                      fmt::format("{} + n", k * stack.nodes))));
      }
      body_.close();
    }
  }

  /// Where node `n` and component `c` of the thread's element lie in shared memory.
  std::string staged(bool is_output, const Channel& channel) {
    return fmt::format("stage[({}[(long)first * {} + n * BATCH + slot] {}) * {} + c]",
                       glue_.patches(channel).slots, channel.map().n,
                       is_output ? ">> 16" : "& 65535", channel.components());
  }

  void gather(int number, const Channel& channel, const Stack& stack) {
    const bool is_staged = group_.stages(channel);
    if (is_staged) {
      const Operand x = glue_.input(number);
      const PatchNames patches = glue_.patches(channel);
      claim_stage();
      body_.line("kiln_gather_patch({}, {}, {}, {}, first / BATCH, {}, t, stage);", x.map,
                 patches.firsts, patches.nodes, x.values, channel.components());
      next_phase();
    }
    for_each_held(false, number, [&] {
      for_each_node(stack, "nodes[n] = " + (is_staged ? staged(false, channel) : gathered(number)));
      steps_.orient(false, number, "e, 1", "nodes");
      if (stack.is_lowered()) steps_.multiply(stack.steps, node_entry, coefficient_entry);
    });
  }

  void scatter(int number, const Channel& channel, const Stack& stack) {
    const Operand y = glue_.output(number);
    const bool is_staged = group_.stages(channel);
    if (is_staged) claim_stage();
    for_each_held(true, number, [&] {
      if (stack.is_lowered()) steps_.multiply(stack.steps, coefficient_entry, node_entry);
      steps_.orient(true, number, "e, 1", "nodes");
      for_each_node(stack, is_staged ? staged(true, channel) + " = nodes[n]"
                                     : fmt::format("if (live) kiln_deliver({}, e, 0, 0, n, c, {}, "
                                                   "nodes[n])",
                                                   y.arguments(), y.add));
    });
    if (!is_staged) return;
    const PatchNames patches = glue_.patches(channel);
    next_phase();
    body_.line("kiln_scatter_patch({}, {}, {}, {}, {}, first / BATCH, {}, t, stage);", y.map,
               patches.firsts, patches.nodes, patches.runs, y.values, channel.components());
  }

  /// One number at a point of the current round.
  [[nodiscard]] std::string number_at(bool is_output, int number, const std::string& point,
                                      const std::string& quantity,
                                      const std::string& component) const {
    const std::string index = fmt::format(
        "{} * {} + {} + {} * {} + {}", point, group_.numbers, firsts_[is_output][number], quantity,
        (is_output ? plan_.out : plan_.in).channels[number].components(), component);
    return shares_points() ? fmt::format("stage[({}) * BATCH + slot]", index)
                           : fmt::format("numbers[{}]", index);
  }

  /// Opens a block for point `s` of the element, which is point `k` of the round.
  void begin_point() {
    body_.line("const int s = round * {} + k;", group_.round);
    body_.open("if (k < {} && s < {})", group_.round, tables_.points);
  }

  /// Between the thread's nodes and the numbers at the round's points.
  void multiply(bool is_output, int number, const Stack& stack) {
    if (stack.matrix.entries.empty()) {
      const DenseSteps::Entry point = [&](int i) {
        return number_at(is_output, number, std::to_string(i / stack.quantities),
                         std::to_string(i % stack.quantities), "c");
      };
      return steps_.multiply(stack.steps, is_output ? point : node_entry,
                             is_output ? node_entry : point);
    }
    body_.line("#pragma unroll {}", is_unrolled() ? "" : "1");
    body_.open("for (int k = 0; k < {}; ++k)", group_.round);
    begin_point();
    body_.line("#pragma unroll");
    body_.open("for (int j = 0; j < {}; ++j)", stack.quantities);
    const std::string at = number_at(is_output, number, "k", "j", "c");
    const int columns = stack.matrix.columns;
    const std::string row =
        stack.is_lowered() ? "s" : fmt::format("(s * {} + j)", stack.quantities);
    const std::string entry = steps_.entry(name(is_output, number), stack.matrix.entries,
                                           fmt::format("{} * {} + n", row, columns));
    const std::string held =
        stack.is_lowered() ? fmt::format("coefficients[n * {} + j]", stack.quantities) : "nodes[n]";
    body_.line("real value = {};", is_output ? at : "0");
    body_.line("#pragma unroll UNROLL");
    body_.line("for (int n = 0; n < {}; ++n) {} += {} * {};", columns, is_output ? held : "value",
               entry, is_output ? "value" : held);
    if (!is_output) body_.line("{} = value;", at);
    for (int depth = 0; depth < 3; ++depth) body_.close();
  }

  void multiply_side(bool is_output) {
    steps_.for_each_stack(is_output, [&](int i, const Channel&, const Stack& stack) {
      if (!stack.is_uniform) for_each_held(is_output, i, [&] { multiply(is_output, i, stack); });
    });
  }

  [[nodiscard]] std::string place_of(bool is_output, const Quantity& quantity) {
    const Channel& channel = (is_output ? plan_.out : plan_.in).channels[quantity.channel];
    const Stack& stack = tables_.stacks[is_output][quantity.channel];
    const int row = channel.basis ? quantity.direction - stack.first_direction : 0;
    if (channel.route == Route::stored) {
      const Operand data =
          is_output ? glue_.output(quantity.channel) : glue_.input(quantity.channel);
      return fmt::format("{}[kiln_local_position({}, e, 0, 0, s, {})]", data.values, data.map,
                         quantity.component);
    }
    if (!is_output && is_constant(quantity.channel)) {
      return fmt::format("cell{}[{}]", quantity.channel,
                         row * channel.components() + quantity.component);
    }
    return number_at(is_output, quantity.channel, "k", std::to_string(row),
                     std::to_string(quantity.component));
  }

  void call_function() {
    const auto read = [&](const Quantity& quantity) {
      const std::string place = place_of(false, quantity);
      const bool is_stored = plan_.in.channels[quantity.channel].route == Route::stored;
      return is_stored ? fmt::format("load_streaming(&{})", place) : place;
    };
    const auto write = [&](const Quantity& quantity, const std::string& value) {
      const std::string place = place_of(true, quantity);
      if (plan_.out.channels[quantity.channel].basis) return body_.line("{} = {};", place, value);
      body_.line("if (live) {0} = ({1} ? {0} : 0) + {2};", place,
                 glue_.output(quantity.channel).add, value);
    };
    body_.line("#pragma unroll {}", tables_.has_steps ? "" : "1");
    body_.open("for (int turn = 0; turn < {}; turn += {})", group_.round, group_.width);
    body_.line("const int k = turn + own;");
    begin_point();
    steps_.write_point({read, write, steps_.weight("s"), [&](const std::string& value) {
                          body_.line("if (live) energy += {};", value);
                        }});
    body_.close();
    body_.close();
  }

  void write_rounds() {
    const int rounds = (tables_.points + group_.round - 1) / group_.round;
    steps_.for_each_stack(true, [&](int i, const Channel&, const Stack& stack) {
      for_each_held(true, i, [&] {
        body_.line("#pragma unroll UNROLL");
        body_.line("for (int n = 0; n < {}; ++n) {}[n] = 0;",
                   stack.is_lowered() ? stack.coefficients() : stack.nodes,
                   stack.is_lowered() ? "coefficients" : "nodes");
      });
    });
    if (shares_points()) body_.close();
    body_.line("#pragma unroll {}", unrolls_rounds() ? "" : "1");
    body_.open("for (int round = 0; round < {}; ++round)", rounds);
    if (shares_points()) {
      if (std::exchange(is_stage_used_, true) || rounds > 1) body_.line("@barrier;");
      begin_phase();
    } else {
      body_.line("real numbers[{}];", std::max(1, group_.round * group_.numbers));
    }
    multiply_side(false);
    if (shares_points()) next_phase();
    call_function();
    if (shares_points()) next_phase();
    multiply_side(true);
    body_.close();
    if (!shares_points()) return;
    body_.close();
    begin_phase();
  }

  Glue& glue_;
  const Plan& plan_;
  const DenseTables& tables_;
  const DenseGroup& group_;
  Code& body_;
  DenseSteps steps_;
  int batch_;
  int threads_;
  std::array<std::vector<int>, 2> firsts_;  ///< Where each channel's numbers start in a point's.
  std::size_t products_ = 0;                ///< A thread's multiplications by matrices.
  bool is_stage_used_ = false;
};

}  // namespace

Generated write_dense_group_kernel(Glue& glue) { return DenseGroupWriter(glue).write(); }

}  // namespace kiln::engine
