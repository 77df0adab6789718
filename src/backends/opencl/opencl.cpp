#include "backends/opencl/opencl.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>

#include "backends/host/machine.hpp"
#include "backends/opencl/api.hpp"
#include "support/fail.hpp"

namespace kiln::backend {
namespace opencl {
namespace {

class ClMarker final : public Marker {
 public:
  explicit ClMarker(Owned event) : event_(std::move(event)) {}

  void wait() override {
    Handle event = event_.get();
    check(cl().wait(1, &event), "finish its work");
  }
  double seconds_since(Marker& start) override {
    return 1e-9 *
           static_cast<double>(nanoseconds(event_.get()) - nanoseconds(start.native_handle()));
  }
  void* native_handle() override { return event_.get(); }

 private:
  static std::int64_t nanoseconds(Handle event) {
    std::int64_t time = 0;
    check(cl().profiling_info(event, profiling_command_end, sizeof time, &time, nullptr),
          "time an event");
    return time;
  }

  Owned event_;
};

class ClQueue final : public Queue {
 public:
  explicit ClQueue(Owned queue)
      : queue_(std::move(queue)),
        is_out_of_order_((ask<Bits>(cl().queue_info, queue_.get(), queue_properties) &
                          queue_out_of_order) != 0) {}
  ~ClQueue() override { cl().finish(queue_.get()); }

  /// Queues one command. On an out-of-order queue, barriers keep it in its place among others' too.
  template <class Enqueue>
  void in_order(std::string_view action, Enqueue enqueue) {
    if (is_out_of_order_) check(cl().barrier(queue_.get(), 0, nullptr, nullptr), action);
    check(enqueue(queue_.get()), action);
    if (is_out_of_order_) check(cl().barrier(queue_.get(), 0, nullptr, nullptr), action);
  }

  void copy(Address destination, Address source, std::size_t bytes) override {
    in_order("copy", [&](Handle queue) {
      return cl().copy(queue, 0, destination.pointer, source.pointer, bytes, 0, nullptr, nullptr);
    });
  }

  void zero(Address address, std::size_t bytes) override {
    if (address.is_on_host) {
      finish();
      std::memset(address.pointer, 0, bytes);
      return;
    }
    // Drivers fill faster with a wider pattern, which must divide the address and the size.
    static constexpr std::array<char, 16> zeros{};
    const std::size_t bits =
        reinterpret_cast<std::uintptr_t>(address.pointer) | bytes | zeros.size();
    in_order("zero memory", [&](Handle queue) {
      return cl().fill(queue, address.pointer, zeros.data(), bits & -bits, bytes, 0, nullptr,
                       nullptr);
    });
  }

  void finish() override { check(cl().finish(queue_.get()), "finish its work"); }

  std::unique_ptr<Marker> record() override {
    Handle event = nullptr;
    const Status status = cl().marker(queue_.get(), 0, nullptr, &event);
    cl().flush(queue_.get());  // Another queue may wait only for what has been flushed.
    return std::make_unique<ClMarker>(own(event, status, cl().release_event, "record an event"));
  }

  void wait_for(Marker& marker) override {
    Handle event = marker.native_handle();
    check(cl().barrier(queue_.get(), 1, &event, nullptr), "wait for an event");
  }

  void* native_handle() override { return queue_.get(); }

 private:
  Owned queue_;
  bool is_out_of_order_;
};

class ClFunction final : public Function {
 public:
  explicit ClFunction(Owned kernel) : kernel_(std::move(kernel)) {}

  void launch(Queue& queue, const Call& call) override {
    std::array<std::size_t, 3> global{};
    std::array<std::size_t, 3> local{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      local[axis] = call.group[axis];
      global[axis] = local[axis] * call.grid[axis];
    }
    const std::lock_guard lock(mutex_);  // The arguments are state of the kernel.
    for (Count i = 0; i < call.arguments.size(); ++i) {
      check(set_argument(i, call.slots[i], call.arguments[i]), "take an argument");
    }
    static_cast<ClQueue&>(queue).in_order("launch", [&](Handle handle) {
      return cl().launch(handle, kernel_.get(), 3, nullptr, global.data(), local.data(), 0, nullptr,
                         nullptr);
    });
  }

