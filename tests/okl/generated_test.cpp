#include <fmt/core.h>

#include <cstdlib>
#include <random>

#include "common/devices.hpp"
#include "generator.hpp"
#include "okl/translate.hpp"

namespace kiln::test {
namespace {

/// `KILN_TEST_ROUNDS` asks for more rounds, each with new seeds.
unsigned rounds() {
  const char* text = std::getenv("KILN_TEST_ROUNDS");
  return text == nullptr ? 1 : std::stoul(text);
}

/// Compares `count` generated kernels on the device with a C++ compiler's reading of them.
void compare(const Device& device, unsigned first_seed, unsigned count,
             const BuildOptions& options) {
  std::vector<GeneratedKernel> kernels;
  std::string text = generated_preamble;
  for (unsigned seed = first_seed; seed < first_seed + count; ++seed) {
    text += kernels.emplace_back(generate_kernel(fmt::format("seed{}", seed), seed)).text;
  }
  const Source source("generated.okl", text);
  const Device host("serial");
  std::vector<unsigned> input(generated_inputs);
  std::vector<unsigned> start(std::size_t{generated_groups} * generated_outputs_per_group);
  std::mt19937 random(first_seed);
  for (unsigned& value : input) value = random();
  for (unsigned& value : start) value = random();

  for (unsigned i = 0; i < count; ++i) {
    const std::string name = fmt::format("seed{}", first_seed + i);
    const Kernel plain = host.build(source, name, {.flags = {"-O0"}, .language = Language::native});
    const Kernel kernel = device.build(source, name, options);
    const int full = kernels[i].full;
    for (const int part : {0, full / 2 + 1, full}) {
      const auto expected = host.upload(start);
      const auto actual = device.upload(start);
      plain.launch(
          {}, std::array<Argument, 5>{generated_groups, full, part, host.upload(input), expected});
      kernel(generated_groups, full, part, device.upload(input), actual);
      ASSERT_TRUE(actual.download() == expected.download()) << "part = " << part << "\n"
                                                            << kernels[i].text;
    }
  }
}

class Generated : public DeviceTest {};
KILN_ON_EVERY_BACKEND(Generated);

TEST_P(Generated, KernelsMeanWhatTheirSequentialReadingMeans) {
  for (unsigned round = 0; round < rounds(); ++round) compare(device(), 1000 * round, 16, {});
}

TEST(GeneratedOnCpu, NoPassChangesAResult) {
  const Device device("cpu");
  const std::vector<std::string_view> passes = okl::optional_passes();
  for (unsigned round = 0; round < rounds(); ++round) {
    unsigned seed = 1000 * round + 100;
    const auto compare_without = [&](std::vector<std::string> disabled) {
      compare(device, seed += 4, 4, {.disabled_passes = std::move(disabled)});
    };
    compare_without({"all"});
    for (const std::string_view pass : passes) {
      SCOPED_TRACE(std::string(pass));
      std::vector<std::string> others(passes.begin(), passes.end());
      std::erase(others, pass);
      compare_without({std::string(pass)});
      compare_without(others);
    }
  }
}

}  // namespace
}  // namespace kiln::test
