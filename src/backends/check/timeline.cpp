#include "backends/check/timeline.hpp"

#include <algorithm>

#include "support/fail.hpp"

namespace kiln::check {
namespace {

constexpr int sub_group_size = 32;
/// Each parallel iteration is remembered, in 32 bytes.
constexpr std::size_t most_iterations = 100'000'000;

}  // namespace

void Timeline::enter(const okl::Stmt& loop, std::int32_t ordinal, std::int64_t value) {
  if (iterations_.size() > most_iterations) {
    fail(
        ErrorKind::out_of_memory,
        "the check device follows at most {} parallel iterations in one call; check a smaller case",
        most_iterations);
  }
  Iteration iteration{present_, thread(), loop.variable, value};
  if (loop.is_inner()) {
    if (!in_inner_loop() && ordinal == 0) nest_ = ++time_;
    iteration.thread[std::max(loop.loop.axis, 0)] = ordinal;
  } else if (depth_ == 0 || ordinal > 0) {
    // The first group of a nested @outer loop carries on from the statements above that loop.
    group_ = full_barrier_ = shared_barrier_ = ++time_;
    if (depth_ == 0 && ordinal == 0) launch_ = time_;
    group_size_ = {1, 1, 1};
  }
  present_ = iterations_.size();
  iterations_.push_back(iteration);
  ++depth_;
}

void Timeline::widen_group() {
  for (int axis = 0; axis < 3; ++axis) {
    group_size_[axis] = std::max<std::int64_t>(group_size_[axis], thread()[axis] + 1);
  }
}

void Timeline::leave() {
  present_ = iterations_[present_].parent;
  --depth_;
}

void Timeline::barrier(okl::Fence fence) {
  sub_group_barrier_ = ++time_;
  if (fence != okl::Fence::sub_group) shared_barrier_ = time_;
  if (fence == okl::Fence::all_memory) full_barrier_ = time_;
}

Relation Timeline::relation_to(const Access& earlier, bool is_shared_memory) const {
  if (earlier.time < launch_) return Relation::ordered;
  if (earlier.time < group_) return is_shared_memory ? Relation::ordered : Relation::other_group;
  if (earlier.time < (is_shared_memory ? shared_barrier_ : full_barrier_)) return Relation::ordered;
  const ThreadId& other = iterations_[earlier.iteration].thread;
  if (other == thread()) return Relation::ordered;
  const bool in_step =
      earlier.time < sub_group_barrier_ && sub_group_of(other) == sub_group_of(thread());
  return in_step ? Relation::ordered : Relation::other_thread;
}

std::int64_t Timeline::sub_group_of(const ThreadId& thread) const {
  std::int64_t index = 0;
  for (int axis = 2; axis >= 0; --axis)
    index = index * group_size_[axis] + std::max(thread[axis], 0);
  return index / sub_group_size;
}

bool Timeline::is_this_nest(const Access& earlier) const {
  return in_inner_loop() && earlier.time >= nest_ &&
         iterations_[earlier.iteration].thread != everyone;
}

std::string Timeline::describe(const Access& access) const {
  std::string text;
  for (std::uint32_t at = access.iteration; at != 0; at = iterations_[at].parent) {
    text.insert(0, fmt::format("{} = {}{}", iterations_[at].counter->name, iterations_[at].value,
                               text.empty() ? "" : ", "));
  }
  return text.empty() ? "the host's code" : text;
}

}  // namespace kiln::check
