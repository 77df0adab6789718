// Restrictions and bases by themselves, transfers, element inverses, and the awkward operators.
#include <cmath>
#include <numeric>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/scratch.hpp"
#include "engine/reference.hpp"
#include "kiln/cg.hpp"
#include "kiln/dense_matrix.hpp"
#include "kiln/forms.hpp"
#include "kiln/preconditioners.hpp"
#include "kiln/transfer.hpp"
#include "kiln/vectors.hpp"

namespace kiln::test {
namespace {

using Indices = std::vector<std::int32_t>;

/// v = u times the second input, for each of `components`.
PointFunction product(int components = 1) {
  return {Source("product.h",
                 "void product(const real* u, const real* w, real* v) {\n"
                 "  for (int c = 0; c < C; ++c) v[c] = w[0] * u[c];\n}"),
          "product",
          {.defines = {{"C", components}}}};
}

/// The mass matrix of linear elements of length 3 on a line of three nodes.
Operator line_mass(const Device& device, const Indices& indices, int components = 1) {
  const Basis basis(1, 1, Quadrature::gauss(2));
  const Space space(Restriction::indexed(device, basis, indices, 3, components), basis);
  const PointData lengths(space, 1);
  Buffer<double>(lengths.values).write(Vector(lengths.restriction.size(), 1.5));
  return {product(components), {value(space), stored(lengths)}, {value(space)}};
}

void expect_within(const Vector& found, const Vector& expected, double tolerance = 1e-13) {
  EXPECT_LT(relative_error(found, expected), tolerance) << testing::PrintToString(found);
}

/// A function of the position at each node of a mesh's space.
Vector at_nodes(const Mesh& mesh, const Space& space, double (*f)(const double*)) {
  const Vector nodes =
      node_coordinates(mesh, number_nodes(mesh, space.basis().order()), space.basis().nodes());
  Vector values;
  for (std::size_t i = 0; i < nodes.size(); i += mesh.dimension()) values.push_back(f(&nodes[i]));
  return values;
}

class Library : public DeviceTest {
 protected:
  [[nodiscard]] Vector gathered(const Restriction& restriction, const Vector& x) const {
    const auto by_element = poisoned(device(), restriction.size_by_element());
    restriction.gather(device().upload(x), by_element);
    return by_element.download();
  }
};
KILN_ON_EVERY_BACKEND(Library);

TEST_P(Library, RestrictionsGatherAndScatter) {
  const Restriction plain = Restriction::from_offsets(device(), 2, Indices{0, 1, 1, 2}, 1, 1, 3);
  const Restriction mixed =
      plain.transformed(std::vector<std::int8_t>{9, 0, 1, -1, 1, 9, 0, -1, 0, 1, 1, 0});
  const Vector x{1, 10, 100};
  EXPECT_EQ(gathered(plain.oriented(std::vector<std::uint8_t>{0, 1, 1, 0}), x),
            (Vector{1, -10, -10, 100}));
  EXPECT_EQ(gathered(mixed, x), (Vector{10, 9, -10, 110}));
  EXPECT_EQ(gathered(mixed.without_signs(), x), (Vector{10, 11, 10, 110}));
  const auto y = device().upload(Vector{1, 1, 1});
  mixed.scatter_add(device().upload(Vector{1, 2, 4, 8}), y);
  EXPECT_EQ(y.download(), (Vector{-1, 8, 9}));
  mixed.multiplicity(y);
  EXPECT_EQ(y.download(), (Vector{1, 2, 1}));

  const Vector counting{0, 1, 2, 3, 4, 5, 6, 7};
  EXPECT_EQ(gathered(Restriction::strided(device(), 2, 2, 2, {4, 2, 1}, 8), counting),
            (Vector{0, 4, 1, 5, 2, 6, 3, 7}));
  EXPECT_EQ(gathered(Restriction::strided(device(), 3, 2, 1, {2, 0, 2}, 8), counting),
            (Vector{0, 2, 2, 4, 4, 6}));
  EXPECT_EQ(
      gathered(Restriction::point_lists(device(), Indices{0, 1, 1, 3}, Indices{3, 0, 1}, 2, 8),
               counting),
      (Vector{6, 0, 2, 7, 1, 3}));
}

TEST_P(Library, BasesEvaluateAtAnyPoints) {
  // u = x^2 y in element 0, and twice that in element 1.
  const Basis lagrange(2, 2, Quadrature::gauss(4));
  const auto nodes =
      device().upload(Vector{-1, 0, -1, 0, 0, 0, 1, 0, 1, -2, 0, -2, 0, 0, 0, 2, 0, 2});
  const ElementPoints points{
      Restriction::point_lists(device(), Indices{0, 1, 3}, Indices{2, 0, 1}, 2, 6),
      device().upload(Vector{0.5, 1, -1, 0.25, 0.1, -0.5})};
  for (const Basis& basis :
       {lagrange, Basis::from_matrices(2, lagrange.rule(), lagrange.interpolation(),
                                       lagrange.derivative())}) {
    const Evaluator at(basis, points);
    const auto values = poisoned(device(), 3);
    const auto slopes = poisoned(device(), 6);
    at.evaluate(Evaluation::value, nodes, values);
    at.evaluate(Evaluation::gradient, nodes, slopes);
    expect_within(values.download(), {-0.005, 0.5, 0.5});
    expect_within(slopes.download(), {-0.1, 2, -1, 0.01, 0.5, 2});
    const auto back = poisoned(device(), 18);
    at.integrate(Evaluation::gradient, slopes, back);
    EXPECT_NEAR(dot(back.download(), nodes.download()), dot(slopes.download(), slopes.download()),
                1e-13);
  }
}

TEST_P(Library, FewerPointsThanNodes) {
  const Basis basis(3, 3, Quadrature::gauss(2));
  const Space space(Restriction::element_local(device(), basis, 1), basis);
  Vector u(64);
  for (int i = 0; i < 64; ++i) u[i] = std::pow(basis.nodes()[i % 4], 3);
  const PointFunction along_x{Source("x.h", "void along_x(const real* du, real* v) { *v = *du; }"),
                              "along_x"};
  const Restriction at_points = Restriction::at_points(device(), basis, 1);
  expect_within(applied({along_x, {gradient(space)}, {stored(at_points)}}, u), Vector(8, 1));
  // As an output: the 8 points of weight 1 integrate the sum of the basis functions.
  const Vector load = applied({along_x, {gradient(space)}, {value(space)}}, u);
  EXPECT_NEAR(dot(load, Vector(64, 1)), 8, 1e-13);
}

TEST_P(Library, NoElementsAssembleNothing) {
  const Operator a = line_mass(device(), {}, 2);
  const auto y = device().upload(Vector(6, 7));
  a.apply_add(device().upload(Vector(6, 1)), y);
  a.add_diagonal(y);
  EXPECT_EQ(y.download(), Vector(6, 7));
  EXPECT_EQ(applied(a, Vector(6, 1)), Vector(6));
  a.diagonal(y);
  EXPECT_EQ(y.download(), Vector(6));
  const auto blocks = poisoned(device(), 12);
  a.point_block_diagonal(blocks);
  EXPECT_EQ(blocks.download(), Vector(12));
  EXPECT_EQ(VectorKernels(device()).norm(device().allocate<double>(0)), 0);
  EXPECT_EQ(a.coo_size(), 0);
  a.coo_pattern({}, {});
  a.coo_values({});
}

TEST_P(Library, DiagonalOfASumAddsToAVector) {
  const auto y = device().upload(Vector{1, 1, 1});
  Operator::sum({line_mass(device(), {0, 1}), line_mass(device(), {1, 2})}).add_diagonal(y);
  expect_within(y.download(), {2, 3, 2});
}

TEST_P(Library, PointBlocksOnPartOfAMesh) {
  const auto blocks = poisoned(device(), 12);
  line_mass(device(), {0, 1}, 2).point_block_diagonal(blocks);
  expect_within(blocks.download(), {1, 0, 0, 1, 1, 0, 0, 1, 0, 0, 0, 0});
}

TEST_P(Library, SumsHaveNoCap) {
  const Operator many = Operator::sum(std::vector(50, line_mass(device(), {0, 1})));
  expect_within(applied(Operator::sum({many, many}), {1, 1, 1}), {150, 150, 0});
}

TEST_P(Library, SparseLuInvertsAPeriodicOperator) {
  // Three elements of length 2 in a ring, whose mass matrix has 4/3 on the diagonal and else 1/3.
  const Basis basis(1, 1, Quadrature::gauss(2));
  const GatherScatter ends(device(), Comm(), std::vector<std::int64_t>{0, -1, -1, 0});
  const Space ring(
      Restriction::indexed(device(), basis, Indices{0, 1, 1, 2, 2, 3}, 4).joined_by(ends), basis);
  const Operator mass(product(), {value(ring), weight()}, {value(ring)});
  const auto x = poisoned(device(), 4);
  sparse_lu(mass).apply(device().upload(Vector{3, 4, 5, 3}), x);
  expect_within(x.download(), {1, 2, 3, 1});
}

TEST_P(Library, NoBasisNoActiveOutputAndAWrittenContext) {
  const Restriction points = Restriction::strided(device(), 3, 1, 1, {1, 1, 1}, 3);
  const auto first = poisoned(device(), 3);
  PointFunction twice{Source("twice.h",
                             "void twice(void* context, const real* x, real* y) {\n"
                             "  *y = 2 * *x;\n  if (*x == 3) *(double*)context = 42;\n}"),
                      "twice"};
  twice.context_type = "void";
  twice.writes_context = true;
  const Operator a(twice, {stored(points)}, {stored(PointData(points, first))});
  const auto context = device().upload(Vector{0});
  a.bind_context(context);
  a.apply(device().upload(Vector{1, 2, 3}));
  EXPECT_EQ(first.download(), (Vector{2, 4, 6}));
  EXPECT_EQ(context.download(), Vector{42});
  const auto second = device().upload(Vector{1, 1, 1});
  a.bind_output(0, second);
  a.apply_add(device().upload(Vector{4, 5, 6}), {});
  EXPECT_EQ(second.download(), (Vector{9, 11, 13}));
  EXPECT_EQ(first.download(), (Vector{2, 4, 6}));
}

TEST_P(Library, FieldsThatSharedAVectorCanBeBoundApart) {
  const Basis basis(1, 1, Quadrature::lobatto(2));
  const Space space(Restriction::indexed(device(), basis, Indices{0, 1}, 2), basis);
  const Function f{space, device().upload(Vector{2, 3})};
  const Operator a(product(), {value(f), value(f)}, {value(space)});
  EXPECT_EQ(applied(a, {}), (Vector{4, 9}));
  a.bind_input(1, device().upload(Vector{5, 7}));
  EXPECT_EQ(applied(a, {}), (Vector{10, 21}));
}

TEST_P(Library, APauseFindsTheFirstElementsFinished) {
  const Mesh mesh = Mesh::box(60, 45);
  const Space space(device(), mesh, 3);
  const Operator a = helmholtz(space, coordinates(device(), mesh, space.basis().rule()),
                               {1.0, 0.0, GeometryMode::stored});
  const Vector x = random_vector(space.size(), 1);
  const Vector expected = applied(a, x);
  for (const int split : {0, 1301, 2700}) {
    const auto y = poisoned(device(), x.size());
    Vector early;
    a.apply(device().upload(x), y, {split, [&] { early = y.download(); }});
    expect_within(y.download(), expected);
    ASSERT_EQ(early.size(), x.size());
    for (int k = split * 16; k < 2700 * 16; ++k) {
      const std::size_t at = space.restriction().position(k / 16, k % 16);
      early[at] = expected[at];
    }
    expect_within(early, expected);
  }
}

TEST_P(Library, TransferInterpolatesAndTransposes) {
  const Mesh mesh = Mesh::box(3, 2);
  const Space coarse(device(), mesh, 2);
  const Space fine(device(), mesh, 3);
  const Transfer transfer = order_transfer(coarse, fine);
  const auto f = [](const double* x) { return x[0] * x[0] * x[1] - x[1]; };
  const Vector u = at_nodes(mesh, coarse, f);
  expect_within(applied(transfer.to_fine, u), at_nodes(mesh, fine, f));
  const Vector v = random_vector(fine.size(), 2);
  EXPECT_NEAR(dot(applied(transfer.to_coarse, v), u), dot(v, applied(transfer.to_fine, u)), 1e-13);
  EXPECT_NE(transfer.to_fine.tuning().schedule, Schedule::unfused);
}

TEST_P(Library, ElementInverseIsExactOnABox) {
  const Mesh mesh = Mesh::box(1, 1).moved([](Position p) { return Position{3 * p[0], p[1], 0}; });
  const Space space(device(), mesh, 3);
  const Operator a = helmholtz(space, coordinates(device(), mesh, space.basis().rule()),
                               {2.0, 0.5, GeometryMode::stored});
  const Vector x = random_vector(space.size(), 1);
  expect_within(applied(element_inverse(a), applied(a, x)), x, 1e-11);
}

TEST_P(Library, ConjugateGradientsSolveOnTriangles) {
  // The unit square as two linear triangles, with the rule of the edges' midpoints.
  const Basis basis = Basis::simplex(2, 1, Vector{0.5, 0, 0.5, 0.5, 0, 0.5}, Vector(3, 1.0 / 6));
  const Space space(Restriction::indexed(device(), basis, Indices{0, 1, 2, 3, 2, 1}, 4), basis);
  const Operator mass(product(), {value(space), weight()}, {value(space)});
  const auto u = device().upload(Vector(4));
  const auto hat_times_24 = device().upload(Vector{2, 1, 1, 0});
  EXPECT_LE(ConjugateGradient(mass).solve(hat_times_24, u, {.rtol = 1e-13}).iterations, 4);
  expect_within(u.download(), {24, 0, 0, 0}, 1e-12);
}

TEST_P(Library, ElementsTooLargeToFuseRunStepByStep) {
  const Basis basis(3, 1, Quadrature::gauss(32));
  const Space space(Restriction::element_local(device(), basis, 1, 16), basis);
  const Operator mass(product(16), {value(space), weight()}, {value(space)});
  if (device().info().is_gpu || GetParam() == "check") GTEST_SKIP() << "a limit of the CPU's stack";
  EXPECT_EQ(mass.tuning().schedule, Schedule::unfused);
  expect_within(applied(mass, Vector(128, 1)), Vector(128, 1));
}

TEST(HostFunctions, NeedNoCompiler) {
  const ScratchFolder cache;
  const ScopedVariable folder("KILN_CACHE_DIR", cache.path());
  const ScopedVariable compiler("KILN_CXX", cache.path() + "/missing");
  const ScopedVariable flags("KILN_CXXFLAGS", "-DNOT_BUILT_BEFORE");
  const Device device("serial");
  EXPECT_TRUE(fails_with([&] { (void)line_mass(device, {0, 1}).resources(); }, {"compiler"}));
  PointFunction function = product();
  function.host = [](void*, std::int32_t points, const double* const* in, double* const* out) {
    for (int p = 0; p < points; ++p) out[0][p] = in[0][p] * in[1][p];
  };
  const Operator compiled = line_mass(device, {0, 1, 1, 2});
  expect_within(applied({function, compiled.inputs(), compiled.outputs()}, {1, 1, 1}),
                {1.5, 3, 1.5});
}

TEST(GpuSchedules, ElementsFromTablesCompileForAnH100) {
  // This device poses as a GPU. Its run of the unfused steps lets their source be collected too.
  const Device device("check:0");
  const Basis basis = Basis::simplex(3, 2, random_vector(12, 1), Vector(4, 1));
  const Space space(
      Restriction::element_local(device, basis, 1).oriented(std::vector<std::uint8_t>(10, 1)),
      basis);
  const Vector x = random_vector(10, 2);
  std::vector<Operator> both;
  for (const Schedule schedule : {Schedule::automatic, Schedule::unfused}) {
    both.push_back(
        {product(3), {gradient(space), weight()}, {gradient(space)}, {.tuning = {schedule}}});
  }
  expect_within(applied(both[0], x), applied(both[1], x));
  try {
    for (const Operator& a : both) {
      const Binary binary = compile(a.source(), a.build_options(), "cuda:sm_90");
      EXPECT_EQ(binary.kernels.at("kiln_operator").stack_bytes, 0);
    }
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable || is_expected("cuda:sm_90")) throw;
    GTEST_SKIP() << error.what();
  }
}

TEST(Simplices, ReproducePolynomialsAndProject) {
  const Vector points = random_vector(3 * 25, 1);
  const Basis cubic = Basis::simplex(3, 3, points, {});
  const Basis linear = Basis::simplex(3, 1, points, {});
  DenseMatrix u{{}, 20, 1};
  Vector plane;
  for (int z = 0; z <= 3; ++z) {
    for (int y = 0; y + z <= 3; ++y) {
      for (int x = 0; x + y + z <= 3; ++x) {
        u.entries.push_back((x * y * z + x * x * x) / 27.0);
        plane.push_back(1 + (x + 2 * y + 3 * z) / 3.0);
      }
    }
  }
  const DenseMatrix values = DenseMatrix{cubic.matrix(Evaluation::value), 25, 20} * u;
  const DenseMatrix slopes = DenseMatrix{cubic.matrix(Evaluation::gradient), 75, 20} * u;
  for (int p = 0; p < 25; ++p) {
    const double* x = &points[3 * p];
    EXPECT_NEAR(values(p, 0), x[0] * x[1] * x[2] + std::pow(x[0], 3), 1e-12);
    EXPECT_NEAR(slopes(p, 0), x[1] * x[2] + 3 * x[0] * x[0], 1e-12);
    EXPECT_NEAR(slopes(50 + p, 0), x[0] * x[1], 1e-12);
  }
  const DenseMatrix projection{Basis::projection(linear, cubic).matrix(Evaluation::value), 20, 4};
  expect_within((projection * DenseMatrix{{1, 2, 3, 4}, 4, 1}).entries, plane, 1e-10);
}

TEST(DenseMatrices, ModesOfAnIndefiniteMatrix) {
  expect_within(modes_of({{0, 2, 2, 0}, 2, 2}, {{1, 0, 0, 4}, 2, 2}).values, {-1, 1});
}

TEST(DenseMatrices, RefuseWhatTheyWouldGetWrong) {
  const DenseMatrix one = DenseMatrix::identity(2), cut{{1, 2, 3}, 2, 2};
  EXPECT_TRUE(fails_with([&] { (void)(one * cut); }, {"2 rows", "3 entries"}));
  EXPECT_TRUE(fails_with([&] { (void)cut.transposed(); }, {"2 rows", "3 entries"}));
  EXPECT_TRUE(fails_with([&] { (void)least_squares(one, cut, "a fit"); }, {"3 entries"}));
  EXPECT_TRUE(fails_with([&] { (void)modes_of({{1, 2, 0, 1}, 2, 2}, one); }, {"symmetric"}));
  EXPECT_TRUE(fails_with(
      [&] {
        (void)modes_of(one, {{0, 1, 1, 0}, 2, 2});
      },
      {"positive definite"}));
}

TEST(LibraryErrors, APartOfASumMayNotWriteWhatAnotherReads) {
  const Device device("serial");
  const Space space(device, Mesh::box(1, 1), 1);
  const Function f{space, device.allocate<double>(4)};
  const Operator reads(product(), {value(space), value(f)}, {value(space)});
  const Operator writes(product(), {value(space), weight()}, {value(f)});
  const auto x = device.allocate<double>(4), y = device.allocate<double>(4);
  EXPECT_TRUE(fails_with(
      [&] {
        Operator::sum({reads, writes}).apply(x, y);
      },
      {"overlaps an input", "'product'"}));
  const Operator load(product(), {value(Function{space, y}), weight()}, {value(space)});
  EXPECT_TRUE(fails_with([&] { Operator::sum({load, writes}).apply(x, x); }, {"its input vector"}));
}

TEST(LibraryErrors, ThingsThatOnlyAgreeInTheirCountsAreRefused) {
  const Device device("serial");
  const Mesh slab = Mesh::box(2, 2, 1);
  const Space floor = Space(device, slab, 1).on_faces(slab.face_group("zmin").faces);
  const Function solid = coordinates(device, slab, floor.basis().rule());
  EXPECT_TRUE(
      fails_with([&] { (void)helmholtz(floor, solid, {}); }, {"2 dimensions", "geometry 3"}));
  const Basis gauss(1, 1, Quadrature::gauss(3)), lobatto(1, 2, Quadrature::lobatto(3));
  EXPECT_TRUE(fails_with([&] { (void)Basis::projection(gauss, lobatto); }, {"different rules"}));
  const Operator passive(product(), {weight(floor.basis()), weight()},
                         {stored(PointData(floor, 1))});
  EXPECT_TRUE(fails_with([&] { (void)point_block_jacobi(passive); }, {"active input"}));
}

TEST(LibraryErrors, NameTheirCause) {
  const Device device("serial");
  EXPECT_TRUE(fails_with(
      [&] {
        (void)Restriction::from_offsets(device, 2, Indices{0, 3}, 2, 3, 6);
      },
      {"node 1 of element 0", "offset 3", "6 entries"}));
  EXPECT_TRUE(fails_with(
      [&] {
        (void)Restriction::strided(device, 2, 2, 1, {1, 1, 3}, 4);
      },
      {"entry 4", "4 entries"}));
  EXPECT_TRUE(fails_with(
      [&] {
        (void)Restriction::point_lists(device, Indices{0, 2, 1}, Indices{0}, 1, 1);
      },
      {"starts"}));
  EXPECT_TRUE(fails_with(
      [] {
        Basis({2, Conformity::hdiv, 3, 1, Vector(3), Vector(3)});
      },
      {"values", "2 x 1 points x 3 nodes"}));
  const Space space(device, Mesh::box(1, 1), 1);
  EXPECT_TRUE(fails_with(
      [&] {
        Operator(product(), {curl(space), weight()}, {value(space)});
      },
      {"input 0", "curl"}));
  const Operator square(product(), {value(space), weight()}, {value(space)});
  EXPECT_TRUE(fails_with(
      [&] {
        (void)Operator::sum({square, line_mass(device, {0, 1})});
      },
      {"part 1", "3 entries", "4"}));
  EXPECT_TRUE(fails_with([&] { (void)Operator::sum({square}).inputs(); }, {"sum"}));
  EXPECT_TRUE(fails_with([&] { square.coo_values(device.allocate<double>(3)); }, {"16 entries"}));
  EXPECT_TRUE(fails_with([&] { square.bind_input(0, {}); }, {"input 0", "vector of its own"}));
}

}  // namespace
}  // namespace kiln::test
