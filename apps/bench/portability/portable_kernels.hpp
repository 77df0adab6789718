#pragma once
#include <string>
#include <string_view>
#include <vector>

#include "bench/measure/workload.hpp"

namespace kiln::bench {

/// Settings of a source's macros. The first is the default, and `--tune` tries the others.
using Settings = std::vector<std::string>;

/// How one kernel is run on one kind of device.
struct Platform {
  std::int64_t default_size = 0;
  Settings okl_settings;
  std::string_view native_text;
  Settings native_settings;
};

struct PortableKernel {
  std::string name;
  /// The macros that state the problem, which every version shares.
  std::string constants;
  /// The workload nearest to a size, in entries of its largest array. It is empty for `transport`,
  /// which is a whole application.
  std::function<Workload(const Device& device, std::int64_t size)> make;
  std::string_view okl_text;
  Platform gpu;
  Platform cpu;
};

[[nodiscard]] std::vector<PortableKernel> portable_kernels();

/// The SYCL version of the kernel of that name, with a GPU's settings; empty if it has none.
[[nodiscard]] std::string_view sycl_version(std::string_view name);

}  // namespace kiln::bench
