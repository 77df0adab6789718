// Point functions, fields and threads that do not fit an operator.
#include <fmt/core.h>

#include <future>
#include <numeric>
#include <random>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "engine/reference.hpp"
#include "kiln/forms.hpp"
#include "kiln/transfer.hpp"
#include "kiln/vectors.hpp"

namespace kiln::test {
namespace {

class PointFunctions : public testing::Test {
 protected:
  Device device{"check"};
  Mesh mesh = Mesh::box(2, 1);
  Space space{device, mesh, 1, 2};
  Function x = coordinates(device, mesh, space.basis().rule());

  /// u and v have 2 numbers, J has 4 and w has 1.
  [[nodiscard]] Operator make(const std::string& body, const std::string& helpers = "") const {
    const std::string text = fmt::format(
        "{}\nvoid f(const int* n, const real* u, const real* J, const real* w, real* v) {{\n{}\n}}",
        helpers, body);
    return {PointFunction{Source("f.h", text), "f"}.with_context("int", 2),
            {value(space), gradient(x), weight()},
            {value(space)}};
  }

  [[nodiscard]] Vector diagonal_of(const Operator& a) const {
    const auto result = device.allocate<double>(space.size());
    a.diagonal(result);
    return result.download();
  }
};

constexpr const char* helpers = R"(
  typedef struct { real a, b, c; } Triple;
  const int places[3] = {0, 3, 4};
  int place(int i, int j) { if (i > j) return 2 * i + j; return 2 * j + i; }
  real trace(const real* m, int n) { real s = 0; for (int i = 0; i < n; ++i) s += m[i * (n + 1)]; return s; }
  void set(real& to, real from) { to = from; }
  void fill(real* to, int n) { while (n-- > 0) *to++ = 1; }
  real& entry(real* of, int i) { return of[i]; })";

TEST_F(PointFunctions, MayNotReachOutsideAField) {
  const std::vector<std::pair<std::string, std::string>> faults{
      {"v[0] = w[3];", "reads entry 3 of input 2 of 'f' (the weight), which has 1"},
      {"v[0] = u[-1];", "entry -1 of input 0"},
      {"v[2] = 0;", "writes entry 2 of output 0"},
      {"for (int i = 0; i <= 4; ++i) v[0] += J[i];", "entry 4 of input 1"},
      {"int i = 0; do v[i] = 0; while (i++ < 2);", "entry 2 of output 0"},
      {"for (const real* p = J; p != J + 5; ++p) v[0] += *p;", "entry 4 of input 1"},
      {"v[0] = J[place(2, 1)];", "entry 5 of input 1"},
      {"v[0] = J[places[2]];", "entry 4 of input 1"},
      {"v[0] = trace(J, 3);", "entry 4 of input 1"},
      {"fill(v + 1, 2);", "entry 2 of output 0"},
      {"set(v[2], 1);", "entry 2 of output 0"},
      {"entry(v, 2) = 1;", "entry 2 of output 0"},
      {"v[0] = ((const Triple*)u)->c;", "entry 2 of input 0"},
      {"const Triple t = *(const Triple*)u;", "entry 2 of input 0"},
      {"const real (*m)[3] = (const real (*)[3])J; v[0] = m[1][1];", "entry 4 of input 1"},
      {"const real* all[] = {u, J}; v[0] = all[0][2];", "entry 2 of input 0"},
      {"if (u[0] > 0 && u[1] < w[0]) v[0] = w[1];", "entry 1 of input 2"},
      {"if (u[0] == 0) return; v[0] = u[1] > 0 ? 0 : w[1];", "entry 1 of input 2"},
      {"for (int i = 0; i < *n; ++i) v[i] = 0; v[0] = w[1];", "entry 1 of input 2"},
      {"while (true) { v[0] += u[0]; if (v[0] > 9) break; } v[1] = w[1];", "entry 1 of input 2"},
      {"switch (place(0, 1)) { case 1: break; case 2: v[0] = 0; default: v[1] = w[1]; }",
       "entry 1 of input 2"}};
  for (const auto& fault : faults) {
    EXPECT_TRUE(fails_with([&] { (void)make(fault.first, helpers); }, {"f.h:", fault.second}))
        << fault.first;
  }
}

TEST_F(PointFunctions, MustSetEveryOutput) {
  for (const char* body :
       {"v[0] = u[0];", "for (int i = 0; i < 1; ++i) v[i] = u[i];", "fill(v, 1);",
        "v[0] = 0; if (sizeof(real) == 1) v[1] = 0;", "v[0] = 0; return; v[1] = 0;",
        "if (*n) { v[0] = 0; return; } else return; v[1] = 0;", "v[0] = v[1];"}) {
    EXPECT_TRUE(
        fails_with([&] { (void)make(body, helpers); }, {"entry 1 is never set in output 0"}))
        << body;
  }
}

TEST_F(PointFunctions, AreNotRefusedForWhatMayNeverHappen) {
  for (const char* body : {
           "v[0] = v[1] = *n == 3 ? u[2] : 0;",
           "v[0] = v[1] = *n > 2 && u[2] > 0;",
           "fill(v, 2); if (u[0] > 0 && *n > 2) v[2] = 0;",
           "fill(v, 2); if (w[0] < 0) v[2] = 0;",
           "fill(v, 2); if (*n < 3) return; v[2] = 0;",
           "for (int i = 0; i < 3; ++i) { if (i >= *n) continue; v[i] = u[i]; }",
           "for (int i = 0; i < 3; ++i) { if (i == *n) break; v[i] = u[i]; }",
           "for (int i = 0; i < 3; ++i) if ((i < 2) & (u[0] > 0)) v[i] = u[i];",
           "for (int i = 0; i < 3; ++i) if (u[0] > 0 && i < 2) v[i] = u[i];",
           "fill(v, 2); for (int i = 0;; ++i) { if (u[0] < J[i]) return; }",
           "int i = 0; while (u[0] > J[i]) ++i; v[0] = v[1] = J[i];",
           "int k = 9; if (u[0] > 0) k = 1; else k = 2; v[0] = v[1] = J[k];",
           "int k = 9; for (int i = 0; i < *n; ++i) k = i; v[0] = v[1] = J[k];",
           "int a = 9, b = 9; for (int i = 0; i < *n; ++i) { a = b; b = 0; } v[0] = v[1] = J[a];",
           "int k[2] = {9, 9}; k[*n - 2] = 0; v[0] = v[1] = J[k[0]];",
           "int k = 9; int* p = *n ? &k : 0; *p = 0; v[0] = v[1] = J[k];",
           "int k = 9; frexp(w[0], &k); v[0] = v[1] = J[k];",
           "switch (*n) { case 3: v[2] = 0; case 2: v[1] = 0; default: v[0] = 0; }",
           "fill(v, *n);",
           "fill(u[0] > 0 ? v : v + 1, 1);",
           "v[0] = 0; v[1] = modf(u[0], v);",
           "goto end; v[2] = 0; end: fill(v, 2);",
           "*(double2*)v = *(const double2*)u;",
           "const real* end = J + 4; set(v[0], end[-1]); entry(v, 1) = trace(J, 2);",
           "fill(v, 2); for (long i = 0; i < 1000000000000; ++i) v[0] += 1;",
       }) {
    EXPECT_NO_THROW((void)make(body, helpers)) << body;
  }
}

TEST_F(PointFunctions, AreRefusedJustWhenTheirLoopsLeaveTheField) {
  std::mt19937 random(3);
  const auto draw = [&](int least, int most) {
    return std::uniform_int_distribution(least, most)(random);
  };
  for (int trial = 0; trial < 200; ++trial) {
    const int rows = draw(1, 3), columns = draw(1, 3), a = draw(-1, 2), b = draw(-1, 2),
              c = draw(0, 2);
    const int skipped = draw(0, 3);
    bool is_inside = true;
    for (int i = 0; i < rows * columns; ++i) {
      const int index = a * (i / columns) + b * (i % columns) + c;
      is_inside &= i % columns == skipped || (index >= 0 && index < 4);
    }
    const std::string body = fmt::format(
        "v[0] = v[1] = 0; for (int i = 0; i < {}; i++) for (int j = {}; j-- > 0;) {{"
        "  if (j == {}) continue;  v[0] += (J + {} * i)[{} * j + {}]; }}",
        rows, columns, skipped, a, b, c);
    EXPECT_NE(is_inside, static_cast<bool>(fails_with([&] { (void)make(body); }, {"input 1"})))
        << body;
  }
}

TEST_F(PointFunctions, FindZerosInTheirOutputs) {
  const Vector expected = diagonal_of(make("v[0] = w[0] * u[0]; v[1] = 2 * w[0] * u[1];"));
  // A corner's function squared has the integral 4/9 on the reference square.
  EXPECT_NEAR(std::accumulate(expected.begin(), expected.end(), 0.0), 3 * 8 * 4.0 / 9, 1e-13);
  EXPECT_LT(relative_error(
                diagonal_of(make("v[0] += w[0] * u[0]; if (u[1] != 0) v[1] = 2 * w[0] * u[1];")),
                expected),
            1e-15);
}

TEST_F(PointFunctions, HaveAMatrixOnlyIfLinear) {
  for (const char* term : {"u[0] * u[1]", "u[0] - 1", "fabs(u[0])", "u[0] > 0 ? u[0] : 0"}) {
    const Operator a = make(fmt::format("v[0] = u[0]; v[1] = {};", term));
    EXPECT_TRUE(fails_with([&] { (void)diagonal_of(a); }, {"'f' is not linear", "linearize"}))
        << term;
    EXPECT_TRUE(
        fails_with([&] { a.coo_values(device.allocate<double>(a.coo_size())); }, {"not linear"}))
        << term;
  }
  EXPECT_EQ(diagonal_of(make("v[0] = u[0]; v[1] = u[1] + (*n - 2) * u[0] * u[0];")),
            diagonal_of(make("v[0] = u[0]; v[1] = u[1];")));
}

TEST(Fields, MustLieOnTheSameElements) {
  const Device device("check");
  const Mesh mesh = Mesh::box(2, 2);
  const Space space(device, mesh, 1);
  const Quadrature& rule = space.basis().rule();
  const Function x = coordinates(device, mesh, rule);
  const Function other = coordinates(device, Mesh::box(4, 1), rule);
  const std::vector<Face>& left = mesh.face_group("xmin").faces;
  const std::vector<Face>& top = mesh.face_group("ymax").faces;
  const auto u = device.allocate<double>(space.size());
  const PointFunction copy{Source("f.h", "void f(const real* a, real* v) { v[0] = a[0]; }"), "f"};

  const auto refuses = [&](const Space& where, const Function& geometry, std::string_view words) {
    EXPECT_TRUE(fails_with([&] { (void)helmholtz(where, geometry, {}); }, {words}));
    EXPECT_TRUE(fails_with([&] { add_load(where, geometry, 1.0, u); }, {words}));
    EXPECT_TRUE(fails_with([&] { (void)integrate(geometry, {where, u}, "u"); }, {words}));
    EXPECT_TRUE(
        fails_with([&] { (void)Operator(copy, {value(geometry)}, {value(where)}); }, {words}));
    EXPECT_TRUE(fails_with(
        [&] { (void)Operator(copy, {stored(PointData(geometry.space, 1))}, {value(where)}); },
        {words}));
  };
  refuses(space, other, "another mesh");
  refuses(space.on_faces(left), x.on_faces(top), "other faces");
  refuses(space.on_faces(left), x.on_faces(std::array{left[1], left[0]}), "other faces");
  EXPECT_TRUE(fails_with([&] { add_load(space, x, other, "p[0]", u); }, {"another mesh"}));
  EXPECT_TRUE(fails_with([&] { (void)order_transfer(space, Space(device, Mesh::box(1, 4), 2)); },
                         {"another mesh"}));

  // The same elements in another shape, or read a second time, are no other mesh.
  const Mesh bent = Mesh::box(2, 2).quadratic().moved([](const Position& p) {
    return Position{p[0], p[1] * (1 + p[0] * p[0]), 0};
  });
  u.write(Vector(space.size(), 1.0));
  EXPECT_NEAR(integrate(coordinates(device, bent, rule), {space, u}, "u"), 4.0 / 3, 1e-14);
}

/// Counts the wrong results of `compute(i, result)` when threads call it at once.
int count_wrong(const Device& device, std::size_t size,
                const std::function<void(int, const Buffer<double>&)>& compute) {
  const auto results_of = [&](int i) {
    std::vector<Vector> all;
    const auto result = device.allocate<double>(size);
    for (int round = 0; round < 20; ++round) {
      compute(i, result);
      all.push_back(result.download());
    }
    return all;
  };
  std::array<std::future<std::vector<Vector>>, 3> futures;
  for (int i = 0; i < 3; ++i) futures.at(i) = std::async(std::launch::async, results_of, i);
  for (const auto& future : futures) future.wait();
  int wrong = 0;
  const auto alone = device.allocate<double>(size);
  for (int i = 0; i < 3; ++i) {
    compute(i, alone);
    const Vector expected = alone.download();
    for (const Vector& result : futures.at(i).get())
      wrong += relative_error(result, expected) < 1e-13 ? 0 : 1;
  }
  return wrong;
}

class Threads : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Threads);

