#pragma once
// What the body of a pattern over `Teams` may use. Kiln translates these calls; the host's compiler
// only checks them, so they have no meaning outside a body, and nothing there can make a `Team`.
#include <type_traits>

#include "kiln/view.hpp"

namespace kiln {

/// One thread of one team.
class Team {
 public:
  Team() = delete;

  [[nodiscard]] int league_rank() const;
  [[nodiscard]] int league_size() const;
  [[nodiscard]] int team_rank() const;
  [[nodiscard]] int team_size() const;
  /// Waits for the team's threads, and makes what they wrote visible to each other.
  void barrier() const;
};

/// A row-major array that each team has its own of, uninitialised, in a GPU's shared memory.
/// A body captures and indexes it as it does a view.
template <class T, int Rank = 1>
class Scratch : public View<T, Rank> {
 public:
  template <detail::Integer... Sizes>
  explicit Scratch(std::string_view label, Sizes... extents)
      : View<T, Rank>(detail::scratch_view(label, Scratch::type(), Scratch::listed(extents...))) {}
};

namespace detail {

struct NestedRange {
  NestedRange(const Team& team, Index count);
  NestedRange(const Team& team, Index first, Index last);
};

struct Single {
  explicit Single(const Team& team);
};

[[noreturn]] void refuse_on_host();

}  // namespace detail

// clang-format off
/// A range that a team's threads share out.
struct TeamThreadRange : detail::NestedRange { using NestedRange::NestedRange; };
/// A range that one thread's vector lanes share out.
struct ThreadVectorRange : detail::NestedRange { using NestedRange::NestedRange; };
/// A range that all the lanes of all a team's threads share out.
struct TeamVectorRange : detail::NestedRange { using NestedRange::NestedRange; };
struct PerTeam : detail::Single { using Single::Single; };
struct PerThread : detail::Single { using Single::Single; };
// clang-format on

template <class Lambda>
void parallel_for(const detail::NestedRange& /*range*/, const Lambda& /*body*/) {
  static_assert(std::is_invocable_v<Lambda, int>, "this lambda must take an index");
  detail::refuse_on_host();
}

/// Every thread or lane that shares the range gets the result.
template <class Reducer, class Lambda>
typename Reducer::value_type parallel_reduce(const detail::NestedRange& /*range*/,
                                             Reducer /*reducer*/, const Lambda& /*body*/) {
  static_assert(std::is_invocable_v<Lambda, int, typename Reducer::value_type&>,
                "this lambda must take an index and a reference to the reducer's value");
  detail::refuse_on_host();
}

template <class Reducer, class Lambda>
typename Reducer::value_type parallel_scan(const detail::NestedRange& /*range*/,
                                           Reducer /*reducer*/, const Lambda& /*body*/) {
  static_assert(std::is_invocable_v<Lambda, int, typename Reducer::value_type&, bool>,
                "this lambda must take an index, a reference to the reducer's value, and a bool");
  detail::refuse_on_host();
}

/// Runs the lambda once in each team, or once in each thread.
template <class Lambda>
void single(const detail::Single& /*where*/, const Lambda& /*body*/) {
  static_assert(std::is_invocable_v<Lambda>, "this lambda must take nothing");
  detail::refuse_on_host();
}

/// The same, and then gives everyone the `value` that the lambda left.
template <class Lambda, class T>
void single(const detail::Single& /*where*/, const Lambda& /*body*/, T& /*value*/) {
  static_assert(std::is_invocable_v<Lambda, T&>, "this lambda must take a reference to the value");
  detail::refuse_on_host();
}

}  // namespace kiln
