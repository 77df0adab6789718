#include "kiln/device.hpp"

#include <algorithm>
#include <cctype>

#include "kiln/interop.hpp"
#include "runtime/gpus.hpp"
#include "runtime/program.hpp"
#include "runtime/state.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

using detail::Hardware;

/// "BACKEND[:[PLATFORM.]INDEX][@PART/PARTS]", or "BACKEND:current"
struct DeviceName {
  const backend::Backend* backend = nullptr;
  int index = 0;
  int part = 0;
  int parts = 0;  ///< 0 for the whole device.

  [[nodiscard]] std::string text() const {
    std::string name(backend->name);
    if (!backend->is_host) name += fmt::format(":{}", index);
    if (parts != 0) name += fmt::format("@{}/{}", part, parts);
    return name;
  }
};

[[noreturn]] void fail_after_fork(std::string_view name) {
  fail(ErrorKind::unavailable,
       "{} cannot be used in a child of fork(), because the parent has started its driver; use the "
       "device cpu, or start the child afresh (in Python, by the method 'spawn')",
       name);
}

/// Starts the back end's driver, which every other call to it needs.
int count_devices(const backend::Backend& backend) {
  // For each back end, 1 more than the fork depth at which it started; 0 if it has not.
  static auto* const starts = new std::atomic<int>[backend::all().size()]();
  std::atomic<int>& start = starts[&backend - backend::all().data()];
  const int here = detail::fork_depth() + 1;
  if (start != 0 && start != here && !backend.survives_fork) fail_after_fork(backend.name);
  const int count = backend.count_devices();
  start = here;
  return count;
}

DeviceInfo describe(const backend::Backend& backend, int index);

int current_index(const backend::Backend& backend) {
  require(backend.current_device != nullptr, "{} has no current device; give its index",
          backend.name);
  try {
    count_devices(backend);
  } catch (const Error&) {
    return 0;  // Opening it gives the reason.
  }
  return backend.current_device();
}

/// The index, among all of a back end's devices, of one platform's device.
int index_on_platform(const backend::Backend& backend, int platform, int index) {
  int seen = 0;
  for (int candidate = 0; candidate < count_devices(backend); ++candidate) {
    if (describe(backend, candidate).platform == platform && seen++ == index) return candidate;
  }
  fail(ErrorKind::unavailable, "device '{}:{}.{}' is not available: that platform has {} devices",
       backend.name, platform, index, seen);
}

DeviceName parse_name(std::string_view text) {
  const auto number = [text](std::string_view digits) {
    const std::uint64_t value = parse_count(digits).value_or(UINT64_MAX);
    require(value <= 1'000'000,
            "'{}' is not a device's name; they look like cpu, cuda:1, or cpu@0/2 for a part", text);
    return static_cast<int>(value);
  };
  const std::size_t at = text.find('@');
  const std::string_view whole = text.substr(0, at);
  const std::size_t colon = whole.find(':');
  DeviceName name{&backend::find(whole.substr(0, colon))};
  if (whole.substr(name.backend->name.size()) == ":current") {
    name.index = current_index(*name.backend);
  } else if (colon != std::string_view::npos) {
    const std::string_view index = whole.substr(colon + 1);
    const std::size_t dot = index.find('.');
    name.index = dot == std::string_view::npos
                     ? number(index)
                     : index_on_platform(*name.backend, number(index.substr(0, dot)),
                                         number(index.substr(dot + 1)));
  }
  if (at != std::string_view::npos) {
    const std::string_view share = text.substr(at + 1);
    const std::size_t slash = share.find('/');
    name.part = number(share.substr(0, slash));
    name.parts = number(slash == std::string_view::npos ? "" : share.substr(slash + 1));
    require(name.part < name.parts, "device '{}': the parts are numbered from 0, and there are {}",
            text, name.parts);
  }
  return name;
}

std::unique_ptr<backend::Driver> open_driver(const DeviceName& name) {
  try {
    const int count = count_devices(*name.backend);
    if (name.index >= count) {
      fail(ErrorKind::unavailable, "the last index on this machine is {}", count - 1);
    }
    return name.backend->open(name.index);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    fail(ErrorKind::unavailable, "device '{}:{}' is not available: {}", name.backend->name,
         name.index, error.what());
  }
}

