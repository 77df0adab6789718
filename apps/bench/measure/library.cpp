#include "bench/measure/library.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include "kiln/error.hpp"

namespace kiln::bench {

Library::Library(std::string name, const std::vector<std::string>& files) : name_(std::move(name)) {
  std::string reason;
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (reason.empty()) reason = dlerror();
  }
  throw Error(ErrorKind::unavailable, fmt::format("cannot load {}: {}", name_, reason));
}

void* Library::symbol(const std::string& name) const {
  void* address = dlsym(handle_, name.c_str());
  if (address == nullptr) {
    throw Error(ErrorKind::unavailable, fmt::format("this build of {} lacks {}", name_, name));
  }
  return address;
}

Stopwatch default_stream_stopwatch(const Library& library, const std::string& prefix) {
  return [library, prefix](const Action& action) {
    const auto event_call = [&](const std::string& name, auto... arguments) {
      if (const int status = library.call(prefix + name, arguments...); status != 0) {
        throw Error(ErrorKind::device, fmt::format("{}{} failed: status {}", prefix, name, status));
      }
    };
    void* const default_stream = nullptr;
    void* start = nullptr;
    void* stop = nullptr;
    event_call("EventCreate", &start);
    event_call("EventCreate", &stop);
    event_call("EventRecord", start, default_stream);
    action();
    event_call("EventRecord", stop, default_stream);
    event_call("EventSynchronize", stop);
    float milliseconds = 0;
    event_call("EventElapsedTime", &milliseconds, start, stop);
    event_call("EventDestroy", start);
    event_call("EventDestroy", stop);
    return milliseconds * 1e-3;
  };
}

}  // namespace kiln::bench
