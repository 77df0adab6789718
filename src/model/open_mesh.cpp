#include "model/open_mesh.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kiln/locate.hpp"
#include "kiln/runtime/require_memory.hpp"
#include "model/data.hpp"

namespace kiln::model {
namespace {

/// The solution and the load; conjugate gradients' residual, direction, product, and diagonal or
/// preconditioned residual; and three that check the error.
constexpr int vectors = 9;
/// The vectors of floats on a level of multigrid.
constexpr int level_vectors = 6;

constexpr int usual_order = 4;

/// What decides how much memory a problem takes. It is known before a box is made.
struct Size {
  int dimension = 3;
  int geometry_order = 1;
  int order = 1;
  double elements = 0;
  double cubes = 0;  ///< As many tensor cells have as many nodes.
};

/// It errs on the low side, so that nothing that fits is refused.
void check_memory(const Device& device, const Size& size, const fe::Conduction& problem) {
  const int d = size.dimension;
  const auto count = [&](int side) { return size.cubes * std::pow(side, d); };
  const double mesh = 8 * d * count(size.geometry_order) + 4 * count(size.geometry_order + 1);
  const double indices = 4 * count(size.order + 1);
  const double vector = 8 * count(size.order);
  const int factors = size.geometry_order == 1 ? 0 : d * (d + 1) / 2;
  double on_device = mesh + indices + vectors * vector + 8 * factors * count(size.order + 1);
  double on_host = mesh + 2 * indices + 3 * vector;
  if (problem.preconditioner == "multigrid") {
    if (size.order > 1) {
      on_device += level_vectors * vector / 2 + 4 * factors * count(size.order + 1);
    }
    // Order 1 as a sparse matrix, or the elements' matrices from which that is summed.
    on_device += 12 * count(3);
    if (device.info().has_separate_memory) on_host += 16 * count(4);
  }
  const std::string what = fmt::format("{:.0f} elements of --order {}", size.elements, size.order);
  require_memory(device, on_device + (device.info().has_separate_memory ? 0 : on_host), what);
  require_host_memory(on_host, what);
}

double cubes_in(const Mesh& mesh) {
  double cubes = 0;
  for (const ElementBlock& block : mesh.blocks()) {
    const std::array<int, 8> in_a_cube{1, 1, 2, 1, 6, 1, 2, 3};
    cubes += 1.0 * block.count / in_a_cube.at(static_cast<std::size_t>(block.shape));
  }
  return cubes;
}

/// A crack is seldom meant, and insulates one side from the other.
void refuse_crack(const Mesh& mesh) {
  const std::optional<Face> face = find_crack(mesh);
  if (!face) return;
  refuse(
      "the mesh touches or overlaps itself without being joined at {}, so nothing would flow "
      "across. Join the bodies before meshing, with BooleanFragments{{ {}{{:}}; Delete; }}{{}}, or "
      "merge nodes that coincide, with Coherence Mesh. If the crack is meant, add --allow-cracks",
      describe_place(mesh, face->element,
                     centre_of(mesh.shape(face->element), mesh.dimension() - 1, face->local)),
      std::array{"Curve", "Surface", "Volume"}.at(mesh.dimension() - 1));
}

}  // namespace

int order_for(const fe::Conduction& problem, const Mesh& mesh) {
  if (problem.order > 0) return problem.order;
  // Such cells are sized by the model's features, so there are many of them.
  const auto is_fine = [](const ElementBlock& block) {
    return block.shape == Shape::tetrahedron || block.shape == Shape::pyramid;
  };
  return std::ranges::any_of(mesh.blocks(), is_fine) ? 3 : usual_order;
}

Mesh open_mesh(const fe::Conduction& problem, const std::string& spec,
               const std::function<Device()>& device, const Comm& comm) {
  const auto check = [&](Size size) {
    const double scale = std::ldexp(1.0, size.dimension * problem.refinements) / comm.size();
    size.elements *= scale;
    size.cubes *= scale;
    check_memory(device(), size, problem);
  };
  const std::vector<std::int64_t> counts = box_counts(spec);
  if (!counts.empty()) {
    const double cubes = std::accumulate(counts.begin(), counts.end(), 1.0, std::multiplies());
    check({static_cast<int>(counts.size()), 1, problem.order > 0 ? problem.order : usual_order,
           cubes, cubes});
    if (problem.refinements == 0) return Mesh::open(spec, comm);
  }
  if (comm.rank() != 0) return Mesh::box(1, 1).partitioned(comm, problem.refinements);
  Mesh whole = Mesh::open(spec);
  if (counts.empty()) {
    for (const std::string& note : whole.notes()) {
      if (problem.note) problem.note(note);
    }
    if (!problem.allows_cracks) refuse_crack(whole);
    if (problem.splits_cells) whole = whole.split();
    check({whole.dimension(), whole.geometry_order(), order_for(problem, whole),
           1.0 * whole.element_count(), cubes_in(whole)});
  }
  return whole.partitioned(comm, problem.refinements);
}

}  // namespace kiln::model
