// Of two ranks that meet at a face or a periodic link, the one whose element comes first in the
// whole owns it, and the other sends its element there.
#include <map>

#include "mesh/cell_map.hpp"
#include "mesh/pieces.hpp"
#include "mesh/sharing.hpp"

namespace kiln::meshing {
namespace {

/// For each rank, the elements that it needs of this one, in order.
std::vector<std::vector<std::int32_t>> find_wanted(const Arrays& part) {
  const Topology::State& mesh = *part.topology;
  const int facets = mesh.dimension - 1;
  std::map<comm::Key, std::int32_t> open;
  for (std::int32_t element = 0; element < mesh.own_count(); ++element) {
    for (int local = 0; local < std::ssize(mesh.entities(facets).numbers[element]); ++local) {
      const std::int32_t other = mesh.across({element, local}).element;
      if (other != element && other < mesh.own_count()) continue;
      const std::int64_t label = mesh.label(facets, mesh.number(facets, {element, local}));
      if (label >= 0) open[{0, label}] = element;
    }
  }
  for (const PeriodicPair& pair : part.periodic_pairs) {
    for (const PeriodicFace& tied : pair.faces) {
      if (tied.link >= 0) open[{1, tied.link}] = tied.face.element;
    }
  }
  std::vector<comm::Key> keys;
  std::vector<std::int32_t> elements;
  for (const auto& [key, element] : open) {
    keys.push_back(key);
    elements.push_back(element);
  }
  const Comm& comm = comm_of(mesh);
  const std::vector<comm::Holder> holders = comm::find_holders(comm, keys);
  const auto own = [&](std::int32_t index) { return mesh.whole(elements[index]); };
  const std::vector<std::int64_t> theirs = swap_values(comm, holders, own);
  std::vector<std::vector<std::int32_t>> wanted(comm.size());
  for (std::size_t i = 0; i < holders.size(); ++i) {
    if (theirs[i] < own(holders[i].index))
      wanted[holders[i].rank].push_back(elements[holders[i].index]);
  }
  for (std::vector<std::int32_t>& list : wanted) sort_distinct(list);
  return wanted;
}

/// The first piece has this rank's elements, and the others its ghosts. Vertices of one name become
/// one, but each piece keeps nodes of its own.
Arrays join(std::span<const Arrays> pieces, const Part& where) {
  const Arrays& own = pieces[0];
  Skeleton skeleton{own.dimension(), own.topology->blocks};
  const std::size_t shapes = skeleton.blocks.size();
  for (std::size_t b = 0; b < shapes; ++b) {
    ElementBlock ghosts{skeleton.blocks[b].shape, count_of(skeleton.blocks), 0};
    for (const Arrays& piece : pieces.subspan(1)) ghosts.count += piece.topology->blocks[b].count;
    skeleton.blocks.push_back(ghosts);
  }
  skeleton.vertices = entity_rows<std::int32_t>(skeleton.blocks, 0);
  Arrays result = own.with(std::move(skeleton));
  Skeleton& to = *result.topology;
  Part& part = to.part.emplace(Part{where.comm, where.whole_counts, {}, {}, true});
  result.nodes = node_rows(to.blocks, result.order);
  part.whole_elements.resize(count_of(to.blocks));
  result.tags.resize(count_of(to.blocks));

  std::unordered_map<std::int64_t, std::int32_t> named;
  std::vector<ElementBlock> next = to.blocks;
  for (const Arrays& piece : pieces) {
    const Skeleton& from = *piece.topology;
    std::vector<std::int32_t> vertices;
    for (const std::int64_t name : from.part->vertex_names) {
      vertices.push_back(name < 0 ? to.vertex_count
                                  : named.try_emplace(name, to.vertex_count).first->second);
      if (vertices.back() < to.vertex_count) continue;
      ++to.vertex_count;
      part.vertex_names.push_back(name);
    }
    const auto first_node =
        static_cast<std::int32_t>(result.coordinates.size() / result.space_dimension);
    result.coordinates.insert(result.coordinates.end(), piece.coordinates.begin(),
                              piece.coordinates.end());
    for (std::int32_t element = 0; element < count_of(from.blocks); ++element) {
      const std::int32_t at =
          next[block_of(from.blocks, element) + (&piece == &own ? 0 : shapes)].first++;
      std::ranges::transform(from.vertices[element], to.vertices[at].begin(),
                             [&](std::int32_t vertex) { return vertices[vertex]; });
      std::ranges::transform(piece.nodes[element], result.nodes[at].begin(),
                             [&](std::int32_t node) { return first_node + node; });
      part.whole_elements[at] = from.whole(element);
      result.tags[at] = piece.tag(element);
    }
  }
  return result;
}

}  // namespace

Arrays add_ghosts(const Arrays& part) {
  const Topology::State& mesh = *part.topology;
  const std::vector<std::vector<std::int32_t>> wanted = find_wanted(part);
  Part where = *mesh.part;
  const Names names(mesh, 0);
  for (std::int32_t vertex = 0; vertex < mesh.vertex_count; ++vertex) {
    where.vertex_names[vertex] = mesh.label(0, vertex) < 0 ? -1 : names(vertex);
  }
  for (const std::vector<std::int32_t>& elements : wanted) {
    for (const std::int32_t element : elements) {
      for (const std::int32_t vertex : mesh.vertices[element])
        where.vertex_names[vertex] = names(vertex);
    }
  }
  Selector select(part, where);
  std::vector<std::string> messages;
  messages.reserve(wanted.size());
  for (const auto& elements : wanted)
    messages.push_back(elements.empty() ? "" : pack(select(elements)));
  std::vector<std::int32_t> own(mesh.own_count());
  std::iota(own.begin(), own.end(), 0);
  std::vector<Arrays> pieces{select(own)};
  for (const std::string& message : exchange_pieces(where.comm, messages)) {
    if (!message.empty()) pieces.push_back(unpack(message, where.comm));
  }
  Arrays result = join(pieces, where);
  result.topology->boundary = mesh.boundary;
  result.groups = part.groups;
  result.element_groups = part.element_groups;
  result.periodic_pairs = part.periodic_pairs;
  return result;
}

}  // namespace kiln::meshing

kiln::Mesh kiln::Mesh::with_ghosts() const {
  if (part() == nullptr || part()->has_ghosts) return *this;
  std::optional<meshing::History> history = state_->history;
  if (history) history->coarser = history->coarser.with_ghosts();
  return meshing::finish(meshing::add_ghosts(*state_), std::move(history));
}
