#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "patterns/tokens.hpp"

namespace kiln::patterns {

/// One way in which a body indexes a view.
struct Access {
  std::size_t capture = 0;
  bool is_write = false;
  /// For each of the view's dimensions, a bit for each of the body's parameters that it mentions.
  std::array<std::uint8_t, max_rank> parameters{};
  std::uint8_t shifted = 0;  ///< The parameters that something is added to or taken from.

  bool operator==(const Access&) const = default;
};

/// A body's text, and what the choice of a schedule needs to know of it.
struct Usage {
  explicit Usage(const detail::Site& site);
  Usage(const Usage&) = delete;
  Usage& operator=(const Usage&) = delete;

  Origin origin;
  std::vector<Token> tokens;
  Lambda lambda;
  std::vector<std::string> capture_names;
  std::vector<bool> needs_extents;  ///< By capture.
  std::vector<Access> accesses;
  bool is_light = false;  ///< Whether it is short, and has no loop.
  bool is_cheap = false;  ///< Whether it is light, and calls no function.
  bool uses_threads = false;
  bool uses_lanes = false;
};

}  // namespace kiln::patterns
