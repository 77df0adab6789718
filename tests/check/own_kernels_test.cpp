// The check device finds nothing in Kiln's own kernels, and computes their right results.
#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "kiln/cg.hpp"
#include "kiln/forms.hpp"

namespace kiln::test {
namespace {

/// Five elements, so that no batch is full, in a shape whose volume is 3/2.
Mesh wedge(int dimension) {
  return (dimension == 2 ? Mesh::box(5, 1) : Mesh::box(5, 1, 1)).moved([](const Position& p) {
    return Position{p[0], p[1] * (1 + p[0]), p[2]};
  });
}

/// With u = x, the energy of k = 2 and c = 3 is 2 * 3/2 + 3 * 7/12.
void expect_clean(const Device& device, int dimension, int order, const Quadrature& rule,
                  GeometryMode mode, const OperatorOptions& options) {
  SCOPED_TRACE(testing::Message() << dimension << "D, order " << order << ", "
                                  << options.tuning.to_string());
  const Mesh mesh = wedge(dimension);
  const Numbering numbering = number_nodes(mesh, order);
  const Space space(device, mesh, numbering, rule);
  const Operator a = helmholtz(space, coordinates(device, mesh, rule), {2.0, 3.0, mode}, options);
  const std::vector<double> xyz = node_coordinates(mesh, numbering, space.basis().nodes());
  std::vector<double> u;
  for (std::size_t i = 0; i < xyz.size(); i += dimension) u.push_back(xyz[i]);

  const Buffer<double> result = device.allocate<double>(u.size());
  a.apply(device.upload(u), result);
  EXPECT_NEAR(std::inner_product(u.begin(), u.end(), result.download().begin(), 0.0), 4.75, 1e-12);
  if (order > 2) return;
  const Buffer<double> diagonal = device.allocate<double>(u.size());
  a.diagonal(diagonal);
  for (const double entry : diagonal.download()) EXPECT_GT(entry, 0);
}

TEST(OwnKernels, GpuSchedules) {
  const Device device("check:0");
  for (const int dimension : {2, 3}) {
    const auto expect = [&](int order, const Quadrature& rule, GeometryMode mode,
                            const char* tuning, OperatorOptions options = {}) {
      options.tuning = Tuning::parse(tuning);
      expect_clean(device, dimension, order, rule, mode, options);
    };
    using enum GeometryMode;
    expect(1, Quadrature::gauss(3), stored, "schedule=threads");
    expect(1, Quadrature::gauss(2), recomputed, "schedule=threads");
    expect(2, Quadrature::gauss(4), stored, "schedule=lines,batch=2,padding=1,prefetch=1");
    expect(2, Quadrature::gauss(3), recomputed, "schedule=lines");
    expect(3, Quadrature::lobatto(4), stored, "schedule=lines,batch=1,padding=0");
    expect(3, Quadrature::gauss(4), stored, "schedule=lines", {.deterministic = true});
    expect(3, Quadrature::gauss(4), stored, "schedule=lines", {.shared_memory_bytes = 100});
    expect(7, Quadrature::lobatto(8), stored, "schedule=lines,tensor_cores=1");
  }
}

TEST(OwnKernels, CpuSchedule) {
  const Device device("check:1");
  for (const int dimension : {2, 3}) {
    expect_clean(device, dimension, 2, Quadrature::gauss(4), GeometryMode::stored, {});
    expect_clean(device, dimension, 3, Quadrature::lobatto(4), GeometryMode::recomputed, {});
    expect_clean(device, dimension, 3, Quadrature::gauss(4), GeometryMode::stored,
                 {.deterministic = true});
  }
}

TEST(OwnKernels, Solver) {
  // -div(k grad u) + u = 2 has the solution 2, at which one node is fixed.
  for (const char* name : {"check:0", "check:1"}) {
    const Device device(name);
    const Mesh mesh = wedge(2);
    const Space space(device, mesh, 1);
    const Function geometry = coordinates(device, mesh, space.basis().rule());
    const Buffer<double> load = device.allocate<double>(space.size());
    load.zero();
    add_load(space, geometry, 2.0, load);
    std::vector<double> start(space.size());
    start[0] = 2;
    const Function u{space, device.upload(start)};
    const ConjugateGradient solver(helmholtz(space, geometry, {"1 + x", 1.0}), std::array{0});
    EXPECT_TRUE(solver.solve(load, u.values).converged());
    EXPECT_NEAR(integrate(geometry, u, "u"), 3, 1e-9) << name;
  }
}

}  // namespace
}  // namespace kiln::test
