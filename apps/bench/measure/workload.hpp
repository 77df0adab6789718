#pragma once
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "bench/measure/timing.hpp"
#include "kiln/device.hpp"

namespace kiln::bench {

/// One source of a kernel, built with one setting of its macros.
class Implementation {
 public:
  /// `setting` is such as "BLOCK=256 STEPS=4". The value LANES is the doubles in a SIMD vector,
  /// and 2LANES the floats.
  Implementation(Device device, Source source, Language language, const std::string& setting);

  /// A macro of the setting; 1 if it has no such macro.
  [[nodiscard]] std::size_t operator[](const std::string& macro) const;

  /// `whole / part`. The kernels have no guards, so it throws unless that is a whole number.
  std::size_t quotient(std::size_t whole, std::size_t part) const;

  /// A launch of one kernel. Only a native kernel on a GPU uses `size`.
  [[nodiscard]] Action bind(std::string_view kernel, const LaunchSize& size,
                            std::vector<Argument> arguments);

  /// Of the first kernel that was bound.
  [[nodiscard]] KernelResources resources() const { return first_.resources(); }

 private:
  Device device_;
  Source source_;
  BuildOptions options_;
  Kernel first_;
};

/// Entries of an output, with the values that plain loops give them.
struct Expected {
  std::vector<std::int32_t> indices;
  std::vector<double> values;

  void add(std::int64_t index, double value) {
    indices.push_back(static_cast<std::int32_t>(index));
    values.push_back(value);
  }
};

/// The data of one kernel, and the launches that any version of it makes.
struct Workload {
  std::int64_t size = 0;
  double bytes = 0;
  double flops = 0;
  /// What a call writes, each with the seed that it is filled from beforehand. The first is
  /// checked.
  std::vector<std::pair<Memory, unsigned>> written;
  Expected expected;
  std::function<Action(Implementation&)> bind;
  /// Macros that depend on the size.
  std::string constants;

  [[nodiscard]] bool is_fp32() const;

  /// Fills what `call` writes, makes the call, and returns the relative error.
  [[nodiscard]] double error(const Action& call) const;
};

/// Pseudo-random values in (0, 1): entry `index` of `filled(device, count, seed)`.
[[nodiscard]] double value_at(std::int64_t index, unsigned seed);
[[nodiscard]] Buffer<double> filled(const Device& device, std::int64_t count, unsigned seed);
/// The same for a buffer of `double` or `float`.
void fill(const Memory& buffer, unsigned seed);

/// The sizes of `--dofs`, in entries of the largest array; without it, a 0 for each kernel's own.
[[nodiscard]] std::vector<std::int64_t> workload_sizes(const std::string& dofs);

/// The multiple of `step` that is nearest to `value`, but not 0.
[[nodiscard]] int nearest_multiple(double value, int step);

/// Up to `most` places in [0, count), the first and the last among them.
[[nodiscard]] std::vector<std::int64_t> spread_over(std::int64_t count, int most);

}  // namespace kiln::bench
