#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "backends/gpu/api.hpp"
#include "backends/gpu/gpu.hpp"
#include "backends/gpu/toolkits.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

using gpu::find_rocm_library;
using gpu::Handle;
using gpu::Status;

/// Early releases of ROCm 5 keep hiprtc inside the runtime's library.
std::string find_hiprtc() {
  const std::string path = find_rocm_library("libhiprtc.so");
  return path.empty() ? find_rocm_library("libamdhip64.so") : path;
}

/// The unsigned MessagePack number that follows `key`, which was found at `position`.
std::size_t number_after(std::string_view object, std::size_t position, std::string_view key) {
  if (position == std::string_view::npos || position + key.size() >= object.size()) return 0;
  const std::string_view packed = object.substr(position + key.size());
  const auto tag = static_cast<unsigned char>(packed[0]);
  if (tag < 0x80) return tag;
  if (tag < 0xcc || tag > 0xcf) return 0;
  std::size_t value = 0;
  for (const char byte : packed.substr(1, std::size_t{1} << (tag - 0xcc))) {
    value = value << 8 | static_cast<unsigned char>(byte);
  }
  return value;
}

/// Reads a code object's notes: a MessagePack map for each kernel, with its keys in order.
std::map<std::string, KernelResources> resources_in_object(std::string_view object) {
  constexpr std::string_view symbol = "\xa7.symbol";
  std::map<std::string, KernelResources> resources;
  for (std::size_t at = object.find(symbol); at != std::string_view::npos;
       at = object.find(symbol, at + 1)) {
    const auto before = [&](std::string_view key) {
      return number_after(object, object.rfind(key, at), key);
    };
    const auto after = [&](std::string_view key) {
      return number_after(object, object.find(key, at), key);
    };
    const std::size_t tag = at + symbol.size();
    const std::size_t name = tag + (object.substr(tag, 1) == "\xd9" ? 2 : 1);
    resources[std::string(object.substr(name, object.find(".kd", name) - name))] = {
        .registers = static_cast<int>(after(".vgpr_count")),
        .spill_bytes = 4 * after(".vgpr_spill_count"),
        .stack_bytes = before(".private_segment_fixed_size"),
        .shared_bytes = before(".group_segment_fixed_size")};
  }
  return resources;
}

/// Some releases of hiprtc abort the process on an architecture that they do not know.
void check_architecture(const SharedLibrary& hiprtc, const std::string& architecture) {
  const bool is_linked = hiprtc.find("amd_comgr_get_isa_count") != nullptr;
  const std::string path = is_linked ? "" : find_rocm_library("libamd_comgr.so");
  if (!is_linked && path.empty()) return;
  const SharedLibrary library = is_linked ? hiprtc : SharedLibrary(path);
  Status (*count_of)(std::size_t*) = nullptr;
  Status (*name_of)(std::size_t, const char**) = nullptr;
  library.bind(count_of, "amd_comgr_get_isa_count");
  library.bind(name_of, "amd_comgr_get_isa_name");
  const std::string wanted = "-" + architecture.substr(0, architecture.find(':'));
  std::size_t count = 0;
  count_of(&count);
  for (std::size_t i = 0; i < count; ++i) {
    const char* name = "";
    if (name_of(i, &name) == 0 && std::string_view(name).ends_with(wanted)) return;
  }
  fail(ErrorKind::unavailable, "this release of ROCm does not know the architecture {}",
       architecture);
}

class Hiprtc final : public Compiler {
 public:
  explicit Hiprtc(std::string_view architecture) : architecture_(architecture) {
    require(architecture.starts_with("gfx"), "'{}' is not an AMD architecture such as gfx90a",
            architecture);
  }

  [[nodiscard]] Target target() const override { return {"hip", architecture_}; }

  [[nodiscard]] std::vector<std::string> flags(Language /*language*/) const override {
    std::vector<std::string> flags = split(environment_variable("KILN_HIP_FLAGS"), " \t\r\n");
    flags.insert(flags.begin(), {"--offload-arch=" + architecture_, "-O3", "-std=c++17"});
    return flags;
  }

