#include <algorithm>
#include <mutex>

#include "backends/sycl/plugin/online.hpp"

namespace kiln::backend::sycl_plugin {
namespace {

class SyclMarker final : public Marker {
 public:
  explicit SyclMarker(sycl::event event) : event_(std::move(event)) {}

  void wait() override {
    guarded("finish its work", [&] { event_.wait_and_throw(); });
  }

  double seconds_since(Marker& start) override {
    const auto nanoseconds = [](const sycl::event& event) {
      return static_cast<std::int64_t>(
          event.get_profiling_info<sycl::info::event_profiling::command_end>());
    };
    return guarded("time an event", [&] {
      return 1e-9 * static_cast<double>(nanoseconds(event_) -
                                        nanoseconds(static_cast<SyclMarker&>(start).event_));
    });
  }

  void* native_handle() override { return &event_; }

 private:
  sycl::event event_;
};

class SyclQueue final : public LaunchingQueue {
 public:
  explicit SyclQueue(std::shared_ptr<sycl::queue> queue)
      : queue_(std::move(queue)), is_in_order_(queue_->is_in_order()) {}
  ~SyclQueue() override { wait_quietly(*queue_); }

  /// For destructors: a fault is reported by the next call that may throw.
  static void wait_quietly(sycl::queue& queue) noexcept {
    try {
      queue.wait();
    } catch (const sycl::exception&) {
      return;
    }
  }

  void copy(Address destination, Address source, std::size_t bytes) override {
    in_order("copy", [&] { queue_->memcpy(destination.pointer, source.pointer, bytes); });
  }

  void zero(Address address, std::size_t bytes) override {
    in_order("zero memory", [&] { queue_->memset(address.pointer, 0, bytes); });
  }

  void launch(const Call& call, const std::function<void(void*, void*)>& submit) override {
    const sycl::range<3> groups(call.grid[2], call.grid[1], call.grid[0]);
    const sycl::range<3> group(call.group[2], call.group[1], call.group[0]);
    sycl::nd_range<3> range(groups * group, group);
    in_order("launch", [&] { submit(queue_.get(), &range); });
  }

  void finish() override {
    guarded("finish its work", [&] { queue_->wait_and_throw(); });
  }

  std::unique_ptr<Marker> record() override {
    return std::make_unique<SyclMarker>(guarded("record an event", [&] {
      const bool can_time = queue_->has_property<sycl::property::queue::enable_profiling>() ||
                            queue_->get_device().has(sycl::aspect::ext_oneapi_queue_profiling_tag);
      return can_time ? sycl::ext::oneapi::experimental::submit_profiling_tag(*queue_)
                      : queue_->ext_oneapi_submit_barrier();
    }));
  }

  void wait_for(Marker& marker) override {
    guarded("wait for an event", [&] {
      queue_->ext_oneapi_submit_barrier({*static_cast<sycl::event*>(marker.native_handle())});
    });
  }

  void* native_handle() override { return queue_.get(); }

 private:
  /// On an out-of-order queue, barriers keep the work in its place among others' too.
  template <class Work>
  void in_order(const char* action, Work work) {
    guarded(action, [&] {
      if (!is_in_order_) queue_->ext_oneapi_submit_barrier();
      work();
      if (!is_in_order_) queue_->ext_oneapi_submit_barrier();
    });
  }

  std::shared_ptr<sycl::queue> queue_;
  bool is_in_order_;
};

DeviceInfo describe(const sycl::device& device) {
  namespace about = sycl::info::device;
  const std::vector<sycl::platform> platforms = sycl::platform::get_platforms();
  const std::vector<std::size_t> lanes = device.get_info<about::sub_group_sizes>();
  const auto float_lanes = static_cast<int>(device.get_info<about::native_vector_width_float>());
  return {.description = device.get_info<about::name>(),
          .architecture = device.get_platform().get_info<sycl::info::platform::name>(),
          .is_gpu = device.is_gpu(),
          .has_separate_memory = true,
          .vector_bytes = device.is_gpu() ? 0 : 4 * float_lanes,
          // The compiler chooses for each kernel, so only the least is certain.
          .sub_group_size = lanes.empty() ? 1 : static_cast<int>(std::ranges::min(lanes)),
          .shared_memory_bytes = device.get_info<about::local_mem_size>(),
          .max_group_size = static_cast<int>(device.get_info<about::max_work_group_size>()),
          .compute_units = static_cast<int>(device.get_info<about::max_compute_units>()),
          .memory_bytes = device.get_info<about::global_mem_size>(),
          .platform = static_cast<int>(std::ranges::find(platforms, device.get_platform()) -
                                       platforms.begin())};
}

class SyclDriver final : public Driver {
 public:
  SyclDriver(sycl::device device, sycl::context context, Services services)
      : device_(std::move(device)),
        context_(std::move(context)),
        services_(services),
        info_(describe(device_)),
        online_(make_online_builder(device_, context_)) {}

  [[nodiscard]] DeviceInfo info() const override { return info_; }
  std::unique_ptr<Compiler> compiler() override { return services_.compiler(online_); }
  std::unique_ptr<Module> load(const std::string& code) override {
    return services_.load(code, online_.get());
  }

  void* allocate(std::size_t bytes, MemoryKind kind) override {
    if (bytes > info_.memory_bytes) return nullptr;
    const auto usm_kind = kind == MemoryKind::device   ? sycl::usm::alloc::device
                          : kind == MemoryKind::pinned ? sycl::usm::alloc::host
                                                       : sycl::usm::alloc::shared;
    return guarded("allocate memory",
                   [&] { return sycl::aligned_alloc(128, bytes, device_, context_, usm_kind); });
  }

