#include "form/lowering/cut.hpp"

#include <algorithm>

namespace kiln::form {
namespace {

constexpr std::int64_t unlimited = std::int64_t{1} << 60;

/// Flows run from what the kernel needs to vertex 0, through what could pay for it.
class Network {
 public:
  int add_vertex() {
    vertices_.emplace_back();
    return static_cast<int>(vertices_.size()) - 1;
  }

  void connect(int from, int to, std::int64_t capacity) {
    vertices_[from].edges.push_back(static_cast<int>(edges_.size()));
    edges_.push_back({to, capacity});
    vertices_[to].edges.push_back(static_cast<int>(edges_.size()));
    edges_.push_back({from, 0});
  }

  /// Sends all that can flow from `source`. What it then reaches stays on the kernel's side.
  void saturate(int source) {
    while (!vertices_[source].is_inside) {
      const std::vector<int> reached = search(source);
      if (reached.back() == 0) {
        augment(source);
      } else {
        for (const int vertex : reached) vertices_[vertex].is_inside = true;
      }
    }
  }

  [[nodiscard]] bool is_inside(int vertex) const { return vertices_[vertex].is_inside; }

 private:
  struct Edge {
    int to;
    std::int64_t room;
  };
  struct Vertex {
    std::vector<int> edges;
    int arrival = -1;  ///< The edge by which the search `seen` came.
    int seen = 0;
    bool is_inside = false;
  };

  /// Breadth first, until it comes to vertex 0.
  std::vector<int> search(int source) {
    std::vector<int> queue{source};
    vertices_[source].seen = ++searches_;
    for (std::size_t next = 0; next < queue.size(); ++next) {
      for (const int edge : vertices_[queue[next]].edges) {
        Vertex& to = vertices_[edges_[edge].to];
        if (edges_[edge].room == 0 || to.seen == searches_ || to.is_inside) continue;
        to.seen = searches_;
        to.arrival = edge;
        queue.push_back(edges_[edge].to);
        if (queue.back() == 0) return queue;
      }
    }
    return queue;
  }

  void augment(int source) {
    const auto before = [&](int vertex) { return edges_[vertices_[vertex].arrival ^ 1].to; };
    std::int64_t flow = unlimited;
    for (int at = 0; at != source; at = before(at))
      flow = std::min(flow, edges_[vertices_[at].arrival].room);
    for (int at = 0; at != source; at = before(at)) {
      edges_[vertices_[at].arrival].room -= flow;
      edges_[vertices_[at].arrival ^ 1].room += flow;
    }
  }

  std::vector<Vertex> vertices_ = std::vector<Vertex>(1);
  std::vector<Edge> edges_;
  int searches_ = 0;
};

}  // namespace

std::vector<int> cheapest_cut(const Graph& graph, const std::vector<Level>& levels,
                              const Ports& ports, const Prices& prices) {
  // A node has a vertex that says that the kernel has it, and then one that it computes it.
  Network network;
  std::vector<int> has(graph.size());
  std::map<std::int64_t, int> reads;
  for (int i = 0; i < graph.size(); ++i) {
    if (levels[i] == Level::constant || levels[i] == Level::argument) continue;
    const Scalar& node = graph.nodes[i];
    has[i] = network.add_vertex();
    const int computes = network.add_vertex();
    network.connect(has[i], computes, prices.stored(levels[i]));
    network.connect(computes, 0, std::int64_t{flops_of(*node)} * prices.points);
    for (const int operand : graph.operands[i]) {
      if (operand >= 0 && has[operand] != 0) network.connect(computes, has[operand], unlimited);
    }
    if (node->op != Op::slot) continue;
    if (!reads.contains(node->group)) {
      reads[node->group] = network.add_vertex();
      network.connect(reads[node->group], 0, prices.read(ports.of(node)));
    }
    network.connect(computes, reads[node->group], unlimited);
  }
  for (const int needed : frontier(graph, levels, Level::point)) {
    if (has[needed] != 0) network.saturate(has[needed]);
  }
  std::vector<int> stored;
  for (int i = 0; i < graph.size(); ++i) {
    if (has[i] != 0 && network.is_inside(has[i]) && !network.is_inside(has[i] + 1))
      stored.push_back(i);
  }
  return stored;
}

}  // namespace kiln::form
