#pragma once
// How a pattern's iterations are shared out.
#include <array>
#include <cstdint>

#include "kiln/patterns.hpp"
#include "patterns/usage.hpp"

namespace kiln::detail {
struct Hardware;
}

namespace kiln::patterns {

/// The independent totals that a CPU keeps of a reduction of numbers: enough to fill its vectors.
inline constexpr int cpu_lanes = 32;

/// The part of a plan that is compiled into the kernel.
struct Shape {
  /// A GPU's tile is a nest of levels, the first the fastest, and each a factor of the tile's
  /// extent in one dimension. A thread walks along one of them; its number gives its place in the
  /// rest.
  struct Level {
    int dimension;
    int size;
    bool operator==(const Level&) const = default;
  };

  bool is_gpu = false;
  bool is_wide = false;         ///< Whether counts and offsets need 64 bits.
  bool is_tiled = false;        ///< If not, the box is walked as one flat range.
  bool is_single_pass = false;  ///< For a scan on a GPU.
  bool prefetches = false;      ///< Whether a CPU asks for the next tile as it works on this one.
  std::uint8_t level_count = 0;
  std::uint8_t step_level = 0;
  std::array<std::uint8_t, max_rank> order{};  ///< The box's dimensions, from the fastest.
  int block = 1;                               ///< The threads in a group.
  int steps = 1;                               ///< The points that each takes of a tile.
  int vector_length = 1;
  std::array<Level, max_rank + 1> levels;  ///< Only `level_count` of them are set.

  bool operator==(const Shape& other) const;
};

/// The part that is passed as arguments. What a kernel does not take may be left unset.
struct Numbers {
  struct Dimension {
    Index first;
    Index last;
    Index tile;    ///< On a CPU a tile's extent, and on a GPU where the first tile starts.
    Index radix;   ///< The tiles along it, or in a flat box the points.
    Index factor;  ///< For n below 2^31, `n * factor >> shift` is `n / radix`.
    Index shift;
  };

  Index points;
  Index groups;
  Index tiles;
  Index chunk;  ///< What a group takes: tiles on a GPU, and points of a flat range on a CPU.
  Index round;  ///< The groups that a CPU's scan takes at a time.
  std::array<Dimension, max_rank> dimensions;
};

struct Plan {
  /// Throws if the policy is invalid.
  Plan(const detail::Call& call, const Usage& usage, const detail::Hardware& hardware);

  Shape shape;
  Numbers numbers;
};

/// At least the size of a struct of all the reducers' values.
[[nodiscard]] std::size_t value_bytes(const detail::Call& call);

/// The entries that a kernel reserves for a scratch array. Close sizes share one kernel.
[[nodiscard]] Index scratch_capacity(const detail::ViewState& scratch);

}  // namespace kiln::patterns
