// What NumPy functions of the position choose on a mesh, and make of it.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "bindings.hpp"
#include "kiln/mesh/topology.hpp"

namespace kiln::python {
namespace {

/// A NumPy function of places, for a caller that asks about one at a time, from any thread. It is
/// called once for all the mesh's nodes, and again for any other place.
class NodeFunction {
 public:
  NodeFunction(const Mesh& mesh, nb::handle function) : function_(function) {
    const std::span<const double> coordinates = mesh.coordinates();
    const int width = mesh.space_dimension();
    for (std::size_t first = 0; first < coordinates.size(); first += width) {
      Position node = mesh.offset();
      std::ranges::copy(coordinates.subspan(first, width), node.begin());
      places_.push_back(node);
    }
    std::ranges::sort(places_);
    if (!places_.empty()) values_ = positions_from(function_(rows_of(places_)));
  }

  Position operator()(const Position& place) const {
    const auto found = std::ranges::lower_bound(places_, place);
    if (found != places_.end() && *found == place) return values_.at(found - places_.begin());
    const nb::gil_scoped_acquire locked;
    return positions_from(function_(rows_of({&place, 1}))).at(0);
  }

 private:
  nb::handle function_;
  std::vector<Position> places_;
  std::vector<Position> values_;
};

Region region_of(const Mesh& mesh, int dimension, const NodeFunction& verdict) {
  const nb::gil_scoped_release unlocked;
  return mesh.region(dimension, [&](const Position& x) { return verdict(x)[0] != 0; });
}

bool is_on_boundary(const Mesh& mesh, Face face) {
  return std::ranges::binary_search(mesh.boundary_faces(), face);
}

Region region_where(const Mesh& mesh, int dimension, bool boundary_alone, nb::handle passes) {
  Region region = region_of(mesh, dimension, {mesh, passes});
  if (boundary_alone) {
    std::erase_if(region.entities, [&](Face face) { return !is_on_boundary(mesh, face); });
    region.copies.clear();
  }
  return region;
}

const fe::ReferenceCell& cell_of(const Mesh& mesh, Face entity) {
  return fe::reference_cell(mesh.shape(entity.element));
}

/// The vertices, edges and faces that some regions hold, on any rank.
class Cover {
 public:
  explicit Cover(const Mesh& mesh) : mesh_(mesh), topology_(mesh.topology()) {
    for (int d = 0; d < mesh.dimension(); ++d) marks_.emplace_back(topology_.count(d));
  }

  /// Collective.
  void add(const Region& region) {
    for (int d = 0; d <= region.dimension; ++d) {
      std::vector<std::int64_t> labels;
      for (const Face entity : region.entities) {
        for (const std::int32_t part : parts_of(entity, region.dimension, d)) {
          marks_[d][part] = true;
          if (topology_.label(d, part) >= 0) labels.push_back(topology_.label(d, part));
        }
      }
      labels = mesh_.comm().all_gather(labels);
      std::ranges::sort(labels);
      for (std::int32_t part = 0; part < std::ssize(marks_[d]) && !labels.empty(); ++part) {
        if (std::ranges::binary_search(labels, topology_.label(d, part))) marks_[d][part] = true;
      }
    }
  }

  /// How many of an entity's parts of dimension `d` it does not hold.
  [[nodiscard]] std::ptrdiff_t lacks(Face entity, int dimension, int d) const {
    return std::ranges::count_if(parts_of(entity, dimension, d),
                                 [&](std::int32_t part) { return !marks_[d][part]; });
  }

  /// The numbers of an entity's parts of dimension `d`.
  [[nodiscard]] std::vector<std::int32_t> parts_of(Face entity, int dimension, int d) const {
    const fe::ReferenceCell& cell = cell_of(mesh_, entity);
    const std::vector<int>& corners = cell.entity(dimension, entity.local).vertices;
    const auto is_corner = [&](int vertex) { return std::ranges::count(corners, vertex) > 0; };
    std::vector<std::int32_t> parts;
    for (std::size_t i = 0; i < cell.entities[d].size(); ++i) {
      if (std::ranges::all_of(cell.entities[d][i].vertices, is_corner))
        parts.push_back(topology_.entities(entity.element, d)[i]);
    }
    return parts;
  }

