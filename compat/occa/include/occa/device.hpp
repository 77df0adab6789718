#pragma once
#include <occa/kernel.hpp>
#include <occa/memory.hpp>

namespace occa {

class stream : public detail::Handle {
 public:
  using Handle::Handle;

  void finish();
  /// The address of the back end's handle, such as a `CUstream*`; for `dpcpp`, the `sycl::queue*`.
  [[nodiscard]] void* unwrap();
};

/// A point in a stream.
class streamTag : public detail::Handle {
 public:
  using Handle::Handle;

  void wait() const;
  [[nodiscard]] void* unwrap();
};

/// A device, chosen by properties such as "{mode: 'CUDA', device_id: 0}". If the mode is unknown
/// or has no device here, a notice goes to standard error and the mode is `Serial`.
class device : public detail::Handle {
 public:
  constexpr device() noexcept = default;
  device(const json& props) { setup(props); }
  device(const std::string& props) { setup(props); }
  /// A null pointer gives an empty handle.
  device(const char* props) {
    if (props != nullptr) setup(props);
  }
  device(jsonInitializerList props) { setup(props); }

  void setup(const json& props);
  void setup(const std::string& props) { setup(json::parse(props)); }
  void setup(const char* props) { setup(json::parse(props)); }
  void setup(jsonInitializerList props) { setup(json(props)); }

  [[nodiscard]] const std::string& arch() const;
  [[nodiscard]] hash_t hash() const;
  [[nodiscard]] bool hasSeparateMemorySpace() const;
  [[nodiscard]] udim_t memorySize() const;
  [[nodiscard]] udim_t memoryAllocated() const;
  [[nodiscard]] udim_t maxMemoryAllocated() const;
  /// The address of the back end's context, as `stream::unwrap` gives that of a stream.
  [[nodiscard]] void* unwrap();

  // The defaults from `settings()` and the device's properties, with `props` laid over them.
  [[nodiscard]] const json& kernelProperties() const;
  [[nodiscard]] const json& memoryProperties() const;
  [[nodiscard]] const json& streamProperties() const;
  [[nodiscard]] json kernelProperties(const json& props) const;
  [[nodiscard]] json memoryProperties(const json& props) const;
  [[nodiscard]] json streamProperties(const json& props) const;

  /// Waits for the current stream.
  void finish() const;
  void finishAll() const;
  stream createStream(const json& props = json()) const;
  /// `address` is what `stream::unwrap` would give.
  stream wrapStream(void* address, const json& props = json()) const;
  [[nodiscard]] stream getStream() const;
  void setStream(const stream& queue) const;
  streamTag tagStream() const;
  void waitFor(const streamTag& tag) const { tag.wait(); }
  /// In seconds.
  [[nodiscard]] double timeBetween(const streamTag& start, const streamTag& end) const;

  /// With `build/compile_only`, these two fill the cache and give an empty handle that has a
  /// `hash`.
  kernel buildKernel(const std::string& filename, const std::string& name,
                     const json& props = json()) const;
  kernel buildKernelFromString(const std::string& source, const std::string& name,
                               const json& props = json()) const;
  kernel buildKernelFromBinary(const std::string& filename, const std::string& name,
                               const json& props = json()) const;

  /// No entries give an empty handle. Without a source, the content is uninitialised.
  memory malloc(dim_t entries, const dtype_t& type, const void* source = nullptr,
                const json& props = json()) const;
  memory malloc(dim_t entries, const dtype_t& type, const memory& source,
                const json& props = json()) const;
  memory malloc(dim_t entries, const dtype_t& type, const json& props) const {
    return malloc(entries, type, nullptr, props);
  }

  template <class T = void>
  memory malloc(dim_t entries, const void* source = nullptr, const json& props = json()) const {
    return malloc(entries, detail::entry_dtype<T>(), source, props);
  }
  template <class T = void>
  memory malloc(dim_t entries, const memory& source, const json& props = json()) const {
    return malloc(entries, detail::entry_dtype<T>(), source, props);
  }
  template <class T = void>
  memory malloc(dim_t entries, const json& props) const {
    return malloc(entries, detail::entry_dtype<T>(), nullptr, props);
  }

  /// Borrows memory that another library allocated on this device.
  memory wrapMemory(const void* address, dim_t entries, const dtype_t& type,
                    const json& props = json()) const;
  template <class T = void>
  memory wrapMemory(const T* address, dim_t entries, const json& props = json()) const {
    return wrapMemory(address, entries, detail::entry_dtype<T>(), props);
  }

  memoryPool createMemoryPool(const json& props = json()) const;
};

std::ostream& operator<<(std::ostream& out, const device& handle);
std::ostream& operator<<(std::ostream& out, const stream& handle);

/// Whether the mode has a device on this machine.
[[nodiscard]] bool modeIsEnabled(const std::string& mode);
[[nodiscard]] int getDeviceCount(const json& props);
[[nodiscard]] inline int getDeviceCount(const std::string& props) {
  return getDeviceCount(json::parse(props));
}
[[nodiscard]] inline int getDeviceCount(const char* props) {
  return getDeviceCount(json::parse(props));
}
[[nodiscard]] inline int getDeviceCount(jsonInitializerList props) {
  return getDeviceCount(json(props));
}
void printModeInfo();

}  // namespace occa
