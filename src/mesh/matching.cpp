// Entities are sorted by their least vertex, and then within each of those small buckets by the
// others. Their numbers follow that order, and so do not depend on the threads.
#include <utility>

#include "mesh/skeleton.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {
namespace {

/// An entity's corners, with the last one repeated to make four, so that no loop has to count.
struct Corners {
  std::array<std::uint8_t, 4> at{};
  int count = 0;

  [[nodiscard]] std::int32_t least(const std::int32_t* vertices) const {
    return std::min(std::min(vertices[at[0]], vertices[at[1]]),
                    std::min(vertices[at[2]], vertices[at[3]]));
  }

  [[nodiscard]] EntityKey key(const std::int32_t* vertices) const {
    return sorted_key({vertices[at[0]], count > 1 ? vertices[at[1]] : no_vertex,
                       count > 2 ? vertices[at[2]] : no_vertex,
                       count > 3 ? vertices[at[3]] : no_vertex});
  }

  /// `fe::orientation_of`, without its search. The orientations come in pairs that start at a
  /// vertex.
  [[nodiscard]] std::uint8_t orientation(const std::int64_t* ranks) const {
    const std::array all{ranks[at[0]], ranks[at[1]], ranks[at[2]], ranks[at[3]]};
    const int low = all[1] < all[0] ? 1 : 0, high = all[3] < all[2] ? 3 : 2;
    if (count == 2) return low;
    const int least = all[high] < all[low] ? high : low;
    using Neighbours = std::array<std::pair<int, int>, 4>;
    static constexpr Neighbours of_triangle{{{1, 2}, {0, 2}, {0, 1}}};
    static constexpr Neighbours of_quadrilateral{{{1, 2}, {0, 3}, {0, 3}, {1, 2}}};
    const auto [first, second] = (count == 3 ? of_triangle : of_quadrilateral)[least];
    return 2 * least + (all[second] < all[first] ? 1 : 0);
  }
};

std::vector<Corners> corners_of(Shape shape, int dimension) {
  std::vector<Corners> all;
  for (const fe::Entity& entity : fe::reference_cell(shape).entities[dimension]) {
    Corners& corners = all.emplace_back(Corners{.count = static_cast<int>(entity.vertices.size())});
    for (int i = 0; i < 4; ++i) corners.at[i] = entity.vertices[std::min(i, corners.count - 1)];
  }
  return all;
}

/// Calls `visit(element, its vertices, the corners of its entities)` on all cores.
template <class Visit>
void each_row(const Skeleton& mesh, int dimension, const Visit& visit) {
  for (const ElementBlock& block : mesh.blocks) {
    const std::vector<Corners> corners = corners_of(block.shape, dimension);
    each_element({&block, 1}, [&](std::int32_t element, const auto&) {
      visit(element, mesh.vertices[element], std::span(corners));
    });
  }
}

/// Vertices that other ranks have are compared by their names, so that all agree.
Rows<std::uint8_t> orient(const Skeleton& mesh, int dimension) {
  auto rows = entity_rows<std::uint8_t>(mesh.blocks, dimension);
  if (dimension == 0 || dimension == mesh.dimension) {
    std::ranges::fill(rows.all(), 0);
    return rows;
  }
  each_row(mesh, dimension, [&](std::int32_t element, auto vertices, auto entities) {
    std::array<std::int64_t, 8> ranks{};
    auto* rank = ranks.begin();
    for (const std::int32_t vertex : vertices) {
      const std::int64_t name = mesh.part ? mesh.part->vertex_names[vertex] : -1;
      *rank++ = name >= 0 ? name : (std::int64_t{1} << 62) + vertex;
    }
    std::uint8_t* row = rows[element].data();
    for (const Corners& entity : entities) *row++ = entity.orientation(ranks.data());
  });
  return rows;
}

/// An entity's vertices but the least, and then its slot, in words that sort as those do.
struct EdgeEntry {
  std::uint64_t word;

  EdgeEntry(const EntityKey& key, Slot slot) : word(std::uint64_t(key[1]) << 32U | slot) {}
  [[nodiscard]] Slot slot() const { return static_cast<Slot>(word); }
  [[nodiscard]] bool matches(EdgeEntry other) const { return (word ^ other.word) >> 32U == 0; }
  bool operator<(EdgeEntry other) const { return word < other.word; }
};

struct FaceEntry {
  std::uint64_t high;
  EdgeEntry low;

