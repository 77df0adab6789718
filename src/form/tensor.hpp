#pragma once
// What the operations on tensors share.
#include <string>

#include "form/scalar.hpp"

namespace kiln::form {

/// "a scalar", "a vector of 3", "a 2 x 3 matrix".
[[nodiscard]] std::string describe(const fe::Extents& shape);

[[nodiscard]] Scope merged(const Scope& a, const Scope& b);

/// The entry of an operand that `user` needs to be a scalar.
[[nodiscard]] const Scalar& scalar_of(const fe::Expr& a, std::string_view user);

/// Whether it is the number 0, which fits any shape.
[[nodiscard]] bool is_plain_zero(const fe::Expr& a);

/// A tensor with `entry(i)` at each flat index.
template <class Entry>
[[nodiscard]] fe::Expr tabulate(const fe::Extents& shape, Scope scope, Entry entry) {
  std::vector<Scalar> entries(entry_count(shape));
  for (int i = 0; i < std::ssize(entries); ++i) entries[i] = entry(i);
  return {shape, std::move(entries), std::move(scope)};
}

}  // namespace kiln::form
