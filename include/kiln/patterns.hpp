#pragma once
// Parallel loops, reductions and scans over views: see docs/patterns.md.
//
// A policy is a count, a `Range`, a `Box` or `Teams`. A pattern runs on the device of the views
// that its body captures, in order on that device's current stream. Each also takes a device as its
// first argument, for a body that has no view.
#include <array>
#include <span>
#include <tuple>
#include <type_traits>
#include <utility>

#include "kiln/atomics.hpp"
#include "kiln/lambda.hpp"
#include "kiln/policies.hpp"
#include "kiln/reducers.hpp"
#include "kiln/team.hpp"
#include "kiln/view.hpp"

namespace kiln {
namespace detail {

enum class Pattern : std::uint8_t { loop, reduce, scan };

/// A reducer, and where its result goes: to `view` if there is one, else to `value`.
struct Reduction {
  const TypeInfo* reducer;
  const TypeInfo* type;
  const ViewState* view;
  void* value;
};

struct Call {
  Pattern pattern;
  const Device* device;  ///< Null leaves the choice to the views.
  const IndexSpace& space;
  Site& site;
  std::span<const Capture> captures;
  std::span<const Reduction> reductions;
};

void run(const Call& call);

template <class Lambda, int Rank, class... Rest>
constexpr bool takes_indices() {
  if constexpr (Rank == 0) {
    return std::is_invocable_v<Lambda, Rest...>;
  } else {
    return takes_indices<Lambda, Rank - 1, Index, Rest...>();
  }
}

template <class Lambda, class Policy, class... Rest>
inline constexpr bool suits = takes_indices<Lambda, 1, Rest...>();
template <class Lambda, int Rank, class... Rest>
inline constexpr bool suits<Lambda, Box<Rank>, Rest...> = takes_indices<Lambda, Rank, Rest...>();
template <class Lambda, class... Rest>
inline constexpr bool suits<Lambda, Teams, Rest...> =
    std::is_invocable_v<Lambda, const Team&, Rest...>;

template <class P>
concept Policy = Integer<P> || std::is_base_of_v<IndexSpace, P>;

inline const IndexSpace& space_of(const IndexSpace& space) { return space; }
Range space_of(Integer auto count) { return Range(count); }

template <Pattern Kind, class P, class Lambda, class... Captures>
void launch(const Device* device, const P& policy, const Body<Lambda, Captures...>& body,
            std::span<const Reduction> reductions = {}) {
  run({Kind, device, space_of(policy), *body.site, body.list(), reductions});
}

template <class P, class Lambda, class... Captures>
void loop(const Device* device, const P& policy, const Body<Lambda, Captures...>& body) {
  static_assert(suits<Lambda, P>,
                "the body must take an index for each dimension, or a const kiln::Team&");
  launch<Pattern::loop>(device, policy, body);
}

template <class Reducer>
using ValueOf = typename Reducer::value_type;

template <class Reducer>
Reduction result_in(ValueOf<Reducer>& value) {
  return {&type_info<Reducer>, &type_info<ValueOf<Reducer>>, nullptr, &value};
}

template <class Reducer>
Reduction result_in(const View<ValueOf<Reducer>, 0>& view) {
  return {&type_info<Reducer>, &type_info<ValueOf<Reducer>>, view.state().get(), nullptr};
}

/// A reduction or a scan. With no `results` it returns them.
template <Pattern Kind, class P, class... Reducers, class Lambda, class... Captures,
          class... Results>
auto combine(const Device* device, const P& policy, const std::tuple<Reducers...>& reducers,
             const Body<Lambda, Captures...>& body, Results&&... results) {
  if constexpr (Kind == Pattern::scan) {
    static_assert(sizeof...(Reducers) == 1 && (Integer<P> || std::is_same_v<P, Range>),
                  "a scan takes a range and one reducer");
    static_assert(suits<Lambda, P, ValueOf<Reducers>&..., bool>,
                  "the body must take an index, a reference to the reducer's value, and a bool");
  } else {
    static_assert(
        suits<Lambda, P, ValueOf<Reducers>&...>,
        "the body must take its indices or team, then a reference to each reducer's value");
  }
  if constexpr (sizeof...(Results) == 0) {
    std::tuple<ValueOf<Reducers>...> values;
    std::apply([&](auto&... each) { combine<Kind>(device, policy, reducers, body, each...); },
               values);
    return values;
  } else {
    static_assert(sizeof...(Results) == sizeof...(Reducers), "give a result for each reducer");
    launch<Kind>(device, policy, body, std::array{result_in<Reducers>(results)...});
  }
}

template <Pattern Kind, class P, class Reducer, class Lambda, class... Captures, class... Results>
requires requires { typename Reducer::value_type; }
auto combine(const Device* device, const P& policy, const Reducer& reducer,
             const Body<Lambda, Captures...>& body, Results&&... results) {
  if constexpr (sizeof...(Results) == 0) {
    ValueOf<Reducer> value{};
    combine<Kind>(device, policy, std::tuple(reducer), body, value);
    return value;
  } else {
    combine<Kind>(device, policy, std::tuple(reducer), body, results...);
  }
}

}  // namespace detail

/// `parallel_for(policy, body)` runs the body at each point of the policy, in any order.
template <detail::Policy P, class Body>
void parallel_for(const P& policy, const Body& body) {
  detail::loop(nullptr, policy, body);
}

template <detail::Policy P, class Body>
void parallel_for(const Device& device, const P& policy, const Body& body) {
  detail::loop(&device, policy, body);
}

/// `parallel_reduce(policy, reducer, body)` waits for the result and returns it. With a
/// `std::tuple` of reducers it returns a tuple. Given a view of rank 0 for each reducer after the
/// body, it leaves the results there and does not wait.
template <detail::Policy P, class... Rest>
auto parallel_reduce(const P& policy, Rest&&... rest) {
  return detail::combine<detail::Pattern::reduce>(nullptr, policy, rest...);
}

template <detail::Policy P, class... Rest>
auto parallel_reduce(const Device& device, const P& policy, Rest&&... rest) {
  return detail::combine<detail::Pattern::reduce>(&device, policy, rest...);
}

/// `parallel_scan(range, reducer, body)`, whose body takes `(i, partial, is_final)` and joins entry
/// i's value to `partial`. When `is_final`, `partial` arrives holding the join of all the entries
/// before i. The total is returned, or left in a view as `parallel_reduce` leaves it.
template <detail::Policy P, class... Rest>
auto parallel_scan(const P& range, Rest&&... rest) {
  return detail::combine<detail::Pattern::scan>(nullptr, range, rest...);
}

template <detail::Policy P, class... Rest>
auto parallel_scan(const Device& device, const P& range, Rest&&... rest) {
  return detail::combine<detail::Pattern::scan>(&device, range, rest...);
}

}  // namespace kiln
