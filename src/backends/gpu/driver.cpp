#include <array>
#include <atomic>
#include <mutex>

#include "backends/gpu/api.hpp"
#include "backends/gpu/grain.hpp"
#include "backends/host/machine.hpp"
#include "support/fail.hpp"

namespace kiln::backend::gpu {
namespace {

/// Waiting for a whole context spoils any capture in it, even one on another thread.
[[nodiscard]] std::unique_lock<std::recursive_mutex> exclude_other_captures() {
  static auto& mutex = *new std::recursive_mutex;
  return std::unique_lock(mutex);
}

/// Makes a context current on this thread, and then gives the caller's back.
class Entered final : public Resource {
 public:
  /// To the vendor's runtime, a thread with no context is on the first GPU. That GPU's context may
  /// therefore stay, which spares later calls the change.
  Entered(const Api& api, Handle context, bool is_first_gpu) : api_(api) {
    api.current_context(&earlier_);
    if (earlier_ == context) return;
    api.set_context(context);
    must_restore_ = earlier_ != nullptr || !is_first_gpu;
  }
  ~Entered() override {
    if (must_restore_) api_.set_context(earlier_);
  }

  const Api* operator->() const { return &api_; }

 private:
  const Api& api_;
  Handle earlier_ = nullptr;
  bool must_restore_ = false;
};

/// A device's primary context, the one that the vendor's other libraries use.
struct Context {
  const Api* api;
  Handle handle;
  bool is_first_gpu;

  [[nodiscard]] Entered enter() const { return {*api, handle, is_first_gpu}; }
  /// The context is current until the end of the full expression.
  Entered operator->() const { return enter(); }
  void check(Status status, std::string_view action) const { api->check(status, action); }
};

class GpuMarker final : public Marker {
 public:
  explicit GpuMarker(Context context) : context_(context) {
    context_.check(context_->create_event(&event_, context_.api->event_flags), "create an event");
  }
  ~GpuMarker() override { context_->destroy_event(event_); }

  void wait() override { context_.check(context_->wait_for_event(event_), "finish its work"); }

  double seconds_since(Marker& start) override {
    float milliseconds = 0;
    context_.check(context_->milliseconds_between(&milliseconds, start.native_handle(), event_),
                   "time two events");
    return 1e-3 * milliseconds;
  }

  void* native_handle() override { return event_; }

 private:
  Context context_;
  Handle event_ = nullptr;
};

class GpuQueue final : public Queue {
 public:
  GpuQueue(Context context, Handle borrowed, unsigned flags)
      : context_(context), stream_(borrowed), is_owned_(borrowed == nullptr) {
    if (is_owned_) context_.check(context_->create_stream(&stream_, flags), "create a stream");
  }
  ~GpuQueue() override {
    if (!is_owned_) return;
    context_->finish_stream(stream_);
    context_->destroy_stream(stream_);
  }

  void copy(Address destination, Address source, std::size_t bytes) override {
    context_.check(context_->copy(destination.pointer, source.pointer, bytes, stream_), "copy");
  }
  void zero(Address address, std::size_t bytes) override {
    context_.check(context_->fill(address.pointer, 0, bytes, stream_), "zero memory");
  }
  void finish() override { context_.check(context_->finish_stream(stream_), "finish its work"); }
  bool is_captured_elsewhere() override {
    int status = 0;
    return context_->capture_status(stream_, &status) != 0 || status != 0;
  }

  std::unique_ptr<Marker> record() override {
    auto marker = std::make_unique<GpuMarker>(context_);
    context_.check(context_->record_event(marker->native_handle(), stream_), "record an event");
    return marker;
  }
  void wait_for(Marker& marker) override {
    context_.check(context_->stream_wait(stream_, marker.native_handle(), 0), "wait for an event");
  }
  void* native_handle() override { return stream_; }

 private:
  Context context_;
  Handle stream_;
  bool is_owned_;
};

class GpuFunction final : public Function {
 public:
  GpuFunction(Context context, Handle function) : context_(context), function_(function) {
    context_.check(context_->function_attribute(&max_threads_, function_max_threads, function_),
                   "load a kernel");
  }

