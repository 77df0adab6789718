#include "backends/opencl/api.hpp"

#include <array>

#include "support/fail.hpp"
#include "support/shared_library.hpp"

namespace kiln::backend::opencl {
namespace {

/// By its path: the name alone could give a loader that SYCL brought, which sees other drivers.
SharedLibrary open_loader() {
  const std::string path = find_library("libOpenCL.so", {}, {});
  if (path.empty()) fail(ErrorKind::unavailable, "no OpenCL loader (libOpenCL.so) is installed");
  return SharedLibrary(path);
}

Api load() {
  const SharedLibrary library = open_loader();
  Api api{};
  library.bind(api.platforms, "clGetPlatformIDs");
  library.bind(api.devices, "clGetDeviceIDs");
  library.bind(api.split_device, "clCreateSubDevices");
  library.bind(api.create_context, "clCreateContext");
  library.bind(api.create_queue, "clCreateCommandQueue");
  library.bind(api.flush, "clFlush");
  library.bind(api.finish, "clFinish");
  library.bind(api.marker, "clEnqueueMarkerWithWaitList");
  library.bind(api.barrier, "clEnqueueBarrierWithWaitList");
  library.bind(api.wait, "clWaitForEvents");
  library.bind(api.allocate, "clSVMAlloc");
  library.bind(api.release_memory, "clSVMFree");
  library.bind(api.copy, "clEnqueueSVMMemcpy");
  library.bind(api.fill, "clEnqueueSVMMemFill");
  library.bind(api.program_from_source, "clCreateProgramWithSource");
  library.bind(api.program_from_binary, "clCreateProgramWithBinary");
  library.bind(api.build, "clBuildProgram");
  library.bind(api.create_kernel, "clCreateKernel");
  library.bind(api.set_value, "clSetKernelArg");
  library.bind(api.set_pointer, "clSetKernelArgSVMPointer");
  library.bind(api.launch, "clEnqueueNDRangeKernel");
  library.bind(api.device_info, "clGetDeviceInfo");
  library.bind(api.queue_info, "clGetCommandQueueInfo");
  library.bind(api.program_info, "clGetProgramInfo");
  library.bind(api.profiling_info, "clGetEventProfilingInfo");
  library.bind(api.build_info, "clGetProgramBuildInfo");
  library.bind(api.retain_context, "clRetainContext");
  library.bind(api.retain_queue, "clRetainCommandQueue");
  library.bind(api.release_context, "clReleaseContext");
  library.bind(api.release_queue, "clReleaseCommandQueue");
  library.bind(api.release_event, "clReleaseEvent");
  library.bind(api.release_program, "clReleaseProgram");
  library.bind(api.release_kernel, "clReleaseKernel");
  return api;
}

std::string_view meaning(Status status) {
  switch (status) {
    case allocation_failure:
      return "out of memory";
    case -5:
      return "out of resources, or a kernel faulted";
    case -7:
      return "the queue was made without profiling";
    case -49:
    case -50:
    case -51:
    case -52:
      return "the arguments do not fit the kernel";
    case -54:
    case -55:
      return "the group's size is not allowed";
    default:
      return "see CL/cl.h";
  }
}

}  // namespace

const Api& cl() {
  static const Api api = load();
  return api;
}

void check(Status status, std::string_view action) {
  if (status == 0) return;
  fail(status == allocation_failure ? ErrorKind::out_of_memory : ErrorKind::device,
       "the opencl device failed to {}: error {} ({})", action, status, meaning(status));
}

Owned own(Handle object, Status status, Release release, std::string_view action) {
  check(status, action);
  return {object, release};
}

bool needs_large_buffer_flags(Handle device) {
  constexpr Count intel = 0x8086;
  constexpr Bits limit = Bits{4} << 30;
  const auto bits = [device](Name name) { return ask<Bits>(cl().device_info, device, name); };
  return ask<Count>(cl().device_info, device, device_vendor_id) == intel &&
         (bits(device_type) & device_type_gpu) != 0 && bits(device_max_mem_alloc_size) <= limit &&
         bits(device_global_mem_size) > bits(device_max_mem_alloc_size);
}

std::string device_text(Handle device, Name name) {
  return ask<std::array<char, 1024>>(cl().device_info, device, name).data();
}

}  // namespace kiln::backend::opencl
