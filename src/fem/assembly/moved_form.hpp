#pragma once
#include "kiln/fem/assemble.hpp"

namespace kiln::fem {

/// The bilinear form of `Matrix::on`.
[[nodiscard]] fe::Form moved_form(const fe::Form& form, const fe::FunctionSpace& test,
                                  const fe::FunctionSpace& trial);

}  // namespace kiln::fem