  void launch(Queue& queue, const Call& call) override {
    if (call.dynamic_shared_bytes > allowed_shared_bytes_) allow_shared(call.dynamic_shared_bytes);
    const auto& [grid, group, shared_bytes, arguments, slots, given] = call;
    context_.check(context_->launch(function_, grid[0], grid[1], grid[2], group[0], group[1],
                                    group[2], shared_bytes, queue.native_handle(),
                                    const_cast<void**>(arguments.data()), nullptr),
                   "launch");
  }

  [[nodiscard]] std::size_t max_group_size() const override { return max_threads_; }

 private:
  /// Past 48 kB, a function must ask for its shared memory.
  void allow_shared(std::size_t bytes) {
    require(bytes <= INT32_MAX, "{} bytes of shared memory are too many", bytes);
    const std::lock_guard lock(mutex_);
    if (bytes <= allowed_shared_bytes_) return;  // Another thread has just asked for more.
    if (context_->set_function_attribute != nullptr) {
      context_.check(context_->set_function_attribute(function_, function_max_dynamic_shared,
                                                      static_cast<int>(bytes)),
                     fmt::format("give a group {} bytes of shared memory", bytes));
    }
    allowed_shared_bytes_ = bytes;
  }

  Context context_;
  Handle function_;
  int max_threads_ = 0;
  std::mutex mutex_;
  std::atomic<std::size_t> allowed_shared_bytes_ = 0;
};

class GpuModule final : public Module {
 public:
  GpuModule(Context context, GrainWatch& grain, const std::string& code)
      : context_(context), grain_(grain) {
    const Entered entered = context_.enter();
    context_.check(entered->load_module(&module_, code.c_str()),
                   "load a kernel (is the compiler newer than the driver?)");
    grain_.add_module(module_, code);
  }
  ~GpuModule() override {
    const auto lock = exclude_other_captures();
    grain_.remove_module(module_);
    context_->synchronize();
    context_->unload_module(module_);
  }

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    Handle function = nullptr;
    const Status status = context_->function(&function, module_, entry.name.c_str());
    if (status == not_found) return nullptr;
    context_.check(status, "load a kernel");
    return std::make_unique<GpuFunction>(context_, function);
  }

 private:
  Context context_;
  GrainWatch& grain_;
  Handle module_ = nullptr;
};

class GpuDriver final : public Driver {
 public:
  GpuDriver(const Api& api, int index)
      : context_{&api, nullptr, index == 0}, info_(describe_device(api, index)) {
    int device = 0;
    api.check(api.device(&device, index), "open");
    api.check(api.retain_context(&context_.handle, device), "open");
  }

  [[nodiscard]] DeviceInfo info() const override { return info_; }
  std::unique_ptr<Compiler> compiler() override {
    return context_.api->compiler(info_.architecture);
  }
  std::unique_ptr<Module> load(const std::string& code) override {
    return std::make_unique<GpuModule>(context_, grain_, code);
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    // The drivers promise host memory that they may not be able to get.
    const std::size_t beside_host = kind == MemoryKind::pinned ? 0 : info_.memory_bytes;
    if (bytes > host_memory_bytes() + beside_host) return nullptr;
    void* address = nullptr;
    const Status status =
        kind == MemoryKind::device ? context_->allocate(&address, bytes)
        : kind == MemoryKind::pinned
            ? context_->allocate_pinned(&address, bytes, context_.api->pinned_flags)
            : context_->allocate_managed(&address, bytes, attach_globally);
    if (status == out_of_memory) return nullptr;
    context_.check(status, "allocate memory");
    if (kind != MemoryKind::device) borrow(address, bytes);
    return address;
  }

  void borrow(void* address, std::size_t bytes) override {
    if (context_.api->is_coarse_grained == nullptr) return;
    const Entered entered = context_.enter();
    grain_.add_memory(address, bytes);
  }

  void release(void* address, std::size_t /*bytes*/, MemoryKind kind) noexcept override {
    const auto lock = exclude_other_captures();
    context_->synchronize();
    (kind == MemoryKind::pinned ? context_->release_pinned : context_->release)(address);
  }

