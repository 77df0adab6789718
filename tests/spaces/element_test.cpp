// Each element on each kind of mesh: its size, its order and its continuity.
#include <gtest/gtest.h>

#include <cmath>

#include "common/fields.hpp"
#include "common/meshes.hpp"
#include "kiln/mesh/topology.hpp"

namespace kiln::test {
namespace {

using namespace fe;
using fe::Function;

class OnCells : public testing::TestWithParam<Cells> {
 protected:
  [[nodiscard]] static std::vector<ElementKind> elements(int order) {
    std::vector<ElementKind> all{lagrange(order), discontinuous(order - 1)};
    if (GetParam() == Cells::lines ||
        (GetParam() >= Cells::prisms && GetParam() != Cells::mixed_flat)) {
      return all;
    }
    all.insert(all.end(), {nedelec(order), raviart_thomas(order)});
    return all;
  }

  /// One more than the degree of the polynomials that an element holds.
  [[nodiscard]] static int rate_of(const ElementKind& kind) {
    return kind.order + (kind.family >= Family::nedelec ? 0 : 1);
  }

  [[nodiscard]] static std::string label(const ElementKind& kind) {
    return "family " + std::to_string(static_cast<int>(kind.family)) + ", order " +
           std::to_string(kind.order);
  }
};

INSTANTIATE_TEST_SUITE_P(Spaces, OnCells, testing::ValuesIn(all_cells()),
                         [](const auto& instance) { return name_of(instance.param); });

/// The derivative that an element controls.
Expr derivative_of(const Expr& u, Family family) {
  if (family == Family::nedelec) return curl(u);
  return family == Family::raviart_thomas ? div(u) : grad(u);
}

double mean_square(const Expr& value, int dimension) {
  double sum = 0;
  for (const double entry : probe(value, scattered_points(dimension, dimension == 3 ? 150 : 1000)))
    sum += entry * entry;
  return sum;
}

TEST_P(OnCells, LagrangeNodesFillALattice) {
  // A step of the grid that is cut about its centre has a second lattice between the first.
  const int n = 2;
  const Mesh mesh = shuffled_mesh(GetParam(), n);
  int centres = GetParam() == Cells::pyramids ? n * n * n : 0;
  if (GetParam() == Cells::mixed_solid) centres = n * n;
  for (int p = 1; p <= 6; ++p) {
    const auto lattice = static_cast<std::int64_t>(std::pow(n * p + 1, mesh.dimension()));
    EXPECT_EQ(FunctionSpace(mesh, lagrange(p)).size(), lattice + centres * p * p * p) << p;
  }
}

TEST(Spaces, VectorElementsHaveTheSizesOfAnExactSequence) {
  const int n = 3;
  for (const Cells cells : {Cells::tetrahedra, Cells::hexahedra}) {
    const Mesh mesh = shuffled_mesh(cells, n);
    for (int p = 1; p <= 3; ++p) {
      const auto size = [&](const ElementKind& kind) { return FunctionSpace(mesh, kind).size(); };
      EXPECT_EQ(size(lagrange(p)) - size(nedelec(p)) + size(raviart_thomas(p)) -
                    size(discontinuous(p - 1)),
                1);
      const int m = n * p;
      const int faces = 12 * n * n * n + 6 * n * n;
      EXPECT_EQ(size(raviart_thomas(p)),
                cells == Cells::hexahedra
                    ? 3 * m * m * (m + 1)
                    : faces * p * (p + 1) / 2 + 3 * n * n * n * (p - 1) * p * (p + 1));
    }
  }
}

TEST_P(OnCells, HoldsItsPolynomials) {
  const Mesh mesh = shuffled_mesh(GetParam(), 2);
  const Expr x = spatial_coordinate(mesh);
  const int d = mesh.dimension();
  for (const ElementKind& kind : elements(4)) {
    SCOPED_TRACE(label(kind));
    const Function u(FunctionSpace(mesh, kind));
    const auto power = [&](int i) {
      return pow(0.3 + x[i] - 0.6 * x[(i + 1) % d], rate_of(kind) - 1);
    };
    std::vector<Expr> entries(d);
    for (int i = 0; i < d; ++i) entries[i] = power(i);
    const Expr exact = u.space().shape().empty() ? power(0) + power(d - 1) : as_vector(entries);
    u.interpolate(exact);
    EXPECT_LT(largest(u - exact, d), 1e-11);
    EXPECT_LT(largest(grad(u - exact), d), 1e-9);
  }
}

TEST_P(OnCells, InterpolationConvergesAtItsOrder) {
  for (const Warp warp : {Warp::distorted, Warp::curved}) {
    const int d = shuffled_mesh(GetParam(), 1).dimension();
    // Solids are too costly to refine until their rates have settled.
    const int n = d == 3 ? 2 : 16 / d;
    const double margin = d == 3 ? 0.65 : 0.25;
    const std::array meshes{shuffled_mesh(GetParam(), n, warp),
                            shuffled_mesh(GetParam(), 2 * n, warp)};
    for (int order = 1; order <= 3; ++order) {
      for (const ElementKind& kind : elements(order)) {
        SCOPED_TRACE(label(kind));
        std::array<std::array<double, 2>, 2> errors{};
        for (int level = 0; level < 2; ++level) {
          const Function u(FunctionSpace(meshes[level], kind));
          const Expr exact = smooth_field(meshes[level], u.space().shape());
          u.interpolate(exact);
          errors[level] = {mean_square(u - exact, d),
                           mean_square(derivative_of(u - exact, kind.family), d)};
        }
        EXPECT_GT(std::log2(errors[0][0] / errors[1][0]) / 2, rate_of(kind) - margin);
        EXPECT_GT(std::log2(errors[0][1] / errors[1][1]) / 2, kind.order - margin);
      }
    }
  }
}

/// For each interior face, a point just inside each of its elements, and its normal there.
struct Straddles {
  explicit Straddles(const Mesh& mesh) {
    const int d = mesh.dimension();
    for (const std::array<Face, 2>& sides : mesh.topology().interior_faces()) {
      const ReferenceCell& cell = reference_cell(mesh.shape(sides[0].element));
      const Point point = cell.embedding(d - 1, sides[0].local)({0.21, 0.37, 0});
      const Point normal = push_forward(Mapping::covariant, mesh.tangents(sides[0].element, point),
                                        cell.outward_normal(sides[0].local));
      const double size = std::hypot(normal[0], normal[1], normal[2]);
      normals.push_back({normal[0] / size, normal[1] / size, normal[2] / size});
      for (const double step : {-1e-7, 1e-7}) {
        points.push_back(mesh.position(sides[0].element, point));
        for (int axis = 0; axis < 3; ++axis) points.back()[axis] += step * normals.back()[axis];
      }
    }
  }

