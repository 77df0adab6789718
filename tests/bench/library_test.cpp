// The vector kernels, batched GEMM and the tuner.
#include <cmath>
#include <filesystem>
#include <fstream>
#include <random>

#include "common/devices.hpp"
#include "common/errors.hpp"
#include "common/scratch.hpp"
#include "kiln/gemm.hpp"
#include "kiln/operator.hpp"
#include "kiln/tuner.hpp"
#include "kiln/vectors.hpp"

namespace kiln::test {
namespace {

/// Small whole numbers, whose sums and products are exact in either precision.
template <class Real>
std::vector<Real> whole_numbers(std::size_t count, unsigned seed, int least = -3) {
  std::mt19937 random(seed);
  std::vector<Real> values(count);
  for (Real& value : values) value = static_cast<Real>(least + static_cast<int>(random() % 6));
  return values;
}

template <class Real>
void expect_exact_vector_results(const Device& device, const VectorKernels& kernels,
                                 std::size_t n) {
  SCOPED_TRACE(n);
  const std::vector<Real> w = whole_numbers<Real>(n, 1, 0);
  const std::vector<Real> x = whole_numbers<Real>(n, 2);
  std::vector<Real> y = whole_numbers<Real>(n + 2, 3);
  const Buffer<Real> on_w = device.upload(w);
  const Buffer<Real> on_x = device.upload(x);
  // A slice that is not aligned, with a neighbour on each side that must stay as it is.
  const Buffer<Real> guarded = device.upload(y);
  const Buffer<Real> on_y = guarded.slice(1, n);
  const auto sum = [&](const auto& term) {
    double total = 0;
    for (std::size_t i = 0; i < n; ++i) total += term(w[i], x[i], y[i + 1]);
    return total;
  };
  const auto update = [&](const auto& value) {
    for (std::size_t i = 0; i < n; ++i) y[i + 1] = value(x[i], y[i + 1]);
    EXPECT_EQ(guarded.download(), y);
  };

  EXPECT_EQ(kernels.dot(on_x, on_y), sum([](Real, Real a, Real b) { return a * b; }));
  EXPECT_EQ(kernels.norm(on_x), std::sqrt(sum([](Real, Real a, Real) { return a * a; })));
  EXPECT_EQ(kernels.weighted_norm(on_w, on_x),
            std::sqrt(sum([](Real c, Real a, Real) { return c * a * a; })));
  const double weighted = sum([](Real c, Real a, Real b) { return c * a * b; });
  EXPECT_EQ(kernels.weighted_dot(on_w, on_x, on_y), weighted);
  const Buffer<Real> result = device.upload(std::vector<Real>{99});
  kernels.weighted_dot(on_w, on_x, on_y, result);
  EXPECT_EQ(result.download()[0], weighted);

  const double fused = kernels.axpy_weighted_dot(-1, on_x, on_y, on_w);
  update([](Real a, Real b) { return b - a; });
  EXPECT_EQ(fused, sum([](Real c, Real, Real b) { return c * b * b; }));
  kernels.axpy(2, on_x, on_y);
  update([](Real a, Real b) { return b + 2 * a; });
  kernels.scale(-0.5, on_y);
  update([](Real, Real b) { return -b / 2; });
  kernels.copy(on_x, on_y);
  update([](Real a, Real) { return a; });
}

class Vectors : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Vectors);

TEST_P(Vectors, AreExactOnWholeNumbersAtAwkwardSizes) {
  const VectorKernels kernels(device());
  for (const std::size_t n : {0, 1, 17, 511, 2048, 8192, 8193, 16383, 100'003}) {
    expect_exact_vector_results<double>(device(), kernels, n);
    expect_exact_vector_results<float>(device(), kernels, n);
  }
}

TEST_P(Vectors, NormsSurviveSquaresThatOverflowOrVanish) {
  const VectorKernels kernels(device());
  for (const double unit : {1e-300, 1e-170, 1e170, 1e300}) {
    const auto x = device().upload(std::vector{3 * unit, -4 * unit});
    EXPECT_NEAR(kernels.norm(x) / unit, 5, 1e-14) << unit;
    EXPECT_NEAR(kernels.weighted_norm(device().upload(std::vector{4.0, 4.0}), x) / unit, 10, 1e-14);
  }
  for (const float unit : {1e-36F, 1e36F}) {
    EXPECT_NEAR(kernels.norm(device().upload(std::vector{3 * unit, 4 * unit})) / unit, 5, 1e-5);
  }
  EXPECT_TRUE(std::isnan(kernels.norm(device().upload(std::vector<double>{1, NAN}))));
  EXPECT_EQ(kernels.norm(device().upload(std::vector<double>{1, HUGE_VAL})), HUGE_VAL);
}

TEST_P(Vectors, RefuseOperandsThatDoNotMatch) {
  const VectorKernels kernels(device());
  const auto x = device().allocate<double>(8);
  EXPECT_TRUE(fails_with([&] { (void)kernels.dot(x, x.slice(0, 5)); }, {"dot", "8", "5"}));
  EXPECT_TRUE(
      fails_with([&] { kernels.copy(x, device().allocate<float>(8)); }, {"double", "float"}));
  EXPECT_TRUE(fails_with([&] { kernels.scale(2, device().allocate<int>(8)); }, {"scale", "int"}));
  EXPECT_TRUE(fails_with([&] { kernels.axpy(2, x.slice(0, 4), x.slice(2, 4)); }, {"overlaps"}));
  EXPECT_TRUE(fails_with([&] { kernels.dot(x, x, device().allocate<float>(1)); }, {"one double"}));
}

TEST(VectorSums, AreBitIdenticalAtAnyThreadCount) {
  std::mt19937 random(7);
  std::vector<double> values(300'007);
  for (double& value : values) value = std::normal_distribution()(random);
  std::vector<double> sums;
  for (const char* threads : {"1", "2", "5"}) {
    const ScopedVariable count("OMP_NUM_THREADS", threads);
    const Device device("cpu");
    ASSERT_EQ(device.info().compute_units, std::stoi(threads));
    const auto x = device.upload(values);
    sums.push_back(VectorKernels(device).weighted_dot(x, x, x));
  }
  EXPECT_EQ(sums, std::vector(3, sums[0]));
}

template <class Real>
void expect_exact_products(const Device& device, GemmShape shape, GemmProvider provider) {
  constexpr int count = 3;
  shape.type = element_type_of<Real>();
  const auto [m, n, k, transpose_a, transpose_b, type] = shape;
  SCOPED_TRACE(testing::Message() << m << " x " << n << " x " << k);
  // One A for the whole batch, packed Bs, and Cs with gaps between columns and between matrices.
  const int leading_c = m + 2;
  const int stride_c = leading_c * n + 1;
  const std::vector<Real> a = whole_numbers<Real>(m * k, 1);
  const std::vector<Real> b = whole_numbers<Real>(k * n * count, 2);
  std::vector<Real> c = whole_numbers<Real>(stride_c * count, 3);
  std::vector<Real> poisoned = c;
  for (int entry = 0; entry < count * n * m; ++entry) {
    const int i = entry % m;
    const int j = entry / m % n;
    const int product = entry / (m * n);
    Real sum = 0;
    for (int l = 0; l < k; ++l) {
      sum += a[transpose_a ? l + i * k : i + l * m] *
             b[product * k * n + (transpose_b ? j + l * n : l + j * k)];
    }
    c[product * stride_c + j * leading_c + i] = 2 * sum + 3 * sum;
    poisoned[product * stride_c + j * leading_c + i] = NAN;
  }
  const BatchedGemm gemm(device, shape, provider);
  const MatrixBatch on_a{device.upload(a)};
  const MatrixBatch on_b{device.upload(b), k * n};
  const Buffer<Real> result = device.upload(poisoned);
  gemm(count, 1, on_a, on_b, 0, {result, stride_c, leading_c});
  const Graph graph = device.capture([&] {
    gemm(count, 2, on_a, on_b, 3, {result, stride_c, leading_c});
  });
  graph.replay();
  EXPECT_EQ(result.download(), c);
}

void expect_exact_products(const Device& device, GemmProvider provider) {
  expect_exact_products<double>(device, {8, 8, 8, false, false}, provider);
  expect_exact_products<double>(device, {19, 11, 5, true, false}, provider);
  expect_exact_products<float>(device, {37, 3, 7, false, true}, provider);
  expect_exact_products<double>(device, {1, 9, 2, true, true}, provider);
  expect_exact_products<double>(device, {2, 2, 0, false, false}, provider);
}

class Gemm : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Gemm);

TEST_P(Gemm, OwnKernelIsExact) { expect_exact_products(device(), GemmProvider::okl); }

TEST_P(Gemm, VendorsLibraryIsExact) {
  try {
    EXPECT_NE(BatchedGemm(device(), {1, 1, 1}, GemmProvider::vendor).provider(), "OKL");
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    GTEST_SKIP() << error.what();
  }
  expect_exact_products(device(), GemmProvider::vendor);
  expect_exact_products<double>(device(), {40, 40, 40}, GemmProvider::vendor);
}

TEST_P(Gemm, RefusesMatricesThatDoNotFit) {
  const BatchedGemm gemm(device(), {8, 8, 8}, GemmProvider::okl);
  const auto in = device().allocate<double>(128);
  const auto out = device().allocate<double>(128);
  gemm(0, 1, {}, {}, 0, {});
  EXPECT_TRUE(fails_with([&] { gemm(3, 1, {in}, {in, 64}, 0, {out, 64}); }, {"B", "192", "128"}));
  EXPECT_TRUE(fails_with([&] { gemm(1, 1, {in, 0, 7}, {in}, 0, {out}); }, {"A", "leading"}));
  EXPECT_TRUE(fails_with([&] { gemm(2, 1, {in}, {in}, 0, {out, 63}); }, {"C overlap"}));
  EXPECT_TRUE(fails_with([&] { gemm(1, 1, {in}, {in}, 0, {in}); }, {"overlaps"}));
  EXPECT_TRUE(fails_with([&] { gemm(1, 1, {device().allocate<float>(64)}, {in}, 0, {out}); },
                         {"A", "float"}));
  EXPECT_TRUE(fails_with([&] { BatchedGemm(device(), {1, -1, 1}); }, {"negative"}));
}

TEST(CheckDevice, FindsNoFaultInTheVectorAndGemmKernels) {
  for (const char* name : {"check:0", "check:1"}) {
    const Device device(name);
    expect_exact_vector_results<double>(device, VectorKernels(device), 8193);
    expect_exact_products(device, GemmProvider::okl);
  }
}

class Tuners : public DeviceTest {
  ScratchFolder folder_;
  ScopedVariable cache_{"KILN_CACHE_DIR", folder_.path()};

 protected:
  /// The one file that the tuner has written.
  [[nodiscard]] std::string stored_file() const {
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder_.path())) {
      if (entry.is_regular_file()) return entry.path();
    }
    return {};
  }
};
KILN_ON_EVERY_BACKEND(Tuners);

