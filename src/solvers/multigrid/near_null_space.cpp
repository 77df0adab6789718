#include "solvers/multigrid/near_null_space.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/restriction_state.hpp"
#include "la/device_sparse.hpp"
#include "support/parallel.hpp"

namespace kiln::solvers {
namespace {

/// Where the nodes are, from the middle of their box and in units of its longest side.
struct Places {
  Places(const Rung& rung, const Mesh& mesh, std::size_t count) : of(count) {
    const auto dimension = static_cast<std::size_t>(rung.a.input_size() / std::max(count, 1UL));
    std::vector<double> sums(count * dimension, -HUGE_VAL);
    std::int32_t element = 0;
    for (const auto& [restriction, basis] : rung.cells) {
      const engine::RestrictionState& map = restriction.state();
      for (std::int32_t e = 0; e < map.elements; ++e, ++element) {
        for (int node = 0; node < basis.dof_count(); ++node) {
          if (sums[map.position(e, node, 0)] > -HUGE_VAL) continue;
          const Position place = mesh.position(element, basis.interpolation_points()[node]);
          for (int c = 0; c < map.components; ++c) sums[map.position(e, node, c)] = place[c];
        }
      }
    }
    sums = la::combined(rung.a.device(), rung.joined, std::move(sums), Comm::Op::max);
    const bool is_blocked =
        rung.cells.front().restriction.state().order() == ComponentOrder::blocked;
    std::array<double, 6> box;
    box.fill(-HUGE_VAL);
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const std::size_t c = is_blocked ? i / count : i % dimension;
      of[is_blocked ? i % count : i / dimension][c] = sums[i];
      box[c] = std::max(box[c], sums[i]);
      box[3 + c] = std::max(box[3 + c], -sums[i]);
    }
    rung.joined.comm().reduce(box, Comm::Op::max);
    const double longest = std::max({box[0] + box[3], box[1] + box[4], box[2] + box[5]});
    for (std::size_t c = 0; c < dimension; ++c) {
      sides[c] = (box[c] + box[3 + c]) / longest;
      for (Position& place : of) place[c] = (place[c] - (box[c] - box[3 + c]) / 2) / longest;
    }
  }

  std::vector<Position> of;
  Position sides{};
};

/// The energies come from the differences between neighbours, so terms without derivatives hardly
/// count. Neighbours across a periodic pair are passed over.
bool are_rotations_cheap(const BlockSparse& matrix, const Places& places, bool is_periodic,
                         const Comm& comm) {
  const int size = matrix.height;
  std::vector<double> rotations(places.of.size()), shears(places.of.size());
  in_parallel(std::ssize(places.of), 1024, [&](std::int64_t first, std::int64_t end) {
    for (auto row = static_cast<std::int32_t>(first); row < end; ++row) {
      matrix.for_row(row, [&](std::int32_t column, const double* block) {
        Position step{};
        for (int c = 0; c < size; ++c) {
          step[c] = places.of[column][c] - places.of[row][c];
          if (is_periodic && std::abs(step[c]) > places.sides[c] / 2) return;
        }
        for (int i = 0; i < size; ++i) {
          for (int j = 0; j < i; ++j) {
            const double plain =
                block[i * size + i] * step[j] * step[j] + block[j * size + j] * step[i] * step[i];
            const double mixed = (block[i * size + j] + block[j * size + i]) * step[i] * step[j];
            rotations[row] -= plain - mixed;
            shears[row] -= plain + mixed;
          }
        }
      });
    }
  });
  const auto total = [&](const std::vector<double>& terms) {
    return comm.sum(std::accumulate(terms.begin(), terms.end(), 0.0));
  };
  const double rotation = total(rotations);
  return rotation < 0.5 * total(shears);
}

}  // namespace

NearNullSpace find_near_null_space(const BlockSparse& matrix, const Rung& rung,
                                   const std::optional<Mesh>& mesh) {
  const int size = matrix.height;
  if (size == 1) return {};
  const std::size_t nodes = matrix.nodes.row_count();
  std::optional<Places> places;
  if (mesh && size <= 3 && size >= mesh->dimension() && rung.is_continuous) {
    places.emplace(rung, *mesh, nodes);
    const Comm& comm = rung.joined.comm();
    const bool is_periodic = !mesh->periodic_pairs().empty();
    if (!are_rotations_cheap(matrix, *places, is_periodic, comm)) places.reset();
  }
  const int count = places ? size * (size + 1) / 2 : size;
  NearNullSpace modes{count, size, std::vector<double>(nodes * size * count)};
  for (std::size_t node = 0; node < nodes; ++node) {
    double* const block = modes.values.data() + node * size * count;
    for (int i = 0, rotation = size; i < size; ++i) {
      block[i * count + i] = 1;
      for (int j = 0; places && j < i; ++j, ++rotation) {
        block[i * count + rotation] = places->of[node][j];
        block[j * count + rotation] = -places->of[node][i];
      }
    }
  }
  return modes;
}

}  // namespace kiln::solvers
