// $Periodic lists the nodes of each curve or surface that is a copy, but not always all of them:
// older versions of Gmsh leave out those on its rim, and `gmsh -refine` those that it adds. The
// link's map finds the rest.
#include <algorithm>
#include <numeric>
#include <set>

#include "io/gmsh/file.hpp"
#include "mesh/links.hpp"
#include "mesh/vector3.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

double distance(const Position& a, const Position& b) { return length(combine(1, a, -1, b)); }

/// Two places are one if they differ by this share of the way from the source to the copy.
constexpr double closeness = 1e-5;

Position mapped(const std::array<double, 16>& map, const Position& place) {
  Position image{};
  for (std::size_t i = 0; i < 3; ++i) {
    image[i] = dot({map[4 * i], map[4 * i + 1], map[4 * i + 2]}, place) + map[4 * i + 3];
  }
  return image;
}

/// A link whose map is missing, or does not fit its nodes, gets the shift that its first node has.
void settle_map(PeriodicLink& link, std::span<const Position> positions) {
  if (link.sources.empty()) return;
  const auto fits = [&](const auto& pair) {
    const Position& copy = positions[pair.first];
    const Position& source = positions[pair.second];
    return pair.first == pair.second ||
           distance(mapped(*link.map, source), copy) <= closeness * distance(source, copy);
  };
  if (link.map && std::ranges::any_of(link.sources, fits)) return;
  const auto [x, y, z] =
      combine(1, positions[link.sources[0].first], -1, positions[link.sources[0].second]);
  link.map = {1, 0, 0, x, 0, 1, 0, y, 0, 0, 1, z, 0, 0, 0, 1};
}

/// Adds those of `sources` that the link lacks and its map takes to one of `copies`. Returns
/// whether there were any.
bool add_matches(PeriodicLink& link, std::span<const std::int32_t> sources,
                 const PlaceFinder& copies, std::span<const Position> positions) {
  if (!link.map) return false;
  const std::size_t before = link.sources.size();
  std::set<std::int32_t> known;
  for (const auto& pair : link.sources) known.insert(pair.second);
  for (const std::int32_t source : sources) {
    if (!known.insert(source).second) continue;
    const Position place = mapped(*link.map, positions[source]);
    const std::int32_t copy = copies.find(place, closeness * distance(place, positions[source]));
    if (copy >= 0) link.sources.emplace_back(copy, source);
  }
  return link.sources.size() > before;
}

/// Whether the cells were halved after the links were listed, so that none has two listed nodes.
bool was_refined(const CellMesh& mesh, std::span<const PeriodicLink> links) {
  std::vector<bool> is_listed(mesh.nodes.size());
  for (const PeriodicLink& link : links) {
    for (const auto& pair : link.sources) is_listed[pair.first] = true;
  }
  for (const CellBlock& block : mesh.blocks) {
    for (std::size_t first = 0; first < block.nodes.size(); first += block.nodes_per_cell) {
      const auto cell = std::span(block.nodes).subspan(first, block.nodes_per_cell);
      if (std::ranges::count_if(cell, [&](auto node) { return is_listed[node]; }) > 1) return false;
    }
  }
  return true;
}

/// The nodes in the box around the link's sources, as are all that refinement has put between them.
std::vector<std::int32_t> nodes_among_sources(const PeriodicLink& link,
                                              std::span<const Position> positions) {
  Bounds box;
  for (const auto& pair : link.sources)
    box.include({positions[pair.second], positions[pair.second]});
  const double margin = 1e-9 * extent_of(box) + rounding_in(box);
  std::vector<std::int32_t> nodes;
  for (std::int32_t node = 0; node < std::ssize(positions); ++node) {
    Position nearest = positions[node];
    for (int i = 0; i < 3; ++i) nearest[i] = std::clamp(nearest[i], box.low[i], box.high[i]);
    if (distance(nearest, positions[node]) <= margin) nodes.push_back(node);
  }
  return nodes;
}

}  // namespace

std::vector<PeriodicNodes> periodic_sides(std::vector<PeriodicLink> links, int dimension,
                                          const CellMesh& mesh) {
  if (links.empty() || dimension < 0) return {};
  const std::span<const Position> positions = mesh.nodes;
  std::vector<std::int32_t> all(was_refined(mesh, links) ? positions.size() : 0);
  std::iota(all.begin(), all.end(), 0);
  const PlaceFinder anywhere(all, positions);
  const auto complete_inside = [&](PeriodicLink& link) {
    settle_map(link, positions);
    return add_matches(link, link.source_nodes, {link.copy_nodes, positions}, positions);
  };
  std::vector<std::int32_t> rim;
  for (PeriodicLink& link : links) {
    if (link.dimension >= dimension) continue;
    complete_inside(link);
    for (const auto& [copy, source] : link.sources) rim.insert(rim.end(), {copy, source});
  }
  std::sort(rim.begin(), rim.end());
  const PlaceFinder on_rim(rim, positions);
  const auto is_on_rim = [&](const auto& pair) {
    return std::ranges::binary_search(rim, pair.first);
  };

  const char* const kind = std::array{"point", "curve", "surface"}.at(dimension);
  std::vector<PeriodicNodes> sides;
  for (PeriodicLink& link : links) {
    const bool is_unsaved = link.sources.empty() && !link.node_tags.empty();
    if (link.dimension != dimension || is_unsaved) continue;
    const bool lacks_rim = std::ranges::none_of(link.sources, is_on_rim);
    if (complete_inside(link) || lacks_rim) add_matches(link, rim, on_rim, positions);
    // A file that has no elements on the entity may not say which nodes are its own.
    if (!all.empty() && link.copy_nodes.empty() && !link.sources.empty()) {
      add_matches(link, nodes_among_sources(link, positions), anywhere, positions);
    }
    // The first entry for a node counts, so these mark the nodes that have no source.
    if (!link.source_nodes.empty()) {
      for (const std::int32_t copy : link.copy_nodes) link.sources.emplace_back(copy, -1);
    }
    sides.push_back(
        {{fmt::format("{} {}", kind, link.source), fmt::format("{} {}", kind, link.copy)},
         std::move(link.sources)});
  }
  return sides;
}

}  // namespace kiln::meshing
