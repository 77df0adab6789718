#include "occa/kernel.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "kiln/cache.hpp"
#include "kiln/write_file.hpp"
#include "occa/utils.hpp"
#include "state.hpp"

namespace occa {

using namespace detail;

namespace {

/// The same for all kernels of a source, and whether it is compiled or loaded.
hash_t hash_of_build(const DeviceState& owner, const kiln::Source& source, json props) {
  return hash(fmt::format("{}\n{}\n{}", owner.device->info().architecture,
                          props.remove("build").dump(0), source.text));
}

/// The folder of `binaryFilename`. Programs copy it to the caches of other nodes, so it holds the
/// entry of Kiln's cache too.
std::filesystem::path folder_of(const hash_t& build) {
  return std::filesystem::path(env::OCCA_CACHE_DIR) / "cache" / build.getString();
}

void take_copied_entry(const hash_t& build) {
  const std::string path = folder_of(build) / "entry";
  std::error_code absent;
  if (std::filesystem::is_regular_file(path, absent)) {
    kiln::add_cache_entry(kiln::Source::from_file(path).text);
  }
}

void announce(const DeviceState& device, const kiln::Source& source, const std::string& name,
              const json& props) {
  const std::string verbose = environment("OCCA_VERBOSE");
  if (props["verbose"] || (!verbose.empty() && verbose != "0" && verbose != "false")) {
    print(Channel::output,
          fmt::format("Building '{}' of {} for {}\n", name, source.name, device.device->name()));
  }
}

kernel make_kernel(DeviceState& owner, kiln::Kernel built, const kiln::Source& source,
                   const json& props, const hash_t& digest) {
  const auto state = make_state<KernelState>(owner, props);
  state->name = built.name();
  state->kernel = std::move(built);
  state->source = source;
  state->hash = digest;
  state->is_native = !props.get("okl/enabled", true);
  state->checks_types = props.get("type_validation", true);
  return Access::handle<kernel>(state);
}

/// Fills the cache, and gives an empty handle that has a hash.
kernel compile_only(const DeviceState& owner, const kiln::Source& source, const json& props,
                    const hash_t& digest) {
  announce(owner, source, "", props);
  std::ignore = kiln::cache_entry(*owner.device, source, build_options(owner.mode, props));
  const auto state = std::make_shared<KernelState>();
  state->is_freed = true;
  state->hash = digest;
  return Access::handle<kernel>(state);
}

kernel build_kernel(const device& target, const kiln::Source& source, const std::string& name,
                    const json& props) {
  auto& state = state_of<DeviceState>(target);
  const json all = target.kernelProperties(props);
  const hash_t digest = hash_of_build(state, source, all);
  try {
    follow_cache_folder();
    take_copied_entry(digest);
    if (all["build/compile_only"]) return compile_only(state, source, all, digest);
    return make_kernel(state, build(state, source, name, all), source, all, digest);
  } catch (const kiln::Error& error) {
    if (error.kind() == kiln::ErrorKind::compilation && all["silent"]) return {};
    throw exception(error.what());
  }
}

template <class ArgumentAt>
void launch_with(const Handle& handle, std::size_t count, const ArgumentAt& argument_at) {
  const auto& state = state_of<KernelState>(handle);
  // Reused, so that a launch allocates nothing; emptied, so that it keeps no memory alive.
  thread_local std::vector<kiln::Argument> list;
  struct Emptier {
    std::vector<kiln::Argument>& arguments;
    ~Emptier() { arguments.clear(); }
  } const scratch{list};
  adapted([&] {
    for (std::size_t i = 0; i < count; ++i) {
      scratch.arguments.push_back(Access::argument(argument_at(i), state.checks_types));
    }
    if (!state.is_native) return state.kernel.launch(scratch.arguments);
    if (state.owner->mode.is_cpu) return state.kernel.launch({}, scratch.arguments);
    if (!state.size)
      throw exception(
          fmt::format("the native kernel '{}' needs setRunDims before a launch", state.name));
    state.kernel.launch(*state.size, scratch.arguments);
  });
}

}  // namespace

kiln::Argument Access::argument(const kernelArg& argument, bool checks_types) {
  switch (argument.kind_) {
    case kernelArg::Kind::number:
      return kiln::Argument::from_bytes(
          std::as_bytes(std::span(&argument.bits_, 1)).first(argument.type_->bytes()),
          element_type(*argument.type_));
    case kernelArg::Kind::bytes:
      return kiln::Argument::from_bytes(std::as_bytes(std::span(*argument.bytes_)));
    case kernelArg::Kind::address:
      return kiln::Argument::from_address(reinterpret_cast<const void*>(argument.bits_));
    default:
      const auto* state = find_state<MemoryState>(argument.memory_);
      if (state == nullptr) return nullptr;
      if (checks_types) return state->memory;
      return state->memory.with_element_type(kiln::ElementType::opaque);
  }
}

kiln::Kernel detail::build(DeviceState& device, const kiln::Source& source, const std::string& name,
                           const json& props) {
  follow_cache_folder();
  announce(device, source, name, props);
  return device.device->build(source, name, build_options(device.mode, props));
}

kernel device::buildKernel(const std::string& filename, const std::string& name,
                           const json& props) const {
  const kiln::Source source = adapted([&] { return kiln::Source::from_file(find_file(filename)); });
  kernel built = build_kernel(*this, source, name, props);
  if (built.isInitialized()) state_of<KernelState>(built).source_filename = source.name;
  return built;
}

kernel device::buildKernelFromString(const std::string& source, const std::string& name,
                                     const json& props) const {
  return build_kernel(*this, {"<string>", source}, name, props);
}

kernel device::buildKernelFromBinary(const std::string& filename, const std::string& name,
                                     const json& props) const {
  auto& state = state_of<DeviceState>(*this);
  follow_cache_folder();
  return adapted([&] {
    const kiln::Source file = kiln::Source::from_file(filename);
    const json all = kernelProperties(props);
    kernel loaded = make_kernel(state, state.device->load(file.text, name), file, all,
                                hash_of_build(state, file, all));
    state_of<KernelState>(loaded).binary_filename = filename;
    return loaded;
  });
}

const std::string& kernel::name() const {
  static const std::string none;
  return isInitialized() ? state_of<KernelState>(*this).name : none;
}

const std::string& kernel::sourceFilename() const {
  return isInitialized() ? state_of<KernelState>(*this).source_filename : name();
}

const std::string& kernel::binaryFilename() const {
  if (!isInitialized()) return name();
  auto& state = state_of<KernelState>(*this);
  if (!state.binary_filename.empty()) return state.binary_filename;
  follow_cache_folder();
  adapted([&] {
    const DeviceState& owner = *state.owner;
    const kiln::BuildOptions options = build_options(owner.mode, state.props);
    const std::filesystem::path folder = folder_of(state.hash);
    std::error_code reported_by_write;
    std::filesystem::create_directories(folder, reported_by_write);
    const std::string binary = owner.device->compile(state.source, options).bytes;
    // The folder's name does not change with an included file.
    const std::filesystem::path file = folder / ("binary-" + occa::hash(binary).getString());
    kiln::write_file(file, binary);
    kiln::write_file(folder / "entry", kiln::cache_entry(*owner.device, state.source, options));
    state.binary_filename = file;
  });
  return state.binary_filename;
}

hash_t kernel::hash() const {
  const auto* state = static_cast<const KernelState*>(state_.get().get());
  return state != nullptr ? state->hash : hash_t();
}

dim kernel::maxOuterDims() const {
  constexpr auto unlimited = static_cast<udim_t>(-1);
  const auto& state = state_of<KernelState>(*this);
  if (state.is_native && !state.owner->mode.is_cpu) return {0x7FFFFFFF, 0xFFFF, 0xFFFF};
  return {unlimited, unlimited, unlimited};
}

dim kernel::maxInnerDims() const {
  const auto most =
      static_cast<udim_t>(state_of<KernelState>(*this).owner->device->info().max_group_size);
  return {most, most, most};
}

void kernel::setRunDims(dim outer, dim inner) {
  state_of<KernelState>(*this).size = {{outer.x, outer.y, outer.z}, {inner.x, inner.y, inner.z}};
}

void kernel::pushArg(const kernelArg& argument) {
  state_of<KernelState>(*this).pushed.push_back(argument);
}

void kernel::clearArgs() {
  if (isInitialized()) state_of<KernelState>(*this).pushed.clear();
}

void kernel::run() const {
  const std::vector<kernelArg>& pushed = state_of<KernelState>(*this).pushed;
  launch_with(
      *this, pushed.size(), [&](std::size_t i) -> auto& { return pushed[i]; });
}

void kernel::run(std::initializer_list<kernelArg> arguments) const {
  launch_with(
      *this, arguments.size(), [&](std::size_t i) -> auto& { return arguments.begin()[i]; });
}

void detail::launch(const Handle& kernel, const kernelArg* const* arguments, std::size_t count) {
  launch_with(
      kernel, count, [&](std::size_t i) -> auto& { return *arguments[i]; });
}

}  // namespace occa
