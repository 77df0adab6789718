#pragma once
// What a lowered integrand reads and writes. Its leaves are slots: a port, and an entry of that.
#include <compare>
#include <cstdint>
#include <map>
#include <vector>

#include "form/graph.hpp"
#include "kiln/basis.hpp"

namespace kiln::form {

/// What a value varies with.
enum class Level : std::uint8_t { constant, cell, point, argument };

/// One argument of a point function.
struct Port {
  enum class Kind : std::uint8_t {
    trial,
    test,
    function,
    coordinates,
    cell_values,
    size,       ///< A length, an area or a volume.
    cell_data,  ///< What was hoisted, as is the next.
    point_data,
    weight,
    constant,
  };

  /// Says which it is, in words that hold in every run.
  struct Key {
    Kind kind = Kind::weight;
    int rank = 0;  ///< Of its symbol among the form's; of a size, its `Geometric`.
    int field = 0;
    int side = 0;
    int layer = -1;         ///< On a hexahedron's face: the nodes this far behind it alone.
    std::vector<int> axes;  ///< The basis is differentiated along these reference axes first.
    Evaluation evaluation = Evaluation::value;

    auto operator<=>(const Key&) const = default;
  };

  Key key;
  std::shared_ptr<const Symbol> symbol;
  int size = 1;
  Level level = Level::point;

  [[nodiscard]] bool has_basis() const noexcept { return key.kind <= Kind::coordinates; }
  [[nodiscard]] bool is(Kind kind) const noexcept { return key.kind == kind; }
};

class Ports {
 public:
  /// A port is remembered as it is given last.
  [[nodiscard]] Scalar slot(const Port& port, int entry);
  [[nodiscard]] const Port& of(const Scalar& slot) const { return ports_.at(slot->group); }

  /// The slots in a graph, by port and then by entry.
  [[nodiscard]] std::vector<Scalar> slots_in(const Graph& graph) const;
  /// Their ports, each once.
  [[nodiscard]] std::vector<Port> used_in(const Graph& graph) const;
  /// Of each node.
  [[nodiscard]] std::vector<Level> levels(const Graph& graph) const;

 private:
  std::map<std::int64_t, Port> ports_;
};

/// The nodes at `level` or below that are roots, or operands of nodes above it.
[[nodiscard]] std::vector<int> frontier(const Graph& graph, const std::vector<Level>& levels,
                                        Level level);

/// Roughly what a node costs, with a division as several additions.
[[nodiscard]] int flops_of(const Node& node);

}  // namespace kiln::form