  [[nodiscard]] std::string locate(const std::string& /*choice*/) const override {
    return find_hiprtc();
  }

  [[nodiscard]] Code compile(const Job& job) const override {
    const std::string path = locate("");
    if (path.empty()) {
      fail(
          ErrorKind::unavailable,
          "it is not in the kernel cache, and hiprtc was not found; install ROCm, or set ROCM_PATH "
          "to it");
    }
    const SharedLibrary library(path);
    check_architecture(library, architecture_);
    Code code = gpu::RuntimeCompiler(library, "hiprtc", "Code").compile(job, job.flags);
    code.resources = resources_in_object(code.bytes);
    return code;
  }

 private:
  std::string architecture_;
};

const gpu::Api& hip();

/// Binds the calls whose form is not CUDA's.
void bind_adapted(const SharedLibrary& library, gpu::Api& api) {
  static Status (*copy)(void*, const void*, std::size_t, int, Handle) = nullptr;
  static const char* (*error_name)(Status) = nullptr;
  static Status (*properties)(void*, int) = nullptr;
  library.bind(copy, "hipMemcpyAsync");
  library.bind(error_name, "hipGetErrorName");
  library.bind(properties, "hipGetDeviceProperties");
  api.copy = [](void* destination, const void* source, std::size_t bytes, Handle stream) {
    constexpr int direction_by_address = 4;
    return copy(destination, source, bytes, direction_by_address, stream);
  };
  api.describe_status = [](Status status) { return std::string(error_name(status)); };
  // The struct's layout changes between releases, so the name is sought after the marketing name.
  api.architecture = [](int device) {
    constexpr std::size_t marketing_name_bytes = 256;
    alignas(16) std::array<char, 8192> bytes{};
    hip().check(properties(bytes.data(), device), "describe itself");
    const std::size_t found =
        std::string_view(bytes.data(), bytes.size() - 1).find("gfx", marketing_name_bytes);
    return std::string(found == std::string_view::npos ? "unknown" : &bytes[found]);
  };
}

/// Kiln's own pinned memory is coarse-grained, so that it leaves atomic additions to the hardware.
/// The host sees a kernel's writes to it once a stream has finished, or such an event has come.
void bind_grain(const SharedLibrary& library, gpu::Api& api) {
  constexpr unsigned non_coherent = 0x80000000;
  constexpr unsigned release_to_system = 0x80000000;
  api.pinned_flags = non_coherent;
  api.event_flags = release_to_system;
  static Status (*ask)(void*, std::size_t, int, const void*, std::size_t) = nullptr;
  static Status (*clear_error)() = nullptr;
  library.bind(ask, "hipMemRangeGetAttribute");
  library.bind(clear_error, "hipGetLastError");
  library.bind(api.variable, "hipModuleGetGlobal");
  api.is_coarse_grained = [](void* address, std::size_t bytes) {
    constexpr int coherency_mode = 100;
    constexpr std::uint32_t coarse = 1;
    std::uint32_t mode = 0;
    if (ask(&mode, sizeof mode, coherency_mode, address, bytes) == 0) return mode == coarse;
    clear_error();  // Else the caller's next check of its own work would fail.
    return false;
  };
}

/// HIP counts a launch's threads along each axis in 32 bits, and not every release checks.
void bind_launch(const SharedLibrary& library, gpu::Api& api) {
  static decltype(api.launch) launch = nullptr;
  library.bind(launch, "hipModuleLaunchKernel");
  api.launch = [](Handle function, unsigned x, unsigned y, unsigned z, unsigned group_x,
                  unsigned group_y, unsigned group_z, auto... rest) {
    const std::uint64_t most = std::max(
        {std::uint64_t{x} * group_x, std::uint64_t{y} * group_y, std::uint64_t{z} * group_z});
    require(most <= UINT32_MAX, "HIP takes fewer than 2^32 threads along an axis, not {}", most);
    return launch(function, x, y, z, group_x, group_y, group_z, rest...);
  };
}

