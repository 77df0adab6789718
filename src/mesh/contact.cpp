// Where a mesh overlaps or touches itself. Either shows at the boundary, so small crosses are laid
// in the elements there, or just behind their faces, and other elements look for them in a tree.
// Boxes and chords only choose a point: what is reported was found by inverting an element's map.
#include "mesh/contact.hpp"

#include <algorithm>
#include <cmath>

#include "kiln/locate.hpp"
#include "mesh/box_tree.hpp"
#include "mesh/jacobian.hpp"
#include "mesh/plane.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// How far a cross's arms reach towards the surface of its element or face.
constexpr double arm = 0.9;
/// How far behind a face it lies, as a share of the element's thickness.
constexpr double behind = 1e-5;
/// How far off a curve or a surface a point on it may be, as a share of the element's extent.
constexpr double off_surface = 1e-4;

/// Among slanted slivers the boxes of very many crosses meet. An element that has seen this many
/// branches looks for the crosses' centres alone, which keeps the time linear.
constexpr int most_branches = 500;

/// Whether `point` is in `element`, by Newton's method. It may be `margin` off a curve or surface.
bool contains(const ElementMap& element, const Position& point, double rounding, double margin) {
  Position reference = element.kind.centre;
  for (int iteration = 0; iteration < 20; ++iteration) {
    const auto [position, tangents] = element.at(reference);
    const Position gap = point - position;
    Position change = 1 / determinant(tangents) * products(cofactors(tangents), gap);
    std::fill(change.begin() + element.kind.cell().dimension, change.end(), 0);
    reference = reference + change;
    const double step = length(change), excess = element.kind.excess(reference);
    if (!(determinant(tangents) > 0) || (excess > 4 * step + 1e-9) ||
        (iteration > 2 && excess > 0.5)) {
      return false;
    }
    if (step < 1e-10 || length(times(tangents, change)) <= rounding) {
      return excess <= 1e-9 && length(gap - times(tangents, change)) <= margin + 1e-6 * length(gap);
    }
    for (double& x : reference) x = std::clamp(x, -1.5, 1.5);
  }
  return false;
}

/// `find_boundary` has seen that neighbours lie on opposite sides. In a solid, elements that share
/// a vertex are not compared either: they are most of those near a cross.
bool are_neighbours(const Skeleton& mesh, std::int32_t a, std::int32_t b) {
  const std::span<const std::int32_t> others = mesh.vertices[b];
  int shared = 0;
  for (const std::int32_t vertex : mesh.vertices[a]) {
    for (const std::int32_t other : others) shared += vertex == other ? 1 : 0;
  }
  return shared > (mesh.dimension == 2 ? 1 : 0);
}

/// A cross in a reference cell: its centre, and then both ends of each arm.
std::vector<fe::Point> cross_in(Shape shape) {
  if (shape == Shape::point) return {fe::Point{}};
  const CellMap& kind = cell_map(shape, 1);
  const fe::ReferenceCell& cell = kind.cell();
  std::vector<fe::Point> points{kind.centre};
  for (int i = 0; i < (shape == Shape::triangle ? 3 : cell.dimension); ++i) {
    const bool is_slanted = cell.is_simplex() && cell.dimension > 1;
    const fe::Point axis = is_slanted ? centre_of(cell, bits_of(cell.entities[1][i])) - kind.centre
                                      : fe::unit_frame[i];
    for (const fe::Point& way : {-1 * axis, axis}) {
      double reach = Bounds::far;
      for (const auto& [normal, height, thickness] : kind.walls) {
        if (dot(normal, way) > 0)
          reach = std::min(reach, (height - dot(normal, kind.centre)) / dot(normal, way));
      }
      points.push_back(kind.centre + arm * reach * way);
    }
  }
  return points;
}

struct ReferenceCross {
  /// Behind a facet, or in the middle of the cell if that is negative.
  ReferenceCross(const CellMap& kind, int facet) {
    const fe::ReferenceCell& cell = kind.cell();
    points = cross_in(facet < 0 ? cell.type : cell.entities[cell.dimension - 1][facet].type);
    for (fe::Point& point : points) {
      if (facet < 0) break;
      const CellMap::Wall& wall = kind.walls[facet];
      point =
          cell.embedding(cell.dimension - 1, facet)(point) + behind * wall.thickness * wall.normal;
    }
    table = kind.element.tabulate(points);
  }

  std::vector<fe::Point> points;
  fe::Table table;
};

struct Contact {
  Face face;  ///< That of the cross.
  std::int32_t element = 0;
  Position point{};
};

struct Cross {
  Face face;
  const ReferenceCross* kind;
  std::array<Position, 7> points;
};

