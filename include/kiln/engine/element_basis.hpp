#pragma once
#include "kiln/basis.hpp"
#include "kiln/element/element.hpp"
#include "kiln/element/rule.hpp"

namespace kiln::fe {

/// An element at the points of a rule on its cell, for operators. Its nodes are the element's DoFs.
/// A Lagrange element and a rule that has a `line` give a tensor basis.
[[nodiscard]] Basis to_basis(const Element& element, const Rule& rule);

}  // namespace kiln::fe