 private:
  const Mesh& mesh_;
  const Topology& topology_;
  std::vector<std::vector<bool>> marks_;
};

/// Moves the entities that pass a test from `region` to a new one.
Region split_off(Region& region, const std::function<bool(Face)>& test) {
  Region part{region.dimension, {}, region.name};
  std::vector<Face> rest;
  for (const Face entity : region.entities) (test(entity) ? part.entities : rest).push_back(entity);
  region.entities = std::move(rest);
  return part;
}

/// The unit normal, of either sign, of the plane through three corners of a solid's face.
Position normal_of(const Mesh& mesh, Face face) {
  const fe::ReferenceCell& cell = cell_of(mesh, face);
  std::array<Position, 3> corners{};
  for (int k = 0; k < 3; ++k) {
    corners[k] = mesh.position(face.element, cell.vertices[cell.entity(2, face.local).vertices[k]]);
  }
  const auto side = [&](int k, int axis) { return corners[k][axis % 3] - corners[0][axis % 3]; };
  Position normal{};
  for (int axis = 0; axis < 3; ++axis) {
    normal[axis] = side(1, axis + 1) * side(2, axis + 2) - side(1, axis + 2) * side(2, axis + 1);
  }
  const double length = std::hypot(normal[0], normal[1], normal[2]);
  for (double& entry : normal) entry /= length;
  return normal;
}

/// A face of another wall may have all its corners on the rim of a chosen one. It meets the chosen
/// faces at creases alone, and goes on smoothly into one that is not chosen. Collective.
void drop_faces_of_other_walls(const Mesh& mesh, const Cover& cover, Region& wall) {
  constexpr double unit = 1e9;     // Normals travel between ranks as whole numbers.
  constexpr double smooth = 0.94;  // The cosine of 20 degrees.
  constexpr double sharp = 0.766;  // And of 40.
  std::ranges::sort(wall.entities);
  const auto key_of = [&](std::int32_t edge) {
    const std::int64_t label = mesh.topology().label(1, edge);
    return label >= 0 ? label : -1 - std::int64_t{edge};
  };
  // For each edge of each boundary face: its key, whether the face is chosen, and its normal.
  std::vector<std::int64_t> own;
  std::vector<std::int64_t> shared;
  for (const Face face : mesh.boundary_faces()) {
    const bool is_chosen =
        cover.lacks(face, 2, 2) == 0 || std::ranges::binary_search(wall.entities, face);
    const Position normal = normal_of(mesh, face);
    for (const std::int32_t edge : cover.parts_of(face, 2, 1)) {
      std::vector<std::int64_t>& list = key_of(edge) >= 0 ? shared : own;
      list.insert(list.end(), {key_of(edge), is_chosen ? 1 : 0});
      for (const double entry : normal) list.push_back(std::llround(unit * entry));
    }
  }
  std::ranges::copy(mesh.comm().all_gather(shared), std::back_inserter(own));
  std::multimap<std::int64_t, const std::int64_t*> at_edge;
  for (std::size_t i = 0; i < own.size(); i += 5) at_edge.emplace(own[i], &own[i + 1]);

  std::erase_if(wall.entities, [&](Face face) {
    const Position normal = normal_of(mesh, face);
    const std::vector<std::int32_t> edges = cover.parts_of(face, 2, 1);
    int creases = 0;
    std::array<std::size_t, 2>
        alike{};  // By whether they are chosen; each edge finds the face too.
    for (const std::int32_t edge : edges) {
      for (auto [next, end] = at_edge.equal_range(key_of(edge)); next != end; ++next) {
        double cosine = 0;
        for (int axis = 0; axis < 3; ++axis) {
          cosine += normal[axis] * static_cast<double>(next->second[1 + axis]) / unit;
        }
        if (std::abs(cosine) > smooth) ++alike.at(next->second[0]);
        if (std::abs(cosine) < sharp && next->second[0] == 1) ++creases;
      }
    }
    return alike[0] > 0 && alike[1] == edges.size() && creases >= 2;
  });
}

/// All that a condition's predicate passes. A chord is an entity whose corners pass and whose
/// centre does not: it may be a facet of a curved wall, or cut the corner between two flat ones.
class Choice {
 public:
  Choice(const Mesh& mesh, nb::handle passes) : mesh_(mesh), passes_(passes), cover_(mesh) {
    const NodeFunction verdict(mesh, passes);
    Region cells = region_of(mesh, mesh.dimension(), verdict);
    if (has_any(with_centres(cells))) {
      refuse(
          "the predicate passes whole cells. To fix those, give mesh.region(predicate); to fix the "
          "boundary alone, give mesh.boundary(predicate)");
    }
    for (int d = mesh.dimension() - 1; d >= 0; --d) {
      Region chords = region_of(mesh, d, verdict);
      split_off(chords, [&](Face entity) { return cover_.lacks(entity, d, d) == 0; });
      take(with_centres(chords));
      if (d == mesh.dimension() - 1) take_curved_walls(chords);
      refuse_any(split_off(chords, [&](Face chord) { return cover_.lacks(chord, d, 0) > d; }));
    }
  }

