#pragma once
#include <string_view>
#include <vector>

#include "kiln/device.hpp"
#include "kiln/operator_options.hpp"

namespace kiln::engine {

constexpr std::size_t bytes_of(Precision precision) {
  return precision == Precision::fp64 ? sizeof(double) : sizeof(float);
}

constexpr ElementType type_of(Precision precision) {
  return precision == Precision::fp64 ? ElementType::float64 : ElementType::float32;
}

/// Uninitialised entries of the given precision.
[[nodiscard]] Memory allocate_reals(const Device& device, std::size_t count, Precision precision);
[[nodiscard]] Memory upload_reals(const Device& device, const std::vector<double>& values,
                                  Precision precision);
[[nodiscard]] std::vector<double> download_reals(const Memory& values);
[[nodiscard]] Memory slice_reals(const Memory& values, std::size_t first, std::size_t count,
                                 Precision precision);

/// Throws unless `vector` holds `size` entries of `type` on `device`.
void check_vector(std::string_view what, const Memory& vector, std::size_t size, ElementType type,
                  const Device& device);

}  // namespace kiln::engine
