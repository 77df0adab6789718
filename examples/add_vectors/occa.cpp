// Adds two vectors through OCCA's C++ interface. An argument such as "{mode: 'CUDA', device_id: 0}"
// chooses the device.
#include <algorithm>
#include <cstdio>
#include <numeric>
#include <occa.hpp>
#include <vector>

int main(int argc, char** argv) try {
  const int n = 1000;
  std::vector<double> values(n);

  occa::device device(argc > 1 ? argv[1] : "{mode: 'OpenMP'}");
  std::iota(values.begin(), values.end(), 0);
  occa::memory rising = device.malloc<double>(n, values.data());
  std::iota(values.rbegin(), values.rend(), 1);
  occa::memory falling = device.malloc<double>(n, values.data());

  device.buildKernel("add.okl", "add")(n, rising, falling, rising);
  rising.copyTo(values.data());

  const auto right = std::count(values.begin(), values.end(), n);
  std::printf("%s: %td of %d sums are right\n", device.mode().c_str(), right, n);
  return right == n ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
