#include <algorithm>

#include "element/algebra.hpp"
#include "fem/assembly/mesh_zones.hpp"
#include "fem/assembly/relabelling.hpp"
#include "fem/assembly/tables.hpp"
#include "fem/symbols.hpp"
#include "form/arguments.hpp"
#include "support/fail.hpp"
#include "support/parallel.hpp"

namespace kiln::fem {
namespace {

using fe::operator-;
using fe::operator*;

/// What an integrand allows.
struct Needs {
  bool has_vector_family =
      false;  ///< Their DoFs are no values at nodes, so cells keep their labels.
  bool has_second_derivatives = false;

  explicit Needs(const form::Scalar& integrand) {
    for (const form::Scalar& node : form::leaves_of({&integrand, 1})) {
      const form::Leaf& leaf = *node->leaf;
      has_second_derivatives |= leaf.axes.size() > (leaf.symbol ? 1 : 0);
      if (!leaf.symbol || leaf.symbol->fields.empty()) continue;
      has_vector_family |=
          leaf.symbol->fields[field_entry(*leaf.symbol, leaf.entry).field].family >=
          fe::Family::nedelec;
    }
  }
};

/// What the faces of one zone share.
struct FaceKind {
  std::array<Shape, 2> shapes{};
  std::array<Seat, 2> seats;
  std::optional<fe::Frame> turn;

  auto operator<=>(const FaceKind&) const = default;
};

struct Members {
  std::vector<std::vector<Face>> places;
  std::array<std::vector<std::uint8_t>, 2> rotations;
};

fe::Expr as_constant(fe::Extents shape, std::vector<double> values) {
  return fe::Constant(std::move(shape), std::move(values));
}

class FaceZone final : public MeshZone {
 public:
  FaceZone(const Setting& setting, const Merged& integral, const Needs& needs, const FaceKind& kind,
           Members members)
      : MeshZone(setting, integral, reference_of(setting, integral, needs, kind), face_of(kind),
                 std::move(members.places)),
        rotations_(std::move(members.rotations)) {
    has_tables_as_data = needs.has_vector_family;
  }

 private:
  static Shape face_of(const FaceKind& kind) {
    const fe::ReferenceCell& cell = fe::reference_cell(kind.shapes[0]);
    return cell.entity(cell.dimension - 1, kind.seats[0].facet).type;
  }

  static form::Reference reference_of(const Setting& setting, const Merged& integral,
                                      const Needs& needs, const FaceKind& kind) {
    const Mesh& mesh = setting.domain->mesh();
    const int n = mesh.space_dimension();
    form::Reference like{integral.measure.kind, n, mesh.geometry_order()};
    like.is_layered = !needs.has_vector_family && !needs.has_second_derivatives;
    for (int side = 0; side < (like.kind == fe::Measure::Kind::boundary ? 1 : 2); ++side) {
      const fe::ReferenceCell& cell = fe::reference_cell(kind.shapes.at(side));
      const auto [facet, orientation] = kind.seats.at(side);
      const fe::Embedding place = cell.embedding(cell.dimension - 1, facet, orientation);
      fe::Point normal = fe::facet_normal(place.tangents, cell.dimension);
      if (fe::dot(normal, cell.outward_normal(facet)) < 0) normal = -1.0 * normal;
      const std::vector<double> entries(normal.begin(), normal.begin() + cell.dimension);
      like.sides.push_back({cell.type, setting.is_affine.at(static_cast<int>(cell.type)), place,
                            needs.has_vector_family
                                ? as_constant({cell.dimension}, entries)
                                : fe::as_vector({entries.begin(), entries.end()})});
      like.is_layered &= cell.type == Shape::hexahedron;
    }
    if (kind.turn) {
      std::vector<double> entries(std::size_t{1} * n * n);
      for (int i = 0; i < n * n; ++i) entries[i] = (*kind.turn)[i % n][i / n];
      like.turn = as_constant({n, n}, entries);
    }
    return like;
  }

  [[nodiscard]] Tabulation table_of(const Origin& origin, fe::Rule rule,
                                    const std::vector<int>& axes) const {
    for (fe::Point& point : rule.points) point = reference.sides[origin.side].facet(point);
    return tabulate(element_of(origin), std::move(rule), axes);
  }

