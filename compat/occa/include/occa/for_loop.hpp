#pragma once
#include <occa/array.hpp>

namespace occa {

/// The integers from `start` up to, or down to, but not including `end`.
class range {
 public:
  range(dim_t last) : range(0, last) {}
  range(dim_t first, dim_t last) : range(first, last, last >= first ? 1 : -1) {}
  range(dim_t first, dim_t last, dim_t stride) : start(first), end(last), step(stride) {}

  [[nodiscard]] udim_t length() const;
  /// On the current device.
  [[nodiscard]] array<int> toArray() const;

  dim_t start, end, step;
};

/// The indices of one loop: a range, or the entries of an array.
class iteration {
 public:
  iteration(int count) : indices(0, count, 1) {}
  iteration(const range& values) : indices(values) {}
  iteration(const array<int>& values)
      : indices(static_cast<dim_t>(values.length())), lookup(values) {}

  range indices;
  array<int> lookup;  ///< If not empty, `indices` run through it.
};

class tileIteration {
 public:
  tileIteration(iteration values, int tile_size) : loop(std::move(values)), size(tile_size) {}

  iteration loop;
  int size;
};

/// A nest of parallel loops, as in `forLoop().tile({n, 256}).run(OCCA_FUNCTION(...))`. The function
/// takes the outer and then any inner index, each an `int`, `int2` or `int3`. After `outer` alone,
/// it holds the inner loops itself.
class forLoop {
 public:
  forLoop() = default;
  forLoop(occa::device target) : device(std::move(target)) {}

  template <class... More>
  [[nodiscard]] forLoop outer(const iteration& first, const More&... more) const {
    forLoop nest = *this;
    nest.outer_ = {first, more...};
    return nest;
  }

  template <class... More>
  [[nodiscard]] forLoop inner(const iteration& first, const More&... more) const {
    forLoop nest = *this;
    nest.inner_ = {first, more...};
    return nest;
  }

  [[nodiscard]] forLoop tile(const tileIteration& x) const { return tiled({x}); }
  [[nodiscard]] forLoop tile(const tileIteration& x, const tileIteration& y) const {
    return tiled({x, y});
  }
  [[nodiscard]] forLoop tile(const tileIteration& x, const tileIteration& y,
                             const tileIteration& z) const {
    return tiled({x, y, z});
  }

  void run(const baseFunction& body) const { run(scope(), body); }
  void run(const scope& variables, const baseFunction& body) const;

  occa::device device;

 private:
  [[nodiscard]] forLoop tiled(const std::vector<tileIteration>& loops) const;

  std::vector<iteration> outer_;
  std::vector<iteration> inner_;
  std::vector<int> tile_sizes_;  // Of the outer loops, if they are tiled.
};

}  // namespace occa