  void release(void* address, std::size_t /*bytes*/, MemoryKind /*kind*/) noexcept override {
    const std::lock_guard lock(mutex_);
    for (const std::weak_ptr<sycl::queue>& opened : queues_) {
      if (const auto queue = opened.lock()) SyclQueue::wait_quietly(*queue);
    }
    sycl::free(address, context_);
  }

  std::unique_ptr<Queue> open_queue(void* native_handle) override {
    const auto queue = std::make_shared<sycl::queue>(
        native_handle != nullptr ? *static_cast<sycl::queue*>(native_handle) : create_queue());
    if (queue->get_context() != context_ || queue->get_device() != device_) {
      throw Error(ErrorKind::invalid_argument,
                  "this queue has another context or device; use Device::from_native_stream");
    }
    const std::lock_guard lock(mutex_);
    std::erase_if(queues_, [](const auto& earlier) { return earlier.expired(); });
    queues_.push_back(queue);
    return std::make_unique<SyclQueue>(queue);
  }

  std::unique_ptr<Driver> part(int index, int parts) override {
    std::vector<sycl::device>& devices = splits_[parts];
    if (devices.empty()) devices = split(parts);
    if (std::ssize(devices) < parts) return nullptr;
    return guarded("split", [&] {
      return std::make_unique<SyclDriver>(devices[index], sycl::context(devices[index]), services_);
    });
  }

  void* native_handle() override { return &context_; }
  [[nodiscard]] std::string_view memory_runtime() const override {
    return device_.get_backend() == sycl::backend::ext_oneapi_level_zero ? "level-zero" : "";
  }

 private:
  /// A GPU divides only into its tiles; a CPU divides at will.
  [[nodiscard]] std::vector<sycl::device> split(int parts) const {
    using Way = sycl::info::partition_property;
    try {
      if (!device_.is_gpu()) {
        return device_.create_sub_devices<Way::partition_equally>(info_.compute_units / parts);
      }
      std::vector<sycl::device> tiles =
          device_.create_sub_devices<Way::partition_by_affinity_domain>(
              sycl::info::partition_affinity_domain::next_partitionable);
      if (std::ssize(tiles) != parts) tiles.clear();
      return tiles;
    } catch (const sycl::exception&) {
      return {};
    }
  }

  [[nodiscard]] sycl::queue create_queue() const {
    const auto rethrow = [](const sycl::exception_list& errors) {
      for (const std::exception_ptr& error : errors) std::rethrow_exception(error);
    };
    // Profiling every command has a cost, so it is asked for only where single tags cannot be
    // timed.
    const sycl::property::queue::in_order in_order;
    const sycl::property_list properties =
        device_.has(sycl::aspect::ext_oneapi_queue_profiling_tag)
            ? sycl::property_list{in_order}
            : sycl::property_list{in_order, sycl::property::queue::enable_profiling()};
    return guarded("create a queue",
                   [&] { return sycl::queue(context_, device_, rethrow, properties); });
  }

  sycl::device device_;
  sycl::context context_;
  Services services_;
  DeviceInfo info_;
  std::shared_ptr<const OnlineBuilder> online_;
  std::mutex mutex_;
  std::vector<std::weak_ptr<sycl::queue>> queues_;
  std::map<int, std::vector<sycl::device>> splits_;  ///< By the number of parts.
};

const std::vector<sycl::device>& devices() {
  static const auto& found =
      *new auto(guarded("list itself", [] { return sycl::device::get_devices(); }));
  return found;
}

Traits traits(int index) {
  return guarded("describe itself", [&] {
    using enum Traits::Runtime;
    const sycl::device& device = devices()[index];
    const sycl::backend backend = device.get_backend();
    return Traits{.runtime = backend == sycl::backend::opencl                  ? opencl
                             : backend == sycl::backend::ext_oneapi_level_zero ? level_zero
                                                                               : other,
                  .vendor = device.get_info<sycl::info::device::vendor_id>(),
                  .is_gpu = device.is_gpu(),
                  .has_doubles = device.has(sycl::aspect::fp64)};
  });
}

/// In the platform's default context, which other libraries' queues share unless they make one.
std::unique_ptr<Driver> open(int index, Services services) {
  return guarded("open", [&] {
    const sycl::device& device = devices()[index];
    return std::make_unique<SyclDriver>(device, sycl::queue(device).get_context(), services);
  });
}

std::unique_ptr<Driver> adopt(void* handle, Services services) {
  const sycl::queue& queue = *static_cast<sycl::queue*>(handle);
  return guarded("open", [&] {
    return std::make_unique<SyclDriver>(queue.get_device(), queue.get_context(), services);
  });
}

constexpr Plugin plugin{.version = interface_version,
                        .dpcpp_root = KILN_SYCL_ROOT,
                        .count_devices = [] { return static_cast<int>(devices().size()); },
                        .traits = traits,
                        .describe =
                            [](int index) {
                              return guarded("describe itself",
                                             [&] { return describe(devices()[index]); });
                            },
                        .open = open,
                        .adopt = adopt};

}  // namespace
}  // namespace kiln::backend::sycl_plugin

const kiln::backend::sycl_plugin::Plugin* kiln_sycl_plugin() {
  return &kiln::backend::sycl_plugin::plugin;
}
