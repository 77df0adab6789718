// Built twice: as CUDA's driver with NVRTC and cuBLAS, and with AS_HIP as HIP's runtime with
// hiprtc.
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <functional>
#include <map>
#include <string>

#include "stand_in.hpp"

#ifdef AS_HIP
#define CALL(cuda, hip) extern "C" int hip
constexpr bool is_hip = true;
#else
#define CALL(cuda, hip) extern "C" int cuda
constexpr bool is_hip = false;
#endif

namespace {

using kiln::stand_in::gpu_count;
using kiln::stand_in::Launch;
using kiln::stand_in::Machine;

constexpr int invalid_value = 1;
constexpr int invalid_context = 201;
constexpr int not_found = 500;

std::array<int, gpu_count> contexts{0, 1, 2, 3};
thread_local int current = is_hip ? 0 : -1;

Machine& machine() { return *kiln_stand_in(); }

using Work = std::function<void(bool is_from_graph)>;

/// A stream, event, module, graph, program or cuBLAS handle. A function is its module.
struct Object {
  int gpu = current;
  Object* capture = nullptr;
  std::vector<Work> work;
  std::string text;
  int variable = 0;
};

struct Block {
  std::size_t bytes;
  bool is_fine_grained;
};

std::map<const char*, Block>& blocks() {
  static auto& all = *new std::map<const char*, Block>;
  return all;
}

/// The handles 0, 1 and 2 are default streams.
bool is_real(const Object* object) { return reinterpret_cast<std::uintptr_t>(object) > 2; }

int check(const Object* object = nullptr) {
  if (current >= 0 && (!is_real(object) || object->gpu == current)) return 0;
  ++machine().misplaced_calls;
  return invalid_context;
}

int create(Object** made) {
  *made = new Object;
  return check();
}

int destroy(Object* object) {
  const int status = check(object);
  delete object;
  return status;
}

int submit(Object* stream, const Work& work) {
  if (is_real(stream) && stream->capture != nullptr) {
    stream->capture->work.push_back(work);
  } else {
    work(false);
  }
  return check(stream);
}

void* allocate(std::size_t bytes, bool is_fine_grained) {
  void* address = std::aligned_alloc(256, (bytes + 255) / 256 * 256);
  blocks()[static_cast<char*>(address)] = {bytes, is_fine_grained};
  return address;
}

int allocate_into(void** address, std::size_t bytes, bool is_fine_grained) {
  *address = allocate(bytes, is_fine_grained);
  return check();
}

int release(void* address) {
  if (blocks().erase(static_cast<char*>(address)) == 0) return invalid_value;
  std::free(address);
  return check();
}

template <class T, class Value>
int answer(T* place, Value value) {
  *place = value;
  return 0;
}

void set_current(int gpu) {
  if (gpu >= 0) machine().contexts.insert(gpu);
  current = gpu;
}

}  // namespace

Machine* kiln_stand_in() {
  static auto* made = new Machine{
      .current = [] { return current; }, .set_current = set_current, .allocate = allocate};
  return made;
}

CALL(cuInit, hipInit)(unsigned) { return 0; }
CALL(cuDeviceGetCount, hipGetDeviceCount)(int* count) { return answer(count, gpu_count); }
CALL(cuDeviceGet, hipDeviceGet)(int* device, int index) { return answer(device, index); }
CALL(cuDeviceGetName, hipDeviceGetName)(char* name, int capacity, int device) {
  ("Stand-in " + std::to_string(device)).copy(name, capacity);
  return 0;
}
CALL(cuDeviceTotalMem_v2, hipDeviceTotalMem)(std::size_t* bytes, int) {
  return answer(bytes, std::size_t{1} << 32);
}
CALL(cuDeviceGetAttribute, hipDeviceGetAttribute)(int* value, int attribute, int) {
  using Table = std::map<int, int>;
  const Table table = is_hip
                          ? Table{{56, 1024}, {63, 4}, {74, 64 << 10}, {87, 64}}
                          : Table{{1, 1024}, {10, 32}, {16, 4}, {75, 7}, {76, 5}, {97, 64 << 10}};
  return table.contains(attribute) ? answer(value, table.at(attribute)) : invalid_value;
}

