#pragma once
#include <cmath>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "kiln/comm.hpp"

namespace kiln::bench {

/// The Euclidean distance of a result from its reference, relative to the reference.
class RelativeError {
 public:
  void add(double result, double reference) {
    difference_ += (result - reference) * (result - reference);
    size_ += reference * reference;
  }

  /// Over what all ranks of `comm` have added.
  [[nodiscard]] double value(const Comm& comm = {}) const {
    const double size = comm.sum(size_);
    return std::sqrt(comm.sum(difference_) / (size > 0 ? size : 1));
  }

 private:
  double difference_ = 0;
  double size_ = 0;
};

[[nodiscard]] double relative_error(std::span<const double> result,
                                    std::span<const double> reference, const Comm& comm = {});

/// Returns `error`. Throws, so that the command fails, if it is NaN or more than rounding in
/// scalars of the given size explains. `what` names the result.
double require_rounding_error(double error, int scalar_bytes, std::string_view what);

/// Values in [-1, 1) that depend on `seed` alone and are exact in single precision.
[[nodiscard]] std::vector<double> random_values(std::size_t count, std::uint64_t seed);

}  // namespace kiln::bench
