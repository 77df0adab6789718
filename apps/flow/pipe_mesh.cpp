#include <algorithm>
#include <numbers>

#include "flow/pipe.hpp"

// The section is first made of squares about the axis: the core reaches to 1, and each ring 1 more.
namespace kiln::flow {
namespace {

using Corners = std::array<std::int32_t, 4>;

struct Section {
  std::vector<std::array<double, 2>> nodes;
  std::vector<Corners> cells;  ///< The ring at the wall comes last, with its x pointing out.
};

Section square_section(int n, int rings) {
  Section section;
  for (int j = 0; j <= n; ++j) {
    for (int i = 0; i <= n; ++i) {
      const int node = i + (n + 1) * j;
      section.nodes.push_back({2.0 * i / n - 1, 2.0 * j / n - 1});
      if (i < n && j < n) section.cells.push_back({node, node + 1, node + n + 1, node + n + 2});
    }
  }
  std::vector<std::int32_t> rim;
  for (int node = 0; const int stride : {1, n + 1, -1, -n - 1}) {
    for (int i = 0; i < n; ++i, node += stride) rim.push_back(node);
  }
  const auto node = [&](int ring, int k) {
    return ring == 0 ? rim[k % (4 * n)] : (n + 1) * (n + 1) + 4 * n * (ring - 1) + k % (4 * n);
  };
  for (int ring = 1; ring <= rings; ++ring) {
    for (int k = 0; k < 4 * n; ++k) {
      const auto [a, b] = section.nodes[rim[k]];
      section.nodes.push_back({a * (ring + 1), b * (ring + 1)});
      section.cells.push_back(
          {node(ring - 1, k), node(ring, k), node(ring - 1, k + 1), node(ring, k + 1)});
    }
  }
  return section;
}

/// Takes those squares to the disc. The core bulges, so that three elements share its corners'
/// angles.
Position rounded(const Pipe& pipe, const Position& place) {
  constexpr double half_width = 0.2475, bulge = 0.053;
  const double grading = std::pow(0.573, 1.0 / (pipe.rings - 1));  // From one ring to the next.
  const auto core = [&](double a, double b) {
    return std::array{a * (half_width + bulge * (1 - b * b)),
                      b * (half_width + bulge * (1 - a * a))};
  };
  const double reach = std::max({std::abs(place[0]), std::abs(place[1]), 1.0});
  const double a = place[0] / reach, b = place[1] / reach;
  const std::array inner = core(a, b);
  // The angle runs evenly along each side, and the share evenly through each ring.
  const bool is_upright = std::abs(a) > std::abs(b);
  const double turn = std::numbers::pi / 4 * (is_upright ? b : a);
  const double x = is_upright ? a * std::cos(turn) : std::sin(turn);
  const double y = is_upright ? std::sin(turn) : b * std::cos(turn);
  const double ring = std::min(reach, 1.0 * pipe.rings) - 1, whole = std::floor(ring);
  const double share = (1 - std::pow(grading, whole) * (1 - (1 - grading) * (ring - whole))) /
                       (1 - std::pow(grading, pipe.rings - 1));
  const double r = Pipe::radius - pipe.wall_ring * std::min(pipe.rings + 1 - reach, 1.0);
  return {std::lerp(inner[0], r * x, share), std::lerp(inner[1], r * y, share), place[2]};
}

}  // namespace

Mesh pipe_mesh(const Pipe& pipe) {
  const Section section = square_section(pipe.side, pipe.rings);
  const auto nodes = static_cast<std::int32_t>(section.nodes.size());
  MeshData data{.face_groups = {{1, "wall"}, {2, "start"}, {3, "end"}}};
  for (int layer = 0; layer <= pipe.layers; ++layer) {
    for (const auto& [a, b] : section.nodes) {
      data.coordinates.insert(data.coordinates.end(), {a, b, pipe.length * layer / pipe.layers});
    }
  }
  for (int layer = 0, element = 0; layer < pipe.layers; ++layer) {
    for (std::ptrdiff_t left = std::ssize(section.cells); const Corners& cell : section.cells) {
      for (const int level : {layer, layer + 1}) {
        for (const std::int32_t corner : cell) data.element_nodes.push_back(corner + nodes * level);
      }
      if (--left / 4 < pipe.side) data.face_groups[0].faces.push_back({element, 1});
      if (layer == 0) data.face_groups[1].faces.push_back({element, 4});
      if (layer == pipe.layers - 1) data.face_groups[2].faces.push_back({element, 5});
      ++element;
    }
  }
  return Mesh(std::move(data))
      .quadratic()
      .moved([&](const Position& place) { return rounded(pipe, place); })
      .with_periodic("start", "end");
}

}  // namespace kiln::flow
