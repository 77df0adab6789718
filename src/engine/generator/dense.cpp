// The `lanes` and `threads` schedules for elements that are no tensor product. SIMD lanes go to all
// the points by one matrix product, and back by another. A thread goes point by point, so that only
// the nodes take registers.
#include <algorithm>
#include <map>

#include "embedded/engine.hpp"
#include "engine/evaluation.hpp"
#include "engine/generator/batch_frame.hpp"

namespace kiln::engine {
namespace {

/// Sums that a CPU holds in its vector registers.
constexpr int most_rows = 12;
/// Entries that go to a GPU's constant memory.
constexpr std::size_t most_constants = 6000;
/// A thread keeps this many values of nodes in registers, if not without spills.
constexpr int most_in_registers = 256;

/// A channel's matrix, with a row for each of its quantities at each point.
struct Stack {
  Matrix matrix;
  int quantities = 0;
  int first_direction = 0;  ///< That of the first quantity.
};

/// The rows of a matrix in blocks of one height.
struct Blocks {
  explicit Blocks(int rows)
      : count((rows + most_rows - 1) / most_rows), height((rows + count - 1) / count) {}
  [[nodiscard]] int rows() const { return count * height; }

  int count;
  int height;
};

Stack stack_of(const Basis& basis, bool has_value, bool has_derivative) {
  std::vector<double> all;
  if (has_value) all = basis.matrix(Evaluation::value);
  if (has_derivative) {
    const std::vector<double> slopes = basis.matrix(derivative_in(basis.conformity()));
    all.insert(all.end(), slopes.begin(), slopes.end());
  }
  const int points = basis.points_per_element();
  const int nodes = basis.nodes_per_element();
  const auto quantities = static_cast<int>(all.size() / points / nodes);
  Stack stack{{{}, quantities * points, nodes},
              quantities,
              has_value ? -basis.quantities(Evaluation::value) : 0};
  for (int row = 0; row < stack.matrix.rows; ++row) {
    const auto from = all.begin() + (row % quantities * points + row / quantities) * nodes;
    stack.matrix.entries.insert(stack.matrix.entries.end(), from, from + nodes);
  }
  return stack;
}

class DenseWriter : BatchFrame {
 public:
  explicit DenseWriter(Glue& glue) : BatchFrame(glue) {
    for (const Side* side : {&plan_.in, &plan_.out}) {
      for (const Channel& channel : side->channels) {
        Stack& stack = stacks_[side == &plan_.out].emplace_back();
        if (!channel.basis) continue;
        stack = is_diagonal() && side == &plan_.out
                    ? stack_of_products(*channel.basis)
                    : stack_of(*channel.basis, channel.has_value, channel.has_gradient);
        node_values_ += channel.components() * stack.matrix.columns;
        products_ += channel.components() * stack.matrix.entries.size();
      }
    }
  }

  Generated write() {
    glue_.define("MOST_ROWS", most_rows);
    return write_kernel(!is_simd_ && node_values_ <= most_in_registers,
                        {{"dense.okl", embedded::dense_okl}});
  }

 private:
  using Pair = std::pair<int, int>;

  [[nodiscard]] bool is_diagonal() const {
    return plan_.purpose == Purpose::diagonal || plan_.purpose == Purpose::block_column;
  }

  static std::vector<int> active_directions(const Side& side) {
    std::vector<int> directions;
    for (const Port& port : side.ports) {
      for (int entry = 0; entry < port.size && port.is_active; ++entry) {
        const int direction = quantity_of(port, entry).direction;
        if (std::ranges::count(directions, direction) == 0) directions.push_back(direction);
      }
    }
    return directions;
  }

  /// A diagonal has a quantity for each pair that the operator couples, either way round.
  Stack stack_of_products(const Basis& basis) {
    for (const int from : active_directions(plan_.in)) {
      for (const int to : active_directions(plan_.out)) {
        pairs_.try_emplace(std::minmax(from, to), static_cast<int>(pairs_.size()));
      }
    }
    const Stack all = stack_of(basis, true, true);
    const int nodes = all.matrix.columns;
    const auto count = static_cast<int>(pairs_.size());
    Matrix products{std::vector<double>(std::size_t{1} * plan_.q() * count * nodes),
                    plan_.q() * count, nodes};
    for (int point = 0; point < plan_.q(); ++point) {
      const int zero = point * all.quantities - all.first_direction;
      for (const auto& [pair, number] : pairs_) {
        for (int n = 0; n < nodes; ++n) {
          products.entries[(point * count + number) * nodes + n] =
              all.matrix(zero + pair.first, n) * all.matrix(zero + pair.second, n);
        }
      }
    }
    return {products, count, 0};
  }