/// One element's search for the crosses of others.
class Search {
 public:
  Search(const Arrays& mesh, std::int32_t element, const Bounds& bounds)
      : mesh_(mesh), element_(element), bounds_(bounds) {}

  /// The element's box, widened by what rounding may do.
  static Bounds bounds_of(const Arrays& mesh, std::int32_t element) {
    const Bounds bounds = element_bounds({mesh, element});
    return bounds.widened(margin_of(mesh, bounds));
  }

  const Hull& hull() {
    if (!hull_) hull_ = element_hull({mesh_, element_}, margin_of(mesh_, bounds_));
    return *hull_;
  }

  void test(const Cross& cross) {
    const Face face = cross.face;
    if (found || face.element == element_) return;
    if (face.local < 0 && are_neighbours(*mesh_.topology, face.element, element_)) return;
    try_point(face, cross.points[0]);
    const std::vector<fe::Point>& ends = cross.kind->points;
    for (std::size_t i = 1; i < ends.size() && !found; i += 2) {
      if (const auto share = hull().middle_of(cross.points[i], cross.points[i + 1])) {
        const fe::Point reference = combine(1 - *share, ends[i], *share, ends[i + 1]);
        try_point(face, ElementMap(mesh_, face.element).at(reference).position);
      }
    }
  }

  std::optional<Contact> found;

 private:
  static double margin_of(const Arrays& mesh, const Bounds& bounds) {
    const bool fills_space = mesh.space_dimension == mesh.dimension();
    return rounding_in(bounds) + (fills_space ? 0 : off_surface * extent_of(bounds));
  }

  void try_point(Face face, const Position& point) {
    if (bounds_.meets({point, point}) && hull().meets({point, point}) &&
        contains({mesh_, element_}, point, rounding_in(bounds_), margin_of(mesh_, bounds_))) {
      found = {face, element_, point};
    }
  }

  const Arrays& mesh_;
  std::int32_t element_;
  Bounds bounds_;
  std::optional<Hull> hull_;
};

/// Calls `visit(leaf)` where `meets(box)`. Returns false if that takes more than `branches`.
template <class Meets, class Visit>
bool walk(const BoxTree& tree, std::size_t first, std::size_t last, int& branches,
          const Meets& meets, const Visit& visit) {
  const std::size_t middle = (first + last) / 2;
  if (first == last || !meets(tree.branches[middle])) return true;
  if (--branches < 0) return false;
  if (meets(tree.leaves[middle].bounds)) visit(tree.leaves[middle]);
  return walk(tree, first, middle, branches, meets, visit) &&
         walk(tree, middle + 1, last, branches, meets, visit);
}

class Crosses {
 public:
  /// A cross behind each of `faces`, or in the middle of its element if `local` is negative.
  Crosses(const Mesh& mesh, std::span<const Face> faces)
      : mesh_(mesh.state()), kinds_(list_kinds(mesh)), crosses_(lay(faces)), whole_(boxes(true)) {}

  /// In the first of `elements` that holds a point of another's cross.
  [[nodiscard]] std::optional<Contact> find(std::span<const std::int32_t> elements) const {
    std::optional<Contact> earliest;
    std::mutex mutex;
    in_parallel(std::ssize(elements), loop_grain / 4, [&](std::int64_t first, std::int64_t end) {
      std::vector<BoxTree::Leaf> near;
      std::optional<Contact> found;
      for (; first < end && !found; first += run) {
        found = find_in(elements.subspan(first, std::min(run, end - first)), near);
      }
      const std::lock_guard lock(mutex);
      if (found && (!earliest || found->element < earliest->element)) earliest = found;
    });
    return earliest;
  }

 private:
  static constexpr std::int64_t run = 16;

  static std::vector<std::vector<ReferenceCross>> list_kinds(const Mesh& mesh) {
    std::vector<std::vector<ReferenceCross>> kinds;
    for (const ElementBlock& block : mesh.blocks()) {
      const CellMap& kind = cell_map(block.shape, mesh.geometry_order());
      kinds.emplace_back();
      for (int facet = -1; facet < std::ssize(kind.walls); ++facet)
        kinds.back().emplace_back(kind, facet);
    }
    return kinds;
  }

  [[nodiscard]] Array<Cross> lay(std::span<const Face> faces) const {
    Array<Cross> crosses(faces.size());
    each_index(std::ssize(faces), [&](std::int64_t i) {
      const auto [element, local] = faces[i];
      const ElementMap map(mesh_, element);
      Cross& cross =
          crosses[i] = {faces[i], &kinds_[block_of(mesh_.topology->blocks, element)][local + 1]};
      for (int k = 0; k < std::ssize(cross.kind->points); ++k) {
        cross.points[k] = map.at(cross.kind->table, k).position;
      }
    });
    return crosses;
  }

