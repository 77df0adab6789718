// The glue of the `lines` schedule; kernels/lines.okl has its steps.
#include <algorithm>
#include <bit>
#include <set>

#include "embedded/engine.hpp"
#include "engine/generator/point.hpp"

namespace kiln::engine {
namespace {

/// One component of one channel; where they are spread over threads, the thread's own.
struct Strand {
  const Channel* channel = nullptr;
  const ChannelLayout* layout = nullptr;
  int number = 0;
  int component = 0;
  std::string name;

  /// Whether it is differentiated at the points.
  [[nodiscard]] bool is_differentiated() const {
    return channel->has_gradient && !layout->branches;
  }
  [[nodiscard]] bool interpolates() const { return channel->interpolates(); }
  /// The registers with its values on the thread's line, or with a derivative there.
  [[nodiscard]] std::string line(int direction = Quantity::value) const {
    return direction == Quantity::value ? name : fmt::format("d{}_{}", name, direction);
  }
};

/// A line in shared memory. Where components are spread over threads, they lie side by side.
struct Line {
  std::string start;
  int stride = 1;
  const char* base = "arrays";

  [[nodiscard]] std::string text(int offset = 0) const {
    return fmt::format("{} + ({} + {}) * SPREAD, {} * SPREAD", base, start, offset, stride);
  }
};

class LinesWriter {
 public:
  explicit LinesWriter(Glue& glue)
      : glue_(glue),
        plan_(glue.plan),
        layout_(glue.mapping.lines),
        body_(glue.body),
        own_(own_axis(plan_.basis)),
        own_direction_(own_ == axis_x ? 0 : plan_.dimension() - 1),
        first_direction_(plan_.dimension() - 1 - own_direction_),
        batch_(glue.mapping.tuning.batch),
        threads_(batch_ * plan_.slab()),
        inputs_(strands(false)),
        outputs_(strands(true)) {}

  Generated write() {
    glue_.define("OWN", static_cast<int>(own_));
    glue_.define("FIRST", static_cast<int>(own_ == axis_x ? axis_s : axis_x));
    glue_.parameter("const int", "first", [](const Call& call) { return call.first; });
    glue_.parameter("const int", "count", [](const Call& call) { return call.count; });
    glue_.define("SPREAD", layout_.spread);
    declare();
    gather();
    evaluate();
    at_points();
    integrate();
    scatter();
    if (plan_.purpose == Purpose::energy) glue_.add_group_energy(all_threads_);
    return glue_.finish(glue_.loop_over_groups("count", all_threads_),
                        {{"lines.okl", embedded::lines_okl}});
  }

 private:
  [[nodiscard]] std::vector<Strand> strands(bool is_output) const {
    const Side& side = is_output ? plan_.out : plan_.in;
    std::vector<Strand> all;
    for (int i = 0; i < std::ssize(side.channels); ++i) {
      const Channel& channel = side.channels[i];
      for (int c = 0; c < layout_.held(channel) && channel.needs_cubes(); ++c) {
        all.push_back({&channel, &layout_.channels[is_output][i], i, c,
                       fmt::format("{}{}_{}", is_output ? "v" : "u", i, c)});
      }
    }
    return all;
  }

  [[nodiscard]] const Strand& find(const std::vector<Strand>& all, const Quantity& quantity) const {
    return *std::ranges::find_if(all, [&](const Strand& strand) {
      return strand.number == quantity.channel &&
             strand.component == quantity.component / layout_.spread;
    });
  }

  /// The directions across the thread's own line. The first is the fastest among the threads.
  [[nodiscard]] std::vector<int> across() const {
    std::vector<int> directions;
    for (int d = 0; d < plan_.dimension(); ++d) {
      if (d != own_direction_) directions.push_back(d);
    }
    return directions;
  }

  /// Where a strand's first array in a pool starts.
  [[nodiscard]] int array(const Strand& strand, int pool) const {
    const Pool& all = layout_.pools[pool];
    return all.first + (strand.layout->first_array[pool] + strand.component) * all.size;
  }
  [[nodiscard]] Line own_line(const Strand& strand, int pool = 0) const {
    return {fmt::format("{} + t", array(strand, pool)), layout_.pools[pool].pitch};
  }
  [[nodiscard]] int pool_of(int direction) const { return direction == across()[0] ? 0 : 1; }
  /// How far from a strand's first array lies that of the derivative which branches off.
  [[nodiscard]] int branch(const Strand& strand, int direction) const {
    return (1 + pool_of(direction)) * layout_.held(*strand.channel) * layout_.pools[0].size;
  }

