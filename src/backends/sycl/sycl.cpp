#include "backends/sycl/sycl.hpp"

#include <unistd.h>

#include "backends/host/loaded_code.hpp"
#include "backends/host/system_compiler.hpp"
#include "backends/sycl/plugin.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/shared_library.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

using sycl_plugin::Plugin;

std::string find_plugin() {
  if (std::string chosen = environment_variable("KILN_SYCL_PLUGIN"); !chosen.empty()) return chosen;
  const std::string here = parent_folder(file_of_address(reinterpret_cast<void*>(&sycl_backend)));
  for (const char* folder : {".", "../lib", "../" KILN_LIBDIR}) {
    std::string path = fmt::format("{}/{}/libkiln_sycl.so", here, folder);
    if (is_regular_file(path)) return path;
  }
  fail(ErrorKind::unavailable,
       "Kiln was built without its SYCL plug-in; install DPC++, and configure again with icpx on "
       "the "
       "PATH or with -DKILN_SYCL_ROOT=<its prefix>");
}

const Plugin& load_plugin() {
  const std::string path = find_plugin();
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

class SyclFunction final : public Function {
 public:
  explicit SyclFunction(void* address) : address_(address) {}

  void launch(Queue& queue, const Call& call) override {
    static_cast<sycl_plugin::LaunchingQueue&>(queue).launch(
        call, [this, &call](void* native_queue, void* range) {
          call_native(address_, std::array{native_queue, range}, call);
        });
  }

 private:
  void* address_;
};

class SyclModule final : public Module {
 public:
  // The runtime keeps pointers to the images that an object registers.
  explicit SyclModule(const std::string& bytes) : code_(bytes) { code_.keep_loaded(); }

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    void* address = code_.function(entry.name);
    return address == nullptr ? nullptr : std::make_unique<SyclFunction>(address);
  }

 private:
  LoadedCode code_;
};

std::unique_ptr<Compiler> make_compiler() {
  return std::make_unique<SystemCompiler>(SystemCompiler::Settings{
      // Short macros would break SYCL's headers, so those come first.
      .target = {.dialect = "sycl",
                 .identity = "spir64",
                 .native_preamble = "#include <sycl/sycl.hpp>\n"},
      // Left alone, icpx reassociates.
      .flags = {"-fsycl", "-O3", "-fp-model=precise", "-fno-math-errno"},
      .program_variable = "KILN_SYCL_CXX",
      .flags_variable = "KILN_SYCL_FLAGS",
      .programs = {fmt::format("{}/bin/icpx", plugin().dpcpp_root), "icpx"}});
}

constexpr sycl_plugin::Services services{make_compiler,
                                         [](const std::string& code) -> std::unique_ptr<Module> {
                                           return std::make_unique<SyclModule>(code);
                                         }};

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
