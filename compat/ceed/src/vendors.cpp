// What libCEED's interface promises in terms of a vendor's own runtime.
#include <dlfcn.h>

#include <map>
#include <mutex>

#include "kiln/interop.hpp"
#include "library.hpp"

namespace kiln::ceed {

bool join_default_stream(const Device& device) {
  void* stream = nullptr;
  if (device.backend() == "cuda") stream = reinterpret_cast<void*>(1);  // CU_STREAM_LEGACY
  // Older releases of HIP have no such handle, but an ordinary stream takes turns with the default
  // one. A program that does not link HIP has no work there.
  if (void* create = device.backend() == "hip" ? dlsym(RTLD_DEFAULT, "hipStreamCreate") : nullptr) {
    static std::mutex mutex;
    static std::map<std::string, void*> streams;
    const std::scoped_lock lock(mutex);
    void*& known = streams[device.name()];
    const auto current = make_current(device);
    if (known == nullptr) reinterpret_cast<int (*)(void**)>(create)(&known);
    stream = known;
  }
  if (stream != nullptr) device.set_stream(device.wrap_stream(stream));
  return stream != nullptr;
}

std::function<void(void*)> vendor_free(const Device& device) {
  // Whoever allocated the array has the vendor's library loaded already.
  void* function = nullptr;
  if (device.backend() == "hip") function = dlsym(RTLD_DEFAULT, "hipFree");
  if (void* driver = device.backend() == "cuda" ? dlopen("libcuda.so.1", RTLD_LAZY) : nullptr) {
    function = dlsym(driver, "cuMemFree_v2");
  }
  check(function != nullptr, CEED_ERROR_UNSUPPORTED,
        "Kiln cannot free another library's memory on {}: use CEED_USE_POINTER or "
        "CEED_COPY_VALUES, not CEED_OWN_POINTER",
        device.name());
  return [device, function](void* address) {
    device.finish();
    const auto current = make_current(device);
    reinterpret_cast<int (*)(void*)>(function)(address);
  };
}

}  // namespace kiln::ceed