/// A setting is its own time, or a word, which is rejected.
double seconds_named(const std::string& setting) {
  if (setting == "broken") throw Error(ErrorKind::compilation, "it does not build");
  return std::stod(setting);
}

TEST_P(Tuners, RemembersTheFastestSettingThatWorks) {
  const Tuner tuner(device());
  EXPECT_FALSE(tuner.recall("key"));
  const TuningReport report =
      tuner.search("key", std::vector<std::string>{"3", "broken", "1", "2"}, seconds_named);
  EXPECT_EQ(report.best, "1");
  ASSERT_EQ(report.trials.size(), 4U);
  EXPECT_EQ(report.trials[1].rejection, "it does not build");
  EXPECT_EQ(Tuner(Device(device().name())).recall("key"), "1");
  EXPECT_FALSE(Tuner(Device(GetParam() == "cpu" ? "serial" : "cpu")).recall("key"));
  EXPECT_EQ(tuner.search("noise", std::vector<std::string>{"1", "0.995"}, seconds_named).best, "1");
  tuner.forget("noise");
  EXPECT_EQ(tuner.winners(), (std::map<std::string, std::string>{{"key", "1"}}));
  EXPECT_TRUE(fails_with(
      [&] {
        tuner.search("key", std::vector<std::string>{"broken", "2"}, seconds_named);
      },
      {"does not build"}));
  EXPECT_EQ(tuner.recall("key"), "1");
}

