#include "kiln/numbering.hpp"

#include <algorithm>

#include "mesh/entities.hpp"
#include "mesh/tensor.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using meshing::Entity;
using meshing::EntityMatch;
using meshing::power;

/// Walks the elements in order. The first element to hold a vertex, edge or face numbers its nodes
/// in its own orientation, and later ones look them up there.
class NodeNumberer {
 public:
  NodeNumberer(const meshing::TensorCells& topology, int order)
      : topology_(topology),
        geometry_stride_(topology_.nodes_per_element()),
        stride_(power(order + 1, topology_.dimension)),
        vertex_numbers_(topology_.node_count, unused) {
    result_.order = order;
    std::array<std::vector<Entity>, 4> entities;
    for (const Entity& entity : meshing::reference_entities(topology_)) {
      const std::size_t rank = entity.axes.size();
      if (rank > 0 && order == 1) continue;
      steps_.push_back({static_cast<int>(rank), static_cast<int>(entities[rank].size())});
      inside_[rank].push_back(meshing::nodes_inside(entity, order));
      entities[rank].push_back(entity);
    }
    for (const Entity& vertex : entities[0]) corners_.push_back(vertex.corners[0]);
    for (int rank = 1; rank < topology_.dimension && order > 1; ++rank) {
      matches_.emplace_back(topology_, std::move(entities[rank]));
    }
  }

  Numbering run() && {
    next_interior_ = result_.interior_start = count_surface_nodes();
    const std::int32_t elements = topology_.element_count();
    result_.element_nodes.resize(elements * stride_);
    for (std::int32_t element = 0; element < elements; ++element) {
      std::int32_t* nodes = &result_.element_nodes[element * stride_];
      for (const auto [rank, index] : steps_) {
        if (rank == 0) {
          nodes[inside_[0][index][0]] = number_vertex(geometry_nodes(element)[corners_[index]]);
        } else if (rank < topology_.dimension) {
          number_entity(element, rank, index);
        } else {
          for (const int place : inside_[rank][0]) nodes[place] = next_interior_++;
        }
      }
    }
    result_.node_count = next_interior_;
    return std::move(result_);
  }

 private:
  enum : std::int32_t { unused = -1, unnumbered = -2 };

  struct Step {
    int rank;   // The entity's dimension.
    int index;  // Among the entities of that rank.
  };

  [[nodiscard]] const std::int32_t* geometry_nodes(std::size_t element) const {
    return &topology_.element_nodes[element * geometry_stride_];
  }

  std::int32_t count_surface_nodes() {
    const std::int32_t elements = topology_.element_count();
    for (std::int32_t element = 0; element < elements; ++element) {
      for (const int corner : corners_)
        vertex_numbers_[geometry_nodes(element)[corner]] = unnumbered;
    }
    std::int64_t count = std::count(vertex_numbers_.begin(), vertex_numbers_.end(), unnumbered);
    for (std::size_t rank = 1; rank <= matches_.size(); ++rank) {
      const EntityMatch& match = matches_[rank - 1];
      for (std::uint32_t slot = 0; slot < match.slot_count(); ++slot) {
        if (match.first(slot) == slot) count += std::ssize(inside_[rank][0]);
      }
    }
    return static_cast<std::int32_t>(count);
  }

  std::int32_t number_vertex(std::int32_t vertex) {
    std::int32_t& number = vertex_numbers_[vertex];
    if (number == unnumbered) number = next_surface_++;
    return number;
  }

  void number_entity(std::int32_t element, int rank, int index) {
    const EntityMatch& match = matches_[rank - 1];
    const std::uint32_t per_element = match.entities().size();
    const std::uint32_t slot = element * per_element + index;
    std::int32_t* nodes = &result_.element_nodes[element * stride_];
    const std::vector<int>& places = inside_[rank][index];
    if (match.first(slot) == slot) {
      for (const int place : places) nodes[place] = next_surface_++;
      return;
    }

    const std::uint32_t owner = match.first(slot) / per_element;
    const std::uint32_t owner_index = match.first(slot) % per_element;
    const std::vector<int>& own_corners = match.entities()[index].corners;
    const std::vector<int>& owner_corners = match.entities()[owner_index].corners;
    const int side = result_.order - 1;
    // Where one of this element's corners lies in the owner's grid, with sides of length 1.
    const auto offset_of = [&](int corner) {
      const std::int32_t vertex = geometry_nodes(element)[own_corners[corner]];
      int there = 0;
      while (geometry_nodes(owner)[owner_corners[there]] != vertex) ++there;
      return there % 2 + there / 2 * side;
    };
    const int origin = offset_of(0);
    const int along = offset_of(1) - origin;
    const int across = rank == 2 ? offset_of(2) - origin : 0;
    const std::int32_t start =
        result_.element_nodes[owner * stride_ + inside_[rank][owner_index][0]] +
        origin * (side - 1);
    auto place = places.begin();
    for (int j = 0; place != places.end(); ++j) {
      for (int i = 0; i < side; ++i) nodes[*place++] = start + i * along + j * across;
    }
  }