CALL(cuDevicePrimaryCtxRetain, hipDevicePrimaryCtxRetain)(int** context, int device) {
  machine().contexts.insert(device);
  return answer(context, &contexts.at(device));
}
CALL(cuCtxGetCurrent, hipCtxGetCurrent)(int** context) {
  return answer(context, current < 0 ? nullptr : &contexts.at(current));
}
CALL(cuCtxSetCurrent, hipCtxSetCurrent)(const int* context) {
  ++machine().context_changes;
  return answer(&current, context == nullptr ? -1 : *context);
}
CALL(cuCtxGetDevice, hipGetDevice)(int* device) {
  return current < 0 ? invalid_context : answer(device, current);
}
CALL(cuCtxSynchronize, hipDeviceSynchronize)() { return check(); }

CALL(cuMemAlloc_v2, hipMalloc)(void** address, std::size_t bytes) {
  return allocate_into(address, bytes, false);
}
CALL(cuMemHostAlloc, hipHostMalloc)(void** address, std::size_t bytes, unsigned flags) {
  constexpr unsigned non_coherent = 0x80000000;
  return allocate_into(address, bytes, (flags & non_coherent) == 0);
}
CALL(cuMemAllocManaged, hipMallocManaged)(void** address, std::size_t bytes, unsigned) {
  return allocate_into(address, bytes, true);
}
CALL(cuMemFree_v2, hipFree)(void* address) { return release(address); }
CALL(cuMemFreeHost, hipHostFree)(void* address) { return release(address); }
CALL(cuMemsetD8Async, hipMemsetD8Async)
(void* address, unsigned char value, std::size_t bytes, Object* stream) {
  return submit(stream, [=](bool) { std::memset(address, value, bytes); });
}

CALL(cuStreamCreate, hipStreamCreateWithFlags)(Object** stream, unsigned) { return create(stream); }
CALL(cuStreamDestroy_v2, hipStreamDestroy)(Object* stream) { return destroy(stream); }
CALL(cuStreamSynchronize, hipStreamSynchronize)(Object* stream) { return check(stream); }
CALL(cuStreamWaitEvent, hipStreamWaitEvent)(Object* stream, Object*, unsigned) {
  return check(stream);
}
CALL(cuEventCreate, hipEventCreateWithFlags)(Object** event, unsigned) { return create(event); }
CALL(cuEventDestroy_v2, hipEventDestroy)(Object* event) { return destroy(event); }
CALL(cuEventRecord, hipEventRecord)(Object* event, Object* stream) {
  return check(event) | check(stream);
}
CALL(cuEventSynchronize, hipEventSynchronize)(Object* event) { return check(event); }
CALL(cuEventElapsedTime, hipEventElapsedTime)(float* milliseconds, Object*, Object* end) {
  return answer(milliseconds, 1) | check(end);
}

CALL(cuModuleLoadData, hipModuleLoadData)(Object** module, const char* image) {
  *module = new Object{.text = image};
  return check();
}
CALL(cuModuleUnload, hipModuleUnload)(Object* module) { return destroy(module); }
CALL(cuModuleGetFunction, hipModuleGetFunction)(Object** function, Object* module, const char*) {
  return answer(function, module) | check(module);
}
CALL(cuModuleGetGlobal_v2, hipModuleGetGlobal)
(void** address, std::size_t* bytes, Object* module, const char* name) {
  if (module->text.find(name) == std::string::npos) return not_found;
  return answer(address, &module->variable) | answer(bytes, sizeof(int)) | check(module);
}
CALL(cuFuncGetAttribute, hipFuncGetAttribute)(int* value, int, Object* function) {
  return answer(value, 1024) | check(function);
}
CALL(cuLaunchKernel, hipModuleLaunchKernel)
(Object* function, unsigned x, unsigned y, unsigned z, unsigned group_x, unsigned group_y,
 unsigned group_z, unsigned, Object* stream, void**, void**) {
  if (is_hip && std::uint64_t{x} * group_x > UINT32_MAX) return invalid_value;
  const Work work = [=](bool is_from_graph) {
    machine().launches.push_back(
        {current, {x, y, z}, {group_x, group_y, group_z}, is_from_graph, function->variable});
  };
  const bool escapes_capture = is_hip && machine().hip_version < 5'03'00000;
  return check(function) | submit(escapes_capture ? nullptr : stream, work);
}

