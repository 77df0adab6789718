// The periodic topology. Vertices alone cannot tell its entities apart: with one or two cells
// across, two edges join the same vertices. So entities are tied as such, link by link. A corner
// may be tied along a chain of links over several ranks, so every rank gathers all the ties, which
// are few beside the mesh, and follows them itself.
#include <tuple>

#include "mesh/cell_map.hpp"
#include "mesh/links.hpp"
#include "mesh/sharing.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// For each vertex of an entity, in the order that its elements share, a place in another order.
using Order = std::array<std::uint8_t, 4>;
constexpr Order in_order{0, 1, 2, 3};

/// One face of a link.
struct Side {
  std::int64_t link = 0;
  std::int64_t element = 0;  ///< In the whole.
  int side = 0, local = 0, pair = 0, rank = 0;
  Shape shape = Shape::point;
  /// The facet's entities in the link's frame, by dimension: each one's name on all ranks, and the
  /// places of its vertices.
  std::array<std::array<std::int64_t, 4>, 3> names{};
  std::array<std::array<Order, 4>, 3> orders{};
  std::array<Position, 4> corners{};
  Position normal{};
};

using Link = std::array<const Side*, 2>;  ///< The source, and its copy.

Side describe_side(const Arrays& mesh, const PeriodicFace& tied, std::span<const Names> names) {
  const Topology::State& base = *mesh.topology;
  const auto [element, local] = tied.face;
  const ElementMap map(mesh, element);
  const fe::ReferenceCell& cell = map.kind.cell();
  const fe::Entity& facet = cell.entities[cell.dimension - 1][local];
  const std::vector<int> corners = link_corners(cell, tied);
  Side side{tied.link, base.whole(element), tied.side, local, 0, 0, facet.type};
  for (int d = 0; d < cell.dimension; ++d) {
    const std::vector<fe::Entity>& parts = fe::reference_cell(facet.type).entities[d];
    for (std::size_t i = 0; i < parts.size(); ++i) {
      unsigned bits = 0;
      for (const int vertex : parts[i].vertices) bits |= 1U << corners[vertex];
      const auto entity = std::ranges::find(cell.entities[d], bits, bits_of);
      const auto index = static_cast<int>(entity - cell.entities[d].begin());
      side.names[d][i] = names[d](base.number(d, {element, index}));
      const std::vector<int>& shared =
          fe::orientations(entity->type)[base.entities(d).orientations[element][index]];
      for (std::size_t j = 0; j < shared.size(); ++j) {
        side.orders[d][i][j] =
            std::ranges::find(corners, entity->vertices[shared[j]]) - corners.begin();
      }
    }
  }
  for (std::size_t i = 0; i < corners.size(); ++i) {
    side.corners[i] = map.nodes()[map.kind.corners[corners[i]]];
  }
  const Frame tangents = map.at(centre_of(cell, bits_of(facet))).tangents;
  side.normal = unit(times(cofactors(tangents), map.kind.walls[local].normal));
  return side;
}

Frame product(const Frame& a, const Frame& b) {
  return {times(a, b[0]), times(a, b[1]), times(a, b[2])};
}

Frame transposed(const Frame& a) {
  return {{{a[0][0], a[1][0], a[2][0]}, {a[0][1], a[1][1], a[2][1]}, {a[0][2], a[1][2], a[2][2]}}};
}

/// A file may give its nodes to six digits.
bool are_alike(const Frame& a, const Frame& b) {
  return !(length({length(a[0] - b[0]), length(a[1] - b[1]), length(a[2] - b[2])}) > 1e-5);
}

/// The rotation that best takes the edges and normals of each pair's sources to those of their
/// copies: the orthogonal factor of the sum of their products, by Newton's method.
std::vector<Frame> fit_rotations(std::span<const Link> links, std::size_t pairs,
                                 const Arrays& mesh) {
  std::vector<Frame> sums(pairs);
  std::vector<double> sizes(pairs), changes(pairs);
  for (const auto [source, copy] : links) {
    const auto add = [&, pair = source->pair](const Position& from, const Position& to) {
      for (int axis = 0; axis < 3; ++axis) sums[pair][axis] = sums[pair][axis] + from[axis] * to;
    };
    Position from{}, to{};
    for (std::size_t i = 1; i < fe::reference_cell(source->shape).vertices.size(); ++i) {
      from = source->corners[i] - source->corners[0];
      to = copy->corners[i] - copy->corners[0];
      add(from, to);
      sizes[source->pair] += dot(from, from);
      changes[source->pair] += dot(to - from, to - from);
    }
    add(dot(from, from) * source->normal, -1 * copy->normal);
    if (mesh.dimension() == 2) add(cross(from, source->normal), cross(copy->normal, to));
  }
  for (std::size_t pair = 0; pair < pairs; ++pair) {
    Frame& turn = sums[pair];
    for (Position& column : turn) column = 1 / sizes[pair] * column;
    for (int step = 0; step < 100; ++step) {
      const Frame dual = cofactors(turn);
      const double scale = 0.5 / determinant(turn);
      for (int axis = 0; axis < 3; ++axis) turn[axis] = combine(0.5, turn[axis], scale, dual[axis]);
    }
    if (changes[pair] <= 1e-10 * sizes[pair] || are_alike(turn, fe::unit_frame))
      turn = fe::unit_frame;
  }
  return sums;
}

