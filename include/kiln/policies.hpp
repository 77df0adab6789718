#pragma once
// What a parallel pattern runs over.
#include <array>
#include <cstddef>

#include "kiln/view.hpp"

namespace kiln {
namespace detail {

struct IndexSpace {
  struct Dimension {
    Index first;
    Index last;
    Index tile;
  };

  IndexSpace() {}  // NOLINT: dimensions past the rank stay unset, which keeps a launch cheap.

  int rank = 1;
  bool is_league = false;
  bool has_tiles = false;
  Layout layout = Layout::automatic;
  int team_size = 0;
  int vector_length = 0;
  std::array<Dimension, max_rank> dimensions;
};

}  // namespace detail

/// The indices from `first` up to, and without, `last`. Reversed bounds give none.
struct Range : detail::IndexSpace {
  explicit Range(detail::Integer auto count) : Range(0, count) {}
  Range(detail::Integer auto first, detail::Integer auto last) {
    dimensions[0] = {static_cast<Index>(first), static_cast<Index>(last), 0};
  }
};

/// A product of ranges: `Box(n, m)` from zero, or `Box({1, 1}, {n - 1, m - 1})` between corners.
/// Unless told, Kiln chooses tiles and order from how the body indexes its views.
template <int Rank>
struct Box : detail::IndexSpace {
  static_assert(Rank >= 1 && Rank <= max_rank, "a box has 1 to 8 dimensions");

  template <detail::Integer... Sizes>
  requires(sizeof...(Sizes) == Rank) explicit Box(Sizes... extents)
      : Box({}, {static_cast<Index>(extents)...}) {}

  Box(const Index (&first)[Rank], const Index (&last)[Rank]) {
    rank = Rank;
    for (std::size_t i = 0; i < Rank; ++i) dimensions[i] = {first[i], last[i], 0};
  }

  /// Each group of a GPU's threads, or each CPU thread, takes whole tiles of these extents.
  template <detail::Integer... Sizes>
  requires(sizeof...(Sizes) == Rank) [[nodiscard]] Box tiles(Sizes... extents) const {
    Box box = *this;
    std::size_t i = 0;
    ((box.dimensions[i++].tile = static_cast<Index>(extents)), ...);
    box.has_tiles = true;
    return box;
  }

  /// Which index is the fastest, both within a tile and among tiles.
  [[nodiscard]] Box order(Layout fastest) const {
    Box box = *this;
    box.layout = fastest;
    return box;
  }
};

template <detail::Integer... Sizes>
Box(Sizes...) -> Box<sizeof...(Sizes)>;
template <std::size_t Rank>
Box(const Index (&)[Rank], const Index (&)[Rank]) -> Box<Rank>;

/// Leaves a team's size or vector length to Kiln.
inline constexpr int automatic = 0;

/// A league of teams, each of `threads` threads that have `lanes` vector lanes on a GPU.
struct Teams : detail::IndexSpace {
  explicit Teams(detail::Integer auto league_size, int threads = automatic, int lanes = automatic) {
    is_league = true;
    team_size = threads;
    vector_length = lanes;
    dimensions[0] = {0, static_cast<Index>(league_size), 0};
  }
};

}  // namespace kiln
