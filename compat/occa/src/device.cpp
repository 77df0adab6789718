#include "occa/device.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <ostream>

#include "occa/current_device.hpp"
#include "occa/utils.hpp"
#include "state.hpp"

namespace occa {

using namespace detail;

namespace {

kiln::BackendStatus probe(const Mode& mode) {
  const strVector known = kiln::backend_names();
  if (std::count(known.begin(), known.end(), mode.backend) == 0) {
    return {.absence = "Kiln has no such back end; `kiln modes` lists those that it has"};
  }
  return adapted([&] { return kiln::probe_backend(mode.backend); });
}

Mode available_mode(const json& props) {
  if (!props["mode"].isString()) {
    throw exception(
        fmt::format("a device needs a mode, as in {{mode: 'Serial'}}, but got {}", props.dump(0)));
  }
  Mode mode = mode_named(props["mode"].string());
  if (mode.is_cpu) return mode;
  const kiln::BackendStatus status = probe(mode);
  if (!status.devices.empty()) return mode;
  print(Channel::error, fmt::format("kiln: using mode Serial, since mode {} is not available: {}\n",
                                    mode.name, status.absence));
  return mode_named("Serial");
}

/// What `unwrap` gives for one of Kiln's native handles. Those of SYCL are addresses already.
template <class State>
void* unwrapped(State& state, const Mode& mode, void* native) {
  state.native = native;
  return native == nullptr || mode.backend == "sycl" ? native : &state.native;
}

stream make_stream(DeviceState& owner, kiln::Stream queue, const json& props) {
  const auto state = make_state<StreamState>(owner, props);
  state->stream = std::move(queue);
  return Access::handle<stream>(state);
}

const kiln::Device& kiln_device(const device& handle) {
  return *state_of<DeviceState>(handle).device;
}

json layered(const device& handle, const char* block, const json& props) {
  const DeviceState& state = state_of<DeviceState>(handle);
  return state.props[block] + for_mode(props, state.mode);
}

}  // namespace

void device::setup(const json& props) {
  if (props.isString()) return setup(props.string());
  const json& defaults = settings();
  const auto state = std::make_shared<DeviceState>();
  const Mode& mode = state->mode = available_mode(defaults["device"] + props);
  const json mode_defaults = for_mode(defaults, mode);
  state->props = for_mode(mode_defaults["device"], mode) + for_mode(props, mode);
  state->props["mode"] = mode.name;
  for (const char* block : {"kernel", "memory", "stream"}) {
    json& target = state->props[block];
    target = for_mode(mode_defaults[block], mode) + for_mode(target, mode);
    target["mode"] = mode.name;
  }
  adapted([&] {
    state->device.emplace(device_name(mode, state->props));
    state->first_stream = state->device->stream();
  });
  state_ = Reference(state);
}

const std::string& device::arch() const { return kiln_device(*this).info().architecture; }
hash_t device::hash() const {
  return isInitialized() ? occa::hash(mode() + ' ' + arch()) : hash_t();
}
bool device::hasSeparateMemorySpace() const {
  return isInitialized() && kiln_device(*this).info().has_separate_memory;
}
udim_t device::memorySize() const {
  return isInitialized() ? kiln_device(*this).info().memory_bytes : 0;
}
udim_t device::memoryAllocated() const {
  return isInitialized() ? kiln_device(*this).allocated_bytes() : 0;
}
udim_t device::maxMemoryAllocated() const {
  return isInitialized() ? kiln_device(*this).peak_allocated_bytes() : 0;
}

void* device::unwrap() {
  auto& state = state_of<DeviceState>(*this);
  return unwrapped(state, state.mode, state.device->native_handle());
}

const json& device::kernelProperties() const { return properties()["kernel"]; }
const json& device::memoryProperties() const { return properties()["memory"]; }
const json& device::streamProperties() const { return properties()["stream"]; }
json device::kernelProperties(const json& props) const { return layered(*this, "kernel", props); }
json device::memoryProperties(const json& props) const { return layered(*this, "memory", props); }
json device::streamProperties(const json& props) const { return layered(*this, "stream", props); }

void device::finish() const {
  if (isInitialized()) adapted([&] { kiln_device(*this).finish(); });
}

void device::finishAll() const {
  if (isInitialized()) adapted([&] { kiln_device(*this).finish_all(); });
}

stream device::createStream(const json& props) const {
  auto& state = state_of<DeviceState>(*this);
  return adapted(
      [&] { return make_stream(state, state.device->create_stream(), streamProperties(props)); });
}

stream device::wrapStream(void* address, const json& props) const {
  auto& state = state_of<DeviceState>(*this);
  if (state.mode.is_cpu) return createStream(props);
  if (address == nullptr) throw exception("wrapStream needs the address of a stream, but got null");
  void* native = state.mode.backend == "sycl" ? address : *static_cast<void**>(address);
  return adapted([&] {
    return make_stream(state, state.device->wrap_stream(native), streamProperties(props));
  });
}

stream device::getStream() const {
  auto& state = state_of<DeviceState>(*this);
  {
    const std::lock_guard lock(state.mutex);
    auto current = Access::handle<stream>(state.current_stream.lock());
    if (current.isInitialized()) return current;
  }
  stream current = make_stream(state, state.device->stream(), streamProperties());
  setStream(current);
  return current;
}

void device::setStream(const stream& queue) const {
  auto& state = state_of<DeviceState>(*this);
  adapted([&] { state.device->set_stream(state_of<StreamState>(queue).stream); });
  const std::lock_guard lock(state.mutex);
  state.current_stream = std::static_pointer_cast<StreamState>(Access::state(queue));
}

streamTag device::tagStream() const {
  auto& state = state_of<DeviceState>(*this);
  const auto tag = make_state<TagState>(state);
  tag->event = adapted([&] { return state.device->record(); });
  return Access::handle<streamTag>(tag);
}

double device::timeBetween(const streamTag& start, const streamTag& end) const {
  return adapted([&] {
    return kiln::seconds_between(state_of<TagState>(start).event, state_of<TagState>(end).event);
  });
}

void StreamState::release() {
  const kiln::Stream freed = std::exchange(stream, {});
  if (owner->device->stream() != freed) return;
  freed.finish();
  owner->device->set_stream(owner->first_stream);
}

void stream::finish() {
  if (isInitialized()) adapted([&] { state_of<StreamState>(*this).stream.finish(); });
}

void* stream::unwrap() {
  auto& state = state_of<StreamState>(*this);
  return unwrapped(state, state.owner->mode, state.stream.native_handle());
}

void streamTag::wait() const {
  if (isInitialized()) adapted([&] { state_of<TagState>(*this).event.wait(); });
}

void* streamTag::unwrap() {
  auto& state = state_of<TagState>(*this);
  return unwrapped(state, state.owner->mode, state.event.native_handle());
}

std::ostream& operator<<(std::ostream& out, const device& handle) {
  return out << handle.properties();
}
std::ostream& operator<<(std::ostream& out, const stream& handle) {
  return out << handle.properties();
}

bool modeIsEnabled(const std::string& mode) { return !probe(mode_named(mode)).devices.empty(); }

int getDeviceCount(const json& props) {
  if (props.isString()) return getDeviceCount(props.string());
  const Mode mode = mode_named(props["mode"].string());
  const std::vector<kiln::DeviceInfo> devices = probe(mode).devices;
  const int platform = mode.has_platforms() ? props.get("platform_id", 0) : 0;
  return static_cast<int>(std::count_if(
      devices.begin(), devices.end(), [&](const auto& info) { return info.platform == platform; }));
}

void printModeInfo() {
  std::string text;
  for (const std::string& backend : kiln::backend_names()) {
    const Mode mode = mode_named(backend);
    const kiln::BackendStatus status = probe(mode);
    if (status.devices.empty()) text += fmt::format("{:8} absent: {}\n", mode.name, status.absence);
    for (const kiln::DeviceInfo& info : status.devices) {
      text +=
          fmt::format("{:8} {}, {} MiB\n", mode.name, info.description, info.memory_bytes >> 20);
    }
  }
  print(Channel::output, text);
}

device host() {
  thread_local device serial;
  if (!serial.isInitialized()) serial.setup(json("mode", "Serial"));
  return serial;
}

device& getDevice() {
  thread_local device current;
  if (!current.isInitialized()) current = host();
  return current;
}

}  // namespace occa