  [[nodiscard]] Basis basis_of(const Origin& origin, const fe::Rule& rule,
                               const std::vector<int>& axes) const override {
    const fe::Element& element = element_of(origin);
    if (reference.is_layered) return {2, line_nodes(element.order(), element.spacing()), rule.line};
    Tabulation table = table_of(origin, rule, axes);
    if (origin.is_trace) keep_trace(table);
    return Basis(std::move(table));
  }

  /// Where the nodes that a port gathers lie in a cell that has been relabelled.
  [[nodiscard]] std::vector<fe::Point> places_of_nodes(const Origin& origin) const {
    const fe::Element& element = element_of(origin);
    std::vector<fe::Point> nodes;
    if (reference.is_layered) {
      const fe::Embedding& facet = reference.sides[origin.side].facet;
      const std::vector<double> line = line_nodes(element.order(), element.spacing());
      for (const double t : line) {
        for (const double s : line)
          nodes.push_back(facet({s, t, 0}) - (line[origin.layer] + 1) * facet.origin);
      }
    } else if (origin.is_trace) {
      Tabulation table = table_of(origin, rule_, {});
      for (const int node : keep_trace(table))
        nodes.push_back(element.interpolation_points()[node]);
    } else {
      nodes = element.interpolation_points();
    }
    return nodes;
  }

  [[nodiscard]] Restriction restriction_of(const Origin& origin,
                                           const Basis& basis) const override {
    const fe::Element& element = element_of(origin);
    const Shape shape = element.cell().type;
    const SpaceState* space = origin.space;
    if (element.mapping() != fe::Mapping::identity)
      return space->restriction(origin.field, shape, elements(origin.side));

    const Mesh& mesh = domain_->mesh();
    const FieldLayout* field = space != nullptr ? &space->fields[origin.field] : nullptr;
    const std::vector<std::vector<int>> orders =
        Relabelling::of(shape).nodes_at(element, places_of_nodes(origin));
    std::vector<std::int32_t> nodes(orders[0].size() * count);
    in_parallel(count, 4096, [&](std::size_t first, std::size_t end) {
      for (std::size_t i = first, next = first * orders[0].size(); i < end; ++i) {
        const std::int32_t cell = places_[origin.side][i].element;
        const std::span<const std::int32_t> own =
            field != nullptr ? field->map->nodes(cell) : mesh.nodes_of(cell);
        for (const int node : orders[rotations_.at(origin.side)[i]]) nodes[next++] = own[node];
      }
    });
    const auto order = ComponentOrder::interleaved;
    if (field == nullptr)
      return Restriction::indexed(device, basis, nodes, mesh.node_count(), mesh.space_dimension(),
                                  order);
    Restriction result = Restriction::indexed(device, basis, nodes, field->map->node_count(),
                                              field->components, order);
    if (result.size() != space->vector_size)
      result = result.within(field->offset, space->vector_size);
    return result.joined_by(space->joined);
  }

  std::array<std::vector<std::uint8_t>, 2> rotations_;
};

/// Sorts faces into zones.
class Sorter {
 public:
  Sorter(const Mesh& mesh, const Topology& topology, const Needs& needs)
      : mesh_(mesh), topology_(topology), may_relabel_(!needs.has_vector_family) {}

  void add(std::span<const Face> sides) {
    FaceKind kind;
    std::array<Relabelling::Choice, 2> choices;
    kind.shapes[0] = mesh_.shape(sides[0].element);
    const int dimension = mesh_.dimension() - 1;
    const Shape face = fe::reference_cell(kind.shapes[0]).entity(dimension, sides[0].local).type;
    // The first cell may see the face in whichever orientation suits it.
    int own = 0;
    for (int other = 1; other < std::ssize(fe::orientations(face)); ++other) {
      if (choice(sides[0], other).seat < choice(sides[0], own).seat) own = other;
    }
    choices[0] = choice(sides[0], own);
    if (sides.size() == 2) {
      const auto shared = [&](const Face& side) {
        return dimension == 0 ? 0 : topology_.orientations(side.element, dimension)[side.local];
      };
      kind.shapes[1] = mesh_.shape(sides[1].element);
      choices[1] = choice(sides[1], reoriented(face, shared(sides[1]), shared(sides[0]), own));
      kind.turn = turn_between(sides[0], sides[1]);
    }
    kind.seats = {choices[0].seat, choices[1].seat};
    Members& members = zones[kind];
    members.places.resize(sides.size());
    for (std::size_t side = 0; side < sides.size(); ++side) {
      members.places[side].push_back(sides[side]);
      members.rotations.at(side).push_back(choices.at(side).rotation);
    }
  }

