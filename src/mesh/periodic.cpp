// What periodic faces tie together. A corner may be tied along a chain of links over several ranks,
// so every rank gathers all the ties, which are few beside the mesh, and follows them itself.
#include <algorithm>
#include <unordered_map>

#include "kiln/partition.hpp"
#include "mesh/tensor.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// A place on a link, and what lies there on one of its two faces.
using Tie = std::array<std::int64_t, 2>;

/// For each thing in any rank's `ties`, the least that it is tied to. Collective.
std::unordered_map<std::int64_t, std::int64_t> follow(std::vector<Tie> ties, const Comm& comm) {
  ties = comm.all_gather(ties);
  std::sort(ties.begin(), ties.end());
  std::unordered_map<std::int64_t, std::int64_t> parent;
  for (const Tie& tie : ties) parent[tie[1]] = tie[1];
  const auto root = [&](std::int64_t thing) {
    while (parent[thing] != thing) thing = parent[thing] = parent[parent[thing]];
    return thing;
  };
  for (std::size_t i = 1; i < ties.size(); ++i) {
    if (ties[i][0] != ties[i - 1][0]) continue;
    const std::int64_t a = root(ties[i - 1][1]);
    const std::int64_t b = root(ties[i][1]);
    parent[std::max(a, b)] = std::min(a, b);
  }
  for (auto& [thing, least] : parent) least = root(thing);
  return parent;
}

/// The index in the link's frame of a point of a face's grid, which has `side` along each axis.
int turned(const PeriodicFace& face, int index, int side) {
  int i = index % side, j = index / side;
  if ((face.turn & 4) != 0) std::swap(i, j);
  if ((face.turn & 1) != 0) i = side - 1 - i;
  if ((face.turn & 2) != 0) j = side - 1 - j;
  return i + side * j;
}

}  // namespace

SharedNodes find_joined_nodes(const Mesh& mesh, const Numbering& numbering,
                              std::span<const PeriodicFace> joined) {
  require(fe::reference_cell(mesh.blocks()[0].shape).is_tensor(),
          "find_joined_nodes needs quadrilaterals or hexahedra; a FunctionSpace joins any mesh");
  const SharedNodes shared = find_shared_nodes(mesh, numbering);
  const Comm& comm = mesh.comm();
  // Shared nodes have even labels, and the others odd ones.
  std::vector<std::int64_t> labels(numbering.node_count, -1);
  for (std::size_t i = 0; i < shared.nodes.size(); ++i) {
    labels[shared.nodes[i]] = 2 * shared.labels[i];
  }
  const std::int64_t first = comm.total_before(numbering.node_count);
  const int side = numbering.order + 1;
  const std::size_t stride = meshing::power(side, mesh.dimension());
  std::vector<std::vector<int>> places(2 * mesh.dimension());
  for (int local = 0; local < std::ssize(places); ++local) {
    places[local] = face_nodes(mesh.dimension(), numbering.order, local);
  }
  std::vector<Tie> ties;
  for (const PeriodicFace& tied : joined) {
    meshing::check_periodic_face(mesh.state(), tied);
    const std::vector<int>& on_face = places[tied.face.local];
    for (int i = 0; i < std::ssize(on_face) && tied.link >= 0; ++i) {
      const std::int32_t node = numbering.element_nodes[tied.face.element * stride + on_face[i]];
      if (labels[node] < 0) labels[node] = 2 * (first + node) + 1;
      ties.push_back({tied.link * std::ssize(on_face) + turned(tied, i, side), labels[node]});
    }
  }
  const auto least = follow(std::move(ties), comm);
  SharedNodes result;
  for (std::int32_t node = 0; node < numbering.node_count; ++node) {
    if (labels[node] < 0) continue;
    result.nodes.push_back(node);
    result.labels.push_back(least.contains(labels[node]) ? least.at(labels[node]) : labels[node]);
  }
  return result;
}

}  // namespace kiln
