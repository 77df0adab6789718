#pragma once
// Taking some elements of a mesh, and sending them to another rank.
#include "mesh/state.hpp"

namespace kiln::meshing {

/// Makes parts of some of a mesh's elements, each in a time that grows with its own size.
class Selector {
 public:
  /// `part` says where `source` lies in the whole. Both must outlive this.
  Selector(const Arrays& source, const Part& part);

  /// The elements, which are in order of shape, without a boundary or groups.
  [[nodiscard]] Arrays operator()(std::span<const std::int32_t> elements);

 private:
  const Arrays& source_;
  const Part& part_;
  Renumbering vertices_, nodes_;
};

/// The elements that `assignment` gives to each of `count` parts. In each block, those with a named
/// vertex come first, so that messages can leave before the rest is computed.
[[nodiscard]] std::vector<Arrays> cut(const Arrays& source, const Part& part,
                                      std::span<const std::int32_t> assignment, int count);

/// For a message between ranks.
[[nodiscard]] std::string pack(Arrays piece);
[[nodiscard]] Arrays unpack(std::string_view bytes, const Comm& comm);
[[nodiscard]] std::vector<std::string> exchange_pieces(const Comm& comm,
                                                       std::span<const std::string> messages);

/// A finished part's own elements, and the ghosts that they need. Collective.
[[nodiscard]] Arrays add_ghosts(const Arrays& part);

}  // namespace kiln::meshing