TEST_P(Threads, ShareWhatHasScratchSpace) {
  const Mesh mesh = Mesh::box(48, 48);
  const Space space(device(), mesh, 2);
  std::mt19937 random(1);
  std::vector<Buffer<double>> inputs;
  for (int i = 0; i < 3; ++i) {
    Vector values(space.restriction().size_by_element());
    for (double& value : values) value = std::uniform_real_distribution()(random);
    inputs.push_back(device().upload(values));
  }
  const Operator a = helmholtz(space, coordinates(device(), mesh, space.basis().rule()), {},
                               {.deterministic = true});
  const Operator twice = Operator::sum({a, a});
  EXPECT_EQ(count_wrong(device(), space.size(),
                        [&](int i, const Buffer<double>& y) {
                          if (i == 0) return a.diagonal(y);
                          (i == 1 ? a : twice).apply(inputs[i].slice(0, space.size()), y);
                        }),
            0);

  const Evaluator evaluator(device(), space.basis());
  EXPECT_EQ(count_wrong(device(), std::size_t{16} * mesh.element_count(),
                        [&](int i, const Buffer<double>& y) {
                          evaluator.evaluate(Evaluation::value, inputs[i], y);
                        }),
            0);

  const VectorKernels vectors(device());
  EXPECT_EQ(count_wrong(device(), 1,
                        [&](int i, const Buffer<double>& y) {
                          y.write(Vector{vectors.dot(inputs[i], inputs[i])});
                        }),
            0);

  const Numbering numbering = number_nodes(mesh, 2);
  const std::vector<std::int64_t> labels(numbering.element_nodes.begin(),
                                         numbering.element_nodes.end());
  const GatherScatter joined(device(), Comm(), labels);
  EXPECT_EQ(count_wrong(device(), labels.size(),
                        [&](int i, const Buffer<double>& y) {
                          y.copy_from(inputs[i]);
                          joined.sum(y);
                        }),
            0);
}

TEST_P(Threads, StreamsShareAScratchSpace) {
  const VectorKernels vectors(device());
  const std::size_t size = device().info().is_gpu ? 1 << 22 : 1 << 15;
  const std::array inputs{device().upload(Vector(size, 1.0)), device().upload(Vector(size, 2.0))};
  const auto sums = device().allocate<double>(16);
  device().finish();
  const std::array streams{device().create_stream(), device().create_stream()};
  for (std::size_t i = 0; i < sums.size(); ++i) {
    device().set_stream(streams.at(i % 2));
    vectors.dot(inputs.at(i % 2), inputs.at(i % 2), sums.slice(i, 1));
  }
  device().finish_all();
  const Vector results = sums.download();
  for (std::size_t i = 0; i < results.size(); ++i)
    EXPECT_EQ(results[i], size * (i % 2 == 0 ? 1 : 4)) << i;
}

}  // namespace
}  // namespace kiln::test