  [[nodiscard]] std::vector<BoxTree::Leaf> boxes(bool with_arms) const {
    std::vector<BoxTree::Leaf> leaves(crosses_.size());
    each_index(std::ssize(leaves), [&](std::int64_t i) {
      const Cross& cross = crosses_[i];
      leaves[i].item = static_cast<std::int32_t>(i);
      for (const Position& point :
           std::span(cross.points).first(with_arms ? cross.kind->points.size() : 1)) {
        leaves[i].bounds.include({point, point});
      }
    });
    return leaves;
  }

  /// The elements of a run are usually close together, and then one walk serves them all.
  std::optional<Contact> find_in(std::span<const std::int32_t> elements,
                                 std::vector<BoxTree::Leaf>& near) const {
    std::array<Bounds, run> boxes;
    Bounds all;
    for (std::size_t i = 0; i < elements.size(); ++i) {
      all.include(boxes[i] = Search::bounds_of(mesh_, elements[i]));
    }
    near.clear();
    int branches = most_branches;
    const bool are_few = walk(
        whole_, 0, crosses_.size(), branches, [&](const Bounds& box) { return all.meets(box); },
        [&](const BoxTree::Leaf& leaf) { near.push_back(leaf); });
    for (std::size_t i = 0; i < elements.size() && (!are_few || !near.empty()); ++i) {
      Search search(mesh_, elements[i], boxes[i]);
      if (are_few) {
        for (const BoxTree::Leaf& leaf : near) {
          if (boxes[i].meets(leaf.bounds)) search.test(crosses_[leaf.item]);
        }
      } else {
        walk_alone(search);
      }
      if (search.found) return search.found;
    }
    return std::nullopt;
  }

  void walk_alone(Search& search) const {
    const auto meets = [&](const Bounds& box) { return !search.found && search.hull().meets(box); };
    const auto test = [&](const BoxTree::Leaf& leaf) { search.test(crosses_[leaf.item]); };
    int branches = most_branches;
    if (walk(whole_, 0, crosses_.size(), branches, meets, test)) return;
    branches = INT32_MAX;
    walk(centres_.get([&] { return BoxTree(boxes(false)); }), 0, crosses_.size(), branches, meets,
         test);
  }

  const Arrays& mesh_;
  std::vector<std::vector<ReferenceCross>> kinds_;  // By block, and then by facet from -1.
  Array<Cross> crosses_;
  BoxTree whole_;
  Lazy<BoxTree> centres_;
};

std::vector<std::int32_t> boundary_elements(const Mesh& mesh) {
  std::vector<std::int32_t> elements;
  for (const Face face : mesh.boundary_faces()) elements.push_back(face.element);
  sort_distinct(elements);
  return elements;
}

/// Such as "element 7 of 'core'".
std::string name_of(const Mesh& mesh, std::int32_t element) {
  std::string name = fmt::format("element {}", mesh.element_tag(element));
  for (const ElementGroup& group : mesh.element_groups()) {
    if (!group.name.empty() && std::ranges::binary_search(group.elements, element)) {
      return fmt::format("{} of '{}'", name, group.name);
    }
  }
  return name;
}

}  // namespace

void check_bodies_apart(const Mesh& mesh) {
  if (!is_flat(mesh.state())) return;
  std::vector<Face> middles;
  for (const std::int32_t element : boundary_elements(mesh)) middles.push_back({element, -1});
  std::vector<std::int32_t> all(mesh.element_count());
  std::iota(all.begin(), all.end(), 0);
  const std::optional<Contact> contact = Crosses(mesh, middles).find(all);
  if (!contact) return;
  constexpr std::array kinds{"Curve", "Surface", "Volume"};
  fail(ErrorKind::invalid_argument,
       "bodies overlap: {} is inside both {} and {}. Cut them against each other before "
       "meshing, with BooleanFragments{{ {}{{:}}; Delete; }}{{}}, or give the outer one a hole",
       describe(mesh.state().to_space(contact->point), mesh.state()),
       name_of(mesh, contact->face.element), name_of(mesh, contact->element),
       kinds[mesh.dimension() - 1]);
}

}  // namespace kiln::meshing

std::optional<kiln::Face> kiln::find_crack(const Mesh& mesh) {
  std::vector<Face> periodic, faces;
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    for (const PeriodicFace& tied : pair.faces) periodic.push_back(tied.face);
  }
  std::sort(periodic.begin(), periodic.end());
  std::ranges::set_difference(mesh.boundary_faces(), periodic, std::back_inserter(faces));
  const auto contact = meshing::Crosses(mesh, faces).find(meshing::boundary_elements(mesh));
  return contact ? std::optional(contact->face) : std::nullopt;
}
