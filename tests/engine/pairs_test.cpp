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
  /// Fused, each pair is a build of its own. A CPU fuses one for each count of nodes, some as a GPU
  /// would, unless KILN_TEST_ROUNDS asks for more.
  [[nodiscard]] Schedule schedule_for(int nodes, int points) const {
    if (device().info().is_gpu) return Schedule::automatic;
    if (points == nodes + nodes / 2) return nodes % 3 == 0 ? Schedule::lines : Schedule::automatic;
    return std::getenv("KILN_TEST_ROUNDS") != nullptr ? Schedule::automatic : Schedule::unfused;
  }

  void check(int nodes) {
    if (!device().info().is_gpu && GetParam() != "cpu") GTEST_SKIP() << "run on cpu and on GPUs";
    const Mesh mesh = Mesh::box(2, 1, 1);
    const Numbering numbering = number_nodes(mesh, nodes - 1);
    // K 1 = 0, so (M + K) 1 is made of Lobatto's weights.
    const Quadrature lobatto = Quadrature::lobatto(nodes);
    const Vector weights = Basis(3, nodes - 1, lobatto).weights();
    Vector expected(numbering.node_count), xyz(numbering.node_count);
    for (int k = 0, size = nodes * nodes * nodes; k < 2 * size; ++k) {
      const auto along = [&](int step) { return (1 + lobatto.points[k / step % nodes]) / 2; };
      expected[numbering.element_nodes[k]] += 0.375 * weights[k % size];
      xyz[numbering.element_nodes[k]] =
          0.5 * (along(1) + (k < size ? 0 : 1)) * 2 * along(nodes) * 3 * along(nodes * nodes);
    }
    for (int points = nodes; points <= nodes + 5; ++points) {
      SCOPED_TRACE(testing::Message() << nodes << " nodes, " << points << " points");
      const Space space(device(), mesh, numbering, Quadrature::gauss(points));
      const Schedule schedule = schedule_for(nodes, points);
      const Operator a({Source("box.h", box_source), "form"},
                       {value(space), gradient(space), weight()}, {value(space), gradient(space)},
                       {.tuning = {schedule}});
      EXPECT_EQ(a.tuning().schedule == Schedule::unfused, schedule == Schedule::unfused);
      EXPECT_LT(relative_error(applied(a, Vector(space.size(), 1)), expected), 1e-10);
      // The integrals of the squares of x y z, and of its three derivatives.
      const Vector image = applied(a, xyz);
      EXPECT_NEAR(std::inner_product(xyz.begin(), xyz.end(), image.begin(), 0.0),
                  8 + 24 + 6 + 8.0 / 3, 1e-9);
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
