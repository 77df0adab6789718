#pragma once
#include <span>
#include <vector>

#include "kiln/device.hpp"
#include "kiln/operator_options.hpp"

// Device vectors whose precision is chosen at run time. The host's side is always double.
namespace kiln::bench {

[[nodiscard]] inline int scalar_bytes(Precision precision) {
  return precision == Precision::fp32 ? 4 : 8;
}

[[nodiscard]] inline const char* scalar_name(Precision precision) {
  return precision == Precision::fp32 ? "float" : "double";
}

[[nodiscard]] Memory allocate_reals(const Device& device, std::size_t count, Precision precision);
[[nodiscard]] Memory upload_reals(const Device& device, std::span<const double> values,
                                  Precision precision);
[[nodiscard]] std::vector<double> download_reals(const Memory& memory);
/// The same into a vector that may have been used before, which saves its allocation.
void read_reals(const Memory& memory, std::vector<double>& values);

/// A vector of NaN, which shows any entry that a kernel fails to write.
[[nodiscard]] Memory poisoned_reals(const Device& device, std::size_t count, Precision precision);

}  // namespace kiln::bench