 private:
  Status set_argument(Count index, Slot slot, void* value) {
    // NVIDIA's driver takes a null pointer only as a null buffer.
    void* address = slot.is_pointer ? *static_cast<void**>(value) : nullptr;
    return address != nullptr ? cl().set_pointer(kernel_.get(), index, address)
                              : cl().set_value(kernel_.get(), index, slot.bytes, value);
  }

  Owned kernel_;
  std::mutex mutex_;
};

class ClModule final : public Module {
 public:
  ClModule(Handle context, Handle device, const std::string& code) {
    const char* bytes = code.data();
    const std::size_t size = code.size();
    Status status = 0;
    Handle made = cl().program_from_binary(context, 1, &device, &size, &bytes, nullptr, &status);
    program_ = own(made, status, cl().release_program, "load a kernel");
    build_program(made, device, needs_large_buffer_flags(device) ? large_buffer_flag : "");
  }

  std::unique_ptr<Function> function(const EntryPoint& entry) override {
    Status status = 0;
    Handle kernel = cl().create_kernel(program_.get(), entry.name.c_str(), &status);
    if (status == invalid_kernel_name) return nullptr;
    return std::make_unique<ClFunction>(own(kernel, status, cl().release_kernel, "load a kernel"));
  }

 private:
  Owned program_;
};

template <class T>
T ask_device(Handle device, Name name) {
  return ask<T>(cl().device_info, device, name);
}

struct Found {
  Handle device;
  int platform;
};

/// Intel's compiler chooses among these for each kernel, so only the least is certain. 0 elsewhere.
int least_intel_sub_group(Handle device) {
  const auto sizes = ask_device<std::array<std::size_t, 16>>(device, device_sub_group_sizes_intel);
  return static_cast<int>(*std::min_element(sizes.begin(), std::ranges::find(sizes, 0U)));
}

DeviceInfo describe(Found found) {
  Handle device = found.device;
  const bool is_gpu = (ask_device<Bits>(device, device_type) & device_type_gpu) != 0;
  const auto count = [device](Name name) {
    return static_cast<int>(ask_device<Count>(device, name));
  };
  return {
      .description = device_text(device, device_name),
      .architecture = device_text(device, device_version),
      .is_gpu = is_gpu,
      .has_separate_memory = true,
      .vector_bytes = is_gpu ? 0 : 4 * count(device_native_vector_width_float),
      .sub_group_size = std::max({1, count(device_warp_size_nv), count(device_wavefront_width_amd),
                                  least_intel_sub_group(device)}),
      .shared_memory_bytes = ask_device<Bits>(device, device_local_mem_size),
      .max_group_size =
          static_cast<int>(ask_device<std::size_t>(device, device_max_work_group_size)),
      .compute_units = count(device_max_compute_units),
      .memory_bytes = ask_device<Bits>(device, device_global_mem_size),
      .platform = found.platform};
}

class ClDriver final : public Driver {
 public:
  /// With no `context`, makes one.
  explicit ClDriver(Found found, Handle context = nullptr)
      : found_(found), svm_(ask_device<Bits>(found.device, device_svm_capabilities)) {
    if ((svm_ & svm_coarse_grain) == 0) {
      fail(ErrorKind::unavailable, "{} lacks shared virtual memory (OpenCL 2.0), which Kiln needs",
           device_text(found.device, device_name));
    }
    Status status = context == nullptr ? 0 : cl().retain_context(context);
    if (context == nullptr) {
      context = cl().create_context(nullptr, 1, &found.device, nullptr, nullptr, &status);
    }
    context_ = own(context, status, cl().release_context, "open");
  }

  [[nodiscard]] DeviceInfo info() const override { return describe(found_); }
  std::unique_ptr<Compiler> compiler() override { return make_compiler(context_, found_.device); }
  std::unique_ptr<Module> load(const std::string& code) override {
    return std::make_unique<ClModule>(context_.get(), found_.device, code);
  }

  [[nodiscard]] bool kernels_reach_pinned_memory() const override { return has_fine_grain(); }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    if (kind == MemoryKind::pinned && !has_fine_grain()) return allocate_host(bytes);
    if (kind == MemoryKind::shared && !has_fine_grain()) {
      fail(ErrorKind::unavailable, "this OpenCL device has no memory that it shares with the host");
    }
    if (bytes > ask_device<Bits>(found_.device, device_global_mem_size)) return nullptr;
    const Bits grain = kind == MemoryKind::device ? 0 : memory_fine_grain;
    const bool is_large = needs_large_buffer_flags(found_.device) &&
                          bytes > ask_device<Bits>(found_.device, device_max_mem_alloc_size);
    const Bits size = is_large ? memory_unrestricted_size_intel : 0;
    return cl().allocate(context_.get(), memory_read_write | grain | size, bytes, 0);
  }