std::shared_ptr<Hardware> make_hardware(const backend::Backend& backend, std::string name,
                                        std::unique_ptr<backend::Driver> driver,
                                        void* native_queue = nullptr) {
  auto hardware = std::make_shared<Hardware>();
  hardware->backend = &backend;
  hardware->name = std::move(name);
  hardware->driver = std::move(driver);
  hardware->info = hardware->driver->info();
  hardware->compiler = hardware->driver->compiler();
  hardware->first_queue = hardware->driver->open_queue(native_queue);
  if (!backend.is_host) hardware->memory_space = hardware.get();
  return hardware;
}

std::shared_ptr<Hardware> open_hardware(const DeviceName& name);

std::shared_ptr<Hardware> open_anew(const DeviceName& name) {
  if (name.parts == 0) return make_hardware(*name.backend, name.text(), open_driver(name));
  const std::shared_ptr<Hardware> whole = open_hardware({name.backend, name.index});
  std::unique_ptr<backend::Driver> driver;
  if (name.parts <= whole->info.compute_units) driver = whole->driver->part(name.part, name.parts);
  if (!driver) {
    fail(ErrorKind::unavailable, "{}, with {} compute units, cannot be split into {} parts",
         whole->name, whole->info.compute_units, name.parts);
  }
  return make_hardware(*name.backend, name.text(), std::move(driver));
}

std::shared_ptr<Hardware> open_hardware(const DeviceName& name) {
  if (name.backend->is_host) return open_anew(name);
  // Accelerators stay open to the end of the process: opening is slow, and their drivers may
  // already be gone when static objects are destroyed.
  static auto& opened = *new std::map<std::string, std::shared_ptr<Hardware>>;
  static std::recursive_mutex mutex;
  const std::lock_guard lock(mutex);
  std::shared_ptr<Hardware>& hardware = opened[name.text()];
  if (!hardware) hardware = open_anew(name);
  hardware->require_own();
  return hardware;
}

DeviceInfo describe(const backend::Backend& backend, int index) {
  return backend.describe != nullptr ? backend.describe(index)
                                     : open_hardware({&backend, index})->info;
}

std::shared_ptr<detail::DeviceState> make_state(std::shared_ptr<Hardware> hardware) {
  auto state = std::make_shared<detail::DeviceState>();
  state->programs = std::make_shared<detail::ProgramMemo>();
  state->stream = std::make_shared<detail::StreamState>();
  state->stream->hardware = hardware;
  state->hardware = std::move(hardware);
  return state;
}

std::string locate_compiler(const backend::Backend& backend, int index) {
  return backend.locate_compiler != nullptr
             ? backend.locate_compiler()
             : open_hardware({&backend, index})->compiler->locate("");
}

/// The indices of the GPUs that can run Kiln's solvers.
std::vector<int> gpus_of(const backend::Backend& backend) {
  std::vector<int> gpus;
  try {
    for (int index = 0; index < count_devices(backend); ++index) {
      const bool has_doubles = backend.has_doubles == nullptr || backend.has_doubles(index);
      if (has_doubles && describe(backend, index).is_gpu) gpus.push_back(index);
    }
  } catch (const Error&) {
    return {};  // Opening a device by name, or `probe_backend`, gives the reason.
  }
  return gpus;
}

/// The same for a program that names no device: none if only the CPU has a compiler.
std::vector<int> default_gpus(const backend::Backend& backend) {
  if (backend.may_have_gpu == nullptr || !backend.may_have_gpu()) return {};
  std::vector<int> gpus = gpus_of(backend);
  if (!gpus.empty() && locate_compiler(backend, gpus.front()).empty() &&
      !locate_compiler(backend::find("cpu"), 0).empty()) {
    gpus.clear();
  }
  return gpus;
}

