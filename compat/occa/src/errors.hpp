#pragma once
#include "kiln/error.hpp"
#include "occa/types.hpp"

namespace occa::detail {

/// Returns `action()`, with Kiln's errors turned into the type that OCCA's clients catch.
template <class Action>
decltype(auto) adapted(const Action& action) {
  try {
    return action();
  } catch (const kiln::Error& error) {
    throw exception(error.what());
  }
}

}  // namespace occa::detail