/// The major version times 10^7, the minor times 10^5, and the patch.
int runtime_version(const SharedLibrary& library) {
  Status (*ask)(int*) = nullptr;
  library.bind(ask, "hipRuntimeGetVersion");
  int version = 0;
  return ask(&version) == 0 ? version : 0;
}

gpu::Api load_hip() {
  const std::string path = find_rocm_library("libamdhip64.so");
  if (path.empty()) {
    fail(ErrorKind::unavailable,
         "ROCm (libamdhip64.so) was not found; if it is installed, set ROCM_PATH");
  }
  const SharedLibrary library(path);
  gpu::Api api{.name = "hip"};
  library.bind(api.init, "hipInit");
  library.bind(api.device_count, "hipGetDeviceCount");
  library.bind(api.device, "hipDeviceGet");
  library.bind(api.device_name, "hipDeviceGetName");
  library.bind(api.device_memory, "hipDeviceTotalMem");
  library.bind(api.device_attribute, "hipDeviceGetAttribute");
  library.bind(api.retain_context, "hipDevicePrimaryCtxRetain");
  library.bind(api.current_context, "hipCtxGetCurrent");
  library.bind(api.set_context, "hipCtxSetCurrent");
  library.bind(api.current_device, "hipGetDevice");
  library.bind(api.synchronize, "hipDeviceSynchronize");
  library.bind(api.allocate, "hipMalloc");
  library.bind(api.allocate_pinned, "hipHostMalloc");
  library.bind(api.allocate_managed, "hipMallocManaged");
  library.bind(api.release, "hipFree");
  library.bind(api.release_pinned, "hipHostFree");
  library.bind(api.fill, "hipMemsetD8Async");
  library.bind(api.create_stream, "hipStreamCreateWithFlags");
  library.bind(api.destroy_stream, "hipStreamDestroy");
  library.bind(api.finish_stream, "hipStreamSynchronize");
  library.bind(api.stream_wait, "hipStreamWaitEvent");
  library.bind(api.create_event, "hipEventCreateWithFlags");
  library.bind(api.destroy_event, "hipEventDestroy");
  library.bind(api.record_event, "hipEventRecord");
  library.bind(api.wait_for_event, "hipEventSynchronize");
  library.bind(api.milliseconds_between, "hipEventElapsedTime");
  library.bind(api.load_module, "hipModuleLoadData");
  library.bind(api.unload_module, "hipModuleUnload");
  library.bind(api.function, "hipModuleGetFunction");
  library.bind(api.function_attribute, "hipFuncGetAttribute");
  library.bind(api.begin_capture, "hipStreamBeginCapture");
  library.bind(api.capture_status, "hipStreamIsCapturing");
  library.bind(api.end_capture, "hipStreamEndCapture");
  library.bind(api.instantiate_graph, "hipGraphInstantiateWithFlags");
  library.bind(api.destroy_graph, "hipGraphDestroy");
  library.bind(api.launch_graph, "hipGraphLaunch");
  library.bind(api.destroy_executable_graph, "hipGraphExecDestroy");
  bind_adapted(library, api);
  bind_grain(library, api);
  bind_launch(library, api);
  api.captures_launches = runtime_version(library) >= 5'03'00000;
  api.compiler = hip_backend().cross_compiler;
  api.attributes = {
      .max_group_size = 56, .shared_bytes = 74, .sub_group_size = 87, .compute_units = 63};
  return api;
}

const gpu::Api& hip() {
  static const gpu::Api api = load_hip();
  return api;
}

}  // namespace

Backend hip_backend() {
  return {.name = "hip",
          .may_have_gpu = [] { return access("/dev/kfd", F_OK) == 0; },
          .count_devices = [] { return gpu::count_devices(hip()); },
          .open = [](int index) { return gpu::open_device(hip(), index); },
          .cross_compiler = [](std::string_view architecture) -> std::unique_ptr<Compiler> {
            return std::make_unique<Hiprtc>(architecture);
          },
          .describe = [](int index) { return gpu::describe_device(hip(), index); },
          .locate_compiler = find_hiprtc,
          .current_device = [] { return gpu::current_device(hip()); }};
}

}  // namespace kiln::backend
