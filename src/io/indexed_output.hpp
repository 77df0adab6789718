#pragma once
#include <functional>
#include <string>
#include <vector>

#include "kiln/comm.hpp"

namespace kiln::meshing {

/// An output of an index, STEM.pvtu, and of a piece STEM_RANK.vtu from each rank that has one. A
/// piece's "tail" is what follows the stem in its name.
struct IndexedOutput {
  std::string stem;
  /// Writes this rank's piece, by rename. Empty if it has none.
  std::function<void(const std::string& path)> write_piece;
  /// On rank 0: the index's text for these pieces, and the tails that an index's text lists.
  std::function<std::string(const std::vector<std::string>& tails)> index_of;
  std::function<std::vector<std::string>(const std::string& index)> tails_in;
};

/// Replaces the earlier output, if there is one. Wherever a rank fails or dies, the index lists
/// whole pieces of one run. If a rank throws, all do, and the earlier files are untouched.
/// Collective.
void write_indexed(const Comm& comm, const IndexedOutput& pieces);

}  // namespace kiln::meshing
