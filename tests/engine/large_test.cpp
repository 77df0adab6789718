// What only large problems reach.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>

#include "common/devices.hpp"
#include "engine/reference.hpp"
#include "kiln/engine/element_basis.hpp"
#include "kiln/evaluator.hpp"
#include "kiln/operator.hpp"

namespace kiln::test {
namespace {

class LargeProblems : public DeviceTest {
 protected:
  /// Where nodes are the points, the mass matrix is diagonal. A CPU gets `least` entries.
  void check_mass(Schedule schedule, int order, int components, bool is_shuffled, double least) {
    SCOPED_TRACE(testing::Message() << "order " << order << ", " << components << " components");
    const double entries = device().info().is_gpu ? 4e4 * device().info().compute_units : least;
    const int side = static_cast<int>(std::cbrt(entries / components) / order) + 1;
    Numbering numbering = number_nodes(Mesh::box(side, side, side + 1), order);
    if (is_shuffled) {
      // Within runs, so that the highest node reached still grows. No element has the last few.
      numbering.node_count += 5;
      std::vector<std::int32_t> renumbered(numbering.node_count);
      std::iota(renumbered.begin(), renumbered.end(), 0);
      std::mt19937 random(3);
      for (auto run = renumbered.begin(); renumbered.end() - run > 5000; run += 5000) {
        std::shuffle(run, run + 5000, random);
      }
      for (std::int32_t& node : numbering.element_nodes) node = renumbered[node];
    }
    const Basis basis(3, order, Quadrature::lobatto(order + 1));
    const Space space(
        Restriction::indexed(device(), basis, numbering.element_nodes, numbering.node_count,
                             components, ComponentOrder::interleaved),
        basis);
    const Source mass("mass.h",
                      "void mass(const real* u, const real* w, real* v) {\n"
                      "  for (int c = 0; c < C; ++c) v[c] = *w * u[c];\n}");
    const Operator a({mass, "mass", {.defines = {{"C", components}}}}, {value(space), weight()},
                     {value(space)}, {.tuning = {schedule}});

    const Vector x = random_vector(space.size(), 1), weights = basis.weights();
    Vector expected(x.size());
    for (std::size_t slot = 0; slot < numbering.element_nodes.size(); ++slot) {
      const std::size_t first = std::size_t{1} * numbering.element_nodes[slot] * components;
      for (std::size_t i = first; i < first + components; ++i) {
        expected[i] += weights[slot % weights.size()] * x[i];
      }
    }
    const auto input = device().upload(x);
    const auto y = poisoned(device(), x.size());
    for (int turn = 0; turn < 3; ++turn) {
      a.apply(input, y);
      EXPECT_LT(relative_error(y.download(), expected), 1e-14);
    }
    const Graph graph = device().capture([&] { a.apply(input, y); });
    graph.replay();
    graph.replay();
    a.apply(input, y);
    a.apply_add(input, y);
    for (double& entry : expected) entry *= 2;
    EXPECT_LT(relative_error(y.download(), expected), 1e-14);
  }

  /// Against the basis's whole matrix, in the first block and the last.
  void check_evaluator(const Basis& basis, Evaluation evaluation, std::size_t blocks) {
    const std::size_t nodes = basis.nodes_per_element(), points = basis.points_per_element();
    const Vector matrix = basis.matrix(evaluation);
    const std::size_t rows = matrix.size() / nodes;
    const Vector u = random_vector(blocks * nodes, 1);
    const auto at_nodes = device().upload(u);
    const auto at_points = poisoned(device(), blocks * rows);
    const Evaluator evaluator(device(), basis);
    evaluator.evaluate(evaluation, at_nodes, at_points);
    evaluator.evaluate(evaluation, at_nodes, at_points, /*add=*/true);
    evaluator.integrate(evaluation, at_points, at_nodes, /*add=*/true);
    for (const std::size_t block : {std::size_t{0}, blocks - 1}) {
      Vector values(rows), found, back(&u[block * nodes], &u[block * nodes] + nodes);
      for (std::size_t i = 0; i < matrix.size(); ++i) {
        values[i / nodes] += 2 * matrix[i] * u[block * nodes + i % nodes];
      }
      for (std::size_t i = 0; i < matrix.size(); ++i)
        back[i % nodes] += matrix[i] * values[i / nodes];
      for (std::size_t k = 0; k < rows / points; ++k) {
        std::ranges::copy(at_points.slice((k * blocks + block) * points, points).download(),
                          std::back_inserter(found));
      }
      EXPECT_LT(relative_error(found, values), 1e-13);
      EXPECT_LT(relative_error(at_nodes.slice(block * nodes, nodes).download(), back), 1e-13);
    }
  }
};
KILN_ON_EVERY_BACKEND(LargeProblems);

TEST_P(LargeProblems, AnApplyOverwritesAllOfItsOutput) {
  check_mass(Schedule::lines, 2, 3, false, 9e5);
  check_mass(Schedule::lines, 3, 1, true, 1e5);
  check_mass(Schedule::threads, 1, 2, false, 4e4);
}

TEST_P(LargeProblems, ABasisIsAppliedAsItsMatrix) {
  check_evaluator(Basis(3, 6, Quadrature::gauss(6)), Evaluation::gradient, 7501);
  check_evaluator(Basis(2, 9, Quadrature::gauss(12)), Evaluation::value, 24001);
  const fe::Element element(fe::Family::lagrange, Shape::triangle, 6);
  check_evaluator(to_basis(element, fe::quadrature(Shape::triangle, 11)), Evaluation::value, 90001);
}

}  // namespace
}  // namespace kiln::test
