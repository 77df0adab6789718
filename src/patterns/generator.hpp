#pragma once
#include <cstdint>
#include <string>
#include <vector>

#include "patterns/plan.hpp"

namespace kiln::patterns {

/// Where a launch finds one of its kernel's arguments.
struct Binding {
  enum Base : std::uint8_t {
    numbers,  ///< In the plan's `Numbers`.
    capture,  ///< In the captured value, or in the view's state.
    pointer,  ///< Memory: a capture's, then the parts', then each result's.
  };

  Base base;
  std::uint32_t index;
  std::uint32_t offset;
  std::uint32_t size;
};

/// The values that one of the body's indices can hold.
struct IndexLimits {
  Index lowest;
  Index highest;
};

/// What a kernel depends on besides its call and its shape.
struct Traits {
  bool is_checked = false;    ///< Whether it is for the `check` device.
  bool has_overlaps = false;  ///< Whether a view that may be written shares memory with another.
  bool votes = false;         ///< Whether a team's threads vote on going on with a loop.
};

struct Program {
  std::string name;
  std::string text;
  std::vector<Binding> bindings;
  std::vector<IndexLimits> limits;
  bool needs_zeroed_parts = false;
};

/// Writes the OKL kernel of a call. Throws, at the macro's line, if the body breaks a rule.
[[nodiscard]] Program generate(const detail::Call& call, const Usage& usage, const Shape& shape,
                               const Traits& traits);

}  // namespace kiln::patterns
