// Adds two vectors on the best device present. KILN_DEVICE chooses another.
#include <algorithm>
#include <cstdio>
#include <kiln/device.hpp>
#include <vector>

int main() try {
  const int n = 1000;
  std::vector<double> rising(n), falling(n);
  for (int i = 0; i < n; ++i) {
    rising[i] = i;
    falling[i] = n - i;
  }

  const kiln::Device device;
  const kiln::Kernel add = device.build("add.okl", "add");
  const kiln::Buffer<double> sum = device.allocate<double>(n);
  add(n, device.upload(rising), device.upload(falling), sum);

  const std::vector<double> result = sum.download();
  const auto right = std::count(result.begin(), result.end(), n);
  std::printf("%s: %td of %d sums are right\n", device.name().c_str(), right, n);
  return right == n ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
