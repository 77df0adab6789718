#pragma once
#include <functional>
#include <optional>
#include <vector>

#include "kiln/element/element.hpp"
#include "kiln/fem/constraints.hpp"
#include "kiln/operator.hpp"
#include "solvers/tasks.hpp"

namespace kiln::solvers {

/// The cells of one shape in a space.
struct Cells {
  Restriction restriction;
  fe::Element element;
};

/// A problem in one space.
struct Rung {
  int order = 1;
  Operator a;
  std::vector<std::int32_t> fixed;
  /// Joins the vectors that `a` acts on.
  GatherScatter joined;
  std::vector<Cells> cells;
  /// The same, if they are all of one tensor basis.
  std::optional<Space> tensor;
  bool is_continuous = true;
  /// If some nodes have axes of their own, in which the solver's vectors are.
  std::optional<fe::Constraints> axes;

  [[nodiscard]] LinearOperator matrix() const {
    return axes ? axes->in_axes(a) : LinearOperator(a).with_gather_scatter(joined);
  }
  [[nodiscard]] const GatherScatter& solver_joined() const {
    return axes ? axes->gather_scatter() : joined;
  }
};

/// A problem in ever smaller spaces, from the solver's own down to one that is assembled.
struct Ladder {
  int count = 1;
  /// The last is asked for in FP64. Collective.
  std::function<Rung(int index, Precision precision)> rung;
  /// Has the rungs that were made follow the problem's present values. May be empty.
  std::function<void()> update;
  /// The last rung's blocks of cells lie on it in order, if it is known.
  std::optional<Mesh> mesh;
  /// Whether different rungs may be made and used on different threads.
  Tasks tasks;
  /// Whether a kernel fewer to build is worth more than a faster cycle.
  bool spares_builds = false;
};

}  // namespace kiln::solvers
