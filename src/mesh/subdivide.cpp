// Meshes whose elements are the children of another's.
#include <map>

#include "mesh/links.hpp"
#include "mesh/pattern.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// An entity of a child that lies on one of its parent.
struct Cover {
  int child = 0;
  int local = 0;
};

struct Pattern {
  Pattern(const CellMap& parent, Cut cut) : children(children_of(parent.cell().type, cut)) {
    const fe::ReferenceCell& cell = parent.cell();
    has_diagonals = cell.type == Shape::tetrahedron && cut == Cut::halves;
    count = static_cast<int>(children.size()) / (has_diagonals ? 3 : 1);
    std::map<unsigned, std::pair<int, int>> entities;
    for (int d = 0; d <= cell.dimension; ++d) {
      covers[d].resize(cell.entities[d].size());
      for (int i = 0; i < std::ssize(covers[d]); ++i)
        entities[bits_of(cell.entities[d][i])] = {d, i};
    }
    for (int index = 0; index < std::ssize(children); ++index) {
      const Child& child = children[index];
      nodes.push_back(child_nodes(parent, child.shape, corner_points(cell.type, child)));
      std::vector<std::pair<int, int>>& own = centres.emplace_back();
      for (const unsigned bits : child.corners) own.push_back(entities.at(bits));
      if (index < count) ranks.push_back(counts[child.shape]++);
      for (int d = 0; d < cell.dimension; ++d) add_covers(cell, index, d);
    }
  }

  void add_covers(const fe::ReferenceCell& cell, int index, int dimension) {
    const std::vector<fe::Entity>& own =
        fe::reference_cell(children[index].shape).entities[dimension];
    for (int local = 0; local < std::ssize(own); ++local) {
      unsigned bits = 0;
      for (const int vertex : own[local].vertices) bits |= children[index].corners[vertex];
      for (std::size_t i = 0; i < covers[dimension].size(); ++i) {
        if ((bits & ~bits_of(cell.entities[dimension][i])) != 0) continue;
        covers[dimension][i].push_back({index, local});
      }
    }
  }

  std::vector<Child> children;
  bool has_diagonals = false;
  int count = 0;                ///< Of one element's children.
  std::map<Shape, int> counts;  ///< The same, by shape.
  std::vector<int> ranks;       ///< Of each among those of its shape.
  std::vector<std::vector<Stencil>> nodes;
  /// For each child's corners: the dimension and the index of the entity whose centre it is.
  std::vector<std::vector<std::pair<int, int>>> centres;
  std::array<std::vector<std::vector<Cover>>, 4> covers;  ///< By dimension and entity.
};

/// Where children go: by shape, then by their parent. It serves for a part and for the whole.
class Layout {
 public:
  Layout(std::span<const Pattern> patterns, std::span<const std::int64_t> parents)
      : steps_(patterns.size()) {
    for (const Pattern& pattern : patterns) {
      for (const auto& entry : pattern.counts) counts[entry.first] = 0;
    }
    for (std::size_t b = 0; b < patterns.size(); ++b) steps_[b].resize(patterns[b].count);
    std::int64_t next = 0;
    for (auto& [shape, count] : counts) {
      std::int64_t first = 0;
      for (std::size_t b = 0; b < patterns.size(); first += parents[b++]) {
        if (!patterns[b].counts.contains(shape)) continue;
        const std::int64_t each = patterns[b].counts.at(shape);
        for (int k = 0; k < patterns[b].count; ++k) {
          if (patterns[b].children[k].shape != shape) continue;
          steps_[b][k] = {next + patterns[b].ranks[k] - first * each, each};
        }
        count += parents[b] * each;
        next += parents[b] * each;
      }
    }
  }

  [[nodiscard]] std::int64_t index(std::size_t block, std::int64_t parent, int child) const {
    return steps_[block][child].first + parent * steps_[block][child].second;
  }

  std::map<Shape, std::int64_t> counts;

 private:
  std::vector<std::vector<std::pair<std::int64_t, std::int64_t>>> steps_;
};

/// Lengths within rounding count as equal, so that a part chooses as the whole does.
int shortest_diagonal(const ElementMap& element) {
  int best = 0;
  double least = Bounds::far;
  for (int i = 0; i < 3; ++i) {
    Position diagonal{};
    for (const auto& [edge, sign] : {std::pair(i, 1.0), std::pair(5 - i, -1.0)}) {
      for (const int vertex : element.kind.cell().entities[1][edge].vertices) {
        diagonal = diagonal + sign * element.nodes()[element.kind.corners[vertex]];
      }
    }
    if (length(diagonal) >= least * (1 - 1e-6)) continue;
    least = length(diagonal);
    best = i;
  }
  return best;
}

