// Each rank's connected pieces are the vertices of a small graph, which every rank then searches.
#include <algorithm>
#include <numeric>

#include "mesh/part.hpp"

namespace kiln::meshing {
namespace {

using Pair = std::array<std::int64_t, 2>;

void keep_distinct(std::vector<Pair>& pairs) {
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
}

/// The pairs of pieces that have a node in common. This rank's pieces count from `first`.
std::vector<Pair> find_links(const Mesh& mesh, std::span<const std::int32_t> pieces,
                             std::int64_t first) {
  const Comm& comm = mesh.comm();
  std::vector<std::vector<Pair>> outgoing(comm.size());
  std::vector<std::int64_t> labels = mesh.part()->labels;
  const std::span<const std::int32_t> nodes = mesh.element_nodes();
  const std::size_t stride = mesh.nodes_per_element();
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    std::int64_t& label = labels[nodes[i]];
    if (label >= 0) outgoing[label % comm.size()].push_back({label, first + pieces[i / stride]});
    label = -1;
  }
  std::vector<Pair> met;
  for (const std::vector<Pair>& list : comm.exchange(outgoing)) {
    met.insert(met.end(), list.begin(), list.end());
  }
  keep_distinct(met);
  std::vector<Pair> links;
  for (std::size_t i = 1; i < met.size(); ++i) {
    if (met[i][0] == met[i - 1][0]) links.push_back({met[i - 1][1], met[i][1]});
  }
  keep_distinct(links);
  return comm.all_gather(links);
}

}  // namespace

void connect_across_ranks(const Mesh& mesh, std::vector<std::int32_t>& parts) {
  std::vector<std::int64_t> first_elements;
  for (std::int32_t element = 0; element < mesh.element_count(); ++element) {
    if (parts[element] == std::ssize(first_elements)) first_elements.push_back(INT64_MAX);
    first_elements[parts[element]] =
        std::min(first_elements[parts[element]], mesh.whole_element(element));
  }
  const std::int64_t first = mesh.comm().total_before(std::ssize(first_elements));
  first_elements = mesh.comm().all_gather(first_elements);

  // The root of each tree is the piece with the first element of its part.
  std::vector<std::int64_t> parent(first_elements.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](std::int64_t piece) {
    while (parent[piece] != piece) piece = parent[piece] = parent[parent[piece]];
    return piece;
  };
  for (const Pair& link : find_links(mesh, parts, first)) {
    std::int64_t a = root(link[0]);
    std::int64_t b = root(link[1]);
    if (first_elements[b] < first_elements[a]) std::swap(a, b);
    parent[b] = a;
  }
  std::vector<std::int64_t> starts;
  for (std::int64_t piece = 0; piece < std::ssize(parent); ++piece) {
    if (parent[piece] == piece) starts.push_back(first_elements[piece]);
  }
  std::sort(starts.begin(), starts.end());
  for (std::int32_t& part : parts) {
    const std::int64_t start = first_elements[root(first + part)];
    part = static_cast<std::int32_t>(std::ranges::lower_bound(starts, start) - starts.begin());
  }
}

}  // namespace kiln::meshing