  /// A step's matrix, or with `slopes` that of its derivative.
  std::string matrix(const Strand& strand, int direction, bool to_nodes, bool slopes = false) {
    const Channel& channel = *strand.channel;
    if (!slopes) return to_nodes ? glue_.to_nodes(channel, direction) : glue_.to_points(channel);
    const Matrix forward = derivative_of(channel.basis.value());
    return glue_.matrix(to_nodes ? forward.transposed() : forward);
  }

  /// Declares the element `e` of a thread and its line `j`, if each has `width` threads. Threads
  /// past the last element repeat it.
  void locate(int width) {
    if (batch_ == 1) return body_.line("const int slot = 0, j = t, live = 1, e = first + group;");
    body_.line("const int slot = t / {0}, j = t % {0}, index = group * {1} + slot;", width, batch_);
    body_.line("const int live = index < count, e = first + min(index, count - 1);");
  }

  /// `t` counts the group's lines, and `part` is the thread's component if those are spread.
  void begin_phase() {
    body_.open("for (int inner = 0; inner < {}; ++inner; @inner)", all_threads_);
    // Told that the number is small and not negative, compilers divide it in two instructions.
    body_.line("const int thread = inner & {};",
               std::bit_ceil(static_cast<unsigned>(all_threads_)) - 1);
    body_.line("const int t = thread / SPREAD, part = thread % SPREAD;");
    locate(plan_.slab());
    body_.line("real* own = scratch + (long)group * {};",
               glue_.mapping.scratch_is_global ? layout_.size : 0);
    body_.line("real* arrays = own + part;");
  }

  /// Lets the threads exchange lines.
  void next_phase() {
    body_.close();
    body_.line("@barrier;");
    begin_phase();
  }

  void declare() {
    if (glue_.mapping.scratch_is_global) {
      glue_.parameter("real*", "scratch", [](const Call& call) { return call.scratch; });
    } else {
      body_.line("@shared real scratch[{}];", std::max(1, layout_.size));
    }
    for (const std::vector<Strand>* side : {&inputs_, &outputs_}) {
      for (const Strand& strand : *side) {
        for (int d = Quantity::value; d < plan_.dimension(); ++d) {
          if (is_in_registers(strand, d)) body_.line("@exclusive real {}[Q];", strand.line(d));
        }
        body_.line("@exclusive int at_{}[LONGEST];", strand.name);
        if (has_middle(strand)) middles_.insert(middle_of(strand));
      }
    }
    for (const auto& middle : middles_) body_.line("@exclusive int middle_{}[2];", middle);
    if (plan_.purpose == Purpose::energy) body_.line("@exclusive double energy;");
  }

  [[nodiscard]] bool is_in_registers(const Strand& strand, int direction) const {
    return direction == Quantity::value || direction == own_direction_ || strand.layout->branches;
  }
  [[nodiscard]] bool has_middle(const Strand& strand) const {
    return plan_.dimension() == 3 && strand.interpolates();
  }
  std::string middle_of(const Strand& strand) {
    return glue_.numbers_in_memory(strand.layout->middle_lines);
  }

  /// Whether an output's nodes are known from a gather, and where they are or go. More points than
  /// nodes leave no registers to keep them in.
  [[nodiscard]] std::string nodes_of(const Strand& output) const {
    const Channel& channel = *output.channel;
    const auto twin = std::ranges::find_if(inputs_, [&](const Strand& input) {
      return input.channel->restriction == channel.restriction &&
             input.component == output.component && input.interpolates() == output.interpolates();
    });
    const bool is_known = twin != inputs_.end() && channel.map().n == plan_.q() &&
                          (output.interpolates() || !layout_.deals(channel));
    return is_known ? "1, at_" + twin->name : "0, at_" + output.name;
  }