  FaceEntry(const EntityKey& key, Slot slot)
      : high(std::uint64_t(key[1]) << 32U | std::uint64_t(key[2])), low({0, key[3]}, slot) {}
  [[nodiscard]] Slot slot() const { return low.slot(); }
  [[nodiscard]] bool matches(FaceEntry other) const {
    return high == other.high && low.matches(other.low);
  }
  bool operator<(FaceEntry other) const {
    return high < other.high || (high == other.high && low < other.low);
  }
};

/// Numbers the entities within each bucket, and returns how many each has.
template <class Entry>
std::vector<std::int64_t> match_in_buckets(const Skeleton& mesh, int dimension,
                                           const Buckets& buckets, const Entities& result) {
  std::vector<std::vector<Corners>> entities;
  entities.reserve(mesh.blocks.size());
  for (const ElementBlock& block : mesh.blocks)
    entities.push_back(corners_of(block.shape, dimension));
  std::vector<std::int64_t> counts(mesh.vertex_count + 1);
  buckets.each_range([&](std::int64_t first, std::int64_t end) {
    std::vector<Entry> entries;
    for (std::int64_t vertex = first; vertex < end; ++vertex) {
      entries.clear();
      for (const Slot slot : buckets[vertex]) {
        const auto [element, local] = face_of(slot);
        const Corners& entity = entities[block_of(mesh.blocks, element)][local];
        entries.emplace_back(entity.key(mesh.vertices[element].data()), slot);
      }
      std::sort(entries.begin(), entries.end());
      std::int32_t count = 0;
      for (std::size_t i = 0, start = 0; i < entries.size(); ++i) {
        const auto [element, local] = face_of(entries[i].slot());
        const bool goes_on = i + 1 < entries.size() && entries[i].matches(entries[i + 1]);
        result.numbers[element][local] = count;
        if (dimension == mesh.dimension - 1) {
          result.across[element][local] = entries[goes_on ? i + 1 : start].slot();
        }
        count += goes_on ? 0 : 1;
        start = goes_on ? start : i + 1;
      }
      counts[vertex + 1] = count;
    }
  });
  return counts;
}

}  // namespace

Entities match_entities(const Skeleton& mesh, int dimension) {
  Entities result{mesh.vertex_count, mesh.vertices, orient(mesh, dimension)};
  const bool are_facets = dimension == mesh.dimension - 1;
  if (dimension == 0 && !are_facets) return result;
  result.numbers = entity_rows<std::int32_t>(mesh.blocks, dimension);
  if (dimension == mesh.dimension) {
    result.count = count_of(mesh.blocks);
    std::iota(result.numbers.all().begin(), result.numbers.all().end(), 0);
    return result;
  }
  if (are_facets) result.across = entity_rows<Slot>(mesh.blocks, dimension);
  const auto each_entity = [&](const auto& visit) {
    each_row(mesh, dimension, [&](std::int32_t element, auto vertices, auto entities) {
      Slot slot = slot_of(element, 0);
      for (const Corners& entity : entities) visit(entity.least(vertices.data()), slot++);
    });
  };
  const Buckets buckets(mesh.vertex_count, each_entity);
  std::vector<std::int64_t> firsts =
      dimension < 2 ? match_in_buckets<EdgeEntry>(mesh, dimension, buckets, result)
                    : match_in_buckets<FaceEntry>(mesh, dimension, buckets, result);
  std::partial_sum(firsts.begin(), firsts.end(), firsts.begin());
  require(firsts.back() < INT32_MAX, "the mesh has {} edges, and the limit is 2147483647",
          firsts.back());
  result.count = static_cast<std::int32_t>(firsts.back());
  each_row(mesh, dimension, [&](std::int32_t element, auto vertices, auto entities) {
    std::int32_t* number = result.numbers[element].data();
    for (const Corners& entity : entities) {
      *number++ += static_cast<std::int32_t>(firsts[entity.least(vertices.data())]);
    }
  });
  return result;
}

std::vector<Face> find_entities(const Skeleton& mesh, int dimension,
                                std::span<const EntityKey> keys) {
  std::vector<Face> found(keys.size(), {-1, 0});
  if (keys.empty()) return found;
  std::vector<std::uint8_t> is_named(mesh.vertex_count);
  std::vector<std::pair<EntityKey, std::size_t>> sorted;
  for (const EntityKey& key : keys) {
    sorted.emplace_back(key, sorted.size());
    for (const std::int32_t vertex : key) {
      if (vertex >= 0 && vertex != no_vertex) is_named[vertex] = 1;
    }
  }
  std::sort(sorted.begin(), sorted.end());
  using Hit = std::pair<std::size_t, Face>;
  const auto look = [&](std::int32_t element, const auto& cell, std::vector<Hit>& hits) {
    const std::span<const std::int32_t> vertices = mesh.vertices[element];
    int named = 0;
    for (const std::int32_t vertex : vertices) named += is_named[vertex];
    for (int i = 0; i < std::ssize(cell.entities[dimension]) && named > dimension; ++i) {
      const fe::Entity& entity = cell.entities[dimension][i];
      if (!std::ranges::all_of(entity.vertices, [&](int at) { return is_named[vertices[at]]; })) {
        continue;
      }
      const std::pair first{key_of(vertices, entity), std::size_t{0}};
      const auto at = std::lower_bound(sorted.begin(), sorted.end(), first);
      if (at != sorted.end() && at->first == first.first)
        hits.push_back({at->second, {element, i}});
    }
  };
  for (const auto& [key, face] : collect<Hit>(mesh.blocks, look)) {
    if (found[key].element < 0) found[key] = face;
  }
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    if (sorted[i].first == sorted[i - 1].first)
      found[sorted[i].second] = found[sorted[i - 1].second];
  }
  return found;
}

}  // namespace kiln::meshing
