// Every pair of counts of nodes and points along an axis, from 2 nodes to 10.
#include <cstdlib>
#include <numeric>

#include "common/devices.hpp"
#include "engine/reference.hpp"

namespace kiln::test {
namespace {

// Mass and diffusion on elements of 0.5 x 2 x 3, of which two make a box of 1 x 2 x 3.
constexpr const char* box_source = R"(
void form(const real* u, const real* du, const real* w, real* v, real* dv) {
  const real sides[3] = {0.5, 2, 3}, volume = 0.375 * w[0];
  v[0] = volume * u[0];
  for (int d = 0; d < 3; ++d) dv[d] = 4 * volume * du[d] / (sides[d] * sides[d]);
})";

class Pairs : public DeviceTest {
 protected:
  /// Fused, each pair is a build of its own: that runs on GPUs, or if KILN_TEST_ROUNDS asks for
  /// more.
  void check(int nodes) {
    const bool is_gpu = device().info().is_gpu;
    if (!is_gpu && GetParam() != "cpu") GTEST_SKIP() << "run on cpu and on GPUs";
    const bool is_fused = is_gpu || std::getenv("KILN_TEST_ROUNDS") != nullptr;
    const Mesh mesh = Mesh::box(2, 1, 1);
    const Numbering numbering = number_nodes(mesh, nodes - 1);
    // K 1 = 0, so (M + K) 1 is made of Lobatto's weights, and sums to the volume.
    const Vector weights = Basis(3, nodes - 1, Quadrature::lobatto(nodes)).weights();
    Vector expected(numbering.node_count);
    for (std::size_t k = 0; k < numbering.element_nodes.size(); ++k) {
      expected[numbering.element_nodes[k]] += 0.375 * weights[k % weights.size()];
    }
    for (int points = nodes; points <= nodes + 5; ++points) {
      SCOPED_TRACE(testing::Message() << nodes << " nodes, " << points << " points");
      const Space space(device(), mesh, numbering, Quadrature::gauss(points));
      const Operator a({Source("box.h", box_source), "form"},
                       {value(space), gradient(space), weight()}, {value(space), gradient(space)},
                       {.tuning = {is_fused ? Schedule::automatic : Schedule::unfused}});
      const Vector found = applied(a, Vector(space.size(), 1));
      EXPECT_NEAR(std::accumulate(found.begin(), found.end(), 0.0), 6, 1e-11);
      EXPECT_LT(relative_error(found, expected), 1e-10);
    }
  }
};
KILN_ON_EVERY_BACKEND(Pairs);

TEST_P(Pairs, IntegrateWithTwoToFourNodes) {
  for (const int nodes : {2, 3, 4}) check(nodes);
}

TEST_P(Pairs, IntegrateWithFiveToSevenNodes) {
  for (const int nodes : {5, 6, 7}) check(nodes);
}

TEST_P(Pairs, IntegrateWithEightNodes) { check(8); }
TEST_P(Pairs, IntegrateWithNineNodes) { check(9); }
TEST_P(Pairs, IntegrateWithTenNodes) { check(10); }

}  // namespace
}  // namespace kiln::test
