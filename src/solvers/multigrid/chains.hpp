#pragma once
#include <array>
#include <span>

#include "solvers/multigrid/interpolation.hpp"
#include "solvers/multigrid/survey.hpp"

namespace kiln::solvers {

/// The nodes of one component along one axis of a cell, and the functions that are linear on them.
struct Segment {
  std::array<std::int32_t, 2> ends;
  double link = 0;  ///< The energy of a difference of 1 between the ends.
  double rest = 0;  ///< That of a value of 1 at one end, apart from the link.
  int cells = 0;    ///< This rank's that have it.
};

/// Segments along the cells' stiff axes that share no entry but their ends, two at most.
struct Chains {
  static constexpr std::int32_t none = -1;

  int inner = 0;  ///< Entries between the ends of a segment.
  std::vector<Segment> segments;
  std::vector<std::int32_t> between;  ///< As [segment][place].
  /// For each entry, the segments that end there.
  std::vector<std::array<std::int32_t, 2>> at;
};

/// `roles` are those of la/entries.hpp.
[[nodiscard]] Chains find_chains(const Rung& rung, const Survey& survey, const LineIntegrals& line,
                                 std::span<const unsigned char> roles);

}  // namespace kiln::solvers