class Subdivider {
 public:
  Subdivider(const Arrays& mesh, Cut cut, Array<Parent>& parents)
      : mesh_(mesh),
        coarse_(*mesh.topology),
        patterns_(patterns_of(mesh, cut)),
        layout_(patterns_, counts_of(coarse_.own_blocks())),
        parents_(parents) {}

  Arrays run() {
    Skeleton skeleton{coarse_.dimension, make_blocks()};
    find_parents(count_of(skeleton.blocks));
    if (coarse_.part) skeleton.part = make_part();
    connect(skeleton);
    skeleton.boundary = covering(coarse_.dimension - 1, coarse_.boundary);
    Arrays fine = mesh_.with(std::move(skeleton));
    place_nodes(fine, [&](std::int32_t element, int node) {
      const auto [parent, place] = parents_[element];
      const std::span<const std::int32_t> nodes = mesh_.nodes[parent];
      return evaluate(pattern_of(parent).nodes[place][node],
                      [&](int i) { return mesh_.node(nodes[i]); });
    });
    fine.tags.resize(parents_.size());
    each_index(std::ssize(parents_),
               [&](auto i) { fine.tags[i] = mesh_.tag(parents_[i].element); });
    add_groups(fine);
    return fine;
  }

 private:
  static std::vector<Pattern> patterns_of(const Arrays& mesh, Cut cut) {
    std::vector<Pattern> patterns;
    for (const ElementBlock& block : mesh.topology->own_blocks()) {
      patterns.emplace_back(cell_map(block.shape, mesh.order), cut);
    }
    return patterns;
  }

  static std::vector<std::int64_t> counts_of(Blocks blocks) {
    std::vector<std::int64_t> counts;
    for (const ElementBlock& block : blocks) counts.push_back(block.count);
    return counts;
  }

  [[nodiscard]] const Pattern& pattern_of(std::int32_t parent) const {
    return patterns_[block_of(coarse_.blocks, parent)];
  }

  /// `k` counts among the children that the element has.
  [[nodiscard]] std::int32_t child_of(std::int32_t parent, int k) const {
    return static_cast<std::int32_t>(layout_.index(block_of(coarse_.blocks, parent), parent, k));
  }

  [[nodiscard]] std::vector<ElementBlock> make_blocks() const {
    double elements = 0, nodes = 0;
    for (const auto& [shape, count] : layout_.counts) {
      elements += static_cast<double>(count);
      nodes += static_cast<double>(count) * cell_map(shape, mesh_.order).element.dof_count();
    }
    check_size(elements, nodes);
    std::vector<ElementBlock> blocks;
    for (const auto& [shape, count] : layout_.counts) {
      blocks.push_back({shape, count_of(blocks), static_cast<std::int32_t>(count)});
    }
    return blocks;
  }

  void find_parents(std::int32_t count) {
    parents_.resize(count);
    each_element(coarse_.own_blocks(), [&](std::int32_t parent, const auto&) {
      const Pattern& pattern = pattern_of(parent);
      const int first = pattern.has_diagonals ? 8 * shortest_diagonal({mesh_, parent}) : 0;
      for (int k = 0; k < pattern.count; ++k) parents_[child_of(parent, k)] = {parent, first + k};
    });
  }

  [[nodiscard]] Part make_part() const {
    const Layout whole(patterns_, coarse_.part->whole_counts);
    Part part{coarse_.part->comm};
    for (const auto& entry : whole.counts) part.whole_counts.push_back(entry.second);
    for (const auto [parent, place] : parents_) {
      part.whole_elements.push_back(whole.index(block_of(coarse_.blocks, parent),
                                                coarse_.whole(parent),
                                                place % pattern_of(parent).count));
    }
    return part;
  }

