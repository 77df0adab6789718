#include <cmath>
#include <numeric>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "engine/reference.hpp"
#include "kiln/forms.hpp"

namespace kiln::test {
namespace {

/// A scalar space on a mesh, with what it takes to write down functions in it.
struct Discretisation {
  Discretisation(const Device& device, const Mesh& mesh, int order, int components = 1)
      : numbering(number_nodes(mesh, order)),
        space(device, mesh, numbering, Quadrature::gauss(order + 2), components),
        geometry(coordinates(device, mesh, space.basis().rule())),
        nodes(node_coordinates(mesh, numbering, space.basis().nodes())) {}

  /// x + 2 y (+ 3 z) in every component.
  [[nodiscard]] Vector linear() const {
    const std::size_t dimension = space.basis().dimension();
    Vector u(space.size());
    for (std::size_t i = 0; i < u.size(); ++i) {
      for (std::size_t d = 0; d < dimension; ++d) {
        u[i] += static_cast<double>(d + 1) * nodes[i % numbering.node_count * dimension + d];
      }
    }
    return u;
  }

  Numbering numbering;
  Space space;
  Function geometry;
  Vector nodes;
};

Mesh sheared_box(bool is_affine) {
  return Mesh::box(3, 2, 3).moved([=](Position p) {
    return Position{p[0] + 0.3 * p[1], p[1] - 0.2 * p[2],
                    2 * p[2] + (is_affine ? 0 : 0.2 * p[0] * p[1] * p[2])};
  });
}

PointFunction scaling() {
  return {Source("scale.h",
                 "typedef struct { int unused; double factor; } Scale;\n"
                 "void scale(const Scale* s, const real* u, const real* w, real* v) {\n"
                 "  v[0] = s->factor * w[0] * u[0];\n}"),
          "scale"};
}

struct Scale {
  int unused;
  double factor;
};

class Operators : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Operators);

TEST_P(Operators, HelmholtzEnergyOfALinearFunctionIsExact) {
  // With u = x + 2 y + 3 z on the unit cube, |grad u|^2 is 14 and the mean of u^2 is 9 + 14 / 12.
  const Discretisation on(device(), bent_box(3), 4);
  const Vector u = on.linear();
  const Operator a = helmholtz(on.space, on.geometry, {"1 + x", 2.0});
  EXPECT_NEAR(dot(u, applied(a, u)), 1.5 * 14 + 2 * (9 + 14.0 / 12), 1e-11);
}

TEST_P(Operators, RecomputedGeometryAgreesWithStored) {
  for (const bool is_affine : {true, false}) {
    const Discretisation on(device(), sheared_box(is_affine), 2);
    const Vector x = random_vector(on.space.size(), 1);
    EXPECT_LT(
        relative_error(
            applied(helmholtz(on.space, on.geometry, {3.0, 0.5, GeometryMode::recomputed}), x),
            applied(helmholtz(on.space, on.geometry, {3.0, 0.5, GeometryMode::stored}), x)),
        1e-13);
  }
}

TEST_P(Operators, SinglePrecisionAgreesWithDouble) {
  const Discretisation on(device(), bent_box(2), 3);
  const Vector x = random_vector(on.space.size(), 1);
  const auto y = device().allocate<float>(x.size());
  const Vector expected = applied(helmholtz(on.space, on.geometry, {}), x);
  for (const Schedule schedule : {Schedule::automatic, Schedule::unfused}) {
    helmholtz(on.space, on.geometry, {}, {.precision = Precision::fp32, .tuning = {schedule}})
        .apply(device().upload(std::vector<float>(x.begin(), x.end())), y);
    const std::vector<float> found = y.download();
    EXPECT_LT(relative_error({found.begin(), found.end()}, expected), 2e-6);
  }
}

TEST_P(Operators, Order15WithThreeComponentsFitsIn48kB) {
  if (!device().info().is_gpu && GetParam() != "cpu") GTEST_SKIP() << "run on cpu and on GPUs";
  const Discretisation on(device(), Mesh::box(2, 1, 1), 15, 3);
  const Vector u = on.linear();
  for (const Schedule schedule : {Schedule::lines, Schedule::automatic}) {
    const Operator a = helmholtz(on.space, on.geometry, {1.0, 0.0, GeometryMode::stored},
                                 {.tuning = {schedule}, .shared_memory_bytes = 48 << 10});
    EXPECT_NEAR(dot(u, applied(a, u)), 3 * 14, 1e-9);
    EXPECT_LE(a.resources().shared_bytes, 48 << 10);
  }
}

TEST_P(Operators, IntegralsOverElementsAndFaces) {
  const Mesh mesh = bent_box(3);
  const Discretisation on(device(), mesh, 3);
  EXPECT_NEAR(integrate(on.geometry, Function{on.space, device().upload(on.linear())}, "u - z"),
              2.5, 1e-13);
  const auto& faces = mesh.face_group("xmax").faces;
  const auto load = device().upload(Vector(on.space.size()));
  add_load(on.space.on_faces(faces), on.geometry.on_faces(faces), "x * y", load);
  // The integral of y (1 + 2 y + 3 z) over the unit square.
  EXPECT_NEAR(dot(load.download(), on.linear()), 0.5 + 2.0 / 3 + 0.75, 1e-13);
}

TEST_P(Operators, ContextChangesWithoutABuildAndNoElementsIsLegal) {
  const Basis basis(1, 1, Quadrature::gauss(2));
  for (const auto& indices : {std::vector<std::int32_t>{0, 1, 1, 2}, std::vector<std::int32_t>{}}) {
    const Space space(Restriction::indexed(device(), basis, indices, 3), basis);
    const Operator mass(scaling().with_context("Scale", Scale{0, 1.5}), {value(space), weight()},
                        {value(space)});
    const double size = indices.empty() ? 0 : 1;
    const Vector found = applied(mass, {1, 1, 1});
    mass.set_context(Scale{0, -2});
    const Vector changed = applied(mass, {1, 1, 1});
    for (int i = 0; i < 3; ++i) {
      EXPECT_NEAR(found[i], size * (i == 1 ? 3 : 1.5), 1e-14);
      EXPECT_NEAR(changed[i], size * (i == 1 ? -4 : -2), 1e-14);
    }
  }
}

TEST_P(Operators, OutputsMayShareAVector) {
  const Basis basis(1, 1, Quadrature::lobatto(2));
  const auto space = [&](const std::vector<std::int32_t>& indices) {
    return Space(Restriction::indexed(device(), basis, indices, 4), basis);
  };
  const Operator fork(
      {Source("fork.h", "void fork(const real* u, real* a, real* b) { *a = *u; *b = 10 * *u; }"),
       "fork"},
      {value(space({0, 1}))}, {value(space({0, 1})), value(space({1, 2}))});
  EXPECT_EQ(applied(fork, {1, 2, 3, 4}), (Vector{1, 12, 20, 0}));
}

TEST_P(Operators, ManyElementsGiveTheSameOnEveryThreadAndRun) {
  const Discretisation on(device(), Mesh::box(41, 37), 3);
  const Vector x = random_vector(on.space.size(), 1);
  const Helmholtz form{1.0, 0.0, GeometryMode::stored};
  const Vector fixed_order =
      applied(helmholtz(on.space, on.geometry, form, {.deterministic = true}), x);
  EXPECT_EQ(applied(helmholtz(on.space, on.geometry, form, {.deterministic = true}), x),
            fixed_order);
  EXPECT_LT(relative_error(applied(helmholtz(on.space, on.geometry, form), x), fixed_order), 1e-14);
  if (GetParam() != "cpu") return;
  const Discretisation alone(Device("serial"), Mesh::box(41, 37), 3);
  EXPECT_EQ(applied(helmholtz(alone.space, alone.geometry, form, {.deterministic = true}), x),
            fixed_order);
}

TEST_P(Operators, TuningIsVerifiedAndRemembered) {
  if (!device().info().is_gpu && GetParam() != "cpu") GTEST_SKIP() << "run on cpu and on GPUs";
  const Discretisation on(device(), Mesh::box(9, 9), 1);
  const Helmholtz form{0.0, 1.0, GeometryMode::stored};
  const Operator mass = helmholtz(on.space, on.geometry, form, {.tuning = {.padding = 0}});
  const Tuning best = mass.tune();
  EXPECT_EQ(best.padding, 0);
  EXPECT_EQ(helmholtz(on.space, on.geometry, form, {.tuning = {.padding = 0}}).tuning(), best);
  const Vector ones(on.space.size(), 1);
  EXPECT_NEAR(dot(ones, applied(mass, ones)), 1, 1e-14);
}

TEST(OperatorErrors, NameTheFieldOrVector) {
  const Device device("serial");
  const Space space(device, Mesh::box(2, 2), 1);
  const Space larger(device, Mesh::box(3, 2), 1);
  const PointFunction function = scaling().with_context("Scale", Scale{});
  EXPECT_TRUE(fails_with(
      [&] {
        Operator(function, {value(larger), weight()}, {value(space)});
      },
      {"input 0 of 'scale'", "6 elements", "4"}));
  EXPECT_TRUE(fails_with(
      [&] { Operator(function, {value(space.with_rule(Quadrature::gauss(2)))}, {value(space)}); },
      {"input 0", "quadrature rule"}));
  EXPECT_TRUE(fails_with(
      [&] { Operator(function, {value(space.with_rule(Quadrature::lobatto(3)))}, {value(space)}); },
      {"input 0", "as many points"}));
  EXPECT_TRUE(
      fails_with([&] { Operator(function, {value(space)}, {weight()}); }, {"output 0", "weight"}));

  const Operator a(function, {value(space), weight()}, {value(space)});
  const auto x = device.allocate<double>(9);
  EXPECT_TRUE(
      fails_with([&] { a.apply(x, device.allocate<double>(8)); }, {"output", "9 entries", "8"}));
  EXPECT_TRUE(
      fails_with([&] { a.apply(device.allocate<float>(9), x); }, {"input", "double", "float"}));
  EXPECT_TRUE(fails_with([&] { a.apply(x, x); }, {"overlaps"}));
  EXPECT_TRUE(fails_with([&] { a.set_context(1.0); }, {"16 bytes", "8"}));
}

TEST(OperatorErrors, PointAtTheUsersLine) {
  const Device device("serial");
  const Space space(device, Mesh::box(1, 1), 1);
  const auto build = [&](const char* text) {
    (void)Operator({Source("physics.h", text), "f"}, {value(space)}, {value(space)}).resources();
  };
  EXPECT_TRUE(fails_with([&] { build("void f(const real* u, real* v) {\n  v[0] = u[0] +;\n}"); },
                         {"physics.h:2"}));
  EXPECT_TRUE(fails_with([&] { build("void f(const real* u) {}"); },
                         {"'f' in physics.h must take", "1 input(s), then each of 1 output(s)"}));
  EXPECT_TRUE(fails_with([&] { build("void g(const real* u, real* v) {}"); },
                         {"physics.h has no function 'f'"}));
}

TEST(OperatorErrors, NameAContextOfAnotherSize) {
  const Device device("serial");
  const Mesh mesh = Mesh::box(1, 1);
  const Space space(device, mesh, 1);
  const Operator a(scaling().with_context("Scale", 1.0F), {value(space), weight()}, {value(space)},
                   {.tuning = {Schedule::unfused}});
  EXPECT_TRUE(fails_with([&] { (void)a.resources(); }, {"has 4 bytes", "type 'Scale'"}));
}

}  // namespace
}  // namespace kiln::test
