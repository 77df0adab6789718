#pragma once
#include <span>
#include <string>
#include <string_view>

#include "kiln/mesh.hpp"
#include "kiln/restriction.hpp"

namespace kiln::fem {

/// Which elements a restriction is for, as hashes. Each is empty where that is not known, as for a
/// restriction that was made from indices alone.
struct Domain {
  /// Of how the elements are joined. Moving a mesh, or curving it, leaves this as it is.
  std::string mesh;
  /// Of the list of faces.
  std::string faces;

  [[nodiscard]] static Domain of(const Mesh& mesh);
  [[nodiscard]] Domain on_faces(std::span<const Face> list) const;
};

/// `fresh`, of which there is no other copy yet, marked as lying on `domain`.
[[nodiscard]] Restriction placed_on(Domain domain, Restriction fresh);

/// Throws if the two are known to lie on different elements.
void check_same_domain(const Restriction& a, std::string_view name_of_a, const Restriction& b,
                       std::string_view name_of_b);

}  // namespace kiln::fem
