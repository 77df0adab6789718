#include "fem/node_sources.hpp"

#include <algorithm>
#include <limits>
#include <map>

#include "support/fail.hpp"
#include "support/least.hpp"
#include "support/pages.hpp"
#include "support/parallel.hpp"

namespace kiln::fem {
namespace {

using Source = NodeSources::Source;
constexpr std::int64_t no_key = std::numeric_limits<std::int64_t>::max();

/// Calls `visit(slot, node, key)` for each DoF of a source. Keys order them alike on all ranks.
template <class Visit>
void for_each_slot(const meshing::DofMap& map, const Source& source, const Visit& visit) {
  constexpr std::int64_t most_entities = 16;
  constexpr std::int64_t most_dofs = 1 << 16;
  in_parallel(std::ssize(source.elements), 2048, [&](std::size_t first, std::size_t end) {
    for (std::size_t i = first, slot = first * source.dofs.size(); i < end; ++i) {
      const std::int32_t element = source.elements[i];
      const std::int64_t entity = map.mesh().whole_element(element) * most_entities + source.index;
      const std::span<const std::int32_t> nodes = map.nodes(element);
      for (const int dof : source.dofs) visit(slot++, nodes[dof], entity * most_dofs + dof);
    }
  });
}

void drop_idle_elements(Source& source) {
  const std::size_t width = source.dofs.size();
  std::size_t kept = 0;
  for (std::size_t i = 0; i < source.elements.size(); ++i) {
    const auto row = std::span(source.places).subspan(i * width, width);
    if (std::ranges::all_of(row, [](std::int32_t place) { return place < 0; })) continue;
    if (kept < i) std::ranges::copy(row, &source.places[kept * width]);
    source.elements[kept++] = source.elements[i];
  }
  source.elements.resize(kept);
  source.places.resize(kept * width);
}

}  // namespace

std::vector<Patch> patches_of(const Mesh& mesh) {
  std::vector<Patch> patches;
  for (const ElementBlock& block : mesh.blocks()) {
    patches.push_back({block.shape, mesh.dimension(), 0, elements_of(block)});
  }
  return patches;
}

std::vector<Patch> patches_of(const Mesh& mesh, int dimension, std::span<const Face> entities) {
  std::map<std::pair<Shape, int>, std::vector<std::int32_t>> lists;
  for (const Face& entity : entities) {
    require(entity.element >= 0 && entity.element < mesh.element_count(),
            "the region names element {}, but the mesh has {}", entity.element,
            mesh.element_count());
    lists[{mesh.shape(entity.element), entity.local}].push_back(entity.element);
  }
  std::vector<Patch> patches;
  for (auto& [kind, elements] : lists) {
    static_cast<void>(fe::reference_cell(kind.first).entity(dimension, kind.second));
    std::ranges::sort(elements);
    elements.erase(std::unique(elements.begin(), elements.end()), elements.end());
    patches.push_back({kind.first, dimension, kind.second, std::move(elements)});
  }
  return patches;
}

NodeSources::NodeSources(const FieldLayout& field, const GatherScatter& joined,
                         std::vector<Patch> patches)
    : comm_(joined.comm()), sent_(comm_.size()), received_(comm_.size()) {
  const meshing::DofMap& map = *field.map;
  const bool has_cells =
      std::ranges::find(patches, map.mesh().dimension(), &Patch::dimension) != patches.end();
  // The nodes inside cells come last. Ranks share them only with ghosts.
  auto keys = filled_vector(has_cells || comm_.size() > 1 ? map.node_count() : map.interior_start(),
                            no_key);
  for (Patch& patch : patches) {
    std::vector<int> dofs = map.element(patch.shape).closure_dofs(patch.dimension, patch.index);
    sources_.push_back({std::move(patch), std::move(dofs)});
    for_each_slot(map, sources_.back(), [&](std::size_t, std::int32_t node, std::int64_t key) {
      lower_to(keys[node], key);
    });
  }

  const std::vector<GatherScatter::Neighbour> neighbours = field.neighbours(joined);
  std::vector<std::vector<std::int64_t>> ours(comm_.size());
  for (const auto& [rank, nodes] : neighbours) {
    for (const std::int32_t node : nodes) ours[rank].push_back(keys[node]);
  }
  const std::vector<std::vector<std::int64_t>> theirs = comm_.exchange(ours);
  for (const auto& [rank, nodes] : neighbours) {
    for (std::size_t i = 0; i < nodes.size(); ++i) lower_to(keys[nodes[i]], theirs[rank][i]);
  }
  auto places = filled_vector<std::int32_t>(keys.size());
  for (std::int32_t node = 0; node < std::ssize(keys); ++node) {
    places[node] = static_cast<std::int32_t>(nodes_.size());
    if (keys[node] != no_key) nodes_.push_back(node);
  }
  for (const auto& [rank, nodes] : neighbours) {
    for (std::size_t i = 0; i < nodes.size(); ++i) {
      const std::int64_t key = keys[nodes[i]];
      if (key != no_key && key == ours[rank][i]) sent_[rank].push_back(places[nodes[i]]);
      if (key != no_key && key == theirs[rank][i]) received_[rank].push_back(places[nodes[i]]);
    }
  }

  for (Source& source : sources_) {
    source.places.resize(source.elements.size() * source.dofs.size());
    for_each_slot(map, source, [&](std::size_t slot, std::int32_t node, std::int64_t key) {
      source.places[slot] = keys[node] == key ? places[node] : -1;
    });
    drop_idle_elements(source);
  }
  std::erase_if(sources_, [](const Source& source) { return source.elements.empty(); });
}

void NodeSources::share(std::span<double> values, std::size_t components) const {
  std::vector<std::vector<double>> outgoing(comm_.size());
  for (int rank = 0; rank < comm_.size(); ++rank) {
    for (const std::int32_t place : sent_[rank]) {
      std::copy_n(&values[place * components], components, std::back_inserter(outgoing[rank]));
    }
  }
  const std::vector<std::vector<double>> incoming = comm_.exchange(outgoing);
  for (int rank = 0; rank < comm_.size(); ++rank) {
    for (std::size_t i = 0; i < received_[rank].size(); ++i) {
      std::copy_n(&incoming[rank][i * components], components,
                  &values[received_[rank][i] * components]);
    }
  }
}

}  // namespace kiln::fem