TEST_P(Tuners, ReadsVersionOneAndIgnoresWhatItCannotRead) {
  const Tuner tuner(device());
  tuner.search("a=b", std::vector<std::string>{"1"}, seconds_named);
  const auto recall_from = [&, path = stored_file()](const char* text) {
    std::ofstream(path) << text;
    return tuner.recall("a=b");
  };
  EXPECT_EQ(recall_from("kiln tuning 1\nkey=a=b\nsetting=batch=12\n"), "batch=12");
  EXPECT_EQ(recall_from("kiln tuning 1\r\nkey=a=b\r\nsetting=\r\n"), "");
  EXPECT_FALSE(recall_from("kiln tuning 1\nkey=a=b\nsetting=batch=1"));
  EXPECT_FALSE(recall_from("kiln tuning 2\nkey=a=b\nsetting=batch=12\n"));
  const ScopedVariable nowhere("KILN_CACHE_DIR", "/dev/null/cache");
  EXPECT_EQ(tuner.search("key", std::vector<std::string>{"2", "1"}, seconds_named).best, "1");
}

/// The file's path and key are those that version 1 gave this operator.
TEST(StoredTuning, OfVersionOneAppliesToItsOperator) {
  const ScratchFolder folder;
  const ScopedVariable cache("KILN_CACHE_DIR", folder.path());
  folder.write("tuning/check-62507deea517c9e0cd4035119f3c4aab/671d10d17157573327bc563baa164076.txt",
               "kiln tuning 1\nkey=operator twice 2D order 2 points 4 double a3f954ced473c20f\n"
               "setting=schedule=lines,batch=3,resident=384,padding=1,prefetch=0,tensor_cores=0\n");
  const Space space(Device("check:0"), Mesh::box(2, 2), 2);
  const Source source(
      "twice.okl",
      "void twice(const real* u, const real* du, const real* w, real* v, real* dv) {\n"
      "  v[0] = 2 * w[0] * u[0], dv[0] = w[0] * du[0], dv[1] = w[0] * du[1];\n}");
  const Operator a({source, "twice"}, {value(space), gradient(space), weight()},
                   {value(space), gradient(space)});
  EXPECT_EQ(a.tuning().schedule, Schedule::lines);
  EXPECT_EQ(a.tuning().batch, 3);
  EXPECT_EQ(a.tuning().resident, 384);
}