  std::map<FaceKind, Members> zones;

 private:
  [[nodiscard]] Relabelling::Choice choice(const Face& side, int orientation) const {
    const Seat seat{side.local, orientation};
    return may_relabel_ ? Relabelling::of(mesh_.shape(side.element)).choice(seat)
                        : Relabelling::Choice{seat};
  }

  [[nodiscard]] std::optional<fe::Frame> turn_between(const Face& first, const Face& second) const {
    const fe::Frame* to = topology_.turn(first.element, mesh_.dimension() - 1, first.local);
    const fe::Frame* from = topology_.turn(second.element, mesh_.dimension() - 1, second.local);
    if (to == from) return std::nullopt;
    const fe::Frame& back = from != nullptr ? *from : fe::unit_frame;
    const fe::Embedding forth{{}, to != nullptr ? *to : fe::unit_frame};
    fe::Frame turn;
    for (int axis = 0; axis < 3; ++axis)
      turn[axis] = forth({back[0][axis], back[1][axis], back[2][axis]});
    return turn;
  }

  const Mesh& mesh_;
  const Topology& topology_;
  bool may_relabel_;
};

void add_outer_faces(Sorter& sorter, const Topology& topology, const std::vector<Region>& regions) {
  std::vector<Face> faces;
  if (regions.empty()) faces.assign(topology.boundary().begin(), topology.boundary().end());
  for (const Region& region : regions)
    faces.insert(faces.end(), region.entities.begin(), region.entities.end());
  std::ranges::sort(faces);
  faces.erase(std::unique(faces.begin(), faces.end()), faces.end());
  for (const Face& face : faces) sorter.add({&face, 1});
}

void add_interior_faces(Sorter& sorter, const Mesh& mesh, const Topology& topology,
                        const std::vector<Region>& regions) {
  const int dimension = mesh.dimension() - 1;
  const auto entity_of = [&](const Face& face) {
    return topology.entities(face.element, dimension)[face.local];
  };
  std::vector<bool> is_taken(topology.count(dimension), regions.empty());
  std::int64_t listed = 0;
  for (const Region& region : regions) {
    listed += std::ssize(region.entities);
    for (const Face& face : region.entities) is_taken[entity_of(face)] = true;
    for (const Face& face : region.copies) is_taken[entity_of(face)] = true;
  }
  for (const std::array<Face, 2>& sides : topology.interior_faces()) {
    if (is_taken[entity_of(sides[0])]) sorter.add(sides);
  }
  if (regions.empty() || mesh.comm().total(listed) == 0) return;
  require(mesh.comm().total(std::ssize(sorter.zones)) > 0,
          "dS is over faces between two elements, and '{}' has none; use ds for the boundary",
          regions[0].name);
}

}  // namespace

void for_face_zones(const Setting& setting, const Merged& integral, const ZoneVisit& visit) {
  const Mesh& mesh = setting.domain->mesh();
  const Topology& topology = setting.is_periodic ? mesh.periodic_topology() : mesh.topology();
  const std::vector<Region> regions = regions_of(integral.measure, mesh, mesh.dimension() - 1);
  const Needs needs(integral.integrand);
  Sorter sorter(mesh, topology, needs);
  if (integral.measure.kind == fe::Measure::Kind::boundary) {
    add_outer_faces(sorter, topology, regions);
  } else {
    add_interior_faces(sorter, mesh, topology, regions);
  }
  for (auto& [kind, members] : sorter.zones) {
    FaceZone zone(setting, integral, needs, kind, std::move(members));
    visit(zone);
  }
}

}  // namespace kiln::fem