  void prefetch() {
    const int stored = plan_.largest_stored_input();
    if (glue_.mapping.tuning.prefetch == 0 || stored < 0) return;
    const Operand data = glue_.input(stored);
    body_.line(
        "kiln_prefetch_element((const char*)({0} + (long)e * {1}.size), {1}.size * "
        "(int)sizeof({2}), j);",
        data.values, data.map, entry_type(plan_.in.channels[stored]));
  }

  /// Writes `step(line in shared memory)` for a strand's share of its channel's lines of nodes,
  /// with `c` the component and `line` the line's number. Where they are dealt, neighbouring
  /// threads have the components of one line.
  template <class Step>
  void for_lines_of_nodes(const Strand& strand, const char* condition, const Step& step) {
    const int lines = power(strand.channel->map().n, plan_.dimension() - 1);
    const int components = layout_.held(*strand.channel);
    const ChannelLayout& own = *strand.layout;
    if (strand.component == 0) {
      body_.open("if (t < {})", has_middle(strand) ? batch_ * lines : threads_);
      if (has_middle(strand)) locate(lines);
      body_.open("if (j < {} && {})", lines, condition);
    }
    body_.open("");
    body_.line("const unsigned item = j + {};", strand.component * lines);
    if (layout_.deals(*strand.channel)) {
      body_.line("const int c = item % {0}, line = item / {0};", components);
    } else {
      body_.line("const int c = {}, line = j;", strand.component);
    }
    const Pool& pool = layout_.pools[0];
    const std::string element = fmt::format("{} + (c - {}) * {} + slot * SLAB", array(strand, 0),
                                            strand.component, pool.size);
    if (has_middle(strand)) {
      step({fmt::format("{} + slot * {} + item", own.first, own.element_pitch), own.pitch},
           plan_.q() * own.pitch);
    } else if (strand.interpolates()) {
      step({fmt::format("{} + line * {}", element, pool.pitch)}, branch(strand, first_direction_));
    } else {
      step({element + " + line", pool.pitch}, 0);
    }
    for (int depth = strand.component == components - 1 ? 3 : 1; depth > 0; --depth) body_.close();
  }

  /// Leaves each strand's values at the points of the thread's own line.
  void gather() {
    begin_phase();
    for (const auto& middle : middles_) {
      body_.line("middle_{0}[0] = {0}[thread];", middle);
      body_.line("middle_{0}[1] = {0}[thread + {1}];", middle, all_threads_);
    }
    prefetch();
    for (const Strand& strand : inputs_) {
      const std::string operand = glue_.input(strand.number).arguments();
      if (!strand.interpolates()) {
        body_.line("kiln_gather_line({}, e, {} + part, OWN, j, at_{}, {});", operand,
                   strand.component, strand.name, strand.line());
        continue;
      }
      for_lines_of_nodes(strand, "1", [&](const Line& line, int offset) {
        body_.line("real nodes[LONGEST];");
        body_.line("kiln_gather_line({}, e, c + part, FIRST, line, at_{}, nodes);", operand,
                   strand.name);
        fork(strand, first_direction_, line, strand.layout->branches ? offset : 0);
      });
    }
    if (std::ranges::none_of(inputs_, &Strand::interpolates)) return;
    next_phase();
    contract_middle(inputs_, false);
    for (const Strand& strand : inputs_) {
      for (int d = Quantity::value; d < plan_.dimension() && strand.interpolates(); ++d) {
        if (d != Quantity::value && !strand.layout->branches) continue;
        const bool is_across = d != Quantity::value && d != own_direction_;
        body_.line("kiln_contract_from({}, {}, 0, {});",
                   matrix(strand, own_direction_, false, d == own_direction_),
                   own_line(strand).text(is_across ? branch(strand, d) : 0), strand.line(d));
      }
    }
  }

  /// From `nodes` to the points of a line, and unless `offset` is 0 to their derivatives that far
  /// on.
  void fork(const Strand& strand, int direction, const Line& points, int offset) {
    body_.line("kiln_contract_into({}, nodes, {});", matrix(strand, direction, false),
               points.text());
    if (offset == 0) return;
    body_.line("kiln_contract_into({}, nodes, {});", matrix(strand, direction, false, true),
               points.text(offset));
  }

  /// The transpose.
  void join(const Strand& strand, int direction, const Line& points, int offset) {
    body_.line("kiln_contract_from({}, {}, 0, nodes);", matrix(strand, direction, true),
               points.text());
    if (offset == 0) return;
    body_.line("kiln_contract_from({}, {}, 1, nodes);", matrix(strand, direction, true, true),
               points.text(offset));
  }