CALL(cuStreamBeginCapture_v2, hipStreamBeginCapture)(Object* stream, int) {
  return create(&stream->capture) | check(stream);
}
CALL(cuStreamIsCapturing, hipStreamIsCapturing)(Object* stream, int* status) {
  *status = stream->capture != nullptr ? 1 : 0;
  return check(stream);
}
CALL(cuStreamEndCapture, hipStreamEndCapture)(Object* stream, Object** graph) {
  *graph = stream->capture;
  stream->capture = nullptr;
  return check(stream);
}
CALL(cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags)
(Object** executable, Object* graph, unsigned long long) {
  return answer(executable, new Object(*graph)) | check(graph);
}
CALL(cuGraphLaunch, hipGraphLaunch)(Object* executable, Object* stream) {
  for (const Work& work : executable->work) work(true);
  return check(executable) | check(stream);
}
CALL(cuGraphDestroy, hipGraphDestroy)(Object* graph) { return destroy(graph); }
CALL(cuGraphExecDestroy, hipGraphExecDestroy)(Object* executable) { return destroy(executable); }

// The compiler's code is its source.
CALL(nvrtcVersion, hiprtcVersion)(int* major, int* minor) {
  return answer(major, 13) | answer(minor, 0);
}
CALL(nvrtcCreateProgram, hiprtcCreateProgram)
(Object** program, const char* source, const char*, int, const char**, const char**) {
  return answer(program, new Object{.text = source});
}
CALL(nvrtcCompileProgram, hiprtcCompileProgram)(Object*, int, const char**) { return 0; }
CALL(nvrtcDestroyProgram, hiprtcDestroyProgram)(Object** program) {
  delete *program;
  return 0;
}
CALL(nvrtcGetProgramLogSize, hiprtcGetProgramLogSize)(Object*, std::size_t* bytes) {
  return answer(bytes, 0);
}
CALL(nvrtcGetProgramLog, hiprtcGetProgramLog)(Object*, char*) { return 0; }
CALL(nvrtcGetCUBINSize, hiprtcGetCodeSize)(Object* program, std::size_t* bytes) {
  return answer(bytes, program->text.size());
}
CALL(nvrtcGetCUBIN, hiprtcGetCode)(Object* program, char* code) {
  program->text.copy(code, program->text.size());
  return 0;
}

extern "C" {
#ifdef AS_HIP

const char* hiprtcGetErrorString(int) { return "an error"; }
const char* hipGetErrorName(int) { return "an error"; }
int hipGetLastError() { return 0; }
int hipRuntimeGetVersion(int* version) { return answer(version, machine().hip_version); }
int hipGetDeviceProperties(char* properties, int) {
  std::strcpy(properties + 400, "gfx90a:stand-in");
  return 0;
}
int hipMemcpyAsync(void* to, const void* from, std::size_t bytes, int, Object* stream) {
  return submit(stream, [=](bool) { std::memcpy(to, from, bytes); });
}
int hipMemRangeGetAttribute(int* is_coarse, std::size_t, int, const char* address, std::size_t) {
  auto block = blocks().upper_bound(address);
  if (block == blocks().begin()) return invalid_value;
  const auto& [start, found] = *--block;
  return address < start + found.bytes ? answer(is_coarse, !found.is_fine_grained) : invalid_value;
}
int amd_comgr_get_isa_count(std::size_t* count) { return answer(count, 1); }
int amd_comgr_get_isa_name(std::size_t, const char** name) {
  return answer(name, "amdgcn--gfx90a");
}

#else

const char* nvrtcGetErrorString(int) { return "an error"; }
int cuGetErrorString(int, const char** text) { return answer(text, "an error"); }
int cuFuncSetAttribute(Object* function, int, int) { return check(function); }
int cuMemcpyAsync(void* to, const void* from, std::size_t bytes, Object* stream) {
  return submit(stream, [=](bool) { std::memcpy(to, from, bytes); });
}
int cublasCreate_v2(Object** handle) { return create(handle); }
int cublasDestroy_v2(Object* handle) { return destroy(handle); }
int cublasSetStream_v2(Object* handle, Object* stream) { return check(handle) | check(stream); }
int cublasDgemmStridedBatched(Object* handle) {
  ++machine().products;
  return check(handle);
}

#endif
}
