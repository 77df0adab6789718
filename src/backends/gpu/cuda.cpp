#include <algorithm>
#include <filesystem>

#include "backends/gpu/api.hpp"
#include "backends/gpu/gpu.hpp"
#include "backends/gpu/toolkits.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

using gpu::Status;

/// Reads ptxas's report of each entry.
std::map<std::string, KernelResources> resources_in_log(std::string_view log) {
  std::map<std::string, KernelResources> resources;
  KernelResources* entry = nullptr;
  for (const std::string& line : split(log, "\n")) {
    const std::vector<std::string> words = split(line, " ,'");
    for (std::size_t i = 2; i < words.size(); ++i) {
      const std::string& word = words[i];
      const std::string& before = words[i - 1];
      if (before == "function" && words[i - 2] == "entry") entry = &resources[word];
      if (entry == nullptr) continue;
      if (word == "registers") entry->registers = static_cast<int>(count_after(before, ""));
      if (before != "bytes") continue;
      const std::size_t bytes = count_after(words[i - 2], "");
      if (word == "smem") entry->shared_bytes = bytes;
      if (word == "stack" || word == "cumulative") {
        entry->stack_bytes = std::max(entry->stack_bytes, bytes);
      }
      if (word == "spill" && i + 1 < words.size() && words[i + 1] == "stores") {
        entry->spill_bytes += bytes;
      }
    }
  }
  return resources;
}

/// Takes the flags that people give to nvcc. Those for its host compiler have no meaning here.
std::vector<std::string> nvrtc_flags(const std::vector<std::string>& given) {
  std::vector<std::string> flags;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const std::string& flag = given[i];
    const bool has_value = i + 1 < given.size();
    if (has_value && (flag == "-Xptxas" || flag == "--ptxas-options")) {
      for (const std::string& option : split(given[++i], ",")) {
        flags.push_back("--ptxas-options=" + option);
      }
    } else if (has_value && (flag == "-Xcompiler" || flag == "--compiler-options")) {
      ++i;
    } else if (has_value && (flag == "-maxrregcount" || flag == "--maxrregcount")) {
      flags.push_back("--maxrregcount=" + given[++i]);
    } else if (!flag.starts_with("-O") && flag != "-g") {
      flags.push_back(flag);
    }
  }
  return flags;
}

std::string find_nvrtc() { return gpu::find_cuda_library("libnvrtc.so"); }

/// NVRTC opens its built-ins by name alone, and some releases do not look beside themselves.
void load_builtins(const std::string& nvrtc, std::pair<int, int> release) {
  std::error_code ignored;
  const std::string path = std::filesystem::canonical(nvrtc, ignored)
                               .replace_filename(fmt::format("libnvrtc-builtins.so.{}.{}",
                                                             release.first, release.second));
  if (is_regular_file(path)) const SharedLibrary builtins(path);
}

class Nvrtc final : public Compiler {
 public:
  explicit Nvrtc(std::string_view architecture) : architecture_(architecture) {
    require(architecture.starts_with("sm_"), "'{}' is not a CUDA architecture such as sm_90",
            architecture);
  }

  [[nodiscard]] Target target() const override { return {"cuda", architecture_}; }

  [[nodiscard]] std::vector<std::string> flags(Language /*language*/) const override {
    std::vector<std::string> flags = split(environment_variable("KILN_CUDA_FLAGS"), " \t\r\n");
    flags.insert(flags.begin(), {"--gpu-architecture=" + architecture_, "--ptxas-options=-v"});
    return flags;
  }

  [[nodiscard]] std::string locate(const std::string& /*choice*/) const override {
    return find_nvrtc();
  }

  /// Code for a major version's first architecture runs on its later ones.
  [[nodiscard]] std::vector<std::string> prebuilt_targets() const override {
    if (!environment_variable("KILN_CUDA_FLAGS").empty()) return {};
    return {architecture_, architecture_.substr(0, architecture_.size() - 1) + "0"};
  }

  [[nodiscard]] Code compile(const Job& job) const override {
    const std::string path = locate("");
    if (path.empty()) {
      fail(ErrorKind::unavailable,
           "it is not in the kernel cache, and NVRTC (libnvrtc.so) was not found; install the CUDA "
           "toolkit or pip's nvidia-cuda-nvrtc, or set CUDA_HOME");
    }
    const SharedLibrary library(path);
    Status (*version)(int*, int*) = nullptr;
    library.bind(version, "nvrtcVersion");
    std::pair release{0, 0};
    version(&release.first, &release.second);
    load_builtins(path, release);

    std::vector<std::string> flags = nvrtc_flags(job.flags);
    // A hit in NVRTC's own cache would come without ptxas's report.
    if (release >= std::pair{12, 9}) flags.emplace_back("--no-cache");
    if (job.language != Language::okl) {
      flags.push_back(fmt::format("-I{}/../include", path.substr(0, path.rfind('/'))));
    }
    Code code = gpu::RuntimeCompiler(library, "nvrtc", "CUBIN").compile(job, std::move(flags));
    code.resources = resources_in_log(code.log);
    return code;
  }

