#include "bench/measure/real_vectors.hpp"

#include <cmath>

namespace kiln::bench {

Memory allocate_reals(const Device& device, std::size_t count, Precision precision) {
  if (precision == Precision::fp64) return device.allocate<double>(count);
  return device.allocate<float>(count);
}

Memory upload_reals(const Device& device, std::span<const double> values, Precision precision) {
  if (precision == Precision::fp64) return device.upload(values);
  return device.upload(std::vector<float>(values.begin(), values.end()));
}

std::vector<double> download_reals(const Memory& memory) {
  std::vector<double> values;
  read_reals(memory, values);
  return values;
}

void read_reals(const Memory& memory, std::vector<double>& values) {
  if (memory.element_type() == ElementType::float32) {
    const std::vector<float> floats = Buffer<float>(memory).download();
    values.assign(floats.begin(), floats.end());
    return;
  }
  values.resize(memory.size_bytes() / sizeof(double));
  Buffer<double>(memory).read(values);
}

Memory poisoned_reals(const Device& device, std::size_t count, Precision precision) {
  return upload_reals(device, std::vector<double>(count, NAN), precision);
}

}  // namespace kiln::bench
