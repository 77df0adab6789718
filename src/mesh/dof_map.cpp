#include "mesh/dof_map.hpp"

#include <algorithm>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <tuple>
#include <utility>

#include "element/catalogue.hpp"
#include "mesh/rows.hpp"
#include "support/fail.hpp"
#include "support/least.hpp"
#include "support/pages.hpp"

namespace kiln::meshing {
namespace {

using Piece = CellLayout::Piece;

/// An element's entities, as its layout's pieces ask for them.
class OwnEntities {
 public:
  OwnEntities(const DofMap& map, std::int32_t element)
      : layout(map.layout(map.mesh().shape(element))) {
    for (int d = 0; d < layout.element.cell().dimension; ++d) {
      if (!layout.has_dofs[d]) continue;
      numbers_[d] = map.topology().entities(element, d);
      if (d > 0) orientations_[d] = map.topology().orientations(element, d);
    }
  }

  [[nodiscard]] std::int32_t number(const Piece& piece) const {
    return numbers_[piece.dimension][piece.index];
  }
  [[nodiscard]] int orientation(const Piece& piece) const {
    return piece.dimension == 0 ? 0 : orientations_[piece.dimension][piece.index];
  }
  [[nodiscard]] const fe::DofTransformation& transformation(const Piece& piece) const {
    return piece.transformations[orientation(piece)];
  }

  const CellLayout& layout;

 private:
  std::array<std::span<const std::int32_t>, 3> numbers_;
  std::array<std::span<const std::uint8_t>, 3> orientations_;
};

/// The first element to hold an entity gives it consecutive nodes, in the order in which it sees
/// them, so that its own gather is contiguous.
class FirstUses {
 public:
  explicit FirstUses(const DofMap& map) : map_(map), starts_(map.element_count() + 1) {
    for (const ElementBlock& block : map.mesh().blocks()) {
      for (const Piece& piece : map.layout(block.shape).pieces) {
        std::vector<Use>& uses = uses_[piece.dimension];
        if (uses.empty()) uses = filled_vector<Use>(map.topology().count(piece.dimension), Use());
      }
    }
    for_each_piece([&](std::int32_t, const Piece&, Use& use, std::int64_t key, int) {
      lower_to(use.key, key);
    });
    for_each_piece([&](std::int32_t e, const Piece& piece, Use& use, std::int64_t key, int turn) {
      if (use.key != key) return;
      use.place = std::exchange(starts_[e], starts_[e] + static_cast<int>(piece.dofs.size()));
      use.orientation = turn;
    });
    std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), 0);
  }

  /// The first of the nodes that an element is the first to use.
  [[nodiscard]] std::int32_t start(std::int32_t element) const { return starts_[element]; }

  void fill(const OwnEntities& entities, std::int32_t* nodes) const {
    for (const Piece& piece : entities.layout.pieces) {
      const Use& use = uses_[piece.dimension][entities.number(piece)];
      const std::int32_t first = starts_[use.key / most_pieces] + use.place;
      const int* shared = entities.transformation(piece).order.data();
      const int* place = piece.inverses[use.orientation].data();
      for (const int dof : piece.dofs) nodes[dof] = first + place[*shared++];
    }
  }

 private:
  static constexpr int most_pieces = 32;

  struct Use {
    std::int64_t key = std::numeric_limits<std::int64_t>::max();  ///< Element and piece.
    std::int32_t place = 0;
    int orientation = 0;
  };

  template <class Work>
  void for_each_piece(const Work& work) {
    each_index(map_.element_count(), [&](std::int32_t element) {
      const OwnEntities entities(map_, element);
      std::int64_t key = std::int64_t{element} * most_pieces;
      for (const Piece& piece : entities.layout.pieces) {
        work(element, piece, uses_[piece.dimension][entities.number(piece)], key++,
             entities.orientation(piece));
      }
    });
  }

  const DofMap& map_;
  std::array<std::vector<Use>, 3> uses_;
  std::vector<std::int32_t> starts_;
};

