#pragma once
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "bench/bakeoff/problem.hpp"
#include "kiln/partition.hpp"

namespace kiln::bench {

/// How large a case should be.
struct SizeRequest {
  enum class Unit { as_given, dofs, elements };
  Unit unit = Unit::as_given;
  std::int64_t count = 0;
};

/// The unit box under a smooth map onto itself that leaves no element affine.
[[nodiscard]] Mesh distorted(const Mesh& box);

/// A mesh that is not built yet: a distorted box, or the user's mesh refined some times.
struct MeshPlan {
  /// The mesh nearest to `size`. `given` is the user's mesh, if there is one.
  MeshPlan(const Problem& problem, const std::optional<Mesh>& given, SizeRequest size);

  /// This rank's part of it.
  [[nodiscard]] Mesh build() const;

  std::vector<std::int64_t> box;  ///< The elements along each axis; empty for the user's mesh.
  std::optional<Mesh> coarse;
  int refinements = 0;
  std::int64_t elements = 0;
};

/// A mesh with its nodes of one order, built on first use and shared by cases on several threads.
class Grid {
 public:
  struct Data {
    Mesh mesh;
    Numbering numbering;
    SharedNodes shared;
    std::vector<std::uint8_t> on_boundary;  ///< For each node.
  };

  Grid(MeshPlan plan, int order) : plan_(std::move(plan)), order_(order) {}

  [[nodiscard]] const MeshPlan& plan() const { return plan_; }
  [[nodiscard]] const Data& data() const;

 private:
  MeshPlan plan_;
  int order_;
  mutable std::mutex mutex_;
  mutable std::optional<Data> data_;
};

}  // namespace kiln::bench
