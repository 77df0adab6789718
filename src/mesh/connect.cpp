// Each rank's connected pieces are the vertices of a small graph, which every rank then searches.
#include "mesh/state.hpp"
#include "mesh/validate.hpp"

namespace kiln {
namespace {

using Pair = std::array<std::int64_t, 2>;

/// Disjoint sets, each of which has its least member as its root.
class Sets {
 public:
  explicit Sets(std::size_t count) : parents_(count) {
    std::iota(parents_.begin(), parents_.end(), 0);
  }

  std::int64_t root(std::int64_t item) {
    while (parents_[item] != item) item = parents_[item] = parents_[parents_[item]];
    return item;
  }

  void join(std::int64_t a, std::int64_t b) {
    a = root(a);
    b = root(b);
    parents_[std::max(a, b)] = std::min(a, b);
  }

 private:
  std::vector<std::int64_t> parents_;
};

/// The pairs of pieces that touch the same thing. Each of `touches` is a thing and a piece.
std::vector<Pair> find_links(const Comm& comm, std::vector<Pair> touches) {
  meshing::sort_distinct(touches);
  std::vector<std::vector<Pair>> outgoing(comm.size());
  for (const Pair& touch : touches) outgoing[touch[0] / 2 % comm.size()].push_back(touch);
  std::vector<Pair> met;
  for (const std::vector<Pair>& list : comm.exchange(outgoing)) {
    met.insert(met.end(), list.begin(), list.end());
  }
  meshing::sort_distinct(met);
  std::vector<Pair> links;
  for (std::size_t i = 1; i < met.size(); ++i) {
    if (met[i][0] == met[i - 1][0]) links.push_back({met[i - 1][1], met[i][1]});
  }
  meshing::sort_distinct(links);
  return comm.all_gather(links);
}

std::vector<std::int32_t> own_pieces(const Topology::State& mesh) {
  Sets vertices(mesh.vertex_count);
  std::vector<std::int32_t> pieces(mesh.own_count());
  for (std::int32_t element = 0; element < std::ssize(pieces); ++element) {
    const std::span<const std::int32_t> row = mesh.vertices[element];
    for (const std::int32_t vertex : row.subspan(1)) vertices.join(row[0], vertex);
  }
  meshing::Renumbering roots(mesh.vertex_count);
  for (std::int32_t element = 0; element < std::ssize(pieces); ++element) {
    pieces[element] = roots(static_cast<std::int32_t>(vertices.root(mesh.vertices[element][0])));
  }
  return pieces;
}

}  // namespace

std::vector<std::int32_t> connected_components(const Mesh& mesh,
                                               std::span<const PeriodicFace> joined) {
  const Topology::State& topology = *mesh.state().topology;
  std::vector<std::int32_t> pieces = own_pieces(topology);
  std::vector<std::int64_t> starts;  // The first element of each piece.
  for (std::int32_t element = 0; element < std::ssize(pieces); ++element) {
    if (pieces[element] == std::ssize(starts)) starts.push_back(INT64_MAX);
    starts[pieces[element]] = std::min(starts[pieces[element]], topology.whole(element));
  }
  std::vector<std::int64_t> all = mesh.comm().all_gather(starts);
  std::sort(all.begin(), all.end());
  for (std::int64_t& start : starts) start = std::ranges::lower_bound(all, start) - all.begin();

  std::vector<Pair> touches;
  for (std::int32_t element = 0; element < std::ssize(pieces) && topology.part; ++element) {
    for (const std::int32_t vertex : topology.vertices[element]) {
      const std::int64_t label = topology.label(0, vertex);
      if (label >= 0) touches.push_back({2 * label, starts[pieces[element]]});
    }
  }
  for (const PeriodicFace& tied : joined) {
    meshing::check_periodic_face(mesh.state(), tied);
    if (tied.link >= 0) touches.push_back({2 * tied.link + 1, starts[pieces[tied.face.element]]});
  }
  Sets components(all.size());
  for (const Pair& link : find_links(mesh.comm(), std::move(touches)))
    components.join(link[0], link[1]);
  std::vector<std::int32_t> numbers(all.size());
  for (std::int32_t piece = 0, count = 0; piece < std::ssize(all); ++piece) {
    numbers[piece] = components.root(piece) == piece ? count++ : numbers[components.root(piece)];
  }
  for (std::int32_t& piece : pieces) piece = numbers[starts[piece]];
  return pieces;
}

}  // namespace kiln