/// The entities of one dimension that links tie, in classes that are each one entity.
class Classes {
 public:
  struct Member {
    std::int32_t root = -1;
    Order order = in_order;  ///< The place in its own shared order of each vertex of the root.
    Frame turn = fe::unit_frame;
    int rank = 0;
    // Of a root:
    bool is_shared = false;
    std::optional<Frame> own_turn;
  };

  Classes(std::span<const Link> links, int dimension, std::span<const Frame> rotations) {
    for (const Link& link : links) {
      for (std::size_t i = 0; i < fe::reference_cell(link[0]->shape).entities[dimension].size();
           ++i) {
        for (const int side : {0, 1})
          steps_.push_back({link[side]->names[dimension][i], link, side, i});
      }
    }
    std::ranges::stable_sort(steps_, {}, &Step::name);
    std::vector<bool> is_copy;
    for (std::size_t i = 0; i < steps_.size(); ++i) {
      if (i == 0 || steps_[i].name != names.back()) {
        names.push_back(steps_[i].name);
        starts_.push_back(i);
        members.push_back({.rank = steps_[i].link[steps_[i].side]->rank});
        is_copy.push_back(false);
      }
      if (steps_[i].side == 1) is_copy.back() = true;
    }
    starts_.push_back(steps_.size());
    for (const bool takes_copies : {false, true}) {
      for (std::int32_t i = 0; i < std::ssize(members); ++i) {
        if (members[i].root < 0 && (takes_copies || !is_copy[i])) spread(i, dimension, rotations);
      }
    }
  }

  /// The member of that name, or -1.
  [[nodiscard]] std::int32_t find(std::int64_t name) const {
    const auto at = std::ranges::lower_bound(names, name);
    return at != names.end() && *at == name ? static_cast<std::int32_t>(at - names.begin()) : -1;
  }

  std::vector<std::int64_t> names;
  std::vector<Member> members;

 private:
  /// From the entity `index` of one side of a link to that of the other.
  struct Step {
    std::int64_t name;
    Link link;
    int side;
    std::size_t index;
  };

  void spread(std::int32_t first, int dimension, std::span<const Frame> rotations) {
    Member& root = members[first];
    root.root = first;
    std::vector<std::int32_t> reached{first};
    for (std::size_t next = 0; next < reached.size(); ++next) {
      const std::int32_t at = reached[next];
      const Member& here = members[at];
      root.is_shared |= Names::is_shared(names[at]) || here.rank != root.rank;
      for (std::size_t i = starts_[at]; i < starts_[at + 1]; ++i) {
        const auto [name, link, side, index] = steps_[i];
        const std::int32_t other = find(link[1 - side]->names[dimension][index]);
        const Frame& rotation = rotations[link[0]->pair];
        const Frame turn = product(side == 0 ? rotation : transposed(rotation), here.turn);
        Member& there = members[other];
        if (there.root >= 0) {
          if (!are_alike(turn, there.turn)) root.own_turn = product(transposed(there.turn), turn);
          continue;
        }
        there.root = first;
        there.turn = turn;
        const Order& from = link[side]->orders[dimension][index];
        const Order& to = link[1 - side]->orders[dimension][index];
        for (int j = 0; j < 4; ++j) {
          there.order[j] = (std::ranges::find(to, from[here.order[j]]) - to.begin()) % 4;
        }
        reached.push_back(other);
      }
    }
  }

  std::vector<Step> steps_;
  std::vector<std::size_t> starts_;  // Of each member's steps.
};

int reoriented(Shape shape, int orientation, const Order& order) {
  const std::vector<std::vector<int>>& all = fe::orientations(shape);
  std::vector<int> wanted = all[orientation];
  for (std::size_t j = 0; j < wanted.size(); ++j) wanted[j] = all[orientation][order[j]];
  return static_cast<int>(std::ranges::find(all, wanted) - all.begin());
}

