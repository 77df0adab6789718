// Where a mesh overlaps or touches itself. Either shows at the boundary, so small crosses are laid
// in the elements there, or just behind their faces, and other elements look for them in a tree.
// Boxes and chords only choose a point: what is reported was found by inverting an element's map.
#include "mesh/contact.hpp"

#include <algorithm>
#include <cmath>

#include "kiln/locate.hpp"
#include "mesh/box_tree.hpp"
#include "mesh/element_map.hpp"
#include "mesh/jacobian.hpp"
#include "mesh/plane.hpp"
#include "mesh/tensor.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// How far a cross's arms reach, and how far behind a face it lies, in the reference element.
constexpr double arm = 0.9;
constexpr double behind = 2e-5;

/// Among slanted slivers the boxes of very many crosses meet. An element that has seen this many
/// branches looks for the crosses' centres alone, which keeps the time linear.
constexpr int most_branches = 500;

/// Whether `point` is in `element`, by Newton's method.
bool contains(const Mesh& mesh, std::int32_t element, const Position& point, double rounding) {
  Position reference{};
  for (int iteration = 0; iteration < 20; ++iteration) {
    const auto [position, t] = map_point(mesh, element, reference);
    const Position gap = combine(1, point, -1, position);
    const double determinant = dot(t[0], cross(t[1], t[2]));
    double step = 0, excess = 0;
    for (int axis = 0; axis < mesh.dimension(); ++axis) {
      const double change = dot(gap, cross(t[(axis + 1) % 3], t[(axis + 2) % 3])) / determinant;
      step = std::max(step, std::abs(change));
      excess = std::max(excess, std::abs(reference[axis] + change) - 1);
      reference[axis] = std::clamp(reference[axis] + change, -1.5, 1.5);
    }
    if (!(determinant > 0) || (excess > 4 * step + 1e-9) || (iteration > 2 && excess > 0.5)) {
      return false;
    }
    if (step < 1e-10 || length(gap) <= rounding) return excess <= 1e-9;
  }
  return false;
}

bool share_an_edge(const Mesh& mesh, std::size_t a, std::size_t b) {
  const auto vertex = [&](std::size_t element, int corner) {
    return mesh.element_nodes()[element * mesh.nodes_per_element() +
                                corner_node(corner, mesh.geometry_order())];
  };
  std::array<std::int32_t, 8> of_a{};
  of_a.fill(-1);
  const int corners = 1 << mesh.dimension();
  for (int corner = 0; corner < corners; ++corner) of_a[corner] = vertex(a, corner);
  std::ptrdiff_t shared = 0;
  for (int corner = 0; corner < corners; ++corner) {
    shared += std::ranges::count(of_a, vertex(b, corner));
  }
  return shared > 1;
}

struct Contact {
  Face face;  ///< That of the cross.
  Position point;
};

class Crosses {
 public:
  /// A cross behind each of `faces`, or in the middle of its element if `local` is negative.
  Crosses(const Mesh& mesh, std::span<const Face> faces)
      : mesh_(mesh), crosses_(lay(mesh, faces)), whole_(boxes(true)) {}

  /// A point of another element's cross that lies in `element`.
  std::optional<Contact> find_in(std::int32_t element) {
    Search search{element, element_hull(mesh_, element), most_branches};
    if (visit(whole_, 0, crosses_.size(), search)) return search.found;
    if (!centres_) centres_.emplace(boxes(false));
    search.branches_left = INT32_MAX;
    visit(*centres_, 0, crosses_.size(), search);
    return search.found;
  }

 private:
  struct Cross {
    Face face;
    Position centre;
    std::array<std::array<Position, 2>, 3> ends;  ///< The centre, along an axis that has no arms.
  };

  struct Search {
    std::int32_t element;
    Hull hull;
    int branches_left;
    std::optional<Contact> found;
  };

  /// The point at `distance` along an arm.
  static Position point_of(const Mesh& mesh, Face face, int axis, double distance) {
    Position reference{};
    reference[axis] = distance;
    if (face.local >= 0) reference[face.local / 2] = (face.local % 2 == 0 ? -1 : 1) * (1 + behind);
    return map_point(mesh, face.element, reference).position;
  }

  static bool has_arms(const Mesh& mesh, Face face, int axis) {
    return axis < mesh.dimension() && (face.local < 0 || axis != face.local / 2);
  }

