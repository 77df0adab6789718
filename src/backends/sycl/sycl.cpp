#include "backends/sycl/sycl.hpp"

#include <unistd.h>

#include "backends/sycl/compilers.hpp"
#include "support/fail.hpp"
#include "support/plugins.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

using sycl_plugin::Plugin;

const Plugin& load_plugin() {
  std::string path = environment_variable("KILN_SYCL_PLUGIN");
  if (path.empty()) path = find_plugin("libkiln_sycl.so");
  if (path.empty()) {
    fail(ErrorKind::unavailable,
         "Kiln was built without its SYCL plug-in; install DPC++, and configure again with icpx on "
         "the PATH or with -DKILN_SYCL_ROOT=<its prefix>");
  }
  decltype(&kiln_sycl_plugin) entry = nullptr;
  SharedLibrary(path).bind(entry, "kiln_sycl_plugin");
  if (entry()->version != sycl_plugin::interface_version) {
    fail(ErrorKind::unavailable, "{} belongs to another release of Kiln; build it again", path);
  }
  return *entry();
}

const Plugin& plugin() {
  static const Plugin& loaded = load_plugin();
  return loaded;
}

/// Intel's CPU runtime drops out in silence if its TBB needs a newer libstdc++ than the one loaded.
int count_devices() {
  const int count = plugin().count_devices();
  if (count > 0) return count;
  const std::string libraries = fmt::format("{}/lib", plugin().dpcpp_root);
  try {
    const SharedLibrary tbb(libraries + "/libtbb.so.12");
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("libstdc++") != std::string_view::npos) {
      fail(ErrorKind::unavailable,
           "the CPU runtime needs a newer libstdc++ than the system's; run with "
           "LD_PRELOAD={}/libstdc++.so.6",
           libraries);
    }
  }
  fail(
      ErrorKind::unavailable,
      "DPC++ finds no device; install a GPU driver or intel-opencl-rt, and see what sycl-ls lists");
}

std::unique_ptr<Compiler> make_compiler(std::shared_ptr<const sycl_plugin::OnlineBuilder> online) {
  return sycl_plugin::prefer_online(std::move(online), sycl_plugin::make_icpx(plugin().dpcpp_root));
}

constexpr sycl_plugin::Services services{make_compiler, sycl_plugin::load_code};

}  // namespace

Backend sycl_backend() {
  return {.name = "sycl",
          .may_have_gpu = [] { return access("/dev/dri/renderD128", F_OK) == 0; },
          .count_devices = count_devices,
          .open = [](int index) { return plugin().open(index, services); },
          .describe = [](int index) { return plugin().describe(index); },
          .adopt = [](void* queue) { return plugin().adopt(queue, services); }};
}

}  // namespace kiln::backend
