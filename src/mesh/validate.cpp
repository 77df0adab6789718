#include "mesh/validate.hpp"

#include <cmath>

#include "mesh/jacobian.hpp"
#include "mesh/plane.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// Such faces match no other, so both kinds seem to be boundary.
void check_quadrilaterals(const Arrays& mesh, std::span<const Face> boundary) {
  const Topology::State& topology = *mesh.topology;
  if (topology.dimension < 3) return;
  std::vector<std::pair<std::int32_t, std::int32_t>> edges;
  std::vector<std::pair<decltype(edges)::value_type, std::int32_t>> diagonals;
  for (const auto [element, local] : boundary) {
    const std::vector<int>& corners = topology.cell(element).entities[2][local].vertices;
    const auto ends = [&, row = topology.vertices[element]](int a, int b) {
      return std::pair<std::int32_t, std::int32_t>(std::minmax(row[corners[a]], row[corners[b]]));
    };
    if (corners.size() == 3) edges.insert(edges.end(), {ends(0, 1), ends(0, 2), ends(1, 2)});
    if (corners.size() == 4)
      diagonals.insert(diagonals.end(), {{ends(0, 3), element}, {ends(1, 2), element}});
  }
  if (!diagonals.empty()) sort_distinct(edges);
  for (const auto& [diagonal, element] : diagonals) {
    require(!std::ranges::binary_search(edges, diagonal),
            "the mesh does not conform: a quadrilateral face of element {} meets triangles; join "
            "hexahedra to tetrahedra through pyramids or prisms, or mesh without Recombine",
            mesh.tag(element));
  }
}

}  // namespace

void check_corners(std::span<const std::int32_t> corners, std::int64_t tag) {
  bool repeats = false;
  for (std::size_t i = 1; i < corners.size(); ++i) {
    for (std::size_t j = 0; j < i; ++j) repeats |= corners[i] == corners[j];
  }
  require(!repeats, "element {} is collapsed: two of its corners are the same node", tag);
}

void check_geometry(const Arrays& mesh, std::string_view advice) {
  each_index(std::ssize(mesh.coordinates), [&](std::int64_t i) {
    if (std::isfinite(mesh.coordinates[i])) return;
    fail(ErrorKind::invalid_argument, "the node at index {} has the coordinate {}",
         i / mesh.space_dimension, mesh.coordinates[i]);
  });
  each_element(mesh.topology->own_blocks(), [&](std::int32_t element, const auto&) {
    if (const std::optional<Position> place = find_tangle({mesh, element})) {
      fail(ErrorKind::invalid_argument,
           "element {} is tangled: its Jacobian determinant is not positive near {}; {}",
           mesh.tag(element), describe(mesh.to_space(*place), mesh), advice);
    }
  });
}

Windings::Windings(const Topology::State& mesh)
    : blocks_(mesh.blocks), facets_(mesh.entities(mesh.dimension - 1)) {
  for (const ElementBlock& block : blocks_) {
    const fe::ReferenceCell& cell = fe::reference_cell(block.shape);
    const std::vector<fe::Entity>& facets = cell.entities[cell.dimension - 1];
    auto& table = table_.emplace_back();
    for (int local = 0; local < std::ssize(facets); ++local) {
      for (int turn = 0; turn < std::ssize(fe::orientations(facets[local].type)); ++turn) {
        const Frame tangents = cell.embedding(cell.dimension - 1, local, turn).tangents;
        table[local][turn] =
            dot(fe::facet_normal(tangents, cell.dimension), cell.outward_normal(local)) > 0;
      }
    }
  }
}

bool Windings::operator()(Face face) const {
  return table_[block_of(blocks_, face.element)][face.local]
               [facets_.orientations[face.element][face.local]];
}

std::vector<Face> find_boundary(const Arrays& mesh) {
  const Topology::State& topology = *mesh.topology;
  const Windings windings(topology);
  const Rows<Slot>& across = topology.entities(topology.dimension - 1).across;
  const bool cannot_fold = is_flat(mesh);
  const auto look = [&](std::int32_t element, const auto&, std::vector<Face>& faces) {
    int local = 0;
    for (const Slot slot : across[element]) {
      const Face face{element, local++}, other = face_of(slot);
      if (other.element == element) faces.push_back(face);
      if (other.element <= element) continue;
      if (face_of(across[other.element][other.local]) != face) {
        fail(ErrorKind::invalid_argument, "elements {} and {} share a face with a third element",
             mesh.tag(element), mesh.tag(other.element));
      }
      if (cannot_fold && windings(face) == windings(other)) {
        fail(ErrorKind::invalid_argument,
             "the mesh is tangled: elements {} and {} overlap, as both lie on the same side of the "
             "face that they share",
             mesh.tag(element), mesh.tag(other.element));
      }
    }
  };
  std::vector<Face> boundary = collect<Face>(topology.blocks, look);
  check_quadrilaterals(mesh, boundary);
  return boundary;
}

void check_periodic_face(const Arrays& mesh, const PeriodicFace& tied) {
  const auto [element, local] = tied.face;
  const auto facets = [&]() -> const std::vector<fe::Entity>& {
    return mesh.topology->cell(tied.face.element).entities[mesh.dimension() - 1];
  };
  require(element >= 0 && element < mesh.topology->own_count() && local >= 0 &&
              local < std::ssize(facets()),
          "face {} of the element at index {} is periodic, but does not exist", local, element);
  require(std::ranges::binary_search(mesh.topology->boundary, tied.face),
          "face {} of the element at index {} is periodic, but not on the boundary", local,
          element);
  require(tied.turn >= 0 && tied.turn < std::ssize(fe::orientations(facets()[local].type)) &&
              tied.link < INT64_C(1) << 40 && (tied.side == 0 || tied.side == 1),
          "a periodic face cannot have the link {}, the turn {} and the side {}", tied.link,
          tied.turn, tied.side);
}

void check_element(const Mesh& mesh, std::int32_t element) {
  const std::int32_t count = count_of(mesh.state().topology->blocks);
  require(element >= 0 && element < count, "a mesh of {} elements has none at index {}", count,
          element);
}

}  // namespace kiln::meshing
