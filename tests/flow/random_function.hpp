#pragma once
#include <string>

namespace kiln::test {

/// The source of `void f(const real* u, const real* c, real* v)`, each of four numbers. It is
/// smooth but for a few kinks. With `is_straight`, no statement that it runs depends on the data.
[[nodiscard]] std::string random_function(unsigned seed, bool is_straight);

}  // namespace kiln::test
