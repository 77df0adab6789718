// An operator on the parts of a mesh against the same operator on the whole, on each rank alone.
#include <algorithm>
#include <cmath>

#include "kiln/boundary.hpp"
#include "kiln/cg.hpp"
#include "kiln/forms.hpp"
#include "kiln/transfer.hpp"
#include "world.hpp"

namespace kiln::test {
namespace {

constexpr int order = 3;

/// The same program for a whole mesh and for a part. The large reaction keeps solves short.
struct Problem {
  Problem(const Device& device, const Mesh& on, const OperatorOptions& options)
      : mesh(on),
        numbering(number_nodes(mesh, order)),
        space(device, mesh, numbering, Quadrature::gauss(order + 2)),
        geometry(coordinates(device, mesh, space.basis().rule())),
        a(helmholtz(space, geometry, {1.0, 3000.0, GeometryMode::stored}, options)) {
    const std::vector<double> places = node_coordinates(mesh, numbering, space.basis().nodes());
    std::vector<double> values(numbering.node_count);
    for (std::size_t i = 0; i < values.size(); ++i) {
      values[i] = std::sin(9 * places[2 * i] + 5 * places[2 * i + 1]);
    }
    x = device.upload(values);
  }

  [[nodiscard]] Buffer<double> copy_of_x() const { return x.device().upload(x.download()); }

  /// The nodes of one boundary face, which all other ranks leave out.
  [[nodiscard]] std::vector<std::int32_t> nodes_of(Face whole_face) const {
    std::vector<std::int32_t> nodes;
    for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
      if (mesh.whole_element(element) != whole_face.element) continue;
      for (const int place : face_nodes(2, order, whole_face.local)) {
        nodes.push_back(static_cast<std::int32_t>(space.restriction().position(element, place)));
      }
    }
    return nodes;
  }

  Mesh mesh;
  Numbering numbering;
  Space space;
  Function geometry;
  Operator a;
  Buffer<double> x;
};

class Operators : public OnRanks {
 protected:
  /// `compute` gives a vector of the problem's space.
  template <class Compute>
  void expect_same(const Problem& whole, const Problem& part, const char* what, Compute compute) {
    const std::vector<double> expected = compute(whole).download();
    const std::vector<double> result = compute(part).download();
    const Restriction& here = part.space.restriction();
    int wrong = 0;
    for (std::int32_t element = 0; element < part.mesh.element_count(); ++element) {
      const auto there = static_cast<std::int32_t>(part.mesh.whole_element(element));
      for (int node = 0; node < here.nodes_per_element(); ++node) {
        const double value = expected[whole.space.restriction().position(there, node)];
        const double error = std::abs(result[here.position(element, node)] - value);
        if (!(error < 1e-9 * (1 + std::abs(value)))) ++wrong;
      }
    }
    EXPECT_EQ(wrong, 0) << what;
  }

  void expect_same_operators(const Problem& whole, const Problem& part) {
    expect_same(whole, part, "apply", [](const Problem& p) {
      Buffer<double> y = p.copy_of_x();
      p.a.apply(p.x, y);
      return y;
    });
    expect_same(whole, part, "apply_add", [](const Problem& p) {
      Buffer<double> y = p.copy_of_x();
      p.a.apply_add(p.x, y);
      return y;
    });
    for (const Face face :
         {whole.mesh.boundary_faces().front(), whole.mesh.boundary_faces().back()}) {
      expect_same(whole, part, "solve", [&](const Problem& p) {
        Buffer<double> u = p.copy_of_x();
        const ConjugateGradient solver(p.a, p.nodes_of(face));
        EXPECT_TRUE(solver.solve(p.x, u, {.rtol = 1e-13}).converged());
        return u;
      });
    }
  }
};

TEST_F(Operators, ActAsOnTheWhole) {
  for (const char* spec : {"box:9x7", "box:2x2"}) {
    SCOPED_TRACE(spec);
    const Problem whole(device, Mesh::open(spec), {});
    const Problem part(device, Mesh::open(spec, world), {});
    expect_same_operators(whole, part);
    EXPECT_NEAR(integrate(part.geometry, 1.0), 1, 1e-12);
    expect_same(whole, part, "add_diagonal", [](const Problem& p) {
      Buffer<double> y = p.copy_of_x();
      p.a.add_diagonal(y);
      return y;
    });
    expect_same(whole, part, "a sum with a boundary term", [](const Problem& p) {
      const std::span<const Face> faces = p.mesh.face_group("xmax").faces;
      const Operator robin = helmholtz(p.space.on_faces(faces), p.geometry.on_faces(faces),
                                       {0.0, 3.0, GeometryMode::stored});
      Buffer<double> y = p.copy_of_x();
      const Buffer<double> on_faces = p.copy_of_x();
      robin.apply(p.x, on_faces);
      Operator::sum({p.a, robin}).apply(on_faces, y);
      return y;
    });
    expect_same(whole, part, "down an order and up again", [&](const Problem& p) {
      const Space coarse(device, p.mesh, 1);
      const Transfer transfer = order_transfer(coarse, p.space);
      const auto low = device.allocate<double>(coarse.size());
      Buffer<double> y = p.copy_of_x();
      transfer.to_coarse.apply(p.x, low);
      transfer.to_fine.apply_add(low, y);
      return y;
    });
  }
}

TEST_F(Operators, OverlapMessagesUnderTheScheduleOfAGpu) {
  const Mesh mesh = Mesh::read("examples/meshes/plate.msh");
  expect_same_operators(
      Problem(device, mesh, {}),
      Problem(device, mesh.partitioned(world), {.tuning = {.schedule = Schedule::lines}}));
}

// A rank with no such face must still set the boundary value on its copy of a corner.
TEST_F(OnRanks, EntriesOnFacesIncludeTheCopiesOnOtherRanks) {
  const Mesh part = Mesh::box(size, 1).partitioned(world);
  const Numbering numbering = number_nodes(part, 1);
  const Space space(device, part, numbering, Quadrature::gauss(2));
  std::vector<Face> first_floor;
  if (part.whole_element(0) == 0) first_floor.push_back({0, 2});
  const std::vector<double> xy = node_coordinates(part, numbering, space.basis().nodes());
  std::vector<std::int32_t> expected;
  for (std::int32_t node = 0; node < numbering.node_count; ++node) {
    if (xy[2 * node] * size < 1.5 && xy[2 * node + 1] == 0) expected.push_back(node);
  }
  EXPECT_EQ(entries_on_faces(space, first_floor), expected);
}

TEST_F(OnRanks, ARankWithNoVectorsJoinsInASolveOfTinyData) {
  const std::size_t entries = rank == 0 ? 1 : 0;
  const LinearOperator identity =
      LinearOperator(device, entries, [](const Memory& x, const Memory& y) {
        y.copy_from(x);
      }).with_gather_scatter({device, world, std::vector<std::int64_t>(entries, -1)});
  const auto b = rank == 0 ? device.upload(std::vector{1e-200}) : Buffer<double>();
  const auto x = rank == 0 ? device.upload(std::vector{0.0}) : Buffer<double>();
  EXPECT_EQ(ConjugateGradient(identity, {}, Preconditioner::none).solve(b, x).iterations, 1);
  EXPECT_EQ(x.download(), b.download());
}

}  // namespace
}  // namespace kiln::test