  std::unique_ptr<Queue> open_queue(void* native_handle) override {
    return std::make_unique<GpuQueue>(context_, native_handle, 0);
  }

  Command fuse(const std::vector<Command>& commands) override {
    if (!context_.api->captures_launches) return {};
    const Context context = context_;
    const std::shared_ptr<void> graph = capture(commands);
    Handle made = nullptr;
    context.check(context->instantiate_graph(&made, graph.get(), 0), "build a graph");
    const std::shared_ptr<void> executable(
        made, [context](Handle handle) { context->destroy_executable_graph(handle); });
    return [context, executable](Queue& queue) {
      context.check(context->launch_graph(executable.get(), queue.native_handle()), "run a graph");
    };
  }

  void* native_handle() override { return context_.handle; }
  std::unique_ptr<Resource> make_current() override {
    return std::make_unique<Entered>(*context_.api, context_.handle, context_.is_first_gpu);
  }
  [[nodiscard]] std::string_view memory_runtime() const override { return context_.api->name; }

 private:
  std::shared_ptr<void> capture(const std::vector<Command>& commands) {
    // A stream that does not wait for the default one leaves other libraries free to use that.
    constexpr unsigned non_blocking = 1;
    const auto lock = exclude_other_captures();
    GpuQueue queue(context_, nullptr, non_blocking);
    context_.check(context_->begin_capture(queue.native_handle(), relaxed_capture), "capture");
    std::exception_ptr failure;
    try {
      for (const Command& command : commands) command(queue);
    } catch (...) {
      failure = std::current_exception();
    }
    Handle made = nullptr;
    const Status status = context_->end_capture(queue.native_handle(), &made);
    std::shared_ptr<void> graph(made, [context = context_](Handle handle) {
      if (handle != nullptr) context->destroy_graph(handle);
    });
    if (failure) std::rethrow_exception(failure);
    context_.check(status, "capture");
    return graph;
  }

  Context context_;
  DeviceInfo info_;
  GrainWatch grain_{*context_.api};
};

}  // namespace

void Api::check(Status status, std::string_view action) const {
  if (status == 0) return;
  fail(status == out_of_memory ? ErrorKind::out_of_memory : ErrorKind::device,
       "the {} device failed to {}: {}", name, action, describe_status(status));
}

int Api::attribute(int number, int device_handle) const {
  int value = 0;
  check(device_attribute(&value, number, device_handle), "describe itself");
  return value;
}

int count_devices(const Api& api) {
  int count = 0;
  Status status = api.init(0);
  if (status == 0) status = api.device_count(&count);
  if (status != 0) {
    fail(ErrorKind::unavailable, "the driver found no GPU: {}", api.describe_status(status));
  }
  if (count == 0) fail(ErrorKind::unavailable, "the driver found no GPU");
  return count;
}

DeviceInfo describe_device(const Api& api, int index) {
  int device = 0;
  std::array<char, 256> name{};
  std::size_t memory_bytes = 0;
  api.check(api.device(&device, index), "describe itself");
  api.check(api.device_name(name.data(), name.size() - 1, device), "describe itself");
  api.check(api.device_memory(&memory_bytes, device), "describe itself");
  return {.description = name.data(),
          .architecture = api.architecture(device),
          .is_gpu = true,
          .has_separate_memory = true,
          .sub_group_size = api.attribute(api.attributes.sub_group_size, device),
          .shared_memory_bytes =
              static_cast<std::size_t>(api.attribute(api.attributes.shared_bytes, device)),
          .max_group_size = api.attribute(api.attributes.max_group_size, device),
          .compute_units = api.attribute(api.attributes.compute_units, device),
          .memory_bytes = memory_bytes};
}

int current_device(const Api& api) {
  int device = 0;
  return api.current_device(&device) == 0 ? device : 0;
}

std::unique_ptr<Driver> open_device(const Api& api, int index) {
  return std::make_unique<GpuDriver>(api, index);
}

}  // namespace kiln::backend::gpu
