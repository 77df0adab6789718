#include "kiln/kernel.hpp"

#include <algorithm>

#include "kiln/interop.hpp"
#include "runtime/arguments.hpp"
#include "runtime/capture.hpp"
#include "runtime/host_call.hpp"
#include "runtime/profile.hpp"
#include "runtime/program.hpp"
#include "support/fail.hpp"
#include "support/text.hpp"

namespace kiln {
namespace detail {

struct KernelState {
  struct Entry {
    std::unique_ptr<backend::Function> function;
    std::vector<backend::Slot> slots;
    std::size_t dynamic_shared_bytes = 0;
    std::size_t max_group_size = 0;
    bool has_one_thread = false;
  };

  std::shared_ptr<DeviceState> device;
  std::shared_ptr<Program> program;
  std::string name;
  const okl::KernelInfo* info = nullptr;  ///< Null for a native kernel.
  KernelResources resources;
  std::vector<Entry> entries;

  ~KernelState() { hardware().abandon_if_inherited(entries); }

  [[nodiscard]] const Hardware& hardware() const { return *device->hardware; }
};

}  // namespace detail

namespace {

using detail::KernelState;

const KernelState& state_of(const Kernel& kernel) {
  require(static_cast<bool>(kernel), "this Kernel is empty; make one with Device::build");
  return *detail::Access::state(kernel);
}

KernelState::Entry& add_entry(KernelState& kernel, const std::string& name,
                              std::size_t dynamic_shared_bytes) {
  const detail::Compiled& compiled = kernel.program->compiled;
  backend::EntryPoint point{name, compiled.language, {}, dynamic_shared_bytes, kernel.info};
  if (const auto used = compiled.code.resources.find(name); used != compiled.code.resources.end()) {
    point.resources = used->second;
  }
  if (kernel.info == nullptr) kernel.resources = point.resources;
  KernelState::Entry& entry = kernel.entries.emplace_back();
  entry.function = kernel.program->module->function(point);
  if (!entry.function) {
    fail(ErrorKind::compilation, "'{}' has no kernel '{}'; in C++ it must be extern \"C\"",
         compiled.source_name, name);
  }
  entry.dynamic_shared_bytes = dynamic_shared_bytes;
  entry.max_group_size = entry.function->max_group_size();
  if (entry.max_group_size == 0) entry.max_group_size = kernel.hardware().info.max_group_size;
  return entry;
}

const okl::KernelInfo& find_kernel(const detail::Compiled& compiled, std::string_view name) {
  std::vector<std::string> names;
  for (const okl::KernelInfo& kernel : compiled.kernels) {
    if (kernel.name == name) return kernel;
    names.push_back(kernel.name);
  }
  fail(ErrorKind::compilation, "'{}' has no @kernel '{}'; it has {}", compiled.source_name, name,
       names.empty() ? "none" : join(names, ", "));
}

void add_okl_entries(KernelState& kernel) {
  const detail::Compiled& compiled = kernel.program->compiled;
  const okl::KernelInfo& info = find_kernel(compiled, kernel.name);
  kernel.info = &info;
  kernel.resources = compiled.resources_of(info);
  const std::size_t limit = kernel.hardware().info.shared_memory_bytes;
  if (!compiled.has_host_entries && kernel.resources.shared_bytes > limit) {
    fail(ErrorKind::compilation, "{}: kernel '{}' needs {} bytes of @shared memory, but {} has {}",
         info.place, info.name, kernel.resources.shared_bytes, kernel.hardware().name, limit);
  }
  for (const okl::Entry& described : info.entries) {
    KernelState::Entry& entry = add_entry(kernel, described.name, described.dynamic_shared_bytes);
    entry.has_one_thread = described.has_one_thread;
    if (described.max_group_size != 0) {
      entry.max_group_size = std::min(entry.max_group_size, described.max_group_size);
    }
    for (const auto* list : {&info.parameters, &described.extra}) {
      for (const okl::Parameter& parameter : *list) {
        const std::size_t bytes = parameter.is_pointer ? sizeof(void*) : parameter.size;
        entry.slots.push_back({static_cast<std::uint32_t>(bytes), parameter.is_pointer});
      }
    }
  }
}

void launch_grid(const KernelState& kernel, const KernelState::Entry& entry, backend::Queue& queue,
                 backend::Call call) {
  const auto [x, y, z] = call.group;
  if (static_cast<double>(x) * y * z > static_cast<double>(entry.max_group_size)) {
    fail(ErrorKind::invalid_argument,
         "kernel '{}': a group of {} x {} x {} is larger than the {} that {} allows it",
         kernel.name, x, y, z, entry.max_group_size, kernel.hardware().name);
  }
  if (entry.has_one_thread) call.group = {1, 1, 1};
  try {
    entry.function->launch(queue, call);
  } catch (const Error& error) {
    fail(error.kind(), "kernel '{}', in groups of {} x {} x {}: {}", kernel.name, x, y, z,
         error.what());
  }
}

void run_packed(const KernelState& kernel, backend::Queue& queue, std::span<void* const> addresses,
                std::span<const Argument> given) {
  if (kernel.program->compiled.has_host_entries) {
    const KernelState::Entry& entry = kernel.entries[0];
    entry.function->launch(queue, {.arguments = addresses, .slots = entry.slots, .given = given});
    return;
  }
  kernel.info->plan.run(addresses, [&kernel, &queue](const okl::Launch& launch) {
    const KernelState::Entry& entry = kernel.entries[launch.entry];
    launch_grid(
        kernel, entry, queue,
        {launch.grid, launch.group, entry.dynamic_shared_bytes, launch.arguments, entry.slots});
  });
}

void run_okl(const KernelState& kernel, backend::Queue& queue,
             std::span<const Argument> arguments) {
  const detail::ArgumentPack pack(*kernel.info, kernel.hardware(), arguments);
  run_packed(kernel, queue, pack.addresses(), arguments);
}

void run_native(const KernelState& kernel, backend::Queue& queue, const LaunchSize& size,
                std::span<const Argument> arguments) {
  const detail::ArgumentPack pack(kernel.name, kernel.hardware(), arguments);
  backend::Call call{.dynamic_shared_bytes = size.shared_bytes,
                     .arguments = pack.addresses(),
                     .slots = pack.slots()};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const auto [least, most] = std::minmax(size.groups[axis], size.group_size[axis]);
    if (least == 0) return;
    require(most <= INT32_MAX, "kernel '{}': a launch size of {} is too large", kernel.name, most);
    call.grid[axis] = static_cast<std::uint32_t>(size.groups[axis]);
    call.group[axis] = static_cast<std::uint32_t>(size.group_size[axis]);
  }
  launch_grid(kernel, kernel.entries[0], queue, call);
}

void dispatch(const KernelState& kernel, backend::Queue& queue, const LaunchSize& size,
              std::span<const Argument> arguments) {
  if (kernel.info != nullptr) {
    run_okl(kernel, queue, arguments);
  } else {
    run_native(kernel, queue, size, arguments);
  }
}

void run(const KernelState& kernel, backend::Queue& queue, const LaunchSize& size,
         std::span<const Argument> arguments) {
  if (!detail::is_profiling()) return dispatch(kernel, queue, size, arguments);
  detail::profile_launch(kernel.device->hardware, queue, kernel.name,
                         kernel.program->compiled.source_name,
                         [&] { dispatch(kernel, queue, size, arguments); });
}

void submit_launch(const std::shared_ptr<KernelState>& kernel, const LaunchSize& size,
                   std::span<const Argument> arguments) {
  std::vector<backend::Command>* commands = detail::recording(kernel->hardware());
  if (commands == nullptr) {
    run(*kernel, kernel->device->current_stream()->queue(), size, arguments);
    return;
  }
  if (kernel->info != nullptr) {
    const detail::ArgumentPack checked_now(*kernel->info, kernel->hardware(), arguments);
  }
  commands->emplace_back([kernel, size, kept = std::vector(arguments.begin(), arguments.end())](
                             backend::Queue& queue) { run(*kernel, queue, size, kept); });
}

}  // namespace

