// Runs a kernel written in the back end's own language: CUDA if there is a GPU, else C++.
#include <array>
#include <cstdio>
#include <kiln/device.hpp>
#include <numeric>
#include <vector>

constexpr const char* cuda_source = R"(
extern "C" __global__ void count_bits(int n, int* counts) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) counts[i] = __popc(i);
})";

// On a CPU a native kernel is called once, and takes its numbers by reference.
constexpr const char* cpu_source = R"(
extern "C" void count_bits(const int& n, int* counts) {
  for (int i = 0; i < n; ++i) counts[i] = __builtin_popcount(i);
})";

int main() try {
  const int bits = 12, n = 1 << bits;
  const auto gpu = kiln::Device::try_open("cuda");
  const kiln::Device device = gpu ? *gpu : kiln::Device("serial");
  const kiln::Source source("count_bits", gpu ? cuda_source : cpu_source);
  const kiln::Kernel count_bits =
      device.build(source, "count_bits", {.language = kiln::Language::native});

  const auto counts = device.allocate<int>(n);
  const std::array<kiln::Argument, 2> arguments{n, counts};
  count_bits.launch({.groups = {n / 256, 1, 1}, .group_size = {256, 1, 1}}, arguments);

  // Each bit is set in half of the numbers.
  const std::vector<int> result = counts.download();
  const int total = std::accumulate(result.begin(), result.end(), 0);
  std::printf("%s: the numbers below %d have %d bits set\n", device.name().c_str(), n, total);
  return total == bits * n / 2 ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
