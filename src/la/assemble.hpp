#pragma once
#include "kiln/operator.hpp"
#include "la/entries.hpp"
#include "la/sparse.hpp"

namespace kiln::la {

/// This rank's terms of an FP64 operator, with a block for each pair of nodes. The components are
/// those of its input and of its output; one component suits any operator.
[[nodiscard]] BlockSparse assemble(const Operator& a, const Components& components = {});

}  // namespace kiln::la
