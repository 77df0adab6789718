#pragma once
#include <array>
#include <optional>
#include <vector>

#include "kiln/comm.hpp"
#include "transport/sweep.hpp"
#include "transport/timers.hpp"

namespace kiln::transport {

/// The processes as a grid, with z fastest in the rank.
struct RankGrid {
  Comm comm;
  std::array<int, 3> extents{1, 1, 1};

  [[nodiscard]] std::array<int, 3> place(int rank) const;
  /// The next rank up or down an axis, unless this one is at the boundary.
  [[nodiscard]] std::optional<int> neighbour(int axis, bool up) const;
  /// A rank's share of the zones. Shares differ by at most one layer.
  [[nodiscard]] Subdomain subdomain(const std::array<int, 3>& zones, int rank) const;
};

/// Sweeps the whole domain, passing faces from rank to rank.
class GlobalSweep {
 public:
  /// With `is_block_jacobi`, ranks sweep at once, from the faces of the previous iteration.
  GlobalSweep(RankGrid ranks, Sweep local, bool is_block_jacobi, int octants_at_once);

  void run(Timers& timers) const;

  [[nodiscard]] const Sweep& local() const { return local_; }
  [[nodiscard]] bool is_block_jacobi() const { return is_block_jacobi_; }

 private:
  /// Sets of directions that are swept together.
  struct Stage {
    int first_set = 0;
    int sets = 0;
    Graph launches;
  };

  /// Calls `visit(face, rank, set)` for the stage's faces, with the rank upwind or downwind of
  /// each.
  using Visit = std::function<void(const Buffer<double>&, std::optional<int>, int)>;
  void for_each_face(const Stage& stage, bool downwind, const Visit& visit) const;

  void start_from_previous_faces() const;

  RankGrid ranks_;
  Sweep local_;
  bool is_block_jacobi_;
  std::vector<Stage> stages_;
  std::vector<Buffer<double>> arrivals_;  ///< For block Jacobi: room for each face from a rank.
};

}  // namespace kiln::transport