/// Renumbers the surface nodes of hexahedra in the order in which a GPU reaches them: it takes a
/// run of elements together, one slab of each at a time. Its loads and atomic additions then touch
/// fewer sectors. Each run only permutes the nodes that it is the first to use.
void order_by_slabs(std::span<std::int32_t> nodes, int order, std::int32_t elements,
                    const FirstUses& uses) {
  constexpr std::int32_t elements_in_run = 16;
  const std::size_t slab = std::size_t{1} * (order + 1) * (order + 1);
  const std::size_t stride = slab * (order + 1);
  auto renumbered = filled_vector<std::int32_t>(uses.start(elements), -1);
  each_index(elements, [&](std::int32_t first) {
    if (first % elements_in_run != 0) return;
    const std::int32_t end = std::min(first + elements_in_run, elements);
    const std::int32_t least = uses.start(first);
    const std::int32_t limit = uses.start(end);
    std::int32_t next = least;
    for (std::size_t offset = 0; offset < stride; offset += slab) {
      for (std::int32_t element = first; element < end; ++element) {
        for (const std::int32_t node : nodes.subspan(element * stride + offset, slab)) {
          if (node >= least && node < limit && renumbered[node] < 0) renumbered[node] = next++;
        }
      }
    }
  });
  each_index(std::ssize(nodes), [&](std::int64_t slot) {
    if (nodes[slot] < std::ssize(renumbered)) nodes[slot] = renumbered[nodes[slot]];
  });
}

/// Calls `work(x, y, a, b, c, d)` for each pair of an element's DoFs that its rows mix by the
/// matrix (a b; c d), and changes the sign of each single one that they negate.
template <class Work>
void for_each_block(const OwnEntities& entities, std::span<double> values, const Work& work) {
  for (const Piece& piece : entities.layout.pieces) {
    const std::int8_t* row = entities.transformation(piece).rows.data();
    for (std::size_t i = 0; i < piece.dofs.size(); ++i, row += 3) {
      double* value = &values[piece.dofs[i]];
      if (i + 1 == piece.dofs.size() || (row[2] == 0 && row[3] == 0)) {
        *value *= row[1];
        continue;
      }
      std::tie(value[0], value[1]) = work(value[0], value[1], row[1], row[2], row[3], row[4]);
      ++i;
      row += 3;
    }
  }
}

void check_dof_count(const Mesh& mesh, std::int32_t elements, const DofMap::Options& options) {
  double slots = 0;
  for (const ElementBlock& block : mesh.blocks()) {
    // A large tensor element takes long to make, so it is counted without.
    const fe::ReferenceCell& cell = fe::reference_cell(block.shape);
    const double each =
        cell.is_tensor() && options.family < fe::Family::nedelec
            ? std::pow(options.order + 1.0, cell.dimension)
            : fe::element_of(options.family, block.shape, options.order, options.spacing)
                  .dof_count();
    slots += each * (block.count + elements - mesh.element_count());
  }
  require(slots <= std::numeric_limits<std::int32_t>::max(),
          "{} elements of order {} have {:.0f} element nodes, but indices have 32 bits and the "
          "limit is 2147483647; use fewer elements, a lower order or more ranks",
          elements, options.order, slots);
}

}  // namespace

CellLayout::CellLayout(fe::Element of) : element(std::move(of)) {
  const fe::ReferenceCell& cell = element.cell();
  for (int dimension = 0; dimension < cell.dimension; ++dimension) {
    for (int index = 0; index < std::ssize(cell.entities[dimension]); ++index) {
      Piece piece{dimension, index, element.entity_dofs(dimension, index)};
      if (piece.dofs.empty()) continue;
      has_dofs[dimension] = true;
      const Shape type = cell.entities[dimension][index].type;
      const auto alike = std::ranges::find(pieces, type, [&](const Piece& other) {
        return cell.entities[other.dimension][other.index].type;
      });
      for (int turn = 0; turn < std::ssize(fe::orientations(type)); ++turn) {
        piece.transformations.push_back(alike == pieces.end() ? element.transformation(type, turn)
                                                              : alike->transformations[turn]);
        std::vector<int>& inverse = piece.inverses.emplace_back(piece.dofs.size());
        for (int i = 0; i < std::ssize(inverse); ++i) {
          inverse[piece.transformations.back().order[i]] = i;
        }
      }
      pieces.push_back(std::move(piece));
    }
  }
  std::ranges::sort(pieces, {}, [](const Piece& piece) { return piece.dofs.front(); });
  interior = element.entity_dofs(cell.dimension, 0);
}