  void release(void* address, std::size_t bytes, MemoryKind kind) noexcept override {
    std::unique_lock lock(mutex_);
    for (const std::weak_ptr<void>& opened : queues_) {
      if (const Owned queue = opened.lock()) cl().finish(queue.get());
    }
    lock.unlock();
    if (kind == MemoryKind::pinned && !has_fine_grain()) {
      release_host(address, bytes);
    } else {
      cl().release_memory(context_.get(), address);
    }
  }

  std::unique_ptr<Queue> open_queue(void* handle) override {
    Status status = 0;
    if (handle == nullptr) {
      handle = cl().create_queue(context_.get(), found_.device, queue_profiling, &status);
    } else {
      require(ask<Handle>(cl().queue_info, handle, queue_context) == context_.get() &&
                  ask<Handle>(cl().queue_info, handle, queue_device) == found_.device,
              "this queue has another context or device; use Device::from_native_stream");
      status = cl().retain_queue(handle);
    }
    const Owned queue = own(handle, status, cl().release_queue, "create a queue");
    const std::lock_guard lock(mutex_);
    std::erase_if(queues_, [](const auto& earlier) { return earlier.expired(); });
    queues_.push_back(queue);
    return std::make_unique<ClQueue>(queue);
  }

  std::unique_ptr<Driver> part(int index, int parts) override {
    std::vector<Handle>& devices = splits_[parts];
    if (devices.empty()) {
      const int units = info().compute_units;
      const std::array<std::intptr_t, 3> how{device_partition_equally, units / parts, 0};
      std::vector<Handle> made(units / (units / parts));
      if (cl().split_device(found_.device, how.data(), made.size(), made.data(), nullptr) != 0) {
        return nullptr;
      }
      devices = std::move(made);
    }
    return std::make_unique<ClDriver>(Found{devices[index], found_.platform});
  }

  void* native_handle() override { return context_.get(); }

 private:
  [[nodiscard]] bool has_fine_grain() const { return (svm_ & svm_fine_grain) != 0; }

  Found found_;
  Bits svm_;
  Owned context_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<void>> queues_;
  std::map<int, std::vector<Handle>> splits_;  ///< By the number of parts.
};

std::vector<Found> find_devices() {
  std::array<Handle, 64> platforms{};
  cl().platforms(platforms.size(), platforms.data(), nullptr);
  std::vector<Found> found;
  for (int platform = 0; platform < std::ssize(platforms) && platforms[platform] != nullptr;
       ++platform) {
    std::array<Handle, 256> devices{};
    cl().devices(platforms[platform], device_type_all, devices.size(), devices.data(), nullptr);
    for (Handle device : devices) {
      if (device != nullptr) found.push_back({device, platform});
    }
  }
  if (found.empty()) {
    fail(ErrorKind::unavailable, "no OpenCL driver offers a device; install the vendor's, or PoCL");
  }
  return found;
}

const std::vector<Found>& devices() {
  static const std::vector<Found> found = find_devices();
  return found;
}

bool has_doubles(Found found) {
  return ask_device<Bits>(found.device, device_double_fp_config) != 0;
}

std::unique_ptr<Driver> adopt(void* queue) {
  Handle context = ask<Handle>(cl().queue_info, queue, queue_context);
  require(context != nullptr, "this is not an OpenCL queue");
  return std::make_unique<ClDriver>(Found{ask<Handle>(cl().queue_info, queue, queue_device), 0},
                                    context);
}

}  // namespace
}  // namespace opencl

Backend opencl_backend() {
  return {.name = "opencl",
          .count_devices = [] { return static_cast<int>(opencl::devices().size()); },
          .open = [](int index) -> std::unique_ptr<Driver> {
            return std::make_unique<opencl::ClDriver>(opencl::devices()[index]);
          },
          .cross_compiler = opencl::make_offline_compiler,
          .describe = [](int index) { return opencl::describe(opencl::devices()[index]); },
          .has_doubles = [](int index) { return opencl::has_doubles(opencl::devices()[index]); },
          .adopt = opencl::adopt};
}

}  // namespace kiln::backend