  /// The children's vertices are entities of the coarse mesh, at first dimension by dimension.
  void connect(Skeleton& fine) const {
    std::array<const Entities*, 4> entities{};
    for (const Pattern& pattern : patterns_) {
      for (const auto& corners : pattern.centres) {
        for (const auto& corner : corners) entities[corner.first] = &coarse_.entities(corner.first);
      }
    }
    std::array<std::int64_t, 5> firsts{};
    for (int d = 0; d < 4; ++d) firsts[d + 1] = firsts[d] + (entities[d] ? entities[d]->count : 0);
    require(firsts[4] < INT32_MAX, "the mesh would have 2^31 vertices or more");
    fine.vertices = entity_rows<std::int32_t>(fine.blocks, 0);
    each_element(fine.blocks, [&](std::int32_t element, const auto&) {
      const auto [parent, place] = parents_[element];
      std::int32_t* vertex = fine.vertices[element].data();
      for (const auto& [d, index] : pattern_of(parent).centres[place]) {
        *vertex++ = static_cast<std::int32_t>(firsts[d] + entities[d]->numbers[parent][index]);
      }
    });
    Renumbering vertices(firsts[4]);
    for (std::int32_t& vertex : fine.vertices.all()) vertex = vertices(vertex);
    fine.vertex_count = static_cast<std::int32_t>(vertices.originals.size());
    if (!fine.part) return;
    for (const std::int32_t centre : vertices.originals) {
      const auto d =
          static_cast<int>(std::ranges::upper_bound(firsts, centre) - firsts.begin()) - 1;
      const std::int64_t label = coarse_.label(d, static_cast<std::int32_t>(centre - firsts[d]));
      fine.part->vertex_names.push_back(label < 0 ? -1 : 4 * label + d);
    }
  }

  /// Calls `visit(face, child)` for the children's entities that lie on one of the coarse mesh.
  template <class Visit>
  void each_cover(int dimension, Face entity, const Visit& visit) const {
    const Pattern& pattern = pattern_of(entity.element);
    for (const auto [place, local] : pattern.covers[dimension][entity.local]) {
      const std::int32_t element = child_of(entity.element, place % pattern.count);
      if (parents_[element].place != place) continue;
      visit(Face{element, local}, pattern.children[place]);
    }
  }

  [[nodiscard]] std::vector<Face> covering(int dimension, std::span<const Face> entities) const {
    std::vector<Face> result;
    for (const Face entity : entities) {
      each_cover(dimension, entity, [&](Face face, const Child&) { result.push_back(face); });
    }
    return result;
  }

  /// Both sides of a link name a child's corner by the vertices of the link's frame that it is the
  /// centre of, and so agree on the children's order and on their frames.
  void add_links(const PeriodicFace& tied, std::vector<PeriodicFace>& faces) const {
    const std::vector<int> frame = link_corners(coarse_.cell(tied.face.element), tied);
    std::map<std::vector<std::int64_t>, PeriodicFace> pieces;
    each_cover(coarse_.dimension - 1, tied.face, [&](Face face, const Child& child) {
      const fe::Entity& facet =
          fe::reference_cell(child.shape).entity(coarse_.dimension - 1, face.local);
      std::vector<std::int64_t> names;
      for (const int vertex : facet.vertices) {
        std::int64_t& name = names.emplace_back();
        for (std::size_t j = 0; j < frame.size(); ++j)
          name |= (child.corners[vertex] >> frame[j] & 1U) << j;
      }
      const std::vector<int>& order =
          fe::orientations(facet.type)[fe::orientation_of(facet.type, names)];
      std::vector<int> places(order.size());
      for (int j = 0; j < std::ssize(order); ++j) places[order[j]] = j;
      std::ranges::sort(names);
      pieces[names] = {face, -1, turn_to(facet.type, places), tied.side};
    });
    std::int64_t link = 4 * tied.link;
    for (auto& entry : pieces) {
      if (tied.link >= 0) entry.second.link = link++;
      faces.push_back(entry.second);
    }
  }

  void add_groups(Arrays& fine) const {
    for (int d = 0; d < coarse_.dimension; ++d) {
      for (const auto& [number, name, faces, off_mesh] : mesh_.groups[d]) {
        fine.groups[d].push_back({number, name, covering(d, faces), off_mesh});
      }
    }
    for (const auto& [number, name, elements] : mesh_.element_groups) {
      ElementGroup& group = fine.element_groups.emplace_back(ElementGroup{number, name});
      for (const std::int32_t parent : elements) {
        for (int k = 0; k < pattern_of(parent).count; ++k)
          group.elements.push_back(child_of(parent, k));
      }
    }
    for (const PeriodicPair& pair : mesh_.periodic_pairs) {
      PeriodicPair& halved = fine.periodic_pairs.emplace_back(PeriodicPair{pair.names});
      for (const PeriodicFace& tied : pair.faces) add_links(tied, halved.faces);
    }
  }

  const Arrays& mesh_;
  const Topology::State& coarse_;
  std::vector<Pattern> patterns_;  // By block.
  Layout layout_;
  Array<Parent>& parents_;
};

}  // namespace

Arrays subdivide(const Arrays& mesh, Cut cut, Array<Parent>& parents) {
  return Subdivider(mesh, cut, parents).run();
}

}  // namespace kiln::meshing
