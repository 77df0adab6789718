// Giving each rank its part of a mesh.
#include "kiln/partition.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "mesh/pieces.hpp"
#include "mesh/state.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

using meshing::Piece;
using Counts = std::array<std::int64_t, 3>;

/// Labels the nodes that elements of different parts have, each by its index.
std::vector<std::int64_t> label_cut_nodes(const Mesh& mesh,
                                          std::span<const std::int32_t> assignment) {
  std::vector<std::int64_t> labels(mesh.node_count(), -1);
  std::vector<std::int32_t> last_part(mesh.node_count(), -1);
  const std::size_t stride = mesh.nodes_per_element();
  for (std::size_t element = 0; element < assignment.size(); ++element) {
    for (const std::int32_t node : mesh.element_nodes().subspan(element * stride, stride)) {
      if (last_part[node] >= 0 && last_part[node] != assignment[element]) labels[node] = node;
      last_part[node] = assignment[element];
    }
  }
  return labels;
}

/// One rank's elements in a box.
struct Brick {
  Counts first{};
  Counts count{};

  Brick(const Counts& whole, int rank, int ranks) : count(whole) {
    while (ranks > 1) {
      // Thirds, where they come out even, keep the bricks alike.
      const int low_ranks = ranks / (ranks % 2 != 0 && ranks % 3 == 0 ? 3 : 2);
      const auto axis = std::max_element(count.begin(), count.end()) - count.begin();
      const std::int64_t low = std::llround(static_cast<double>(count[axis]) * low_ranks / ranks);
      if (rank < low_ranks) {
        count[axis] = low;
        ranks = low_ranks;
      } else {
        first[axis] += low;
        count[axis] -= low;
        rank -= low_ranks;
        ranks -= low_ranks;
      }
    }
  }

  [[nodiscard]] bool is_empty() const { return count[0] * count[1] * count[2] == 0; }

  /// The place in the whole box of an element, or with `extra` 1 of a node, of the brick.
  [[nodiscard]] Counts place(std::int64_t index, int extra) const {
    const std::int64_t nx = count[0] + extra;
    const std::int64_t ny = count[1] + extra;
    return {first[0] + index % nx, first[1] + index / nx % ny, first[2] + index / (nx * ny)};
  }

  /// Whether another brick lies beyond the side `local`, which counts as in `Face`.
  [[nodiscard]] bool is_cut(const Counts& whole, int local) const {
    const int axis = local / 2;
    return local % 2 == 0 ? first[axis] > 0 : first[axis] + count[axis] < whole[axis];
  }
};

/// Moves `unit`, a box with as many elements as the brick, to its place in the whole box.
Piece place_brick(MeshData unit, const Brick& brick, const Counts& whole) {
  Piece piece{std::move(unit)};
  MeshData& data = piece.data;
  const int dimension = data.dimension;
  piece.part.whole_element_count = whole[0] * whole[1] * whole[2];
  for (std::int64_t i = 0; i < brick.count[0] * brick.count[1] * brick.count[2]; ++i) {
    const Counts at = brick.place(i, 0);
    piece.part.whole_elements.push_back(at[0] + whole[0] * (at[1] + whole[1] * at[2]));
  }
  for (std::int64_t node = 0; node < std::ssize(data.coordinates) / dimension; ++node) {
    const Counts at = brick.place(node, 1);
    bool is_shared = false;
    for (int axis = 0; axis < dimension; ++axis) {
      data.coordinates[node * dimension + axis] =
          static_cast<double>(at[axis]) / static_cast<double>(whole[axis]);
      const std::int64_t within = at[axis] - brick.first[axis];
      is_shared = is_shared || (within == 0 && brick.is_cut(whole, 2 * axis)) ||
                  (within == brick.count[axis] && brick.is_cut(whole, 2 * axis + 1));
    }
    piece.part.labels.push_back(
        is_shared ? at[0] + (whole[0] + 1) * (at[1] + (whole[1] + 1) * at[2]) : -1);
  }
  for (int side = 0; side < 2 * dimension; ++side) {
    std::vector<Face>& faces = data.face_groups[side].faces;
    if (brick.is_empty() || brick.is_cut(whole, side)) faces.clear();
    piece.boundary.insert(piece.boundary.end(), faces.begin(), faces.end());
  }
  return piece;
}

}  // namespace

