#include "engine/reals.hpp"

#include "support/fail.hpp"
#include "support/pages.hpp"

namespace kiln::engine {

Memory allocate_reals(const Device& device, std::size_t count, Precision precision) {
  if (precision == Precision::fp64) return device.allocate<double>(count);
  return device.allocate<float>(count);
}

Memory upload_reals(const Device& device, const std::vector<double>& values, Precision precision) {
  if (precision == Precision::fp64) return device.upload(values);
  return device.upload(copied_vector<float>(values));
}

std::vector<double> download_reals(const Memory& values) {
  if (values.element_type() != ElementType::float32) return Buffer<double>(values).download();
  const std::vector<float> floats = Buffer<float>(values).download();
  return copied_vector<double>(floats);
}

Memory slice_reals(const Memory& values, std::size_t first, std::size_t count,
                   Precision precision) {
  if (count == 0) return {};
  return values.slice_bytes(first * bytes_of(precision), count * bytes_of(precision))
      .with_element_type(type_of(precision));
}

void check_vector(std::string_view what, const Memory& vector, std::size_t size, ElementType type,
                  const Device& device) {
  require(vector.empty() || vector.element_type() == type, "{} must hold {}, but holds {}", what,
          to_string(type), to_string(vector.element_type()));
  require(vector.size_bytes() == size * size_of(type), "{} must have {} entries, but has {}", what,
          size, vector.size_bytes() / size_of(type));
  if (vector.empty() || vector.device() == device) return;
  fail(ErrorKind::invalid_argument, "{} is on device {}, but the operator is on {}", what,
       vector.device().name(), device.name());
}

}  // namespace kiln::engine
