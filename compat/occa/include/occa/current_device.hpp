#pragma once
#include <occa/device.hpp>

// The members of `device`, as functions of the calling thread's current device.
namespace occa {

/// A `Serial` device.
device host();

/// `host()` until `setDevice` is called.
device& getDevice();
inline void setDevice(const device& chosen) { getDevice() = chosen; }
inline void setDevice(const json& props) { getDevice() = device(props); }
inline void setDevice(const std::string& props) { getDevice() = device(props); }
inline void setDevice(const char* props) { getDevice() = device(props); }
inline void setDevice(jsonInitializerList props) { getDevice() = device(props); }
inline const json& deviceProperties() { return getDevice().properties(); }

inline void finish() { getDevice().finish(); }
inline stream createStream(const json& props = json()) { return getDevice().createStream(props); }
inline stream getStream() { return getDevice().getStream(); }
inline void setStream(const stream& queue) { getDevice().setStream(queue); }
inline streamTag tagStream() { return getDevice().tagStream(); }
inline void waitFor(const streamTag& tag) { tag.wait(); }
inline double timeBetween(const streamTag& start, const streamTag& end) {
  return getDevice().timeBetween(start, end);
}

inline kernel buildKernel(const std::string& filename, const std::string& name,
                          const json& props = json()) {
  return getDevice().buildKernel(filename, name, props);
}
inline kernel buildKernelFromString(const std::string& source, const std::string& name,
                                    const json& props = json()) {
  return getDevice().buildKernelFromString(source, name, props);
}
inline kernel buildKernelFromBinary(const std::string& filename, const std::string& name,
                                    const json& props = json()) {
  return getDevice().buildKernelFromBinary(filename, name, props);
}

inline memory malloc(dim_t entries, const dtype_t& type, const void* source = nullptr,
                     const json& props = json()) {
  return getDevice().malloc(entries, type, source, props);
}
template <class T = void>
memory malloc(dim_t entries, const void* source = nullptr, const json& props = json()) {
  return getDevice().malloc<T>(entries, source, props);
}
inline memory wrapMemory(const void* address, dim_t entries, const dtype_t& type,
                         const json& props = json()) {
  return getDevice().wrapMemory(address, entries, type, props);
}
template <class T = void>
memory wrapMemory(const T* address, dim_t entries, const json& props = json()) {
  return getDevice().wrapMemory<T>(address, entries, props);
}
inline memoryPool createMemoryPool(const json& props = json()) {
  return getDevice().createMemoryPool(props);
}

OCCA_UNIT_TAG inline void memcpy(memory destination, const void* source, dim_t count = -1,
                                 dim_t offset = 0, const json& props = json()) {
  destination.copyFrom(source, count, offset, props);
}
OCCA_UNIT_TAG inline void memcpy(void* destination, const memory& source, dim_t count = -1,
                                 dim_t offset = 0, const json& props = json()) {
  source.copyTo(destination, count, offset, props);
}
OCCA_UNIT_TAG inline void memcpy(memory destination, const memory& source, dim_t count = -1,
                                 dim_t destination_offset = 0, dim_t source_offset = 0,
                                 const json& props = json()) {
  destination.copyFrom(source, count, destination_offset, source_offset, props);
}
inline void memcpy(memory destination, const void* source, const json& props) {
  destination.copyFrom(source, props);
}
inline void memcpy(void* destination, const memory& source, const json& props) {
  source.copyTo(destination, props);
}
inline void memcpy(memory destination, const memory& source, const json& props) {
  destination.copyFrom(source, props);
}

inline void free(detail::Handle handle) { handle.free(); }

template <class T>
void* unwrap(T& handle) {
  return handle.unwrap();
}

}  // namespace occa
