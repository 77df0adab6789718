#pragma once
// What Kiln and its SYCL plug-in give each other. The plug-in links nothing of Kiln's.
#include "runtime/backend.hpp"

namespace kiln::backend::sycl_plugin {

/// Changes with this file and with runtime/backend.hpp.
inline constexpr int interface_version = 4;

class LaunchingQueue : public Queue {
 public:
  /// Calls `submit` with a `sycl::queue*` and a `sycl::nd_range<3>*`, and keeps its work in order.
  virtual void launch(const Call& call, const std::function<void(void*, void*)>& submit) = 0;
};

/// The `kernel_compiler` extension, for one device.
class OnlineBuilder : public Resource {
 public:
  enum class Input : std::uint8_t { sycl, spirv, opencl };

  [[nodiscard]] virtual bool accepts(Input input) const = 0;
  /// The releases of the runtime and the driver.
  [[nodiscard]] virtual std::string identity() const = 0;
  /// Compiles SYCL source to SPIR-V modules.
  [[nodiscard]] virtual std::vector<std::string> to_spirv(const std::string& source,
                                                          const std::vector<std::string>& flags,
                                                          std::string& log) const = 0;
  /// Has the driver build SPIR-V modules, or OpenCL C sources.
  [[nodiscard]] virtual std::unique_ptr<Module> load(
      Input input, const std::vector<std::string>& parts,
      const std::vector<std::string>& flags) const = 0;
};

/// Kiln's part, which chooses between the online builder, which may be null, and icpx.
struct Services {
  std::unique_ptr<Compiler> (*compiler)(std::shared_ptr<const OnlineBuilder> online);
  std::unique_ptr<Module> (*load)(const std::string& code, const OnlineBuilder* online);
};

/// What Kiln needs to choose among the devices that DPC++ lists.
struct Traits {
  enum class Runtime : std::uint8_t { opencl, level_zero, other };
  Runtime runtime = Runtime::other;
  std::uint32_t vendor = 0;
  bool is_gpu = false;
  bool has_doubles = true;
};

struct Plugin {
  int version;
  const char* dpcpp_root;  ///< The installation that it was built against.
  int (*count_devices)();
  Traits (*traits)(int index);
  DeviceInfo (*describe)(int index);
  std::unique_ptr<Driver> (*open)(int index, Services services);
  std::unique_ptr<Driver> (*adopt)(void* queue, Services services);
};

}  // namespace kiln::backend::sycl_plugin

extern "C" [[gnu::visibility("default")]] const kiln::backend::sycl_plugin::Plugin*
kiln_sycl_plugin();
