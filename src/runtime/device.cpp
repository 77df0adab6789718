#include "kiln/device.hpp"

#include <algorithm>
#include <cctype>

#include "runtime/program.hpp"
#include "runtime/state.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {
namespace {

using detail::Hardware;

/// "BACKEND[:[PLATFORM.]INDEX][@PART/PARTS]"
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

DeviceInfo describe(const backend::Backend& backend, int index);

/// The index, among all of a back end's devices, of one platform's device.
int index_on_platform(const backend::Backend& backend, int platform, int index) {
  int seen = 0;
  for (int candidate = 0; candidate < backend.count_devices(); ++candidate) {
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
  if (colon != std::string_view::npos) {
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
    const int count = name.backend->count_devices();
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

std::shared_ptr<Hardware> open_hardware(const DeviceName& name) {
  // Accelerators stay open to the end of the process: opening is slow, and their drivers may
  // already be gone when static objects are destroyed.
  static auto& opened = *new std::map<std::string, std::shared_ptr<Hardware>>;
  static std::recursive_mutex mutex;
  const std::lock_guard lock(mutex);
  if (const auto found = opened.find(name.text()); found != opened.end()) return found->second;

  std::unique_ptr<backend::Driver> driver;
  if (name.parts == 0) {
    driver = open_driver(name);
  } else {
    const std::shared_ptr<Hardware> whole = open_hardware({name.backend, name.index});
    if (name.parts <= whole->info.compute_units)
      driver = whole->driver->part(name.part, name.parts);
    if (!driver) {
      fail(ErrorKind::unavailable, "{}, with {} compute units, cannot be split into {} parts",
           whole->name, whole->info.compute_units, name.parts);
    }
  }
  std::shared_ptr<Hardware> hardware = make_hardware(*name.backend, name.text(), std::move(driver));
  if (!name.backend->is_host) opened.emplace(hardware->name, hardware);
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

/// The first GPU of a back end, or null.
std::shared_ptr<Hardware> open_gpu(const backend::Backend& backend) {
  if (backend.may_have_gpu == nullptr || !backend.may_have_gpu()) return nullptr;
  try {
    for (int index = 0; index < backend.count_devices(); ++index) {
      if (describe(backend, index).is_gpu) return open_hardware({&backend, index});
    }
  } catch (const Error&) {
    return nullptr;  // Nobody asked for it; `probe_backend` gives the reason.
  }
  return nullptr;
}

/// A GPU, unless only the CPU has a compiler.
std::shared_ptr<Hardware> open_best() {
  const auto can_compile = [](const Hardware& hardware) {
    return !hardware.compiler->locate("").empty();
  };
  std::shared_ptr<Hardware> cpu = open_hardware({&backend::find("cpu")});
  for (const backend::Backend& backend : backend::all()) {
    std::shared_ptr<Hardware> gpu = open_gpu(backend);
    if (gpu && (can_compile(*gpu) || !can_compile(*cpu))) return gpu;
  }
  return cpu;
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
    for (int index = 0; index < backend.count_devices(); ++index) {
      status.devices.push_back(describe(backend, index));
    }
    status.compiler = open_hardware({&backend, 0})->compiler->locate("");
  } catch (const Error& error) {
    status.absence = error.what();
  }
  return status;
}

}  // namespace kiln
