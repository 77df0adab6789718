#pragma once
#include <array>
#include <cstddef>
#include <optional>
#include <unordered_map>

#include "backends/check/timeline.hpp"

namespace kiln::check {

enum class AccessKind : std::uint8_t { read, write, atomic };

/// "read of", "write to" or "atomic update of".
[[nodiscard]] const char* verb_for(AccessKind kind);

struct Conflict {
  Access access;
  AccessKind kind;
  Relation relation;
};

/// The accesses to one piece of memory that a later one could race with.
///
/// Two of each kind are enough for a place. Groups run in turn, so one from an earlier group races
/// with all that follows; and of two from different threads, one is not the present thread's.
class AccessLog {
 public:
  /// Records an access, unless an earlier one races with it.
  [[nodiscard]] std::optional<Conflict> record(const Timeline& timeline, bool is_shared_memory,
                                               AccessKind kind, std::size_t offset,
                                               std::size_t bytes, okl::Place place);

 private:
  static constexpr std::size_t page_cells = 64;
  using Cell = std::array<Access, 2>;
  using Pages = std::unordered_map<std::size_t, std::array<Cell, page_cells>>;

  void halve_cells();

  std::array<Pages, 3> pages_;  // By kind.
  std::size_t cell_bytes_ = 8;  // It shrinks until every access covers whole cells.
};

}  // namespace kiln::check
