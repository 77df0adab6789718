#pragma once
#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "kiln/mesh.hpp"
#include "kiln/numbering.hpp"

namespace kiln {

/// A point of a mesh.
struct Location {
  std::int32_t element = 0;
  Position reference{};  ///< In the reference element.
  double distance = 0;   ///< From the point that was asked for: rounding, unless that lies outside.
};

/// Finds points in a mesh, each in a time that grows as the logarithm of the number of elements.
/// Copies share one search tree, and any number of threads may use it.
class Locator {
 public:
  /// A point on a model's curved surface may lie just outside its mesh. A point counts as inside if
  /// it lies beyond the nearest element by at most `tolerance` times that element's extent or,
  /// across one that is thinner than a quarter of that, times its thickness.
  explicit Locator(Mesh mesh, double tolerance = 0.01);

  /// Where `point` is, or the nearest place to it within the tolerance. Coordinates beyond the
  /// mesh's `space_dimension` are passed over. A point on a face lies in either element.
  [[nodiscard]] std::optional<Location> find(const Position& point) const;

  /// The nearest place to `point`, however far. There is none in a mesh of no elements.
  [[nodiscard]] std::optional<Location> nearest(const Position& point) const;

 private:
  class Tree;
  std::shared_ptr<const Tree> tree_;
};

/// A boundary face that has another element right behind it, if there is one. There the mesh
/// touches or overlaps itself without being joined, as when volumes were meshed apart. A gap counts
/// if it is below 1e-5 of the element's thickness, and periodic faces are passed over. On a part of
/// a mesh, it looks at this rank's elements alone.
[[nodiscard]] std::optional<Face> find_crack(const Mesh& mesh);

/// The value at `location` of the scalar function with `values` at the nodes of `numbering`.
/// `points` are the order + 1 places of the nodes in [-1, 1].
[[nodiscard]] double value_at(const Mesh& mesh, const Numbering& numbering,
                              std::span<const double> points, std::span<const double> values,
                              const Location& location);

}  // namespace kiln