  std::vector<Region> regions;

 private:
  [[nodiscard]] bool has_any(const Region& region) const {
    return mesh_.comm().total(std::ssize(region.entities)) > 0;
  }

  void take(const Region& region) {
    if (!has_any(region)) return;
    regions.push_back(region);
    cover_.add(region);
  }

  /// Leaves the chords in `region`.
  Region with_centres(Region& region) const {
    std::vector<Position> centres;
    for (const Face entity : region.entities) {
      const fe::ReferenceCell& cell = cell_of(mesh_, entity);
      const std::vector<int>& corners = cell.entity(region.dimension, entity.local).vertices;
      Position centre{};
      for (const int corner : corners) {
        for (int axis = 0; axis < 3; ++axis)
          centre[axis] += cell.vertices[corner][axis] / static_cast<double>(corners.size());
      }
      centres.push_back(mesh_.position(entity.element, centre));
    }
    if (region.dimension == 0 || centres.empty())
      return split_off(region, [](Face) { return true; });
    const std::vector<Position> verdicts = positions_from(passes_(rows_of(centres)));
    std::size_t next = 0;
    return split_off(region, [&](Face) { return verdicts.at(next++)[0] != 0; });
  }

  void take_curved_walls(Region& chords) {
    const int d = chords.dimension;
    Region wall = split_off(chords, [&](Face chord) { return is_on_boundary(mesh_, chord); });
    if (d == 2 && has_any(wall)) drop_faces_of_other_walls(mesh_, cover_, wall);
    take(split_off(wall, [&](Face chord) { return cover_.lacks(chord, d, 0) > 0; }));
    if (d == 2) {
      take(split_off(wall, [&](Face chord) { return cover_.lacks(chord, d, 1) == 0; }));
      split_off(wall, [&](Face chord) { return cover_.lacks(chord, d, 1) == 1; });
    }
    refuse_any(wall);
  }

  void refuse_any(const Region& chords) const {
    if (!has_any(chords)) return;
    refuse(fmt::format(
        "the predicate passes the corners of some {0} but not their centres. To fix those {0}, "
        "give mesh.region(predicate, {1}); else give each wall or point a condition of its own",
        chords.dimension == 1 ? "edges" : "faces", chords.dimension));
  }

  const Mesh& mesh_;
  nb::handle passes_;
  Cover cover_;
};

Mesh moved(const Mesh& mesh, nb::handle to) {
  const NodeFunction map(mesh, to);
  const nb::gil_scoped_release unlocked;
  return mesh.moved(std::cref(map));
}

Mesh with_periodic(const Mesh& mesh, const std::string& source, const std::string& copy,
                   nb::handle to) {
  std::optional<NodeFunction> map;
  if (!to.is_none()) map.emplace(mesh, to);
  const nb::gil_scoped_release unlocked;
  return map ? mesh.with_periodic(source, copy, std::cref(*map)) : mesh.with_periodic(source, copy);
}

}  // namespace

void bind_places(FormScope& scope) {
  scope.def_static("moved", moved)
      .def_static("with_periodic", with_periodic, "mesh"_a, "source"_a, "copy"_a, "to"_a.none())
      .def_static("region_where", region_where)
      .def_static("regions_where",
                  [](const Mesh& mesh, nb::handle passes) { return Choice(mesh, passes).regions; });
}

}  // namespace kiln::python