Mesh::Mesh(Piece piece, const Comm& comm) {
  piece.part.comm = comm;
  *this = Mesh(std::move(piece.data), std::move(piece.boundary),
               std::make_shared<const meshing::Part>(std::move(piece.part)));
}

Mesh Mesh::partitioned(const Comm& comm) const {
  require(state_->part == nullptr, "this mesh is a part of another already");
  if (comm.size() == 1) return *this;
  std::vector<std::string> messages(comm.size());
  if (comm.rank() == 0) {
    const std::vector<std::int32_t> assignment = assign_elements(*this, comm.size());
    Piece whole{state_->data,
                state_->boundary,
                {.whole_element_count = element_count(),
                 .whole_elements = std::vector<std::int64_t>(element_count()),
                 .labels = label_cut_nodes(*this, assignment)}};
    std::iota(whole.part.whole_elements.begin(), whole.part.whole_elements.end(), 0);
    std::vector<Piece> pieces = meshing::cut(whole, assignment, comm.size());
    whole = {};
    for (int rank = 0; rank < comm.size(); ++rank) {
      messages[rank] = meshing::pack(std::exchange(pieces[rank], {}));
    }
  }
  std::vector<std::span<const std::byte>> outgoing;
  outgoing.reserve(messages.size());
  for (const std::string& message : messages) outgoing.push_back(std::as_bytes(std::span(message)));
  return {meshing::unpack(comm.exchange_bytes(outgoing).front()), comm};
}

Mesh Mesh::partitioned(const Comm& comm, int refinements) const {
  require(refinements >= 0, "a mesh cannot be refined {} times", refinements);
  constexpr std::int64_t enough_on_a_rank = 256;
  const bool is_root = comm.rank() == 0;
  Mesh mesh = *this;
  for (; refinements > 0; --refinements) {
    if (comm.total(is_root ? mesh.element_count() : 0) >= enough_on_a_rank * comm.size()) break;
    if (is_root) mesh = mesh.refined();
  }
  mesh = mesh.partitioned(comm);
  for (; refinements > 0; --refinements) mesh = mesh.refined();
  return mesh;
}

Mesh Mesh::open(const std::string& spec, const Comm& comm) {
  if (comm.size() == 1) return open(spec);
  const std::vector<std::int64_t> counts = box_counts(spec);
  if (counts.empty()) return (comm.rank() == 0 ? read(spec) : box(1, 1)).partitioned(comm);

  const Counts whole{counts[0], counts[1], counts.size() == 3 ? counts[2] : 1};
  double nodes = 1;
  for (const std::int64_t count : whole) nodes *= static_cast<double>(count) + 1;
  require(nodes < 0x1p50, "'{}' is too large: a box has fewer than 2^50 vertices", spec);
  const Brick brick(whole, comm.rank(), comm.size());
  const Counts size = brick.is_empty() ? Counts{1, 1, 1} : brick.count;
  const Mesh unit = counts.size() == 2 ? box(size[0], size[1]) : box(size[0], size[1], size[2]);
  const Piece piece = place_brick(unit.state_->data, brick, whole);
  const std::vector<std::int32_t> all_here(piece.part.whole_elements.size());
  return {std::move(meshing::cut(piece, all_here, 1).front()), comm};
}

const Comm& Mesh::comm() const noexcept {
  static const Comm alone;
  return state_->part ? state_->part->comm : alone;
}

std::int64_t Mesh::whole_element_count() const noexcept {
  return state_->part ? state_->part->whole_element_count : element_count();
}

std::int64_t Mesh::whole_element(std::int32_t element) const {
  meshing::check_element(*this, element);
  return state_->part ? state_->part->whole_elements[element] : element;
}

const meshing::Part* Mesh::part() const noexcept { return state_->part.get(); }

}  // namespace kiln
