#include "backends/sycl/sycl.hpp"

#include <unistd.h>

#include <mutex>

#include "backends/host/loaded_code.hpp"
#include "backends/host/system_compiler.hpp"
#include "backends/sycl/plugin.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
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

// DPC++ knows a process's kernels by name alone, and names a lambda after the function around it.
// So that two builds of one source do not take each other's code, each entry point gets a suffix of
// its own, which the object exports under this name.
constexpr const char* suffix_symbol = "kiln_entry_suffix";

/// Adds `suffix` to the name in each `extern "C" void NAME(sycl::queue*`. A macro may give the
/// name.
std::string with_unique_entries(std::string source, const std::string& suffix) {
  constexpr std::string_view opening = "extern \"C\"";
  for (std::size_t at = source.find(opening); at != std::string::npos;
       at = source.find(opening, at + 1)) {
    const std::size_t name = source.find("void", at);
    const std::size_t queue = source.find("sycl::queue", name);
    if (queue == std::string::npos || source.find_first_of("{;", at) < queue) continue;
    const std::size_t bracket = source.rfind('(', queue);
    if (bracket == std::string::npos || bracket < name) continue;
    source.insert(bracket, fmt::format(", {})", suffix)).insert(name + 4, " KILN_JOIN(");
  }
  return fmt::format(
      "#define KILN_PASTE(a, b) a##b\n#define KILN_JOIN(a, b) KILN_PASTE(a, b)\n{}\n"
      "extern \"C\" const char {}[] = \"{}\";\n",
      source, suffix_symbol, suffix);
}

class SyclCompiler final : public SystemCompiler {
 public:
  using SystemCompiler::SystemCompiler;

  [[nodiscard]] Code compile(const Job& job) const override {
    Job renamed = job;
    renamed.source = with_unique_entries(job.source, "_" + job.key.substr(0, 16));
    return SystemCompiler::compile(renamed);
  }
};

/// Objects stay loaded, since the runtime keeps pointers to the images that they register.
const LoadedCode& load_once(const std::string& bytes) {
  static auto& loaded = *new std::map<std::string, LoadedCode>;
  static std::mutex mutex;
  const std::lock_guard lock(mutex);
  return loaded.try_emplace(hash_of(bytes), bytes).first->second;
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
  explicit SyclModule(const std::string& bytes) : code_(load_once(bytes)) {}

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    const auto* suffix = static_cast<const char*>(code_.function(suffix_symbol));
    if (void* address = code_.function(entry.name + suffix)) {
      return std::make_unique<SyclFunction>(address);
    }
    require(
        code_.function(entry.name) == nullptr,
        "write the kernel as `extern \"C\" void {}(sycl::queue*, ...)`, outside any macro or block",
        entry.name);
    return nullptr;
  }

 private:
  const LoadedCode& code_;
};

std::unique_ptr<Compiler> make_compiler() {
  return std::make_unique<SyclCompiler>(SystemCompiler::Settings{
      // Short macros would break SYCL's headers, so those come first.
      .target = {.dialect = "sycl",
                 .identity = "SPIR-V",
                 .native_preamble = "#include <sycl/sycl.hpp>\n"},
      // Left alone, icpx reassociates.
      // Optimised before SPIR-V too, some kernels with barriers give wrong results on Intel's CPU
      // runtime. The driver still optimises them.
      .flags = {"-fsycl", "-O3", "-fp-model=precise", "-fno-math-errno",
                "-fno-sycl-early-optimizations"},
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
