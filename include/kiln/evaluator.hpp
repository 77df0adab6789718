#pragma once
#include <memory>

#include "kiln/restriction.hpp"

namespace kiln {

/// Any points in each element, such as particles.
struct ElementPoints {
  Restriction lists;   ///< From `Restriction::point_lists`, with a component for each axis.
  Memory coordinates;  ///< In the reference element.
};

/// A basis on a device, applied by itself to vectors that are stored by element. Nodes are
/// [component][element][node], as `Restriction::gather` leaves them, and points are
/// [quantity][component][element][point]. The sizes of the vectors give the counts. All hold
/// double, or all float. Copies share their scratch space, and host threads take turns.
class Evaluator {
 public:
  Evaluator(const Device& device, const Basis& basis);
  /// At `points` instead of the basis's own, for a tensor basis. Their coordinates are read at each
  /// call. A basis made from matrices needs at least as many distinct points as it has nodes.
  Evaluator(const Basis& basis, const ElementPoints& points);

  /// Overwrites `points`, or adds to it. For the weight, `nodes` is `{}`.
  void evaluate(Evaluation evaluation, const Memory& nodes, const Memory& points,
                bool add = false) const;
  /// The transpose.
  void integrate(Evaluation evaluation, const Memory& points, const Memory& nodes,
                 bool add = false) const;

 private:
  class State;
  std::shared_ptr<State> state_;
};

}  // namespace kiln
