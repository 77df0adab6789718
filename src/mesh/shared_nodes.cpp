// Naming the nodes on a part's border so that other ranks give them the same names.
#include <algorithm>
#include <optional>

#include "comm/labels.hpp"
#include "kiln/partition.hpp"
#include "mesh/entities.hpp"
#include "mesh/part.hpp"
#include "mesh/tensor.hpp"
#include "mesh/validate.hpp"
#include "support/fail.hpp"

namespace kiln {
namespace {

/// How all ranks see a vertex, edge or face: from its corner of least label, with the first axis
/// towards the lesser of that corner's neighbours.
class Frame {
 public:
  /// `labels` are those of 1, 2 or 4 corners in tensor order, and there are `side` nodes inside an
  /// edge.
  Frame(std::span<const std::int64_t> labels, int side)
      : side_(side),
        origin_(static_cast<int>(std::min_element(labels.begin(), labels.end()) - labels.begin())),
        key_{labels[origin_], labels.size() > 1 ? labels[origin_ ^ 1] : -1,
             labels.size() > 2 ? labels[origin_ ^ 2] : -1},
        is_transposed_(labels.size() > 2 && key_[2] < key_[1]) {
    if (is_transposed_) std::swap(key_[1], key_[2]);
  }

  /// The key of the node at `index` among those inside, as this element counts them.
  [[nodiscard]] comm::Key key(int index) const {
    const int i = (origin_ & 1) != 0 ? side_ - 1 - index % side_ : index % side_;
    const int j = (origin_ & 2) != 0 ? side_ - 1 - index / side_ : index / side_;
    return {key_[0], key_[1], key_[2], is_transposed_ ? j + side_ * i : i + side_ * j};
  }

 private:
  int side_;
  int origin_;
  std::array<std::int64_t, 3> key_;
  bool is_transposed_;
};

/// The nodes inside entities whose corners are all shared. No other node can be.
struct Candidates {
  Candidates(const Mesh& mesh, std::span<const std::int64_t> labels, const Numbering& numbering) {
    std::vector<meshing::Entity> entities = meshing::reference_entities(meshing::Topology(mesh));
    std::erase_if(entities,
                  [&](auto& entity) { return std::ssize(entity.axes) == mesh.dimension(); });
    std::vector<std::vector<int>> insides;
    insides.reserve(entities.size());
    for (const meshing::Entity& entity : entities) {
      insides.push_back(meshing::nodes_inside(entity, numbering.order));
    }
    const std::size_t geometry_stride = mesh.nodes_per_element();
    const std::size_t stride = meshing::power(numbering.order + 1, mesh.dimension());
    const auto is_shared = [&](std::int32_t node) { return labels[node] >= 0; };
    std::vector<bool> is_listed(numbering.node_count);
    std::vector<std::int64_t> corners;
    for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
      const auto geometry =
          mesh.element_nodes().subspan(element * geometry_stride, geometry_stride);
      if (std::ranges::none_of(geometry, is_shared)) continue;
      for (std::size_t entity = 0; entity < entities.size(); ++entity) {
        corners.clear();
        for (const int corner : entities[entity].corners)
          corners.push_back(labels[geometry[corner]]);
        if (std::ranges::count(corners, -1) > 0) continue;
        const Frame frame(corners, std::max(1, numbering.order - 1));
        for (int i = 0; i < std::ssize(insides[entity]); ++i) {
          const std::int32_t node = numbering.element_nodes[element * stride + insides[entity][i]];
          if (is_listed[node]) continue;
          is_listed[node] = true;
          nodes.push_back(node);
          keys.push_back(frame.key(i));
        }
      }
    }
  }

  std::vector<std::int32_t> nodes;
  std::vector<comm::Key> keys;
};

}  // namespace

SharedNodes find_shared_nodes(const Mesh& mesh, const Numbering& numbering) {
  meshing::check_numbering(mesh, numbering);
  meshing::check_nodes(numbering, numbering.element_nodes);
  if (mesh.part() == nullptr) return {};
  const Candidates candidates(mesh, mesh.part()->labels, numbering);
  std::vector<std::int64_t> labels(candidates.nodes.size(), -1);
  for (const comm::Holder& holder : comm::find_holders(mesh.comm(), candidates.keys)) {
    labels[holder.index] = holder.label;
  }
  SharedNodes shared;
  for (std::size_t i = 0; i < labels.size(); ++i) {
    if (labels[i] < 0) continue;
    shared.nodes.push_back(candidates.nodes[i]);
    shared.labels.push_back(labels[i]);
  }
  return shared;
}

std::shared_ptr<const meshing::Part> meshing::derived_part(const Mesh& mesh, const Numbering& nodes,
                                                           int children) {
  if (mesh.part() == nullptr) return nullptr;
  Part part{mesh.comm(), mesh.whole_element_count() * children};
  for (const std::int64_t parent : mesh.part()->whole_elements) {
    for (int child = 0; child < children; ++child) {
      part.whole_elements.push_back(parent * children + child);
    }
  }
  const SharedNodes shared = find_shared_nodes(mesh, nodes);
  part.labels.assign(nodes.node_count, -1);
  for (std::size_t i = 0; i < shared.nodes.size(); ++i)
    part.labels[shared.nodes[i]] = shared.labels[i];
  return std::make_shared<const Part>(std::move(part));
}

}  // namespace kiln
