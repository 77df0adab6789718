#pragma once
#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "okl/tree/tree.hpp"

namespace kiln::check {

/// A thread's index along each axis of its group. -1 stands for every index: a statement outside
/// an @inner loop is run by all the threads along that loop's axis.
using ThreadId = std::array<std::int32_t, 3>;

/// Who made an access to memory, when, and where in the source.
struct Access {
  std::uint32_t iteration = 0;  ///< Of a parallel loop. 0 is the host's code.
  std::uint32_t time = 0;       ///< 0 if there has been no access.
  okl::Place place;
};

/// How an earlier access stands to the present.
enum class Relation : std::uint8_t { ordered, other_thread, other_group };

/// Follows one call of a kernel, which runs as plain sequential loops, and knows which of the
/// earlier moments a GPU could run at the same time as the present one.
class Timeline {
 public:
  /// Starts iteration number `ordinal` of a parallel loop, whose counter has `value`.
  void enter(const okl::Stmt& loop, std::int32_t ordinal, std::int64_t value);
  /// Counts the present iteration of an @inner loop towards the size of the group.
  void widen_group();
  void leave();
  void barrier(okl::Fence fence);

  /// How many parallel loops enclose the present.
  [[nodiscard]] int depth() const { return depth_; }
  [[nodiscard]] const ThreadId& thread() const { return iterations_[present_].thread; }
  [[nodiscard]] bool in_inner_loop() const { return thread() != everyone; }
  /// The most iterations along each axis that this group has run so far.
  [[nodiscard]] const std::array<std::int64_t, 3>& group_size() const { return group_size_; }

  [[nodiscard]] Access now(okl::Place place) const { return {present_, time_, place}; }
  [[nodiscard]] Relation relation_to(const Access& earlier, bool is_shared_memory) const;
  /// Whether it was made in the same pass through the present nest of @inner loops.
  [[nodiscard]] bool is_this_nest(const Access& earlier) const;

  /// The loop counters, such as "b = 2, t = 17".
  [[nodiscard]] std::string describe(const Access& access) const;

 private:
  static constexpr ThreadId everyone{-1, -1, -1};

  struct Iteration {
    std::uint32_t parent = 0;
    ThreadId thread = everyone;
    const okl::Variable* counter = nullptr;
    std::int64_t value = 0;
  };

  [[nodiscard]] std::int64_t sub_group_of(const ThreadId& thread) const;

  std::vector<Iteration> iterations_{Iteration{}};
  std::uint32_t present_ = 0;
  int depth_ = 0;
  std::array<std::int64_t, 3> group_size_{1, 1, 1};
  std::uint32_t time_ = 1;
  // The times at which these last began or were passed.
  std::uint32_t launch_ = 1, group_ = 1, nest_ = 1;
  std::uint32_t full_barrier_ = 1, shared_barrier_ = 1, sub_group_barrier_ = 1;
};

}  // namespace kiln::check
