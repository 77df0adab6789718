#pragma once
// What Kiln and its SYCL plug-in give each other. The plug-in links nothing of Kiln's.
#include "runtime/backend.hpp"

namespace kiln::backend::sycl_plugin {

/// Changes with this file and with runtime/backend.hpp.
inline constexpr int interface_version = 1;

class LaunchingQueue : public Queue {
 public:
  /// Calls `submit` with a `sycl::queue*` and a `sycl::nd_range<3>*`, and keeps its work in order.
  virtual void launch(const Call& call, const std::function<void(void*, void*)>& submit) = 0;
};

/// Kiln's part: kernels are shared objects that DPC++ builds.
struct Services {
  std::unique_ptr<Compiler> (*compiler)();
  std::unique_ptr<Module> (*load)(const std::string& code);
};

struct Plugin {
  int version;
  const char* dpcpp_root;  ///< The installation that it was built against.
  int (*count_devices)();
  DeviceInfo (*describe)(int index);
  std::unique_ptr<Driver> (*open)(int index, Services services);
  std::unique_ptr<Driver> (*adopt)(void* queue, Services services);
};

}  // namespace kiln::backend::sycl_plugin

extern "C" [[gnu::visibility("default")]] const kiln::backend::sycl_plugin::Plugin*
kiln_sycl_plugin();
