#pragma once
#include <string>

namespace kiln::test {

/// Sizes that every generated kernel keeps to.
inline constexpr int generated_groups = 6;
inline constexpr int generated_inputs = 256;
inline constexpr int generated_outputs_per_group = 1024;

struct GeneratedKernel {
  /// A race-free kernel `NAME(int groups, int full, int part, const unsigned* in, unsigned* out)`.
  /// Kiln reads it as OKL; a C++ compiler reads it as plain loops, which is its meaning.
  std::string text;
  int full = 0;  ///< The argument `full`. `part` may be anything from 0 to that.
};

/// The macros that generated kernels need, once in a file.
extern const char* const generated_preamble;

GeneratedKernel generate_kernel(const std::string& name, unsigned seed);

}  // namespace kiln::test
