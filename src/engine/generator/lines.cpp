// The glue of the `lines` schedule; kernels/lines.okl has its steps.
#include <algorithm>

#include "embedded/engine.hpp"
#include "engine/generator/point.hpp"

namespace kiln::engine {
namespace {

/// One component of one channel, and where it lives. A gradient takes a cube for each direction but
/// the thread's own; interpolation passes through the first of them.
struct Strand {
  const Channel* channel = nullptr;
  int number = 0;
  int component = 0;
  int first_cube = 0;
  std::string values;  ///< The thread's line, in registers.
  std::string slopes;  ///< Its derivative along that line.

  [[nodiscard]] bool interpolates() const {
    return channel->route == Route::interpolated || channel->route == Route::squared;
  }
};

class LinesWriter {
 public:
  explicit LinesWriter(Glue& glue)
      : glue_(glue),
        plan_(glue.plan),
        body_(glue.body),
        own_(own_axis(plan_.basis)),
        own_direction_(own_ == axis_x ? 0 : plan_.dimension() - 1),
        threads_(glue.mapping.tuning.batch * plan_.slab()),
        inputs_(strands(plan_.in, "u")),
        outputs_(strands(plan_.out, "v")) {}

  Generated write() {
    glue_.define("OWN", static_cast<int>(own_));
    glue_.define("FIRST", static_cast<int>(own_ == axis_x ? axis_s : axis_x));
    glue_.define("PITCH_M", glue_.mapping.pitches.m);
    glue_.parameter("const int", "first", [](const Call& call) { return call.first; });
    glue_.parameter("const int", "count", [](const Call& call) { return call.count; });
    declare();
    gather();
    evaluate();
    at_points();
    integrate();
    scatter();
    if (plan_.purpose == Purpose::energy) glue_.add_group_energy(threads_);
    return glue_.finish(glue_.loop_over_groups("count", threads_),
                        {{"lines.okl", embedded::lines_okl}});
  }

 private:
  std::vector<Strand> strands(const Side& side, const char* prefix) const {
    std::vector<Strand> all;
    int cubes = 0;
    for (int i = 0; i < std::ssize(side.channels); ++i) {
      const Channel& channel = side.channels[i];
      for (int c = 0; c < channel.components() && channel.needs_cubes(); ++c) {
        const std::string name = fmt::format("{}{}_{}", prefix, i, c);
        all.push_back({&channel, i, c, cubes, name, "d" + name});
        cubes += line_cubes(channel, plan_.dimension());
      }
    }
    return all;
  }

  static const Strand& find(const std::vector<Strand>& all, const Quantity& quantity) {
    return *std::ranges::find_if(all, [&](const Strand& strand) {
      return strand.number == quantity.channel && strand.component == quantity.component;
    });
  }

  /// The directions that do not run along the thread's own line.
  [[nodiscard]] std::vector<int> across() const {
    std::vector<int> directions{first_direction()};
    if (plan_.dimension() == 3) directions.push_back(1);
    return directions;
  }
  [[nodiscard]] int first_direction() const { return plan_.dimension() - 1 - own_direction_; }

  [[nodiscard]] int cube_offset(const Strand& strand, int direction) const {
    return (strand.first_cube + (direction == first_direction() ? 0 : 1)) *
           glue_.mapping.pitches.cube;
  }
  [[nodiscard]] std::string cube(const Strand& strand, int direction) const {
    return fmt::format("cubes + {}", cube_offset(strand, direction));
  }
  [[nodiscard]] std::string own_line(const Strand& strand, int direction) const {
    return fmt::format("cubes + own + {}", cube_offset(strand, direction));
  }

  /// Starts a loop over the group's threads. Threads past the last element repeat it.
  void begin_phase() {
    const int batch = glue_.mapping.tuning.batch;
    body_.open("for (int t = 0; t < {}; ++t; @inner)", threads_);
    body_.line("const int slot = {}, j = t - slot * SLAB, index = group * {} + slot;",
               batch == 1 ? "0" : "t / SLAB", batch);
    body_.line("const int live = {}, e = first + (live ? index : count - 1);",
               batch == 1 ? "1" : "index < count");
    body_.line("const int own = kiln_line_start(OWN, j, Q);");
    body_.line("real* cubes = scratch + {} * {};",
               glue_.mapping.scratch_is_global ? "(long)index" : "slot",
               glue_.mapping.pitches.element);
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
      body_.line("@shared real scratch[{}];",
                 std::max(1, glue_.mapping.tuning.batch * glue_.mapping.pitches.element));
    }
    for (const std::vector<Strand>* side : {&inputs_, &outputs_}) {
      for (const Strand& strand : *side) {
        body_.line("@exclusive real {}[Q], {}[Q];", strand.values, strand.slopes);
      }
    }
    if (plan_.purpose == Purpose::energy) body_.line("@exclusive double energy;");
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

