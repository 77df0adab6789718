#pragma once
#include "kiln/element/rule.hpp"

namespace kiln::fe {

/// The least tabulated rule of `degree` or more. It has no points if there is none.
[[nodiscard]] Rule symmetric_rule(Shape cell, int degree);

}  // namespace kiln::fe
