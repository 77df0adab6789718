// Every schedule against the definition of an operator.
#include <algorithm>
#include <numeric>
#include <random>

#include "common/devices.hpp"
#include "engine/reference.hpp"
#include "kiln/operator.hpp"

namespace kiln::test {
namespace {

// It couples every quantity and component with others, unsymmetrically, and is linear in u.
constexpr const char* mixing_source = R"(
void mix(const real* u, const real* du, const real* data, const real* g, const real* dg,
         const real* weight, real* v, real* dv) {
  for (int c = 0; c < C; ++c) {
    v[c] = weight[0] * u[c] + data[0] * du[(c + 1) % (C * DIM)];
    for (int d = 0; d < DIM; ++d) {
      dv[d * C + c] = (g[0] + data[1]) * du[d * C + c] + dg[d] * u[(c + 1) % C] +
                      data[0] * du[(d + 1) % DIM * C + c];
    }
  }
})";

void mix_on_host(const std::vector<Vector>& in, std::vector<Vector>& out) {
  const std::size_t components = in[0].size();
  const std::size_t dimension = in[4].size();
  for (std::size_t c = 0; c < components; ++c) {
    out[0][c] = in[5][0] * in[0][c] + in[2][0] * in[1][(c + 1) % in[1].size()];
    for (std::size_t d = 0; d < dimension; ++d) {
      out[1][d * components + c] = (in[3][0] + in[2][1]) * in[1][d * components + c] +
                                   in[4][d] * in[0][(c + 1) % components] +
                                   in[2][0] * in[1][(d + 1) % dimension * components + c];
    }
  }
}

enum class Nodes : std::uint8_t { numbered, shuffled, local, by_rows };

struct Case {
  int dimension;
  int order;
  Quadrature rule;
  int components;
  Nodes nodes;
  int passive_order;
  ComponentOrder component_order = ComponentOrder::blocked;
};

Restriction make_restriction(const Device& device, const Case& shape, int order, int components) {
  const Basis basis(shape.dimension, order, shape.rule);
  Numbering numbering;
  if (shape.dimension > 1) {
    numbering = number_nodes(bent_box(shape.dimension), order);
  } else {
    for (int i = 0; i < 7 * (order + 1); ++i)
      numbering.element_nodes.push_back(i - i / (order + 1));
    numbering.node_count = 7 * order + 1;
  }
  if (shape.nodes == Nodes::local) {
    const auto elements = std::ssize(numbering.element_nodes) / basis.nodes_per_element();
    return Restriction::element_local(device, basis, static_cast<int>(elements), components);
  }
  if (shape.nodes == Nodes::by_rows) {
    // The nodes of 3 x 3 squares, numbered along one line of the mesh after another.
    const int side = 3 * order + 1;
    numbering = {order, side * side};
    for (int k = 0; k < 9 * basis.nodes_per_element(); ++k) {
      const int e = k / basis.nodes_per_element();
      numbering.element_nodes.push_back(order * (e % 3 + e / 3 * side) + k % (order + 1) +
                                        k / (order + 1) % (order + 1) * side);
    }
  }
  if (shape.nodes == Nodes::shuffled) {
    numbering.node_count += 5;  // Nodes that no element has.
    std::vector<std::int32_t> renumbered(numbering.node_count);
    std::iota(renumbered.begin(), renumbered.end(), 0);
    std::shuffle(renumbered.begin(), renumbered.end(), std::mt19937(3));
    for (std::int32_t& node : numbering.element_nodes) node = renumbered[node];
  }
  return Restriction::indexed(device, basis, numbering.element_nodes, numbering.node_count,
                              components, shape.component_order);
}

struct Mixer {
  Mixer(const Device& device, const Case& shape, const OperatorOptions& layout)
      : function{Source("mix.h", mixing_source),
                 "mix",
                 {.defines = {{"C", shape.components}, {"DIM", shape.dimension}}}} {
    const Space space(make_restriction(device, shape, shape.order, shape.components),
                      Basis(shape.dimension, shape.order, shape.rule));
    const Space other(make_restriction(device, shape, shape.passive_order, 1),
                      Basis(shape.dimension, shape.passive_order, shape.rule));
    const Function g{other, device.upload(random_vector(other.size(), 1))};
    const PointData data(space, 2, layout);
    Buffer<double>(data.values).write(random_vector(data.restriction.size(), 2));
    inputs = {value(space), gradient(space), stored(data), value(g), gradient(g), weight()};
    outputs = {value(space), gradient(space)};
  }

