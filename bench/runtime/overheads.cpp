// What a build, a cache hit and a launch cost. Usage: bench_overheads [DEVICE]
#include <cstdio>
#include <random>

#include "kiln/device.hpp"
#include "stopwatch.hpp"

namespace {

void measure(const kiln::Device& device) {
  const kiln::Source source("axpy.okl", R"(
    @kernel void axpy(int n, double a, const double* x, double* y) {
      for (int i = 0; i < n; ++i; @tile(256, @outer, @inner)) y[i] += a * x[i] + SALT;
    })");
  const auto build = [&source](const kiln::Device& target, unsigned salt) {
    return target.build(source, "axpy", {.defines = {{"SALT", salt}}});
  };
  const kiln::Kernel axpy = build(device, 0);
  std::random_device random;
  std::printf("cold build   %8.1f ms\n", 1e3 * best_seconds(3, [&] { build(device, random()); }));
  // A new handle has no memory of the build, and goes to the disk.
  std::printf("cache hit    %8.2f ms\n",
              1e3 * best_seconds(20, [&] { build(kiln::Device(device.name()), 0); }));

  const auto x = device.upload(std::vector{1.0});
  const auto y = device.upload(std::vector{0.0});
  constexpr int launches = 2000;
  const auto launch_all = [&] {
    for (int i = 0; i < launches; ++i) axpy(1, 2.0, x, y);
  };
  const auto microseconds_each = [&](const auto& work) {
    return 1e6 / launches * best_seconds(20, [&] {
             work();
             device.finish();
           });
  };
  std::printf("launch       %8.2f us\n", microseconds_each(launch_all));
  const kiln::Graph graph = device.capture(launch_all);
  std::printf("in a graph   %8.2f us\n", microseconds_each([&] { graph.replay(); }));
}

}  // namespace

int main(int argc, char** argv) {
  try {
    measure(kiln::Device(argc > 1 ? argv[1] : ""));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
