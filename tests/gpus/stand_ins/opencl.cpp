// An OpenCL loader with two of Intel's GPUs of 16 GiB: one from before Xe-HPC, and one that is not.
// Its memory is addresses alone, and a program's binary is the options that it was built with.
#include <array>
#include <cstdint>
#include <string>

namespace {

using Bits = std::uint64_t;
constexpr Bits gibibyte = 1 << 30;
constexpr int invalid_value = -30;

struct Gpu {
  Bits max_allocation;
  std::array<std::size_t, 3> sub_groups;
};

std::array<Gpu, 2> gpus{{{4 * gibibyte - 8192, {32, 8, 16}}, {16 * gibibyte, {16, 32}}}};
std::string last_options;

template <class T>
int answer(void* place, const T& value) {
  *static_cast<T*>(place) = value;
  return 0;
}

}  // namespace

extern "C" {

int clGetPlatformIDs(unsigned, void** platforms, unsigned*) { return answer(platforms, &gpus); }
int clGetDeviceIDs(void*, Bits, unsigned, Gpu** devices, unsigned*) {
  return answer(devices, std::array{&gpus[0], &gpus[1]});
}

int clGetDeviceInfo(const Gpu* gpu, unsigned name, std::size_t, void* value, std::size_t*) {
  switch (name) {
    case 0x1000:  // CL_DEVICE_TYPE
      return answer(value, Bits{4});
    case 0x1001:  // CL_DEVICE_VENDOR_ID
      return answer(value, 0x8086);
    case 0x1010:  // CL_DEVICE_MAX_MEM_ALLOC_SIZE
      return answer(value, gpu->max_allocation);
    case 0x101F:  // CL_DEVICE_GLOBAL_MEM_SIZE
      return answer(value, 16 * gibibyte);
    case 0x1053:  // CL_DEVICE_SVM_CAPABILITIES
      return answer(value, Bits{1});
    case 0x4108:  // CL_DEVICE_SUB_GROUP_SIZES_INTEL
      return answer(value, gpu->sub_groups);
    default:
      return invalid_value;
  }
}

// A device is its own context, queue and program.
Gpu* clCreateContext(void*, unsigned, Gpu** devices, void*, void*, int*) { return devices[0]; }
Gpu* clCreateCommandQueue(Gpu* context, Gpu*, Bits, int*) { return context; }
Gpu* clCreateProgramWithSource(Gpu* context, unsigned, const char**, void*, int*) {
  return context;
}

void* clSVMAlloc(Gpu* context, Bits flags, std::size_t bytes, unsigned) {
  constexpr Bits unrestricted = 1 << 23;
  return bytes <= context->max_allocation || (flags & unrestricted) != 0 ? context : nullptr;
}

int clBuildProgram(Gpu*, unsigned, Gpu**, const char* options, void*, void*) {
  last_options = options;
  return 0;
}

int clGetProgramInfo(Gpu*, unsigned name, std::size_t, void* value, std::size_t* bytes) {
  constexpr unsigned binary_sizes = 0x1165;
  if (name == binary_sizes)
    return answer(value, last_options.size()) | answer(bytes, sizeof *bytes);
  last_options.copy(*static_cast<char**>(value), last_options.size());
  return 0;
}

int clGetCommandQueueInfo() { return invalid_value; }

#define IDLE(name) \
  int name() { return 0; }
// clang-format off
IDLE(clCreateSubDevices) IDLE(clFlush) IDLE(clFinish) IDLE(clEnqueueMarkerWithWaitList)
IDLE(clEnqueueBarrierWithWaitList) IDLE(clWaitForEvents) IDLE(clSVMFree) IDLE(clEnqueueSVMMemcpy)
IDLE(clEnqueueSVMMemFill) IDLE(clCreateProgramWithBinary) IDLE(clCreateKernel) IDLE(clSetKernelArg)
IDLE(clSetKernelArgSVMPointer) IDLE(clEnqueueNDRangeKernel) IDLE(clGetEventProfilingInfo)
IDLE(clGetProgramBuildInfo) IDLE(clRetainContext) IDLE(clRetainCommandQueue) IDLE(clReleaseContext)
IDLE(clReleaseCommandQueue) IDLE(clReleaseEvent) IDLE(clReleaseProgram) IDLE(clReleaseKernel)
// clang-format on
}