DofMap::DofMap(Mesh mesh, const Options& options)
    : mesh_(std::move(mesh)),
      options_(options),
      topology_(options.is_periodic ? &mesh_.periodic_topology() : &mesh_.topology()),
      element_count_(mesh_.element_count() + (options.has_ghosts ? mesh_.ghost_count() : 0)),
      starts_(element_count_ + 1) {
  check_dof_count(mesh_, element_count_, options);
  for (const ElementBlock& block : mesh_.blocks()) {
    layouts_[static_cast<std::size_t>(block.shape)] = std::make_shared<const CellLayout>(
        fe::element_of(options.family, block.shape, options.order, options.spacing));
  }
  const FirstUses uses(*this);
  const std::int32_t own = mesh_.element_count();
  auto interiors = filled_vector<std::int32_t>(element_count_);
  node_count_ = uses.start(element_count_);
  const auto place_interiors = [&](std::int32_t first, std::int32_t end) {
    std::array<std::pair<int, int>, 8> sizes{};
    for (const ElementBlock& block : mesh_.blocks()) {
      const CellLayout& cell = layout(block.shape);
      sizes[static_cast<std::size_t>(block.shape)] = {cell.interior.size(),
                                                      cell.element.dof_count()};
    }
    for (std::int32_t e = first; e < end; ++e) {
      const auto [inside, all] = sizes[static_cast<std::size_t>(mesh_.shape(e))];
      interiors[e] = std::exchange(node_count_, node_count_ + inside);
      starts_[e] = all;
    }
  };
  place_interiors(own, element_count_);
  interior_start_ = node_count_;
  place_interiors(0, own);
  std::exclusive_scan(starts_.begin(), starts_.end(), starts_.begin(), 0);

  nodes_ = filled_vector<std::int32_t>(starts_.back());
  each_index(element_count_, [&](std::int32_t e) {
    const OwnEntities entities(*this, e);
    std::int32_t* nodes = nodes_.data() + starts_[e];
    uses.fill(entities, nodes);
    std::int32_t next = interiors[e];
    for (const int dof : entities.layout.interior) nodes[dof] = next++;
  });
  // At higher orders a face's own nodes fill whole sectors already.
  if (options.family == fe::Family::lagrange && options.order >= 2 && options.order <= 5 &&
      mesh_.blocks().size() == 1 && mesh_.blocks()[0].shape == Shape::hexahedron) {
    order_by_slabs(nodes_, options.order, own, uses);
  }
}

void DofMap::rows(std::int32_t element, std::span<std::int8_t> factors) const {
  for (std::size_t i = 0; i < factors.size(); ++i) factors[i] = i % 3 == 1 ? 1 : 0;
  const OwnEntities entities(*this, element);
  for (const Piece& piece : entities.layout.pieces) {
    const std::int8_t* row = entities.transformation(piece).rows.data();
    for (const int dof : piece.dofs) std::copy_n(std::exchange(row, row + 3), 3, &factors[3 * dof]);
  }
}

void DofMap::to_element(std::int32_t element, std::span<double> values) const {
  if (!has_rows()) return;
  for_each_block({*this, element}, values, [](double x, double y, int a, int b, int c, int d) {
    return std::pair(a * x + b * y, c * x + d * y);
  });
}

void DofMap::from_element(std::int32_t element, std::span<double> values) const {
  if (!has_rows()) return;
  for_each_block({*this, element}, values, [](double x, double y, int a, int b, int c, int d) {
    const int determinant = a * d - b * c;
    return std::pair((d * x - b * y) / determinant, (a * y - c * x) / determinant);
  });
}

std::vector<std::int64_t> DofMap::labels() const {
  std::vector<std::int64_t> found(node_count_, -1);
  std::int64_t most = 1;
  for (const ElementBlock& block : mesh_.blocks()) {
    most = std::max<std::int64_t>(most, element(block.shape).dof_count());
  }
  const auto label = [&](std::int64_t entity, int dimension, int place) {
    return (4 * entity + dimension) * most + place;
  };
  each_index(element_count_, [&](std::int32_t e) {
    const OwnEntities entities(*this, e);
    const std::span<const std::int32_t> own = nodes(e);
    for (const Piece& piece : entities.layout.pieces) {
      const std::int64_t entity = topology_->label(piece.dimension, entities.number(piece));
      if (entity < 0) continue;
      const int* place = entities.transformation(piece).order.data();
      for (const int dof : piece.dofs) {
        std::atomic_ref(found[own[dof]])
            .store(label(entity, piece.dimension, *place++), std::memory_order_relaxed);
      }
    }
    const std::int64_t cell = options_.has_ghosts ? topology_->label(mesh_.dimension(), e) : -1;
    if (cell < 0) return;
    for (const int dof : entities.layout.interior) {
      found[own[dof]] = label(cell, mesh_.dimension(), dof);
    }
  });
  return found;
}

}  // namespace kiln::meshing
