// Fields that are constant in each element, that share a vector, or whose bases differ in kind.
#include <fmt/core.h>

#include "common/devices.hpp"
#include "engine/random_operators.hpp"
#include "kiln/engine/element_basis.hpp"

namespace kiln::test {
namespace {

/// Couples all numbers of the active inputs with all outputs, unsymmetrically. Each factor takes
/// one of the other inputs' numbers, and the weight, which is the last input.
PointFunction coupling(const std::vector<Field>& inputs, const std::vector<Field>& outputs) {
  std::string parameters, body;
  std::array<std::vector<std::string>, 2> numbers;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    parameters += fmt::format("{}const real* a{}", i > 0 ? ", " : "", i);
    for (int k = 0; k < inputs[i].size() && inputs[i].restriction; ++k) {
      numbers[inputs[i].is_active()].push_back(fmt::format("a{}[{}]", i, k));
    }
  }
  for (std::size_t i = 0, row = 0; i < outputs.size(); ++i) {
    parameters += fmt::format(", real* b{}", i);
    for (int k = 0; k < outputs[i].size(); ++k, ++row) {
      body += fmt::format("b{}[{}] = a{}[0] * (0", i, k, inputs.size() - 1);
      for (std::size_t j = 0; j < numbers[1].size(); ++j) {
        body += fmt::format(" + ({} + {}) * {}", (3 * row + 5 * j) % 7,
                            numbers[0][(row + j) % numbers[0].size()], numbers[1][j]);
      }
      body += ");\n";
    }
  }
  PointFunction function{
      Source("couple.h", fmt::format("void couple({}) {{\n{}}}", parameters, body)), "couple"};
  function.is_linear = true;
  return function;
}

void couple(const std::vector<Field>& inputs, const std::vector<Vector>& in,
            std::vector<Vector>& out) {
  std::array<Vector, 2> numbers;
  for (std::size_t i = 0; i + 1 < in.size(); ++i) {
    std::ranges::copy(in[i], std::back_inserter(numbers[inputs[i].is_active()]));
  }
  std::size_t row = 0;
  for (Vector& output : out) {
    for (double& sum : output) {
      for (std::size_t j = 0; j < numbers[1].size(); ++j) {
        sum += in.back()[0] * numbers[1][j] *
               (static_cast<double>((3 * row + 5 * j) % 7) +
                numbers[0][(row + j) % numbers[0].size()]);
      }
      ++row;
    }
  }
}

class Fields : public DeviceTest {
 protected:
  void SetUp() override {
    DeviceTest::SetUp();
    if (!IsSkipped() && !device().info().is_gpu && GetParam() != "cpu") {
      GTEST_SKIP() << "run on cpu and on GPUs";
    }
  }

  /// The operator from `active` to itself, compared with its definition.
  static Operator checked(const std::vector<Field>& active, const Field& data,
                          const OperatorOptions& options = {}) {
    SCOPED_TRACE(options.tuning.to_string());
    std::vector<Field> inputs = active;
    inputs.insert(inputs.end(), {data, weight()});
    Operator a(coupling(inputs, active), inputs, active, options);
    if (options.tuning.schedule != Schedule::unfused) {
      EXPECT_NE(a.tuning().schedule, Schedule::unfused);
    }
    const Vector x = random_vector(a.input_size(), 5);
    Vector expected = apply_by_definition(
        [&](const auto& in, auto& out) { couple(inputs, in, out); }, inputs, active, x);
    const auto y = a.device().upload(applied(a, x));
    expect_near(y.download(), expected, "apply");
    a.apply_add(a.device().upload(x), y);
    for (double& entry : expected) entry *= 2;
    expect_near(y.download(), expected, "added");
    return a;
  }

  static bool has_steps(const Operator& a) {
    return a.source().text.find("const kiln_Lane t0 =") != std::string::npos;
  }