Kernel detail::make_kernel(const std::shared_ptr<DeviceState>& device,
                           std::shared_ptr<Program> program, std::string_view name) {
  auto kernel = std::make_shared<KernelState>();
  kernel->device = device;
  kernel->program = std::move(program);
  kernel->name = name;
  if (kernel->program->compiled.language == Language::okl) {
    add_okl_entries(*kernel);
  } else {
    add_entry(*kernel, kernel->name, 0);
  }
  return Access::make<Kernel>(std::move(kernel));
}

bool detail::launch_unchecked(const Kernel& kernel, std::span<void* const> addresses) {
  const KernelState& state = *Access::state(kernel);
  const Hardware& hardware = state.hardware();
  if (hardware.backend->checks_accesses || is_profiling() || recording(hardware) != nullptr) {
    return false;
  }
  run_packed(state, state.device->current_stream()->queue(), addresses, {});
  return true;
}

void detail::call_on_host(const Kernel& kernel, std::span<void* const> addresses) {
  const KernelState& state = *Access::state(kernel);
  run_packed(state, state.device->current_stream()->queue(), addresses, {});
}

const std::string& Kernel::name() const { return state_of(*this).name; }

Device Kernel::device() const { return detail::Access::device(state_of(*this).device); }

KernelResources Kernel::resources() const { return state_of(*this).resources; }

bool may_write(const Kernel& kernel, std::size_t parameter) {
  const okl::KernelInfo* info = state_of(kernel).info;
  if (info == nullptr || parameter >= info->parameters.size()) return true;
  return info->parameters[parameter].is_pointer && !info->parameters[parameter].is_const;
}

void Kernel::launch(std::span<const Argument> arguments) const {
  const KernelState& kernel = state_of(*this);
  require(kernel.info != nullptr || kernel.program->compiled.has_host_entries,
          "native kernel '{}' needs a LaunchSize", kernel.name);
  submit_launch(state_, {}, arguments);
}

void Kernel::launch(const LaunchSize& size, std::span<const Argument> arguments) const {
  require(state_of(*this).info == nullptr, "kernel '{}' is OKL: its loops set its launch size",
          state_->name);
  submit_launch(state_, size, arguments);
}

}  // namespace kiln
