// Kernels as shared objects that icpx builds.
#include <mutex>

#include "backends/host/loaded_code.hpp"
#include "backends/host/system_compiler.hpp"
#include "backends/sycl/compilers.hpp"
#include "support/fail.hpp"
#include "support/hash.hpp"

namespace kiln::backend::sycl_plugin {
namespace {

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
    static_cast<LaunchingQueue&>(queue).launch(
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

}  // namespace

std::unique_ptr<Compiler> make_icpx(std::string_view dpcpp_root) {
  return std::make_unique<SyclCompiler>(SystemCompiler::Settings{
      // Short macros would break SYCL's headers, so those come first.
      .target = {.dialect = "sycl",
                 .identity = "SPIR-V",
                 .native_preamble = "#include <sycl/sycl.hpp>\n"},
      // Left alone, icpx reassociates.
      // The passes before SPIR-V can delete a barrier that is needed. The driver still optimises.
      .flags = {"-fsycl", "-O3", "-fp-model=precise", "-fno-math-errno",
                "-fno-sycl-early-optimizations"},
      .program_variable = "KILN_SYCL_CXX",
      .flags_variable = "KILN_SYCL_FLAGS",
      .programs = {fmt::format("{}/bin/icpx", dpcpp_root), "icpx"}});
}

std::unique_ptr<Module> load_shared_object(const std::string& code) {
  return std::make_unique<SyclModule>(code);
}

}  // namespace kiln::backend::sycl_plugin
