#include "bench/measure/check.hpp"

#include <fmt/core.h>

#include "kiln/error.hpp"

namespace kiln::bench {

double relative_error(std::span<const double> result, std::span<const double> reference,
                      const Comm& comm) {
  RelativeError error;
  for (std::size_t i = 0; i < reference.size(); ++i) error.add(result[i], reference[i]);
  return error.value(comm);
}

double require_rounding_error(double error, int scalar_bytes, std::string_view what) {
  const double tolerance = scalar_bytes == 4 ? 2e-4 : 1e-10;
  if (!(error <= tolerance)) {
    throw Error(ErrorKind::internal,
                fmt::format("{}: wrong result, with a relative error of {:.1e} (at most {:.0e} is "
                            "allowed)",
                            what, error, tolerance));
  }
  return error;
}

std::vector<double> random_values(std::size_t count, std::uint64_t seed) {
  // Knuth's 64-bit congruential generator: the standard distributions differ between libraries and
  // take several times as long.
  std::uint64_t state = (seed + 1) * 0x9E3779B97F4A7C15U;
  std::vector<double> values(count);
  for (double& value : values) {
    state = state * 6364136223846793005U + 1442695040888963407U;
    value = static_cast<double>(static_cast<std::int32_t>(state >> 40)) * 0x1p-23 - 1;
  }
  return values;
}

}  // namespace kiln::bench