  static std::vector<Cross> lay(const Mesh& mesh, std::span<const Face> faces) {
    std::vector<Cross> crosses;
    crosses.reserve(faces.size());
    for (const Face face : faces) {
      Cross& cross = crosses.emplace_back(Cross{face, point_of(mesh, face, 0, 0)});
      for (int axis = 0; axis < 3; ++axis) {
        cross.ends[axis].fill(cross.centre);
        if (!has_arms(mesh, face, axis)) continue;
        cross.ends[axis] = {point_of(mesh, face, axis, -arm), point_of(mesh, face, axis, arm)};
      }
    }
    return crosses;
  }

  [[nodiscard]] std::vector<BoxTree::Leaf> boxes(bool with_arms) const {
    std::vector<BoxTree::Leaf> leaves;
    leaves.reserve(crosses_.size());
    for (const Cross& cross : crosses_) {
      Bounds bounds{cross.centre, cross.centre};
      for (int i = 0; i < 6 && with_arms; ++i) {
        bounds.include({cross.ends[i / 2][i % 2], cross.ends[i / 2][i % 2]});
      }
      leaves.push_back({bounds, static_cast<std::int32_t>(leaves.size())});
    }
    return leaves;
  }

  /// Returns false if it ran out of branches.
  bool visit(const BoxTree& tree, std::size_t first, std::size_t last, Search& search) const {
    const std::size_t middle = (first + last) / 2;
    if (first == last || search.found || !search.hull.meets(tree.branches[middle])) return true;
    if (--search.branches_left < 0) return false;
    if (search.hull.meets(tree.leaves[middle].bounds)) {
      test(crosses_[tree.leaves[middle].item], search);
    }
    return visit(tree, first, middle, search) && visit(tree, middle + 1, last, search);
  }

  void test(const Cross& cross, Search& search) const {
    const Face face = cross.face;
    if (face.element == search.element) return;
    // `find_boundary` has seen that neighbours lie on opposite sides.
    if (face.local < 0 && share_an_edge(mesh_, face.element, search.element)) return;
    const auto try_point = [&](const Position& point) {
      if (search.hull.meets({point, point}) &&
          contains(mesh_, search.element, point, rounding_in(search.hull.bounds))) {
        search.found = {face, point};
      }
    };
    try_point(cross.centre);
    for (int axis = 0; axis < 3 && !search.found; ++axis) {
      if (!has_arms(mesh_, face, axis)) continue;
      if (const auto share = search.hull.middle_of(cross.ends[axis][0], cross.ends[axis][1])) {
        try_point(point_of(mesh_, face, axis, arm * (2 * *share - 1)));
      }
    }
  }

  const Mesh& mesh_;
  std::vector<Cross> crosses_;
  BoxTree whole_;
  std::optional<BoxTree> centres_;
};

/// Each element that has a face on the boundary, with a negative `local`.
std::vector<Face> boundary_elements(const Mesh& mesh) {
  std::vector<Face> elements;
  for (const Face face : mesh.boundary_faces()) {
    if (elements.empty() || elements.back().element != face.element) {
      elements.push_back({face.element, -1});
    }
  }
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
  Crosses crosses(mesh, boundary_elements(mesh));
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    const std::optional<Contact> contact = crosses.find_in(element);
    if (!contact) continue;
    const bool is_solid = mesh.dimension() == 3;
    fail(ErrorKind::invalid_argument,
         "bodies overlap: {} is inside both {} and {}. Cut them against each other before "
         "meshing, with BooleanFragments{{ {}{{:}}; Delete; }}{{}}, or give the outer one a hole",
         describe(mesh.plane().to_space(contact->point), mesh.dimension(), mesh.plane()),
         name_of(mesh, contact->face.element), name_of(mesh, element),
         is_solid ? "Volume" : "Surface");
  }
}

}  // namespace kiln::meshing

std::optional<kiln::Face> kiln::find_crack(const Mesh& mesh) {
  std::vector<Face> periodic, faces;
  for (const PeriodicPair& pair : mesh.periodic_pairs()) {
    for (const PeriodicFace& tied : pair.faces) periodic.push_back(tied.face);
  }
  std::sort(periodic.begin(), periodic.end());
  std::ranges::set_difference(mesh.boundary_faces(), periodic, std::back_inserter(faces));
  meshing::Crosses crosses(mesh, faces);
  for (const Face whole : meshing::boundary_elements(mesh)) {
    if (const auto contact = crosses.find_in(whole.element)) return contact->face;
  }
  return std::nullopt;
}