  /// Calls `work(number, channel, stack)` for each channel of a side that has a basis.
  template <class Work>
  void for_each_stack(bool is_output, const Work& work) {
    const Side& side = is_output ? plan_.out : plan_.in;
    for (int i = 0; i < std::ssize(side.channels); ++i) {
      if (side.channels[i].basis) work(i, side.channels[i], stacks_[is_output][i]);
    }
  }

  /// The arrays of one component.
  static std::string nodes(bool is_output, int number, const Stack& stack) {
    return fmt::format("{}{} + c * {}", is_output ? "v" : "u", number,
                       Blocks(stack.matrix.columns).rows());
  }
  [[nodiscard]] int points_size(const Stack& stack) const {
    return is_simd_ ? Blocks(stack.matrix.rows).rows() : stack.quantities;
  }
  [[nodiscard]] std::string points(bool is_output, int number, const Stack& stack,
                                   const std::string& component) const {
    return fmt::format("g{}{} + {} * {}", is_output ? "v" : "u", number, component,
                       points_size(stack));
  }

  std::string in_memory(const std::vector<double>& entries) {
    const auto [known, is_new] = names_.try_emplace(entries, fmt::format("dense{}", names_.size()));
    if (!is_new) return known->second;
    return glue_.parameter("@restrict const real*", known->second,
                           [values = upload_reals(plan_.device, entries, plan_.precision)](
                               const Call&) { return values; });
  }

  void multiply(const Matrix& matrix, const std::string& from, const std::string& to) {
    const Blocks blocks(matrix.rows);
    std::vector<double> packed;
    for (int first = 0; first < matrix.rows; first += blocks.height) {
      for (int column = 0; column < matrix.columns; ++column) {
        for (int row = first; row < first + blocks.height; ++row) {
          packed.push_back(row < matrix.rows ? matrix(row, column) : 0);
        }
      }
    }
    const int count = (matrix.rows + blocks.height - 1) / blocks.height;
    body_.line("ahead = kiln_multiply({}, {}, {}, {}, {}, {}, ahead);", in_memory(packed), count,
               blocks.height, matrix.columns, from, to);
    lines_ += components_ * count * matrix.columns;
  }

  /// A thread's product with the rows of point `s`, or with their transpose.
  void multiply_at_point(bool is_output, int number, const Channel& channel, const Stack& stack) {
    const std::string table =
        fits_constants(stack) ? fmt::format("kiln_tables[{} + ", glue_.table(stack.matrix.entries))
                              : in_memory(stack.matrix.entries) + "[";
    const int n = stack.matrix.columns;
    body_.line("#pragma unroll");
    body_.open("for (int k = 0; k < {}; ++k)", stack.quantities);
    body_.line("#pragma unroll UNROLL");
    body_.open("for (int n = 0; n < {}; ++n)", n);
    body_.line("const real entry = {}(s * {} + k) * {} + n];", table, stack.quantities, n);
    for_each_component(channel);
    const std::string node = fmt::format("({})[n]", nodes(is_output, number, stack));
    const std::string point = fmt::format("({})[k]", points(is_output, number, stack, "c"));
    body_.line("{} += entry * {};", is_output ? node : point, is_output ? point : node);
    for (int depth = 0; depth < 3; ++depth) body_.close();
  }

  /// Claims room in constant memory for a matrix, unless it has some.
  bool fits_constants(const Stack& stack) {
    const std::vector<double>& entries = stack.matrix.entries;
    if (std::ranges::count(constants_, entries) > 0) return true;
    std::size_t used = entries.size();
    for (const auto& known : constants_) used += known.size();
    if (used <= most_constants) constants_.push_back(entries);
    return used <= most_constants;
  }

  void orient(bool is_output, int number, const Channel& channel, const Stack& stack) {
    const RestrictionState& map = channel.map();
    // In a diagonal, each sign meets itself.
    if (map.factors.empty() || (is_output && is_diagonal())) return;
    const std::string factors = glue_.parameter(
        "@restrict const signed char*", fmt::format("factors{}_{}", +is_output, number),
        [values = map.device_factors](const Call&) { return values; });
    body_.line("kiln_orient({}, first, count, {}, {}, {}, {});", factors, map.n, +map.mixes_nodes,
               +is_output, nodes(is_output, number, stack));
  }

