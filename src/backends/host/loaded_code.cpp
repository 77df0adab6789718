#include "backends/host/loaded_code.hpp"

#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <utility>

#include "backends/host/threads.hpp"
#include "support/fail.hpp"
#include "support/files.hpp"
#include "support/hash.hpp"
#include "support/text.hpp"

namespace kiln::backend {
namespace {

void* open_object(const std::string& path) {
  void* handle = nullptr;
  with_short_spins([&] { handle = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL); });
  return handle;
}

/// Null if no folder can take the file, or if programs may not run from it.
void* open_through_file(const std::string& bytes) {
  try {
    const TemporaryFolder folder;
    // A profiler or debugger needs the file to stay.
    const std::string dump = environment_variable("KILN_DUMP_DIR");
    const std::string path =
        dump.empty() ? folder.file("kernel.so") : fmt::format("{}/{}.so", dump, hash_of(bytes));
    if (!is_regular_file(path)) write_file(path, bytes);
    return open_object(path);
  } catch (const Error&) {
    return nullptr;
  }
}

template <std::size_t>
using Pointer = void*;

/// The callee reads as many arguments as it declares, and the caller removes them all.
template <std::size_t... Index>
void call_with_pointers(void* function, std::span<void* const> leading, const Call& call,
                        std::index_sequence<Index...> /*indices*/) {
  std::array<void*, sizeof...(Index)> pointers{};
  std::size_t count = std::ranges::copy(leading, pointers.begin()).out - pointers.begin();
  for (std::size_t i = 0; i < call.arguments.size(); ++i) {
    void* argument = call.arguments[i];
    pointers[count++] = call.slots[i].is_pointer ? *static_cast<void**>(argument) : argument;
  }
  reinterpret_cast<void (*)(Pointer<Index>...)>(function)(pointers[Index]...);
}

}  // namespace

LoadedCode::LoadedCode(const std::string& bytes) : handle_(open_through_file(bytes)) {
  if (handle_ != nullptr) return;
  // The loader knows objects by their paths, so the descriptor stays open while this one is loaded.
  descriptor_ = memfd_create("kiln kernel", MFD_CLOEXEC);
  if (write(descriptor_, bytes.data(), bytes.size()) == std::ssize(bytes)) {
    handle_ = open_object(fmt::format("/proc/self/fd/{}", descriptor_));
  }
  if (handle_ != nullptr) return;
  close(descriptor_);
  const char* reason = dlerror();
  fail(ErrorKind::compilation, "cannot load a compiled kernel: {}",
       reason != nullptr ? reason : "there is nowhere to put it; set TMPDIR");
}

LoadedCode::~LoadedCode() {
  if (!unloads_) return;
  dlclose(handle_);
  if (descriptor_ < 0) return;
  // An object that cannot be unloaded still answers to its path.
  const std::string path = "/proc/self/fd/" + std::to_string(descriptor_);
  if (dlopen(path.c_str(), RTLD_LAZY | RTLD_NOLOAD) == nullptr) close(descriptor_);
}

void* LoadedCode::function(const std::string& name) const {
  void* address = dlsym(handle_, name.c_str());
  Dl_info info{};
  void* owner = nullptr;
  void* own = nullptr;
  if (address == nullptr || dladdr1(address, &info, &owner, RTLD_DL_LINKMAP) == 0) return nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, &own);
  return owner == own ? address : nullptr;
}

void call_native(void* function, std::span<void* const> leading, const Call& call) {
  constexpr std::size_t few = 16;
  constexpr std::size_t most = 260;
  if (leading.size() + call.arguments.size() <= few) {
    call_with_pointers(function, leading, call, std::make_index_sequence<few>());
  } else {
    call_with_pointers(function, leading, call, std::make_index_sequence<most>());
  }
}

}  // namespace kiln::backend
