#pragma once
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "kiln/boundary.hpp"
#include "kiln/la/sparse.hpp"
#include "kiln/linear_operator.hpp"

namespace kiln {

namespace solvers {
class MultigridState;
}

/// A problem at one order.
struct MultigridLevel {
  Space space;
  Operator a;  ///< Symmetric, and positive definite or semidefinite on the free entries.
  std::vector<std::int32_t> fixed;
};

/// What solves the level of order 1.
enum class CoarseSolver : std::uint8_t {
  embedded,  ///< Elimination if the level is small, else smoothed aggregation.
  hypre,     ///< BoomerAMG, on the host. Needs the plug-ins for MPI and hypre.
};

/// What is left at 0, or empty, is chosen by Kiln.
struct MultigridOptions {
  std::vector<int> orders;  ///< Those between the problem's order and 1, from high to low.
  int smoothing_degree = 0;
  /// Of the levels above order 1. By default FP32, unless the problem's numbers do not fit it.
  std::optional<Precision> precision;
  /// The problem's own rule, to give if a coefficient may jump inside an element. If the cheaper
  /// rules turn out to see another problem, all levels take this one.
  std::optional<Quadrature> rule;
  CoarseSolver coarse_solver = CoarseSolver::embedded;
  int coarse_iterations = 0;  ///< Cycles of the embedded solver.
};

/// A symmetric matrix that is the sum of the ranks' parts, as aggregation takes it.
struct AssembledProblem {
  Device device;
  Sparse part;
  std::vector<std::int32_t> fixed;
  GatherScatter joined;
  /// The entries of a node, which lie side by side.
  int block_size = 1;
  /// Vectors that the matrix nearly maps to zero. The first `block_size` are the components'
  /// constants, which are also the default.
  std::vector<std::vector<double>> near_null_space;
};

/// A V-cycle with Chebyshev smoothing, as a preconditioner for FP64 vectors. `fe::multigrid` makes
/// one from a form. Copies share it, and threads take turns.
///
///   const Multigrid multigrid(order, [&](int p, const Quadrature& rule, Precision precision) {
///     const Space space(device, mesh, number_nodes(mesh, p), rule);
///     return MultigridLevel{space, helmholtz(space, geometry, form, {.precision = precision}),
///                           entries_on_faces(space, mesh.boundary_faces())};
///   });
///   ConjugateGradient(a, fixed, multigrid).solve(b, u);
class Multigrid {
 public:
  /// Discretises the problem. At the problem's own order, the space must number its entries as the
  /// problem's does.
  using Levels =
      std::function<MultigridLevel(int order, const Quadrature& rule, Precision precision)>;

  /// Calls `levels` for each order, and does not keep it. On several ranks it is collective.
  Multigrid(int order, const Levels& levels, const MultigridOptions& options = {});

  /// A level that is smoothed, of a cycle that the caller puts together.
  struct Level {
    LinearOperator a;  ///< Positive definite or semidefinite on the free entries.
    std::vector<std::int32_t> fixed;
    LinearOperator from_below;  ///< Interpolates the next level's vectors. It has a transpose.
    /// A symmetric approximate inverse of `a` for Chebyshev's iteration. By default Jacobi's.
    std::optional<LinearOperator> smoother;
    int smoothing_degree = 0;
  };
  /// The levels from the finest down, and an approximate inverse on the vectors below the last.
  Multigrid(const std::vector<Level>& levels, const LinearOperator& bottom);

  /// Smoothed aggregation alone. Collective.
  explicit Multigrid(const AssembledProblem& problem, const MultigridOptions& options = {});

  /// Follows a change in the values of the operator that `fe::multigrid` was given, and builds no
  /// kernel. Copies, and solvers that hold one, follow too. Collective.
  void update() const;

  /// Overwrites z with an approximate solution of A z = r, which is zero at the fixed entries.
  void apply(const Memory& r, const Memory& z) const { cycle_.apply(r, z); }
  operator const LinearOperator&() const noexcept { return cycle_; }

  struct Summary {
    int order = 1;  ///< 0 for a level of aggregates, or one of the caller's list.
    std::int64_t unknowns = 0;
    Precision precision = Precision::fp64;
    int smoothing_degree = 0;       ///< 0 for the last level.
    double largest_eigenvalue = 0;  ///< The estimate for the operator times its smoother.
    bool is_modal = false;  ///< Whether Jacobi's method runs in a basis of nearly orthogonal modes.
    bool has_lines = false;  ///< Whether it is joined by solves along the stiff axes of flat cells.
    bool has_needles = false;  ///< And by functions that are bilinear across long cells.
  };
  /// From the finest level down.
  [[nodiscard]] const std::vector<Summary>& levels() const;

  /// From Kiln's own view of it.
  explicit Multigrid(const std::shared_ptr<solvers::MultigridState>& state);

 private:
  std::shared_ptr<solvers::MultigridState> state_;
  LinearOperator cycle_;
};

}  // namespace kiln
