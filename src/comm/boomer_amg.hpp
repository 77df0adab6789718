#pragma once
#include <cstdint>
#include <functional>
#include <optional>
#include <span>

namespace kiln::comm {

/// A rank's terms of a symmetric matrix. Unknowns are numbered over all ranks, rank by rank.
struct HypreMatrix {
  /// The communicator, as `Comm::fortran_handle` gives it; nothing for this process alone.
  std::optional<int> ranks;
  std::int64_t first_owned = 0;
  std::span<const std::int32_t> owned_components;  ///< The field's component, for each it owns.
  int component_count = 1;
  int dimension = 3;

  /// Compressed rows over local entries, and the unknown of each, which any rank may own.
  std::span<const std::int64_t> unknowns;
  std::span<const std::int64_t> starts;
  std::span<const std::int32_t> columns;
  std::span<const double> values;
};

/// The plug-in "hypre".
struct HyprePlugin {
  /// One V-cycle from zero, on the owned unknowns. Returns whether it worked. Collective.
  using Cycle = std::function<bool(std::span<const double> b, std::span<double> x)>;

  static constexpr int current_version = 1;
  int version = current_version;
  std::int64_t most_unknowns = 0;  ///< What hypre's indices can hold.
  /// Sets BoomerAMG up; empty on failure. Collective, and MPI must have been started.
  Cycle (*set_up)(const HypreMatrix& matrix);
};

}  // namespace kiln::comm