  /// Leaves each strand's values at the points of the thread's own line.
  void gather() {
    begin_phase();
    prefetch();
    for (const Strand& strand : inputs_) {
      const std::string operand = glue_.input(strand.number).arguments();
      if (strand.interpolates()) {
        body_.line("kiln_gather_and_contract({}, e, {}, {}, j, {});", operand, strand.component,
                   glue_.to_points(*strand.channel), cube(strand, first_direction()));
      } else {
        body_.line("kiln_gather_line({}, e, {}, OWN, j, {});", operand, strand.component,
                   strand.values);
      }
    }
    if (std::ranges::none_of(inputs_, &Strand::interpolates)) return;
    next_phase();
    contract_middle(inputs_, false);
    for (const Strand& strand : inputs_) {
      if (!strand.interpolates()) continue;
      body_.line("kiln_own_line_to_points({}, {}, {});", glue_.to_points(*strand.channel),
                 own_line(strand, first_direction()), strand.values);
    }
  }

  /// Has the matrix units contract the line that starts at `start` in a cube, if that is not -1.
  void multiply_lines(const Matrix& matrix, const std::string& start, int cube, Axis axis) {
    body_.line(
        "sub_group_multiply({}, {}, {}, scratch, kiln_rebase({}, slot * {} + {}), "
        "kiln_stride({}));",
        glue_.matrix_in_memory(matrix), matrix.rows, matrix.columns, start,
        glue_.mapping.pitches.element, cube, static_cast<int>(axis));
  }

  [[nodiscard]] bool uses_tensor_cores() const { return glue_.mapping.tuning.tensor_cores == 1; }

  void contract_middle(const std::vector<Strand>& side, bool to_nodes) {
    if (plan_.dimension() < 3) return;
    for (const Strand& strand : side) {
      if (!strand.interpolates()) continue;
      const Channel& channel = *strand.channel;
      const std::string start = fmt::format("kiln_middle_start({}, j)", channel.map().n);
      if (uses_tensor_cores()) {
        const Matrix values = interpolation_of(channel.basis.value());
        multiply_lines(to_nodes ? values.transposed() : values, start,
                       cube_offset(strand, first_direction()), axis_m);
      } else {
        body_.line("kiln_contract_middle({}, {}, {});",
                   to_nodes ? glue_.to_nodes(channel, 1) : glue_.to_points(channel), start,
                   cube(strand, first_direction()));
      }
    }
    next_phase();
  }

  static bool has_gradient(const Strand& strand) { return strand.channel->has_gradient; }

  /// Differentiates each cube along its direction, or does the transpose.
  void differentiate_cubes(const std::vector<Strand>& side, bool transposed) {
    if (std::ranges::none_of(side, has_gradient)) return;
    next_phase();
    for (const Strand& strand : side) {
      if (!has_gradient(strand)) continue;
      for (const int direction : across()) {
        const Axis axis = axis_of(direction, plan_.dimension());
        if (uses_tensor_cores()) {
          multiply_lines(derivative_at_points(plan_.basis.rule(), transposed),
                         fmt::format("kiln_line_start({}, j, Q)", static_cast<int>(axis)),
                         cube_offset(strand, direction), axis);
        } else {
          body_.line("kiln_contract_cube({}, {}, j, {});", glue_.derivative(transposed),
                     static_cast<int>(axis), cube(strand, direction));
        }
      }
    }
    next_phase();
  }

