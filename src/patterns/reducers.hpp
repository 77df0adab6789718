#pragma once
#include <string>

#include "patterns/context.hpp"

namespace kiln::patterns {

/// A reducer, as a kernel has it.
struct Reducer {
  std::string type;
  std::string identity;    ///< An expression.
  std::string join;        ///< A function that joins its second argument into its first.
  std::string collective;  ///< "sum", "min" or "max" if OKL's collectives do the same; else empty.
  bool is_commutative = true;
  /// Whether each iteration starts from the identity, so that the join alone settles ties.
  bool starts_afresh = false;
};

/// From the name of its type, such as `kiln::Sum<T>`.
[[nodiscard]] Reducer reducer_named(Context& context, Tokens name);

}  // namespace kiln::patterns
