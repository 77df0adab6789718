// A space on the parts of a mesh must be the space on the whole.
#include <cmath>
#include <filesystem>

#include "common/errors.hpp"
#include "common/fields.hpp"
#include "common/meshes.hpp"
#include "common/scratch.hpp"
#include "kiln/fem/constraints.hpp"
#include "world.hpp"

namespace kiln::test {
namespace {

using namespace fe;
using fe::Function;

class Spaces : public OnRanks {
 protected:
  /// Whether every copy of an entry holds its owner's bits.
  [[nodiscard]] static bool is_consistent(const GatherScatter& joined, const Function& u) {
    const Function owners = u.copy();
    joined.copy_from_owners(owners.values());
    return owners.values().download() == u.values().download();
  }

  static void expect_alike(const Expr& a, const Expr& b, std::span<const Position> points) {
    std::vector<double> gaps = probe(a, points);
    const std::vector<double> others = probe(b, points);
    for (std::size_t i = 0; i < gaps.size(); ++i) gaps[i] -= others[i];
    EXPECT_LT(largest(gaps), 1e-10);
  }
};

TEST_F(Spaces, InterpolateAndSaveAsOnOneRank) {
  const ScratchFolder folder;
  std::string path = folder.path() + "/u.kiln";
  world.broadcast(path);
  for (const Cells cells :
       {Cells::mixed_flat, Cells::tetrahedra, Cells::hexahedra, Cells::mixed_solid}) {
    SCOPED_TRACE(name_of(cells));
    std::vector<ElementKind> fields{lagrange(3, {2}), discontinuous(1)};
    if (cells != Cells::mixed_solid) fields.insert(fields.end(), {nedelec(2), raviart_thomas(2)});
    const auto interpolant = [&](const Comm& comm) {
      const Mesh mesh = shuffled_mesh(cells, 3, Warp::curved, comm);
      Function u(FunctionSpace(mesh, fields, {device}));
      u.interpolate(smooth_field(mesh, u.space().shape()) *
                    by_material(mesh, {{"left", 1}, {"right", -2}}));
      return u;
    };
    const Function part = interpolant(world), whole = interpolant({});
    const std::vector<Position> points = scattered_points(whole.space().mesh().dimension(), 60);
    EXPECT_EQ(part.space().size(), whole.space().size());
    EXPECT_TRUE(is_consistent(part.space().gather_scatter(), part));
    expect_alike(part, whole, points);

    part.save(path);
    const Function gathered(whole.space());
    gathered.load(path);
    expect_alike(gathered, whole, points);
    world.barrier();
    if (rank == 0) random_function(whole.space()).save(path);
    part.load(path);
    EXPECT_TRUE(is_consistent(part.space().gather_scatter(), part));
    expect_alike(part, random_function(whole.space()), points);
  }
}

TEST_F(Spaces, ConstrainAsOnOneRank) {
  const Mesh bent = sector(Cells::tetrahedra, 3, 1);
  const auto constrained = [&](const Mesh& mesh) {
    const FunctionSpace space(mesh, {lagrange(2, {3}), lagrange(2)}, {device});
    const Expr x = spatial_coordinate(mesh);
    const Constraints constraints(space, {Dirichlet::normal(space.sub(0), x[2], "all"),
                                          {space.sub(0), x, "zmin"},
                                          {space.sub(1), 4, "x_axis"}});
    Function w(space);
    w.interpolate(as_vector({-x[1], x[0], x[2], x[2]}));
    constraints.to_axes(w.values());
    constraints.impose(w.values());
    EXPECT_TRUE(is_consistent(constraints.gather_scatter(), w));
    constraints.from_axes(w.values());
    return w;
  };
  std::vector<Position> points = scattered_points(3, 200);
  for (Position& p : points) {
    const double radius = 0.51 + 0.48 * p[0];
    p = {radius * std::cos(p[1]), radius * std::sin(p[1]), p[2]};
  }
  const Function part = constrained(bent.partitioned(world).with_ghosts()),
                 whole = constrained(bent);
  EXPECT_EQ(part.space().size(), 4 * 7 * 6 * 7);
  expect_alike(part, whole, points);
}

TEST_F(Spaces, ThrowOnAllRanksAndWriteAPieceEach) {
  const Mesh mesh = shuffled_mesh(Cells::triangles, 4, Warp::none, world);
  const Expr x = spatial_coordinate(mesh);
  const Function u(FunctionSpace(mesh, lagrange(2), {device}));
  EXPECT_TRUE(fails_with([&] { u.interpolate(1 / inner(x, x)); }, {"not finite at (0, 0, 0)"}));
  EXPECT_TRUE(fails_with([&] { u.load("no such file"); }, {"no such file"}));
  EXPECT_EQ(world.total(std::ssize(vtk_grid({{"u", u}}).types)), 32);

  const ScratchFolder folder;
  std::string stem = folder.path() + "/run";
  world.broadcast(stem);
  Series(stem + ".pvd").write(0, {{"u", u}});
  EXPECT_TRUE(std::filesystem::exists(stem + (size > 1 ? "_000000.pvtu" : "_000000.vtu")));
  world.barrier();
}

}  // namespace
}  // namespace kiln::test