  PointFunction function;
  std::vector<Field> inputs;
  std::vector<Field> outputs;
};

std::vector<Case> cases() {
  return {{3, 2, Quadrature::gauss(4), 1, Nodes::numbered, 1},
          {3, 3, Quadrature::lobatto(4), 2, Nodes::numbered, 2, ComponentOrder::interleaved},
          {2, 4, Quadrature::gauss(5), 2, Nodes::numbered, 6},
          {2, 2, Quadrature::lobatto(3), 1, Nodes::local, 1},
          {2, 1, {{-0.9, 0.1, 0.6}, {0.5, 0.7, 0.8}}, 3, Nodes::shuffled, 2},
          {1, 3, Quadrature::gauss(5), 2, Nodes::shuffled, 1}};
}

class Schedules : public DeviceTest {
 protected:
  void check(const Case& shape, const OperatorOptions& options, const OperatorOptions& layout,
             bool with_diagonal) {
    SCOPED_TRACE(testing::Message() << shape.dimension << "D, order " << shape.order << ", "
                                    << options.tuning.to_string());
    const Mixer mixer(device(), shape, layout);
    const Operator a(mixer.function, mixer.inputs, mixer.outputs, options);
    Vector host_x = random_vector(a.input_size(), 4);
    Vector expected = apply_by_definition(mix_on_host, mixer.inputs, mixer.outputs, host_x);
    const auto x = device().upload(host_x);
    const auto y = poisoned(device(), a.output_size());
    a.apply(x, y);
    EXPECT_LT(relative_error(y.download(), expected), 1e-13);
    a.apply_add(x, y);
    for (double& entry : expected) entry *= 2;
    EXPECT_LT(relative_error(y.download(), expected), 1e-13);
    if (!with_diagonal) return;

    const auto diagonal = poisoned(device(), a.output_size());
    a.diagonal(diagonal);
    const Vector found = diagonal.download();
    for (std::size_t i = 0; i < found.size(); i += 1 + found.size() / 40) {
      std::ranges::fill(host_x, 0);
      host_x[i] = 1;
      x.write(host_x);
      a.apply(x, y);
      EXPECT_NEAR(found[i], y.slice(i, 1).download()[0], 1e-10) << "entry " << i;
    }
  }

  /// Builds cost most of this suite's time, so the whole list runs on one CPU device and on GPUs.
  void check_all(Schedule schedule) {
    const bool is_thorough = device().info().is_gpu || GetParam() == "cpu";
    const OperatorOptions options{.tuning = {schedule}};
    const std::vector<Case> all = cases();
    for (std::size_t i = 0; i < (is_thorough ? all.size() : 1); ++i) {
      // One thread an element suits few points; with more, its builds take long.
      if (schedule == Schedule::threads && i == 1) continue;
      check(all[i], options, options, is_thorough && i < 3);
    }
  }
};
KILN_ON_EVERY_BACKEND(Schedules);

TEST_P(Schedules, LinesMatchTheDefinition) { check_all(Schedule::lines); }
TEST_P(Schedules, ThreadsMatchTheDefinition) { check_all(Schedule::threads); }

TEST_P(Schedules, UnfusedStepsMatchTheDefinition) { check_all(Schedule::unfused); }

TEST_P(Schedules, LanesMatchTheDefinition) {
  if (device().info().is_gpu) return check(cases()[3], {.tuning = {Schedule::lanes}}, {}, false);
  check_all(Schedule::lanes);
}

TEST_P(Schedules, RowsOfConsecutiveNodesMatchTheDefinition) {
  const OperatorOptions options{.tuning = {Schedule::lines}};
  check({2, 3, Quadrature::gauss(4), 2, Nodes::by_rows, 1, ComponentOrder::interleaved}, options,
        options, false);
}

TEST_P(Schedules, ReadPointDataLaidOutForAnother) {
  check(cases()[0], {.tuning = {.schedule = Schedule::lines, .batch = 1, .prefetch = 1}},
        {.tuning = {Schedule::lanes}}, false);
  if (device().info().is_gpu) return;
  check(cases()[0], {.tuning = {.schedule = Schedule::lanes, .batch = 2}},
        {.tuning = {Schedule::lines}}, false);
}

TEST_P(Schedules, DeterministicModeMatchesTheDefinition) {
  check(cases()[2], {.deterministic = true}, {}, true);
}

TEST_P(Schedules, TensorCoresMatchTheDefinition) {
  const OperatorOptions options{.tuning = {.schedule = Schedule::lines, .tensor_cores = 1}};
  check({3, 3, Quadrature::gauss(5), 1, Nodes::numbered, 1}, options, options, false);
  if (device().info().is_gpu)
    check({2, 9, Quadrature::gauss(11), 1, Nodes::numbered, 1}, options, options, false);
}

TEST_P(Schedules, LinesWorkWithTooLittleSharedMemory) {
  const OperatorOptions options{.tuning = {Schedule::lines}, .shared_memory_bytes = 100};
  check(cases()[0], options, options, false);
}

TEST(GpuSchedules, CompileForAnH100) {
  const Device device("serial");
  for (const Schedule schedule : {Schedule::lines, Schedule::threads}) {
    const OperatorOptions options{.tuning = {schedule}, .shared_memory_bytes = 48 << 10};
    const Mixer mixer(device, cases()[schedule == Schedule::lines ? 0 : 4], options);
    const Operator a(mixer.function, mixer.inputs, mixer.outputs, options);
    try {
      const Binary binary = compile(a.source(), a.build_options(), "cuda:sm_90");
      const KernelResources& used = binary.kernels.at("kiln_operator");
      EXPECT_EQ(used.stack_bytes, 0) << "lines must stay in registers";
      EXPECT_LE(used.shared_bytes, options.shared_memory_bytes);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::unavailable || is_expected("cuda:sm_90")) throw;
      GTEST_SKIP() << error.what();
    }
  }
}

}  // namespace
}  // namespace kiln::test