 private:
  std::string architecture_;
};

const gpu::Api& cuda();

SharedLibrary open_driver_library() {
  try {
    return SharedLibrary("libcuda.so.1");
  } catch (const Error& error) {
    fail(ErrorKind::unavailable, "NVIDIA's driver is not installed ({})", error.what());
  }
}

gpu::Api load_cuda() {
  const SharedLibrary library = open_driver_library();
  gpu::Api api{.name = "cuda"};
  library.bind(api.init, "cuInit");
  library.bind(api.device_count, "cuDeviceGetCount");
  library.bind(api.device, "cuDeviceGet");
  library.bind(api.device_name, "cuDeviceGetName");
  library.bind(api.device_memory, "cuDeviceTotalMem_v2");
  library.bind(api.device_attribute, "cuDeviceGetAttribute");
  library.bind(api.retain_context, "cuDevicePrimaryCtxRetain");
  library.bind(api.current_context, "cuCtxGetCurrent");
  library.bind(api.set_context, "cuCtxSetCurrent");
  library.bind(api.current_device, "cuCtxGetDevice");
  library.bind(api.synchronize, "cuCtxSynchronize");
  library.bind(api.allocate, "cuMemAlloc_v2");
  library.bind(api.allocate_pinned, "cuMemHostAlloc");
  library.bind(api.allocate_managed, "cuMemAllocManaged");
  library.bind(api.release, "cuMemFree_v2");
  library.bind(api.release_pinned, "cuMemFreeHost");
  library.bind(api.copy, "cuMemcpyAsync");
  library.bind(api.fill, "cuMemsetD8Async");
  library.bind(api.create_stream, "cuStreamCreate");
  library.bind(api.destroy_stream, "cuStreamDestroy_v2");
  library.bind(api.finish_stream, "cuStreamSynchronize");
  library.bind(api.stream_wait, "cuStreamWaitEvent");
  library.bind(api.create_event, "cuEventCreate");
  library.bind(api.destroy_event, "cuEventDestroy_v2");
  library.bind(api.record_event, "cuEventRecord");
  library.bind(api.wait_for_event, "cuEventSynchronize");
  library.bind(api.milliseconds_between, "cuEventElapsedTime");
  library.bind(api.load_module, "cuModuleLoadData");
  library.bind(api.unload_module, "cuModuleUnload");
  library.bind(api.function, "cuModuleGetFunction");
  library.bind(api.function_attribute, "cuFuncGetAttribute");
  library.bind(api.set_function_attribute, "cuFuncSetAttribute");
  library.bind(api.launch, "cuLaunchKernel");
  library.bind(api.begin_capture, "cuStreamBeginCapture_v2");
  library.bind(api.capture_status, "cuStreamIsCapturing");
  library.bind(api.end_capture, "cuStreamEndCapture");
  library.bind(api.instantiate_graph, "cuGraphInstantiateWithFlags");
  library.bind(api.destroy_graph, "cuGraphDestroy");
  library.bind(api.launch_graph, "cuGraphLaunch");
  library.bind(api.destroy_executable_graph, "cuGraphExecDestroy");

  static Status (*error_text)(Status, const char**) = nullptr;
  library.bind(error_text, "cuGetErrorString");
  api.describe_status = [](Status status) {
    const char* text = nullptr;
    error_text(status, &text);
    return fmt::format("{} (CUDA error {})", text != nullptr ? text : "no description", status);
  };
  api.architecture = [](int device) {
    constexpr int major = 75;
    constexpr int minor = 76;
    return fmt::format("sm_{}{}", cuda().attribute(major, device), cuda().attribute(minor, device));
  };
  api.compiler = cuda_backend().cross_compiler;
  api.attributes = {
      .max_group_size = 1, .shared_bytes = 97, .sub_group_size = 10, .compute_units = 16};
  return api;
}

const gpu::Api& cuda() {
  static const gpu::Api api = load_cuda();
  return api;
}

}  // namespace

Backend cuda_backend() {
  return {.name = "cuda",
          .starts_groups_in_order = true,
          .may_have_gpu = [] { return true; },
          .count_devices = [] { return gpu::count_devices(cuda()); },
          .open = [](int index) { return gpu::open_device(cuda(), index); },
          .cross_compiler = [](std::string_view architecture) -> std::unique_ptr<Compiler> {
            return std::make_unique<Nvrtc>(architecture);
          },
          .describe = [](int index) { return gpu::describe_device(cuda(), index); },
          .locate_compiler = find_nvrtc,
          .current_device = [] { return gpu::current_device(cuda()); }};
}

}  // namespace kiln::backend
