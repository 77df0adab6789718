#include "backends/check/access_log.hpp"

namespace kiln::check {
namespace {

bool can_race(AccessKind a, AccessKind b) { return a != b || a == AccessKind::write; }

}  // namespace

const char* verb_for(AccessKind kind) {
  if (kind == AccessKind::atomic) return "atomic update of";
  return kind == AccessKind::write ? "write to" : "read of";
}

std::optional<Conflict> AccessLog::record(const Timeline& timeline, bool is_shared_memory,
                                          AccessKind kind, std::size_t offset, std::size_t bytes,
                                          okl::Place place) {
  while ((offset | bytes) % cell_bytes_ != 0) halve_cells();
  for (std::size_t index = offset / cell_bytes_; index < (offset + bytes) / cell_bytes_; ++index) {
    for (std::size_t other = 0; other < pages_.size(); ++other) {
      if (pages_[other].empty() || !can_race(kind, static_cast<AccessKind>(other))) continue;
      const auto page = pages_[other].find(index / page_cells);
      if (page == pages_[other].end()) continue;
      for (const Access& earlier : page->second[index % page_cells]) {
        const Relation relation = timeline.relation_to(earlier, is_shared_memory);
        if (relation == Relation::ordered) continue;
        return Conflict{earlier, static_cast<AccessKind>(other), relation};
      }
    }
    auto& [first, second] =
        pages_[static_cast<std::size_t>(kind)][index / page_cells][index % page_cells];
    if (timeline.relation_to(first, is_shared_memory) == Relation::ordered) {
      first = timeline.now(place);
    } else {
      second = timeline.now(place);
    }
  }
  return std::nullopt;
}

void AccessLog::halve_cells() {
  cell_bytes_ /= 2;
  for (Pages& pages : pages_) {
    Pages finer;
    for (const auto& [number, page] : pages) {
      for (std::size_t i = 0; i < 2 * page_cells; ++i) {
        finer[2 * number + i / page_cells][i % page_cells] = page[i / 2];
      }
    }
    pages = std::move(finer);
  }
}

}  // namespace kiln::check
