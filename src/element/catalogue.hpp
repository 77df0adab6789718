#pragma once
#include "kiln/element/element.hpp"

namespace kiln::fe {

/// An element that is made once in a process.
[[nodiscard]] const Element& element_of(Family family, Shape cell, int order,
                                        Spacing spacing = Spacing::lobatto);

}  // namespace kiln::fe
