// The `lanes` schedule for elements that are no tensor product. The lanes go to all the points by
// one matrix product, and back by another. A slab is one point.
#include "embedded/engine.hpp"
#include "engine/generator/batch_frame.hpp"
#include "engine/generator/dense_steps.hpp"

namespace kiln::engine {
namespace {

/// The rows of a matrix in blocks of one height. A CPU holds a block's sums for `width` vectors in
/// its registers.
struct Blocks {
  static constexpr int most_sums = 12;

  Blocks(int rows, int width)
      : count((rows + most_sums / width - 1) / (most_sums / width)),
        height((rows + count - 1) / count) {}
  [[nodiscard]] int rows() const { return count * height; }

  int count;
  int height;
};

class DenseLanesWriter : BatchFrame {
 public:
  explicit DenseLanesWriter(Glue& glue) : BatchFrame(glue), tables_(*plan_.tables), steps_(glue) {}

  Generated write() { return write_kernel(false, {{"dense.okl", embedded::dense_okl}}); }

 private:
  static std::string name(bool is_output, int number) {
    return fmt::format("{}{}", is_output ? "v" : "u", number);
  }
  static int nodes_size(const Stack& stack) { return Blocks(stack.nodes, 1).rows(); }
  [[nodiscard]] int points_size(const Stack& stack) const {
    if (stack.is_lowered())
      return Blocks(tables_.points, stack.quantities).rows() * stack.quantities;
    return Blocks(stack.quantities * (stack.is_uniform ? 1 : tables_.points), 1).rows();
  }
  [[nodiscard]] std::string points(bool is_output, int number, const std::string& component) const {
    return fmt::format("g{} + {} * {}", name(is_output, number), component,
                       points_size(tables_.stacks[is_output][number]));
  }

  void take_steps(const Stack& stack, const std::string& from, const std::string& to) {
    body_.line("const kiln_Lane* from = {};", from);
    body_.line("kiln_Lane* to = {};", to);
    steps_.multiply(
        stack.steps, [](int i) { return fmt::format("from[{}]", i); },
        [](int i) { return fmt::format("to[{}]", i); });
  }

  void transform(bool is_output, int number, const std::string& from, const std::string& to) {
    const Stack& stack = tables_.stacks[is_output][number];
    if (stack.steps.empty()) return multiply(is_output, number, from, to);
    if (!stack.is_lowered()) return take_steps(stack, from, to);
    body_.line("kiln_Lane lowered[{}];",
               Blocks(stack.matrix.columns, stack.quantities).rows() * stack.quantities);
    if (is_output) multiply(true, number, from, "lowered");
    take_steps(stack, is_output ? "lowered" : from, is_output ? to : "lowered");
    if (!is_output) multiply(false, number, "lowered", to);
  }

  void multiply(bool is_output, int number, const std::string& from, const std::string& to) {
    const Stack& stack = tables_.stacks[is_output][number];
    const Matrix matrix = is_output ? stack.matrix.transposed() : stack.matrix;
    const int width = stack.is_lowered() ? stack.quantities : 1;
    const Blocks blocks(matrix.rows, width);
    std::vector<double> packed;
    for (int first = 0; first < matrix.rows; first += blocks.height) {
      for (int column = 0; column < matrix.columns; ++column) {
        for (int row = first; row < first + blocks.height; ++row) {
          packed.push_back(row < matrix.rows ? matrix(row, column) : 0);
        }
      }
    }
    const int count = (matrix.rows + blocks.height - 1) / blocks.height;
    body_.line("ahead = kiln_multiply({}, {}, {}, {}, {}, {}, {}, ahead);",
               steps_.in_memory(name(is_output, number), packed), count, blocks.height,
               matrix.columns, width, from, to);
    cycles_ +=
        std::int64_t{components_} * count * matrix.columns * ((blocks.height * width + 1) / 2);
  }

  void write_batch() override {
    for (const bool is_output : {false, true}) {
      steps_.for_each_stack(is_output, [&](int i, const Channel& channel, const Stack& stack) {
        body_.line("kiln_Lane {0}[{1}], g{0}[{2}];", name(is_output, i),
                   channel.components() * nodes_size(stack),
                   channel.components() * points_size(stack));
      });
    }
    steps_.for_each_stack(false, [&](int i, const Channel& channel, const Stack& stack) {
      for_each_component(channel);
      body_.line("kiln_Lane* nodes = {} + c * {};", name(false, i), nodes_size(stack));
      gather_nodes(i, "nodes", nodes_size(stack), "1", "1", {});
      steps_.orient(false, i, "first, count", "nodes");
      transform(false, i, "nodes", points(false, i, "c"));
      body_.close();
    });
    at_points();
    steps_.for_each_stack(true, [&](int i, const Channel& channel, const Stack& stack) {
      for_each_component(channel);
      body_.line("kiln_Lane* nodes = {} + c * {};", name(true, i), nodes_size(stack));
      transform(true, i, points(true, i, "c"), "nodes");
      steps_.orient(true, i, "first, count", "nodes");
      scatter_nodes(i, "nodes", nodes_size(stack), {});
      body_.close();
    });
  }

  void at_points() {
    body_.line("#pragma unroll 1");
    body_.open("for (int s = 0; s < {}; ++s)", tables_.points);
    repeats_ = tables_.points;
    body_.line("const int m = 0;");
    begin_slab();
    PointAccess access = begin_points(axis_x, [&](const Quantity& quantity, bool is_output) {
      const Stack& stack = tables_.stacks[is_output][quantity.channel];
      return fmt::format("{} + {} + s * {}",
                         points(is_output, quantity.channel, std::to_string(quantity.component)),
                         quantity.direction - stack.first_direction,
                         stack.is_uniform ? 0 : stack.quantities);
    });
    access.weight = steps_.weight("s");
    steps_.write_point(access);
    end_points();
    end_slab();
    repeats_ = 1;
    body_.close();
  }

  const DenseTables& tables_;
  DenseSteps steps_;
};

}  // namespace

Generated write_dense_lanes_kernel(Glue& glue) { return DenseLanesWriter(glue).write(); }

}  // namespace kiln::engine
