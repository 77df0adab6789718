#pragma once
#include <string_view>

#include "kiln/numbering.hpp"
#include "mesh/state.hpp"

namespace kiln::meshing {

inline constexpr std::string_view generator_advice =
    "use smaller elements there (gmsh -clcurv 20), or optimise the mesh (gmsh -optimize_ho)";

/// Throws if an element has one vertex twice.
void check_corners(std::span<const std::int32_t> corners, std::int64_t tag);

/// Throws unless every coordinate is finite and every element is positively oriented throughout.
/// `advice` ends the message for one that is not.
void check_geometry(const Arrays& mesh, std::string_view advice);

/// Which way a face's shared orientation runs, seen from outside its element. Two elements on
/// opposite sides of a face see opposite ways.
class Windings {
 public:
  explicit Windings(const Topology::State& mesh);
  bool operator()(Face face) const;

 private:
  Blocks blocks_;
  const Entities& facets_;
  std::vector<std::array<std::array<bool, 8>, 6>> table_;  // By block, facet and orientation.
};

/// The faces of one element alone. Throws if more than two elements share a face, if two lie on the
/// same side of the face that they share, or if triangles meet a quadrilateral.
[[nodiscard]] std::vector<Face> find_boundary(const Arrays& mesh);

void check_periodic_face(const Arrays& mesh, const PeriodicFace& tied);
/// A ghost passes too.
void check_element(const Mesh& mesh, std::int32_t element);

}  // namespace kiln::meshing