TEST_P(Tuners, RejectsVariantsOfAKernelThatAreWrongOrDoNotBuild) {
  const TunableKernel kernel{{"add.okl", R"(
    @kernel void add(const int n, double* x) {
      for (int i = 0; i < n; ++i; @tile(32, @outer, @inner)) x[i] += STEP;
    })"},
                             "add",
                             {{"STEP", {"1", "1.25", "(", "2 - 1"}}}};
  const std::vector<double> before(100, 5);
  const auto x = device().upload(before);
  const Tuner tuner(device());
  const TuningReport report = tuner.tune(kernel, [&](const Kernel& add) { add(100, x); }, {x});
  ASSERT_EQ(report.trials.size(), 4U);
  EXPECT_GT(report.trials[0].seconds, 0);
  EXPECT_NE(report.trials[1].rejection.find("entry 0 is 6.25, not 6"), std::string::npos);
  EXPECT_NE(report.trials[2].rejection.find("add.okl"), std::string::npos);
  EXPECT_EQ(report.trials[3].rejection, "");
  EXPECT_EQ(x.download(), before);

  // Whatever is remembered is what gets built.
  tuner.search(tuner.winners().begin()->first, std::vector<std::string>{"STEP=1.25"},
               [](const std::string&) { return 1.0; });
  tuner.build(kernel)(1, x);
  EXPECT_DOUBLE_EQ(x.download()[0], 6.25);
  TunableKernel edited = kernel;
  edited.use = "other";
  tuner.build(edited)(2, x);
  EXPECT_EQ(x.download()[1], 6);
}

}  // namespace
}  // namespace kiln::test
