#include "bench/measure/workload.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "bench/measure/check.hpp"
#include "cli/text.hpp"
#include "cli/value_list.hpp"
#include "embedded/apps.hpp"
#include "embedded/bench.hpp"

namespace kiln::bench {
namespace {

bool holds_floats(const Memory& buffer) { return buffer.element_type() == ElementType::float32; }

Kernel helper(const Memory& buffer, const std::string& name) {
  return buffer.device().build(Source("workload.okl", embedded::workload_okl),
                               holds_floats(buffer) ? name + "_fp32" : name);
}

}  // namespace

Implementation::Implementation(Device device, Source source, Language language,
                               const std::string& setting)
    : device_(std::move(device)), source_(std::move(source)) {
  options_.language = language;
  options_.headers["simd.hpp"] = embedded::simd_hpp;
  options_.headers["group.hpp"] = embedded::group_hpp;
  const int lanes = std::max(2, device_.info().vector_bytes / 8);
  options_.defines["LANES"] = lanes;
  for (const std::string& assignment : cli::split(setting, ' ')) {
    const std::vector<std::string> sides = cli::split(assignment, '=');
    if (assignment.empty()) continue;
    if (sides.size() != 2) {
      throw Error(ErrorKind::invalid_argument, "'" + assignment + "' is not MACRO=VALUE");
    }
    const std::map<std::string, int> named{{"0", 0}, {"LANES", lanes}, {"2LANES", 2 * lanes}};
    options_.defines[sides[0]] =
        named.contains(sides[1])
            ? named.at(sides[1])
            : cli::parse_values(sides[0], sides[1], cli::Spacing::every_value, 1 << 26)[0];
  }
}

std::size_t Implementation::operator[](const std::string& macro) const {
  const auto found = options_.defines.find(macro);
  return found == options_.defines.end() ? 1 : std::stoul(found->second.text());
}

Action Implementation::bind(std::string_view kernel, const LaunchSize& size,
                            std::vector<Argument> arguments) {
  const Kernel built = device_.build(source_, kernel, options_);
  if (!first_) first_ = built;
  if (options_.language == Language::okl) {
    return [built, list = std::move(arguments)] { built.launch(list); };
  }
  const bool has_grid = device_.info().has_separate_memory;
  return [built, shape = has_grid ? size : LaunchSize{}, list = std::move(arguments)] {
    built.launch(shape, list);
  };
}

std::size_t Implementation::quotient(std::size_t whole, std::size_t part) const {
  if (part == 0 || whole == 0 || whole % part != 0) {
    throw Error(ErrorKind::invalid_argument,
                fmt::format("{}: with this setting, {} would have to be split into parts of {}",
                            source_.name, whole, part));
  }
  return whole / part;
}

bool Workload::is_fp32() const { return holds_floats(written.front().first); }

double Workload::error(const Action& call) const {
  const Memory& output = written.front().first;
  const Device device = output.device();
  for (const auto& [buffer, seed] : written) fill(buffer, seed);
  call();
  const Buffer<double> picked = device.allocate<double>(expected.indices.size());
  helper(output, "gather")(picked.size(), device.upload(expected.indices), output, picked);
  return relative_error(picked.download(), expected.values);
}

double value_at(std::int64_t index, unsigned seed) {
  std::uint32_t bits = static_cast<std::uint32_t>(index) * 2654435761U + seed * 40503U;
  bits = (bits ^ (bits >> 15)) * 2246822519U;
  return ((bits ^ (bits >> 13)) + 0.5) * 0x1p-32;
}

void fill(const Memory& buffer, unsigned seed) {
  helper(buffer, "fill")(buffer.size_bytes() / size_of(buffer.element_type()), seed, buffer);
}

Buffer<double> filled(const Device& device, std::int64_t count, unsigned seed) {
  Buffer<double> buffer = device.allocate<double>(count);
  fill(buffer, seed);
  return buffer;
}

std::vector<std::int64_t> workload_sizes(const std::string& dofs) {
  constexpr std::int64_t largest_array = 1'000'000'000;  // The kernels index with 32 bits.
  if (dofs.empty()) return {0};
  return cli::parse_values("--dofs", dofs, cli::Spacing::doubling, largest_array);
}

int nearest_multiple(double value, int step) {
  return step * std::max(1, static_cast<int>(std::lround(value / step)));
}

std::vector<std::int64_t> spread_over(std::int64_t count, int most) {
  std::vector<std::int64_t> places{0, count - 1};
  for (int i = 1; i + 1 < most; ++i) {
    const auto at_random = static_cast<std::int64_t>(value_at(i, 0) * static_cast<double>(count));
    places.push_back(count <= most ? i % count : at_random);
  }
  std::sort(places.begin(), places.end());
  places.erase(std::unique(places.begin(), places.end()), places.end());
  return places;
}

}  // namespace kiln::bench
