// What libCEED's interface promises in terms of a vendor's own runtime.
#include <dlfcn.h>

#include <map>
#include <mutex>

#include "kiln/interop.hpp"
#include "library.hpp"

namespace kiln::ceed {
namespace {

/// A function of CUDA's driver, or of a HIP runtime that the program links; or null.
template <class... Parameters>
auto vendors(const Device& device, const char* name) {
  void* function = device.backend() == "hip" ? dlsym(RTLD_DEFAULT, name) : nullptr;
  if (void* driver = device.backend() == "cuda" ? dlopen("libcuda.so.1", RTLD_LAZY) : nullptr) {
    function = dlsym(driver, name);
  }
  return reinterpret_cast<int (*)(Parameters...)>(function);
}

}  // namespace

void select_device(const Device& device) {
  std::shared_ptr<void> lent = make_current(device);
  if (const auto get = vendors<void**>(device, "cuCtxGetCurrent")) {
    // CUDA's runtime keeps its current device as the driver's current context.
    void* context = nullptr;
    get(&context);
    lent.reset();
    vendors<void*>(device, "cuCtxSetCurrent")(context);
  } else if (const auto set = vendors<int>(device, "hipSetDevice")) {
    int index = 0;
    vendors<int*>(device, "hipGetDevice")(&index);
    lent.reset();
    set(index);
  }
}

bool join_default_stream(const Device& device) {
  void* stream = nullptr;
  if (device.backend() == "cuda") stream = reinterpret_cast<void*>(1);  // CU_STREAM_LEGACY
  // Older releases of HIP have no such handle, but an ordinary stream takes turns with the default
  // one. A program that does not link HIP has no work there.
  if (const auto create = vendors<void**>(device, "hipStreamCreate")) {
    static std::mutex mutex;
    static std::map<std::string, void*> streams;
    const std::scoped_lock lock(mutex);
    void*& known = streams[device.name()];
    const auto current = make_current(device);
    if (known == nullptr) create(&known);
    stream = known;
  }
  if (stream != nullptr) device.set_stream(device.wrap_stream(stream));
  return stream != nullptr;
}

std::function<void(void*)> vendor_free(const Device& device) {
  // Whoever allocated the array has the vendor's library loaded already.
  const auto function =
      vendors<void*>(device, device.backend() == "cuda" ? "cuMemFree_v2" : "hipFree");
  check(function != nullptr, CEED_ERROR_UNSUPPORTED,
        "Kiln cannot free another library's memory on {}: use CEED_USE_POINTER or "
        "CEED_COPY_VALUES, not CEED_OWN_POINTER",
        device.name());
  return [device, function](void* address) {
    device.finish();
    const auto current = make_current(device);
    function(address);
  };
}

}  // namespace kiln::ceed