  void declare(bool at_points) {
    for (const bool is_output : {false, true}) {
      for_each_stack(is_output, [&](int i, const Channel& channel, const Stack& stack) {
        const int size = at_points ? points_size(stack) : Blocks(stack.matrix.columns).rows();
        body_.line("kiln_Lane {}{}{}[{}]{};", at_points ? "g" : "", is_output ? "v" : "u", i,
                   channel.components() * size, is_simd_ ? "" : " = {0}");
      });
    }
  }

  void write_batch() override {
    declare(false);
    if (is_simd_) declare(true);
    for_each_stack(false, [&](int i, const Channel& channel, const Stack& stack) {
      for_each_component(channel);
      gather_nodes(i, nodes(false, i, stack), "1", "1");
      orient(false, i, channel, stack);
      if (is_simd_) multiply(stack.matrix, nodes(false, i, stack), points(false, i, stack, "c"));
      body_.close();
    });
    at_points();
    for_each_stack(true, [&](int i, const Channel& channel, const Stack& stack) {
      for_each_component(channel);
      if (is_simd_) {
        multiply(stack.matrix.transposed(), points(true, i, stack, "c"), nodes(true, i, stack));
      }
      orient(true, i, channel, stack);
      scatter_nodes(i, nodes(true, i, stack));
      body_.close();
    });
  }

  void at_points() {
    // Unrolled, the matrices' entries are operands of the arithmetic, and need no loads.
    body_.line("#pragma unroll {}", !is_simd_ && products_ <= 2 * most_constants ? "" : "1");
    body_.open("for (int s = 0; s < Q; ++s)");
    repeats_ = plan_.q();
    body_.line("const int m = 0;");
    begin_slab(plan_.basis.weights());
    const auto multiply_side = [&](bool is_output) {
      for_each_stack(is_output, [&](int i, const Channel& channel, const Stack& stack) {
        if (!is_simd_) multiply_at_point(is_output, i, channel, stack);
      });
    };
    if (!is_simd_) declare(true);
    multiply_side(false);
    const PointAccess access = begin_points([&](const Quantity& quantity, bool is_output) {
      const Stack& stack = stacks_[is_output][quantity.channel];
      return fmt::format(
          "{} + {} + s * {}",
          points(is_output, quantity.channel, stack, std::to_string(quantity.component)),
          quantity.direction - stack.first_direction, is_simd_ ? stack.quantities : 0);
    });
    if (is_diagonal()) {
      write_pairs(access);
    } else {
      write_point(glue_, access);
    }
    body_.close();
    multiply_side(true);
    end_slab();
    repeats_ = 1;
    body_.close();
  }

  /// Finds each pair's factor, by feeding the point function one quantity after another.
  void write_pairs(const PointAccess& access) {
    declare_ports(glue_, access);
    const bool is_block = plan_.purpose == Purpose::block_column;
    const int components = plan_.out.channels[0].components();
    const auto count = static_cast<int>(pairs_.size());
    body_.line("real pairs[{}] = {{0}};", components * count);
    for (int fed = 0; fed < (is_block ? 1 : components); ++fed) {
      for (const int from : active_directions(plan_.in)) {
        feed(glue_, std::to_string(1 + from), is_block ? "column" : std::to_string(fed));
        for (const Port& port : plan_.out.ports) {
          for (int entry = 0; entry < port.size && port.is_active; ++entry) {
            const Quantity to = quantity_of(port, entry);
            if (!is_block && to.component != fed) continue;
            body_.line("pairs[{}] += out{}[{}];",
                       to.component * count + pairs_.at(std::minmax(from, to.direction)),
                       &port - plan_.out.ports.data(), entry);
          }
        }
      }
    }
    for (int k = 0; k < components * count; ++k) {
      access.write({0, k % count, k / count}, fmt::format("pairs[{}]", k));
    }
  }

  std::map<Pair, int> pairs_;
  std::array<std::vector<Stack>, 2> stacks_;  ///< Of the inputs' channels, and of the outputs'.
  int node_values_ = 0;
  std::size_t products_ = 0;  ///< The multiplications by matrices in one element.
  std::map<std::vector<double>, std::string> names_;
  std::vector<std::vector<double>> constants_;
};

}  // namespace

Generated write_dense_kernel(Glue& glue) { return DenseWriter(glue).write(); }

}  // namespace kiln::engine
