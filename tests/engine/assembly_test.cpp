// Seeded operators of every kind. Each assembly must agree with the operator on unit vectors.
#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/scratch.hpp"
#include "engine/random_operators.hpp"
#include "kiln/cache.hpp"

namespace kiln::test {
namespace {

// Couples every number of a value and a derivative with every other, unsymmetrically.
constexpr const char* coupling_source = R"(
void couple(const real* u, const real* du, const real* data, real* v, real* dv) {
  for (int o = 0; o < VALUES + SLOPES; ++o) {
    real sum = 0;
    for (int i = 0; i < VALUES + SLOPES; ++i) {
      sum += ((3 * o + 5 * i) % 7 + data[0]) * (i < VALUES ? u[i] : du[i - VALUES]);
    }
    if (o < VALUES) v[o] = sum; else dv[o - VALUES] = sum;
  }
})";

/// The same for any fields, of which the last input is the data.
void couple(const std::vector<Vector>& in, std::vector<Vector>& out) {
  int o = 0;
  for (Vector& output : out) {
    for (double& sum : output) {
      int i = 0;
      for (auto input = in.begin(); input != in.end() - 1; ++input) {
        for (const double u : *input) sum += ((3 * o + 5 * i++) % 7 + in.back()[0]) * u;
      }
      ++o;
    }
  }
}

PointFunction coupling_on_host(const std::vector<Field>& inputs,
                               const std::vector<Field>& outputs) {
  PointFunction function{Source("", ""), "couple"};
  function.host = [=](void*, std::int32_t points, const double* const* from, double* const* to) {
    for (int p = 0; p < points; ++p) {
      std::vector<Vector> in(inputs.size());
      std::vector<Vector> out(outputs.size());
      for (std::size_t i = 0; i < in.size(); ++i) {
        for (int k = 0; k < inputs[i].size(); ++k) in[i].push_back(from[i][k * points + p]);
      }
      for (std::size_t i = 0; i < out.size(); ++i) out[i].resize(outputs[i].size());
      couple(in, out);
      for (std::size_t i = 0; i < out.size(); ++i) {
        for (std::size_t k = 0; k < out[i].size(); ++k) to[i][k * points + p] = out[i][k];
      }
    }
  };
  return function;
}

std::vector<Field> value_and_derivative(const Space& space) {
  const Conformity conformity = space.basis().conformity();
  if (conformity == Conformity::h1) return {value(space), gradient(space)};
  return {value(space), conformity == Conformity::hdiv ? divergence(space) : curl(space)};
}

Operator on_host(std::vector<Field> inputs, const Field& data, const std::vector<Field>& outputs) {
  inputs.push_back(data);
  return {coupling_on_host(inputs, outputs), inputs, outputs};
}

class Assemblies : public DeviceTest {
 protected:
  /// Builds cost most of this suite's time, so most CPU devices take the first case alone.
  [[nodiscard]] bool is_thorough() const { return device().info().is_gpu || GetParam() == "cpu"; }