  void contract_middle(const Strand& strand, bool to_nodes) {
    const Channel& channel = *strand.channel;
    const ChannelLayout& own = *strand.layout;
    const int n = channel.map().n, q = plan_.q();
    const int step = layout_.deals(channel) ? layout_.held(channel) : 1;
    const int first = own.first + strand.component * (layout_.deals(channel) ? 1 : n * n);
    const bool is_along_x = own_ == axis_x;
    const Line nodes{std::to_string(first), step * (is_along_x ? n : 1), "at_nodes"};
    const Line points{std::to_string(array(strand, 0)), is_along_x ? 1 : q, "at_points"};
    // The values, which may branch here, and then the derivative that has branched off already.
    for (int turn = 0; turn < (own.branches ? 2 : 1); ++turn) {
      const Line to{fmt::format("{} + {}", points.start, turn * branch(strand, first_direction_)),
                    points.stride, points.base};
      const int offset = own.branches && turn == 0 ? branch(strand, 1) : 0;
      const std::string from = nodes.text(turn * q * own.pitch);
      if (to_nodes) {
        join(strand, 1, to, offset);
        body_.line("kiln_store_line(nodes, {}, {});", n, from);
      } else {
        body_.line("kiln_load_line({}, {}, nodes);", from, n);
        fork(strand, 1, to, offset);
      }
    }
  }

  void contract_middle(const std::vector<Strand>& side, bool to_nodes) {
    if (plan_.dimension() < 3 || std::ranges::none_of(side, &Strand::interpolates)) return;
    for (const Strand& strand : side) {
      if (!strand.interpolates()) continue;
      if (strand.component == 0) {
        body_.open("if (middle_{}[0] >= 0)", middle_of(strand));
        body_.line("real* at_nodes = own + middle_{}[0];", middle_of(strand));
        body_.line("real* at_points = own + middle_{}[1];", middle_of(strand));
        body_.line("real nodes[LONGEST];");
      }
      contract_middle(strand, to_nodes);
      if (strand.component == layout_.held(*strand.channel) - 1) body_.close();
    }
    next_phase();
  }

  /// Differentiates each array along its direction, or does the transpose.
  void differentiate_across(const std::vector<Strand>& side, bool transposed) {
    if (std::ranges::none_of(side, &Strand::is_differentiated)) return;
    next_phase();
    for (const Strand& strand : side) {
      for (int pool = 0; pool < plan_.dimension() - 1 && strand.is_differentiated(); ++pool) {
        const int pitch = layout_.pools[pool].pitch, stride = pool == 0 ? 1 : plan_.q();
        const std::string start =
            fmt::format("{} + slot * SLAB + j % Q * {} + j / Q * {}", array(strand, pool),
                        pool == 0 ? pitch : 1, pool == 0 ? plan_.q() : pitch);
        if (glue_.mapping.tuning.tensor_cores == 1) {
          body_.line("sub_group_multiply({}, Q, Q, scratch, {}, {});",
                     glue_.matrix_in_memory(derivative_at_points(plan_.basis.rule(), transposed)),
                     start, stride);
        } else {
          body_.line(
              "kiln_contract_line({0}, arrays + ({1}) * SPREAD, arrays + ({1}) * SPREAD, {2} * "
              "SPREAD, 0);",
              glue_.derivative(transposed), start, stride);
        }
      }
    }
    if (awaits_early_ && !transposed) glue_.await_zeros();
    next_phase();
  }

  void evaluate() {
    for (const Strand& strand : inputs_) {
      if (!strand.is_differentiated()) continue;
      for (int pool = 0; pool < plan_.dimension() - 1; ++pool) {
        body_.line("kiln_store_line({}, Q, {});", strand.line(), own_line(strand, pool).text());
      }
      body_.line("kiln_contract({}, {}, {});", glue_.derivative(false), strand.line(),
                 strand.line(own_direction_));
    }
    differentiate_across(inputs_, false);
  }

  /// The line of nodes from which a direct input's quantity is evaluated.
  [[nodiscard]] std::string collapsed(Quantity quantity) const {
    if (quantity.direction == own_direction_) quantity.direction = Quantity::value;
    return fmt::format("line{}_{}_{}", quantity.channel, quantity.direction + 1,
                       quantity.component);
  }

