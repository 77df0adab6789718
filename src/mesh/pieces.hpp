#pragma once
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "mesh/part.hpp"

namespace kiln::meshing {

/// A part of a mesh, as plain arrays.
struct Piece {
  MeshData data;
  std::vector<Face> boundary;
  Part part;
};

/// The elements of `source` that `assignment` gives to each of `count` pieces. In each, those with
/// a labelled node come first, so that messages can leave before the rest is computed.
[[nodiscard]] std::vector<Piece> cut(const Piece& source, std::span<const std::int32_t> assignment,
                                     int count);

/// For a message between ranks. It leaves out `part.comm`.
[[nodiscard]] std::string pack(const Piece& piece);
[[nodiscard]] Piece unpack(std::string_view bytes);

}  // namespace kiln::meshing