  void check_fused(Maker& maker, const Space& space, Schedule schedule, bool assembles = true) {
    const OperatorOptions options{.tuning = {schedule}};
    const std::vector<Field> outputs = value_and_derivative(space);
    const Field data = maker.data(space.basis(), options);
    const Operator a({Source("couple.h", coupling_source),
                      "couple",
                      {.defines = {{"VALUES", outputs[0].size()}, {"SLOPES", outputs[1].size()}}}},
                     {outputs[0], outputs[1], data}, outputs, options);
    EXPECT_NE(a.tuning().schedule, Schedule::unfused);
    const Vector x = maker.numbers(a.input_size());
    expect_near(applied(a, x), applied(on_host(outputs, data, outputs), x), "fused");
    if (assembles) check_assemblies(a);
  }
};
KILN_ON_EVERY_BACKEND(Assemblies);

TEST_P(Assemblies, OfFusedTensorElements) {
  Maker maker(device(), 1, 11);
  const Basis basis(2, 1, Quadrature::gauss(3));
  const Space space(maker.indexed(basis, 12, 2, ComponentOrder::blocked), basis);
  check_fused(maker, space, Schedule::automatic, is_thorough());
  if (is_thorough()) check_fused(maker, space, Schedule::lines);
}

TEST_P(Assemblies, OfFusedElementsFromTables) {
  for (const Schedule schedule : {Schedule::threads, Schedule::lanes}) {
    Maker maker(device(), 2, 37);
    const Basis h1 = maker.tabulated(Conformity::h1, 2, 13, 5);
    const Restriction signs =
        maker.oriented(maker.indexed(h1, 20, 2, ComponentOrder::interleaved), false);
    check_fused(maker, {signs, h1}, schedule, is_thorough());
    if (!is_thorough()) continue;
    const Basis hcurl = maker.tabulated(Conformity::hcurl, 3, 6, 4);
    const Restriction mixed =
        maker.oriented(maker.indexed(hcurl, 9, 1, ComponentOrder::blocked), true);
    check_fused(maker, {mixed, hcurl}, schedule);
  }
}

TEST_P(Assemblies, OfFieldsThatFillOnlyPartOfTheirVector) {
  Maker maker(device(), 3, 9);
  const Basis basis = maker.tabulated(Conformity::hdiv, 2, 3, 2);
  const auto offsets = maker.indices(3, 6, false);
  check_fused(maker, {Restriction::from_offsets(device(), 3, offsets, 2, 8, 17), basis},
              Schedule::automatic, false);
  // With a stride of 2, components of different nodes fall on one entry.
  for (const int stride : {8, 2}) {
    const Space space(Restriction::from_offsets(device(), 3, offsets, 2, stride, 17), basis);
    const std::vector<Field> fields = value_and_derivative(space);
    const Operator a = on_host(fields, maker.data(basis), fields);
    const Vector x = maker.numbers(17);
    expect_near(applied(a, x), apply_by_definition(couple, a.inputs(), fields, x), "apply");
    check_assemblies(a, false);
  }
}

TEST_P(Assemblies, OfRandomOperatorsAndTheirSums) {
  for (unsigned seed = 0; seed < (is_thorough() ? 12U : 2U); ++seed) {
    SCOPED_TRACE(seed);
    Maker maker(device(), seed, 3);
    const int dimension = maker.pick(1, 3);
    const int components = maker.pick(1, 2);
    const auto order = static_cast<ComponentOrder>(maker.pick(0, 1));
    const Quadrature rule = Quadrature::gauss(maker.pick(1, 2));
    const auto space = [&](int nodes) {
      const Basis tensor(dimension, maker.pick(1, dimension == 1 ? 3 : 1), rule);
      const Basis basis =
          maker.pick(0, 1) == 0
              ? tensor
              : maker.tabulated(static_cast<Conformity>(maker.pick(0, 2)), dimension,
                                maker.pick(1, 4), tensor.points_per_element());
      return Space(maker.indexed(basis, nodes, components, order, seed % 3 == 0), basis);
    };
    const Space first = space(9);
    const Space second = space(9);
    const Field data = maker.data(first.basis());
    const Operator mixed = on_host({value(first), value_and_derivative(second)[1]}, data,
                                   {value(second), value_and_derivative(first)[1]});
    const Vector x = maker.numbers(mixed.input_size());
    expect_near(applied(mixed, x), apply_by_definition(couple, mixed.inputs(), mixed.outputs(), x),
                "apply");
    const Space turned(maker.oriented(first.restriction(), seed % 2 == 0), first.basis());
    check_assemblies(Operator::sum({mixed, on_host({value(turned)}, data, {value(turned)})}));
    check_assemblies(on_host({value(first)}, data, value_and_derivative(space(11))));
  }
}

TEST_P(Assemblies, OfOperatorsAtPoints) {
  Maker maker(device(), 4, 4);
  const std::vector<std::int32_t> starts{0, 3, 3, 4, 6};
  const std::vector<std::int32_t> points{5, 0, 2, 1, 4, 3};
  const auto lists = [&](int components) {
    return Restriction::point_lists(device(), starts, points, components, 6 * components);
  };
  const ElementPoints where{lists(2), device().upload(maker.numbers(12))};
  const Basis basis(2, 1, Quadrature::gauss(2));
  const Space space(maker.indexed(basis, 7, 2, ComponentOrder::blocked), basis);
  const std::vector<Field> inputs{value(space), gradient(space), maker.data(lists(1))};
  for (const std::vector<Field>& outputs : {value_and_derivative(space), {stored(lists(3))}}) {
    check_assemblies({coupling_on_host(inputs, outputs), inputs, outputs, where});
  }
  const std::vector<Field> particles{stored(lists(3)), inputs.back()};
  check_assemblies({coupling_on_host(particles, {value(space)}), particles, {value(space)}, where});
}

TEST_P(Assemblies, PointMatricesAreThoseOfTheFunction) {
  Maker maker(device(), 5, 2);
  const Basis basis(2, 1, Quadrature::gauss(2));
  const Space space(maker.indexed(basis, 6, 1, ComponentOrder::blocked), basis);
  const Field data = maker.data(basis);
  const Operator a = on_host(value_and_derivative(space), data, {gradient(space)});
  const auto found = poisoned(device(), a.point_matrices_size());
  a.point_matrices(found);
  const Vector stored_values = Buffer<double>(data.values.value()).download();
  Vector expected;
  for (int k = 0; k < 2 * 3 * 2 * 4; ++k) {
    expected.push_back((3 * (k / 4 % 2) + 5 * (k / 8 % 3)) % 7 +
                       stored_values[data.restriction.value().position(k / 24, k % 4)]);
  }
  expect_near(found.download(), expected, "point matrices");
}

/// `couple` with a source and a twin.
Operator twinned(const Space& space, const Field& data, const OperatorOptions& options = {}) {
  const std::vector<Field> outputs = value_and_derivative(space);
  const std::vector<Field> inputs{outputs[0], outputs[1], data};
  PointFunction function{
      Source("couple.h", coupling_source),
      "couple",
      {.defines = {{"VALUES", outputs[0].size()}, {"SLOPES", outputs[1].size()}}}};
  function.twin = coupling_on_host(inputs, outputs).host;
  return {function, inputs, outputs, options};
}

TEST(Twins, AgreeWithTheDefinitionAndBuildNothing) {
  const ScopedVariable unforced("KILN_FUSE", "");
  const ScratchFolder cache;
  const ScopedVariable empty("KILN_CACHE_DIR", cache.path());
  const std::size_t before = compilation_count();
  for (unsigned seed = 0; seed < 24; ++seed) {
    SCOPED_TRACE(seed);
    const int dimension = 1 + static_cast<int>(seed % 3);
    Maker maker(Device(seed % 4 == 0 ? "serial" : "cpu"), seed, dimension == 3 ? 11 : 43);
    const int order = maker.pick(1, dimension == 3 ? 1 : 3);
    const Basis basis =
        seed % 5 == 4   ? maker.tabulated(static_cast<Conformity>(seed % 3), dimension, 7, 6)
        : seed % 5 == 3 ? Basis(dimension, order, Quadrature::lobatto(order + 1))
                        : Basis(dimension, order, Quadrature::gauss(maker.pick(1, 3)));
    Restriction nodes = maker.indexed(basis, basis.nodes_per_element() + 2, maker.pick(1, 2),
                                      static_cast<ComponentOrder>(maker.pick(0, 1)), seed == 7);
    const bool is_oriented = seed % 4 == 1;
    if (is_oriented) nodes = maker.oriented(nodes, seed % 8 == 1);
    const Field data = maker.data(basis);
    const Operator a = twinned({nodes, basis}, data, {.deterministic = seed % 2 == 0});
    const Vector x = maker.numbers(a.input_size());
    const Vector y = applied(a, x);
    if (!is_oriented) expect_near(y, apply_by_definition(couple, a.inputs(), a.outputs(), x), "y");
    check_assemblies(a);

    const Operator single = twinned({nodes, basis}, data, {Precision::fp32});
    const auto image = a.device().allocate<float>(x.size());
    single.apply(a.device().upload(std::vector<float>(x.begin(), x.end())), image);
    const std::vector<float> rounded = image.download();
    EXPECT_LT(relative_error({rounded.begin(), rounded.end()}, y), 1e-5);
  }
  EXPECT_EQ(compilation_count(), before);
}

TEST(Twins, GiveWayToAKernelOnceTheWorkAddsUp) {
  const ScopedVariable unforced("KILN_FUSE", "");
  const Device device("serial");
  const Space space(device, Mesh::box(40, 40), 2);
  int calls = 0;
  PointFunction function{Source("triple.h", "void triple(const real* u, real* v) { *v = 3 * *u; }"),
                         "triple"};
  function.twin = [&](void*, std::int32_t points, const double* const* u, double* const* v) {
    ++calls;
    std::transform(*u, *u + points, *v, [](double value) { return 3 * value; });
  };
  const auto make = [&](const OperatorOptions& options = {}) {
    return Operator(function, {value(space)}, {value(space)}, options);
  };
  const Vector ones(space.size(), 1);
  const auto uses_twin = [&](const Operator& a) {
    calls = 0;
    EXPECT_NEAR(dot(applied(a, ones), ones), 3 * 40 * 40 * 16, 1e-6);
    return calls > 0;
  };
  const Operator a = make();
  EXPECT_TRUE(uses_twin(a));
  const auto x = device.upload(ones), y = device.upload(ones);
  for (int step = 0; step < 100'000 && !a.deserves_kernel(); ++step) a.apply(x, y);
  a.prepare();
  EXPECT_FALSE(uses_twin(a));

  const Operator asked = make();
  EXPECT_EQ(asked.tuning().schedule, Schedule::lanes);
  EXPECT_FALSE(uses_twin(asked));
  EXPECT_FALSE(uses_twin(make({.tuning = {Schedule::lanes}})));
  const ScopedVariable always("KILN_FUSE", "always");
  EXPECT_FALSE(uses_twin(make()));
  EXPECT_TRUE(uses_twin(make({.tuning = {Schedule::unfused}})));
  const ScopedVariable wrong("KILN_FUSE", "yes");
  EXPECT_TRUE(fails_with([&] { uses_twin(make()); }, {"KILN_FUSE", "always or never"}));
}

TEST(Twins, StandInForAMissingCompiler) {
  const ScratchFolder folder;
  const ScopedVariable unforced("KILN_FUSE", ""), compiler("KILN_CXX", folder.path() + "/none"),
      cache("KILN_CACHE_DIR", folder.path());
  Maker maker(Device("cpu"), 1, 20);
  const Basis basis(2, 2, Quadrature::gauss(3));
  const Operator a =
      twinned({maker.indexed(basis, 12, 1, ComponentOrder::blocked), basis}, maker.data(basis));
  testing::internal::CaptureStderr();
  EXPECT_EQ(a.tuning().schedule, Schedule::unfused);
  EXPECT_NE(testing::internal::GetCapturedStderr().find("C++ compiler"), std::string::npos);
  const Vector x = maker.numbers(12);
  expect_near(applied(a, x), apply_by_definition(couple, a.inputs(), a.outputs(), x), "apply");
}

}  // namespace
}  // namespace kiln::test
