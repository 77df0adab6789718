#pragma once
#include <map>
#include <mutex>
#include <optional>

#include "errors.hpp"
#include "kiln/device.hpp"
#include "kiln/memory_pool.hpp"
#include "modes.hpp"
#include "occa/device.hpp"

// What the handles refer to.
namespace occa::detail {

struct DeviceState;

struct Resource : std::enable_shared_from_this<Resource> {
  virtual ~Resource() = default;

  /// Drops Kiln's objects. Afterwards every handle is empty.
  void free();
  virtual void release() = 0;

  bool is_freed = false;
  json props;
  std::shared_ptr<DeviceState> owner;    ///< Null for a device.
  std::shared_ptr<Resource> keep_alive;  ///< Itself, after `dontUseRefs`.
};

/// The variable whose address `unwrap` gives.
struct Unwrappable {
  void* native = nullptr;
};

struct StreamState final : Resource, Unwrappable {
  static constexpr const char* noun = "stream";
  void release() override;
  kiln::Stream stream;
};

struct TagState final : Resource, Unwrappable {
  static constexpr const char* noun = "stream tag";
  void release() override { event = {}; }
  kiln::Event event;
};

struct MemoryState final : Resource, Unwrappable {
  static constexpr const char* noun = "memory";
  void release() override {
    memory = {};
    adopted.reset();
  }
  kiln::Memory memory;  ///< Its element type follows `dtype`.
  dtype_t dtype = dtype::byte;
  std::size_t length = 0;         ///< Kept, since programs ask for it in the tests of their loops.
  std::shared_ptr<void> adopted;  ///< Host memory given with `own_host_pointer`.
};

struct PoolState final : Resource {
  static constexpr const char* noun = "memory pool";
  void release() override { pool.reset(); }
  std::optional<kiln::MemoryPool> pool;
};

struct KernelState final : Resource {
  static constexpr const char* noun = "kernel";
  void release() override {
    kernel = {};
    hash = {};
    pushed.clear();
  }
  kiln::Kernel kernel;
  std::string name;
  kiln::Source source{"", ""};
  std::string source_filename;
  std::string binary_filename;
  hash_t hash;
  bool is_native = false;
  bool checks_types = true;
  std::optional<kiln::LaunchSize> size;
  std::vector<kernelArg> pushed;
};

struct DeviceState final : Resource, Unwrappable {
  static constexpr const char* noun = "device";
  void release() override;

  /// Notes `resource`, so that it is freed with the device.
  void adopt(const std::shared_ptr<Resource>& resource);

  Mode mode;
  std::optional<kiln::Device> device;
  kiln::Stream first_stream;

  std::mutex mutex;  // Guards what follows.
  std::vector<std::weak_ptr<Resource>> resources;
  std::weak_ptr<StreamState> current_stream;
  std::map<std::string, kiln::Kernel> inline_kernels;
};

struct Access {
  static const std::shared_ptr<Resource>& state(const Handle& handle) {
    return handle.state_.get();
  }

  template <class H>
  static H handle(const std::shared_ptr<Resource>& state) {
    H result;
    result.state_ = Reference(state);
    return result;
  }

  static TypeDescription& description(const dtype_t& type) { return *type.description_; }
  static kiln::Argument argument(const kernelArg& argument, bool checks_types);
};

/// The handle's object, or null if the handle is empty.
template <class State>
State* find_state(const Handle& handle) noexcept {
  Resource* state = Access::state(handle).get();
  return state != nullptr && !state->is_freed ? static_cast<State*>(state) : nullptr;
}

template <class State>
State& state_of(const Handle& handle) {
  if (State* state = find_state<State>(handle)) return *state;
  throw exception(std::string("the ") + State::noun + " is not initialized, or has been freed");
}

/// A new object that belongs to `owner`.
template <class State>
std::shared_ptr<State> make_state(DeviceState& owner, const json& props = json()) {
  auto state = std::make_shared<State>();
  state->props = props;
  owner.adopt(state);
  return state;
}

/// The type by which Kiln checks entries of `type`: opaque unless all its scalars are alike.
[[nodiscard]] kiln::ElementType element_type(const dtype_t& type) noexcept;

/// Writes to standard output or error, or to what `occaOverrideStdout` put in their place.
enum class Channel : std::uint8_t { output, error };
void print(Channel channel, const std::string& text);
void redirect(Channel channel, void (*write)(const char*));

/// Resolves "occa://", "~/" and `OCCA_KERNEL_PATH`.
[[nodiscard]] std::string find_file(const std::string& filename);

/// Points Kiln's cache at `env::OCCA_CACHE_DIR`, if that has changed.
void follow_cache_folder();

/// Builds through the cache, with properties that already include the device's.
[[nodiscard]] kiln::Kernel build(DeviceState& device, const kiln::Source& source,
                                 const std::string& name, const json& props);

}  // namespace occa::detail
