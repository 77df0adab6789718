#pragma once
// A cell whose nodes are renumbered by a rotation of its reference cell is the same cell. Turned
// so, all cells meet their faces in one way, or in few.
#include <span>
#include <vector>

#include "kiln/element/element.hpp"

namespace kiln::fem {

/// How a face lies in a cell: the arguments of `ReferenceCell::embedding`.
struct Seat {
  int facet = 0;
  int orientation = 0;

  auto operator<=>(const Seat&) const = default;
};

class Relabelling {
 public:
  [[nodiscard]] static const Relabelling& of(Shape cell);
  explicit Relabelling(Shape cell);

  /// The least seat that some rotation takes to `actual`, and that rotation. Number 0 moves
  /// nothing.
  struct Choice {
    Seat seat;
    int rotation = 0;
  };
  [[nodiscard]] const Choice& choice(const Seat& actual) const {
    return choices_[actual.facet][actual.orientation];
  }

  /// For each rotation, the nodes of a Lagrange element to which it takes some points.
  [[nodiscard]] std::vector<std::vector<int>> nodes_at(const fe::Element& element,
                                                       std::span<const fe::Point> points) const;

 private:
  Shape shape_;
  std::vector<std::vector<int>> rotations_;  ///< The image of each vertex.
  std::vector<std::vector<Choice>> choices_;
};

/// The orientation for the second cell at a face, once the first's has changed `from` one `to`
/// another.
[[nodiscard]] int reoriented(Shape face, int second, int from, int to);

}  // namespace kiln::fem