  int direct_table(const Channel& channel, bool differentiates) {
    const Basis& basis = channel.basis.value();
    return glue_.table(differentiates ? basis.derivative() : basis.interpolation());
  }

  void collapse_direct_input(int number) {
    const Channel& channel = plan_.in.channels[number];
    std::vector<int> directions = channel.has_gradient ? across() : std::vector<int>{};
    directions.push_back(Quantity::value);
    for (const int direction : directions) {
      for (int c = 0; c < channel.components(); ++c) {
        const std::string line = collapsed({number, direction, c});
        body_.line("real {}[{}];", line, channel.map().n);
        body_.line("kiln_collapse({}, e, {}, j, {}, {}, {});", glue_.input(number).arguments(), c,
                   direct_table(channel, direction == first_direction_),
                   direct_table(channel, direction == 1 && plan_.dimension() == 3), line);
      }
    }
  }

  /// In two terms, so that the second is a constant in the instruction that loads.
  static std::string stored_address(const Operand& data, int component) {
    return fmt::format("{0} + kiln_line_start({1}, e, j) + kiln_along_line({1}, e, i, {2})",
                       data.values, data.map, component);
  }

  [[nodiscard]] std::string at_point(const Strand& strand, int direction) const {
    if (is_in_registers(strand, direction)) return strand.line(direction) + "[i]";
    const Line line = own_line(strand, pool_of(direction));
    return fmt::format("arrays[({} + i * {}) * SPREAD]", line.start, line.stride);
  }

  std::string read(const Quantity& quantity) {
    const Channel& channel = plan_.in.channels[quantity.channel];
    if (channel.needs_cubes()) return at_point(find(inputs_, quantity), quantity.direction);
    if (channel.route == Route::constant) {
      return fmt::format("cell{}_{}", quantity.channel, quantity.component);
    }
    if (channel.route == Route::stored) {
      return fmt::format("load_streaming({})",
                         stored_address(glue_.input(quantity.channel), quantity.component));
    }
    // Where the result is the same all along the line, one row lets the compiler see that.
    const bool differentiates = quantity.direction == own_direction_;
    const int n = channel.map().n;
    return fmt::format("kiln_row({} + {} * i, {}, {})", direct_table(channel, differentiates),
                       n <= (differentiates ? 2 : 1) ? 0 : n, n, collapsed(quantity));
  }

  void write(const Quantity& quantity, const std::string& value) {
    if (plan_.out.channels[quantity.channel].needs_cubes()) {
      if (layout_.spread > 1 && quantity.component > 0) return;
      return body_.line("{} = {};", at_point(find(outputs_, quantity), quantity.direction), value);
    }
    const Operand data = glue_.output(quantity.channel);
    body_.line("if (live) *({0}) = ({1} ? *({0}) : 0) + {2};",
               stored_address(data, quantity.component), data.add, value);
  }

  void at_points() {
    for (int i = 0; i < std::ssize(plan_.in.channels); ++i) {
      const Channel& channel = plan_.in.channels[i];
      if (channel.route == Route::direct) collapse_direct_input(i);
      for (int c = 0; c < channel.components() && channel.route == Route::constant; ++c) {
        body_.line("const real cell{}_{} = {};", i, c, glue_.constant_input(i, c));
      }
    }
    PointAccess access{
        [&](const Quantity& quantity) { return read(quantity); },
        [&](const Quantity& quantity, const std::string& value) { write(quantity, value); }, "",
        [&](const std::string& value) { body_.line("line_energy += {};", value); }};
    if (plan_.uses_weight()) {
      const int weights = glue_.table(plan_.basis.rule().weights);
      body_.line("const real line_weight = kiln_line_weight({}, j);", weights);
      access.weight = fmt::format("line_weight * kiln_tables[{} + i]", weights);
    }
    if (plan_.purpose == Purpose::energy) body_.line("real line_energy = 0;");
    body_.line("#pragma unroll");
    body_.open("for (int i = 0; i < Q; ++i)");
    write_point(glue_, access);
    body_.close();
    if (plan_.purpose == Purpose::energy) body_.line("energy = live ? line_energy : 0;");
  }