std::shared_ptr<Hardware> open_best() {
  for (const backend::Backend& backend : backend::all()) {
    try {
      const std::vector<int> gpus = default_gpus(backend);
      if (!gpus.empty()) return open_hardware({&backend, gpus.front()});
    } catch (const Error&) {
      continue;  // Nobody asked for it.
    }
  }
  return open_hardware({&backend::find("cpu")});
}

std::shared_ptr<Hardware> open_default() {
  const std::string name = environment_variable("KILN_DEVICE");
  if (name.empty()) return open_best();
  try {
    return open_hardware(parse_name(name));
  } catch (const Error& error) {
    fail(error.kind(), "KILN_DEVICE: {}", error.what());
  }
}

}  // namespace

void Hardware::require_own() const {
  if (is_inherited()) fail_after_fork(name);
}

std::optional<Device> detail::gpu_in_turn(std::string_view backend, int turn) {
  for (const backend::Backend& candidate : backend::all()) {
    if (!backend.empty() && &candidate != &backend::find(backend)) continue;
    const std::vector<int> gpus = backend.empty() ? default_gpus(candidate) : gpus_of(candidate);
    if (gpus.empty()) continue;
    return Access::device(make_state(open_hardware({&candidate, gpus[turn % gpus.size()]})));
  }
  return std::nullopt;
}

const backend::Backend& backend::find(std::string_view name) {
  const auto same_letter = [](char wanted, unsigned char given) {
    return wanted == std::tolower(given);
  };
  for (const Backend& backend : all()) {
    if (std::ranges::equal(backend.name, name, same_letter)) return backend;
  }
  fail(ErrorKind::invalid_argument, "unknown device '{}'; the back ends are {}", name,
       join(backend_names(), ", "));
}

Device::Device() : Device(std::string_view()) {}

Device::Device(std::string_view name)
    : state_(make_state(name.empty() ? open_default() : open_hardware(parse_name(name)))) {}

Device Device::from_native_stream(std::string_view backend, void* native_handle) {
  const backend::Backend& found = backend::find(backend);
  require(found.adopt != nullptr, "on {}, open the device by name and call wrap_stream",
          found.name);
  require(native_handle != nullptr, "cannot adopt a null stream");
  count_devices(found);
  static std::atomic<int> count = 0;
  return Device(make_state(make_hardware(found, fmt::format("{}:adopted-{}", found.name, count++),
                                         found.adopt(native_handle), native_handle)));
}

std::optional<Device> Device::try_open(std::string_view name) {
  try {
    return Device(name);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::unavailable) throw;
    return std::nullopt;
  }
}

bool Device::operator==(const Device& other) const noexcept { return name() == other.name(); }

const std::string& Device::name() const noexcept { return state_->hardware->name; }

std::string_view Device::backend() const noexcept { return state_->hardware->backend->name; }

const DeviceInfo& Device::info() const noexcept { return state_->hardware->info; }

void* Device::native_handle() const { return state_->hardware->driver->native_handle(); }

std::shared_ptr<void> make_current(const Device& device) {
  const Hardware& hardware = *detail::Access::state(device)->hardware;
  hardware.require_own();
  return hardware.driver->make_current();
}

std::vector<Device> Device::partition(int parts) const {
  require(parts >= 1, "cannot split a device into {} parts", parts);
  require(name().find('@') == std::string::npos, "{} is already a part of a device", name());
  std::vector<Device> devices;
  while (std::ssize(devices) < parts) {
    devices.emplace_back(fmt::format("{}@{}/{}", name(), devices.size(), parts));
  }
  return devices;
}

std::vector<std::string> backend_names() {
  std::vector<std::string> names;
  for (const backend::Backend& backend : backend::all()) names.emplace_back(backend.name);
  return names;
}

BackendStatus probe_backend(std::string_view name) {
  const backend::Backend& backend = backend::find(name);
  BackendStatus status;
  try {
    for (int index = 0; index < count_devices(backend); ++index) {
      status.devices.push_back(describe(backend, index));
    }
    status.compiler = locate_compiler(backend, 0);
  } catch (const Error& error) {
    status.absence = error.what();
  }
  return status;
}

}  // namespace kiln
