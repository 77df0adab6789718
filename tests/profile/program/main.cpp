// On the device that its argument names: 3000 launches of `light`, then a graph of one `heavy`,
// replayed 3 times. Prints the result.
#include <cstdio>

#include "kiln/device.hpp"

int main(int /*argc*/, char** argv) try {
  const kiln::Device device(argv[1]);
  const kiln::Source source{"two \"kernels\".okl", R"(
    @kernel void light(double* x) {
      for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) x[i] += 1;
    }
    @kernel void heavy(const int n, double* x) {
      for (int i = 0; i < 1; ++i; @tile(1, @outer, @inner)) {
        for (int k = 0; k < n; ++k) x[i] += 0.5;
      }
    })"};
  const kiln::Buffer<double> x = device.allocate<double>(1);
  x.zero();
  const kiln::Kernel light = device.build(source, "light");
  const kiln::Kernel heavy = device.build(source, "heavy");
  for (int i = 0; i < 3000; ++i) light(x);
  const kiln::Graph graph = device.capture([&] { heavy(100000, x); });
  for (int i = 0; i < 3; ++i) graph.replay();
  std::printf("%g\n", x.download()[0]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