  /// Folds the derivatives' parts into the values on the thread's own line.
  void integrate() {
    for (const Strand& strand : outputs_) {
      if (!strand.is_differentiated()) continue;
      body_.line("kiln_contract_line({}, {}, {}, 1, {});", glue_.derivative(true),
                 strand.line(own_direction_), strand.line(), +strand.channel->has_value);
    }
    differentiate_across(outputs_, true);
    for (const Strand& strand : outputs_) {
      for (int pool = 0; pool < plan_.dimension() - 1 && strand.is_differentiated(); ++pool) {
        body_.line("kiln_add_line({}, {});", own_line(strand, pool).text(), strand.line());
      }
    }
  }

  /// Leaves the thread's own line of a strand, as nodes, in its arrays.
  void own_line_to_nodes(const Strand& strand) {
    const Line own = own_line(strand);
    if (!strand.interpolates()) {
      return body_.line("kiln_store_line({}, Q, {});", strand.line(), own.text());
    }
    const std::string values = matrix(strand, own_direction_, true);
    if (!strand.layout->branches) {
      return body_.line("kiln_contract_into({}, {}, {});", values, strand.line(), own.text());
    }
    for (const int d : across()) {
      body_.line("kiln_contract_into({}, {}, {});", values, strand.line(d),
                 own.text(branch(strand, d)));
    }
    body_.open("");
    body_.line("real nodes[LONGEST];");
    body_.line("kiln_contract({}, {}, nodes);", matrix(strand, own_direction_, true, true),
               strand.line(own_direction_));
    if (strand.channel->has_value) {
      body_.line("kiln_contract_line({}, {}, nodes, 1, 1);", values, strand.line());
    }
    body_.line("kiln_store_line(nodes, {}, {});", strand.channel->map().n, own.text());
    body_.close();
  }

  void scatter() {
    const auto is_turned = [&](const Strand& strand) {
      return strand.interpolates() || layout_.deals(*strand.channel);
    };
    const bool is_last_phase = std::ranges::none_of(outputs_, is_turned);
    if (is_last_phase && !awaits_early_) glue_.await_zeros();
    for (const Strand& strand : outputs_) {
      const Operand y = glue_.output(strand.number);
      if (is_turned(strand)) {
        own_line_to_nodes(strand);
      } else {
        body_.line("if (live) kiln_scatter_line({}, e, {} + part, {}, OWN, j, {}, {});",
                   y.arguments(), strand.component, y.add, nodes_of(strand), strand.line());
      }
    }
    if (!is_last_phase) {
      if (!awaits_early_) glue_.await_zeros();
      next_phase();
    }
    contract_middle(outputs_, true);
    for (const Strand& strand : outputs_) {
      if (!is_turned(strand)) continue;
      const Operand y = glue_.output(strand.number);
      for_lines_of_nodes(strand, "live", [&](const Line& line, int offset) {
        body_.line("real nodes[LONGEST];");
        if (strand.interpolates()) {
          join(strand, first_direction_, line, strand.layout->branches ? offset : 0);
        } else {
          body_.line("kiln_load_line({}, Q, nodes);", line.text());
        }
        body_.line("kiln_scatter_line({}, e, c + part, {}, {}, line, {}, nodes);", y.arguments(),
                   y.add, strand.interpolates() ? "FIRST" : "OWN", nodes_of(strand));
      });
    }
    body_.close();
  }

  Glue& glue_;
  const Plan& plan_;
  const LineLayout& layout_;
  Code& body_;
  Axis own_;
  int own_direction_;
  int first_direction_;
  int batch_;
  int threads_;  ///< For each component that is spread.
  int all_threads_ = threads_ * layout_.spread;
  std::vector<Strand> inputs_;
  std::vector<Strand> outputs_;
  /// Compilers move no load across the wait for zeros. Before the points, that saves registers; but
  /// after an interpolation it costs time.
  bool awaits_early_ =
      plan_.basis.is_collocated() && std::ranges::any_of(inputs_, &Strand::is_differentiated);
  std::set<std::string> middles_;  ///< The lists of each thread's line along M.
};

}  // namespace

Generated write_lines_kernel(Glue& glue) { return LinesWriter(glue).write(); }

}  // namespace kiln::engine
