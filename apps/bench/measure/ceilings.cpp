#include "bench/measure/ceilings.hpp"

#include "embedded/apps.hpp"
#include "kiln/comm.hpp"

namespace kiln::bench {
namespace {

constexpr int trials = 5;

/// Whether the device interprets its kernels, so that the usual sizes would take hours.
bool is_interpreter(const Device& device) { return device.backend() == "check"; }

/// What the kernels are built with, and the size of the multiply-add.
struct Shape {
  Shape(const DeviceInfo& info, Precision precision)
      : lanes(std::max(1, info.vector_bytes / scalar_bytes(precision))),
        threads(info.is_gpu ? 256 : 1),
        groups(info.compute_units * (info.is_gpu ? 16 : 1)),
        steps(info.is_gpu ? 2048 : 1 << 19) {
    const std::string real = scalar_name(precision);
    options.defines = {{"real", real},
                       {"lanes", lanes == 1 ? real : real + std::to_string(lanes)},
                       {"BLOCK", info.is_gpu ? 256 : 4096},
                       {"THREADS", threads}};
  }

  [[nodiscard]] Kernel build(const Device& device, std::string_view kernel) const {
    return device.build(Source("ceilings.okl", embedded::ceilings_okl), kernel, options);
  }

  int lanes;
  int threads;
  int groups;
  int steps;
  BuildOptions options;
};

double triad_bandwidth(const Device& device) {
  // Arrays of 256 MiB or 512 MiB, far beyond the caches, unless the device is too small for them.
  int count = device.info().is_gpu || device.info().compute_units > 8 ? 1 << 26 : 1 << 25;
  if (!device.info().is_gpu) count /= std::min(Comm::world().size(), 8);
  while (count > 4096 && sizeof(double) * count * 8 > device.info().memory_bytes) count /= 2;
  if (is_interpreter(device)) count = 4096;
  const Shape shape(device.info(), Precision::fp64);
  const auto filled = [&, fill = shape.build(device, "fill")] {
    Buffer<double> buffer = device.allocate<double>(count);
    fill(count, buffer);
    return buffer;
  };
  const Action call = [triad = shape.build(device, "triad"), count, b = filled(), c = filled(),
                       a = filled()] { triad(count, 0.5, b, c, a); };
  return Comm::world().sum(3.0 * sizeof(double) * count) /
         time_calls(device_stopwatch(device), call, trials).least;
}

double multiply_add_rate(const Device& device, Precision precision) {
  constexpr int chains = 12;
  Shape shape(device.info(), precision);
  if (is_interpreter(device)) shape.groups = shape.steps = 1;
  const int count = shape.groups * shape.threads * shape.lanes;
  const Memory values = upload_reals(device, std::vector<double>(count, 1.1), precision);
  const Action call = [&, kernel = shape.build(device, "multiply_add")] {
    kernel(shape.groups, shape.steps, 0.5, values);
  };
  return Comm::world().sum(2.0 * chains * shape.steps * count) /
         time_calls(device_stopwatch(device), call, trials).least;
}

}  // namespace

Ceilings measure_ceilings(const Device& device, Precision precision) {
  return {triad_bandwidth(device), multiply_add_rate(device, precision)};
}

}  // namespace kiln::bench