  meshing::TensorCells topology_;
  std::size_t geometry_stride_;
  std::size_t stride_;
  std::vector<Step> steps_;
  std::vector<int> corners_;
  std::array<std::vector<std::vector<int>>, 4> inside_;  // nodes_inside, by rank and index.
  std::vector<EntityMatch> matches_;                     // By rank, from 1.
  std::vector<std::int32_t> vertex_numbers_;
  std::int32_t next_surface_ = 0;
  std::int32_t next_interior_ = 0;
  Numbering result_;
};

/// Renumbers the surface nodes in the order in which a GPU reaches them: it takes a run of elements
/// together, one slab of each at a time. Its loads and atomic additions then touch fewer sectors.
void order_by_slabs(Numbering& numbering) {
  constexpr std::size_t elements_in_run = 16;
  const std::size_t slab = power(numbering.order + 1, 2);
  const std::size_t stride = slab * (numbering.order + 1);
  std::vector<std::int32_t>& nodes = numbering.element_nodes;
  std::vector<std::int32_t> renumbered(numbering.interior_start, -1);
  std::int32_t next = 0;
  for (std::size_t run = 0; run < nodes.size(); run += elements_in_run * stride) {
    const std::size_t end = std::min(nodes.size(), run + elements_in_run * stride);
    for (std::size_t offset = 0; offset < stride; offset += slab) {
      for (std::size_t start = run + offset; start < end; start += stride) {
        for (std::int32_t& node : std::span(nodes).subspan(start, slab)) {
          if (node >= numbering.interior_start) continue;
          if (renumbered[node] < 0) renumbered[node] = next++;
          node = renumbered[node];
        }
      }
    }
  }
}

}  // namespace

Numbering meshing::number_nodes(const TensorCells& topology, int order) {
  check_order(order);
  check_index_range(topology.element_count(), topology.dimension, order);
  Numbering numbering = NodeNumberer(topology, order).run();
  // At higher orders a face's own nodes fill whole sectors already.
  if (topology.dimension == 3 && order >= 2 && order <= 5) order_by_slabs(numbering);
  return numbering;
}

Numbering number_nodes(const Mesh& mesh, int order) {
  require(mesh.blocks().size() == 1 && fe::reference_cell(mesh.blocks()[0].shape).is_tensor(),
          "a Numbering needs quadrilaterals or hexahedra: use mesh.split()");
  return meshing::number_nodes(meshing::TensorCells(mesh), order);
}

std::vector<int> face_nodes(int dimension, int order, int local_face) {
  meshing::check_order(order);
  require(dimension >= 1 && dimension <= 3 && local_face >= 0 && local_face < 2 * dimension,
          "an element in {} dimensions has no face {}", dimension, local_face);
  std::vector<int> nodes;
  for (int node = 0; node < power(order + 1, dimension); ++node) {
    if (meshing::grid_place(node, order + 1)[local_face / 2] == local_face % 2 * order) {
      nodes.push_back(node);
    }
  }
  return nodes;
}

std::vector<double> node_coordinates(const Mesh& mesh, const Numbering& numbering,
                                     std::span<const double> points) {
  meshing::check_numbering(mesh, numbering, points);
  meshing::check_nodes(numbering, numbering.element_nodes);
  const std::size_t dimension = mesh.dimension();
  const std::size_t stride = power(numbering.order + 1, mesh.dimension());
  meshing::Resampler resample(mesh.dimension(), meshing::equispaced_points(mesh.geometry_order()),
                              points);
  std::vector<double> coordinates(numbering.node_count * dimension);
  for (std::size_t element = 0; element < static_cast<std::size_t>(mesh.element_count());
       ++element) {
    const std::span<const double> local =
        resample(mesh.coordinates(), mesh.dimension(),
                 &mesh.element_nodes()[element * mesh.nodes_per_element()]);
    const std::int32_t* nodes = &numbering.element_nodes[element * stride];
    for (std::size_t i = 0; i < stride; ++i) {
      for (std::size_t axis = 0; axis < dimension; ++axis) {
        coordinates[nodes[i] * dimension + axis] = local[i * dimension + axis];
      }
    }
  }
  return coordinates;
}

}  // namespace kiln
