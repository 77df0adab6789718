#include "solvers/multigrid/coarsening.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "solvers/multigrid/aggregates.hpp"
#include "support/parallel.hpp"

namespace kiln::solvers {
namespace {

template <class Work>
void for_nodes(std::int32_t count, const Work& work) {
  in_parallel(count, 1024, [&](std::int64_t first, std::int64_t end) {
    for (auto node = static_cast<std::int32_t>(first); node < end; ++node) work(node);
  });
}

const double* modes_at(const Assembled& a, std::int32_t node, int component = 0) {
  return a.modes.values.data() + (std::int64_t{node} * a.part.height + component) * a.modes.count;
}

/// A scalar matrix over the nodes, and for each entry what ties it to zero.
struct Skeleton {
  Assembled matrix;
  std::vector<double> ties;
};

/// The couplings between the constant modes, summed. For elasticity that is a Laplacian.
Skeleton skeleton_of(const Assembled& a) {
  const int size = a.part.height, constants = a.modes.constants;
  const auto overlap = [&](const double* u, const double* v) {
    return std::inner_product(u, u + constants, v, 0.0);
  };
  const Sparse& pattern = a.part.nodes;
  Skeleton result{{.device = a.device, .rounding = a.rounding, .is_mine = a.is_mine},
                  std::vector<double>(a.size())};
  Assembled& scalar = result.matrix;
  scalar.part.nodes = {pattern.column_count, pattern.starts, pattern.columns,
                       std::vector<double>(pattern.columns.size())};
  scalar.magnitudes.resize(a.node_count());
  for_nodes(a.node_count(), [&](std::int32_t node) {
    for (int i = 0; i < size; ++i) {
      const double* own = modes_at(a, node, i);
      const double square = overlap(own, own);
      if (square == 0) continue;
      scalar.magnitudes[node] += square * a.magnitudes[node * size + i];
      double* coupling = scalar.part.nodes.values.data() + pattern.starts[node];
      a.part.for_row(node, [&](std::int32_t other, const double* block) {
        double term = 0;
        for (int j = 0; j < size; ++j) {
          term += block[i * size + j] * overlap(own, modes_at(a, other, j));
        }
        *coupling++ += term;
        result.ties[node * size + i] += term / square;
      });
    }
  });
  scalar.row_sums = row_sums_of(scalar.part.nodes);
  if (a.is_alone()) return result;
  const std::vector<std::int64_t> numbers = a.joined.number_unknowns(a.size());
  std::vector<std::int64_t> labels(a.node_count());
  for (std::size_t node = 0; node < labels.size(); ++node) labels[node] = numbers[node * size];
  scalar.joined = GatherScatter(a.device, a.joined.comm(), labels);
  return result;
}

/// The coarse level, as yet with no matrix.
Assembled level_of(const Assembled& fine, const Weights& weights) {
  const int size = std::max(fine.modes.count, 1);
  Assembled coarse{.device = fine.device, .rounding = fine.rounding};
  coarse.is_mine.resize(weights.labels.size());
  std::fill_n(coarse.is_mine.begin(), weights.own_count, 1);
  if (fine.joined.comm().size() == 1) return coarse;
  std::vector<std::int64_t> labels;
  for (const std::int64_t label : weights.labels) {
    for (int i = 0; i < size; ++i) labels.push_back(label * size + i);
  }
  coarse.joined = GatherScatter(fine.device, fine.joined.comm(), labels);
  return coarse;
}

/// For each aggregate, the products of the modes under its weight, as [aggregate][mode][mode].
std::vector<double> mode_products(const Assembled& fine, const Sparse& weights,
                                  const Assembled& coarse) {
  const std::int64_t count = fine.modes.count;
  const Sparse supports = transposed(weights);
  std::vector<double> products(supports.row_count() * count * count);
  for_nodes(supports.row_count(), [&](std::int32_t aggregate) {
    double* const sums = products.data() + aggregate * count * count;
    supports.for_row(aggregate, [&](std::int32_t node, double weight) {
      for (int c = 0; fine.is_mine[node] && c < fine.part.height; ++c) {
        const double* modes = modes_at(fine, node, c);
        for (int i = 0; i < count; ++i) {
          for (int j = 0; j < count; ++j) sums[i * count + j] += weight * modes[i] * modes[j];
        }
      }
    });
  });
  for (int j = 0; j < count && !coarse.is_alone(); ++j) {
    std::vector<double> column(products.size() / count);
    for (std::size_t i = 0; i < column.size(); ++i) column[i] = products[i * count + j];
    column = coarse.combined(column);
    for (std::size_t i = 0; i < column.size(); ++i) products[i * count + j] = column[i];
  }
  return products;
}

/// Turns the products of `count` modes into Cholesky's factor R, and sets `inverse`, so that the
/// modes times that are orthogonal and as long as the longest constant. A mode that depends on
/// earlier ones is left out.
void orthogonalise(int count, int constants, double* factor, double* inverse) {
  const auto at = [count](double* matrix, int i, int j) -> double& {
    return matrix[i * count + j];
  };
  double longest = 0;
  for (int i = 0; i < constants; ++i) longest = std::max(longest, at(factor, i, i));
  for (int i = 0; i < count; ++i) {
    for (int j = 0; j < i; ++j) at(factor, i, j) = 0;
    for (int j = i; j < count; ++j) at(factor, i, j) /= longest > 0 ? longest : HUGE_VAL;
    const double square = at(factor, i, i);
    for (int j = i; j < count; ++j) {
      for (int k = 0; k < i; ++k) at(factor, i, j) -= at(factor, k, i) * at(factor, k, j);
    }
    const double pivot = at(factor, i, i);
    const double scale = pivot > 1e-13 * square ? 1 / std::sqrt(pivot) : 0;
    for (int j = i; j < count; ++j) at(factor, i, j) *= scale;
    at(inverse, i, i) = scale;
    for (int j = 0; j < i; ++j) {
      for (int k = j; k < i; ++k) at(inverse, j, i) -= scale * at(inverse, j, k) * at(factor, k, i);
    }
  }
}

/// What is left of a value that `tie` pulls to zero, beside `pulls` to its neighbours.
double share_left(double tie, double pulls) {
  return tie > 0 && pulls > 0 ? 1 - damping * tie / (tie + pulls) : 1;
}

Coarsening scalar_step(const Assembled& fine) {
  Weights weights = aggregate(fine);
  const std::vector<double> ties = fine.combined(fine.row_sums);
  Sparse& matrix = weights.of_nodes;
  for_nodes(fine.size(), [&](std::int32_t row) {
    const double share = share_left(ties[row], weights.pulls[row]);
    for (auto k = matrix.starts[row]; k < matrix.starts[row + 1]; ++k) matrix.values[k] *= share;
  });
  return {{std::move(matrix)}, {}, level_of(fine, weights)};
}

Coarsening block_step(const Assembled& fine) {
  const int size = fine.part.height, count = fine.modes.count;
  const Skeleton skeleton = skeleton_of(fine);
  const Weights weights = aggregate(skeleton.matrix);
  const std::vector<double> ties = fine.combined(skeleton.ties);
  Assembled coarse = level_of(fine, weights);
  coarse.modes = {count, fine.modes.constants, mode_products(fine, weights.of_nodes, coarse)};
  std::vector<double> inverses(coarse.modes.values.size());
  const auto inverse_of = [&](std::int64_t g) { return inverses.data() + g * count * count; };
  for_nodes(weights.of_nodes.column_count, [&](std::int64_t g) {
    orthogonalise(count, fine.modes.constants, coarse.modes.values.data() + g * count * count,
                  inverse_of(g));
  });
  const auto write = [&](std::int32_t node, RowWriter& writer) {
    weights.of_nodes.for_row(node, [&](std::int32_t aggregate, double weight) {
      double* const block = writer.at(aggregate);
      const double* inverse = inverse_of(aggregate);
      for (int i = 0; i < size; ++i) {
        const double tie = ties[node * size + i];
        const double factor = weight * share_left(tie, fine.magnitudes[node * size + i] - tie);
        const double* modes = modes_at(fine, node, i);
        for (int k = 0; k < count; ++k) {
          for (int j = k; j < count; ++j) {
            block[i * count + j] += factor * modes[k] * inverse[k * count + j];
          }
        }
      }
    });
  };
  return {
      {by_rows(fine.node_count(), weights.of_nodes.column_count, write, size * count), size, count},
      {},
      std::move(coarse)};
}

}  // namespace

Coarsening coarsen(const Assembled& fine) {
  Coarsening result = fine.is_scalar() ? scalar_step(fine) : block_step(fine);
  Assembled& coarse = result.coarse;
  BlockSparse& down = result.to_coarse;
  down = transposed(result.to_fine);
  coarse.part = product(down, product(fine.part, result.to_fine));
  if (fine.is_scalar()) {
    const std::vector<double> image_of_one = fine.product(row_sums_of(result.to_fine.nodes));
    std::vector<double> sums(coarse.size());
    for_nodes(coarse.size(), [&](std::int32_t row) {
      down.nodes.for_row(row, [&](std::int32_t j, double w) { sums[row] += w * image_of_one[j]; });
    });
    coarse.set_row_sums(std::move(sums));
  }

  std::vector<unsigned char> is_copy(fine.size());
  for (const std::int32_t copy : fine.joined.copies()) is_copy[copy] = 1;
  std::vector<double> magnitudes(coarse.size());
  for_nodes(coarse.node_count(), [&](std::int32_t node) {
    double* value = down.nodes.values.data() + down.nodes.starts[node] * down.depth();
    for (std::int64_t k = down.nodes.starts[node]; k < down.nodes.starts[node + 1]; ++k) {
      for (int i = 0; i < down.height; ++i) {
        for (int j = 0; j < down.width; ++j, ++value) {
          const std::int32_t entry = down.nodes.columns[k] * down.width + j;
          if (is_copy[entry]) *value = 0;
          magnitudes[node * down.height + i] += *value * *value * fine.magnitudes[entry];
        }
      }
    }
  });
  coarse.magnitudes = coarse.combined(magnitudes);
  return result;
}

}  // namespace kiln::solvers