void tie_entities(Topology::State& result, int dimension, const Classes& classes,
                  const Names& names) {
  const Topology::State& base = *result.ties.base;
  const Entities& before = base.entities(dimension);
  Array<std::int32_t> member_of(before.count), numbers(before.count);
  each_index(before.count, [&](std::int64_t i) {
    member_of[i] = classes.find(names(static_cast<std::int32_t>(i)));
  });
  std::vector<std::int32_t> number_of_root(classes.members.size(), -1);
  Entities after{0, entity_rows<std::int32_t>(base.blocks, dimension),
                 entity_rows<std::uint8_t>(base.blocks, dimension), before.across};
  for (std::int32_t entity = 0; entity < before.count; ++entity) {
    std::int64_t label = base.label(dimension, entity) < 0 ? -1 : names(entity);
    numbers[entity] = after.count;
    if (member_of[entity] >= 0) {
      const Classes::Member& member = classes.members[member_of[entity]];
      const Classes::Member& root = classes.members[member.root];
      label = root.is_shared ? classes.names[member.root] : -1;
      if (number_of_root[member.root] < 0) number_of_root[member.root] = after.count;
      numbers[entity] = number_of_root[member.root];
      if (!are_alike(member.turn, fe::unit_frame))
        result.ties.turns[dimension][entity] = member.turn;
      if (root.own_turn) result.ties.own_turns[dimension][numbers[entity]] = *root.own_turn;
      if (dimension == base.dimension - 1) result.ties.tied_facets.push_back(entity);
    }
    if (numbers[entity] < after.count) continue;
    ++after.count;
    if (base.part) result.sharing[dimension].labels.push_back(label);
  }
  each_element(base.blocks, [&](std::int32_t element, const fe::ReferenceCell& cell) {
    for (std::size_t i = 0; i < cell.entities[dimension].size(); ++i) {
      const std::int32_t entity = before.numbers[element][i];
      const int orientation = before.orientations[element][i];
      after.numbers[element][i] = numbers[entity];
      after.orientations[element][i] =
          member_of[entity] < 0 ? orientation
                                : reoriented(cell.entities[dimension][i].type, orientation,
                                             classes.members[member_of[entity]].order);
    }
  });
  result.found[dimension].get([&] { return after; });
}

/// Those whose first side is on this rank.
std::vector<std::array<Face, 2>> own_links(const Topology::State& base,
                                           std::span<const Link> links) {
  std::unordered_map<std::int64_t, std::int32_t> elements;
  for (const Face face : base.boundary) elements[base.whole(face.element)] = face.element;
  for (std::int32_t ghost = base.own_count(); ghost < count_of(base.blocks); ++ghost) {
    elements[base.whole(ghost)] = ghost;
  }
  std::vector<std::array<Face, 2>> faces;
  for (auto [a, b] : links) {
    if (std::tie(b->element, b->local) < std::tie(a->element, a->local)) std::swap(a, b);
    if (a->rank != comm_of(base).rank() || !elements.contains(b->element)) continue;
    faces.push_back({{{elements.at(a->element), a->local}, {elements.at(b->element), b->local}}});
  }
  std::sort(faces.begin(), faces.end());
  return faces;
}

}  // namespace

std::shared_ptr<const Topology::State> tie_faces(const Arrays& mesh) {
  const std::vector<PeriodicPair>& pairs = mesh.periodic_pairs;
  const Topology::State& base = *mesh.topology;
  const Comm& comm = comm_of(base);
  std::vector<Names> names;
  names.reserve(base.dimension);
  for (int d = 0; d < base.dimension; ++d) names.emplace_back(base, d);
  std::vector<Side> sides;
  for (int pair = 0; pair < std::ssize(pairs); ++pair) {
    for (const PeriodicFace& tied : pairs[pair].faces) {
      sides.push_back(describe_side(mesh, tied, names));
      sides.back().pair = pair;
      sides.back().rank = comm.rank();
    }
  }
  sides = comm.all_gather(sides);
  std::ranges::stable_sort(sides, {},
                           [](const Side& side) { return std::pair(side.link, side.side); });

  const auto result = std::make_shared<Topology::State>(Skeleton(base));
  result->ties.base = mesh.topology;
  std::vector<Link> links;
  for (std::size_t i = 0; i < sides.size(); ++i) {
    const Side& side = sides[i];
    if (side.link < 0) {
      result->ties.fault = fmt::format(
          "{} is a periodic copy of {}, but is meshed differently, so the two cannot be joined; "
          "mesh them alike, or use the mesh without that pair",
          pairs[side.pair].names[1], pairs[side.pair].names[0]);
    } else if (i > 0 && sides[i - 1].link == side.link) {
      require(sides[i - 1].shape == side.shape && (i < 2 || sides[i - 2].link != side.link),
              "the periodic link {} does not have two faces of one shape", side.link);
      links.push_back({&sides[i - 1], &side});
    }
  }
  const std::vector<Frame> rotations = fit_rotations(links, pairs.size(), mesh);
  for (int d = 0; d < base.dimension; ++d) {
    tie_entities(*result, d, Classes(links, d, rotations), names[d]);
  }
  result->sharing[base.dimension] = base.sharing[base.dimension];
  result->ties.faces = own_links(base, links);
  std::erase_if(result->boundary, [&](Face face) {
    return std::ranges::binary_search(result->ties.tied_facets,
                                      base.number(base.dimension - 1, face));
  });
  return result;
}

}  // namespace kiln::meshing
