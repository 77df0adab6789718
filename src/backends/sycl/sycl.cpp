#include "backends/sycl/sycl.hpp"

#include <algorithm>
#include <filesystem>

#include "backends/sycl/compilers.hpp"
#include "support/fail.hpp"
#include "support/plugins.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

using sycl_plugin::Plugin;
using sycl_plugin::Traits;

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

/// The plug-in's indices of Kiln's devices. DPC++ lists a GPU under both Level Zero and OpenCL.
std::vector<int> list_devices() {
  std::vector<Traits> all(plugin().count_devices());
  for (int index = 0; index < std::ssize(all); ++index) all[index] = plugin().traits(index);
  const auto is_repeat = [&](const Traits& device) {
    return device.is_gpu && device.runtime == Traits::Runtime::opencl &&
           std::ranges::any_of(all, [&](const Traits& other) {
             return other.runtime == Traits::Runtime::level_zero && other.vendor == device.vendor;
           });
  };
  std::vector<int> kept;
  for (int index = 0; index < std::ssize(all); ++index) {
    if (!is_repeat(all[index])) kept.push_back(index);
  }
  return kept;
}

const std::vector<int>& devices() {
  static const auto& kept = *new auto(list_devices());
  return kept;
}

/// A container or a batch job may be given any of the machine's nodes. WSL has one of its own.
bool has_render_node() {
  std::error_code ignored;
  for (const auto& node : std::filesystem::directory_iterator("/dev/dri", ignored)) {
    if (node.path().filename().string().starts_with("renderD")) return true;
  }
  return std::filesystem::exists("/dev/dxg", ignored);
}

/// Intel's CPU runtime drops out in silence if its TBB needs a newer libstdc++ than the one loaded.
int count_devices() {
  if (!devices().empty()) return static_cast<int>(devices().size());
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
          .may_have_gpu = has_render_node,
          .count_devices = count_devices,
          .open = [](int index) { return plugin().open(devices()[index], services); },
          .describe = [](int index) { return plugin().describe(devices()[index]); },
          .has_doubles = [](int index) { return plugin().traits(devices()[index]).has_doubles; },
          .adopt = [](void* queue) { return plugin().adopt(queue, services); }};
}

}  // namespace kiln::backend
