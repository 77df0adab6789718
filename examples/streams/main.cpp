// A pipeline: one stream uploads the next chunk while another squares the last one.
#include <cstdio>
#include <kiln/device.hpp>
#include <span>
#include <vector>

constexpr const char* square_source = R"(
@kernel void square(const int n, double* x) {
  for (int i = 0; i < n; ++i; @tile(256, @outer, @inner)) x[i] *= x[i];
})";

int main() try {
  const std::size_t chunk = 1 << 18, n = 8 * chunk;
  const kiln::Device device;
  const kiln::Kernel square = device.build(kiln::Source("square.okl", square_source), "square");

  // Copies from pinned memory leave the host free.
  const auto staged = device.allocate<double>(n, kiln::MemoryKind::pinned);
  const std::span<double> host(staged.data(), n);
  for (std::size_t i = 0; i < n; ++i) host[i] = static_cast<double>(i);
  const auto x = device.allocate<double>(n);

  const kiln::Stream uploads = device.create_stream(), work = device.create_stream();
  const kiln::Event start = work.record();
  for (std::size_t first = 0; first < n; first += chunk) {
    const auto part = x.slice(first, chunk);
    device.set_stream(uploads);
    part.write_async(host.subspan(first, chunk));
    work.wait_for(uploads.record());
    device.set_stream(work);
    square(chunk, part);
  }
  const double seconds = kiln::seconds_between(start, work.record());

  const std::vector<double> result = x.download();
  std::size_t right = 0;
  for (std::size_t i = 0; i < n; ++i) right += result[i] == host[i] * host[i] ? 1 : 0;
  std::printf("%s: %zu of %zu squares are right, after %.2f ms\n", device.name().c_str(), right, n,
              1e3 * seconds);
  return right == n ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}
