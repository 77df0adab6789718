#pragma once
#include <array>
#include <string_view>

#include "kiln/basis.hpp"

namespace kiln::engine {

constexpr std::string_view name_of(Evaluation evaluation) {
  constexpr std::array<std::string_view, 6> names{"value",  "gradient",   "stored values",
                                                  "weight", "divergence", "curl"};
  return names[static_cast<int>(evaluation)];
}

constexpr Evaluation derivative_in(Conformity conformity) {
  if (conformity == Conformity::h1) return Evaluation::gradient;
  return conformity == Conformity::hdiv ? Evaluation::divergence : Evaluation::curl;
}

constexpr bool is_derivative(Evaluation evaluation) {
  return evaluation == Evaluation::gradient || evaluation == Evaluation::divergence ||
         evaluation == Evaluation::curl;
}

constexpr bool needs_basis(Evaluation evaluation) {
  return evaluation == Evaluation::value || is_derivative(evaluation);
}

}  // namespace kiln::engine
