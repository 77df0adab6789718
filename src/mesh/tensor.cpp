#include "mesh/tensor.hpp"

#include <algorithm>

#include "kiln/element/line.hpp"
#include "support/fail.hpp"

namespace kiln::meshing {

std::vector<double> equispaced_points(int order) {
  return fe::line_nodes(order, fe::Spacing::equispaced);
}

std::vector<double> lagrange_values(std::span<const double> nodes, double point) {
  std::vector<double> values(nodes.size());
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    require(std::ranges::count(nodes, nodes[i]) < 2,
            "two of an element's nodes lie at the same point, {}", nodes[i]);
    values[i] = fe::lagrange_polynomial(nodes, i, point).value;
  }
  return values;
}

Resampler::Resampler(int dimension, std::span<const double> from, std::span<const double> to)
    : dimension_(dimension),
      from_count_(static_cast<int>(from.size())),
      to_count_(static_cast<int>(to.size())) {
  for (const double point : to) {
    const std::vector<double> row = lagrange_values(from, point);
    matrix_.insert(matrix_.end(), row.begin(), row.end());
  }
}

std::span<const double> Resampler::operator()(std::span<const double> values, int components,
                                              const std::int32_t* nodes) {
  const std::size_t width = components;
  std::size_t lines = power(from_count_, dimension_);
  current_.resize(lines * width);
  for (std::size_t i = 0; i < lines; ++i) {
    std::copy_n(&values[nodes[i] * width], width, &current_[i * width]);
  }
  // Along each axis the data is [lines][points][run], where a run is all that varies faster.
  std::size_t run = width;
  for (int axis = 0; axis < dimension_; ++axis) {
    lines /= from_count_;
    next_.assign(lines * to_count_ * run, 0.0);
    for (std::size_t line = 0; line < lines; ++line) {
      for (int to = 0; to < to_count_; ++to) {
        double* out = &next_[(line * to_count_ + to) * run];
        for (int from = 0; from < from_count_; ++from) {
          const double weight = matrix_[to * from_count_ + from];
          if (weight == 0) continue;
          const double* in = &current_[(line * from_count_ + from) * run];
          for (std::size_t i = 0; i < run; ++i) out[i] += weight * in[i];
        }
      }
    }
    current_.swap(next_);
    run *= to_count_;
  }
  return current_;
}

}  // namespace kiln::meshing
