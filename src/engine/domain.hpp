#pragma once
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "kiln/mesh.hpp"
#include "kiln/restriction.hpp"

namespace kiln::engine {

/// Which elements a restriction is for. Each part is missing where it is not known, as for a
/// restriction that was made from indices alone.
struct Domain {
  std::optional<Mesh> mesh;
  std::string faces;  ///< A hash of their list.

  [[nodiscard]] Domain on_faces(std::span<const Face> list) const;
};

/// `fresh`, of which there is no other copy yet, marked as lying on `domain`.
[[nodiscard]] Restriction placed_on(Domain domain, Restriction fresh);

/// Throws if the two are known to lie on different meshes. Those whose elements are joined alike
/// count as one, whatever their shapes.
void check_same_mesh(const Restriction& a, std::string_view name_of_a, const Restriction& b,
                     std::string_view name_of_b);

/// The same, and for different lists of faces too.
void check_same_domain(const Restriction& a, std::string_view name_of_a, const Restriction& b,
                       std::string_view name_of_b);

}  // namespace kiln::engine
