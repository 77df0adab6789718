#include "c_values.hpp"
#include "occa/utils.hpp"

using occa::c::borrowed;
using occa::c::guarded;
using occa::c::handle;
using occa::c::object;
using occa::c::owned;
using occa::c::text;

occaJson occaSettings() {
  return guarded([&] { return borrowed(occa::settings()); });
}

void occaPrintModeInfo() {
  guarded([&] { occa::printModeInfo(); });
}

occaDevice occaHost() {
  return guarded([&] { return owned(occa::host()); });
}

occaDevice occaGetDevice() {
  return guarded([&] { return owned(occa::getDevice()); });
}

void occaSetDevice(occaDevice device) {
  guarded([&] { occa::setDevice(handle<occa::device>(device)); });
}

void occaSetDeviceFromString(const char* info) {
  guarded([&] { occa::setDevice(text(info)); });
}

occaJson occaDeviceProperties() {
  return guarded([&] { return borrowed(occa::deviceProperties()); });
}

void occaFinish() {
  guarded([&] { occa::finish(); });
}

occaStream occaCreateStream(occaJson props) {
  return occaDeviceCreateStream(occaGetDevice(), props);
}

occaStream occaGetStream() { return occaDeviceGetStream(occaGetDevice()); }

void occaSetStream(occaStream stream) { occaDeviceSetStream(occaGetDevice(), stream); }

occaStreamTag occaTagStream() { return occaDeviceTagStream(occaGetDevice()); }

void occaWaitForTag(occaStreamTag tag) {
  guarded([&] { handle<occa::streamTag>(tag).wait(); });
}

double occaTimeBetweenTags(occaStreamTag startTag, occaStreamTag endTag) {
  return occaDeviceTimeBetweenTags(occaGetDevice(), startTag, endTag);
}

occaKernel occaBuildKernel(const char* filename, const char* kernelName, occaJson props) {
  return occaDeviceBuildKernel(occaGetDevice(), filename, kernelName, props);
}

occaKernel occaBuildKernelFromString(const char* source, const char* kernelName, occaJson props) {
  return occaDeviceBuildKernelFromString(occaGetDevice(), source, kernelName, props);
}

occaKernel occaBuildKernelFromBinary(const char* filename, const char* kernelName, occaJson props) {
  return occaDeviceBuildKernelFromBinary(occaGetDevice(), filename, kernelName, props);
}

occaMemory occaMalloc(occaUDim_t bytes, const void* src, occaJson props) {
  return occaDeviceMalloc(occaGetDevice(), bytes, src, props);
}

occaMemory occaTypedMalloc(occaUDim_t entries, occaDtype dtype, const void* src, occaJson props) {
  return occaDeviceTypedMalloc(occaGetDevice(), entries, dtype, src, props);
}

occaMemory occaWrapMemory(const void* ptr, occaUDim_t bytes, occaJson props) {
  return occaDeviceWrapMemory(occaGetDevice(), ptr, bytes, props);
}

occaMemory occaTypedWrapMemory(const void* ptr, occaUDim_t entries, occaDtype dtype,
                               occaJson props) {
  return occaDeviceTypedWrapMemory(occaGetDevice(), ptr, entries, dtype, props);
}

occaMemoryPool occaCreateMemoryPool(occaJson props) {
  return occaDeviceCreateMemoryPool(occaGetDevice(), props);
}

occaDevice occaCreateDevice(occaType info) {
  return guarded([&] {
    return info.type == OCCA_STRING ? occaCreateDeviceFromString(info.value.ptr)
                                    : owned(occa::device(object<occa::json>(info)));
  });
}

occaDevice occaCreateDeviceFromString(const char* info) {
  return guarded([&] { return owned(occa::device(text(info))); });
}

bool occaDeviceIsInitialized(occaDevice device) {
  return guarded([&] { return handle<occa::device>(device).isInitialized(); });
}

const char* occaDeviceMode(occaDevice device) {
  return guarded([&] { return handle<occa::device>(device).mode().c_str(); });
}

const char* occaDeviceArch(occaDevice device) {
  return guarded([&] { return handle<occa::device>(device).arch().c_str(); });
}

occaJson occaDeviceGetProperties(occaDevice device) {
  return guarded([&] { return borrowed(handle<occa::device>(device).properties()); });
}

occaJson occaDeviceGetKernelProperties(occaDevice device) {
  return guarded([&] { return borrowed(handle<occa::device>(device).kernelProperties()); });
}

occaJson occaDeviceGetMemoryProperties(occaDevice device) {
  return guarded([&] { return borrowed(handle<occa::device>(device).memoryProperties()); });
}

