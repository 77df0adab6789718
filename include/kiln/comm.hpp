#pragma once
#include <functional>
#include <utility>

#include "kiln/buffer.hpp"

namespace kiln {

/// The processes that solve one problem together. Solvers take their dot products through it.
class Comm {
 public:
  /// Replaces each entry by its sum over all processes, in order on the buffer's stream.
  using Sum = std::function<void(const Buffer<double>&)>;

  /// This process alone.
  Comm() = default;
  Comm(int rank, int size, Sum sum) : rank_(rank), size_(size), sum_(std::move(sum)) {}

  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }

  void sum(const Buffer<double>& values) const {
    if (size_ > 1) sum_(values);
  }

 private:
  int rank_ = 0;
  int size_ = 1;
  Sum sum_;
};

}  // namespace kiln
