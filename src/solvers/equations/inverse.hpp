#pragma once
#include <functional>
#include <string>

#include "solvers/direct/factors.hpp"
#include "solvers/equations/system.hpp"

// Preconditioners for systems. Making one throws `invalid_argument` if it does not suit the system.
namespace kiln::solvers {

/// An approximate inverse on the free entries, which is zero at the others.
struct Inverse {
  std::string name;
  LinearOperator map;  ///< It is symmetric unless it has a transpose.
  /// Follows the system's operator, after that has been updated.
  std::function<void()> update;

  void apply(const Memory& r, const Memory& z, bool is_transposed = false) const {
    is_transposed&& map.has_transpose() ? map.transposed().apply(r, z) : map.apply(r, z);
  }
};

struct Style {
  /// A symmetric positive map, as MINRES and LOBPCG need.
  bool is_definite = false;
  /// Whether a block with a wind is factorised incompletely. If not, its wind is left out.
  bool follows_wind = false;
};

/// A map on the system's vectors, from `apply(r, z, is_transposed)`.
[[nodiscard]] LinearOperator map_of(
    const System& system, const std::function<void(const Memory&, const Memory&, bool)>& apply);

/// For a system that was made for `inverse` alone, so that nothing else updates it.
[[nodiscard]] Inverse owning(const System& system, Inverse inverse);

[[nodiscard]] Inverse no_inverse(const System& system);
/// Of the diagonal's magnitudes.
[[nodiscard]] Inverse jacobi_inverse(const System& system);
/// `pins` gives further entries to hold, if the operator is singular.
[[nodiscard]] Inverse factorised_inverse(const System& system, Factorisation kind,
                                         const std::function<std::vector<std::int32_t>()>& pins);
[[nodiscard]] Inverse downwind_inverse(const System& system);

/// For a positive form on one field: multigrid, auxiliary spaces or Jacobi, as it needs.
[[nodiscard]] Inverse elliptic_inverse(const System& system);
/// The same as a block of another, where a mass needs more than Jacobi's.
[[nodiscard]] Inverse inner_inverse(const System& system);

/// Hiptmair and Xu's, for Nedelec's and Raviart-Thomas's elements.
[[nodiscard]] Inverse auxiliary_inverse(const System& system);

/// For a mixed space: block triangular, or block diagonal if it is to be definite.
[[nodiscard]] Inverse block_inverse(const System& system, const Style& style);

/// Of the magnitude of the Schur complement of a pressure, whose sign is `sign`.
[[nodiscard]] Inverse schur_inverse(const System& system, int velocity, int pressure, double sign,
                                    const Style& style);

}  // namespace kiln::solvers