  static Basis lagrange(fe::Shape cell, int order, int degree) {
    return fe::to_basis({fe::Family::lagrange, cell, order}, fe::quadrature(cell, degree));
  }
};
KILN_ON_EVERY_BACKEND(Fields);

TEST_P(Fields, ConstantsReachEveryPointInEverySchedule) {
  Maker maker(device(), 1, 37);
  const Basis basis(2, 1, Quadrature::gauss(2));
  const Space space(maker.indexed(basis, 30, 2, ComponentOrder::interleaved), basis);
  const Field own = maker.data(Restriction::per_element(device(), 37, 3));
  for (const Schedule schedule :
       {Schedule::lanes, Schedule::lines, Schedule::threads, Schedule::points, Schedule::unfused}) {
    checked({gradient(space)}, own, {.tuning = {schedule}});
  }
  const auto materials = maker.indices(1, 3, false);
  checked({value(space)}, maker.data(Restriction::from_offsets(device(), 1, materials, 2, 3, 6)));
}

TEST_P(Fields, PartsOfOneVector) {
  Maker maker(device(), 2, 11);
  const Basis first(2, 2, Quadrature::gauss(3)), second(2, 1, Quadrature::gauss(3));
  const Space u(maker.indexed(first, 12, 2, ComponentOrder::interleaved).within(2, 75), first);
  const Space p(Restriction::element_local(device(), second, 11).within(28, 75), second);
  check_assemblies(checked({gradient(u), value(p)}, maker.data(first)), false);
  checked({gradient(u), value(p)}, maker.data(first), {.tuning = {Schedule::unfused}});
}

TEST_P(Fields, SomeOfAMeshsElementsLeaveZerosAtTheOthersNodes) {
  Maker maker(device(), 9, 3);
  const Numbering all = number_nodes(bent_box(2), 2);
  const Basis basis(2, 2, Quadrature::gauss(3));
  const Space space(
      Restriction::indexed(device(), basis, std::span(all.element_nodes).subspan(9, 27),
                           all.node_count, 2, ComponentOrder::interleaved),
      basis);
  checked({value(space)}, maker.data(basis));
}

TEST_P(Fields, TwoSidesAddIntoTheSameNodes) {
  for (const int elements : {5, 3000}) {
    Maker maker(device(), 3, elements);
    const Basis plus = lagrange(fe::Shape::triangle, 1, 2);
    const Basis minus(
        Tabulation{2, Conformity::h1, 3, 3, maker.numbers(9), maker.numbers(18), plus.weights()});
    std::array<std::vector<std::int32_t>, 2> nodes;
    for (int i = 0; i < 3 * elements; ++i) {
      nodes[0].push_back(i / 6 * 3 + i % 3);
      nodes[1].push_back(i / 6 * 3 + i % 3 + 3 + i / 3 % 2 * 3);
    }
    const auto side = [&](int i, const Basis& basis) {
      return gradient(
          Space(Restriction::indexed(device(), basis, nodes[i], 2 * elements + 9), basis));
    };
    const Field data = maker.data(plus);
    const OperatorOptions options{.tables_as_data = true};
    const Operator a = checked({side(0, plus), side(1, minus)}, data, options);
    if (elements == 5) check_assemblies(a, false);
    EXPECT_EQ(a.source().text,
              checked({side(0, plus), side(1, plus)}, data, options).source().text);
  }
}

TEST_P(Fields, TensorBasesFuseBesideOthersAndOriented) {
  Maker maker(device(), 4, 9);
  const fe::Rule rule = fe::quadrature(fe::Shape::quadrilateral, 3);
  const Basis edges = fe::to_basis({fe::Family::nedelec, fe::Shape::quadrilateral, 1}, rule);
  const Basis nodes(2, 1, rule.line);
  const auto oriented = [&](const Basis& basis, std::size_t offset) {
    const Restriction plain = maker.indexed(basis, 7, 1, ComponentOrder::blocked);
    return Space(maker.oriented(plain, false).within(offset, 14), basis);
  };
  const std::vector<Field> active{gradient(oriented(nodes, 0)), value(oriented(edges, 7))};
  const Field data = maker.data(edges);
  const Operator a({coupling({active[0], active[1], data, weight()}, active)},
                   {active[0], active[1], data, weight()}, active);
  EXPECT_NE(a.tuning().schedule, Schedule::unfused);
  const Vector x = maker.numbers(14);
  expect_near(applied(a, x),
              applied({a.function(), a.inputs(), active, {.tuning = {Schedule::unfused}}}, x),
              "apply");
}

TEST_P(Fields, LinearFunctionsOnSimplicesNeedNoPoints) {
  Maker maker(device(), 5, 150);
  const Field data = maker.data(Restriction::per_element(device(), 150, 2));
  const auto space = [&](const Basis& basis, int components) {
    return Space(maker.indexed(basis, 25, components, ComponentOrder::interleaved), basis);
  };
  const Space cubic = space(lagrange(fe::Shape::tetrahedron, 3, 4), 1);
  const Operator scalar = checked({gradient(cubic)}, data);
  EXPECT_TRUE(has_steps(scalar));
  check_assemblies(scalar);

  const Basis quadratic = lagrange(fe::Shape::triangle, 2, 4),
              linear = lagrange(fe::Shape::triangle, 1, 4);
  const Space u(space(quadratic, 2).restriction().within(0, 75), quadratic);
  const Space p(space(linear, 1).restriction().within(50, 75), linear);
  for (const char* tuning :
       {"schedule=lanes", "schedule=lines,padding=1", "schedule=threads,padding=0"}) {
    EXPECT_TRUE(has_steps(
        checked({value(u), gradient(u), value(p)}, data, {.tuning = Tuning::parse(tuning)})));
  }
  // A rule that is not exact keeps its own result.
  EXPECT_FALSE(has_steps(checked({value(space(lagrange(fe::Shape::triangle, 2, 2), 1))}, data)));
}

TEST_P(Fields, AThreadForEachComponentTakesThePointsInRounds) {
  Maker maker(device(), 6, 70);
  const Basis basis = lagrange(fe::Shape::triangle, 2, 8);
  const Space space(maker.indexed(basis, 9, 2, ComponentOrder::interleaved), basis);
  const OperatorOptions options{.tuning = {Schedule::lines}};
  checked({value(space), gradient(space)}, maker.data(basis, options), options);
  const Basis corners = lagrange(fe::Shape::triangle, 1, 8);
  const Function x{{maker.indexed(corners, 9, 2, ComponentOrder::interleaved), corners},
                   device().upload(maker.numbers(18))};
  check_assemblies(checked({gradient(space)}, gradient(x), options), device().info().is_gpu);
}

TEST_P(Fields, GradientsOnSimplicesPassThroughTheLowerSpace) {
  Maker maker(device(), 7, 40);
  const Basis basis = lagrange(fe::Shape::tetrahedron, 2, 4);
  const Space space(maker.indexed(basis, 15, 2, ComponentOrder::interleaved), basis);
  for (const Schedule schedule : {Schedule::lanes, Schedule::lines}) {
    const OperatorOptions options{.tuning = {schedule}};
    EXPECT_TRUE(has_steps(checked({gradient(space)}, maker.data(basis, options), options)));
  }
}

TEST_P(Fields, InterleavedComponentsAreDealtToThreads) {
  Maker maker(device(), 8, 21);
  const Basis basis(3, 1, Quadrature::gauss(3));
  const Space space(maker.indexed(basis, 20, 2, ComponentOrder::interleaved), basis);
  const OperatorOptions lines{.tuning = {Schedule::lines}}, threads{.tuning = {Schedule::threads}};
  checked({value(space), gradient(space)}, maker.data(basis, lines), lines);
  const Space flat(maker.indexed(Basis(2, 1, basis.rule()), 9, 3, ComponentOrder::interleaved),
                   Basis(2, 1, basis.rule()));
  check_assemblies(checked({value(flat)}, maker.data(flat.basis(), threads), threads));
}

}  // namespace
}  // namespace kiln::test