  void evaluate() {
    for (const Strand& strand : inputs_) {
      if (!has_gradient(strand)) continue;
      for (const int direction : across()) {
        body_.line("kiln_store_line({}, Q, {}, kiln_stride(OWN));", strand.values,
                   own_line(strand, direction));
      }
      body_.line("kiln_contract({}, {}, {});", glue_.derivative(false), strand.values,
                 strand.slopes);
    }
    differentiate_cubes(inputs_, false);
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
                   direct_table(channel, direction == first_direction()),
                   direct_table(channel, direction == 1 && plan_.dimension() == 3), line);
      }
    }
  }

  static std::string stored_position(const Operand& operand, int component) {
    return fmt::format("kiln_local_position({}, e, at.x, at.m, at.s, {})", operand.map, component);
  }

  [[nodiscard]] std::string at_point(const Strand& strand, int direction) const {
    if (direction == Quantity::value) return strand.values + "[i]";
    if (direction == own_direction_) return strand.slopes + "[i]";
    return fmt::format("cubes[own + {} + i * kiln_stride(OWN)]", cube_offset(strand, direction));
  }

  std::string read(const Quantity& quantity) {
    const Channel& channel = plan_.in.channels[quantity.channel];
    if (channel.needs_cubes()) return at_point(find(inputs_, quantity), quantity.direction);
    if (channel.route == Route::constant) {
      return fmt::format("cell{}_{}", quantity.channel, quantity.component);
    }
    if (channel.route == Route::stored) {
      const Operand data = glue_.input(quantity.channel);
      return fmt::format("load_streaming({} + {})", data.values,
                         stored_position(data, quantity.component));
    }
    // Where the result is the same all along the line, one row lets the compiler see that.
    const bool differentiates = quantity.direction == own_direction_;
    const int n = channel.map().n;
    return fmt::format("kiln_row({} + {} * i, {}, {})", direct_table(channel, differentiates),
                       n <= (differentiates ? 2 : 1) ? 0 : n, n, collapsed(quantity));
  }

  void write(const Quantity& quantity, const std::string& value) {
    if (plan_.out.channels[quantity.channel].needs_cubes()) {
      return body_.line("{} = {};", at_point(find(outputs_, quantity), quantity.direction), value);
    }
    const Operand data = glue_.output(quantity.channel);
    body_.line("if (live) {0}[{1}] = ({2} ? {0}[{1}] : 0) + {3};", data.values,
               stored_position(data, quantity.component), data.add, value);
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
    body_.line("const kiln_Place at = kiln_cube_place(OWN, j, Q, i);");
    write_point(glue_, access);
    body_.close();
    if (plan_.purpose == Purpose::energy) body_.line("energy = live ? line_energy : 0;");
  }

  /// Folds the derivatives' parts into the values on the thread's own line.
  void integrate() {
    for (const Strand& strand : outputs_) {
      if (!has_gradient(strand)) continue;
      body_.line("kiln_contract_line({}, {}, {}, 1, {});", glue_.derivative(true), strand.slopes,
                 strand.values, strand.channel->has_value ? 1 : 0);
    }
    differentiate_cubes(outputs_, true);
    for (const Strand& strand : outputs_) {
      if (!has_gradient(strand)) continue;
      for (const int direction : across()) {
        body_.line("kiln_add_line({}, kiln_stride(OWN), {});", own_line(strand, direction),
                   strand.values);
      }
    }
  }

  void scatter() {
    for (const Strand& strand : outputs_) {
      if (strand.interpolates()) {
        body_.line("kiln_own_line_to_nodes({}, {}, {});",
                   glue_.to_nodes(*strand.channel, own_direction_), strand.values,
                   own_line(strand, first_direction()));
      } else {
        const Operand operand = glue_.output(strand.number);
        body_.line("if (live) kiln_scatter_line({}, e, {}, {}, OWN, j, {});", operand.arguments(),
                   strand.component, operand.add, strand.values);
      }
    }
    if (std::ranges::any_of(outputs_, &Strand::interpolates)) {
      next_phase();
      contract_middle(outputs_, true);
    }
    for (const Strand& strand : outputs_) {
      if (!strand.interpolates()) continue;
      const Operand operand = glue_.output(strand.number);
      body_.line("if (live) kiln_contract_and_scatter({}, e, {}, {}, {}, j, {});",
                 operand.arguments(), strand.component, operand.add,
                 glue_.to_nodes(*strand.channel, first_direction()),
                 cube(strand, first_direction()));
    }
    body_.close();
  }

  Glue& glue_;
  const Plan& plan_;
  Code& body_;
  Axis own_;
  int own_direction_;
  int threads_;
  std::vector<Strand> inputs_;
  std::vector<Strand> outputs_;
};

}  // namespace

Generated write_lines_kernel(Glue& glue) { return LinesWriter(glue).write(); }

}  // namespace kiln::engine