occaJson occaDeviceGetStreamProperties(occaDevice device) {
  return guarded([&] { return borrowed(handle<occa::device>(device).streamProperties()); });
}

occaUDim_t occaDeviceMemorySize(occaDevice device) {
  return guarded([&] { return handle<occa::device>(device).memorySize(); });
}

occaUDim_t occaDeviceMemoryAllocated(occaDevice device) {
  return guarded([&] { return handle<occa::device>(device).memoryAllocated(); });
}

bool occaDeviceHasSeparateMemorySpace(occaDevice device) {
  return guarded([&] { return handle<occa::device>(device).hasSeparateMemorySpace(); });
}

void occaDeviceFinish(occaDevice device) {
  guarded([&] { handle<occa::device>(device).finish(); });
}

void occaDeviceFinishAll(occaDevice device) {
  guarded([&] { handle<occa::device>(device).finishAll(); });
}

occaStream occaDeviceCreateStream(occaDevice device, occaJson props) {
  return guarded(
      [&] { return owned(handle<occa::device>(device).createStream(occa::c::props(props))); });
}

occaStream occaDeviceGetStream(occaDevice device) {
  return guarded([&] { return owned(handle<occa::device>(device).getStream()); });
}

void occaDeviceSetStream(occaDevice device, occaStream stream) {
  guarded([&] { handle<occa::device>(device).setStream(handle<occa::stream>(stream)); });
}

occaStreamTag occaDeviceTagStream(occaDevice device) {
  return guarded([&] { return owned(handle<occa::device>(device).tagStream()); });
}

void occaDeviceWaitForTag(occaDevice /*device*/, occaStreamTag tag) { occaWaitForTag(tag); }

double occaDeviceTimeBetweenTags(occaDevice device, occaStreamTag startTag, occaStreamTag endTag) {
  return guarded([&] {
    return handle<occa::device>(device).timeBetween(handle<occa::streamTag>(startTag),
                                                    handle<occa::streamTag>(endTag));
  });
}

occaKernel occaDeviceBuildKernel(occaDevice device, const char* filename, const char* kernelName,
                                 occaJson props) {
  return guarded([&] {
    return owned(handle<occa::device>(device).buildKernel(text(filename), text(kernelName),
                                                          occa::c::props(props)));
  });
}

occaKernel occaDeviceBuildKernelFromString(occaDevice device, const char* source,
                                           const char* kernelName, occaJson props) {
  return guarded([&] {
    return owned(handle<occa::device>(device).buildKernelFromString(text(source), text(kernelName),
                                                                    occa::c::props(props)));
  });
}

occaKernel occaDeviceBuildKernelFromBinary(occaDevice device, const char* filename,
                                           const char* kernelName, occaJson props) {
  return guarded([&] {
    return owned(handle<occa::device>(device).buildKernelFromBinary(
        text(filename), text(kernelName), occa::c::props(props)));
  });
}

occaMemory occaDeviceMalloc(occaDevice device, occaUDim_t bytes, const void* src, occaJson props) {
  return occaDeviceTypedMalloc(device, bytes, occaDtypeByte, src, props);
}

occaMemory occaDeviceTypedMalloc(occaDevice device, occaUDim_t entries, occaDtype dtype,
                                 const void* src, occaJson props) {
  return guarded([&] {
    return owned(handle<occa::device>(device).malloc(entries, object<occa::dtype_t>(dtype), src,
                                                     occa::c::props(props)));
  });
}

occaMemory occaDeviceWrapMemory(occaDevice device, const void* ptr, occaUDim_t bytes,
                                occaJson props) {
  return occaDeviceTypedWrapMemory(device, ptr, bytes, occaDtypeByte, props);
}

occaMemory occaDeviceTypedWrapMemory(occaDevice device, const void* ptr, occaUDim_t entries,
                                     occaDtype dtype, occaJson props) {
  return guarded([&] {
    return owned(handle<occa::device>(device).wrapMemory(ptr, entries, object<occa::dtype_t>(dtype),
                                                         occa::c::props(props)));
  });
}

occaMemoryPool occaDeviceCreateMemoryPool(occaDevice device, occaJson props) {
  return guarded(
      [&] { return owned(handle<occa::device>(device).createMemoryPool(occa::c::props(props))); });
}

void occaStreamFinish(occaStream stream) {
  guarded([&] { handle<occa::stream>(stream).finish(); });
}

void* occaStreamUnwrap(occaStream stream) {
  return guarded([&] { return handle<occa::stream>(stream).unwrap(); });
}
