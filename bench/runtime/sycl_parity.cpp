// OKL beside the same kernels written in SYCL, and three ways to give a SYCL kernel its sizes.
// Usage, from the top of the source tree: bench_sycl_parity [DEVICE]
#include <cstdio>
#include <functional>
#include <random>

#include "kiln/device.hpp"
#include "stopwatch.hpp"

namespace {

using kiln::Argument;
using kiln::Buffer;

constexpr int edge = 8;
constexpr int nodes = edge * edge * edge;
constexpr int elements = 4096;
constexpr int block = 1024;
constexpr int stream_length = 1 << 24;

struct Version {
  const char* name;
  std::function<void()> launch;
  double seconds = HUGE_VAL;
};

Buffer<double> random_values(const kiln::Device& device, std::size_t count) {
  std::mt19937 random(count);
  std::vector<double> values(count);
  for (double& value : values) value = std::generate_canonical<double, 32>(random);
  return device.upload(values);
}

/// Checks that the versions agree, then times them in turn so that they share the machine's noise.
void compare(const char* title, const Buffer<double>& output, std::vector<Version> versions) {
  std::vector<double> first;
  for (const Version& version : versions) {
    output.zero();
    version.launch();
    const std::vector<double> result = output.download();
    if (first.empty()) first = result;
    const auto agree = [](double a, double b) { return a > 0 && std::abs(a - b) <= 1e-12 * a; };
    if (!std::ranges::equal(first, result, agree)) {
      throw std::runtime_error(std::string(title) + ": the versions disagree");
    }
  }
  for (int round = 0; round < 40; ++round) {
    for (Version& version : versions) {
      version.seconds = std::min(version.seconds, best_seconds(1, [&] {
                                   version.launch();
                                   output.device().finish();
                                 }));
    }
  }
  for (const Version& version : versions) {
    std::printf("%-9s %-25s %8.3f ms  %4.0f%% of the first's speed\n", title, version.name,
                1e3 * version.seconds, 100 * versions[0].seconds / version.seconds);
  }
}

void measure(const kiln::Device& device) {
  const kiln::Defines defines{{"N", edge},   {"PAD", 0},   {"AHEAD", 0},    {"UNROLL", 1},
                              {"GROUPS", 1}, {"STEPS", 1}, {"BLOCK", block}};
  const auto okl = [&](const std::string& file, const char* name,
                       const std::vector<Argument>& arguments) {
    const kiln::Kernel kernel = device.build("bench/portability/" + file, name, defines);
    return [=] { kernel.launch(arguments); };
  };
  const auto native = [&](const char* name, const kiln::LaunchSize& size,
                          const std::vector<Argument>& arguments) {
    const kiln::Kernel kernel =
        device.build(kiln::Source::from_file("bench/runtime/parity.sycl"), name,
                     {.defines = defines, .language = kiln::Language::native});
    return [=] { kernel.launch(size, arguments); };
  };

  const auto a = device.allocate<double>(stream_length);
  const auto b = random_values(device, stream_length);
  const auto c = random_values(device, stream_length + 1);
  const std::vector<Argument> triad{stream_length, 3.0, b, c, a};
  compare("triad", a,
          {{"SYCL", native("triad", {{stream_length / block, 1, 1}, {block, 1, 1}}, triad)},
           {"OKL", okl("stream.okl", "triad", triad)}});

  const kiln::LaunchSize columns{{elements, 1, 1}, {edge, edge, 1}};
  const auto d = random_values(device, edge * edge);
  const std::vector<Argument> bk5{elements, d, b, c, a};
  compare("bk5", a.slice(0, elements * nodes),
          {{"SYCL", native("bk5", columns, bk5)}, {"OKL", okl("bk5.okl", "bk5", bk5)}});

  const std::vector<Argument> gradient{edge, d, b, a};
  compare("gradient", a.slice(0, 3 * elements * nodes),
          {{"argument", native("gradient_by_argument", columns, gradient)},
           {"specialization constant", native("gradient_by_specialization", columns, gradient)},
           {"define", native("gradient_by_define", columns, gradient)}});
}

}  // namespace

int main(int argc, char** argv) {
  try {
    measure(kiln::Device(argc > 1 ? argv[1] : "sycl"));
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
