#include <fmt/core.h>

#include "cli/command.hpp"
#include "info/commands.hpp"
#include "kiln/cache.hpp"
#include "kiln/device.hpp"

namespace kiln::info {
namespace {

std::string device_name(const std::string& backend, const DeviceInfo& info, std::size_t index) {
  return info.has_separate_memory ? fmt::format("{}:{}", backend, index) : backend;
}

std::string summary(const DeviceInfo& info) {
  const double gibibytes = static_cast<double>(info.memory_bytes) / (1 << 30);
  if (!info.has_separate_memory) {
    return fmt::format("{}, {} thread{}, {:.1f} GiB", info.architecture, info.compute_units,
                       info.compute_units == 1 ? "" : "s", gibibytes);
  }
  return fmt::format("{}, {} compute units, {:.1f} GiB, {} KiB shared, groups to {}",
                     info.architecture, info.compute_units, gibibytes,
                     info.shared_memory_bytes >> 10, info.max_group_size);
}

void print_text() {
  for (const std::string& backend : backend_names()) {
    const BackendStatus status = probe_backend(backend);
    for (std::size_t index = 0; index < status.devices.size(); ++index) {
      const DeviceInfo& info = status.devices[index];
      fmt::print("{:<14}{} ({})\n", device_name(backend, info, index), info.description,
                 summary(info));
    }
    if (!status.absence.empty()) {
      fmt::print("{:<14}absent: {}\n", backend, status.absence);
    } else {
      fmt::print("{:<14}compiler: {}\n", "",
                 status.compiler.empty() ? "none found; only cached kernels run" : status.compiler);
    }
  }
  const std::string cache = cache_folder();
  fmt::print("\nkernel cache:   {}\n", cache.empty() ? "none; set KILN_CACHE_DIR" : cache);
  fmt::print("default device: {}\n", Device().name());
}

void print_json() {
  std::vector<JsonObject> devices;
  JsonObject absent;
  for (const std::string& backend : backend_names()) {
    const BackendStatus status = probe_backend(backend);
    if (!status.absence.empty()) absent.add(backend, status.absence);
    for (std::size_t index = 0; index < status.devices.size(); ++index) {
      const DeviceInfo& info = status.devices[index];
      devices.push_back({{"name", device_name(backend, info, index)},
                         {"backend", backend},
                         {"description", info.description},
                         {"architecture", info.architecture},
                         {"compiler", status.compiler},
                         {"is_gpu", info.is_gpu},
                         {"compute_units", info.compute_units},
                         {"vector_bytes", info.vector_bytes},
                         {"sub_group_size", info.sub_group_size},
                         {"max_group_size", info.max_group_size},
                         {"shared_memory_bytes", info.shared_memory_bytes},
                         {"memory_bytes", info.memory_bytes}});
    }
  }
  cli::print_json({{"kiln_version", KILN_VERSION},
                   {"devices", devices},
                   {"absent", absent},
                   {"default_device", Device().name()},
                   {"cache_folder", cache_folder()}});
}

}  // namespace

void add_info(cli::Command& kiln) {
  kiln.subcommand("info", "List the devices, and say why a back end has none")
      .on_report([](bool as_json) { as_json ? print_json() : print_text(); });
}

}  // namespace kiln::info