  /// The greatest jumps along the normal and across it, relative to the greatest value.
  [[nodiscard]] std::array<double, 2> jumps(const Expr& vector) const {
    const std::vector<double> values = probe(vector, points);
    const std::size_t d = vector.entries().size();
    std::vector<double> along(normals.size());
    std::vector<double> across;
    for (std::size_t f = 0; f < normals.size(); ++f) {
      const auto jump = [&](std::size_t c) {
        return values[2 * f * d + c] - values[(2 * f + 1) * d + c];
      };
      for (std::size_t c = 0; c < d; ++c) along[f] += jump(c) * normals[f][c];
      for (std::size_t c = 0; c < d; ++c) across.push_back(jump(c) - along[f] * normals[f][c]);
    }
    return {largest(along) / largest(values), largest(across) / largest(values)};
  }

  std::vector<Position> points;
  std::vector<Point> normals;
};

TEST_P(OnCells, TracesOfAnyFunctionAreContinuous) {
  const Mesh mesh = shuffled_mesh(GetParam(), 2, Warp::curved);
  const Straddles straddles(mesh);
  for (const int order : {1, 2, 3, 4}) {
    for (ElementKind kind : elements(order)) {
      SCOPED_TRACE(label(kind));
      if (kind.family < Family::nedelec) kind.shape = {mesh.dimension()};
      const auto [along, across] = straddles.jumps(random_function({mesh, kind}));
      const bool is_lagrange = kind.family == Family::lagrange;
      EXPECT_EQ(along < 1e-4, is_lagrange || kind.family == Family::raviart_thomas) << along;
      if (mesh.dimension() == 1) continue;
      EXPECT_EQ(across < 1e-4, is_lagrange || kind.family == Family::nedelec) << across;
    }
  }
}

}  // namespace
}  // namespace kiln::test
