#pragma once
// What a part of a mesh has in common with other ranks. All of it is collective.
#include "mesh/state.hpp"

namespace kiln::meshing {

[[nodiscard]] const Comm& comm_of(const Skeleton& mesh);

/// Labels the entities of a part, and finds the copies of its groups.
void share(Arrays& part);

/// Each holder's value for the thing that it shares with this rank. `own` takes `Holder::index`.
[[nodiscard]] std::vector<std::int64_t> swap_values(
    const Comm& comm, std::span<const comm::Holder> holders,
    const std::function<std::int64_t(std::int32_t)>& own);

/// A number for each entity of one dimension, which no other has on any rank.
class Names {
 public:
  Names(const Topology::State& mesh, int dimension)
      : mesh_(mesh),
        dimension_(dimension),
        first_(comm_of(mesh).total_before(mesh.entities(dimension).count)) {}

  std::int64_t operator()(std::int32_t entity) const {
    const std::int64_t label = mesh_.label(dimension_, entity);
    return label >= 0 ? 2 * label : 2 * (first_ + entity) + 1;
  }
  static bool is_shared(std::int64_t name) { return name % 2 == 0; }

 private:
  const Topology::State& mesh_;
  int dimension_;
  std::int64_t first_;
};

}  // namespace kiln::meshing
