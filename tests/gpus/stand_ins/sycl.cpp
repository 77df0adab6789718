// Kiln's SYCL plug-in, for a machine on which DPC++ lists each of Intel's GPUs twice.
#include "backends/sycl/plugin.hpp"

namespace kiln::backend::sycl_plugin {
namespace {

struct Listed {
  const char* name;
  Traits traits;
};

using enum Traits::Runtime;
constexpr std::uint32_t intel = 0x8086;
constexpr std::array<Listed, 7> devices{{{"integrated", {level_zero, intel, true, false}},
                                         {"first", {level_zero, intel, true, true}},
                                         {"second", {level_zero, intel, true, true}},
                                         {"processor", {opencl, intel, false, true}},
                                         {"integrated again", {opencl, intel, true, false}},
                                         {"first again", {opencl, intel, true, true}},
                                         {"second again", {opencl, intel, true, true}}}};

DeviceInfo describe(int index) {
  return {.description = devices.at(index).name,
          .is_gpu = devices.at(index).traits.is_gpu,
          .has_separate_memory = true};
}

/// It can be opened and asked about itself, and no more.
class IdleDriver final : public Driver {
 public:
  explicit IdleDriver(int index) : index_(index) {}

  [[nodiscard]] DeviceInfo info() const override { return describe(index_); }
  std::unique_ptr<Compiler> compiler() override { return services.compiler(nullptr); }
  std::unique_ptr<Module> load(const std::string&) override { return nullptr; }
  void* allocate(std::size_t, MemoryKind) override { return nullptr; }
  void release(void*, std::size_t, MemoryKind) noexcept override {}
  std::unique_ptr<Queue> open_queue(void*) override { return nullptr; }
  [[nodiscard]] std::string_view memory_runtime() const override {
    return devices.at(index_).traits.runtime == level_zero ? "level-zero" : "";
  }

  Services services{};

 private:
  int index_;
};

constexpr Plugin plugin{.version = interface_version,
                        .dpcpp_root = "",
                        .count_devices = [] { return static_cast<int>(devices.size()); },
                        .traits = [](int index) { return devices.at(index).traits; },
                        .describe = describe,
                        .open = [](int index, Services services) -> std::unique_ptr<Driver> {
                          auto driver = std::make_unique<IdleDriver>(index);
                          driver->services = services;
                          return driver;
                        }};

}  // namespace
}  // namespace kiln::backend::sycl_plugin

const kiln::backend::sycl_plugin::Plugin* kiln_sycl_plugin() {
  return &kiln::backend::sycl_plugin::plugin;
}
